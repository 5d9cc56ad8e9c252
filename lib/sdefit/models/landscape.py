"""The long run: stationary laws, fixed points and passage times (chapters 6, 14).

The scale density is s = exp(−∫2b/σ²), and the speed density m = 1/(σ²·s). Both go in logarithms.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy

from ..arguments import Array, Function
from .base import NoStationaryLaw, refuse_absorption
from .forward import Law, lay_grid, solve
from .generator import Dynamics
from .grids import ENDS, FINEST, NEGLIGIBLE, equal_parts, lengths, middles, regrid

DISTANCES = np.geomspace(1e-60, 1e60, 1201)
"""The distances from each landmark and each boundary at which the whole support is scanned."""

MOST_AT_AN_END = 1e-5
"""An integral diverges if the scan's last cell holds more of it; ∫dx/x puts 10⁻³ there."""

GRID_CELLS = 2000
"""The cells over which s and m are integrated, or in which a zero of b is sought."""


class FixedPoint(NamedTuple):
    """A `state` at which b changes sign. It `attracts` if b falls through 0 there."""

    state: float
    attracts: bool


def scan(dynamics: Dynamics) -> Array:
    """Points inside the support, in geometric steps away from its ends and outer landmarks."""
    low, high = dynamics.support
    points = [dynamics.landmarks]
    for centre in {low, high, *dynamics.landmarks[ENDS]} - {-np.inf, np.inf}:
        reach = DISTANCES[np.searchsorted(DISTANCES, FINEST * abs(centre)) :]
        points += [centre - reach, centre + reach]
    grid = np.unique(np.concatenate(points))
    return grid[(grid > low) & (grid < high)]


def log_speed(dynamics: Dynamics, grid: Array, origin: float) -> Array:
    """log m on an increasing grid, by Simpson's rule outwards from `origin`; −∞ if undefined."""
    slope, between = (
        2 * dynamics.drift(y) / dynamics.volatility(y) ** 2 for y in (grid, middles(grid))
    )
    rises = (middles(slope) + 2 * between) / 3 * np.diff(grid)
    rises[np.isnan(rises)] = 0
    k = min(int(np.searchsorted(grid, origin)), len(rises))
    integral = np.r_[-np.cumsum(rises[:k][::-1])[::-1], 0, np.cumsum(rises[k:])]
    result = integral - 2 * np.log(np.abs(dynamics.volatility(grid)))
    return np.where(np.isnan(result + slope * 0) & (result != np.inf), -np.inf, result)


def log_areas(grid: Array, logs: Array) -> Array:
    """The log of ∫exp(logs) over each cell. It is exact for straight `logs`, however steep."""
    mean_over_highest = scipy.special.exprel(-np.abs(np.diff(logs)))
    areas = np.maximum(logs[1:], logs[:-1]) + np.log(np.diff(grid) * mean_over_highest)
    return np.where(np.isnan(areas), -np.inf, areas)


def speed_grid(dynamics: Dynamics, open_ends: Array) -> tuple[Array, float, float] | None:
    """A grid that holds m, its median and a long run's time; None if ∫m diverges at an open end.

    The long run is a million times what the noise needs to cross the middle half of m.
    """
    grid = coarse = scan(dynamics)
    # From a boundary where σ vanishes, the integral in m would start too large to keep any digits.
    median = np.median(dynamics.landmarks)
    median = np.median(grid) if median in dynamics.support else median
    for zoom in range(3):  # each grid is drawn to the mass that the last one found
        logs = log_speed(dynamics, grid, median)
        areas = log_areas(grid, logs)
        mass = np.exp(areas - np.logaddexp.reduce(areas))
        if zoom == 0:
            # σ may vanish at 0 without that being declared an end.
            at_zero = mass[middles(np.abs(grid)) < DISTANCES[1]].sum()
            if logs.max() == np.inf or not mass[open_ends].sum() + at_zero < MOST_AT_AN_END:
                return None
        lower, median, upper = np.interp([0.25, 0.5, 0.75], np.cumsum(mass), grid[1:])
        grid = regrid(grid, mass, lengths(grid, dynamics.volatility), GRID_CELLS, np.zeros(0))
    # Beside a pole one cell spans many decades, which the scan's points divide.
    grid = np.union1d(grid, coarse[(coarse > grid[0]) & (coarse < grid[-1])])
    return grid, median, 1e6 * ((upper - lower) / dynamics.volatility(np.r_[median])[0]) ** 2


def stationary_law(dynamics: Dynamics) -> tuple[Array, Array]:
    """A grid that holds the stationary law, and its density there.

    It is m/∫m. With jumps it is the transition law after a long time.
    """
    refuse_absorption(np.compress(dynamics.absorbs, dynamics.support).tolist())
    with np.errstate(all="ignore"):
        if (found := speed_grid(dynamics.diffusion_approximation(), ENDS)) is None:
            raise NoStationaryLaw(
                "This diffusion has no stationary law: its speed density does not have a finite "
                "integral, so paths run off or collapse onto a boundary. To simulate it, give "
                "start=."
            )
        grid, median, long_run = found
        if dynamics.has_jumps:
            return solve(dynamics, median, long_run)[:2]
        logs = log_speed(dynamics, grid, median)
        return grid, np.exp(logs - np.logaddexp.reduce(log_areas(grid, logs)))


def stationary_nodes(dynamics: Dynamics, grid: Array, density: Array) -> Array:
    """A few hundred points that resolve the stationary `density` on the `grid`."""
    mass = middles(density) * np.diff(grid)
    with np.errstate(all="ignore"):
        length = lengths(grid, dynamics.volatility)
    return middles(equal_parts(grid, length * (mass > NEGLIGIBLE), 300))


