"""The default fit on records with missing values or uneven errors, on held-out models."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from real_records import DT, held_out
from repeat import command_line
from suite import REPORTING
from tables import extreme

import sdefit as sf
from sdefit.arguments import Array

MODELS, PATHS, STEPS = 8, 3, 20_000
Generator = np.random.Generator
Arguments = dict[str, Any]


def filled(path: Array, rng: Generator, share: float, fill: str) -> Arguments:
    kept = pd.Series(path).where(rng.random(len(path)) < share)
    return {"data": getattr(kept, fill)().dropna().to_numpy(), "dt": DT}


def stuck(path: Array, rng: Generator) -> Arguments:
    return {"data": np.where(np.arange(len(path)) // 2000 == 4, path[8000], path), "dt": DT}


def clipped(path: Array, rng: Generator) -> Arguments:
    return {"data": np.minimum(path, np.quantile(path, 0.8)), "dt": DT}


def noise_at_random_times(path: Array, rng: Generator) -> Arguments:
    rows = np.flatnonzero(rng.random(len(path)) < 0.15)
    return {"data": rng.normal(path[rows], np.diff(path).std()), "times": DT * rows}


def read_twice(path: Array, rng: Generator) -> Arguments:
    rows = np.sort(np.append(np.arange(len(path)), rng.choice(len(path), 1000, replace=False)))
    times = DT * (rows + 1e-4 * (np.diff(rows, prepend=-1) == 0))
    return {"data": rng.normal(path[rows], np.diff(path).std() / 3), "times": times}


def known_errors(path: Array, rng: Generator) -> Arguments:
    errors = np.diff(path).std() * np.where(rng.random(len(path)) < 0.2, 2, 0.3)
    return {"data": rng.normal(path, errors), "dt": DT, "noise": errors}


CASES: dict[str, Callable[[Array, Generator], Arguments]] = {
    "nine in ten held": partial(filled, share=0.1, fill="ffill"),
    "four in ten interpolated": partial(filled, share=0.6, fill="interpolate"),
    "stuck for 2,000 values": stuck,
    "the top fifth clipped": clipped,
    "noise at random times": noise_at_random_times,
    "one in 20 read twice, with noise": read_twice,
    "known errors, a fifth of them large": known_errors,
}


def one_model(number: int, rng: Generator) -> Array:
    """cases × paths × figures, as in `main`."""
    model, table = held_out(number), []
    paths = model.simulate(STEPS, DT, paths=PATHS, rng=rng)
    for arguments in (case(path, rng) for case in CASES.values() for path in paths):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*set aside")
            fit = sf.fit_diffusion(**arguments)
        values = arguments["data"]
        x = np.quantile(values[values < values.max()], np.linspace(0.05, 0.95, 37))
        row = [np.abs(fit.volatility(x) / model.volatility(x) - 1).max()]
        for curve, truth in [(fit.drift, model.drift(x)), (fit.volatility, model.volatility(x))]:
            row.append(np.mean((curve.band(x)[0] < truth) & (truth < curve.band(x)[1])))
        table.append([*row, len(fit.outliers) + len(fit.jumps.sizes)])
    return np.reshape(table, (len(CASES), PATHS, -1))


def main() -> None:
    run = command_line(f"{__doc__} A repetition is {PATHS} paths of each.", repetitions=1)
    found = [run(partial(one_model, n), label=f"no. {n}") for n in REPORTING[:MODELS]]
    figures: np.ndarray = np.array(found)
    figures = figures.transpose(2, 4, 0, 1, 3).reshape(len(CASES), 4, -1)
    rows = [
        [name, f"{error.mean():.1%} ({error.max():.1%})", f"{of_b.mean():.0%}, {of_g.mean():.0%}"]
        + [f"{flagged.max():.0f}"]
        for name, (error, of_b, of_g, flagged) in zip(CASES, figures)
    ]
    header = ["σ: largest error (worst record)", "bands cover b, σ", "most false outliers"]
    run.table("missing values", ["record", *header], rows)
    coverage = dict(zip(CASES, figures[:, 2].mean(axis=1)))
    run.text("missing values, least coverage", extreme(coverage, ".0%", min))


if __name__ == "__main__":
    main()
