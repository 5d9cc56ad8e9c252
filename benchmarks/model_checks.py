"""How often `check()` fails a true diffusion, and how often it names each fault."""

import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from models import FURTHER, SIX
from repeat import command_line
from tables import extreme, share

import sdefit as sf

MODELS = [*SIX.values(), *FURTHER.values()]
STEPS, DT = 10_000, 0.02
NAMES = ("measurement noise", "jumps", "memory", "change over time", "transition density")

BATCH = 16
"""Paths are simulated so many at once, and the rows share them."""

Generator = np.random.Generator
Arguments = dict[str, Any]


@cache
def batch(number: int, dt: float, steps: int, paths: int) -> np.ndarray:
    """Paths observed every dt, simulated with steps of at most DT."""
    model = MODELS[number]
    finer = int(np.ceil(dt / DT)) if isinstance(model, sf.Diffusion) else 1
    return model.simulate(steps * finer, dt / finer, paths=paths, rng=number)[:, ::finer]


def simulate(
    model: sf.Model, rng: Generator, steps: int = STEPS, dt: float = DT, paths: int = 1
) -> np.ndarray:
    """Some of the model's paths, or parts of them."""
    held = batch(MODELS.index(model), dt, 2 * STEPS // paths, BATCH * paths)
    first = rng.integers(held.shape[1] - steps)
    return held[rng.choice(len(held), paths, replace=False), first : first + steps + 1].squeeze()


def plain(model: sf.Model, rng: Generator, dt: float = DT, **options: Any) -> Arguments:
    return {"data": simulate(model, rng, dt=dt, **options), "dt": dt}


def with_gaps(model: sf.Model, rng: Generator) -> Arguments:
    path = simulate(model, rng)
    path[rng.random(len(path)) < 0.1] = path[4000:4500] = np.nan
    return {"data": path, "dt": DT}


def uneven(model: sf.Model, rng: Generator) -> Arguments:
    rows = np.cumsum(rng.geometric(0.55, STEPS))
    return {"data": simulate(model, rng, int(rows[-1]))[rows], "times": rows * DT}


def rounded(model: sf.Model, rng: Generator, size: float = 1.0) -> Arguments:
    path = simulate(model, rng)
    tick = size * np.diff(path).std()
    return {"data": np.round(path / tick) * tick, "dt": DT}


def noisy(model: sf.Model, rng: Generator, size: float = 0.5, **known: Any) -> Arguments:
    path = simulate(model, rng)
    return {"data": path + rng.normal(0, size * np.diff(path).std(), len(path)), "dt": DT, **known}


def averaged(model: sf.Model, rng: Generator, **known: Any) -> Arguments:
    """Means over each step. Given its ends, a step's mean has the variance σ²Δ/12."""
    path = simulate(model, rng)
    bridge = model.volatility(path[1:]) * np.sqrt(DT / 12) * rng.normal(size=STEPS)
    return {"data": (path[1:] + path[:-1]) / 2 + bridge, "dt": DT, **known}


def with_wrong_values(model: sf.Model, rng: Generator) -> Arguments:
    path = simulate(model, rng)
    path[rng.choice(STEPS, 20)] += rng.choice([-15, 15], 20) * np.diff(path).std()
    return {"data": path, "dt": DT}


def jumping(model: sf.Model, rng: Generator, **known: Any) -> Arguments:
    """A jump every 200 steps on average: normal, with five times the spread of a step.

    After each, the record carries on from where another path passed closest to the new state.
    """
    held = batch(MODELS.index(model), DT, 2 * STEPS, BATCH)
    starts, pieces = held[:, :STEPS], [simulate(model, rng, 200)]
    for length in rng.geometric(1 / 200, STEPS // 200):
        end, start = pieces[-1][-1], np.inf
        while not starts.min() < start < starts.max():
            start = end + 5 * model.volatility(end) * np.sqrt(DT) * rng.normal()
        path, row = np.unravel_index(np.abs(starts - start).argmin(), starts.shape)
        pieces.append(held[path, row : row + length + 1])
    return {"data": np.concatenate(pieces), "dt": DT, **known}


def smoothed(model: sf.Model, rng: Generator, **known: Any) -> Arguments:
    return {"data": np.convolve(simulate(model, rng), np.ones(3) / 3, "valid"), "dt": DT, **known}


def changing(model: sf.Model, rng: Generator) -> Arguments:
    """Every other value, after halfway: σ rises by 41%, and the stationary law stays."""
    path = simulate(model, rng, 3 * STEPS // 2)
    return {"data": np.r_[path[: STEPS // 2], path[STEPS // 2 :: 2]], "dt": DT}


def shifted(model: sf.Model, rng: Generator, by: Callable[[np.ndarray], np.ndarray]) -> Arguments:
    path = simulate(model, rng)
    return {"data": path + path.std() * by(np.linspace(0, 1, len(path))), "dt": DT}


def unlike(model: sf.Model, rng: Generator) -> Arguments:
    paths = simulate(model, rng, 1000, paths=10)
    return {"data": [*paths[:5], *paths[5:, ::2]], "dt": DT}


Case = Callable[[sf.Model, Generator], Arguments]
TRUE_DIFFUSIONS: dict[str, Case] = {
    "one path, Δ = 0.02": plain,
    "one path, Δ = 0.002": partial(plain, dt=0.002),
    "100 paths, Δ = 0.02": partial(plain, steps=100, paths=100),
    "100 paths, Δ = 0.5": partial(plain, dt=0.5, steps=100, paths=100),
    "gaps": with_gaps,
    "uneven times": uneven,
    "300 steps": partial(plain, steps=300),
    "stride=4": lambda model, rng: {**plain(model, rng), "stride": 4},
}
ALLOWED_FOR: dict[str, Case] = {
    "noise, half the size of a step": noisy,
    "noise, the size of a step": partial(noisy, size=1.0),
    "means over each step": averaged,
    "rounded to the size of a step": rounded,
    "rounded to three times that": partial(rounded, size=3.0),
    "a jump every 200 steps": jumping,
    "20 wrong values": with_wrong_values,
    "mean of three neighbours": smoothed,
}
FAULTS: dict[str, Case] = {
    "noise, with noise=0": partial(noisy, noise=0),
    "means, with exposure=0": partial(averaged, exposure=0),
    "jumps, with jumps=False": partial(jumping, jumps=False),
    "mean of three neighbours, with memory=0": partial(smoothed, memory=0),
    "σ up by 40% halfway": changing,
    "a season of 100 steps, amplitude 1 s.d.": partial(
        shifted, by=lambda t: np.sin(200 * np.pi * t)
    ),
    "a trend of 4 s.d. in all": partial(shifted, by=lambda t: 4 * t),
    "σ 40% higher on half of 10 paths": unlike,
}


def one_repetition(case: Case, rng: Generator) -> list[bool]:
    """For a model drawn at random: whether the check failed, and whether it named each fault."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*wrong value")
        report = sf.fit_diffusion(**case(MODELS[rng.integers(len(MODELS))], rng)).check()
    return [not report.passed, *(name in report.found for name in NAMES)]


def main() -> None:
    run = command_line(__doc__, repetitions=30, seed=0)
    tables = {"true diffusions": TRUE_DIFFUSIONS, "allowed for": ALLOWED_FOR, "faults": FAULTS}
    for title, cases in tables.items():
        found = {label: run(partial(one_repetition, case), label) for label, case in cases.items()}
        rows = [[label, *map(str, np.sum(own, axis=0))] for label, own in found.items()]
        pooled = np.concatenate(list(found.values()))
        rows.append(["all", share(pooled[:, 0]), *[""] * len(NAMES)])
        run.table(f"checks, {title}", [f"{title}, {run.count} of each", "failed", *NAMES], rows)
        if cases is not ALLOWED_FOR:
            run.text(f"checks, {title}, failed", f"{pooled[:, 0].mean():.0%}")
        if cases is FAULTS:
            power = {label: float(np.mean(own, axis=0)[0]) for label, own in found.items()}
            run.text("checks, least power", extreme(power, ".0%", min))


if __name__ == "__main__":
    main()
