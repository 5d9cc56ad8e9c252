"""The numerical methods of the line: splines, and moments by the generator (chapters 12, 17)."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
import scipy

from ..arguments import Array
from ..data.dataset import Dataset
from ..models.generator import BirthDeath
from ..models.grids import middles, simpson
from ..models.space import Axis, Space
from .averaging import Prior
from .binning import BINS, Binned, Cells, bin_pairs, cardinal, nearest_class
from .priors import prior_on_line, with_power_law
from .scoring import CellMoments, Coordinate, Design, Fit, fisher_scoring
from .step_model import Filtered, Moments, ObservationModel, StepModel, StepTable, steady_variance

AtKnots = Callable[[Array, Array, Array, float], CellMoments]
"""From the knots, b and g = log σ² there, and the length Δ of a step, to its moments there."""


def short_step(knots: Array, drift: Array, log_variance: Array, step: float) -> CellMoments:
    """A step has mean b·Δ and variance σ²·Δ: true as Δ → 0, and in a regression (chapter 17)."""
    return CellMoments(drift, np.eye(len(knots)), log_variance, np.eye(len(knots)))


def long_step(knots: Array, drift: Array, log_variance: Array, step: float) -> CellMoments:
    """A step averages b and σ² over where the path goes during it (chapter 12).

    With P_s the transition operator and k_s(x) = d/dx E_x[X_s],

        variance/Δ = (1/Δ)·∫₀^Δ P_s[σ²·k²_{Δ−s}] ds,

    and a small change h in b changes mean/Δ by (1/Δ)·∫₀^Δ P_s[h·k_{Δ−s}] ds.
    """
    # A step may end beyond the data, where b and σ are taken to stay as they are at the edge.
    ends, variance, margin = [0, -1], np.exp(log_variance), 2.0 ** np.arange(-1, 5)
    reach = np.abs(drift[ends]) * step + np.sqrt(variance[ends] * step)
    reach = np.maximum(reach, np.diff(knots)[ends])
    x = knots - knots[len(knots) // 2]
    x = np.concatenate([x[0] - reach[0] * margin[::-1], x, x[-1] + reach[1] * margin])
    extend = np.eye(len(knots)).take(np.arange(len(x)) - len(margin), axis=0, mode="clip")
    inner, panels = slice(len(margin), -len(margin)), 8

    chain = BirthDeath.of(x, extend @ drift, extend @ variance)
    quarter = chain.advance(np.eye(len(x)), step / panels / 4).T
    one_panel = np.maximum(np.linalg.matrix_power(quarter, 4), 0)
    laws, means = np.empty((panels + 1, len(knots), len(x))), [x]
    laws[0] = np.eye(len(x))[inner]
    for k in range(panels):
        np.matmul(laws[k], one_panel, out=laws[k + 1])
        means.append(one_panel @ means[-1])
    slopes, weights = np.gradient(means[::-1], x, axis=1), simpson(panels)[:, None]
    by_drift, by_variance = (
        np.einsum("sij,sj->ij", laws, weights * slopes**power) @ extend for power in (1, 2)
    )
    mean, seen = (means[-1] - x)[inner] / step, by_variance @ variance
    # As for a non-central χ², whose skewness is 3·(√variance)′, and whose kurtosis is 12 at most.
    kurtosis = np.minimum(1.5 * (3 * np.gradient(np.sqrt(seen * step), knots)) ** 2, 12)
    by_g = by_variance * variance / seen[:, None]
    return CellMoments(mean, by_drift, np.log(seen), by_g, kurtosis=kurtosis)


def fit_splines(
    cells: Cells,
    knots: Array,
    at_knots: AtKnots = short_step,
    reach: int = 4,
    start: Fit | None = None,
    inflation: Any = (1, 1),
    prior: Prior | None = None,
) -> Fit:
    """Fisher scoring on the line, where a function is given by its values at the knots."""
    size = len(knots)
    design, slopes = (cardinal(*knots)(cells.x, order) for order in (0, 1))

    def moments(theta: Array) -> list[CellMoments]:
        parts = [np.empty((len(design), *shape)) for shape in [(), (size,), (), (size,), (), ()]]
        for step in np.unique(cells.step):
            own, found = cells.step == step, at_knots(knots, theta[0], theta[1], step)
            parts[4][own] = slopes[own] @ found.mean
            parts[5][own] = np.interp(cells.x[own], knots, found.kurtosis + 0 * knots)
            for part, values in zip(parts, found[:4]):
                part[own] = design[own] @ values
        return [CellMoments(*parts)]

    prior = prior or prior_on_line(cells, knots)
    matrices = Design(design, np.eye(size), partial(cells.local_mean, knots), np.array)
    own = Coordinate(cells, matrices, prior, reach)
    own.prior_of_g = with_power_law(prior, knots).with_bic(cells.count.sum())
    own.inflation = inflation
    if start is None:
        own.guess()
    return fisher_scoring([own], [], moments, start)


class LineModel(StepModel):
    """One coordinate on the line. Its nodes are the knots."""

    def __init__(self, data: Dataset, margins: list[Binned], ticks: list[Array]) -> None:
        self.data, self.margins, self.ticks = data, margins, ticks
        cells, self.knots, _ = margins[0]
        self.space = Space((Axis(self.knots),), 1)
        self.points, self.counts, self.nodes = cells.x[:, None], cells.count, self.knots[:, None]

    @cached_property
    def prior(self) -> Prior:  # type: ignore[override]
        return prior_on_line(self.margins[0].cells, self.knots)

    def design(self, points: Array) -> Array:
        return cardinal(*self.knots)(points[:, 0])

    def at(self, values: Array, points: Array) -> Array:
        return np.interp(points.T, self.knots, values[0])

    def fit(self, filtered: Filtered | None = None, inflation: Any = (1, 1)) -> Fit:
        fit = partial(fit_splines, knots=self.knots, inflation=inflation, prior=self.prior)
        if filtered is None:
            return fit(self.margins[0].cells, at_knots=long_step)
        (source, estimate, attenuation), knots = filtered, self.knots
        observed, bins = (knots[0], knots[-1]), self.margins[0].bins
        cells = bin_pairs(source, observed, self.data.stride * self.data.dt, bins).cells
        table, theta, (of_b, of_g) = estimate.table, estimate.fit.theta, attenuation()
        assert isinstance(table, _Table)

        def linearised(knots: Array, b: Array, g: Array, step: float) -> CellMoments:
            at = table.at_knots[nearest_class(table.classes, step)]
            by_b, by_g = of_b.T * at.by_drift, of_g.T * at.by_log_variance
            mean = at.mean + by_b @ (b - theta[0])
            return CellMoments(mean, by_b, at.log_variance + by_g @ (g - theta[1]), by_g)

        return fit(cells.shared_among(self.data.stride), at_knots=linearised, start=estimate.fit)

    def tabulate(self, theta: Array, observation: ObservationModel) -> "_Table":
        return _Table(self.margins[0], theta[0], theta[1], observation)


class _Table(StepTable):
    """The moments in each bin, for each class of step. The mean is linear within a bin."""

    def __init__(self, binned: Binned, b: Array, g: Array, observation: ObservationModel) -> None:
        cells, knots, self.bins = binned
        self.classes, sigma2 = np.unique(cells.step), np.exp(g)
        self.at_knots = [long_step(knots, b, g, step) for step in self.classes]
        if observation.has_errors:  # the state is spread about its filtered value, which smooths
            spread = steady_variance(sigma2 * cells.usual_step, observation.variance(sigma2)[0])
            spread = np.maximum(spread + observation.exposure * sigma2 / 2, 0)
            down, up, _ = BirthDeath.of(knots, 0 * b, spread)
            down[-1] = up[0] = 0
            smoother = np.linalg.inv(np.eye(len(b)) - BirthDeath(down, up).matrix())
            self.at_knots = [CellMoments(*(smoother @ a for a in m[:4])) for m in self.at_knots]
        x, (means, _, logs, *_) = self.bins.state(np.arange(BINS) + 0.5), zip(*self.at_knots)
        mean, log_variance = (
            scipy.interpolate.PPoly.construct_fast(cardinal(*knots).c @ np.transpose(a), knots)
            for a in (means, logs)
        )
        self.slope, self.sigma = mean(x, 1).T.copy(), np.exp(log_variance(x).T.copy() / 2)
        self.intercept = mean(x).T.copy() - self.slope * x
        self.node = middles(knots).searchsorted(x)
        self.noise = np.interp(x, knots, (observation.noise + observation.rounding)[0])

    def _read(self, x: Array, dt: Array | float) -> tuple[Array, Array, Array, Array]:
        """The bin, which beyond the ends is the nearest; the mean, its slope, and σ."""
        entry = index = self.bins.index(x).clip(0, BINS - 1)
        if len(self.classes) > 1:
            entry = index + BINS * nearest_class(self.classes, dt)
        slope = self.slope.take(entry)
        mean = slope * x
        mean += self.intercept.take(entry)
        mean *= dt
        return index, mean, slope, self.sigma.take(entry)

    def __call__(self, x: Array, dt: Array | float) -> Moments:
        index, mean, slope, sigma = self._read(x, dt)
        slope, root = np.maximum(1 + slope * dt, 0)[None], (sigma * np.sqrt(dt))[None]
        return Moments(mean, slope, root, self.noise.take(index), self.node.take(index[0]))

    def mean_and_precision(self, x: Array, dt: Array | float) -> tuple[Array, Array]:
        _, mean, _, sigma = self._read(x, dt)
        return mean, dt**-0.5 / sigma
