"""Whether two records, or two groups of paths, have the same b and σ (chapter 16)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

import numpy as np

from .arguments import Array
from .estimators import _Line, fit_diffusion
from .parametric.formula import curves
from .parametric.specification import DIRECTIONS
from .parametric.steps import LEVELS, Clusters, Transitions, hotelling, polynomials
from .progress import progress, tracked
from .projection.curve import DRIFT
from .results.curves import AveragedFit
from .results.fitted import FittedDiffusion

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FEWEST_PATHS, FEWEST_SHARED = 3, 50
"""A group of so many paths is judged by whole paths. Each needs so many steps in common states."""


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """How the b and σ of one record differ from those of another (chapter 16).

    Attributes
    ----------
    p_drift, p_volatility
        The p-values for equal b, and for equal σ, over the states that both visit.
    drift, volatility
        The first fit less the second over those states, as a `FittedFunction` with its `band`.
    first, second
        The two `FittedDiffusion` models.
    clusters
        What was taken as independent, in words.
    """

    p_drift: float
    p_volatility: float
    drift: AveragedFit
    volatility: AveragedFit
    first: FittedDiffusion
    second: FittedDiffusion
    clusters: str

    def plot(
        self, axes: Any = None, *, label: str = "first − second", color: str | None = None
    ) -> "tuple[Axes, Axes]":
        """Draw the difference in b and that in σ side by side, with their bands."""
        from .plots import DATA

        if axes is None:
            import matplotlib.pyplot as plt

            axes = plt.subplots(1, 2, figsize=(7, 3.3), layout="constrained")[1]
        for ax, difference in zip(axes, (self.drift, self.volatility)):
            difference.plot(ax, label=label, color=color).axhline(0, color=DATA, lw=0.8, zorder=1)
        return axes[0], axes[1]

    def __repr__(self) -> str:
        low, high = map(self.drift._written, self.drift.range)
        lines = [f"Compared on [{low}, {high}], from {self.clusters}:"]
        for name, p in ("drift", self.p_drift), ("volatility", self.p_volatility):
            verdict = "differs" if p < 0.05 else "no difference found"
            lines.append(f"  {name}: {verdict} at the 5% level (p = {p:.2g})")
        return "\n".join(lines)


@progress("compare")
def compare(
    first: Any, second: Any, dt: float | None = None, **keywords: Unpack[_Line]
) -> Comparison:
    """Test whether two independent records, or groups of paths, have the same b and σ (chapter 16).

    Each is fitted by `fit_diffusion`, with `dt` and the other keywords. The residuals of each from
    the mean of the two fits, and their squares, are regressed on up to four polynomials, with
    weights that give both the same law of states. Hotelling's test compares the coefficients.

    Their covariance comes from the jackknife. It leaves out whole paths in a group of three or
    more, so paths may differ among themselves. Otherwise it leaves out blocks of time, and the
    answer is about these very paths, such as the two halves of a record. With memory, the tests
    compare single increments, and the bands b and σ over longer times.
    """
    fits = [fit_diffusion(data, dt, **keywords) for data in (first, second)]
    if not all(isinstance(fit, FittedDiffusion) for fit in fits):
        raise ValueError("compare takes one coordinate on the line, with no season or covariate.")
    shared = max(f.drift.range[0] for f in fits), min(f.drift.range[1] for f in fits)
    groups = [_residuals(fit, fits, shared) for fit in tracked(fits, "records")]
    b, sigma = (_difference(pair, shared) for pair in zip(*(fit.coefficients for fit in fits)))
    p_drift, p_volatility = _p_values(groups)
    words = " and ".join(str(group.clusters) for group in groups)
    return Comparison(p_drift, p_volatility, b, sigma, fits[0], fits[1], words)


class _Group(NamedTuple):
    """The starts of some steps; and for b and for log σ², their responses and weights."""

    x: Array
    responses: Array
    weights: Array
    clusters: Clusters


def _residuals(
    fit: FittedDiffusion, both: list[FittedDiffusion], shared: tuple[float, float]
) -> _Group:
    """The responses have mean 0 if b, or σ, is the mean of `both` fits, whatever the other is."""
    assert fit.steps is not None
    steps, knots = Transitions.of(fit.steps.estimate.data), fit.knots
    if np.sum(kept := (steps.x >= shared[0]) & (steps.x <= shared[1])) < FEWEST_SHARED:
        ranges = " and ".join("[{:.4g}, {:.4g}]".format(*own.drift.range) for own in both)
        raise ValueError(
            f"The records cover {ranges}, and one has under {FEWEST_SHARED} steps in the states "
            "that both visit. b and σ can be compared only there: check the units and the origin."
        )
    ends = [curves(one.extended, knots.clip(*shared)) for one in (fit, *both)]
    common = (own := curves(fit.extended, knots)) + (ends[1] + ends[2]) / 2 - ends[0]
    mean = steps.moments(knots, common[0], own[1])[0]
    own_mean, log_variance = steps.moments(knots, own[0], common[1])
    x, z = steps.x, (steps.y - steps.x - own_mean) / np.exp(log_variance / 2)
    squares, rho = z**2 - 1, np.clip(np.polyfit(x - x.mean(), steps.y, 1)[0], 0.1, 0.999)
    if fit.noise or fit.exposure:
        # Errors add to a square what they take from the products with its neighbours. They also
        # tie a step to its start, so the start of the step before takes its place.
        follows = np.diff(steps.row, prepend=-np.inf) == fit.steps.estimate.data.stride
        products = np.where(follows, z * np.roll(z, 1), np.nan)
        squares, x = squares + (rho + 1 / rho) * np.roll(products, -1), np.roll(x, 1)
        kept = follows & np.isfinite(squares) & (x >= shared[0]) & (x <= shared[1])
    # At long steps the variance depends on the fitted slope ρ of a step, whose error counts too.
    in_slope = (2 * rho / (1 - rho**2) + 1 / (rho * np.log(rho))) * np.sqrt(1 - rho**2)
    squares += in_slope * z * (x - x.mean()) / x.std()
    responses = np.array([(steps.y - steps.x - mean) / steps.dt, squares])
    weights = np.array([steps.dt / np.exp(np.interp(x, knots, common[1])), np.ones(len(x))])
    clusters = steps.where(kept).clusters(FEWEST_PATHS)
    return _Group(x[kept], responses[:, kept], weights[:, kept], clusters)


def _p_values(groups: list[_Group]) -> Iterator[float]:
    """For b, and then for σ. Weights match the two laws of states in 20 bins."""
    quantiles = np.quantile(np.sort(np.concatenate([group.x for group in groups])), LEVELS)
    clusters = np.array([group.clusters.number for group in groups])
    count = min(DIRECTIONS, int(clusters.min() / 2 + 0.25))
    bins = [quantiles[1:-1].searchsorted(group.x) for group in groups]
    designs = [polynomials(group.x, quantiles, count) for group in groups]
    for k in tracked((0, 1), "tests"):
        masses = np.array([np.bincount(i, group.weights[k], 20) for i, group in zip(bins, groups)])
        fits = []
        for group, design, i, other in zip(groups, designs, bins, masses[::-1]):
            weights = group.weights[k] * other[i] / masses.sum(axis=0)[i]
            fits.append(_jackknife(design, group.responses[k], weights, group.clusters))
        means, parts = map(np.array, zip(*fits))
        # Welch's degrees of freedom, for several coefficients.
        shares = parts @ np.linalg.pinv(parts.sum(axis=0), 1e-10)
        terms = np.einsum("gij,gji->g", shares, shares) + np.einsum("gii->g", shares) ** 2
        freedom = (count + count**2) / np.sum(terms / (clusters - 1))
        yield hotelling(means[0] - means[1], parts.sum(axis=0), freedom)


def _jackknife(design: Array, y: Array, weights: Array, clusters: Clusters) -> tuple[Array, Array]:
    """The coefficients of weighted least squares, and their covariance."""
    sums = np.dstack([clusters.sums(design * (weights * f)[:, None]) for f in (*design.T, y)])
    # The normal equations of all steps, and then of all but each cluster.
    equations = sums.sum(axis=0) - np.r_[0 * sums[:1], sums]
    found = (np.linalg.pinv(equations[..., :-1], hermitian=True) @ equations[..., -1:])[..., 0]
    return found[0], np.atleast_2d(np.cov(found[1:].T, bias=True)) * (len(sums) - 1)


def _difference(pair: tuple[AveragedFit, ...], shared: tuple[float, float]) -> AveragedFit:
    """The first less the second. The error of σ is σ/2 times that of log σ²: the delta method."""
    first, second = pair
    low, high = np.interp(shared, first.knots, ranks := np.arange(len(first.knots)))
    knots = np.interp(np.linspace(low, high, 2 * len(ranks)), ranks, first.knots)
    scales = (1 if f.quantity == "drift" else f(knots)[:, None] / 2 for f in pair)
    root = np.hstack([f._sum(knots, f.covariance_root) * scale for f, scale in zip(pair, scales)])
    target = DRIFT._replace(name="difference", label=f"difference in {first.target.label}")
    curve = target, first(knots) - second(knots), root, first.count + second.count, shared
    converged = first.converged and second.converged
    return AveragedFit(*curve, first.selection, knots, root, converged, None)
