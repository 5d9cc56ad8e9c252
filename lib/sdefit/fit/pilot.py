"""The pilot fit, which allows for outliers, boundaries and the length of a step (chapter 13)."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..arguments import Array
from ..data.dataset import Dataset, extent
from ..data.screening import tick_at
from .binning import Binned, bin_pairs
from .line import LineModel
from .noise import noisy_steps
from .options import FitOptions
from .outliers import alternate, flagged, is_calm, trimmed
from .refusals import informative, require_diffusion, require_distinct
from .step_model import Estimate, ObservationModel
from .system import ProductModel

CLEARANCE = 3.0
"""A step that starts within so many standard deviations of a boundary may well reach it."""


def without_outliers(data: Dataset, options: FitOptions) -> tuple[Estimate, Array]:
    """The pilot fit without jumps and wrong values; and the rough variance of any noise."""
    noisy, nugget = noisy_steps(replace(data, skipped=data.skipped[:0]), options)
    pilot = partial(pilot_fit, noisy=noisy, boundaries=data.between)
    found = pilot(data)
    whole = found.data

    def flag(found: Estimate) -> Dataset:
        noise = found.observation.noise + nugget[:, None] * bool(len(noisy))
        observation = found.observation._replace(noise=noise)
        return flagged(replace(found, observation=observation), whole, options)

    seeks_outliers = options.outliers or options.jumps is not False
    if seeks_outliers and (options.jumps or len(whole.skipped) or len(noisy) or not is_calm(found)):
        found = alternate(found, partial(trimmed, whole=whole), pilot, rounds=2)
        found = alternate(found, flag, pilot, rounds=8)
    if options.jumps is False and len(found.data.skipped):
        found = pilot(replace(found.data, skipped=data.skipped[:0]))
    return found, nugget


def pilot_fit(data: Dataset, noisy: Array, boundaries: tuple[tuple[float, ...], ...]) -> Estimate:
    """The fit that allows for nothing but the length of a step, and so leaves out `noisy` ones."""
    margins, ticks, used = [], [], replace(data, skipped=np.union1d(data.skipped, noisy))
    for k, period in enumerate(data.periods):
        alone = used.coordinate(k)
        low, high = _extent(data.coordinate(k))
        if boundaries:  # the curves reach up to a boundary
            reached = np.clip(data.ranges[k], boundaries[k][0], boundaries[k][1])
            low, high = np.where(np.isfinite(boundaries[k]), reached, (low, high))
        every, knots, bins = bin_pairs(alone.increments, (low, high), data.stride * data.dt)
        require_diffusion(every, alone, data.is_line)
        cells = informative(every, period).shared_among(data.stride)
        if len(cells.x) < len(every.x):  # a class of steps reaches a factor 2^¼ beyond its middle
            data, used = (replace(a, longest=cells.step.max() * 2**0.25) for a in (data, used))
        margins.append(Binned(cells, knots, bins))
        ticks.append(tick_at(knots, _sample(alone)))
    if data.dimension > 1:
        require_distinct(used, np.median(ticks, axis=1))
    model = (LineModel if data.is_line else ProductModel)(used, margins, ticks)
    none = np.zeros((data.dimension, len(model.nodes)))
    fit, left_out, observation = None, ("free shapes",), ObservationModel(none, none, none[:, 0])
    with suppress(FloatingPointError, np.linalg.LinAlgError):
        fit = model.fit()
    if fit and fit.converged:
        found = Estimate(data, model, fit, observation)
    else:  # b and log σ² are then quadratics at most
        model.prior = model.prior.simplest
        found = Estimate(data, model, model.fit(), observation, left_out=left_out)
    if data.between == boundaries != (clear := clear_of(boundaries, found)):
        return pilot_fit(replace(data, between=clear), noisy, boundaries)
    return found


def _sample(alone: Dataset) -> Array:
    """Up to 20,000 values from all over the record: enough to show whether they were rounded."""
    rows = np.arange(0, alone.size, alone.size // 20_000 + 1)
    if len(alone.absent) or len(alone.outliers):
        rows = np.setdiff1d(rows, np.append(alone.absent, alone.outliers))
    values = alone.inputs(rows)[0]
    return values[~np.isnan(values)]


def _extent(alone: Dataset) -> tuple[float, float]:
    """The lowest and the highest value in any step that is used."""
    ends = []
    is_whole = not (len(alone.outliers) or len(alone.skipped) or len(alone.absent) or alone.lags)
    is_whole &= all(np.isinf(np.append(alone.between, alone.longest))) and alone.stride == 1
    if is_whole and np.diff(alone.firsts).min() > 1 and not np.isnan(alone.columns[0].min()):
        return alone.ranges[0]
    for _, values, increments, _, _ in alone.chunks():
        if (used := ~np.isnan(increments)).any():
            ends.append(extent([values] if used.all() else [values[:-1][used], values[1:][used]]))
    if not ends or np.ptp(ends) == 0:
        raise ValueError(
            "Too little data: no step that moves is left, once gaps, outliers and any stride are "
            "allowed for. It takes two values in a row on one path."
        )
    return extent([np.array(ends)])


def boundaries_of(data: Dataset, options: FitOptions) -> tuple[float, float]:
    """The absorbing level below the paths and the one above them, or else any limit there."""
    if data.periods != (None,):
        raise ValueError("absorbed_at exists only for one coordinate that is no angle.")
    levels, (low, high) = np.array(options.absorbed_at), [*data.between, (-np.inf, np.inf)][0]
    is_below = levels <= np.median(_sample(data.coordinate(0)))
    return levels[is_below].max(initial=low), levels[~is_below].min(initial=high)


def clear_of(boundaries: tuple[tuple[float, ...], ...], pilot: Estimate) -> tuple[Any, ...]:
    """The states between which no step may well reach a boundary; at least half of all are.

    Of the steps that start nearer, only those that happened to lead away were recorded whole.
    """
    if np.isinf(boundaries).all():
        return boundaries
    model, clear = pilot.model, []
    means, precisions = pilot.table.mean_and_precision(model.points.T, model.usual_step)
    for (low, high), x, mean, precision in zip(boundaries, model.points.T, means, precisions):
        room = np.array([x - low + np.minimum(mean, 0), high - x - np.maximum(mean, 0)]) * precision
        is_near = room < min(CLEARANCE, np.median(room.min(axis=0)))
        is_near &= [x <= np.median(x), x >= np.median(x)]
        clear.append((x[is_near[0]].max(initial=low), x[is_near[1]].min(initial=high)))
    return tuple(clear)
