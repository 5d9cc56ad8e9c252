"""The law of a later recorded value, given this one and all that is uncertain (chapter 14)."""

from dataclasses import replace
from functools import partial

import numpy as np
import scipy

from ..arguments import Array
from ..fit.memory import impulse_response
from ..models.forward import FINE_CELLS, Law
from ..models.grids import bounds
from ..models.implied import ModelTransition
from ..models.spline import SplineDiffusion
from ..projection.law import Section
from .result import RecordSummary


def forecast(draws: list[SplineDiffusion], record: RecordSummary, t: float) -> ModelTransition:
    """The mean of the draws' laws, from one recorded value to another."""
    origin = "a forecast, with the uncertainty of the fit"
    return replace(draws[0].transition(t), section=partial(_mixture, draws, record), origin=origin)


def effective_time(t: float, window: float) -> float:
    """Var(Y_t − Y_0)/σ², for means Y of σW over a window h: t − h/3, or less if they overlap."""
    return t - window / 3 if t >= window else t**2 / window * (1 - t / (3 * window))


def recorded_time(t: float, record: RecordSummary, k: int) -> float:
    """The time over which the diffusion's increment is as large as the record's is over t."""
    if not record.lags:
        return effective_time(t, np.ravel(record.exposure)[k] * record.step)
    response, steps = impulse_response(record.lags[k]) / record.gains[k], t / record.step
    count = min(int(np.ceil(steps)), len(response))
    variance = np.sum(np.convolve(response, np.ones(count)) ** 2) + max(steps - count, 0)
    return t * min(variance / max(steps, count), 4)


def _mixture(draws: list[SplineDiffusion], record: RecordSummary, x: float, t: float) -> Section:
    first = draws[0]
    if x in first.absorbed_at:
        return first._section(x, t)
    t = recorded_time(t, record, 0)
    starts = _states_behind(x, record, len(draws), first.support)
    laws = [draw._section(start, t) for draw, start in zip(draws, starts)]
    knots = np.unique(np.concatenate([law.knots for law in laws]))
    nodes = np.append(knots[: -1 : len(knots) // FINE_CELLS or 1], knots[-1])
    parts = [Law(y, height * np.diff(bounds(y))).on(nodes, True) for y, height, _ in laws]
    mass = np.maximum(np.mean(parts, axis=0), 0)
    if noise := np.sqrt(np.average(record.noise_at(nodes) ** 2, weights=mass)):
        nodes, mass = _with_noise(nodes, mass, noise, first.support)
    atoms = np.mean([law.atoms for law in laws], axis=0)
    return Section(nodes, mass / np.diff(bounds(nodes)), atoms)


def _states_behind(
    x: float, record: RecordSummary, count: int, support: tuple[float, float]
) -> Array:
    """Quantiles of the state behind x: N(m + r·(x − m), r·τ²), where r = 1 − τ²/v.

    The record has the mean m and the variance v, and its noise the variance τ². One that changes
    with the state counts in r by its mean, or a far value would be drawn all the way to m.
    """
    (mean, variance), noise = record.occupation.moments, record.noise_at(np.array(x))
    signal = max(1 - record.noise**2 / variance, 0.1)  # whatever the noise
    # Neighbouring draws have opposite errors of b; a shared start is uncorrelated with those.
    z = np.repeat(scipy.special.ndtri((np.arange(count // 2) + 0.5) / (count // 2)), 2)
    starts = x - (1 - signal) * (x - mean) + np.sqrt(signal) * noise * z / z.std()
    return np.clip(starts, support[0] + noise / 10, support[1] - noise / 10)  # clear of a boundary


def _with_noise(
    nodes: Array, mass: Array, noise: float, support: tuple[float, float]
) -> tuple[Array, Array]:
    """The law of X + noise·ε on wider nodes. What would pass a boundary stays beside it."""
    z = np.linspace(-5, 5, 81)
    shifts, weights = noise * z, np.exp(-(z**2) / 2)
    wider = np.unique(np.clip(nodes + np.linspace(shifts[0], shifts[-1], len(nodes)), *support))
    return wider, weights @ [Law(nodes + s, mass).on(wider) for s in shifts] / weights.sum()
