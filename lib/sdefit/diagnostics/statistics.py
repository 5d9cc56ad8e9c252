"""The test statistics, each standard normal or smaller if the model is right (chapter 12).

A fit is never exact, so each standard error is widened by a tolerance: √(error² + tolerance²).
"""

import numpy as np
import scipy
from numpy.polynomial.legendre import legvander

from ..arguments import Array
from ..data.dataset import Dataset
from ..fit.filter import UsedSteps
from ..fit.pipeline import COARSEST
from ..fit.step_model import Estimate
from .residuals import GRID, place_on_grid

CLIP, MEAN_SIZE = 3.0, 0.797
"""Residuals are clipped here, so that a jump trips no test but its own; then |z| has this mean."""

LAGS, RECENT, LOCAL = 20, 10, 100
"""Counts of steps: the longest lag; a cluster, or a long step; and those that set a local scale."""

LIMITS = np.array([3, 4, 5])
"""Steps are counted beyond so many local standard deviations."""

TOLERANCE = 0.005
"""In a correlation, or a mean of residuals. It is the error of chance at 40,000 steps."""

SIZE_SPREAD = np.sqrt(1 - MEAN_SIZE**2)
"""The standard deviation of |z|."""


class Sums:
    """Sums of one coordinate's residuals z, their sizes s = |z| − E|z|, and its centred states x.

    Attributes
    ----------
    lags, clusters
        Σ1, Σp and Σp², for p = z times an earlier z, and for p = s times the late rise in s.
    large
        The number of steps beyond each of the `LIMITS`.
    histograms
        The counts of z on the `GRID`: for short and long steps, by third of the states.
    by_time, by_path
        Σ1, Σz and Σs in each bin of time, which is `width` long, and on each path. By time also Σx,
        Σx² and Σxz.
    blocks
        The number of blocks of time from which a long-run variance is read.
    by_date
        Σ1, Σz and Σz² over all paths at each time since the earliest value.
    """

    def __init__(self, estimate: Estimate, k: int, blocks: int) -> None:
        self.estimate, self.k, self.blocks, self.count = estimate, k, blocks, 0
        data = self.data = estimate.data.coordinate(k)
        cells = self.cells = estimate.model.margins[k].cells
        self.span = data.age(data.firsts[1:] - 1).max()
        # Time is cut into single steps, or into 2¹⁷ bins if that is fewer, to bound the memory.
        self.width = data.dt * np.ceil(self.span / data.dt / 2**17)
        self.thirds = np.quantile(cells.x, [[1 / 3], [2 / 3]])
        self.centre = np.average(cells.x, weights=cells.count)
        self.lags, self.clusters = np.zeros((3, LAGS)), np.zeros(3)
        self.large, self.histograms = np.zeros(len(LIMITS)), np.zeros((2, 3 * len(GRID)))
        self.by_time = np.zeros((6, round(self.span / self.width) + 1))
        self.by_path, self.by_date = np.zeros((3, len(data.firsts) - 1)), np.zeros((3, 2**16))

    def add(self, steps: UsedSteps, residuals: Array) -> None:
        own, z = steps.own, np.clip(residuals, -CLIP, CLIP)
        size, starts = np.abs(z) - MEAN_SIZE, steps.starts[self.k, own]
        self.count += len(starts)
        self._add_groups(steps.rows[own], z[own], size[own], starts - self.centre)
        self._add_lags((steps.rows - steps.rows[0]) // self.data.stride, z, own)
        self._add_histograms(starts, residuals[own])
        # Against the steps before them, so that a lasting change is not taken for a cluster.
        products = (size * (_mean_before(size, RECENT) - _mean_before(size, LOCAL)))[own]
        self.clusters += np.count_nonzero(products), products.sum(), products @ products
        # Against their neighbours, lest a cluster of volatility pass for jumps.
        squares = (residuals**2 / np.maximum(1 + _mean_around(z * z - 1), 1 / LOCAL))[own]
        self.large += [np.count_nonzero(squares > limit**2) for limit in LIMITS]

    def _add_groups(self, rows: Array, z: Array, size: Array, x: Array) -> None:
        data = self.data
        _add_at(self.by_time, data.age(rows) / self.width, 1.0, z, size, x, x * x, x * z)
        if len(data.firsts) > 2:  # times that share a place are far apart, so add no bias
            _add_at(self.by_date, np.round(data.time(rows) / data.dt) % 2**16, 1.0, z, z * z)
            _add_at(self.by_path, data.path_of(rows), 1.0, z, size)

    def _add_lags(self, places: Array, z: Array, own: slice) -> None:
        first, last = places[own][[0, -1]]
        series = np.bincount(places + LAGS, z)[first : last + LAGS + 1]  # 0 where no step is
        for sums, values in zip(self.lags, (1.0 * (series != 0), series, series**2)):
            sums += np.correlate(values[:-1], values[LAGS:])[::-1]

    def _add_histograms(self, x: Array, z: Array) -> None:
        offsets = len(GRID) * np.sum(x > self.thirds, axis=0)
        long = z[: len(z) // RECENT * RECENT].reshape(-1, RECENT).sum(axis=1) / np.sqrt(RECENT)
        _add_at(self.histograms[:1], offsets + place_on_grid(z), 1.0)
        _add_at(self.histograms[1:], offsets[::RECENT][: len(long)] + place_on_grid(long), 1.0)


def _add_at(table: Array, places: Array, *values: Array | float) -> None:
    """Add each of the `values` to its row of the table, at the nearest whole places."""
    index = np.rint(places).astype(int)
    for sums, own in zip(table, values):
        np.add.at(sums, index, own)


def _mean_before(values: Array, count: int) -> Array:
    """The mean of so many values before each, with 0 for those before the first."""
    sums = np.cumsum(np.pad(values, (count + 1, 0)))
    return (sums[count:-1] - sums[: -count - 1]) / count


def _mean_around(values: Array) -> Array:
    """The mean of the `LOCAL` values about each, without itself."""
    with_itself = scipy.ndimage.uniform_filter1d(values, LOCAL + 1, mode="constant")
    return (with_itself * (LOCAL + 1) - values) / LOCAL


def autocorrelations(sums: Sums) -> Array:
    """Of a residual at the lags 1, 2, 3 to 6, and 7 to 20; and last, of its size with earlier ones.

    Steps that overlap `stride` times say no more than one.
    """
    count, total, squares = np.c_[np.add.reduceat(sums.lags, (0, 1, 2, 6), axis=1), sums.clusters]
    variance = squares * (sums.data.stride + count * TOLERANCE**2)
    return total / np.sqrt(np.where(count > 0, variance, 1))


def shape_tolerance(sums: Sums) -> float:
    """In a step's shape. It grows with the share of a state that one step forgets, since the shape
    then hangs on errors in b, and with the tick, since spreading does not smooth every lump.
    """
    model = sums.estimate.model
    lumps = model.mean(model.tick(model.nodes.T) ** 2 / sums.estimate.step_variance)[sums.k]
    return 0.02 + 0.4 * sums.estimate.reversion[sums.k] + 0.01 * min(lumps, COARSEST**2)


def tails(sums: Sums) -> Array:
    """The counts of large steps, against those of a diffusion with the jumps that were found."""
    chance = 2 * scipy.special.stdtr(LOCAL, -LIMITS / (1 + shape_tolerance(sums)))
    hidden = np.array([0.35, 0.15, 0.05])  # for each jump found, those too small to be told
    expected = (sums.count * chance + hidden * len(sums.data.skipped)) / sums.data.stride
    return _normal(scipy.special.gammainc(sums.large / sums.data.stride, expected))


def jump_clustering(data: Dataset) -> Array:
    """How many jumps follow another within a tenth of the mean wait, against Poisson's law."""
    waits = np.diff(data.skipped)
    waits = waits[waits > 1] - 1  # a jump spoils several steps that overlap, or that average
    soon = np.sum(waits <= 0.1 * data.size / (len(waits) + 1))
    return _normal(scipy.special.bdtrc(soon - 1, len(waits), -np.expm1(-0.1)))


def cuts(sums: Sums, parts: int = 20) -> Array:
    """The bins of time at which about equal numbers of steps begin."""
    total = np.cumsum(sums.by_time[0])
    return np.searchsorted(total, total[-1] * np.arange(parts) / parts, side="right")


def changes(sums: Sums) -> tuple[Array, Array, Array]:
    """Whether σ steps up at each cut, whether b does, and whether b grows with time."""
    at = cuts(sums)
    parts = np.add.reduceat(sums.by_time, np.unique(at), axis=1)
    contrasts = [_contrast(parts, np.unique(at) >= cut) for cut in at[1:]]
    trend = _contrast(sums.by_time, np.arange(sums.by_time.shape[1]))
    # On a path with a unit root, a regression on time has errors 1.4 times as wide.
    variance = sums.data.stride * _long_run_variance(sums) + sums.count * TOLERANCE**2
    errors = np.sqrt(variance) * [1.4, SIZE_SPREAD]
    drift, volatility = (np.array(contrasts) / errors).T
    return volatility, drift, trend[:1] / errors[0]


def reversion(sums: Sums) -> Array:
    """Whether the slope of the drift grows with time: Σ x·z·f, for f(time) linear."""
    *_, squares, products = sums.by_time
    f = np.arange(len(squares)) - np.average(np.arange(len(squares)), weights=squares + 1e-300)
    variance = sums.data.stride * _long_run_variance(sums)[0] + sums.count * TOLERANCE**2
    return np.array([f @ products / np.sqrt(1.2 * variance * (f**2 @ squares) or 1)])


def common_motion(sums: Sums) -> Array:
    """The mean correlation of two paths' residuals at one time."""
    count, total, squares = sums.by_date
    pairs = count @ (count - 1)
    variance = 2 * pairs * sums.data.stride + (2 * pairs * TOLERANCE) ** 2
    return np.array([np.sum(total**2 - squares) / np.sqrt(variance or 1)])


def _contrast(by_time: Array, f: Array) -> Array:
    """Σ z·f and Σ s·f for f(time) of mean 0 and norm 1; for z, less what x accounts for."""
    count, z, size, x, squares, products = by_time
    f = f - np.average(f, weights=count)
    norm, along = count @ f**2, f @ x
    xx = squares.sum() - x.sum() ** 2 / count.sum()
    xz = products.sum() - x.sum() * z.sum() / count.sum()
    norms = np.array([norm - along**2 / xx, norm])
    return [f @ z - along * xz / xx, f @ size] / np.sqrt(np.where(norms > 0, norms, np.inf))


def _long_run_variance(sums: Sums) -> Array:
    """How much memory multiplies the variance of a long sum of z, and of s.

    It is read from the differences of neighbouring blocks, which one lasting change hardly moves.
    """
    count, z, size, *_ = np.add.reduceat(sums.by_time, np.unique(cuts(sums, sums.blocks)), axis=1)
    # Short paths hold too few blocks, but show their autocorrelations.
    least = np.array([1 + 2 * max(sums.lags[1].sum() / sums.count, 0), 1])
    if len(count) < 20:
        return least
    gaps = np.diff([z, size / SIZE_SPREAD] / count) / np.sqrt(1 / count[1:] + 1 / count[:-1])
    ratios = (np.abs(gaps).mean(axis=1) / MEAN_SIZE) ** 2
    return np.maximum(ratios, least if len(sums.data.firsts) > 2 else 1)


def season(sums: Sums) -> tuple[Array, float]:
    """The highest peak in the periodogram of the residuals, and its period.

    It is read 4 times as finely as the record resolves, from 3 cycles up, against the median of 64
    frequencies nearby.
    """
    z, finer = sums.by_time[1], 4
    length, first = scipy.fft.next_fast_len(finer * len(z), real=True), finer * 3
    power = np.abs(scipy.fft.rfft(z, length)[first:]) ** 2 / (sums.count * sums.data.stride)
    if len(power) < first:
        return np.zeros(1), np.inf
    # Memory raises a whole band of frequencies, and a season only one.
    count = len(power) // (finer * 64) + 1
    edges = np.arange(count + 1) * len(power) // count
    bands = power[edges[:-1, None] + np.arange(edges[1])]
    usual = np.repeat(np.median(bands, axis=1) / np.log(2), np.diff(edges))
    height = power / (np.maximum(usual, 1) + sums.count * TOLERANCE**2)
    peak = 1 + np.argmax(height[1:-1])
    left, top, right = power[peak - 1 : peak + 2]
    shift = np.clip((right - left) / (2 * (2 * top - left - right)), -1, 1)  # a parabola's top
    log_chance = min(np.log(len(power)) - height[peak], np.log(0.5))
    return -scipy.special.ndtri_exp([log_chance]), length * sums.width / (first + peak + shift)


def differences(sums: Sums) -> Array:
    """Whether the mean residual, and the mean size, differ from path to path: two χ² tests."""
    count, z, size = sums.by_path[:, sums.by_path[0] > 0]
    if len(count) - sums.data.cuts < 2:
        return np.zeros(2)
    totals = np.array([z, size / SIZE_SPREAD])
    totals -= np.outer(totals.sum(axis=1), count / sums.count)
    variance = count * np.minimum(sums.data.stride, count) + (count * TOLERANCE) ** 2
    # No sum is divided by its own length, which depends on it if the path ends at a level.
    freedom = variance.sum() ** 2 / (variance @ variance)
    squares = freedom * np.sum(totals**2, axis=1) / variance.sum() / _long_run_variance(sums)
    return _normal(scipy.special.chdtrc(max(freedom - 1, 1), squares))


def density(sums: Sums) -> Array:
    """The density of Φ(z) given x, on a product basis as in (13) of [CM]. It should be flat."""
    basis = legvander(2 * scipy.special.ndtr(GRID) - 1, 4) * np.sqrt(2 * np.arange(5) + 1)
    products = sums.histograms.reshape(2, 3, -1) @ basis
    count, totals = np.maximum(products[..., :1], 1), products[..., 1:]
    error = np.hypot(np.sqrt(sums.data.stride / count), shape_tolerance(sums))
    return (totals / count / error).reshape(2, -1)


def _normal(chance: Array) -> Array:
    """The standard normal value that is exceeded with this chance; 0 for more than a half."""
    return -scipy.special.ndtri(np.clip(np.atleast_1d(chance), np.finfo(float).tiny, 0.5))
