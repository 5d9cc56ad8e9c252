"""Fitting b and σ through measurement noise, rounding and averaging (chapter 13)."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..arguments import Array
from ..data.dataset import Dataset
from .averaging import Posterior
from .filter import (
    InitialLaw,
    deviance,
    used_steps,
)
from .filter_pass import DIFFERENCE, FilterPass, thinning_for
from .memory import lag_inflation
from .options import FitOptions
from .refusals import require_room_for
from .scoring import Fit, aitken, distance_left
from .step_model import Estimate, Filtered, ObservationModel

EVIDENCE = 2.8
"""The size of a standard normal statistic that shows noise or averaging: 0.5% do by chance."""

MOST_PASSES, AT_REST = 30, 0.1
"""Filtering and fitting alternate until so many standard errors are left to go.

Where noise dwarfs a step, a pass goes only a third of the way. So after the last pass, a move of
three times as much still counts as converged.
"""

TRUST_REGION = 0.7
"""The most that log σ² moves in a pass: filtered steps hold only near their own model."""


class _Unknown(NamedTuple):
    """For each coordinate, whether its constant noise is estimated, its exposure, or a curve."""

    noise: Array
    exposure: Array
    curve: Array


def through_errors(
    pilot: Estimate, rounding: Array, nugget: Array, options: FitOptions
) -> Iterator[Estimate]:
    """The fit through constant errors; then, if they seem to change with the state, through those.

    The errors are the known ones, and any that the residuals or the short steps' `nugget` show.
    """
    (model, data), d, seen = (pilot.model, pilot.data), pilot.data.dimension, pilot.residuals
    variance, stated = model.mean(pilot.step_variance), options.noise_of(data)
    slopes = np.array([margin.cells.autoregression for margin in model.margins])
    require_room_for(stated, variance, slopes)
    noise = np.maximum(stated**2 - model.mean(rounding), 0)[:, None] + 0 * rounding
    longest = model.usual_step / data.stride
    known = ObservationModel(noise, rounding, np.full(d, (options.exposure or 0) * longest))

    # If increments have the correlation ρ, noise is the share −2ρ of their variance.
    clean, start = np.maximum(1 + 2 * seen.correlation, 0.1), pilot.fit.theta
    start[:d] *= clean[:, None]
    start[d : 2 * d] += np.outer(np.log(clean), model.prior.line[:, 0])
    sigma2 = clean[:, None] * pilot.step_variance / model.usual_step
    found, last, none = pilot, None, np.zeros(d, dtype=bool)
    if known.has_errors or data.errors:
        found, last = _alternate(pilot, start, known, _Unknown(none, none, none))

    # A residual is part of the next step's start, so fitting b leaves the statistic the variance
    # slope², a formula that fails for small slopes. Steps that overlap raise it.
    statistic = (last.residuals if last else seen).statistic
    evidence = statistic / np.clip(slopes, 0.3, 1) / np.sqrt(data.stride)
    for k in np.flatnonzero((np.abs(evidence) > EVIDENCE) & (len(data.firsts) > 2)):
        evidence[k] /= np.sqrt(lag_inflation(found, int(k)))
    noisy = ((evidence < -EVIDENCE) | (nugget > 0)) & (options.noise is None)
    averaged = (evidence > EVIDENCE) & ~noisy & (options.exposure is None)
    if np.any(noisy | averaged):
        missing = -seen.correlation - model.mean(known.variance(sigma2)) / variance
        change = np.where(noisy, missing, -6 * missing / clean * averaged)
        change = np.where(noisy & (nugget > 0), nugget / variance, change)
        unknown = _Unknown(noisy, averaged, none)
        found, last = _alternate(pilot, start, _changed(pilot, known, unknown, change)[0], unknown)

    yield found

    # Noise and averaging can cancel on average, but not at every size of σ. Where a tick is wide
    # beside σ its errors are correlated, which must not pass for a noise that varies.
    varies = noisy | (options.noise is None) & ~rounding.any(axis=1)
    if last:
        varies &= [may and not curve.is_flat for may, curve in zip(varies, last.curves)]
    else:
        varies &= seen.rise_with_sigma / np.sqrt(data.stride) > EVIDENCE
    if not varies.any():
        return
    # Noise starts as one share of every state's steps, so it is nowhere more than they allow.
    now = found.observation
    change = (1 - clean[:, None]) / 2 * pilot.step_variance - now.variance(sigma2)
    now = now._replace(noise=now.noise + change * varies[:, None])
    richer = _alternate(pilot, start, now, _Unknown(noisy & ~varies, averaged & ~varies, varies))[0]
    if last or deviance(found) - deviance(richer) > 2 * np.log(data.size):  # BIC has the last word
        yield richer


def noisy_steps(data: Dataset, options: FitOptions) -> tuple[Array, Array]:
    """The rows of the steps that errors rule, being short or poorly measured; and the nugget.

    That is a rough variance of the noise in each coordinate: as stated, or else from the squared
    increments σ²Δ + 2τ², if short steps have far more than their share.
    """
    nugget = options.noise_of(data) ** 2
    if data.clock is None and not data.errors or not (chunks := list(used_steps(data))):
        return data.skipped[:0], nugget
    own = [(s.rows[s.own], s.increments[:, s.own], (s.dt + 0 * s.rows)[s.own]) for s in chunks]
    rows, increments, dt = (np.concatenate(part, axis=-1) for part in zip(*own))
    squares, is_short = increments**2 / 0.455, dt < np.median(dt) / 4  # a χ² has the median 0.455
    usual = np.median((squares / dt)[:, ~is_short], axis=1, keepdims=True)
    if options.noise is None and (count := is_short.sum()):
        share = np.mean((squares / dt)[:, is_short] > 1.5 * usual, axis=1)
        excess = np.median((squares - usual * dt)[:, is_short], axis=1)
        nugget = np.where(2 * share - 1 > EVIDENCE / np.sqrt(count), excess / 2, 0)
    errors = 2 * nugget[:, None] + data.excess_error(rows) + data.excess_error(rows + data.stride)
    most = np.maximum(4 * np.median(errors / dt, axis=1, keepdims=True), usual / 4)
    return np.sort(rows[np.any(errors / dt > most, axis=0)]), nugget


def _changed(
    pilot: Estimate, now: ObservationModel, unknown: _Unknown, change: Array, limit: bool = True
) -> tuple[ObservationModel, Array]:
    """The errors after a change, in variances of a step or in steps; and the change made."""
    model, variance = pilot.model, pilot.model.mean(pilot.step_variance)
    unit = np.where(unknown.noise, variance, model.usual_step)
    value = np.where(unknown.noise, now.noise[:, 0], now.exposure)
    most = np.where(unknown.exposure & limit, model.usual_step / pilot.data.stride, np.inf)
    made = np.clip(value + change * unit, 0, most) - value
    noise = now.noise + (made * unknown.noise)[:, None]
    return now._replace(noise=noise, exposure=now.exposure + made * unknown.exposure), made / unit


def _alternate(
    pilot: Estimate,
    theta: Array,
    observation: ObservationModel,
    unknown: _Unknown,
    inflation: Any = (1, 1),
) -> tuple[Estimate, FilterPass]:
    """Maximise the quasi-likelihood of the innovations, from `theta` (chapter 13).

    Each pass filters the record, fits b and g to the filtered steps as to clean ones, and improves
    the unknown errors. Until they settle, the passes read only a sample of a long record. A
    constant noise that plainly varies is given up, once the first pass has mended b.
    """
    model, d, design = pilot.model, pilot.data.dimension, pilot.model.design(pilot.model.points)
    # The coefficients of each coordinate less its mean, per step: a change in mean reversion.
    line, states = model.prior.line, model.points[:, :d] / model.usual_step
    states = states - np.average(states, axis=0, weights=model.counts)
    reversion = (line @ np.linalg.lstsq(design @ line, states, rcond=None)[0]).T
    has_errors = observation.has_errors or np.any(unknown) or pilot.data.errors
    law = InitialLaw(replace(pilot, observation=observation)) if has_errors else None
    thinning, step_size, last, before = thinning_for(pilot), 1.0, None, list[float]()
    fits = pilot.fit.posteriors
    for number in range(MOST_PASSES):
        means = [p._replace(mean=row) for p, row in zip(fits, theta)]
        now = replace(pilot, fit=Fit(means, True), observation=observation)
        more = _changed(pilot, observation, unknown, np.full(d, DIFFERENCE), limit=False)[0]
        reading = FilterPass(now, law, reversion @ model.node_design.T, more, thinning)
        fits, converged = model.fit(Filtered(reading, now, reading.attenuation), inflation)
        observation, lengths = _improved_errors(pilot, reading, unknown, reversion, fits)

        step = Fit(fits, converged).theta - theta
        in_errors = step @ design.T / [p.standard_errors(design) for p in fits]
        moved = [max(lengths, default=0), *np.sqrt(np.mean(in_errors**2, axis=1))]
        steep = (reading.curves[k].is_steep for k in np.flatnonzero(unknown.noise))
        is_given_up = number and not unknown.curve.any() and any(steep)
        left, before = max(map(distance_left, moved, before or moved)), moved
        if thinning == 1 and (left < AT_REST or is_given_up):
            break
        step_size, last = aitken(step_size, last, in_errors.ravel()), in_errors.ravel()
        step[d:] = np.clip(step[d:], -TRUST_REGION, TRUST_REGION)
        theta = theta + step_size * step
        if thinning > 1 and (left < 1 or is_given_up or number == MOST_PASSES // 2):
            thinning, last = 1, None
    fit = Fit(fits, converged and bool(left < 3 * AT_REST))
    return replace(pilot, fit=fit, observation=observation, filtered=reading.residuals), reading


def _improved_errors(
    pilot: Estimate, reading: FilterPass, unknown: _Unknown, reversion: Array, fits: list[Posterior]
) -> tuple[ObservationModel, list[float]]:
    """The errors after a step of Fisher scoring, and the length of each step in standard errors.

    The `fits` of b and g are moved to follow them, and take in their uncertainty.
    """
    now, d, constant = reading.now, pilot.data.dimension, pilot.model.prior.line[:, 0]
    change, errors = np.zeros((2, d))
    for k in np.flatnonzero(unknown.noise | unknown.exposure):
        covariance = np.linalg.inv(reading.information[k])
        limit = TRUST_REGION / abs(covariance[2, 1] / covariance[2, 2])
        change[k] = np.clip(covariance[2] @ reading.score[k], -limit, limit)
        errors[k] = np.sqrt(covariance[2, 2] * pilot.data.stride)
    observation, change = _changed(pilot, now.observation, unknown, change)
    lengths = []
    for k in np.flatnonzero(errors):
        information = reading.information[k]
        in_b, in_g = -np.linalg.solve(information[:2, :2], information[:2, 2])
        fits[k] = fits[k].shifted(in_b * reversion[k], change[k], errors[k])
        # g was fitted to the sizes of the innovations alone, so it moves to keep those.
        to_keep = -(reading.of_variance[k] @ [in_b, 0, 1]) / reading.of_variance[k, 1]
        fits[d + k] = fits[d + k].shifted(constant, to_keep * change[k], in_g * errors[k])
        lengths.append(abs(change[k]) / errors[k])
    for k in np.flatnonzero(unknown.curve):  # g follows in the next pass
        sigma2 = np.exp(now.fit.theta[d : 2 * d] @ pilot.model.node_design.T)
        current = (observation.variance(sigma2) - observation.rounding)[k]
        rise, length, covariance = reading.curves[k].step(current, pilot.step_variance[k] / 4)
        observation = observation._replace(noise=observation.noise + np.outer(np.eye(d)[k], rise))
        fits[d + k] = fits[d + k]._replace(covariance=fits[d + k].covariance + covariance)
        lengths.append(length)
    return observation, lengths


def refiltered(found: Estimate, inflation: Any = (1, 1)) -> Estimate:
    """The fit again, with its errors as they are. Under clustering, the squares have the mean 1."""
    d, none = found.data.dimension, np.zeros(found.data.dimension, dtype=bool)
    unknown = _Unknown(none, none, none)
    found, last = _alternate(found, found.fit.theta, found.observation, unknown, inflation)
    fits, constant = found.fit.posteriors, found.model.prior.line[:, 0]
    for k, level in enumerate(last.squares / last.count if found.clustering is not None else ()):
        fits[d + k] = fits[d + k].shifted(constant, np.log(level), 0)
    return found