def spectral_gap(dynamics: Dynamics, nodes: Array) -> float:
    """The slowest rate of decay under the generator, which is symmetric unless there are jumps."""
    chain = dynamics.chain(nodes)
    if chain.jumps is not None:
        return float(np.sort(-np.linalg.eigvals(chain.matrix()).real)[1])
    beside = np.sqrt(chain.up[:-1] * chain.down[1:])
    return float(scipy.linalg.eigvalsh_tridiagonal(chain.down + chain.up, beside, "i", (1, 1))[0])


def potential(dynamics: Dynamics, grid: Array, density: Array, x: Array) -> Array:
    """log(max π/π(x)), for the stationary `density` on the `grid`."""
    with np.errstate(all="ignore"):
        if dynamics.has_jumps:
            return np.log(density.max() / np.interp(x, grid, density, left=0, right=0))
        is_inside = np.isfinite(x) & (x >= dynamics.support[0]) & (x <= dynamics.support[1])
        # The grid ends with the mass. Beyond it, the scan keeps the steps of the integral short.
        points = np.unique(np.r_[grid, x[is_inside], scan(dynamics)])
        mode = grid[np.argmax(density)]
        logs = log_speed(dynamics, points, mode)
        depth = np.maximum(np.interp(mode, points, logs) - np.interp(x, points, logs), 0)
        return np.where(is_inside | np.isnan(x), depth, np.inf)[()]


def zeros(drift: Function, grid: Array, most: int = 100) -> list[FixedPoint]:
    """The places where b changes sign between points of the grid, poles apart.

    More than `most` mean that b oscillates for ever, and that the grid has missed some.
    """
    with np.errstate(all="ignore"):
        b = drift(grid)
        grid, b = grid[b != 0], b[b != 0]
        changes = np.flatnonzero(np.sign(b[:-1]) * np.sign(b[1:]) < 0)
        if len(changes) > most:
            raise ValueError(f"b changes sign over {most} times. Give within=(low, high).")
        found = []
        for k in changes:
            low, high = grid[k : k + 2]
            state = scipy.optimize.brentq(drift, low, high, xtol=FINEST * (high - low))
            if abs(drift(np.asarray(state))) <= np.abs(b[k : k + 2]).min():
                found.append(FixedPoint(state, bool(b[k] > 0)))
    return found


def passage_time(dynamics: Dynamics, start: float, target: float) -> float:
    """T(start) = 2·∫ s(y)·∫ m(z) dz dy: y from start to target, z from the far end to y.

    With jumps, T solves G·T = −1 short of the target, and is 0 at it and beyond.
    """
    if start == target:
        return 0.0
    far = int(start > target)
    if dynamics.absorbs[far]:
        return np.inf
    end, onwards = dynamics.support[far], slice(None, None, -1 if far else 1)
    low, high = sorted([end, target])
    landmarks = np.unique(np.clip(np.append(dynamics.landmarks, start), low, high))
    behind = replace(dynamics, support=(low, high), absorbs=(False, False), landmarks=landmarks)
    with np.errstate(all="ignore"):
        # Without jumps, only what lies behind the start needs a search.
        searched = replace(behind, support=(min(end, start), max(end, start)))
        if dynamics.has_jumps or start == end:
            searched = behind
        if (found := speed_grid(searched.diffusion_approximation(), ENDS[[far]])) is None:
            return np.inf
        # σ may vanish at a boundary, and then the time to reach it may diverge.
        is_singular = target in dynamics.support and not dynamics.volatility(np.r_[target])[0] > 0
        if dynamics.has_jumps:
            if is_singular:
                return np.inf
            return _passage_with_jumps(behind, start, target, long_run=found[2])
        grid = np.r_[found[0], np.linspace(start, target, GRID_CELLS)]
        if is_singular:
            near = scan(behind)
            grid = np.r_[grid[grid != target], near[(near - start) * (target - start) > 0]]
        grid = np.unique(grid)
        grid = grid[dynamics.volatility(grid) != 0]
        logs = log_speed(dynamics, grid, start)
        held = np.logaddexp.accumulate(np.append(-np.inf, log_areas(grid, logs)[onwards]))[onwards]
        integrand = held - logs - 2 * np.log(np.abs(dynamics.volatility(grid)))
        is_ahead = (middles(grid) - start) * (target - start) > 0
        times = 2 * np.exp(log_areas(grid, integrand))[is_ahead][onwards]
        return np.inf if is_singular and times[-1] > MOST_AT_AN_END * times.sum() else times.sum()


def _passage_with_jumps(behind: Dynamics, start: float, target: float, long_run: float) -> float:
    nodes = lay_grid(behind, Law(np.array([start]), np.ones(1)), long_run)[1].nodes
    way = np.linspace(start, target, 300)  # far fewer than GRID_CELLS: jumps fill the matrix
    # The grid of the long run may be coarse near the target, or end short of it.
    apart = np.abs(nodes - np.clip(nodes, way.min(), way.max())) > abs(way[1] - way[0]) / 2
    nodes = np.unique(np.r_[nodes[apart], way])
    waiting = nodes != target
    generator = behind.chain(nodes, ~waiting).matrix()[np.ix_(waiting, waiting)]
    times = np.linalg.solve(generator, -np.ones(len(generator)))
    return float(np.interp(start, nodes[waiting], times))
