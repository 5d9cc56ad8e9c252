"""The default volatility's relative error, from one path of 20,000 steps of 0.01."""

from functools import partial

import numpy as np
from models import FURTHER, SIX, relative_error
from repeat import command_line

import sdefit as sf

STEPS, DT = 20_000, 0.01


def one_repetition(model, rng):
    path = model.simulate(STEPS, DT, rng=rng)
    points = np.quantile(path, np.linspace(0.02, 0.98, 97))
    fit = sf.fit_volatility(path, DT)
    assert np.all(fit(np.linspace(*fit.range, 1000)) > 0)
    return relative_error(fit(points) / model.volatility(points), 1)


def main():
    run = command_line(__doc__, repetitions=24)
    print("| model | mean error | worst |\n|---|---|---|")
    for name, model in (SIX | FURTHER).items():
        errors = run(partial(one_repetition, model), label=name)
        print(f"| {name} | {np.mean(errors):.1%} | {np.max(errors):.1%} |", flush=True)


if __name__ == "__main__":
    main()
