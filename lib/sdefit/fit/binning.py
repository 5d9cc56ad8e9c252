"""Sums over narrow cells of x: all that the default fits need from the data (chapter 17)."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import scipy

from ..arguments import Array
from ..data.dataset import Source

BINS, CELLS, KNOTS = 4095, 191, 64
"""Pairs are summed in bins, which are merged into cells. A function is held at the knots."""

STEP_CLASSES = 33
"""Uneven steps are sorted into classes a factor √2 apart, centred on the mean step."""

PADDING = 1 + 1e-6 * np.pi
"""Widens the bins by an irrational factor, so that no rounded value lies on an edge."""


@dataclass(frozen=True, eq=False)
class Cells:
    """The pairs, pooled by x, and by length of step if that varies (chapter 17).

    Attributes
    ----------
    x, y
        The means in the cell, each pair weighted by its step.
    count, time
        The number of pairs, and the sum of their steps.
    xx, xy, yy
        Sums of step times a product of deviations from those means.
    step
        The mean step of the cell's class.
    """

    x: Array
    y: Array
    count: Array
    time: Array
    xx: Array
    xy: Array
    yy: Array
    step: Array

    def subset(self, keep: np.ndarray) -> "Cells":
        """The cells where `keep` is true."""
        return Cells(**{name: values[keep] for name, values in vars(self).items()})

    def mean(self, values: Array) -> float:
        """The mean over all pairs of values that are given by cell."""
        return self.count @ values / self.count.sum()

    @property
    def usual_step(self) -> float:
        """The median length of a step."""
        order = np.argsort(self.step)
        return self.step[order][np.argmax(np.cumsum(self.count[order]) >= self.count.sum() / 2)]

    @property
    def autoregression(self) -> float:
        """The least squares slope of a state on the one before: e^{−θΔ} for a linear drift."""
        x = self.x - self.mean(self.x)
        return float(1 + x @ (self.y * self.time) / (self.count @ x**2)) if np.ptp(x) else 1.0

    def local_mean(self, x: Array, values: Array) -> Array:
        """The mean near each x of values that are given by cell."""
        order = np.argsort(self.x)
        return np.interp(x, self.x[order], moving_average(values[order]))

    def shared_among(self, copies: float) -> "Cells":
        """The cells with their sums divided, for pairs that overlap so many times."""
        sums = {name: getattr(self, name) / copies for name in ("count", "time", "xx", "xy", "yy")}
        return replace(self, **sums)

    def squares(self, mean: Array | float, slope: Array | float = 0.0) -> Array:
        """The mean of step·(y − m(x))² in each cell, where m has this `mean` and `slope` there."""
        scatter = np.maximum(self.yy - 2 * slope * self.xy + slope**2 * self.xx, 0)
        return (scatter + self.time * (self.y - mean) ** 2) / self.count


def class_of(steps: Array | float, mean_step: float) -> np.ndarray:
    size = np.round(2 * np.log2(steps / mean_step)).astype(np.intp) + STEP_CLASSES // 2
    return np.clip(size, 0, STEP_CLASSES - 1)


def nearest_class(classes: Array, steps: Array | float) -> np.ndarray:
    """The place of the class, among these sorted mean steps, that is nearest in ratio."""
    return np.asarray(np.sqrt(classes[1:] * classes[:-1]).searchsorted(steps))


def moving_average(values: Array, reach: int = 4) -> Array:
    """The mean of each cell's value and those of `reach` neighbours on either side."""
    places, width = np.arange(-reach, len(values) + reach), 2 * reach + 1
    mirrored = np.append(values, values[::-1]).take(places, mode="wrap")
    return np.convolve(mirrored, np.full(width, 1 / width), "valid")


@lru_cache(maxsize=1)
def cardinal(*knots: float) -> Any:
    """The cubic splines that are 1 at one knot and 0 at the rest. A fit needs them many times."""
    return scipy.interpolate.CubicSpline(knots, np.eye(len(knots)))


def bin_pairs(
    source: Source, observed: tuple[float, float], step: float = 1.0, bins: "Bins | None" = None
) -> "Binned":
    """The cells of the pairs whose mean step is `step`, and knots over the `observed` range.

    One pass sums the pairs over equal bins. Cells and knots are then laid half way between holding
    equal numbers of pairs and having equal widths, so they are close in the bulk and in the tails.
    """
    found = (bins, *_bin_sums(source, bins, step)) if bins else _refined(source, observed, step)
    bins, sums, offset = found
    counts = sums[0].sum(axis=1)
    # A value that is often repeated gets one knot, not a cluster that no data could tell apart.
    level = np.append(0, np.cumsum(np.minimum(counts / counts.sum(), 1 / KNOTS) + 1 / BINS))
    level /= level[-1]
    places = np.interp(np.linspace(0, 1, KNOTS), level, np.arange(BINS + 1.0))
    smoothed = moving_average(np.pad(places, 2, "reflect", reflect_type="odd"), 2)[2:-2]
    knots = bins.state(smoothed)
    knots[[0, -1]] = observed
    cell_of_bin = ((level[1:] + level[:-1] - 1) / 2 * CELLS / PADDING + CELLS / 2).astype(int)

    used, classes = np.nonzero(sums[0])
    count, time, sum_x, sum_y, sum_yy = sums[:, used, classes]
    keys, cell = np.unique(cell_of_bin[used] * STEP_CLASSES + classes, return_inverse=True)

    def total(values: Array) -> Array:
        return np.bincount(cell, values)

    x, y = total(sum_x) / total(time), total(sum_y) / total(time)
    dx, dy = sum_x / time - x[cell], sum_y / time - y[cell]
    class_step = sums[1].sum(axis=0) / np.maximum(sums[0].sum(axis=0), 1)
    cells = Cells(
        x=x + bins.centre,
        y=y + offset,
        count=total(count),
        time=total(time),
        xx=total(time * dx * dx),
        xy=total(time * dx * dy),
        yy=total(sum_yy - sum_y**2 / time + time * dy * dy),
        step=class_step[keys % STEP_CLASSES],
    )
    return Binned(cells, knots, bins)


