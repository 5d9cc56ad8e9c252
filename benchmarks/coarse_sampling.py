"""Errors of plain increments and of the default, from 100 paths of 1,000 long steps."""

from functools import partial

import numpy as np
from models import FURTHER, SIX, relative_error
from repeat import command_line

import sdefit as sf

CASES = [("ou", 0.25), ("cir", 0.5), ("well", 0.5), ("hyper", 0.25), ("sine", 0.2)]
CASES += [("kink", 0.2), ("gompertz", 0.5), ("well", 1.0)]


def one_repetition(model: sf.Model, dt: float, rng: np.random.Generator) -> tuple[float, ...]:
    # Models without an exact scheme are simulated on short steps, and thinned.
    thinning = round(dt / 0.05) if isinstance(model, sf.Diffusion) else 1
    paths = model.simulate(1000 * thinning, dt / thinning, paths=100, rng=rng)[:, ::thinning]
    points = np.quantile(paths, np.linspace(0.02, 0.98, 97))
    b, sigma = model.drift(points), model.volatility(points)
    x, y = sf.increments(paths, dt)
    plain_drift = sf.fit_regression(x, y)
    plain_variance = sf.fit_regression(x, dt * (y - plain_drift(x)) ** 2)
    default = sf.fit_diffusion(paths, dt)
    low, high = default.drift.band(points)
    return (
        relative_error(plain_drift(points), b),
        relative_error(default.drift(points), b),
        relative_error(np.sqrt(plain_variance(points)) / sigma, 1),
        relative_error(default.volatility(points) / sigma, 1),
        float(np.mean((low <= b) & (b <= high))),
    )


def main() -> None:
    run, rows, of_b = command_line(__doc__, repetitions=4), [], []
    for name, dt in CASES:
        means = np.mean(run(partial(one_repetition, (SIX | FURTHER)[name], dt), label=name), axis=0)
        rows.append([name, f"{dt:g}", *(f"{mean:.1%}" for mean in means)])
        of_b.append(means[:2])
    header = ["b, plain", "b, default", "σ, plain", "σ, default", "95% band covers b"]
    run.table("coarse sampling", ["model", "Δ", *header], rows)
    for method, errors in zip(("plain", "default"), np.transpose(of_b)):
        run.text(f"coarse sampling, {method}", f"{errors.min():.0%} to {errors.max():.0%}")


if __name__ == "__main__":
    main()
