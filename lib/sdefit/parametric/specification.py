"""A score test of a formula against a series estimate of b and of σ (chapter 16)."""

from dataclasses import dataclass

import numpy as np
import scipy

from ..arguments import Array
from ..models.model import Model
from ..progress import tracked
from .densities import grid
from .formula import Formula, curves, supported
from .steps import LEVELS, Clusters, Transitions, hotelling, polynomials

DIRECTIONS = 4
"""A test looks for so many shapes, or for one for each three clusters. More would dilute it."""


@dataclass(frozen=True, repr=False)
class SpecificationTest:
    """Whether the data contradict a formula. A small p-value says that they do (chapter 16).

    Attributes
    ----------
    p_drift, p_volatility
        The p-value for the form of b, and that for the form of σ.
    clusters
        What was taken as independent, in words.
    """

    p_drift: float
    p_volatility: float
    clusters: str

    @property
    def p_value(self) -> float:
        """For both at once: twice the smaller, by Bonferroni's correction."""
        return min(2 * self.p_drift, 2 * self.p_volatility, 1.0)

    def __repr__(self) -> str:
        return (
            f"The formula is {'' if self.p_value < 0.05 else 'not '}rejected at the 5% level "
            f"(p = {self.p_value:.2g}).\n  drift: p = {self.p_drift:.2g}; volatility: p = "
            f"{self.p_volatility:.2g}; from {self.clusters}"
        )


def specification_test(
    formula: Formula, theta: Array, steps: Transitions, free: Model
) -> SpecificationTest:
    """Regress the residuals, and then their squares, on shapes that the formula cannot take.

    The variance of a long step depends on b too. So if b is rejected, that of the `free` model
    takes its place, and σ is not blamed for it.
    """
    model, clusters = supported(formula(theta), steps), steps.clusters()
    knots = grid(steps, model)[::16]
    at, tangents = curves(model, knots), formula.tangents(theta, knots)
    mean, log_variance = steps.moments(knots, *at)
    spread = np.exp(log_variance / 2)
    shares = np.bincount(knots.searchsorted(steps.x), minlength=len(knots)) / len(steps.x)

    def changes(k: int, size: float) -> Array:
        """How moment k follows small changes in the parameters: of b for 0, and of σ for 1."""
        moves = (size * np.outer(np.eye(2)[k], f) for f in _orthonormal(tangents[k], shares))
        moved = [steps.moments(knots, *(at + move))[k] for move in tracked([*moves], "parameters")]
        return np.reshape(moved, (-1, len(mean))).T - (mean, log_variance)[k][:, None]

    residuals = (steps.y - steps.x - mean) / spread
    of_mean = changes(0, 1e-4 * spread.mean() / steps.dt.mean()) / spread[:, None]
    p_drift = _score_test(residuals, of_mean, steps.x, clusters, (steps.dt / spread)[:, None])
    if p_drift < 0.05:
        at[0] = free.drift(knots)
        mean, log_variance = steps.moments(knots, *at)
        residuals = (steps.y - steps.x - mean) / np.exp(log_variance / 2)
    # A noisier path also strays farther, which must not pass for a σ that rises away from the mean.
    paths, squares = Clusters.of(steps.path, ""), residuals**2
    levels = paths.means(squares[:, None])[:, 0]
    scatter = len(squares) * levels.var() / squares.var()
    words, within = str(clusters), None
    if paths.number > 1 and scipy.special.chdtrc(paths.label.max(), scatter) < 1e-3:
        squares /= levels
        words, within = f"{clusters}, each path with a σ of its own size", paths
    p_volatility = _score_test(squares - 1, changes(1, 1e-4), steps.x, clusters, within=within)
    return SpecificationTest(p_drift, p_volatility, words)


def _orthonormal(functions: Array, shares: Array) -> Array:
    """Rows that span the columns, and are orthonormal at the data, so that no origin matters."""
    functions = functions / np.maximum(np.abs(functions).max(axis=0), 1e-300)
    _, sizes, axes = np.linalg.svd(functions * np.sqrt(shares)[:, None], full_matrices=False)
    kept = sizes > 1e-8 * sizes[0]
    return axes[kept] / sizes[kept, None] @ functions.T


def _score_test(
    residuals: Array,
    tangents: Array,
    x: Array,
    clusters: Clusters,
    weights: Array | float = 1.0,
    within: Clusters | None = None,
) -> float:
    """The p-value for polynomials in x, times the `weights`, added to the `tangents`.

    The polynomials are made orthogonal to the tangents, so the error of the parameters drops out.
    They are also centred `within` any clusters that are given.
    """
    count = min(DIRECTIONS, int(clusters.number / 3 + 0.5))
    known = scipy.linalg.orth(tangents, 1e-3) if tangents.size else tangents
    shapes = polynomials(x, np.quantile(x, LEVELS), count + known.shape[1]) * weights
    if within is not None:
        both = (np.linalg.svd(f - within.means(f), full_matrices=False) for f in (known, shapes))
        known, shapes = (u[:, sizes > 1e-3] for u, sizes, _ in both)
    shapes = scipy.linalg.orth(shapes)
    shapes = np.linalg.svd(shapes - known @ (known.T @ shapes), full_matrices=False)[0][:, :count]
    residuals = residuals - known @ (known.T @ residuals)
    sums = clusters.sums(shapes * residuals[:, None])
    covariance = len(sums) * np.atleast_2d(np.cov(sums.T))
    return hotelling(sums.sum(axis=0), covariance, clusters.number - 1)
