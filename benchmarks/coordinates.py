"""The default fit of two coordinates, an angle, a season and a covariate."""

import warnings
from functools import partial
from typing import Any

import numpy as np
from models import central, relative_error
from repeat import Run, command_line
from scipy.signal import lfilter
from store import simulated
from systems import PLANAR, STARTS
from tables import figure, geometric_mean, share
from tqdm import tqdm

import sdefit as sf
from sdefit.arguments import Array

STEPS, DT, DRIVEN_STEPS, SEASON = 25_000, 0.02, 10_000, 4.0
WITH_FAULTS = ("cycle", "two wells", "hill")
TILTED_RING = sf.System(lambda x: 0.7 - np.sin(x), 0.9, [(0, 2 * np.pi)], period=2 * np.pi)
Generator = np.random.Generator


def covered(function: Any, truth: Array, *inputs: Array) -> float:
    low, high = function.band(*inputs)
    return np.mean((low <= truth) & (truth <= high))


def measure(model: sf.System, record: Array, dt: float, x: Array) -> list[float]:
    """The drift's risk; the covariance's usual and largest error; and their bands' coverage."""
    fit = sf.fit_diffusion(record, dt, state=list(range(model.dimension)))
    b, covariance = model.drift(x), model.covariance(x)
    errors = np.abs(fit.covariance(x) - covariance).max((1, 2)) / covariance.max((1, 2))
    return [
        np.sum((fit.drift(x) - b) ** 2) / len(x),
        np.sqrt(np.mean(errors**2)),
        errors.max(),
        covered(fit.drift, b, x),
        covered(fit.covariance, covariance, x),
    ]


def paths_of(name: str, run: Run) -> Array:
    return simulated(PLANAR[name], STEPS, DT, run.count, name, run.options.seed, STARTS.get(name))


def clean(run: Run) -> None:
    rows = []
    for name, model in tqdm(PLANAR.items(), leave=False):
        results = [measure(model, path, DT, central(path)) for path in paths_of(name, run)]
        _, error, largest, *bands = np.transpose(results)
        rows.append([name, f"{error.mean():.1%}", f"{largest.mean():.1%}"])
        rows[-1] += map(share, bands)
    header = ["σσᵀ: error", "at the worst state", "bands cover b", "σσᵀ"]
    run.table("covariance", ["model", *header], rows)


def faulty(path: Array, rng: Generator) -> dict[str, tuple[Array, float]]:
    """The record with each fault, and its step of time."""
    step = np.diff(path, axis=0).std(axis=0)
    slips = rng.choice([-1, 1], path.shape) * rng.uniform(10, 30, path.shape) * step
    errors, z = step * rng.standard_normal(path.shape), (path - path.mean(0)) / path.std(0)
    return {
        "none": (path, DT),
        "noise of one step": (path + errors, DT),
        "noise that grows with the state": (path + errors * np.exp(np.tanh(z) / 2), DT),
        "1% of rows wrong": (path + slips * (rng.random(path.shape) < 0.005), DT),
        "every tenth value, Δ = 0.2": (path[::10], 10 * DT),
    }


def faults(run: Run) -> None:
    results: dict[str, list] = {}
    rng = np.random.default_rng(run.options.seed)
    for name in tqdm(WITH_FAULTS, leave=False):
        for path in paths_of(name, run):
            x = central(path[::10])  # states that every one of the records has been to
            for fault, record in faulty(path, rng).items():
                results.setdefault(fault, []).append(measure(PLANAR[name], *record, x))
    means = {k: np.reshape(v, (-1, run.count, 5)).mean(axis=1).T for k, v in results.items()}
    rows = []
    for fault, (risk, error, _, of_b, of_covariance) in means.items():
        excess = risk / means["none"][0]
        rows.append([fault, f"{figure(geometric_mean(excess))} ({figure(excess.max())})"])
        rows[-1] += [f"{error.mean():.1%} ({error.max():.1%})"]
        rows[-1] += [f"{of_b.mean():.0%}, {of_covariance.mean():.0%}"]
    header = ["fault", "b: risk over clean (worst)", "σσᵀ: error (worst)", "bands cover b, σσᵀ"]
    run.table("planar faults", header, rows)


