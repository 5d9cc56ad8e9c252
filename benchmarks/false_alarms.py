"""How often the default corrects a clean diffusion, over the fourteen models."""

import warnings
from functools import partial

import numpy as np
from models import FURTHER, SIX
from repeat import command_line

import sdefit as sf

RECORDS_AT_ONCE, STEPS_IN_A_PATH, LONGEST_SIMULATED = 10, 250, 0.05
DESIGNS = [(0.02, 1), (0.02, 100), (0.2, 40), (0.5, 40)]
"""The length of a step, and the paths in a record."""


def one_batch(model: sf.Model, dt: float, paths: int, rng: np.random.Generator) -> list[list[bool]]:
    """For each record, whether each kind of fault was found."""
    finer = int(np.ceil(dt / LONGEST_SIMULATED)) if isinstance(model, sf.Diffusion) else 1
    fine = model.simulate(
        STEPS_IN_A_PATH * finer, dt / finer, paths=RECORDS_AT_ONCE * paths, rng=rng
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*set aside")
        fits = [sf.fit_diffusion(list(r), dt) for r in np.split(fine[:, ::finer], RECORDS_AT_ONCE)]
    found = [[f.noise, f.exposure, f.jumps.rate, f.outliers, f.missing] for f in fits]
    rest = [[f.memory.lags, f.clustering.half_life] for f in fits]
    return [list(map(bool, first + second)) for first, second in zip(found, rest)]


def main() -> None:
    run = command_line(f"{__doc__} A repetition is {RECORDS_AT_ONCE} records.", repetitions=1)
    rows, alarms = [], []
    for dt, paths in DESIGNS:
        found = np.vstack(
            [
                batch
                for name, model in (SIX | FURTHER).items()
                for batch in run(partial(one_batch, model, dt, paths), label=f"{name} {dt} {paths}")
            ]
        )
        alarms.append(found.any(axis=1).mean())
        shares = (f"{s:.1%}" for s in [alarms[-1], *found.mean(axis=0)])
        rows.append([f"{dt:g}", f"{paths * STEPS_IN_A_PATH:,}", *shares])
    header = ["Δ", "steps", "any", "noise", "averaging", "jumps", "wrong values"]
    header += ["missing", "memory", "clustering"]
    run.table("false alarms", header, rows)
    run.text("false alarms, most", f"{max(alarms):.0%}")


if __name__ == "__main__":
    main()
