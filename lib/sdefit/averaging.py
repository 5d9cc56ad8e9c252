"""Weighted least squares in every family and dimension, averaged by merit (chapter 7)."""

from dataclasses import dataclass

import numpy as np

from .arguments import Array, freeze
from .families import NAMES
from .selection import Selection

KAPPA = 4.0
"""The price of one dimension, in units of the variance that it adds. A warp costs one more."""

LEVERAGE_LIMIT = 2.0
"""Nowhere in the observed range may a candidate vary more than this many single observations."""

SPARE_TERMS = 2
"""Terms added to each candidate for the band, so that its bias shows up as variance."""


@dataclass(frozen=True, eq=False)
class Average:
    """The fits of all candidates, and their weights, family by family (chapter 7).

    `orthonormaliser` is R⁻¹, which makes each family orthonormal in the weighted empirical norm.
    The fit in dimension m keeps the first m `scores`, each of which has noise of variance 1.
    `misfit` is the best candidate's residual sum of squares, in standard deviations above what
    noise alone would leave.
    """

    orthonormaliser: Array
    scores: Array
    selection: Selection
    misfit: float

    def __post_init__(self) -> None:
        freeze(self)

    @property
    def terms(self) -> int:
        return self.scores.shape[1]

    @property
    def weights(self) -> Array:
        return self.selection.weight.reshape(self.scores.shape)

    @property
    def dimension(self) -> float:
        """The weighted mean of the candidates' dimensions."""
        return float(self.selection.weight @ self.selection.dimension)

    def __call__(self, functions: Array) -> Array:
        """Σ weight·fit, where the families take the values `functions`."""
        # A term counts with the weight of all the candidates that include it.
        shrunk = self.scores * np.cumsum(self.weights[:, ::-1], axis=1)[:, ::-1]
        return (functions @ (self.orthonormaliser @ shrunk[..., None])).sum(axis=0)[:, 0]

    def enlarged(self) -> np.ndarray:
        """For each candidate, the last term of the larger stable one that its band uses."""
        largest = self.selection.stable.reshape(self.scores.shape).sum(axis=1, keepdims=True)
        return np.minimum(np.arange(self.terms) + SPARE_TERMS, largest - 1)

    def error(self, functions: Array) -> Array:
        """The root of Σ weight·(variance + (fit − average)²) over the enlarged candidates."""
        orthonormal = functions @ self.orthonormaliser
        fits = np.cumsum(orthonormal * self.scores[:, None], axis=2)
        squares = np.cumsum(orthonormal**2, axis=2) + (fits - self(functions)[:, None]) ** 2
        squares = np.take_along_axis(squares, self.enlarged()[:, None], axis=2)
        return np.sqrt(np.einsum("fxm,fm->x", squares, self.weights))


def average(
    design: Array, response: Array, probe: Array, count: float, overdispersed: bool = False
) -> Average:
    """Fit every candidate, and weight it by exp(−(RSS + κ·m)/2) (chapter 7).

    Parameters
    ----------
    design, response
        The functions (families × cells × terms) and the response, each cell divided by the
        standard deviation of its noise.
    probe
        The functions on a grid over the observed range, divided by the standard deviation of one
        observation there. The stability condition bounds the leverage on this grid.
    count
        The number of observations; no candidate has more than a third as many terms.
    overdispersed
        Whether the noise may be larger than stated. If so, it is read from the residuals.
    """
    families, cells, terms = design.shape
    m = np.arange(1, terms + 1)
    augmented = np.zeros((families, cells + terms + 1, terms + 1))
    augmented[:, :cells, :terms], augmented[:, :cells, terms] = design, response
    # A trace of ridge keeps R invertible; the leverage rules out whatever leans on it.
    augmented[:, cells + m - 1, m - 1] = 1e-11 * np.linalg.norm(design[0, :, 0])
    factor = np.linalg.qr(augmented, mode="r")
    inverse, scores = np.linalg.inv(factor[:, :terms, :terms]), factor[:, :terms, terms]
    rss = np.cumsum(factor[:, :0:-1, terms] ** 2, axis=1)[:, ::-1]

    leverage = np.cumsum((probe @ inverse) ** 2, axis=2).max(axis=1)
    stable = (leverage <= LEVERAGE_LIMIT) & (m <= min(count / 3, cells))
    stable[:, 0] = True

    noise = 1.0
    if overdispersed:
        spare = np.where(stable & (m <= cells / 2), cells - m, 0)
        noise = max(1.0, np.min((rss + 10) / (spare + 10)))
    is_warped = np.arange(families)[:, None] > 0
    contrast, penalty = rss / noise, KAPPA * (m + is_warped)
    # Every family starts with 1 and z: those two candidates count once.
    criterion = np.where(stable & ~(is_warped & (m <= 2)), contrast + penalty, np.inf)
    weight = np.exp((criterion.min() - criterion) / 2)
    best = np.unravel_index(np.argmin(criterion), criterion.shape)
    freedom = max(cells - m[best[1]], 1)
    selection = Selection(
        np.repeat(NAMES, terms),
        np.tile(m, families),
        contrast.ravel(),
        penalty.ravel(),
        stable.ravel(),
        weight.ravel() / weight.sum(),
    )
    misfit = (contrast[best] - freedom) / np.sqrt(2 * freedom)
    return Average(inverse * np.sqrt(noise), scores / np.sqrt(noise), selection, float(misfit))
