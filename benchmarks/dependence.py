"""The default fit under memory, volatility clustering and heavy tails, on held-out models."""

import warnings
from functools import partial
from itertools import product

import numpy as np
from fault_peers import sfi_underdamped
from models import relative_error
from overview import in_words
from repeat import command_line
from scipy.signal import lfilter
from suite import REPORTING, on_the_line
from tables import extreme, figure, geometric_mean

import sdefit as sf
from sdefit.arguments import Array

MODELS, PATHS, STEPS, FINER = 8, 4, 25_000, 3
STEP, MEMORY = 0.02, 3.3
"""A step in relaxation times, from the mean size of b′; and the time of the memory, in steps."""

KINDS = ("clean", "inertia", "coloured forcing", "coloured noise", "clustering", "heavy tails")
Generator = np.random.Generator


def autoregression(rng: Generator, size: int, time: float) -> Array:
    """Rows of variance 1, whose correlation fades in so many steps."""
    shocks, kept = rng.normal(size=(PATHS, size)), np.exp(-1 / time)
    shocks[:, 1:] *= np.sqrt(1 - kept**2)
    return lfilter([1], [1, -kept], shocks)


def records(model: sf.Model, rng: Generator) -> tuple[dict[str, Array], float, float]:
    """Paths of each kind, their step, and the constant σ that coloured forcing has.

    With a σ that varies, the limit of coloured forcing would be Stratonovich's.
    """
    x = model.simulate(1, 1e-3, paths=2000, rng=rng)[:, 0]
    dt = STEP * 1e-3 / np.mean(np.abs(model.drift(x + 1e-3) - model.drift(x)))
    constant, h, size = np.mean(model.volatility(x)), dt / FINER, STEPS * FINER
    shocks, rate = rng.normal(size=(5, PATHS, size)), 1 - np.exp(-1 / (MEMORY * FINER))
    shocks[2] = lfilter([rate], [1, rate - 1], shocks[2])
    shocks[3] *= np.exp(0.6 * autoregression(rng, STEPS, 100) - 0.36).repeat(FINER, axis=1)
    shocks[4] *= np.sqrt(2 / rng.chisquare(4, (PATHS, STEPS))).repeat(FINER, axis=1)
    state, velocity = np.tile(x[:PATHS], (5, 1)), np.zeros(PATHS)
    paths = np.empty((5, PATHS, STEPS))
    for k, shock in enumerate(np.moveaxis(shocks, 2, 0)):
        sigma = model.volatility(state) + 0 * state
        sigma[2] = constant
        increment = model.drift(state) * h + sigma * np.sqrt(h) * shock
        increment[1] = velocity = velocity + rate * (increment[1] - velocity)
        paths[..., k // FINER] = state = state + increment
    noisy = paths[0] + constant * np.sqrt(dt) * autoregression(rng, STEPS, 2)
    return dict(zip(KINDS, [*paths[:3], noisy, *paths[3:]])), dt, float(constant)


def one_model(number: int, rng: Generator) -> Array:
    """kinds × paths × figures, as in `main`."""
    model, table = on_the_line(number).model, []
    paths, dt, constant = records(model, rng)
    for kind, row in product(KINDS, range(PATHS)):
        path = paths[kind][row]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*set aside")
            fit = sf.fit_diffusion(path, dt)
        x, total = np.quantile(path, np.linspace(0.05, 0.95, 37)), (1 - fit.jumps.share) ** -0.5
        b, sigma = model.drift(x), constant if kind == "coloured forcing" else model.volatility(x)
        (low, high), (least, most) = fit.drift.band(x), total * np.array(fit.volatility.band(x))
        ratio = total * fit.volatility(x) / sigma
        errors = (
            np.mean((fit.drift(x) - b) ** 2),
            relative_error(ratio, 1),
            ratio.max() / ratio.min(),
        )
        covered = np.mean((low < b) & (b < high)), np.mean((least < sigma) & (sigma < most))
        table.append([*errors, *covered, fit.memory.lags > 0, fit.clustering.half_life > 0])
    return np.reshape(table, (len(KINDS), PATHS, -1))


def beside_sfi(number: int, rng: Generator) -> Array:
    """With inertia: the risk of b and the error of σ, ours and SFI's at its best degree."""
    model, table = on_the_line(number).model, []
    paths, dt, _ = records(model, rng)
    for path in paths["inertia"]:
        x, fit = np.quantile(path, np.linspace(0.05, 0.95, 37)), sf.fit_diffusion(path, dt)
        fits = [(fit.drift(x), fit.volatility(x))]
        fits += [sfi_underdamped(degree, path, dt, x) for degree in (1, 3, 5, 7)]
        truth = model.drift(x), model.volatility(x)
        table.append(
            [[np.mean((b - truth[0]) ** 2), relative_error(s / truth[1], 1)] for b, s in fits]
        )
    ours, *theirs = np.mean(table, axis=0)
    return np.array([ours, np.min(theirs, axis=0)])


def main() -> None:
    run = command_line(f"{__doc__} A repetition is {PATHS} paths of each.", repetitions=1)
    found = [run(partial(one_model, n), label=f"no. {n}") for n in REPORTING[:MODELS]]
    means, rows = np.mean(found, axis=(1, 3)).transpose(1, 2, 0), []
    for kind, (risk, error, spread, of_b, of_sigma, memory, clustering) in zip(KINDS, means):
        excess = risk / means[0, 0]
        rows.append([kind, f"{figure(geometric_mean(excess))} ({figure(excess.max())})"])
        rows[-1] += [f"{error.mean():.1%} ({error.max():.1%})", f"{spread.mean():.2f}"]
        rows[-1] += [
            f"{a.mean():.0%}, {b.mean():.0%}" for a, b in [(of_b, of_sigma), (memory, clustering)]
        ]
    header = ["b: risk over clean (worst)", "σ: error (worst)", "σ̂/σ: highest over lowest"]
    header += ["bands cover b, σ", "memory, clustering admitted"]
    run.table("dependence", ["record", *header], rows)
    risks, errors = (means[:, 0] / means[0, 0]).max(axis=1), means[:, 1].max(axis=1)
    run.text("dependence, worst risk", extreme(dict(zip(KINDS, risks)), ".1f"))
    run.text("dependence, worst σ", extreme(dict(zip(KINDS, errors)), ".0%"))

    numbers = [n for n in REPORTING[: 2 * MODELS] if _has_constant_sigma(n)]
    both = np.mean([run(partial(beside_sfi, n), label=f"no. {n}") for n in numbers], axis=1)
    ratios, errors = both[:, 0, 0] / both[:, 1, 0], both[..., 1].mean(axis=0)
    row = [f"{figure(geometric_mean(ratios))} ({figure(ratios.max())})"]
    row += [f"{np.sum(ratios < 1)} of {len(ratios)}", f"{errors[0]:.1%}, {errors[1]:.1%}"]
    header = ["b: risk over SFI's (worst)", "ahead on", "σ: error of sdefit, SFI"]
    run.table("inertia", header, [row])
    run.text("inertia, b", in_words(geometric_mean(ratios)))
    run.text("inertia, σ", in_words(errors[0] / errors[1]))


def _has_constant_sigma(number: int) -> bool:
    model = on_the_line(number).model
    return not np.ptp(model.volatility(model.simulate(100, 0.01, rng=0)))


if __name__ == "__main__":
    main()
