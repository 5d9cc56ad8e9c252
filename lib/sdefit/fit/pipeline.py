"""The default b and σ, with whatever the record needs allowed for (chapters 12, 13, 15, 17, 18)."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from ..arguments import Array
from ..data.dataset import CHUNK, Dataset
from ..data.missing import bridged, with_missing
from ..data.screening import without_gross_steps
from .clustering import fit_garch, shows_clustering
from .memory import shows_memory, with_memory
from .noise import refiltered, through_errors
from .options import FitOptions
from .pilot import boundaries_of, pilot_fit, without_outliers
from .refusals import remedy
from .sandwich import with_sandwich
from .step_model import Estimate

COARSEST = 2.3
"""A tick of more standard deviations of a step is no white noise, so steps are joined."""


def estimate(data: Dataset, options: FitOptions) -> Estimate:
    """Set aside what is no step of a diffusion, and fit the rest through its errors."""
    record, data = cleaned(data, options)
    try:
        with np.errstate(over="raise", divide="raise", invalid="raise"):
            return _estimate(data, options).noting(record=record)
    except (FloatingPointError, np.linalg.LinAlgError) as error:
        raise ValueError(
            f"The fit left the finite numbers: the steps vary too wildly for one σ.{remedy(data)}"
        ) from error


def cleaned(data: Dataset, options: FitOptions) -> tuple[Dataset, Dataset]:
    """The record with its sentinels and missing values; and for a fit, without its gross steps."""
    seeks_outliers = options.outliers or options.jumps is not False
    record = without_gross_steps(data, options.outliers) if seeks_outliers else data
    if options.outliers:
        found = with_missing(replace(record, skipped=data.skipped), options.absorbed_at)
        record = replace(found, skipped=record.skipped)
    if options.absorbed_at:
        record = replace(record, between=(boundaries_of(record, options),))
    data = replace(bridged(record), stride=options.stride_for(data))
    if data.stride > 1 or data.size < record.size:  # these are other steps
        data = replace(data, skipped=data.skipped[:0])
        data = without_gross_steps(data, False) if seeks_outliers else data
    return record, data


def _estimate(data: Dataset, options: FitOptions) -> Estimate:
    found, nugget = without_outliers(data, options)
    rounding = _rounding(found)
    if options.stride is None and (stride := _stride_for(found, rounding)) > 1:
        try:
            joined = replace(data, stride=stride, skipped=data.skipped[:0])
            return _estimate(without_gross_steps(joined, False), replace(options, stride=stride))
        except ValueError as error:
            raise ValueError(
                f"The values are rounded to {np.sqrt(12 * found.model.mean(rounding).max()):.3g}, "
                "and the path takes so long to cross a tick that its dynamics cannot be "
                "recovered. Record more digits."
            ) from error
    # Coarse rounding makes residuals lumpy, which would pass for memory or clustering.
    if data.stride > 1 or np.any(found.model.mean(rounding / found.step_variance) > 0.08):
        options = replace(options, memory=options.memory or 0, clustering=bool(options.clustering))
    found, markov = _with_errors_or_memory(found, rounding, nugget, options)
    if options.clustering is not False:
        richer = partial(_with_clustering, found, options)
        found = _or_simpler(found, richer, "volatility clustering")

    def tempered(inflation: Array) -> Estimate:
        if found.filtered:
            return refiltered(found, inflation)
        return replace(found, fit=found.model.fit(inflation=inflation))

    is_markov = not found.data.lags and found.clustering is None
    return with_sandwich(found, tempered).noting(markov=None if is_markov else markov)


def _with_errors_or_memory(
    pilot: Estimate, rounding: Array, nugget: Array, options: FitOptions
) -> tuple[Estimate, Estimate]:
    """The fit through errors, or with lags if that leaves memory; and the former in any case."""
    stages = through_errors(pilot, rounding, nugget, options)
    constant = markov = _or_simpler(pilot, lambda: next(stages), "noise or averaging", False)
    # A noise that varies leaves residuals that look like memory, so it is tried first.
    if constant.observation.noise.any() or not _has_memory(pilot, constant, rounding, options):
        markov = _or_simpler(constant, lambda: next(stages, constant), "noise that varies")
    if not markov.fit.converged and markov.filtered:
        markov = pilot.noting(left_out=(*pilot.left_out, "noise or averaging"))
    if not _has_memory(pilot, markov, rounding, options):
        return markov, markov
    refit = partial(pilot_fit, noisy=pilot.data.skipped[:0], boundaries=pilot.data.between)
    found = _or_simpler(markov, lambda: with_memory(pilot, refit, options.memory), "memory")
    return markov if found is pilot else found, markov


def _or_simpler(
    simpler: Estimate, richer: Callable[[], Estimate], what: str, is_final: bool = True
) -> Estimate:
    """The richer fit if it converges; else the simpler, which then says `what` it lacks."""
    with suppress(FloatingPointError, np.linalg.LinAlgError):
        if (found := richer()).fit.converged or not is_final or found is simpler:
            return found
    return simpler.noting(left_out=(*simpler.left_out, what))


def _has_memory(pilot: Estimate, found: Estimate, rounding: Array, options: FitOptions) -> bool:
    """Whether it is stated, or the residuals show more of it than noise or averaging explains."""
    data = pilot.data
    if options.memory == 0 or not (options.memory or shows_memory(found)):
        return False
    lengths = np.ones(1) if data.clock is None else np.diff(data.clock) / data.dt
    is_even = np.mean(np.abs(lengths - 1) < 0.25) > 2 / 3
    if options.memory and not (is_even and data.stride == 1):
        raise ValueError("memory needs even steps, and no stride. Give dt, or leave memory out.")
    if options.memory or not is_even or data.stride > 1 or options.noise_of(data).any():
        return bool(options.memory)
    if options.noise is None and options.exposure is None:
        return True
    free = replace(options, noise=None, exposure=None)
    return shows_memory(next(through_errors(pilot, rounding, 0 * rounding[:, 0], free)))


def _with_clustering(found: Estimate, options: FitOptions) -> Estimate:
    sample, is_stated = found.residuals.sample, bool(options.clustering)
    path = found.data.path_of(sample.rows)
    first = np.flatnonzero(np.diff(path)) + 1
    garch = [
        fit_garch(z, first, is_stated) if is_stated or shows_clustering(z, path) else (0, 0)
        for z in sample.z
    ]
    return refiltered(replace(found, clustering=np.array(garch))) if np.any(garch) else found


def _rounding(pilot: Estimate) -> Array:
    """tick²/12 at the nodes, for the coordinates in whose residuals it shows.

    Counts lie on a lattice too, but only rounding makes one increment undo the last. It gives them
    a correlation of up to −0.29, and is ignored if that is under 0.002.
    """
    variance = pilot.model.tick(pilot.model.nodes.T) ** 2 / 12
    effect = np.minimum(pilot.model.mean(variance / pilot.step_variance), 0.29)
    return variance * ((effect >= 0.002) & (pilot.residuals.correlation <= -effect / 2))[:, None]


def _stride_for(pilot: Estimate, rounding: Array) -> int:
    """The steps to join, so that a tick is fine enough even in the calmest fifth of the states.

    Rounding leaves the mean size of an increment as it is: σ·√(2Δ/π). That of a fifth is taken two
    standard errors high, and as at least a third of the whole, since a path may rest on one level.
    """
    spread, every = np.inf, int(pilot.model.counts.sum()) // CHUNK + 1
    for k in np.flatnonzero(rounding.any(axis=1)):
        samples = [
            np.array([x[:, k], np.abs(y[:, k]) * dt / pilot.model.tick(x.T)[k]])[:, ::every].copy()
            for x, y, dt in pilot.data.increments()
        ]
        states, in_ticks = np.hstack(samples)
        sizes = in_ticks * np.sqrt(np.pi / 2)
        fifths = np.array_split(sizes[np.argsort(states, kind="stable")], 5)
        calmest = min(own.mean() + 2 * own.std() / len(own) ** 0.5 for own in fifths)
        spread = min(spread, np.clip(calmest, sizes.mean() / 3, sizes.mean()))
    most = (np.median(np.diff(pilot.data.firsts)) + 1) // 4  # a path keeps a few joined steps
    return int(min(np.ceil((COARSEST * spread) ** -2), most))
