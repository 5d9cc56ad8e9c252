"""Jumps and wrong values: innovation outliers and additive outliers (chapter 13).

A wrong value makes two large increments that cancel, and a jump makes one. Each part of the record
gets its likeliest explanation. An ordinary step costs its squared standardised residual z², or less
if the record has heavy tails, and an outlier costs its `penalty`.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..arguments import Array, counted, outside
from ..data.dataset import Dataset
from ..data.screening import NEIGHBOURS, local_scale
from ..models.base import Jumps
from .matrices import diagonals
from .options import FitOptions
from .step_model import Estimate

LARGE = 3.5
"""A step is looked at if it ends so many standard deviations from its mean."""

SURCHARGES = np.array([2.5, 7.5, 13.5])
"""Added to the penalty of a jump, a wrong value, and a run of them, so a close call finds none."""

PRIOR_COUNT, STATED_JUMPS = 0.25, 5.0
"""The outliers of a kind that are expected before any is seen; and if the user says there are."""

LONGEST_RUN = 25
"""Of wrong values in a row. A longer excursion is taken for two jumps."""

MOST_FLAGGED = 0.05
"""Outliers are sparse. If more of the steps seem to be, the model is wrong and the data are not."""


def penalty(count: Any, steps: Any, size: Any, kind: Any = 0) -> Array:
    """−2·log of the density of an outlier with this |z|, if `count` of the steps have one."""
    return 2 * np.log(steps / count * np.maximum(size, 1)) + SURCHARGES[kind]


def is_calm(pilot: Estimate) -> bool:
    """Whether not even the largest residual could be an outlier."""
    largest = pilot.residuals.largest
    return bool(largest**2 < penalty(PRIOR_COUNT, pilot.data.size, largest))


def alternate(
    estimate: Estimate,
    flag: Callable[[Estimate], Dataset],
    fit: Callable[[Dataset], Estimate],
    rounds: int,
) -> Estimate:
    """Flag outliers and refit in turn, until no more than one flag in a hundred changes."""
    for _ in range(rounds):
        old, new = estimate.data, flag(estimate)
        changed = np.setxor1d(old.outliers, new.outliers).size
        changed += np.setxor1d(old.skipped, new.skipped).size
        estimate = fit(new) if changed else estimate
        if not (count := new.skipped.size + new.outliers.size) or changed <= 0.01 * count:
            break
    return estimate


def trimmed(estimate: Estimate, whole: Dataset) -> Dataset:
    """The record without all steps over 4 standard deviations, and those that follow them.

    A fit that held the outliers would excuse them, above all where data are sparse.
    """
    rows, sizes, *_ = _large_steps(estimate, whole)
    rows = np.union1d(rows[sizes > 4], whole.skipped)
    return replace(whole, skipped=np.union1d(rows, rows + whole.stride))


def flagged(estimate: Estimate, whole: Dataset, options: FitOptions) -> Dataset:
    """The record with its wrong values missing, and its jumps skipped."""
    large, _, scale, bulk = _large_steps(estimate, whole)
    if not len(large):
        return replace(whole, skipped=large)
    stride, n = whole.stride, whole.size
    # The steps to judge are the large ones and their neighbours, which may bridge a short gap.
    starts = np.unique(np.r_[_next_seen(whole, large, -1), large, large + stride])
    starts = starts[(starts >= 0) & (_next_seen(whole, starts, 1) >= 0)]
    starts = starts[np.argsort(starts % stride, kind="stable")]
    ends, scale = _next_seen(whole, starts, 1), np.interp(starts, large, scale)
    z, far = _sizes(estimate, starts, ends)
    z, is_large = z / scale, np.isin(starts, large)

    # A run of wrong values lies between a first step and a last one, and is bridged by a third.
    first, length = np.indices((len(starts), LONGEST_RUN)).reshape(2, -1)
    last = np.minimum(first + length + 1, len(starts) - 1)
    run, rest = np.divmod(starts[last] - starts[first], stride)
    is_run = (first + length + 1 == last) & (rest == 0) & (run > 0) & (run <= LONGEST_RUN)
    is_run &= whole.path_of(starts[first]) == whole.path_of(starts[last])
    is_run &= (last == first + 1) & (ends[first] == starts[last]) | is_large[first] & is_large[last]
    first, last, run = (a[is_run & options.outliers] for a in (first, last, run))
    run = np.where(ends[first] == starts[last], 1, run)
    across, far_across = _sizes(estimate, starts[first], ends[last])
    across, kind = across / scale[first], 1 + (run > 1)
    # No other value vouches for one at the end of a path, so it must not pass for a jump.
    is_end, is_start = _next_seen(whole, ends, 1) < 0, _next_seen(whole, starts, -1) < 0
    is_end &= ~is_start | (_distance(estimate, ends) > _distance(estimate, starts))

    ordinary, ordinary_across = _student(z, bulk), _student(across, bulk)
    follows = np.isin(starts - stride, large)  # within a run, such a step is no surprise
    # Large steps in a row that do not cancel show how often two true ones come together.
    size, is_pair = np.minimum(z[first], z[last]), (run == 1) & is_large[first] & is_large[last]
    controls = np.sort(size[is_pair & ~follows[first] & (across > size)])
    led, leading = np.minimum(z, np.roll(z, 1)) / 2, np.sort(z[is_large & ~follows])
    alike, chances = (len(own) - own.searchsorted(led) for own in (controls, leading))
    as_second = penalty(np.maximum(alike, 1), np.maximum(chances, 1), z * far)
    is_usual = follows & (alike > np.maximum(chances / 10, 4))
    ordinary = np.where(is_usual, np.minimum(ordinary, as_second), ordinary)
    cancelling = max(np.sum(is_pair & (across < size / 2)) - len(controls), 0)
    is_gross = is_large & ~follows & (z > 3 * LARGE)  # a sure jump, unless another undoes it
    is_gross[np.array([first, last])[:, across < size / 4]] = False
    counts = np.array([is_gross.sum(), cancelling, 0])
    prior = np.array([STATED_JUMPS if options.jumps else PRIOR_COUNT, PRIOR_COUNT, PRIOR_COUNT])
    for _ in range(10):  # penalties fall as outliers of their kind are found
        expected = counts + prior
        cost = np.minimum(ordinary, penalty(expected[0], n, z * far))
        within = penalty(np.where(follows, n, expected[1]), n, z, 1)
        saved = np.cumsum(cost - np.minimum(cost, within))
        gain = cost[first] + cost[last] + saved[last - 1] - saved[first]
        gain -= penalty(expected[kind], n, size, kind)
        gain -= 2 * np.log(run) + np.log1p(run)
        gain -= np.minimum(ordinary_across, penalty(expected[0], n, across * far_across))
        chosen, is_free = _best_disjoint(first, last, gain, len(z))
        is_jump = is_free & is_large & (cost < ordinary)
        is_lone = is_jump & (is_start | is_end) & options.outliers
        before, counts = counts, np.bincount(kind[chosen], minlength=3)
        counts[:2] += np.sum(is_jump & ~is_lone), is_lone.sum()
        if np.array_equal(before, counts):
            break
    is_sparse = counts.sum() <= max(MOST_FLAGGED * estimate.model.counts.sum() * stride, 5)
    if not is_sparse and np.median(z[is_large]) < 10 * LARGE:  # no model could excuse more
        return replace(whole, skipped=large[:0])
    runs = [np.arange(ends[i], starts[j] + 1, stride) for i, j in zip(first[chosen], last[chosen])]
    wrong = np.concatenate([np.where(is_end, ends, starts)[is_lone], *runs])
    wrong = np.setdiff1d(wrong[np.isfinite(whole.inputs(wrong)).all(axis=0)], whole.absent)
    wrong = np.union1d(whole.outliers, wrong)
    return replace(whole, outliers=wrong, skipped=np.sort(starts[is_jump & ~is_lone]))


def _student(z: Array, bulk: Array) -> Array:
    """−2·log of Student's density at z, with the degrees of freedom ν that the `bulk` of |z| shows.

    Its quantiles 0.95 and 0.6 have a ratio of 2.33·exp(0.7/ν). Two standard errors and 3% count as
    chance, so that a normal record gives z².
    """
    low, high = np.quantile(np.append(bulk, 1), [0.6, 0.95])
    inverse = (np.log(high / low / 2.33) - 0.03 - 2.2 / np.sqrt(len(bulk) + 1)) / 0.7
    return z**2 if inverse <= 0 else (1 + 1 / inverse) * np.log1p(inverse * z**2)


def set_aside(labels: Sequence[Any]) -> str:
    first = [str(label).removesuffix(" 00:00:00") for label in labels[:5]]
    where = ", ".join(first + ["…"] * (len(labels) > len(first)))
    return f"{counted(len(labels), 'wrong value')} set aside, at {where}"


def warn_of(labels: Sequence[Any]) -> None:
    if labels:
        warnings.warn(
            f"{set_aside(labels)}. fit_diffusion(...).outliers lists them all. If they are true "
            "values, pass outliers=False.",
            stacklevel=outside(),
        )


def jumps_of(estimate: Estimate) -> Jumps:
    """The skipped steps as jumps. Averaging spreads one over two steps."""
    data, stride = estimate.data, estimate.data.stride
    rows = data.skipped[np.argsort(data.skipped % stride, kind="stable")]
    if not len(rows):
        return Jumps()
    x, dt = data.inputs(rows), data.age(rows + stride) - data.age(rows)
    sizes = data.difference(data.inputs(rows + stride), x) - estimate.table(x, dt).mean
    turns = np.sum(sizes * np.roll(sizes, 1, axis=1), axis=0) < 0
    begins = np.flatnonzero((np.diff(rows, prepend=-2 * stride) != stride) | turns)
    rate = len(begins) / (estimate.model.margins[0].cells.time.sum() * stride + dt.sum())
    own = 0 if data.is_line else slice(data.dimension)
    return Jumps(rate, np.add.reduceat(sizes, begins, axis=1)[own].T, x[own, begins].T)


def _residuals(
    estimate: Estimate, x: Array, increments: Array, dt: Array | float, *ends: Any
) -> tuple[Array, ...]:
    """Each increment less its mean; its variance; and what the errors at the rows `ends` add."""
    moments, exposure = estimate.table(x, dt), estimate.observation.exposure[:, None]
    errors = (1 + diagonals(moments.slope) ** 2) * moments.noise
    errors += sum(map(estimate.data.excess_error, ends))
    clean = moments.variance * (1 - np.minimum(exposure / dt, 1) / 3)
    return increments - moments.mean, clean, np.maximum(errors, -clean / 2)


def _large_steps(estimate: Estimate, whole: Dataset) -> tuple[Array, ...]:
    """The sorted rows of the `LARGE` steps, their |z| less a tick, and the scale of |z| there.

    That scale is above 1 only in a cluster of volatility, which is no string of jumps. Last comes
    a sample of the other |z|, none under half a tick.
    """
    found, bulk, every = [], [], replace(whole, skipped=whole.skipped[:0])
    for rows, values, increments, dt, own in every.chunks(NEIGHBOURS):
        ends = slice(rows[0], rows[-1], rows.step), slice(rows[1], rows.stop, rows.step)
        residual, clean, errors = _residuals(estimate, values[:-1].T, increments.T, dt, *ends)
        z = np.abs(residual) / (spread := np.sqrt(clean + errors))
        i = own.start + np.flatnonzero(z.max(axis=0)[own] > LARGE)
        sizes = z[:, i] - estimate.model.tick(values[i].T) / spread[:, i]
        scales = np.array([local_scale(one, i, 0.5) for one in np.nan_to_num(z, nan=0.6745)])
        scale = np.take_along_axis(scales, sizes.argmax(axis=0)[None], axis=0)[0]
        found.append((rows.start + rows.step * i, sizes.max(axis=0), np.maximum(scale / 1.3, 1)))
        some = slice(own.start, own.stop, whole.size // 20_000 + 1)
        sizes = np.maximum(z[:, some], estimate.model.tick(values[some].T) / spread[:, some] / 2)
        bulk.append(sizes[z[:, some] < LARGE])
    table = [np.concatenate(part) for part in zip(*found)]
    return *(part[np.argsort(table[0])] for part in table), np.concatenate(bulk)


def _sizes(estimate: Estimate, starts: Array, ends: Array) -> tuple[Array, Array]:
    """The largest |z| of any coordinate from row to row; and the ranges of the data that it spans.

    |z| is the least that any fair reading gives. It is less a tick. Where σ grows along the way a
    step is skewed, so it is measured in the mean of 1/σ, as in Lamperti's transform, and with σ one
    standard error high.
    """
    data, model, d = estimate.data, estimate.model, estimate.data.dimension
    x, dt = data.inputs(starts), data.age(ends) - data.age(starts)
    increments = data.difference(data.inputs(ends), x)
    residual, clean, errors = _residuals(estimate, x, increments, dt, starts, ends)
    beyond_tick = np.maximum(np.abs(residual) - model.tick(x), 0)
    large = np.flatnonzero(np.any(beyond_tick**2 > LARGE**2 * (clean + errors), axis=0))
    way = np.tile(data.inputs(ends[large]), (3, 1, 1))
    way[:, :d] -= np.array([1, 3, 5])[:, None, None] / 6 * residual[:, large]
    design = model.design(model.space.inside(np.hstack(list(way)).T))
    for k, g in enumerate(estimate.fit.posteriors[d : 2 * d]):
        inverse = np.exp(-(design @ g.mean + g.standard_errors(design)) / 2).reshape(3, -1)
        clean[k, large] = np.maximum(clean[k, large], dt[large] / inverse.mean(axis=0) ** 2)
    spans = np.abs(residual) / model.space.widths[:d, None]
    return np.max(beyond_tick / np.sqrt(clean + errors), axis=0), spans.max(axis=0, initial=1)


def _distance(estimate: Estimate, rows: Array) -> Array:
    """From the middle of the data, in their ranges."""
    data, model = estimate.data, estimate.model
    apart = data.difference(data.inputs(rows), np.median(model.points, 0)[:, None])
    return np.linalg.norm(apart / model.space.widths[: len(apart), None], axis=0)


def _next_seen(data: Dataset, rows: Array, direction: int) -> Array:
    """The nearest row of the same path that has a value, up to 5 steps away; −1 if none has."""
    near = rows[:, None] + direction * data.stride * np.arange(1, 6)
    is_seen = data.path_of(near) == data.path_of(rows)[:, None]
    is_seen &= ~np.isin(near, np.append(data.outliers, data.absent))
    is_seen[is_seen] = np.isfinite(data.inputs(near[is_seen])).all(axis=0)
    return np.where(is_seen.any(axis=1), near[np.arange(len(rows)), is_seen.argmax(axis=1)], -1)


def _best_disjoint(first: Array, last: Array, gain: Array, size: int) -> tuple[list[int], Array]:
    """The intervals that gain most without overlapping, and which places they leave free."""
    order = np.flatnonzero(gain > 0)[np.argsort(last[gain > 0], kind="stable")]
    earlier, best = last[order].searchsorted(first[order]).tolist(), [0.0]
    for own, before in zip(gain[order].tolist(), earlier):
        best.append(max(best[-1], best[before] + own))
    chosen, k, is_free = [], len(order), np.full(size, True)
    while k:
        if best[k] > best[k - 1]:
            chosen.append(order[k - 1])
            is_free[first[chosen[-1]] : last[chosen[-1]] + 1] = False
        k = earlier[k - 1] if best[k] > best[k - 1] else k - 1
    return chosen, is_free
