"""`fit_parametric` and `compare`: accuracy, coverage, the size and power of tests, and speed."""

import io
import time
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np
from likelihood import maximum_likelihood
from models import central, relative_error
from repeat import Run, command_line
from store import simulated
from tables import duration, figure, share

import sdefit as sf
from sdefit.arguments import Array

OU, CIR, CKLS = sf.OrnsteinUhlenbeck(), sf.CoxIngersollRoss(), sf.CKLS()
NEAR_ZERO = sf.CoxIngersollRoss(mean=0.4)
Simulator = Callable[[np.random.Generator], Array]


def quietly(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
        return function(*arguments, **keywords)


fit = partial(quietly, sf.fit_parametric)


def distances(model: Any, dt: float, rng: np.random.Generator) -> list[float]:
    """For each method, the largest distance from the exact estimate, in its standard errors."""
    path, power = model.simulate(5000, dt, rng=rng), 0.5 * (model is not OU)
    best = asdict(maximum_likelihood(type(model), path, dt))
    every_step = {"jumps": False, "outliers": False, "noise": 0}
    spread = fit(path, dt, family=type(model), **every_step).standard_errors
    formula = {
        "drift": lambda x, theta, mean: theta * (mean - x),
        "volatility": lambda x, sigma: sigma * x**power,
        "start": {"theta": 3, "sigma": 0.3, "mean": 1},
    }
    fits = (fit(path, dt, method=m, **formula, **every_step) for m in ("likelihood", "euler"))
    return [max(abs(own.parameters[k] - best[k]) / spread[k] for k in best) for own in fits]


def accuracy(run: Run) -> None:
    rows = []
    for name, model in ("ou", OU), ("cir", CIR), ("cir that reaches 0", NEAR_ZERO):
        found = [
            np.max(run(partial(distances, model, dt), f"{name} {dt}", run.count // 100 + 1), axis=0)
            for dt in (0.01, 0.1, 0.3, 1)
        ]
        cells = [f"{own:.3f} ({figure(euler)})" for own, euler in found]
        rows.append([name, *cells])
    run.table("parametric accuracy", ["model", "Δ = 0.01", "0.1", "0.3", "1"], rows)


def coverage(run: Run) -> None:
    rows = []
    for name, model, dt in ("ou", OU, 0.1), ("cir", CIR, 0.1), ("cir", CIR, 1), ("ckls", CKLS, 0.1):
        hits, truth = [], asdict(model)
        for path in simulated(model, round(200 / dt), dt, run.count, name, run.options.seed):
            limits = fit(path, dt, family=type(model)).intervals()
            hits.append([low <= truth[k] <= high for k, (low, high) in limits.items()])
        cells = list(map(share, np.transpose(hits)))
        rows.append([name, f"{dt:g}", *[*cells, ""][:4]])
    run.table("parametric coverage", ["model", "Δ", "θ", "σ", "mean", "γ"], rows)


def single(model: sf.Model, steps: int, dt: float, rng: np.random.Generator) -> Array:
    return model.simulate(steps, dt, rng=rng)


def unlike(model: sf.OrnsteinUhlenbeck, paths: int, rng: np.random.Generator) -> Array:
    """Paths of 200 steps of 0.1. Each has its own θ, σ and mean, with a scatter of 0.2."""
    own = (
        replace(model, theta=model.theta * np.exp(a), sigma=model.sigma * np.exp(b), mean=c)
        for a, b, c in rng.normal(0, 0.2, (paths, 3))
    )
    return np.array([one.simulate(200, 0.1, rng=rng) for one in own])


def noisy(rng: np.random.Generator) -> Array:
    return OU.simulate(2000, 0.1, rng=rng) + rng.normal(0, 0.2, 2001)


def rejections(name: str, p_values: Any, is_true: bool) -> list[str]:
    rejected = np.transpose(p_values) < 0.05
    return [name, "level" if is_true else "power", *map(share, rejected)]


def tests(run: Run) -> None:
    def stored(model: sf.Model, steps: int, dt: float, count: int) -> Any:
        return simulated(model, steps, dt, count, "tests", run.options.seed)

    bent, few = sf.Diffusion(lambda x: -0.5 * x - 0.5 * x**3, lambda x: 1), run.count // 4
    rows, ou, cir = [], sf.OrnsteinUhlenbeck, sf.CoxIngersollRoss
    for name, family, dt, records, is_true in [
        ("ou", ou, 0.1, stored(OU, 2000, 0.1, run.count), True),
        ("cir", cir, 0.1, stored(CIR, 2000, 0.1, run.count), True),
        ("cir, Δ = 1", cir, 1, stored(CIR, 2000, 1, run.count), True),
        ("ou, 20 paths that differ", ou, 0.1, run(partial(unlike, OU, 20), "unlike"), True),
        ("ou, but b = −(x + x³)/2", ou, 0.1, stored(bent, 2000, 0.1, few), False),
        ("cir, but γ = 0.7", cir, 0.1, stored(sf.CKLS(gamma=0.7), 2000, 0.1, few), False),
    ]:
        found = [fit(record, dt, family=family).test() for record in records]
        rows.append(
            rejections(name, [(t.p_drift, t.p_volatility, t.p_value) for t in found], is_true)
        )
    run.table("parametric tests", ["formula", "measures", "drift", "volatility", "both"], rows)


def compared(first: Any, second: Any, dt: float, rng: np.random.Generator) -> Any:
    found = quietly(sf.compare, first(rng), second(rng), dt)
    return found.p_drift, found.p_volatility


def comparisons(run: Run) -> None:
    def one(model: sf.Model, dt: float = 0.1) -> Simulator:
        return partial(single, model, 2000, dt)

    rows = []
    for name, first, second, dt, is_true in [
        ("cir", one(CIR), one(CIR), 0.1, True),
        ("ou, Δ = 1", one(OU, 1), one(OU, 1), 1, True),
        ("ou, one with noise of 0.2", one(OU), noisy, 0.1, True),
        (
            "20 and 10 paths that differ",
            partial(unlike, OU, 20),
            partial(unlike, OU, 10),
            0.1,
            True,
        ),
        ("5 and 5 paths that differ", partial(unlike, OU, 5), partial(unlike, OU, 5), 0.1, True),
        ("ou, θ = 1 and 1.5", one(OU), one(replace(OU, theta=1.5)), 0.1, False),
        ("ou, σ = 1 and 1.1", one(OU), one(replace(OU, sigma=1.1)), 0.1, False),
    ]:
        count = run.count if is_true else run.count // 4
        rows.append(
            rejections(name, run(partial(compared, first, second, dt), name, count), is_true)
        )
    run.table("comparisons", ["records", "measures", "drift", "volatility"], rows)


def timed(function: Callable[[], Any]) -> tuple[Any, float]:
    start = time.process_time()
    return function(), time.process_time() - start


def errors(model: sf.Model, b: Array, sigma: Array, x: Array) -> list[float]:
    """The risk of b, and the relative error of σ."""
    return [np.mean((b - model.drift(x)) ** 2), relative_error(sigma / model.volatility(x), 1)]


def speed(run: Run) -> None:
    from pymle import models
    from pymle.core.TransitionDensity import AitSahaliaDensity, ExactDensity
    from pymle.fit.AnalyticalMLE import AnalyticalMLE

    cir, ckls = sf.CoxIngersollRoss(3, 0.25, 0.3), sf.CKLS(3, 0.5, 0.3, 1)
    rows, limits = [], [(0.01, 10), (0.01, 4), (0.01, 2)]
    wider = [(0.01, 10), (-10, -0.01), (0.01, 2), (0.1, 2)]
    risks, times = [], []
    for model, density, start, bounds in [
        (cir, ExactDensity(models.CIR()), [2, 0.2, 0.4], limits),
        (ckls, AitSahaliaDensity(models.CKLS()), [0.5, -2, 0.4, 0.7], wider),
    ]:
        for dt in 1 / 250, 1 / 12:
            family, seconds, gains, both = type(model), [], [], []
            paths = simulated(model, 9_999, dt, run.count // 100 + 1, "speed", run.options.seed)
            fit(paths[0], dt, family=family)  # so that no import is timed
            for path in paths:
                peer = AnalyticalMLE(path, bounds, dt, density).estimate_params
                theirs, slow = timed(partial(quietly, peer, np.array(start)))
                ours, quick = timed(partial(fit, path, dt, family=family))
                seconds.append((quick, slow))
                gains.append(ours.log_likelihood - theirs.log_like)
                density.model.params, x = theirs.params, central(path)
                curves = [
                    (ours.model.drift(x), ours.model.volatility(x)),
                    (density.model.drift(x, 0), density.model.diffusion(x, 0)),
                ]
                both.append([errors(model, *own, x) for own in curves])
            quick, slow = np.median(seconds, axis=0)
            rows.append([family.__name__, f"1/{1 / dt:.0f}", duration(quick), duration(slow)])
            rows[-1] += [figure(slow / quick), f"{min(gains):z.3f} to {max(gains):z.3f}"]
            of_b, of_sigma = np.divide(*np.mean(both, axis=0))
            rows[-1].append(f"{of_b:.2f}, {of_sigma:.2f}")
            risks.append(of_b)
            times.append(quick / slow)
    header = ["model", "Δ", "sdefit", "pymle", "times as fast", "gain in log-likelihood"]
    run.table("parametric speed", [*header, "errors of b and σ over pymle's"], rows)
    run.headlines({("formula", "pymle", "error"): risks, ("formula", "pymle", "time"): times})


def main() -> None:
    parts = {part.__name__: part for part in (accuracy, coverage, tests, comparisons, speed)}
    run = command_line(__doc__, repetitions=400, parts=list(parts))
    for name in run.options.parts:
        parts[name](run)


if __name__ == "__main__":
    main()
