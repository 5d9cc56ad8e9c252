"""The Kalman smoother: the hidden path, given all of its record (chapter 13).

About a path X̂, the hidden one has the block tridiagonal precision H = Dᵀ·Q⁻¹·D + R⁻¹, where D takes
a path to its shocks, and R⁻¹ is 0 for a missing value. Eliminating from the left and from the right
leaves the blocks F_i and B_i, and X_i has the covariance (F_i + B_i − H_ii)⁻¹.
"""

import numpy as np

from ..arguments import Array
from ..data.dataset import wrapped
from ..progress import tracked
from .filter import factorise
from .matrices import applied, cholesky, diagonals, inverse, product, squared, transposed
from .step_model import Estimate

EXACT, LOOSE = 1e8, 1e-10
"""In precisions of a step: that of a value with no error, and that of a missing one."""


def smoothed(estimate: Estimate, gains: Array) -> tuple[Array, Array]:
    """The mean and the standard deviation at each row of the record, by Gauss-Newton steps.

    They are NaN before a path's first value and after its last.
    """
    record, fitted = estimate.record or estimate.data, estimate.data
    rows = np.arange(record.size)
    d, path, times = record.dimension, record.path_of(rows), record.time(rows)
    every, used = (rows if own.positions is None else own.positions for own in (record, fitted))
    y, kept = record.inputs(rows), np.flatnonzero(np.isin(every, used))  # the fit's rows
    y[:d, np.union1d(record.outliers, kept[fitted.outliers])] = np.nan
    for values, missing in zip(y, record.missing):
        values[missing] = np.nan
    is_seen, is_inside = ~np.isnan(y[:d]), np.full(len(rows), True)
    for k, values in enumerate(y):  # the first guess is straight across each gap
        seen, period = np.flatnonzero(~np.isnan(values)), [*record.periods, None, None][k]
        known = np.unwrap(values[seen], period=period) if period else values[seen]
        y[k] = np.interp(rows, seen, known)
    seen = np.flatnonzero(is_seen.any(axis=0))
    for side in (seen.searchsorted(rows, "right") - 1, seen.searchsorted(rows)):
        is_inside &= (path[seen[side % len(seen)]] == path) & (side % len(seen) == side)
    is_step = np.append((np.diff(path) == 0) & is_inside[1:] & is_inside[:-1], False)
    is_step[kept[fitted.skipped]] = False
    dt, x = np.where(is_step, np.diff(times, append=0), record.dt), y.copy()
    for _ in tracked(range(5), "rounds"):
        mean, slope, root, noise, _ = estimate.table(x, dt)
        eye, root = np.eye(d)[..., None], inverse(root * gains[:, None, None])
        slope = eye + (slope - eye) * gains[:, None, None]
        stiffness = squared(transposed(root))
        noise = noise + (record.excess_error(rows) if record.errors else 0)
        exact = 1 / (EXACT * diagonals(stiffness))
        precision = np.where(is_seen, 1 / np.fmax(noise, exact), LOOSE * diagonals(stiffness))
        weight = stiffness * is_step
        force = applied(weight, np.diff(x[:d], append=x[:d, -1:]) - mean * gains[:, None])
        below = -product(weight, slope)
        own = np.roll(weight, 1, axis=2) - product(transposed(slope), below) + eye * precision
        score = applied(transposed(slope), force) - np.roll(force, 1, axis=1)
        score += precision * (y - x)[:d]
        _, forward, solve = factorise(own, below, score)
        x[:d] += solve()
    backward = factorise(own[..., ::-1], transposed(np.roll(below, 1, axis=2))[..., ::-1], score)[1]
    both = squared(forward) + squared(backward[..., ::-1])
    root = inverse(cholesky(both - own))
    sd = np.sqrt(diagonals(squared(transposed(root)))) * (~is_seen | (noise > exact))
    for k, ((low, high), missing) in enumerate(zip(record.between, record.missing)):
        values = record.columns[k][missing]  # a clipped one lies beyond its limit
        for at, sign in (missing[values == low], -1), (missing[values == high], 1):
            least = sign * record.columns[k][at] + np.sqrt(2 / np.pi) * sd[k, at]
            x[k, at] = sign * np.maximum(sign * x[k, at], least)
    for k, (period, (low, _)) in enumerate(zip(record.periods, record.ranges)):
        x[k] = wrapped(x[k], period) if low < 0 or not period else x[k] % period
    return np.where(is_inside, x[:d], np.nan), np.where(is_inside, sd, np.nan)
