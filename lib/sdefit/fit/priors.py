"""The families of functions over which the default fits average (chapters 15, 17).

The penalties were set by simulation. More families gain little: the best set among a hundred
lowers the drift's risk by 2% on models that were not used to choose it.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from ..arguments import Array
from ..models.space import Space, mesh
from .averaging import Family, Prior, Subset, SubsetPrior
from .binning import Binned, Cells
from .system_cells import SystemCells

DECAYS = {"smooth": 0.3, "wavy": 0.55, "rough": 0.8}
"""In these families a term is smaller by this factor for each degree, so detail must be earned."""

DRIVER_PENALTY = 4.0
"""Of depending on a season or a covariate at all, so that one that does nothing is dropped."""

SHORTEST_WAVE = 4.1
"""In ticks. Nothing is seen between rounded values, and the step model would misuse that room."""

COLLINEAR = 1e-9
"""Terms add nothing to the line if, at the data, so little of their square is not in it."""


def prior_on_line(cells: Cells, knots: Array) -> Prior:
    """The candidates, as values at the knots (chapter 17).

    z is the state less its mean, over its standard deviation, and u runs from −1 to 1 over the
    range; so units and origin drop out. A tanh spends its detail near the centre, and a logarithm
    near one end. Its pole lies beyond that end by an eighth of the width of the data's outer tenth,
    or a quarter of the last gap between knots, so it is close where data pile up at a boundary.
    """
    centre = cells.mean(cells.x)
    z = (knots - centre) / np.sqrt(cells.mean((cells.x - centre) ** 2))
    u = _to_unit(z)
    order = np.argsort(cells.x)
    share = (np.cumsum(cells.count[order]) - cells.count[order] / 2) / cells.count.sum()
    first, last = np.clip(np.interp([0.1, 0.9], share, cells.x[order]), knots[1], knots[-2])
    poles = np.minimum([first - knots[0], knots[-1] - last], 2 * np.diff(knots)[[0, -1]]) / 8
    logarithms = np.log([knots - knots[0] + poles[0], knots[-1] - knots + poles[1]])
    frequencies = np.arange(1, 3 * len(knots) // 4)
    cosines = np.cos(np.outer(np.linspace(0, np.pi, len(knots)), frequencies))
    families = [
        Family("quadratic", u[:, None] ** [2], 7),
        Family("cubic", u[:, None] ** [2, 3], 6),
        Family("quintic", u[:, None] ** [2, 3, 4, 5], 7),
        Family("wide bumps", _bumps(u, reach=1, count=8), 7),
        Family("narrow bumps", _bumps(z, reach=3.5, count=17), 10),
        Family("tanh(2z)", _powers(np.tanh(2 * z), 8), 9),
        Family("logarithms", np.hstack([_powers(warp, 4) for warp in logarithms]), 9),
        Family("rough", cosines / frequencies**2, 8, rough=True),
    ]
    return Prior(np.column_stack([np.ones(len(knots)), z]), families)


def with_power_law(prior: Prior, knots: Array) -> Prior:
    """For log σ², if the data pile up at an end: its line is in the log of the distance from there.

    That makes σ a power law, as it is near a boundary. The plain slope is then one more family.
    """
    gaps = np.diff(knots)[[0, -1]]
    if gaps.min() >= np.ptp(knots) / len(knots) / 4:
        return prior
    distance = np.abs(knots - knots[-np.argmin(gaps)]) + gaps.min() / 8
    line = np.column_stack([prior.line[:, 0], np.log(distance / distance.max())])
    return Prior(line, [*prior.families, Family("slope", prior.line[:, 1:], 4)])


def _to_unit(values: Array) -> Array:
    return 2 * (values - values.min()) / np.ptp(values) - 1


def _powers(warp: Array, count: int) -> Array:
    """Chebyshev polynomials of the warp, which span its powers, in falling sizes."""
    return (chebvander(_to_unit(warp), count) * DECAYS["smooth"] ** np.arange(count + 1))[:, 1:]


def _bumps(values: Array, reach: float, count: int) -> Array:
    """Bell curves from −reach to reach, each as wide as the gap between two."""
    centres, gap = np.linspace(-reach, reach, count, retstep=True)
    return np.exp(-(((values[:, None] - centres) / gap) ** 2) / 2)


def prior_on_product(
    space: Space, cells: SystemCells, margins: Sequence[Binned | None], ticks: Array, rough: bool
) -> SubsetPrior:
    """For each set of inputs, a linear function of them plus a family.

    The families are those of each input alone, which on a line are chapter 17's; those of each
    plane of two lines; and families of products. `margins` holds the cells of each line by itself.
    A rounded coordinate gets no wave that is shorter than `SHORTEST_WAVE` of its `ticks`. Rough
    families are left out unless asked for.
    """
    design, size, names = space.design(cells.points), len(space.axes), space.names
    gram = design.T * cells.count @ design
    degrees = np.transpose([a.degrees(max(j) + 1)[j] for a, j in zip(space.axes, space.terms.T)])
    few: dict[tuple[int, ...], list[Family]]
    few = {(k,): list(_alone(space, k, margins[k], degrees, names[k])) for k in range(size)}
    waves = degrees / space.widths / [1 if axis.is_circle else 2 for axis in space.axes]
    too_fine = (waves[:, : len(ticks)] * ticks > 1 / SHORTEST_WAVE) & (degrees[:, : len(ticks)] > 2)
    resolved, subsets = ~too_fine.any(axis=1, keepdims=True), []
    for inputs in (own for n in range(size) for own in combinations(range(size), n + 1)):
        columns = np.flatnonzero(degrees[:, inputs].sum(axis=1) == degrees.sum(axis=1))
        line = np.eye(len(degrees))[:, columns[degrees[columns].sum(axis=1) <= 1]]
        _require_distinct(line.T @ gram @ line, [names[k] for k in inputs])
        if len(inputs) == 2 and all(margins[k] for k in inputs):
            few[inputs] = list(_in_plane(space, cells, inputs, columns, names))
        # A covariate with two values has no shapes but a slope.
        beyond = gram - gram @ line @ np.linalg.solve(line.T @ gram @ line, line.T @ gram)
        own = np.ix_(columns, columns)
        within = (family for key in few if set(key) <= set(inputs) for family in few[key])
        families = [
            *(_together(degrees[columns], inputs, names) if len(inputs) > 1 else ()),
            *(f._replace(terms=f.terms[columns]) for f in within),
        ]
        families = [f._replace(terms=_fewest(f.terms * resolved[columns])) for f in families]
        families = [
            family
            for family in families
            if (rough or not family.rough)
            if _square(family, beyond[own]) > COLLINEAR * _square(family, gram[own])
        ]
        penalty = DRIVER_PENALTY * sum(k >= space.moving for k in inputs)
        if families:
            name = ", ".join(names[k] for k in inputs)
            subsets.append(Subset(name, inputs, columns, Prior(line[columns], families), penalty))
    return SubsetPrior(subsets)


def _fewest(terms: Array) -> Array:
    """Terms that give the same prior, and are no more than the functions that they use."""
    used = terms.any(axis=1)
    if terms.shape[1] <= used.sum():
        return terms
    return np.eye(len(terms))[:, used] @ np.linalg.qr(terms[used].T).R.T


def _square(family: Family, gram: Array) -> float:
    return np.vdot(family.terms, gram @ family.terms)


def _require_distinct(gram: Array, names: list[str]) -> None:
    if np.linalg.cond(gram) > 1 / COLLINEAR:
        raise ValueError(
            f"Among {', '.join(names)}, one is a linear function of the rest, so their effects "
            "cannot be told apart. Leave one out. For a season, the data must cover most of it."
        )


def _weighted(name: str, sizes: Array, penalty: float, rough: bool = False) -> Family:
    """The family whose terms are the functions of the space, in these sizes, if not tiny."""
    return Family(name, np.diag(sizes * 1.0)[:, sizes > 1e-3 * sizes.max()], penalty, rough)


def _alone(
    space: Space, k: int, margin: Binned | None, degrees: Array, name: str
) -> Iterator[Family]:
    own, degree = degrees[:, k] == degrees.sum(axis=1), degrees[:, k]
    if margin is None:
        yield _weighted(f"second harmonic of {name}", own & (degree == 2), 6)
        for word, decay in DECAYS.items():
            sizes = (own & (degree > 1)) * decay**degree
            yield _weighted(f"{word} waves of {name}", sizes, 7, decay == max(DECAYS.values()))
        return
    basis = space.bases[k][:, space.terms[:, k]] * own / len(margin.knots)
    for kind, terms, penalty, rough in prior_on_line(margin.cells, margin.knots).families:
        yield Family(f"{kind} of {name}", basis.T @ terms, penalty + 1, rough)


def _together(degrees: Array, inputs: tuple[int, ...], names: Sequence[str]) -> Iterator[Family]:
    total, highest = degrees.sum(axis=1), degrees.max(axis=1)
    wavy, rough = ((total > 1) * DECAYS[word] ** total for word in ("wavy", "rough"))
    yield _weighted("quadratic", total == 2, 6)
    yield _weighted("cubic", (total == 2) | (total == 3), 6)
    yield _weighted("odd cubic", total == 3, 7)
    yield _weighted("wavy surface", wavy, 8)
    yield _weighted("rough surface", rough, 8, rough=True)
    yield _weighted("wavy sum", wavy * (total == highest), 8)
    for k in inputs:
        yield _weighted(f"slopes that vary with {names[k]}", wavy * (total - degrees[:, k] < 2), 8)


def _in_plane(
    space: Space, cells: SystemCells, pair: tuple[int, ...], columns: Array, names: Sequence[str]
) -> Iterator[Family]:
    """Shapes that need not follow the axes, in coordinates z in which the data are round."""
    x, count = cells.points[:, pair], cells.count
    grid = mesh([space.axes[k].knots[::2] for k in pair]) - np.average(x, axis=0, weights=count)
    covariance = np.cov(x.T, aweights=count, bias=True)
    size = np.sqrt(covariance.diagonal())
    variances, axes = np.linalg.eigh(covariance / np.outer(size, size))
    z = grid / size @ (axes / np.sqrt(variances)) @ axes.T

    # The space's functions stand in for each shape, most closely where the data are: the weight is
    # a bell of variance 5/2, wide enough to reach the outer bumps.
    first, second = (space.bases[k][::2, space.terms[columns, k]] for k in pair)
    design = (first[:, None] * second).reshape(len(z), -1)
    weighted = design.T * (np.exp(-np.sum(z**2, axis=1) / 5) + 1e-3)
    nearest = np.zeros((len(space.terms), len(z)))
    nearest[columns] = np.linalg.solve(weighted @ design, weighted)

    where = " and ".join(names[k] for k in pair)
    along, across = (_bumps(column, reach=3, count=13) for column in z.T)
    bells = (along[:, :, None] * across[:, None]).reshape(len(z), -1)
    yield Family(f"bumps of {where}", nearest @ bells, 6)
    for angle in np.pi * np.arange(8) / 8:  # a ridge is a function of one mixture of the two
        ridges = _bumps(z @ [np.cos(angle), np.sin(angle)], reach=2.8, count=8)
        yield Family(f"ridge at {np.degrees(angle):g}° of {where}", nearest @ ridges, 7)
