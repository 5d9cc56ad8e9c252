"""Faults that the values show and the residuals do not: wraps, ends and crossings (chapter 12)."""

from itertools import pairwise

import numpy as np

from ..data.dataset import Dataset
from ..fit.step_model import Estimate
from .statistics import Sums

FEWEST = 4
"""Of steps, or of paths: fewer may be a coincidence."""


def _as_given(sums: Sums) -> Dataset:
    """Every step of the record, less only the values that lie far outside those that were used."""
    data, (low, high) = sums.data, sums.estimate.model.margins[sums.k].knots[[0, -1]]
    is_far = np.abs(data.columns[0][data.outliers] - (low + high) / 2) > 0.55 * (high - low)
    return Dataset(data.columns, data.firsts, data.dt, outliers=data.outliers[is_far])


def wrapping_period(sums: Sums) -> float | None:
    """If more steps cross the whole range than about half of it: the usual period, or else 0."""
    width = float(np.ptp(sums.estimate.model.margins[sums.k].knots))
    shares = (np.abs(steps.increments) / width for steps in _as_given(sums).chunks())
    counts = [np.histogram(s[s >= 0.3], [0.3, 0.7, 0.85, 1.1])[0] for s in shares]
    half, _, whole = np.sum(counts, axis=0)
    if whole < max(FEWEST, half):
        return None
    usual = (360, 2 * np.pi, 180, np.pi, 24, 1)  # eight points of the compass span 7/8 of a turn
    return next((period for period in usual if 0.87 < width / period < 1.01), 0)


def final_levels(sums: Sums) -> list[float]:
    """The edges of the data, if four in five of the paths that stop early do so near them."""
    data, total, count = _as_given(sums), 0.0, 0
    last, (low, high) = data.firsts[:-1].copy(), (np.inf, -np.inf)
    for rows, values, increments, _, _ in data.chunks():
        moved = np.flatnonzero(np.abs(increments) > 0)
        last[data.path_of(rows.start + moved)] = rows.start + moved + 1
        low, high = values[moved].min(initial=low), values[moved].max(initial=high)
        total, count = total + np.abs(increments[moved]).sum(), count + len(moved)
    lengths, step = last - data.firsts[:-1], total / count
    ends, reach = data.columns[0][last[(lengths > 0) & (lengths < lengths.max())]], 4 * step
    near = np.array([ends < low + reach, ends > high - reach]).sum(axis=1)
    if near.sum() < 0.8 * len(ends) or high - low < 4 * reach:  # then every value is near an edge
        return []
    levels = _roundest(low, step), 0 - _roundest(-high, step)
    return [level for level, paths in zip(levels, near) if paths >= FEWEST]


def fewest_crossings(estimate: Estimate) -> int | None:
    """On one path of the line: the fewest passages between two neighbouring wells of b."""
    data, (b, *_) = estimate.data, estimate.fit.theta
    if not data.is_line or len(data.firsts) - 1 - data.cuts > 1:
        return None
    wells = estimate.model.nodes[np.flatnonzero((b[:-1] > 0) & (b[1:] <= 0)), 0]
    x = estimate.residuals.sample.x[0]
    sides = (x[(x <= low) | (x >= high)] >= high for low, high in pairwise(wells))
    # A well counts if it holds a tenth of the record, since the far tails of b are unsure.
    held = [own for own in sides if min(own.sum(), np.sum(~own)) > len(x) / 10]
    return min((int(np.count_nonzero(np.diff(own))) for own in held), default=None)


def _roundest(value: float, room: float) -> float:
    """The number with fewest digits that is at most `value`, and within `room` of it."""
    unit = 10 ** np.ceil(np.log10(abs(value) + room))
    while value - np.floor(value / unit) * unit > room:
        unit /= 10
    return float(np.floor(value / unit) * unit)
