"""The default transition density beside the best double kernel, and beside other packages."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import table1
from density_peers import error, kernel_errors, package_errors
from likelihood import Known, maximum_likelihood
from models import FURTHER, SIX
from overview import in_words
from repeat import Run, command_line
from scipy.signal import find_peaks
from store import simulated, stored
from suite import REPORTING, TUNING, on_the_line
from tables import SUMMARY, figure, geometric_mean, summary
from tqdm import tqdm

import sdefit as sf
from sdefit.arguments import Array

PATHS, STEPS, DT, LAGS, THINNING = 100, 500, 0.02, (1, 5, 50), 10
HEADLINES = {
    ("density", "statsmodels", "error"): "statsmodels, normal rule",
    ("density", "statsmodels", "hindsight"): "statsmodels, best bandwidths",
    ("density", "flexcode", "error"): "flexcode, tuned on held-out paths",
    ("density", "flexcode", "hindsight"): "flexcode, best settings",
}


def window(values: Array, low: float, high: float, count: int) -> Array:
    """Evenly spaced points between two quantiles of the values."""
    first, last = np.quantile(values, [low, high])
    return np.linspace(first, last, count)


def humps(densities: Array) -> int:
    """The most peaks in any row that stand out by a twentieth of its height."""
    return max(len(find_peaks(row, prominence=row.max() / 20)[0]) for row in densities)


def beside_kernel(run: Run) -> None:
    numbers = TUNING if run.options.tuning else REPORTING
    cases = [on_the_line(number) for number in numbers[3:16:4]]
    models = (
        SIX | FURTHER | {f"wells, {case.name}": replace(case.model, substeps=4) for case in cases}
    )
    ratios: dict[int, dict[str, float]] = {lag: {} for lag in LAGS}
    rows, humped = [], {}
    for name, model in tqdm(models.items(), leave=False):
        stationary = model.simulate(1, DT, paths=100_000, rng=0)[:, 0]
        x, y = window(stationary, 0.02, 0.98, 40), window(stationary, 0.001, 0.999, 200)
        paths = simulated(model, STEPS, DT, PATHS * run.count, name, run.options.seed)
        rows.append([name])
        for lag in LAGS:
            truth, own, kernels = model.transition(lag * DT)(x[:, None], y), [], []
            for part in np.split(paths, run.count):
                own.append(error(sf.fit_transition(part, DT, t=lag * DT)(x[:, None], y), truth))
                kernels.append(stored(kernel_errors, part[:, :-lag], part[:, lag:], x, y, truth))
            ratios[lag][name] = np.mean(own) / np.mean(kernels, axis=0).min()
            rows[-1].append(f"{np.mean(own):.3f}% ({figure(ratios[lag][name])})")
        rows[-1].append(str(humps(truth)))
        if humps(truth) > 1:
            humped[name] = ratios[LAGS[-1]][name]
    titles = [f"t = {lag * DT:g}" for lag in LAGS]
    run.table("kernel, by model", ["model", *titles, f"humps at {titles[-1]}"], rows)
    rows = [[title, *summary(own)] for title, own in zip(titles, ratios.values())]
    rows.append([f"{titles[-1]}, two humps or more", *summary(humped)])
    run.table("kernel", ["sdefit's error over the kernel's", *SUMMARY], rows)
    run.text("kernel, humps", in_words(geometric_mean(humped.values())))
    run.text("kernel, worst", in_words(max(max(own.values()) for own in ratios.values())))


@dataclass
class Sample:
    """Paths as in Table 1 of [CM], and the grid of its (30) with the window across paths."""

    paths: Array
    x: Array
    y: Array

    @classmethod
    def draw(cls, model: Known, rng: np.random.Generator) -> "Sample":
        paths = model.simulate(table1.STEPS, table1.DT, paths=PATHS, rng=rng)
        x = window(paths[:, table1.LAG], 0.02, 0.98, 100)
        return cls(paths, x, window(paths[:, 2 * table1.LAG], 0.01, 0.99, 100))

    def pairs(self, every: int = THINNING) -> tuple[Array, Array]:
        return self.paths[:, : -table1.LAG : every], self.paths[:, table1.LAG :: every]


def package_repetition(model: Known, rng: np.random.Generator) -> dict[str, Array]:
    sample, dt = Sample.draw(model, rng), table1.DT
    paths, x, y = sample.paths, sample.x, sample.y
    truth = model.transition_density(x[:, None], y, 1.0)
    laws = {
        "`fit_transition`": sf.fit_transition(paths, dt, t=1.0),
        "`fit_diffusion(...).transition`": sf.fit_diffusion(paths, dt).transition(1.0),
        "limit: maximum likelihood": maximum_likelihood(type(model), paths, dt).transition(1.0),
    }
    errors = {name: error(law(x[:, None], y), truth) for name, law in laws.items()}
    errors["the best kernel on all pairs"] = stored(kernel_errors, *sample.pairs(1), x, y, truth)
    return errors | stored(package_errors, *sample.pairs(), x, y, truth)


def beside_packages(run: Run) -> None:
    rows: dict[str, list[str]] = {}
    leads = []
    for name, (model, _) in zip(("ou", "cir"), table1.MODELS.values()):
        results = run(partial(package_repetition, model), f"transition: {name}", -(-run.count // 2))
        ratios = {}
        for key in results[0]:
            errors = np.reshape([result[key] for result in results], (len(results), -1))
            best = errors[:, errors.mean(axis=0).argmin()]
            ratios[key] = np.mean([result["`fit_transition`"] for result in results]) / best.mean()
            spread = best.std() / np.sqrt(max(len(best) - 1, 1))
            rows.setdefault(key, [key]).append(f"{best.mean():.3f} ± {spread:.3f}")
            rows[key].append(figure(ratios[key]))
        leads.append(ratios)
    over = "`fit_transition` over it"
    run.table("density packages", ["estimator", "ou", over, "cir", over], rows.values())
    run.headlines({name: [own[peer] for own in leads] for name, peer in HEADLINES.items()})


def main() -> None:
    parts = {"kernel": beside_kernel, "packages": beside_packages}
    run = command_line(
        f"{__doc__} A repetition is a sample of each model; the packages get every other one.",
        repetitions=8,
        parts=list(parts),
        tuning=(False, "use the suite's tuning models"),
    )
    for part in run.options.parts:
        parts[part](run)


if __name__ == "__main__":
    main()
