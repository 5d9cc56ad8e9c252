"""Sums over narrow cells of x: all that the default fits need from the data (chapter 7)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .arguments import Array
from .pairs import Source

BINS = 4095
CELLS = 191
GRID_POINTS = 49
STEP_CLASSES = 33
"""Uneven steps are sorted into classes a factor √2 apart, centred on the mean step."""

PADDING = 1 + 1e-6 * np.pi
"""Widens the bins by an irrational factor, so that no rounded value lies on an edge."""


@dataclass(frozen=True, eq=False)
class Cells:
    """The pairs, pooled by x (and by length of step, if that varies), in order of x (chapter 7).

    Attributes
    ----------
    x, mean
        The means of x and y in the cell, each pair weighted by its step.
    count, time
        The number of pairs, and the sum of their steps.
    scatter, freedom
        Σ step·(y − the cell's own line)², and its degrees of freedom.
    step
        The mean step of the cell's class.
    grid
        Points from the lowest to the highest state, closer together where there are more data.
    """

    x: Array
    mean: Array
    count: Array
    time: Array
    scatter: Array
    freedom: Array
    step: Array
    grid: Array


def pool(source: Source, observed: tuple[float, float], mean_step: float = 1.0) -> Cells:
    """Sum the pairs over equal bins of the `observed` range, then merge the bins into cells."""
    low, high = observed
    centre, scale = (low + high) / 2, np.inf
    for passes_left in (3, 2, 1, 0):
        to_bins, from_bins = _ruler(low, high, centre, scale)
        sums, offset = _bin_sums(source, to_bins, centre, mean_step)
        share = np.cumsum(sums[0].sum(axis=1)) / sums[0].sum()
        first, last = np.searchsorted(share, [0.1 * PADDING, 1 - 0.1 * PADDING])
        if last - first >= BINS // 32 or not passes_left:
            break
        # Far outliers have squeezed most of the data into a few bins: go again, finer there.
        inner = from_bins(np.array([first, last + 1.0]))
        centre, scale = inner.mean(), inner[1] - inner[0]
    return _merge(sums, from_bins, centre, offset, observed)


def _ruler(
    low: float, high: float, centre: float, scale: float
) -> tuple[Callable[[Array], Array], Callable[[Array], Array]]:
    """Maps from x − centre to a position among the bins, and from a position to x.

    Bins are equal in arsinh((x − centre)/scale), or in x if the scale is infinite.
    """
    even = scale == np.inf

    def warp(offset: Array) -> Array:
        return offset if even else np.arcsinh(offset / scale)

    ends = warp(np.array([low, high]) - centre)
    width = (ends[1] - ends[0]) * PADDING / BINS
    start = ends.mean() - width * BINS / 2

    def from_bins(position: Array) -> Array:
        warped = start + width * position
        return centre + (warped if even else scale * np.sinh(warped))

    return lambda offset: (warp(offset) - start) * (1 / width), from_bins


def _bin_sums(
    source: Source, to_bins: Callable[[Array], Array], centre: float, mean_step: float
) -> tuple[Array, float]:
    """Σ1, Σw, Σw·x, Σw·y and Σw·y² by bin and class of step w; x and y are first centred."""
    sums, offset = None, 0.0
    for x, y, step in source():
        uneven = isinstance(step, np.ndarray)
        if sums is None:
            sums, offset = np.zeros((5, BINS * (STEP_CLASSES if uneven else 1))), float(y.mean())
        x, y = x - centre, y - offset
        index = to_bins(x).astype(np.intp)
        terms: list[Array | None] = [None, None, x, y, y * y]
        if uneven:
            size = np.round(2 * np.log2(step / mean_step)).astype(np.intp) + STEP_CLASSES // 2
            index = index * STEP_CLASSES + np.clip(size, 0, STEP_CLASSES - 1)
            terms = [None, np.asarray(step), step * x, step * y, step * y * y]
        for row in (0, 1, 2, 3, 4) if uneven else (0, 2, 3, 4):
            sums[row] += np.bincount(index, terms[row], sums.shape[1])
    assert sums is not None
    if not uneven:
        sums[1] = sums[0]
        sums[1:] *= step
    return sums.reshape(5, BINS, -1), offset


def _merge(
    sums: Array,
    from_bins: Callable[[Array], Array],
    centre: float,
    offset: float,
    observed: tuple[float, float],
) -> Cells:
    # Cells are half way between holding equal numbers of pairs and having equal widths.
    counts = sums[0].sum(axis=1)
    level = (np.r_[0, np.cumsum(counts)] / counts.sum() + np.linspace(0, 1, BINS + 1)) / 2
    grid = from_bins(np.interp(np.linspace(0, 1, GRID_POINTS), level, np.arange(BINS + 1.0)))
    grid[[0, -1]] = observed
    cell_of_bin = ((level[1:] + level[:-1] - 1) / 2 * CELLS / PADDING + CELLS / 2).astype(int)

    bins, classes = np.nonzero(sums[0])
    count, time, sum_x, sum_y, sum_squares = sums[:, bins, classes]
    keys, cell = np.unique(cell_of_bin[bins] * STEP_CLASSES + classes, return_inverse=True)

    def total(values: Array | None) -> Array:
        return np.bincount(cell, values).astype(float)

    x, mean = total(sum_x) / total(time), total(sum_y) / total(time)
    dx, dy = sum_x / time - x[cell], sum_y / time - mean[cell]
    # The slope across a cell is signal, not noise: where the noise is small, that matters.
    sloped = total(None) > 2
    explained = total(time * dx * dy) ** 2 / np.where(sloped, total(time * dx * dx), np.inf)
    scatter = total(sum_squares - sum_y**2 / time + time * dy**2) - explained
    class_step = sums[1].sum(axis=0) / np.maximum(sums[0].sum(axis=0), 1)
    return Cells(
        x=x + centre,
        mean=mean + offset,
        count=total(count),
        time=total(time),
        scatter=np.maximum(scatter, 0),
        freedom=total(count) - 1 - sloped,
        step=class_step[keys % STEP_CLASSES],
        grid=grid,
    )