class Bins:
    """Bins of [low, high], equal in arsinh((x − centre)/scale), or in x if the scale is ∞."""

    def __init__(self, low: float, high: float, centre: float, scale: float) -> None:
        self.centre, self.scale = centre, scale
        ends = self._warp(np.array([low, high]) - centre)
        self.width = (ends[1] - ends[0]) * PADDING / BINS
        self.start = ends.mean() - self.width * BINS / 2

    def _warp(self, offset: Array) -> Array:
        return offset if self.scale == np.inf else np.arcsinh(offset / self.scale)

    def index(self, x: Array) -> np.ndarray:
        """The bin of x; beyond the ends, or for a NaN, a number that is no bin."""
        position = self._warp(x - self.centre)
        position -= self.start
        position *= 1 / self.width
        with np.errstate(invalid="ignore"):
            return position.astype(np.intp)

    def state(self, position: Array) -> Array:
        """The x that lies `position` bins from the start."""
        warped = self.start + self.width * position
        return self.centre + (warped if self.scale == np.inf else self.scale * np.sinh(warped))


class Binned(NamedTuple):
    """The cells, knots from the lowest to the highest state, and the bins under both."""

    cells: Cells
    knots: Array
    bins: Bins

    @property
    def rough_log_variance(self) -> Array:
        """log σ² at the knots, from the mean squares alone, whatever any other input is."""
        squares = self.cells.squares(0)
        return np.log(self.cells.local_mean(self.knots, squares) + 1e-9 * squares.mean())


def _refined(source: Source, observed: tuple[float, float], step: float) -> Any:
    """The bins, and `_bin_sums`.

    Far values, or a range of many decades, crowd one bin with over 50 pairs and 1% of all. The
    bins are then laid again, finer there, up to three times. The crowd may be one repeated value,
    so finer bins are kept only if they thin it by a quarter.
    """
    bins = Bins(*observed, centre=sum(observed) / 2, scale=np.inf)
    tries = []
    for _ in range(4):
        sums, offset = _bin_sums(source, bins, step)
        counts = sums[0].sum(axis=1)
        tries.append((counts.max(), (bins, sums, offset)))
        if counts.max() <= max(50, 0.01 * counts.sum()):
            break
        left, right = bins.state(np.argmax(counts) + np.array([0.0, 1.0]))
        bins = Bins(*observed, centre=(left + right) / 2, scale=right - left)
    return next(result for crowd, result in tries if 0.75 * crowd <= counts.max())


def _bin_sums(source: Source, bins: Bins, mean_step: float) -> tuple[Array, float]:
    """Σ1, Σw, Σw·x, Σw·y and Σw·y² by bin and class of step w; x and y are first centred."""
    # Two sums ride in each complex number, which halves the cost of the one pass that is long.
    totals, offset, room = None, 0.0, np.ones((2, 0), dtype=complex)
    for x, y, step in source():
        uneven = isinstance(step, np.ndarray)
        if totals is None:
            totals = np.zeros((3, BINS * (STEP_CLASSES if uneven else 1)), dtype=complex)
            offset = float(y.mean())
        if len(x) > room.shape[1] or uneven:
            room = np.ones((2, len(x)), dtype=complex)
        x, y = x.ravel(), y.ravel()
        index, terms = bins.index(x), room[:, : len(x)]
        np.subtract(x, bins.centre, out=terms[0].imag)
        np.square(np.subtract(y, offset, out=terms[1].real), out=terms[1].imag)
        if uneven:
            index = index * STEP_CLASSES + class_of(step, mean_step)
            terms *= step
            np.add.at(totals[2], index, 1 + 0j)  # a cast would be ten times slower
        np.add.at(totals[0], index, terms[0])
        np.add.at(totals[1], index, terms[1])
    assert totals is not None
    if not uneven:
        totals[2], totals[:2] = totals[0].real, totals[:2] * step
    sums = [totals[2].real, totals[0].real, totals[0].imag, totals[1].real, totals[1].imag]
    return np.reshape(sums, (5, BINS, -1)), offset
