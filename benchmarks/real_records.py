"""The default fit on records with noise, averaging, rounding, jumps and wrong values."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from models import SIX, relative_error
from repeat import Run, command_line
from suite import REPORTING, on_the_line
from tables import extreme, geometric_mean

import sdefit as sf
from sdefit.arguments import Array

STEPS, DT, FINER, PATHS_AT_ONCE = 25_000, 0.02, 4, 6
JUMP_EVERY, JUMP_SIZE, TOLD = 250, 5.0, 4.0
"""Jumps have the scale of 5 steps. One can be told if it is over 4 steps from where it starts."""

Generator = np.random.Generator
Arguments = dict[str, Any]


class Sample(NamedTuple):
    """A clean path, its means over each step, and the size of a step: overall, and locally."""

    path: Array
    means: Array
    step: float
    local: Array


def noisy(sample: Sample, rng: Generator, size: float = 1.0) -> Array:
    return sample.path + rng.normal(0, size * sample.step, len(sample.path))


def growing(sample: Sample, rng: Generator) -> Array:
    z = (sample.path - sample.path.mean()) / sample.path.std()
    return sample.path + rng.normal(0, sample.step * np.exp(np.tanh(z) / 2))


def like_sigma(sample: Sample, rng: Generator) -> Array:
    return sample.path + rng.normal(0, sample.local)


def filmed(sample: Sample, rng: Generator) -> Array:
    return noisy(sample._replace(path=sample.means), rng, 0.7)


def rounded(sample: Sample, rng: Generator, size: float = 2.0) -> Array:
    return np.round(sample.path / (size * sample.step)) * size * sample.step


def partly_interpolated(sample: Sample, rng: Generator) -> Array:
    values = rounded(sample, rng)
    rows = rng.choice(STEPS - 1, 20, replace=False) + 1
    values[rows] = (values[rows - 1] + values[rows + 1]) / 2 + sample.step / 7 * (rows == rows[0])
    return values


def wrong(sample: Sample, rng: Generator, count: int, run: int = 1) -> Array:
    values = sample.path.copy()
    for row in rng.choice(STEPS - run, count, replace=False):
        values[row : row + run] += rng.choice([-1, 1]) * rng.uniform(10, 30) * sample.step
    return values


def coded(sample: Sample, rng: Generator) -> Array:
    return np.where(rng.random(STEPS + 1) < 0.01, -9999, sample.path)


def whole(values: Array, seen: Array) -> Arguments:
    return {"data": values, "dt": DT}


def with_gaps(values: Array, seen: Array) -> Arguments:
    return {"data": np.where(seen < 0.9, values, np.nan), "dt": DT}


def uneven(values: Array, seen: Array) -> Arguments:
    return {"data": values[seen < 0.5], "times": DT * np.flatnonzero(seen < 0.5)}


def short_paths(values: Array, seen: Array) -> Arguments:
    return {"data": list(values[:STEPS].reshape(-1, 50)), "dt": DT}


class Case(NamedTuple):
    """A fault, its true noise in steps, and a layout, which the clean record is given too."""

    fault: Callable[[Sample, Generator], Array]
    noise: float = 0.0
    layout: Callable[[Array, Array], Arguments] = whole


CASES = {
    "noise of half a step": Case(partial(noisy, size=0.5), 0.5),
    "noise of one step": Case(noisy, 1),
    "the same, a tenth missing": Case(noisy, 1, with_gaps),
    "the same, uneven times": Case(noisy, 1, uneven),
    "the same, paths of 50 values": Case(noisy, 1, short_paths),
    "noise of two steps": Case(partial(noisy, size=2), 2),
    "noise that grows with the state": Case(growing),
    "noise in proportion to σ": Case(like_sigma),
    "averaging over the step": Case(lambda sample, rng: sample.means),
    "the same, and noise of 0.7 steps": Case(filmed),
    "rounding to two steps, uneven times": Case(rounded, layout=uneven),
    "rounding to two steps, 20 interpolated": Case(partly_interpolated),
    "rounding to four steps": Case(partial(rounded, size=4)),
    "one wrong value": Case(partial(wrong, count=1)),
    "a run of eight": Case(partial(wrong, count=1, run=8)),
    "1% wrong": Case(partial(wrong, count=STEPS // 100)),
    "1% coded −9999": Case(coded),
}
JUMPS: dict[str, Callable[[Generator, tuple[int, int]], Array]] = {
    "normal jumps": lambda rng, shape: rng.normal(0, JUMP_SIZE, shape),
    "exponential jumps": lambda rng, shape: rng.exponential(JUMP_SIZE, shape),
}


def measure(model: sf.Model, path: Array, arguments: Arguments) -> tuple[sf.FittedDiffusion, list]:
    """The fit; its drift's risk, its volatility's error, and the coverage of their bands."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*set aside")
        fit = sf.fit_diffusion(**arguments)
    x = np.clip(np.quantile(path, np.linspace(0.01, 0.99, 99)), *fit.drift.range)
    row = [np.mean((fit.drift(x) - model.drift(x)) ** 2)]
    row.append(relative_error(fit.volatility(x[1:-1]) / model.volatility(x[1:-1]), 1))
    for curve, truth in [(fit.drift, model.drift), (fit.volatility, model.volatility)]:
        low, high = curve.band(x[4:-4])
        row.append(np.mean((low <= truth(x[4:-4])) & (truth(x[4:-4]) <= high)))
    return fit, row