def errors(fit: sf.FittedSystem, b: Array, sigma: Array, *inputs: Array) -> list[float]:
    """Of b and σ, and their bands' coverage, where the first input is in its central 98%."""
    low, high = np.quantile(inputs[0], [0.01, 0.99])
    rows = np.flatnonzero((low <= inputs[0]) & (inputs[0] <= high))[::23]
    b, sigma, *at = (values[rows] for values in (b, sigma, *inputs))
    return [
        relative_error(fit.drift(*at), b),
        relative_error(fit.volatility(*at) / sigma, 1),
        covered(fit.drift, b, *at),
        covered(fit.volatility, sigma, *at),
    ]


def relaxing(level: Array, sigma: Array, rng: Generator) -> Array:
    """A path of dX = (level − X)dt + σ dW, exact while both are held during a step."""
    decay = np.exp(-DT)
    kicks = (1 - decay) * level + sigma * np.sqrt((1 - decay**2) / 2) * rng.normal(size=len(level))
    return lfilter([0, 1], [1, -decay], kicks)


def driven(driver: str, strength: float, rng: Generator) -> list[float]:
    """`errors`, and whether b or σ is said to depend on the driver."""
    times, ones = DT * np.arange(DRIVEN_STEPS), np.ones(DRIVEN_STEPS)
    if driver == "season":
        u = times
        now, held = (strength * np.sin(2 * np.pi * t / SEASON) for t in (times, times + DT / 2))
    else:
        u = relaxing(0 * ones, np.sqrt(2) * ones, rng)
        now = held = strength * np.tanh(u)
    x = relaxing(held, np.exp(0.3 * held), rng)
    season, covariate = (SEASON, None) if driver == "season" else (None, u)
    fit = sf.fit_diffusion(x, DT, season=season, covariate=covariate)
    found = [np.max(f.depends_on[fit.names[1]]) > 0.5 for f in (fit.drift, fit.volatility)]
    return [*errors(fit, now - x, np.exp(0.3 * now), x, u), *found]


def drivers(run: Run) -> None:
    angles = simulated(TILTED_RING, DRIVEN_STEPS, DT, 2 * run.count, "angle", run.options.seed)
    b, sigma = TILTED_RING.drift, TILTED_RING.volatility
    fits = (sf.fit_diffusion(x, DT, period=2 * np.pi) for x in angles)
    results = {"an angle": [errors(fit, b(x), sigma(x), x) for fit, x in zip(fits, angles)]}
    for driver in ("season", "covariate"):
        for label, strength, times in [
            (f"a {driver}", 1, 2),
            (f"a {driver} with no effect", 0, 10),
        ]:
            results[label] = run(partial(driven, driver, strength), label, times * run.count)
    rows = []
    for label, own in results.items():
        of_b, of_sigma, *rest = np.transpose(own)
        found = [f"{hits.sum():.0f} of {len(hits)}" for hits in rest[2:]] or ["", ""]
        rows.append([label, f"{of_b.mean():.1%}", f"{of_sigma.mean():.1%}"])
        rows[-1] += [f"{rest[0].mean():.0%}, {rest[1].mean():.0%}", *found]
    header = ["b: error", "σ: error", "bands cover b, σ", "b said to depend", "σ said to depend"]
    run.table("drivers", ["input", *header], rows)


def main() -> None:
    parts = {"clean": clean, "faults": faults, "drivers": drivers}
    run = command_line(__doc__, repetitions=4, parts=list(parts))
    warnings.filterwarnings("ignore", ".*set aside")
    for part in run.options.parts:
        parts[part](run)


if __name__ == "__main__":
    main()
