"""Measure the transition error of sdefit and its peers on Table 1's models. Part of make bench."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import peers
import record
from likelihood import Known, maximum_likelihood
from repeat import command_line
from table1 import DT, LAG, MODELS, STEPS
from transition_accuracy import BANDWIDTHS, kernel_estimates

import sdefit as sf
from sdefit.arguments import Array

PATHS, THINNING = 100, 10
TERMS = (6, 8, 10, 12, 15, 18, 22, 26, peers.COSINES)
"""The numbers of flexcode's first cosines, of which hindsight picks one."""


@dataclass
class Sample:
    """Paths of a model, and the grid of (30) in [CM] with its window across paths."""

    paths: Array
    x: Array
    y: Array
    truth: Array

    @classmethod
    def draw(cls, model: Known, rng: np.random.Generator) -> "Sample":
        paths = model.simulate(STEPS, DT, paths=PATHS, rng=rng)
        x = np.linspace(*np.quantile(paths[:, LAG], [0.02, 0.98]), 100)
        y = np.linspace(*np.quantile(paths[:, 2 * LAG], [0.01, 0.99]), 100)
        return cls(paths, x, y, model.transition_density(x[:, None], y, LAG * DT))

    def pairs(self, every: int = THINNING) -> tuple[Array, Array]:
        return self.paths[:, :-LAG:every], self.paths[:, LAG::every]

    def error(self, estimates: Array) -> Array:
        """The relative squared error in percent, for one grid or a stack of them."""
        return 100 * np.sum((estimates - self.truth) ** 2, axis=(-2, -1)) / np.sum(self.truth**2)


def kernel_errors(model: Known, rng: np.random.Generator) -> list[Array]:
    """The binned double kernel's error at every two bandwidths: on thinned pairs, then on all."""
    sample = Sample.draw(model, rng)
    pairs = (map(np.ravel, sample.pairs(every)) for every in (THINNING, 1))
    return [sample.error(kernel_estimates(*each, sample.x, sample.y)) for each in pairs]


def flexcode_grids(sample: Sample) -> Array:
    """FlexCode's estimate for every number of neighbours and of cosines."""
    starts, ends = sample.pairs()
    span, grids = np.array([ends.min(), ends.max()]), []
    for share in peers.NEIGHBOURS:
        model = peers.flexcode_model(starts, ends, share, span, peers.COSINES)
        for terms in TERMS:
            model.best_basis = range(terms)
            grids.append(peers.flexcode_density(model, sample.x, sample.y))
    return np.array(grids)


def one_repetition(model: Known, widths: Array, rng: np.random.Generator) -> dict[str, Array]:
    sample = Sample.draw(model, rng)
    x, y, pairs, t = sample.x, sample.y, sample.pairs(), LAG * DT
    likeliest = maximum_likelihood(type(model), sample.paths, DT)
    estimates = {
        "sdefit": sf.fit_transition(sample.paths, DT, t=t)(x[:, None], y),
        "sdefit, implied": sf.fit_diffusion(sample.paths, DT).transition(t)(x[:, None], y),
        "statsmodels": peers.statsmodels_density(*pairs, x, y),
        "statsmodels, hindsight": peers.statsmodels_density(*pairs, x, y, widths * np.ptp(x)),
        "flexcode": peers.flexcode_density(peers.flexcode_tuned(*pairs), x, y),
        "settings": flexcode_grids(sample),
        "likelihood": likeliest.transition_density(x[:, None], y, t),
    }
    return {name: sample.error(estimate) for name, estimate in estimates.items()}


def best(errors: Array) -> tuple:
    """The index of the setting with the least mean error; the first axis is the repetition."""
    return np.unravel_index(errors.mean(axis=0).argmin(), errors.shape[1:])


def main() -> None:
    run = command_line(__doc__, repetitions=8)
    cells = []
    for name, (model, _) in zip(("ou", "cir"), MODELS.values()):
        label = f"transition: {name}"  # one label, so both runs draw the same samples
        thinned, whole = map(np.array, zip(*run(partial(kernel_errors, model), label=label)))
        widths = BANDWIDTHS[list(best(thinned))]
        rows = run(partial(one_repetition, model, widths), label=label)
        errors = {key: np.array([row[key] for row in rows]) for key in rows[0]}
        settings = errors.pop("settings").reshape(len(rows), -1, len(TERMS))
        share, terms = best(settings)
        errors["flexcode, hindsight"] = settings[:, share, terms]
        errors["kernel on all pairs"] = whole[:, *best(whole)]
        cells.append(
            {
                "name": name,
                "hindsight": f"bandwidths {widths[0]:.1%} (x) and {widths[1]:.1%} (y) of the window"
                f" in x; {peers.NEIGHBOURS[share]:.0%} of pairs as neighbours and {TERMS[terms]}"
                " cosines",
                "errors": {key: error.tolist() for key, error in errors.items()},
            }
        )
    record.save("transition", cells, ["statsmodels", "flexcode", "scikit-learn"])


if __name__ == "__main__":
    main()
