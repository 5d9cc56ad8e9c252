"""Measure the drift risk of sdefit and its peers on the same paths. Part of make bench."""

from functools import partial

import numpy as np
import peers
import record
from drift_accuracy import DT, HORIZONS, LEVELS
from likelihood import Known, maximum_likelihood
from models import SIX
from repeat import command_line

import sdefit as sf

BANDWIDTHS = np.geomspace(0.05, 2, 17)
"""Half-widths of kramersmoyal's Epanechnikov kernel, of which hindsight picks one."""


def one_repetition(model: sf.Model, horizon: int, rng: np.random.Generator) -> dict:
    """Each estimator's mean squared error at 99 quantiles of one path."""
    path = model.simulate(round(horizon / DT), DT, rng=rng)
    x = np.quantile(path, LEVELS)
    estimates = {
        "sdefit": sf.fit_drift(path, DT)(x),
        **peers.sfi_drifts(path, DT, x),
        "kramersmoyal": peers.kramersmoyal_drift(path, DT, x),
        "bandwidths": np.array([peers.kramersmoyal_drift(path, DT, x, h) for h in BANDWIDTHS]),
    }
    if isinstance(model, Known):
        estimates["likelihood"] = maximum_likelihood(type(model), path, DT).drift(x)
    return {name: np.mean((b - model.drift(x)) ** 2, axis=-1) for name, b in estimates.items()}


def main() -> None:
    run = command_line(__doc__, repetitions=16)
    cells = []
    for name, model in SIX.items():
        for horizon in HORIZONS:
            rows = run(partial(one_repetition, model, horizon), label=f"drift: {name}, {horizon}")
            risks = {key: np.array([row[key] for row in rows]) for key in rows[0]}
            kernels = risks.pop("bandwidths")
            best = kernels.mean(axis=0).argmin()
            criterion = min(peers.CRITERIA, key=lambda key: risks[key].mean())
            risks |= {
                "kramersmoyal, hindsight": kernels[:, best],
                "SFI, hindsight": risks[criterion],
            }
            cells.append(
                {
                    "name": f"{name}, {horizon:,}",
                    "hindsight": f"{criterion}; {BANDWIDTHS[best]:.2f}",
                    "errors": {key: risk.tolist() for key, risk in risks.items()},
                }
            )
    record.save("drift", cells, ["StochasticForceInference", "jax", "kramersmoyal"])


if __name__ == "__main__":
    main()
