"""What the values show before any fit: sentinels, gross steps and rounding (chapters 12, 13)."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

from ..arguments import Array
from .dataset import CHUNK, Dataset

GROSS = 5.0
"""A step is gross from so many local standard deviations, or 0.6·log n in a long record."""

NEIGHBOURS = 15
"""The steps on either side that give a local standard deviation."""

TIED_SHARE = 0.1
"""Values count as rounded if more than this share of them repeat another."""


def screened(data: Dataset, refuse_sentinels: bool, may_be_constant: bool = False) -> Dataset:
    """The dataset with its ranges, unless it holds values that no fit can use."""
    place, ranges = partial(data.origin.place, data.positions), []
    check = partial(screen, may_be_constant=may_be_constant)
    for k, (name, column) in enumerate(zip(data.names, data.columns)):
        name = f"column {name!r}" if name else f"coordinate {k}" * (data.dimension > 1)
        ranges.append(check(column, name, place, refuse_sentinels, data.coordinate(k)))
    if data.covariate is not None:
        ranges.append(check(data.covariate, "the covariate", place, refuse_sentinels=True))
    return replace(data, ranges=tuple(ranges))


def screen(
    values: Array,
    name: str,
    place: Callable[[int, str], str],
    refuse_sentinels: bool,
    paths: Dataset | None = None,
    may_be_constant: bool = False,
) -> tuple[float, float]:
    """The range of the values; an error if they are absent, infinite or constant.

    A sentinel value lies far from all others. It is a row of nines or huge, as files commonly have
    it; but in `paths` it is any value to which they jump.
    """
    if np.isnan(low := float(np.fmin.reduce(values)) if len(values) else np.nan):
        raise ValueError("Too little data: there is no pair to learn from.")
    if low == (high := float(np.fmax.reduce(values))) and np.isfinite(low) and not may_be_constant:
        raise ValueError(
            f"{name or 'the data'} is constant: every value is {low:g}, so there is nothing to "
            "learn. Check that it is the right column."
        )
    for value in filter(np.isinf, (low, high)):
        where = place(int(np.argmax(values == value)), name)
        raise ValueError(f"Found an infinite value in {where}. Make it NaN.")
    if not refuse_sentinels or len(values) < 20:  # among fewer, none is far from the others
        return low, high
    parts = (
        part[(part > low) & (part < high)]
        for part in np.array_split(values, len(values) // CHUNK + 1)
    )
    rest = [end for part in parts if len(part) for end in (part.min(), part.max())]
    least, most = float(min(rest, default=low)), float(max(rest, default=high))
    for value, gap in ((low, least - low), (high, high - most)):
        if not gap > 0.1 * (most - least) > 0:
            continue
        far, rows = gap / (most - least), np.flatnonzero(values == value)
        is_common = re.fullmatch(r"-?9{2,}(\.9+)?", f"{value:.7g}") or abs(value) >= 1e20
        is_sentinel = is_common and far > 0.5
        if paths:  # one jump is enough, if the value is common or very far
            is_sentinel = _jumps_to(value, gap, paths) >= (1 if is_common or far > 5 else 2)
        if is_sentinel:
            raise ValueError(
                f"The value {value:.10g} in {place(rows[0], name)}, is far from all others "
                f"({least:.4g} to {most:.4g}) and looks like a sentinel value, a code for "
                f"a missing value. Make it NaN: np.where(data == {value:.10g}, np.nan, data), or "
                f"data.replace({value:.10g}, np.nan) in pandas."
            )
    return low, high


def _jumps_to(value: float, gap: float, paths: Dataset) -> int:
    """How often the paths reach `value`, if its `gap` is 8 mean increments; 1 if they only leave.

    Then it must be 8 of the largest, or a path that relaxes from a distant start would count.
    """
    seen = np.flatnonzero(~np.isnan(paths.columns[0]))
    x, y = paths.columns[0][np.array([seen[:-1], seen[1:]])][:, np.diff(paths.path_of(seen)) == 0]
    others = np.abs(y - x)[(x != value) & (y != value) & (x != y)]
    arrivals = np.count_nonzero((y == value) & (x != value))
    if not len(others):
        return 0
    return int(arrivals * (gap > 8 * others.mean()) or gap > 8 * others.max())


def without_gross_steps(data: Dataset, sentinels: bool) -> Dataset:
    """The record with its gross steps skipped, and with any `sentinels` as its outliers."""
    alone = [data.coordinate(k) for k in range(data.dimension)]
    gross = [_gross_steps(own) for own in alone]
    rows = [_sentinels(own, steps) for own, steps in zip(alone, gross) if sentinels and len(steps)]
    outliers = np.unique(np.concatenate([data.outliers, *rows]))
    skipped = np.setdiff1d(np.concatenate(gross), np.r_[outliers, outliers - data.stride])
    return replace(data, outliers=outliers, skipped=skipped)


def local_scale(sizes: Array, places: Array, level: float) -> Array:
    """The standard deviation near each place, from this quantile of the absolute values."""
    around = np.abs(places[:, None] + np.arange(-NEIGHBOURS, NEIGHBOURS + 1))
    around = sizes[np.abs(len(sizes) - 1 - np.abs(len(sizes) - 1 - around)) % len(sizes)]
    return np.sort(around, axis=1)[:, round(2 * NEIGHBOURS * level)] / scipy.special.ndtri(
        (1 + level) / 2
    )


def _gross_steps(data: Dataset) -> Array:
    """The rows of the steps that dwarf their neighbours in time."""
    limit, found = max(GROSS, 0.6 * np.log(data.size)), [data.skipped]
    for rows, _, increments, dt, own in data.chunks(NEIGHBOURS):
        sizes = np.abs(increments[:, 0] if data.clock is None else increments[:, 0] / np.sqrt(dt))
        sample = sizes[:: len(sizes) // 1000 + 1]
        # Values held on a schedule may hide every move from an even sample.
        if len(sample := sample[sample > 0] if np.any(sample > 0) else sizes[sizes > 0]):
            # Sentinels may spoil half of all steps. The lower quartile of a normal |z| is 0.3186.
            scale = np.partition(sample, len(sample) // 4)[len(sample) // 4] / 0.3186
            if len(i := own.start + np.flatnonzero(sizes[own] > limit * scale)):
                moved = np.flatnonzero(sizes > 0)  # a tie or a gap says nothing of the scale
                i = i[sizes[i] > limit * local_scale(sizes[moved], moved.searchsorted(i), 0.3)]
                found.append(rows.start + rows.step * i)
    return np.concatenate(found)


def _sentinels(data: Dataset, gross: Array) -> Array:
    """The rows of any value to which the path keeps making spikes, or of an extreme that sticks.

    Three spikes or more, a gross step there and straight back, must make an eighth of the visits.
    An extreme is mostly reached and left by gross steps.
    """
    rows = np.clip(gross + data.stride * np.arange(3)[:, None], 0, data.size - 1)
    left, reached, after = data.columns[0][rows].astype(float)
    spikes = reached[np.abs(after - left) < np.abs(reached - left) / 4]
    values, times = np.unique(spikes, return_counts=True)
    extremes = np.intersect1d(data.ranges, np.append(left, reached))
    if not len(levels := np.union1d(values[times > 2], extremes)):
        return gross[:0]

    def count(values: Array) -> Array:
        return np.bincount(levels.searchsorted(values[np.isin(values, levels)]), None, len(levels))

    totals = np.zeros((3, len(levels)))
    for x, y, _ in data.pairs(data.stride):
        totals += count(x[x != y]), count(y[x != y]), count(x[x == y])
    (departures, arrivals, stays), is_extreme = totals, np.isin(levels, extremes)
    sticks = (
        is_extreme
        & (stays > 0)
        & (count(reached) >= arrivals / 2)
        & (count(left) >= departures / 2)
    )
    found = levels[sticks | (count(spikes) >= np.maximum(arrivals / 8, 3))]
    return np.flatnonzero(np.isin(data.columns[0], found)) if len(found) else gross[:0]


def tick_at(x: Array, sample: Array) -> Array:
    """The step to which values near x were rounded; 0 if the `sample` of values shows none.

    It is the usual gap between the values that occur more than once. So a stray value does not
    hide it, and it follows a change of scale, such as a logarithm, made after the rounding,
    or a fixed number of significant digits.
    """
    reach = 4  # levels on either side that are compared with each, so that a stray one is outvoted
    rare = 0.2  # a value is off the grid if it occurs less than this share as often as those
    levels, counts = np.unique(sample, return_counts=True)
    # Interpolated values repeat too, but far less often than the levels on both sides of them.
    beside = sliding_window_view(np.pad(counts, reach), reach).max(axis=1)
    usual = np.minimum(beside[: len(counts)], beside[reach + 1 :])
    is_level = counts > np.maximum(rare * usual, 1)
    levels, counts = levels[is_level], counts[is_level]
    # Beside other values, the outermost levels do not count: values may stick at a limit.
    is_tied = np.sum(counts[1:-1] - 1) > TIED_SHARE * len(sample) or counts.sum() == len(sample)
    if len(levels) < 2 or not is_tied:
        return np.zeros(np.shape(x))
    # The nearer neighbour, since where data are sparse some levels are missing.
    gaps = np.minimum(np.diff(levels, prepend=-np.inf), np.diff(levels, append=np.inf))
    around = sliding_window_view(np.pad(gaps, reach, mode="symmetric"), 2 * reach + 1)
    ticks = np.median(around, axis=1)
    # A gap of several ticks between rare levels may hide others. Between common ones it cannot.
    is_even = np.sum(ticks[counts >= 10] > 1.5 * ticks.min()) < 5
    if is_even and np.allclose(multiples := ticks / ticks.min(), multiples.round(), rtol=0.01):
        return np.full(np.shape(x), ticks.min())
    return np.interp(x, levels, ticks)
