"""The default beside the peers that allow for noise and for jumps, on the six models."""

import warnings
from collections import defaultdict

import fault_peers
import numpy as np
from force_inference import CRITERIA, SPARSE
from likelihood import least_error_of_sigma, likeliest_drift
from models import SIX, central, relative_error
from real_records import JUMP_EVERY, JUMP_SIZE, jumping
from real_records import STEPS as JUMPING_STEPS
from repeat import Run, command_line
from store import simulated, stored
from tables import SUMMARY, figure, summary
from tqdm import tqdm

import sdefit as sf
from sdefit.arguments import Array

STEPS, DT = 10_000, 0.02
PARAMETRIC = {"ou": [1], "cir": [1], "well": [3], "hyper": [1], "sine": [5, 7], "kink": [3, 5]}
"""Each degree costs SFI's parametric estimator a fit, so it is told the true one, or tries two."""

JUMPDIFF_DEFAULTS = 3
"""Among `jumpdiff_errors`: its correction, its averages, and the narrowest bandwidth.

That is 0.15 standard deviations, where the package's own rule gives 0.14 on these paths.
"""


def step_of(model: sf.Model, paths: Array) -> float:
    return np.sqrt(np.mean(model.volatility(paths) ** 2) * DT)


def own_errors(model: sf.Model, record: Array, x: Array) -> Array:
    """The risk of b, and the relative error of σ."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*set aside")
        fit = sf.fit_diffusion(record, DT)
    risk = np.mean((fit.drift(x) - model.drift(x)) ** 2)
    return np.array([risk, relative_error(fit.volatility(x) / model.volatility(x), 1)])


def limits(name: str, model: sf.Model, path: Array, x: Array, noise: float) -> Array:
    """The same two, at best. That of b is for the clean path."""
    b = likeliest_drift(name, path, DT, model.volatility(path), x)
    error = least_error_of_sigma(model.volatility(x) * np.sqrt(DT), noise, STEPS)
    return np.array([np.mean((b - model.drift(x)) ** 2), error])


def sfi_errors(estimator: str, degrees: list[int], model: sf.Model, y: Array, x: Array) -> dict:
    """The errors of every setting at each of these degrees."""
    given = y, DT, x, model.drift(x), model.volatility(x)
    fits = [stored(fault_peers.sfi_errors, estimator, degree, *given) for degree in degrees]
    return {key: np.concatenate([fit[key] for fit in fits]) for key in fits[0]}


def without_hindsight(estimator: str, top: int, model: sf.Model, y: Array, x: Array) -> Array:
    """The risk of b by PASTIS about the mean, and the error of the σ that the package returns.

    The linear estimator's selection starts from degree 3, as in SFI's README: from degree 9 it
    breaks down on noise.
    """
    errors, start = sfi_errors(estimator, [top], model, y, x), 3 if estimator == "linear" else top
    # The last settings are those about the mean, by degree and then by criterion.
    place = -len(CRITERIA) * sum(start <= degree <= top for degree in SPARSE[1])
    return np.array([errors["SFI, true origin"][place], errors["σ"][:2][-1]])


def noise(run: Run) -> None:
    keys = {"b, true origin": "SFI, true origin", "b, shifted origin": "SFI, shifted origin"}
    keys["σ"] = "σ"
    ratios: dict[str, dict[str, float]] = defaultdict(dict)
    rows, rng = [], np.random.default_rng(run.options.seed)
    for name, model in tqdm(SIX.items(), leave=False):
        paths = simulated(model, STEPS, DT, run.count, name, run.options.seed)
        records = paths + rng.normal(0, size := step_of(model, paths), paths.shape)
        points = [central(path) for path in paths]
        pairs, best = list(zip(records, points)), {}
        risk, error = np.mean([own_errors(model, *pair) for pair in pairs], axis=0)
        for estimator, degrees in {"linear": [9], "parametric": PARAMETRIC[name]}.items():
            each = [sfi_errors(estimator, degrees, model, *pair) for pair in pairs]
            best[estimator] = {k: np.nanmin(np.mean([e[k] for e in each], axis=0)) for k in each[0]}
            fixed = np.mean(
                [without_hindsight(estimator, degrees[-1], model, *p) for p in pairs], 0
            )
            ratios[f"{estimator}: b"][name], ratios[f"{estimator}: σ"][name] = (risk, error) / fixed
        for label, key in keys.items():
            theirs = min(errors[key] for errors in best.values())
            ratios[f"hindsight: {label}"][name] = (error if key == "σ" else risk) / theirs
        least = np.mean([limits(name, model, *pair, size) for pair in zip(paths, points)], axis=0)
        risks = [risk, *(errors["SFI, true origin"] for errors in best.values()), least[0]]
        sizes = [error, *(errors["σ"] for errors in best.values()), least[1]]
        rows.append([name, *(figure(1000 * r) for r in risks), *(f"{s:.1%}" for s in sizes)])
    columns = [f"{f}: {who}" for f in "bσ" for who in ("sdefit", *best, "limit")]
    run.table("noise, by model", ["model", *columns], rows)
    rows = [[label, *summary(own)] for label, own in ratios.items()]
    run.table("noise", ["sdefit's error over SFI's", *SUMMARY], rows)
    shown = {
        ("drift, noise", "SFI", "error"): "parametric: b",
        ("drift, noise", "SFI", "hindsight"): "hindsight: b, true origin",
        ("σ, noise", "SFI", "error"): "parametric: σ",
        ("σ, noise", "SFI", "hindsight"): "hindsight: σ",
    }
    run.headlines({name: ratios[label].values() for name, label in shown.items()})


def jumps(run: Run) -> None:
    own_error, by_setting, rng = {}, [], np.random.default_rng(run.options.seed)
    shape = (2 * run.count, JUMPING_STEPS + 1)
    for name, model in tqdm(SIX.items(), leave=False):
        step = step_of(model, model.simulate(1, DT, paths=1000, rng=rng))
        sizes = rng.normal(0, JUMP_SIZE * step, shape) * (rng.random(shape) < 1 / JUMP_EVERY)
        own, theirs = [], []
        for path in jumping(model, sizes, rng)[0]:
            x = central(path)
            own.append(own_errors(model, path, x)[1])
            theirs.append(stored(fault_peers.jumpdiff_errors, path, DT, x, model.volatility(x)))
        own_error[name] = np.mean(own)
        by_setting.append(np.mean(theirs, axis=0))
    errors = np.array(by_setting)
    settings = {
        "its defaults": errors[:, JUMPDIFF_DEFAULTS],
        "one setting": errors[:, np.nanargmin(np.log(errors).mean(axis=0))],
        "hindsight": np.nanmin(errors, axis=1),
    }
    ours = np.array([*own_error.values()])
    rows = [[name, *(f"{e:.1%}" for e in row)] for name, *row in zip(SIX, ours, *settings.values())]
    header = ["model", "σ: sdefit", *(f"jumpdiff, {label}" for label in settings)]
    run.table("jumps, by model", header, rows)
    ratios = {label: ours / theirs for label, theirs in settings.items()}
    rows = [[label, *summary(dict(zip(SIX, own)))] for label, own in ratios.items()]
    run.table("jumps", ["sdefit's error over jumpdiff's", *SUMMARY], rows)
    shown = {"error": "its defaults", "hindsight": "hindsight"}
    run.headlines({("σ, jumps", "jumpdiff", k): ratios[label] for k, label in shown.items()})


def main() -> None:
    run = command_line(
        f"{__doc__} A repetition is one noisy path of each, and two that jump.",
        repetitions=8,
        parts=["noise", "jumps"],
    )
    for part in run.options.parts:
        {"noise": noise, "jumps": jumps}[part](run)


if __name__ == "__main__":
    main()
