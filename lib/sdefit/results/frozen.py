"""A fitted model laid over other data, so that the filter and the checks can read them."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..arguments import FEWEST_PAIRS, Array
from ..data.dataset import Dataset
from ..data.reading import read_dataset
from ..diagnostics.residuals import FittedSteps, owned
from ..fit.averaging import Posterior
from ..fit.binning import Binned, Bins, bin_pairs
from ..fit.line import LineModel
from ..fit.options import FitOptions
from ..fit.outliers import flagged
from ..fit.pilot import clear_of
from ..fit.pipeline import cleaned
from ..fit.scoring import Fit
from ..fit.step_model import Estimate, ObservationModel, StepModel
from ..fit.system import ProductModel
from ..models.field import Field
from ..models.grids import middles
from ..models.spline import SplineDiffusion
from .curves import EVIDENT
from .result import FitResult


def read_like(
    fit: FitResult, data: Any, dt: float | None = None, at: float | None = None, **reading: Any
) -> Dataset:
    """Other data, read as the fit read its own. `at` is the time of their earliest value."""
    model, record, columns = fit.model, fit.record, list(getattr(data, "columns", ()))
    names = list(model.names[: model.dimension]) if isinstance(model, Field) else [record.name]
    state = names if set(names) <= set(columns) else list(range(len(names))) if names[1:] else []
    reading.setdefault("state", state if state[1:] else next(iter(state), None))
    if isinstance(model, Field):
        periods = [axis.period for axis in model.space.axes]
        reading |= {"period": periods[: len(names)], "levels": model.space.levels}
        reading["season"] = periods[len(names)] if "t" in model.space.driver_names else None
        if "u" in model.space.driver_names and reading.get("covariate") is None:
            if model.names[-1] not in columns:
                raise ValueError("This model has a covariate. Give its values, as covariate=.")
            reading["covariate"] = model.names[-1]
    if dt is None and reading.get("times") is None:
        dt = record.dt or None
    found = read_dataset(data, dt, may_be_constant=True, **reading)
    if found.dimension != model.dimension:
        raise ValueError(f"The model has {model.dimension} coordinate(s), and the data differ.")
    if record.lags and abs(np.log(found.dt / record.step)) > 0.5 and found.size > 1:
        raise ValueError(f"The model's memory is for steps of {record.step:g}, not {found.dt:g}.")
    if found.season and at is None and np.nan_to_num(found.columns[0][0]) != record.first:
        raise ValueError(
            "The model has a season, and these data begin elsewhere than its own. Give at=, the "
            "time from the first value of those to the first of these."
        )
    clock = None if found.clock is None else found.clock + (at or 0)
    return replace(found, clock=clock, delays=found.delays + (at or 0) / found.dt)


def steps_to_check(fit: FitResult, data: Dataset) -> FittedSteps:
    """The steps of other data, less what the fit would set aside, and any jumps if it has some."""
    if data.size <= FEWEST_PAIRS:
        raise ValueError(f"Too little data: a check needs at least {FEWEST_PAIRS} steps.")
    options = FitOptions(stride=fit.record.stride, absorbed_at=fit.record.absorbed_at)
    data = replace(cleaned(owned(data), options)[1], lags=fit.record.lags)
    data = replace(data, between=clear_of(data.between, found := frozen(fit, data)))
    data = flagged(found, data, options)
    data = data if fit.record.jumps.rate else replace(data, skipped=data.skipped[:0])
    return FittedSteps.kept(frozen(fit, data), options)


def frozen(fit: FitResult, data: Dataset, reach: float = 0.0) -> Estimate:
    """With the b and σ of one step, which are those of the model over the gains of memory.

    On the line it covers the data, and `reach` times their range beyond.
    """
    model, record, d, margins = fit.model, fit.record, data.dimension, []
    widths = model.space.widths if isinstance(model, Field) else [np.ptp(model.knots)]
    for k, (low, high) in enumerate(data.ranges[:d]):
        ends = low, max(high, low + 1e-6 * widths[k])  # a history may be one value
        margins.append(bin_pairs(data.coordinate(k).increments, ends, data.dt))
    own: StepModel
    if isinstance(model, Field):
        ticks = [size + 0 * margin.knots for size, margin in zip(np.ravel(record.tick), margins)]
        own, theta = ProductModel(data, margins, ticks, model), model.coefficients.copy()
        constant, states = np.eye(len(theta.T))[0], own.nodes[:, :d]
    else:
        knots, gaps = _widened(model, *data.ranges[0], reach), np.diff(model.knots)
        bins = Bins(knots[0], knots[-1], model.knots[np.argmin(gaps)], len(gaps) * gaps.min())
        own = LineModel(data, [Binned(margins[0].cells, knots, bins)], [record.tick + 0 * knots])
        theta = np.array([_evident_drift(fit, model, knots), 2 * np.log(model.volatility(knots))])
        constant, states = np.ones(len(knots)), knots
    theta[:d] /= record.gains[:, None]
    theta[d : 2 * d] -= 2 * np.outer(np.log(record.gains), constant)
    noise = np.reshape(record.noise_at(states), (-1, d)).T ** 2
    noise = 0 * noise + data.usual_error[:, None] if data.errors else noise
    observation = ObservationModel(noise, 0 * noise, np.ravel(record.exposure) * record.step)
    exact: Any = 1e-12 * np.eye(len(constant)), 0, None
    found = Fit([Posterior(row, *exact) for row in theta], True)
    return Estimate(data, own, found, observation, clustering=record.garch)


def _evident_drift(fit: FitResult, model: SplineDiffusion, knots: Array) -> Array:
    """b, if it has both signs or varies by 3 standard errors; else its mean.

    A random walk's drift seems to revert, and a forecast would carry that far beyond the data.
    """
    b, errors = model.b, np.linalg.norm(fit.posterior_roots[0], axis=1)
    has_both_signs = min(np.max(b / errors), np.max(-b / errors)) > EVIDENT
    if has_both_signs or np.max(b - 1.5 * errors) > np.min(b + 1.5 * errors):
        return model.drift(knots)
    x, shares = middles(fit.record.occupation.edges), fit.record.occupation.shares
    return np.full(len(knots), np.average(model.drift(x), 0, shares / model.volatility(x) ** 2))


def _widened(model: SplineDiffusion, low: float, high: float, reach: float) -> Array:
    """The knots, and ever wider ones beyond them, which stop short of where σ vanishes."""
    knots, margin = model.knots, reach * max(np.ptp(model.knots), high - low)
    while knots[0] > low - margin:
        knots = np.append(knots[0] - 4 / 3 * (knots[1] - knots[0]), knots)
    while knots[-1] < high + margin:
        knots = np.append(knots, knots[-1] + 4 / 3 * (knots[-1] - knots[-2]))
    return knots[model.volatility(knots) > 0]
