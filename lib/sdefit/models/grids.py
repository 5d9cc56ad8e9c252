"""Grids that are fine where a law has its mass (chapter 10)."""

import numpy as np

from ..arguments import Array, Function

ENDS = np.array([0, -1])
"""The index of an array's first and last entries."""

NEGLIGIBLE = 1e-13
"""A cell with less mass than this needs no grid."""

DENSITY_POWER = 0.2
"""Cells crowd like this power of the density, which resolves a normal law to 7 deviations."""

FINEST = 1e-11
"""A distance, relative to the state, that floating point can still cut into many cells."""


def middles(points: Array) -> Array:
    return (points[1:] + points[:-1]) / 2


def bounds(nodes: Array) -> Array:
    """The edges of the stretch that is nearest to each node."""
    return np.concatenate([nodes[:1], middles(nodes), nodes[-1:]])


def subdivided(points: Array, parts: int) -> Array:
    """The points, with each gap cut into so many equal parts."""
    places = np.arange((len(points) - 1) * parts + 1) / parts
    return np.interp(places, np.arange(len(points)), points)


def simpson(intervals: int) -> Array:
    """Simpson's weights for a mean over an even number of equal intervals."""
    return np.array([1, *[4, 2] * (intervals // 2 - 1), 4, 1]) / (3 * intervals)


def lengths(edges: Array, volatility: Function) -> Array:
    """The widths of the cells after Lamperti's transform, which makes σ equal to 1."""
    length = np.diff(edges) / np.abs(volatility(middles(edges)))
    return np.where(np.isfinite(length), length, 0)


def equal_parts(edges: Array, weight: Array, cells: int) -> Array:
    """The edges of so many cells of equal weight, over the stretch that has any."""
    first, last = np.flatnonzero(weight)[ENDS]
    level = np.append(0, np.cumsum(weight[first : last + 1]))
    return np.interp(np.linspace(0, level[-1], cells + 1), level, edges[first : last + 2])


def regrid(edges: Array, mass: Array, length: Array, cells: int, via: Array) -> Array:
    """New edges for a law with this `mass` in cells of this `length`, which came from `via`.

    Four monitor functions share the cells, in the ratio 4 : 2 : 1 : 2.

    density
        Cells follow a low power of the density, to resolve each peak and its tails.
    route
        They cover the valleys between the peaks and `via`, which set how fast mass moves.
    mass
        None holds much mass, even at a pole.
    octaves
        Where σ is huge a short cell may still be too wide to take a mean over, so each doubling
        of the distance from the median gets some.
    """
    height = np.where((mass > NEGLIGIBLE) & (length > 0), mass / length, 0) ** DENSITY_POWER
    height = np.convolve(height, [0.25, 0.5, 0.25], "same")  # a peak may spill into the next cell
    route = height.copy()
    route[np.searchsorted(edges[1:-1], via)] = height.max()
    route = np.minimum(np.maximum.accumulate(route), np.maximum.accumulate(route[::-1])[::-1])
    lower, median, upper = np.interp([0.1, 0.5, 0.9], np.cumsum(mass), edges[1:])
    octaves = np.diff(np.arcsinh((edges - median) / max(upper - lower, np.diff(edges).min())))
    monitors = [(4, length * height), (2, length * route), (1, mass), (2, octaves)]
    kept = route > 0
    weight = kept * sum(share * monitor / (monitor @ kept) for share, monitor in monitors)
    return np.unique(equal_parts(edges, weight, cells))
