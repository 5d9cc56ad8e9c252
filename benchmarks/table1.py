"""Table 1 of [CM] by the published recipe, and the default on a twentieth of its samples."""

from functools import partial
from typing import Any

import numpy as np
from likelihood import Known
from repeat import Run, command_line
from tables import figure, geometric_mean

import sdefit as sf
from sdefit.arguments import Array

STEPS, DT, LAG = 1000, 0.01, 100
MODELS: dict[int, tuple[Known, tuple[int, int]]] = {
    1: (sf.OrnsteinUhlenbeck(), (10, 12)),
    3: (sf.CoxIngersollRoss(), (12, 15)),
}
"""Each model of the table, with its largest dimensions."""

PRINTED = {
    (1, 100): "1.62 (2.64) | 0.76 | 3.05, 4.91",
    (1, 400): "0.48 (0.99) | 0.21 | 4.23, 5.92",
    (1, 1000): "0.18 (0.40) | 0.10 | 5.00, 7.00",
    (3, 100): "6.80 (10.5) | 1.65 | 5.01, 6.68",
    (3, 400): "2.14 (5.62) | 0.34 | 7.07, 9.07",
    (3, 1000): "1.27 (5.62) | 0.19 | 8.94, 12.2",
}


def published(number: int, paths: Array) -> sf.ProductFit:
    rule = sf.PenalisedProduct(up_to=MODELS[number][1])
    fit = sf.fit_transition(paths, DT, t=1.0, basis=sf.Hermite(), dimension=rule)
    assert isinstance(fit, sf.ProductFit)
    return fit


def error(number: int, estimate: Any, starts: Array, ends: Array) -> float:
    truth = partial(MODELS[number][0].transition_density, t=1.0)
    return 100 * sf.transition_error(estimate, truth, starts, ends)


def as_printed(number: int, copies: int, rng: np.random.Generator) -> list[float]:
    """The recipe's error, with the window from one path, and its dimensions."""
    paths = MODELS[number][0].simulate(STEPS, DT, paths=copies, rng=rng)
    fit = published(number, paths)
    return [error(number, fit.raw, paths[0, :-LAG], paths[0, LAG:]), *fit.dimension]


def both(number: int, copies: int, rng: np.random.Generator) -> list[float]:
    """The errors of the recipe and of the default, with the window across paths."""
    paths = MODELS[number][0].simulate(STEPS, DT, paths=copies, rng=rng)
    fits = published(number, paths).raw, sf.fit_transition(paths, DT, t=1.0)
    return [error(number, fit, paths[:, LAG], paths[:, 2 * LAG]) for fit in fits]


def recipe(run: Run) -> None:
    rows = []
    for (number, copies), printed in PRINTED.items():
        task, label = partial(as_printed, number, copies), f"model {number}, N = {copies}"
        errors, m1, m2 = np.transpose(run(task, label))
        rows.append([f"{number}, {copies}", printed, f"{errors.mean():.2f} ({errors.std():.2f})"])
        rows[-1] += [f"{np.median(errors):.2f}", f"{m1.mean():.2f}, {m2.mean():.2f}"]
    header = ["printed mean (sd)", "median", "m₁, m₂", "our mean (sd)", "median", "m₁, m₂"]
    run.table("table 1", ["model, N", *header], rows)


def default(run: Run) -> None:
    rows, ratios = [], []
    for number, copies in PRINTED:
        task, label = partial(both, number, copies), f"model {number}, N = {copies}"
        theirs, own = np.mean(run(task, label, -(-run.count // 20)), axis=0)
        ratios.append(theirs / own)
        rows.append([f"{number}, {copies}", f"{theirs:.3f}", f"{own:.3f}", f"{ratios[-1]:.1f}"])
    gain = figure(geometric_mean(ratios))
    rows.append(["geometric mean", "", "", gain])
    run.table("table 1, default", ["model, N", "published recipe", "default", "ratio"], rows)
    run.text("density beside the recipe", f"{gain}× less")


def main() -> None:
    parts = {"recipe": recipe, "default": default}
    run = command_line(__doc__, repetitions=200, seed=0, parts=list(parts))
    for part in run.options.parts:
        parts[part](run)


if __name__ == "__main__":
    main()
