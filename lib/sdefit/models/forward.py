"""The law at time t from one start, by Kolmogorov's forward equation (chapter 10).

It is exp(t·G), for a birth-death approximation G. A few coarse solutions draw the grid to where the
mass goes, so a narrow ridge and a heavy tail are resolved alike. Nearly always one *fixed* grid
serves. But the chain cannot cross cells of width a at the speed b with less variance than |b|·a.
So for as long as the drift outruns the noise, the law goes in stages, on

- a *moving* grid, which follows the drift while the chain makes the noise alone; or
- a *refined* grid, where none can move: at a boundary, or where b changes abruptly.

If refining does not converge, that is an error, since the law would be too wide.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy

from ..arguments import Array
from ..projection.law import Section
from .generator import BirthDeath, Dynamics
from .grids import ENDS, FINEST, NEGLIGIBLE, bounds, lengths, middles, regrid, simpson, subdivided

COARSE_CELLS, FINE_CELLS, TIME_STEPS = 120, 400, 6
"""The cells of a coarse grid and of the final one, and the steps into which a time is cut."""

MOST_OUTSIDE = 1e-7
"""The mass that a grid may leave out."""

PECLET, MOST_ADVECTED = 0.25, 0.02
"""A grid may be fixed if |b|·a/σ² passes the first for at most that share of the time."""

STRAIN = 0.5
"""In a stage of a moving grid, the logarithms of a cell's width and of σ change by about this."""

MOST_STAGES = 200
"""They take about a second. Then a refined grid has to serve for all the time that is left."""

CONVERGED, UNCONVERGED = 1e-3, 1e-2
"""Refining ends once it moves the distribution function by less than the first.

If the finest grid still moves it by the second, which is three times its error, there is no law.
"""

WIDENING = np.outer(np.cumsum(1.5 ** np.arange(20)), [-1, 1])
"""Edges beyond the ends of a coarse grid, in end cells, in case the grid hid a way out."""

PART_WAY = 0.5 ** np.array([[1], [2], [4], [8]])
"""Edges on the way to a boundary, lest one long cell reach it though no path does."""