def jumping(model: sf.Model, jumps: Array, rng: Generator) -> tuple[Array, Array]:
    """Paths that make these jumps, and the number on each that can be told."""
    paths, told = np.empty(jumps.shape), np.zeros(len(jumps))
    paths[:, 0], row = model.simulate(1, DT, paths=len(jumps), rng=rng)[:, 0], 0
    for end in np.union1d(np.flatnonzero(jumps[:, 1:].any(axis=0)) + 1, STEPS):
        paths[:, row : end + 1] = model.simulate(int(end - row), DT, start=paths[:, row], rng=rng)
        move = np.where(paths[:, end] + jumps[:, end] > model.support[0], jumps[:, end], 0)
        told += np.abs(move) > TOLD * model.volatility(paths[:, end]) * np.sqrt(DT)
        paths[:, end], row = paths[:, end] + move, end
    return paths, told


def one_batch(model: sf.Model, rng: Generator) -> dict[str, list]:
    """For each case and path: the clean risk, then `measure`, then a found over a true figure."""
    on_fine_steps = replace(model, substeps=1) if isinstance(model, sf.Diffusion) else model
    fine = on_fine_steps.simulate(FINER * (STEPS + 1), DT / FINER, paths=PATHS_AT_ONCE, rng=rng)
    step = np.sqrt(np.mean(model.volatility(fine[:, ::100]) ** 2) * DT)
    rows: dict[str, list] = {name: [] for name in CASES | JUMPS}
    for values in fine:
        # Between two values, the mean of a Brownian bridge has the variance σ²h/12.
        bridge = (
            rng.normal(size=len(values) - 1)
            * model.volatility(values[1:])
            * np.sqrt(DT / FINER / 12)
        )
        means = ((values[1:] + values[:-1]) / 2 + bridge).reshape(-1, FINER).mean(axis=1)
        path, seen = values[:-1:FINER], rng.random(STEPS + 1)
        sample = Sample(path, means, step, model.volatility(path) * np.sqrt(DT))
        layouts = {case.layout for case in CASES.values()}
        clean = {way: measure(model, sample.path, way(sample.path, seen))[1][0] for way in layouts}
        for name, (fault, noise, layout) in CASES.items():
            fit, row = measure(model, sample.path, layout(fault(sample, rng), seen))
            rows[name].append(
                [clean[layout], *row, fit.noise / (noise * step) if noise else np.nan]
            )
    for name, sizes in JUMPS.items():
        shape = (PATHS_AT_ONCE, STEPS + 1)
        jumps = step * sizes(rng, shape) * (rng.random(shape) < 1 / JUMP_EVERY)
        for path, told, other in zip(*jumping(model, jumps, rng), rows["one wrong value"]):
            fit, row = measure(model, path, {"data": path, "dt": DT})
            rows[name].append([other[0], *row, len(fit.jumps.sizes) / told])
    return rows


def held_out(number: int) -> sf.Diffusion:
    """That model of the suite, on the clock that makes its step `DT`."""
    case = on_the_line(number)
    pace, model = case.dt / DT, case.model
    return sf.Diffusion(lambda x: pace * model.drift(x), lambda x: pace**0.5 * model.volatility(x))


def table(run: Run, title: str, models: dict[str, Any]) -> dict[str, Array]:
    """For each fault, each model's risk of b over the clean one, and its error of σ."""
    batches = [run(partial(one_batch, model), label=name) for name, model in models.items()]
    rows, results = [], {}
    for name in CASES | JUMPS:
        means = [np.mean([row for batch in own for row in batch[name]], axis=0) for own in batches]
        clean, risk, error, of_b, of_sigma, found = np.transpose(means)
        results[name] = np.array([risk / clean, error])
        ratio = "" if np.isnan(found[0]) else f"{found.min():.2f} to {found.max():.2f}"
        excess = f"{geometric_mean(risk / clean):.2f} ({np.max(risk / clean):.1f})"
        bands = f"{of_b.mean():.0%}, {of_sigma.mean():.0%}"
        rows.append([name, excess, f"{error.mean():.1%} ({error.max():.1%})", bands, ratio])
    header = ["b: risk over clean (worst)", "σ: error (worst)", "bands cover b, σ", "found/true"]
    run.table(title, ["fault", *header], rows)
    return results


def main() -> None:
    description = f"{__doc__} A repetition is {PATHS_AT_ONCE} paths."
    run = command_line(description, repetitions=1, parts=["six", "suite"])
    if "six" in run.options.parts:
        table(run, "real records", SIX)
    if "suite" in run.options.parts:
        models = {f"no. {n}": held_out(n) for n in REPORTING[:8]}
        results = table(run, "real records, held out", models)
        risks, errors = ({name: own[k] for name, own in results.items()} for k in (0, 1))
        means = {name: geometric_mean(own) for name, own in risks.items()}
        run.text("faults, median risk", f"{np.median([*means.values()]):.1f}")
        run.text("faults, median σ", f"{np.median([own.mean() for own in errors.values()]):.1%}")
        run.text("faults, worst risk", extreme({k: own.max() for k, own in risks.items()}, ".1f"))
        run.text("faults, worst σ", extreme({k: own.max() for k, own in errors.items()}, ".0%"))


if __name__ == "__main__":
    main()