SCALES = np.geomspace(1e-8, 1e8, COARSE_CELLS // 2)
"""The first edges on either side of a start, in units of σ·√t + |b|·t."""


class Law(NamedTuple):
    """The `mass` at each of the `nodes`, and the `atoms` already absorbed at each end."""

    nodes: Array
    mass: Array
    atoms: Array = np.zeros(2)

    def on(self, nodes: Array, smoothly: bool = False) -> Array:
        """The mass that is not absorbed, moved to other nodes."""
        if len(self.nodes) == 1:
            place = np.interp(self.nodes[0], nodes, np.arange(len(nodes)))
            return np.maximum(1 - np.abs(np.arange(len(nodes)) - place), 0)
        edges, below = bounds(self.nodes), np.append(0, np.cumsum(self.mass))
        cuts = np.clip(middles(nodes), *edges[ENDS])
        if smoothly:  # straight lines would widen the law a little at every stage
            levels = scipy.interpolate.pchip_interpolate(edges, below, cuts)
        else:
            levels = np.interp(cuts, edges, below)
        return np.diff(levels, prepend=0, append=below[-1])


def solve(dynamics: Dynamics, x: float, t: float) -> Section:
    """The law of X_t given X_0 = x."""
    if (absorbed := np.equal(x, dynamics.support) & dynamics.absorbs).any():
        return Section(np.array([x, x]), np.zeros(2), absorbed.astype(float))
    law, least = Law(np.array([x]), np.ones(1)), FINEST * abs(x)
    with np.errstate(all="ignore"):
        speed, sigma = abs(dynamics.drift(law.nodes)[0]), abs(dynamics.volatility(law.nodes)[0])
        if speed == sigma == 0 and not dynamics.has_jumps:  # the path stays: a spike
            knots = np.clip(x + max(least, 1e-30) * np.array([-1, 1]), *dynamics.support)
            return Section(knots, np.full(2, 1 / np.ptp(knots)))
        # In a shorter time than this, a path moves by less than floating point can resolve.
        if t < (shortest := np.fmin(least / speed, (least / sigma) ** 2)) < np.inf:
            t = shortest
        method = _with_jumps if dynamics.has_jumps else _in_stages
        law = method(_short_of_explosion(dynamics, law, t), law, t)
        heights = law.mass / np.diff(bounds(law.nodes))
        return Section(law.nodes, heights, law.atoms * dynamics.absorbs)


def _short_of_explosion(dynamics: Dynamics, law: Law, t: float) -> Dynamics:
    """The dynamics, absorbed at any point of no return; an error if paths may well get there.

    By Itô's formula the logarithm of the offset y from x grows at the rate b/y − σ²/(2y²). The
    time left is the integral of its inverse, as in Feller's test for explosion.
    """
    if not dynamics.explosive:
        return dynamics
    x, ends = law.nodes[0], list(dynamics.support)
    distances = np.geomspace(1e-100, 1e100, 1000)
    instant = 1e-3 * t  # from a point of no return, a path explodes within this time
    for side in np.flatnonzero(np.isinf(ends)):
        y = np.sign(ends[side]) * distances
        push = dynamics.drift(x + y) / y
        # A little over ½, so that rounding cannot tip a rate of exactly 0, which does not explode.
        rate = push - 0.501 * (dynamics.volatility(x + y) / y) ** 2
        rate[np.maximum.accumulate(push == np.inf)] = np.inf  # past an overflow, ∞ − ∞ gives NaN
        times = np.log(distances[1] / distances[0]) / np.maximum(rate, 0)
        beyond = y[np.cumsum(times[::-1])[::-1] < instant]
        if len(beyond):
            ends[side] = x + beyond[0]
    if not (escapes := np.not_equal(ends, dynamics.support)).any():
        return replace(dynamics, explosive=False)
    held = replace(dynamics, support=(ends[0], ends[1]), absorbs=tuple(escapes | dynamics.absorbs))
    edges = lay_grid(held, law, t)[0]
    nodes, absorbing = nodes_of(edges), held.absorbing(edges)
    # Many small steps of the implicit scheme, as Padé's ripples would swamp so small a chance.
    mass = held.chain(nodes, absorbing).implicit_euler(law.on(nodes), t, steps=500)[-1]
    if (chance := (mass * absorbing)[ENDS] @ escapes) > 1e-4:  # the error of a cdf
        raise ValueError(
            f"No density was found for the start x = {x:g} and t = {t:g}: paths run off to "
            f"infinity by then, with a probability of about {chance:.1g}. Take a shorter time, or "
            "give a support that holds them."
        )
    return held


def _with_jumps(dynamics: Dynamics, law: Law, t: float) -> Law:
    """The law after a time t. Large jumps spread a path more than cells do, but some make none.

    No grid can move if jumps carry it to a boundary. Then, unless the cells blur a path by more
    than a jump moves it, the `calm` paths that make no jump are solved apart.
    """
    count = t * dynamics.jump_rates.sum()
    edges, visits = lay_grid(dynamics, law, t)
    blur = t * np.abs(dynamics.drift(visits.nodes)) * np.diff(edges)  # the variance that cells add
    squares = np.average(dynamics.jump_sizes(visits.nodes) ** 2, 1, dynamics.jump_rates)
    are_large = blur @ visits.mass < max(count, 1) * squares @ visits.mass / 20
    calm = np.exp(-count)
    most_advected = MOST_ADVECTED + (1 - calm) * are_large
    every = _advanced(dynamics, law, edges, t)
    if _advected(dynamics, visits) <= most_advected:
        return every
    is_near_boundary = np.abs(edges[ENDS] - dynamics.support).min() < np.ptp(edges) / 10
    if not (is_near_boundary and blur @ visits.mass < squares @ visits.mass):
        return _in_stages(dynamics, law, t, most_advected)
    continuous = replace(dynamics, jump_rates=np.zeros(0))
    blurred, sharp = _advanced(continuous, law, edges, t), _in_stages(continuous, law, t)
    jumped = Law(every.nodes, np.maximum(every.mass - calm * blurred.mass, 0))
    nodes = np.union1d(every.nodes, sharp.nodes)
    atoms = np.maximum(every.atoms + calm * (sharp.atoms - blurred.atoms), 0)
    return Law(nodes, jumped.on(nodes) + calm * sharp.on(nodes, smoothly=True).clip(0), atoms)


def _in_stages(dynamics: Dynamics, law: Law, t: float, most_advected: float = MOST_ADVECTED) -> Law:
    """The law after a time t: in stages, until a fixed grid serves for the rest."""
    left = stage = t
    for _ in range(MOST_STAGES):
        # While the law's own cells are too wide, there is no need to lay a grid to see it.
        may_be_fixed = len(law.nodes) == 1 or _advected(dynamics, law) <= most_advected
        if may_be_fixed and (last := _on_fixed_grid(dynamics, law, left, most_advected)):
            return last
        law, stage = _stage(dynamics, law, min(2 * stage, left), left, most_advected)
        if (left := left - stage) <= 0:
            return law
    return _on_refined_grid(dynamics, law, left)


def _stage(
    dynamics: Dynamics, law: Law, t: float, left: float, most_advected: float
) -> tuple[Law, float]:
    """The law after one stage, and its time: t if a moving or a fixed grid will do, or else less.

    Stages of a few cells would never get past what holds them up. So then a refined grid takes the
    law twice its own width further, in twice its `crossing` time.
    """
    noise = replace(dynamics, drift=np.zeros_like)
    crossing = np.ptp(law.nodes) / np.abs(dynamics.drift(law.nodes)).max()
    tries = 8 if dynamics.volatility(law.nodes).any() else 3  # none will do where σ vanishes
    for _ in range(tries):
        if t < min(crossing / 100, left):
            break
        edges = lay_grid(noise, law, t, moving=True)[0]
        longest = STRAIN / _strain_rate(dynamics, nodes_of(edges))
        if longest >= t / 4:  # else the grid is far wider than so short a stage needs
            t = min(t, longest)
            if (route := _flow(dynamics, edges, t)) is not None:
                return _on_moving_grid(noise, law, route, t), t
        if later := _on_fixed_grid(dynamics, law, t, most_advected):
            return later, t
        t = float(np.fmin(t / 4, np.fmax(longest, t / 64)))
    if len(law.nodes) == 1:  # for so short a time, the drift alone moves the start
        return law._replace(nodes=law.nodes + t * dynamics.drift(law.nodes)), t
    t = min(2 * crossing, left)
    return _on_refined_grid(dynamics, law, t), t


def lay_grid(dynamics: Dynamics, law: Law, t: float, *, moving: bool = False) -> tuple[Array, Law]:
    """Fine edges for the way from `law` to the law after a time t, and the time spent in each cell.

    Coarse grids follow each other until one resolves the law. None does at a pole, whose cell stays
    full, so the zooms have a limit.
    """
    most_zooms, fullest_cell = 30, 0.05
    via = np.interp([0.01, 0.5, 0.99], np.cumsum(law.mass) / law.mass.sum(), law.nodes)
    edges = _first_edges(dynamics, law.nodes, via[1:2], t)
    window = law.nodes[ENDS]
    for zoom in range(most_zooms):
        near_ends = dynamics.support + (window - dynamics.support) * PART_WAY
        edges = np.unique(np.append(edges, near_ends[near_ends < np.inf]).clip(*dynamics.support))
        nodes, absorbing = nodes_of(edges), dynamics.absorbing(edges)
        chain, start = dynamics.chain(nodes, absorbing), law.on(nodes)
        laws = chain.implicit_euler(start, _until_settled(chain, start, t), TIME_STEPS)
        # Of the absorbed mass, keep just enough for the grid to reach it.
        mass = np.maximum(laws[-1], 0) * ~absorbing
        mass = mass / (mass.sum() or 1) + np.minimum(laws[-1], 10 * NEGLIGIBLE) * absorbing
        length = _lengths(dynamics, edges)
        if not mass[length > 0].sum() > mass.sum() / 2:
            raise ValueError(
                f"No density was found for the start x = {via[1]:g} and t = {t:g}. Check that b "
                "and sigma are defined there and that sigma is not 0, or give another support."
            )
        outside = mass[(nodes < window[0]) | (nodes > window[1])].sum()
        is_resolved = zoom > 0 and outside < MOST_OUTSIDE and mass.max() < fullest_cell
        if is_resolved or zoom == most_zooms - 1:
            break
        edges = regrid(edges, mass, length, COARSE_CELLS, via)
        window = edges[ENDS]
        edges = np.append(edges, window + np.diff(edges)[ENDS] * WIDENING)
    # Jumps fill the matrix, whose cost then grows like the cube of the cells. A moving grid keeps
    # them all, since it carries a narrow peak beside the wide law of the jumps.
    edges = regrid(edges, mass, length, FINE_CELLS if chain.jumps is None or moving else 280, via)
    fine = nodes_of(edges)
    visits = Law(nodes, laws.sum(axis=0) * ~absorbing).on(fine)
    return edges, Law(fine, visits / (visits.sum() or 1))


def _first_edges(dynamics: Dynamics, nodes: Array, median: Array, t: float) -> Array:
    """Some of the nodes, and edges at all scales on either side."""
    reach = np.nansum(np.abs([dynamics.volatility(median) * t**0.5, dynamics.drift(median) * t]))
    size, (low, high) = abs(median[0]), dynamics.support
    # It is not 0, even where b and σ are, and not so large that they overflow.
    reach = min(max(reach, 1e-100), high - low, 1e20 * (1 + size))
    offsets = np.maximum(reach * SCALES, FINEST * size / FINE_CELLS)
    return np.concatenate([nodes[0] - offsets, nodes[2:-2:4], nodes[-1] + offsets])


def nodes_of(edges: Array) -> Array:
    """The middles of the cells; the end ones all but touch the ends, where b may be undefined."""
    nodes = middles(edges)
    nodes[ENDS] += (edges[ENDS] - nodes[ENDS]) * (1 - 1e-6)
    return nodes


def _lengths(dynamics: Dynamics, edges: Array) -> Array:
    """The cells' lengths, allowing that a drift to a point of no return also spreads the paths."""
    length = lengths(edges, dynamics.volatility)
    if not dynamics.explosive:
        return length
    y = middles(edges)
    push = np.maximum(dynamics.drift(y) * (y - np.median(y)), 0)
    return np.nan_to_num(length / np.sqrt(1 + push / dynamics.volatility(y) ** 2))


def _until_settled(chain: BirthDeath, mass: Array, t: float) -> float:
    """t, or the time of 10¹² moves: by then the law has settled, and rounding errors gather."""
    rates = chain.down + chain.up
    return min(t, 1e12 / min(np.sort(rates)[len(rates) // 2], mass @ rates))


def _advected(dynamics: Dynamics, law: Law) -> float:
    """The mass in cells that are too wide for the drift."""
    nodes, widths = law.nodes, np.diff(bounds(law.nodes))
    is_wide = np.abs(dynamics.drift(nodes)) * widths > PECLET * dynamics.volatility(nodes) ** 2
    room = np.minimum(nodes - dynamics.support[0], dynamics.support[1] - nodes)
    layer = 20  # cells beside a boundary: if σ vanishes there, they are too wide on any grid
    counts = room > layer * widths
    counts[layer:-layer] = True
    return law.mass[is_wide & counts].sum()


def _on_fixed_grid(dynamics: Dynamics, law: Law, t: float, most_advected: float) -> Law | None:
    """The law after a time t on a fixed grid; None if its cells would be too wide for the drift."""
    edges, visits = lay_grid(dynamics, law, t)
    if _advected(dynamics, visits) > most_advected:
        return None
    return _advanced(dynamics, law, edges, t)


def _on_refined_grid(dynamics: Dynamics, law: Law, t: float) -> Law:
    """The law after a time t on ever finer fixed grids, until two agree."""
    edges = lay_grid(dynamics, law, t)[0]
    finer = _advanced(dynamics, law, edges, t)
    for factor in (2,) if dynamics.has_jumps else (2, 4, 8):  # jumps fill the matrix
        coarser = finer
        finer = _advanced(dynamics, law, subdivided(edges, factor**2), t, TIME_STEPS * factor)
        differences = np.cumsum(finer.mass - coarser.on(finer.nodes))
        change = np.abs(differences + finer.atoms[0] - coarser.atoms[0]).max()
        if change < CONVERGED:
            break
    if not change < UNCONVERGED:
        raise ValueError(
            f"No density was found: near x = {np.average(law.nodes, weights=law.mass):g} the drift "
            "outruns the noise, and changes too abruptly or for too long for a grid to follow. "
            "Take a shorter time, a smoother b or a larger sigma, or simulate paths."
        )
    return finer


def _advanced(dynamics: Dynamics, law: Law, edges: Array, t: float, steps: int = TIME_STEPS) -> Law:
    """The law after a time t in these cells."""
    nodes, absorbing = nodes_of(edges), dynamics.absorbing(edges)
    chain, start = dynamics.chain(nodes, absorbing), law.on(nodes, smoothly=True)
    mass = np.maximum(chain.advance(start, _until_settled(chain, start, t), steps), 0)
    mass *= start.sum() / mass.sum()
    nodes[ENDS] = edges[ENDS]
    return Law(nodes, mass * ~absorbing, law.atoms + (mass * absorbing)[ENDS])


def _strain_rate(dynamics: Dynamics, nodes: Array) -> float:
    """The largest of |b′| and |b·σ′/σ|: how fast the flow changes a cell, or the noise in it."""
    b, sigma = dynamics.drift(nodes), np.abs(dynamics.volatility(nodes))
    changes = np.abs([np.diff(b), middles(b) * np.diff(sigma) / middles(sigma)])
    return (changes / np.diff(nodes)).max()


def _flow(dynamics: Dynamics, edges: Array, t: float) -> Array | None:
    """Where dy/ds = b(y) has taken the nodes at s = 0, t/2 and t; None unless it does so gently."""
    nodes, (low, high) = nodes_of(edges), dynamics.support

    def is_gentle(points: Array) -> bool:
        is_inside = low < points[0] and points[-1] < high and np.all(np.diff(points) > 0)
        return bool(is_inside and _strain_rate(dynamics, points) * t <= 2 * STRAIN)

    # Look ahead first, since at a step in b the solver would chatter for ever.
    ahead = np.append(edges, nodes + t * dynamics.drift(nodes))
    if not is_gentle(np.linspace(ahead.min(), ahead.max())):
        return None
    moves = scipy.integrate.solve_ivp(
        lambda _, move: dynamics.drift(np.clip(nodes + move, low, high)),
        (0, t),
        np.zeros(len(nodes)),
        "DOP853",
        t_eval=[0, t / 2, t],
        first_step=t,
        rtol=FINEST / 100,
        atol=np.diff(edges) / 100,
    )
    return nodes + moves.y.T if moves.success and all(map(is_gentle, nodes + moves.y.T)) else None


def _on_moving_grid(noise: Dynamics, law: Law, route: Array, t: float) -> Law:
    """The law after a time t on moving nodes, with the rates averaged by Simpson's rule."""
    chains = [noise.chain(nodes) for nodes in route]
    means = [np.tensordot(simpson(2), rates, 1) for rates in zip(*chains) if rates[0] is not None]
    mass = BirthDeath(*means).advance(law.on(route[0], smoothly=True), t, TIME_STEPS)
    return Law(route[-1], np.maximum(mass, 0), law.atoms)
