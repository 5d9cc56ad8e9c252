"""Products of lines and circles, and functions on them (chapter 15)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy
from numpy.polynomial.legendre import legvander
from numpy.typing import ArrayLike

from ..arguments import Array
from ..data.dataset import wrapped
from ..data.tables import as_pandas, is_pandas
from .grids import middles

FUNCTIONS = {1: 31, 2: 31, 3: 21}
CROSS = {1: 31, 2: 50, 3: 28}
"""By the number of axes: the functions on each; and the most that their ranks multiply to.

That keeps about 200 products. Saved fits hold coefficients in this layout, so it must not change.
"""

ARC = 0.5
"""An angle that keeps to this share of a turn is fitted on that arc, which resolves it better.

Its paths may then pass the seam, as from 359 to 361.
"""

NODES = {1: 257, 2: 65, 3: 25}
"""By the number of axes: the nodes along each, in the tables that paths and the filter read."""


@dataclass(frozen=True, eq=False)
class Axis:
    """A line with these knots, or a circle on which the last knot is the first again.

    An angle that keeps to a short arc is a line with a `period`.
    """

    knots: Array
    period: float | None = None

    @cached_property
    def is_circle(self) -> bool:
        return bool(self.period and np.ptp(self.knots) > self.period * (1 + ARC) / 2)

    def wrapped(self, x: Array) -> Array:
        """The same angle, within half a turn of the middle of the knots."""
        if not self.period:
            return x
        low = self.knots[0] - (self.period - np.ptp(self.knots)) / 2
        return low + (x - low) % self.period

    def inside(self, x: Array) -> Array:
        """The nearest point within the knots."""
        return np.minimum(np.maximum(self.wrapped(x), self.knots[0]), self.knots[-1])

    def share(self, x: Array) -> Array:
        """From 0 to 1 along the knots, which are close where the data are."""
        return np.interp(self.inside(x), self.knots, np.linspace(0, 1, len(self.knots)))

    def spaced(self, count: int) -> Array:
        """So many points from the first knot to the last, spaced as the knots are."""
        return np.interp(np.linspace(0, 1, count), np.linspace(0, 1, len(self.knots)), self.knots)

    def degrees(self, count: int) -> np.ndarray:
        """Of the first functions: a polynomial's degree, or a wave's frequency."""
        return (np.arange(count) + 1) // 2 if self.is_circle else np.arange(count)

    def basis(self, count: int) -> Array:
        """Functions at the knots, smoothest first and with mean square 1.

        On a circle they are waves. On a line they span the cubics, and then cosines.
        """
        angle, k = np.linspace(0, np.pi, len(self.knots))[:, None], np.arange(count)
        if self.is_circle:
            waves = np.cos(2 * angle * self.degrees(count) - np.pi / 2 * ((k > 0) & (k % 2 == 0)))
            waves[-1] = waves[0]
            return waves * np.sqrt(1 + (k > 0))
        unit = 2 * (self.knots - self.knots[0]) / np.ptp(self.knots) - 1
        # After the cubics, each cosine has the symmetry of the power that it stands in for.
        frequencies = k[: count - 4] + 1 + (-1) ** k[: count - 4]
        q, r = np.linalg.qr(np.hstack([legvander(unit, 3), np.cos(angle * frequencies)]))
        return q * np.sign(r.diagonal()) * np.sqrt(len(q))


@dataclass(frozen=True, eq=False)
class Space:
    """A product of axes. The first `moving` are coordinates, and the rest only drive those.

    A function on it is a sum of products, of one function of each axis. Products that are rough
    along several axes at once are left out, which keeps a few hundred: a hyperbolic cross.
    """

    axes: tuple[Axis, ...]
    moving: int
    names: tuple[str, ...] = ()
    levels: tuple[str, ...] = ()

    def coded(self, driver: Any) -> Array:
        """A user's driver as numbers. A covariate that was text has its `levels` at 0, 1, …."""
        if (values := np.asarray(driver)).dtype.kind not in "OU" or not self.levels:
            return values
        if not np.isin(values, self.levels).all():
            raise ValueError(f"The covariate takes the values {self.levels}, not {driver!r}.")
        return np.searchsorted(self.levels, values.astype(str))

    @cached_property
    def bases(self) -> list[Array]:
        return [axis.basis(FUNCTIONS[len(self.axes)]) for axis in self.axes]

    @cached_property
    def terms(self) -> np.ndarray:
        """For each coefficient, the number of its function on each axis."""
        count, size = FUNCTIONS[len(self.axes)], len(self.axes)
        terms = np.indices([count] * size).reshape(size, -1)
        ranks = [1 + a.degrees(count)[j] * (1 + a.is_circle / 2) for a, j in zip(self.axes, terms)]
        return terms.T[np.prod(ranks, axis=0) <= CROSS[size]]

    @cached_property
    def _splines(self) -> list[Any]:
        return [
            scipy.interpolate.CubicSpline(
                axis.knots, basis, bc_type="periodic" if axis.is_circle else "not-a-knot"
            )
            for axis, basis in zip(self.axes, self.bases)
        ]

    def _along(self, number: int, x: Array) -> Array:
        """The functions of one axis, which go on straight beyond the ends of a line."""
        axis, spline = self.axes[number], self._splines[number]
        inside = axis.inside(x)
        values, beyond = spline(inside), wrapped(x - inside, axis.period)
        values[beyond != 0] += spline(inside[beyond != 0], 1) * beyond[beyond != 0, None]
        return values

    def design(self, points: Array, spreads: Sequence[Array] = ()) -> Array:
        """The matrix that takes coefficients to values at the points, which are its rows.

        Along the first axes, values may be averaged over normal laws with these `spreads`.
        """
        design = np.ones((len(points), len(self.terms)))
        for number, x in enumerate(points.T):
            values = self._along(number, x)
            for shift in np.sqrt(3) * np.array(spreads[number : number + 1]):  # Gauss's rule
                values = (4 * values + sum(self._along(number, x + s) for s in (shift, -shift))) / 6
            design *= values.take(self.terms[:, number], axis=1)
        return design

    def sums(self, points: Array, coefficients: Array) -> Array:
        """design(points) @ coefficients, a block of points at a time."""
        rows = 2048  # so that a block of the design matrix takes a few megabytes
        blocks = np.array_split(points, len(points) // rows + 1)
        return np.concatenate([self.design(block) @ coefficients for block in blocks])

    @cached_property
    def widths(self) -> Array:
        return np.array([np.ptp(axis.knots) for axis in self.axes])

    @cached_property
    def clock(self) -> Array:
        """The speed of each input that is not left to the model: 1 for the time of a season."""
        return np.array([float(a.is_circle and k >= self.moving) for k, a in enumerate(self.axes)])

    @property
    def driver_names(self) -> list[str]:
        return ["t" if axis.is_circle else "u" for axis in self.axes[self.moving :]]

    def states(self, x: Any) -> tuple[Array, tuple[int, ...]]:
        """A user's states as rows, and the shape in which they stood."""
        x = as_pandas(x)
        if is_pandas(x) and self.moving > 1:  # labels, where they are the fit's own, give the order
            labels = {str(label): label for label in x.keys()}  # noqa: SIM118
            if self.names and set(own := self.names[: self.moving]) <= set(labels):
                x = x[[labels[name] for name in own]]
        states = np.asarray(x, dtype=float)
        if self.moving > 1 and states.shape[-1:] != (self.moving,):
            raise ValueError(
                f"Give states with their {self.moving} coordinates along the last axis, not of "
                f"shape {states.shape}: for arrays x and y, np.stack([x, y], axis=-1)."
            )
        return states.reshape(-1, self.moving), states.shape[: states.ndim - (self.moving > 1)]

    def rows(self, x: ArrayLike, drivers: Sequence[ArrayLike]) -> tuple[Array, tuple[int, ...]]:
        """A user's states and drivers, broadcast to rows of inputs, and their shape."""
        if len(drivers) != len(names := self.driver_names):
            meanings = {"t": "the time t", "u": "the covariate u"}
            wanted = " and ".join(meanings[name] for name in names) or "nothing"
            raise ValueError(f"This model takes {wanted} after any states; {len(drivers)} given.")
        states, shape = self.states(x)
        columns = np.broadcast_arrays(
            *states.T.reshape(self.moving, *shape), *map(self.coded, drivers)
        )
        return np.array(columns, dtype=float).reshape(len(columns), -1).T, columns[0].shape

    def shaped(self, rows: Array, shape: tuple[int, ...]) -> Array:
        """Rows of coordinates in the shape of a user's states."""
        return rows.reshape(shape + (self.moving,) * (self.moving > 1))[()]

    def drivers(self, times: Array, covariate: ArrayLike | None, paths: int) -> Array:
        """The paths × times × drivers array for a simulation."""
        if (covariate is None) == ("u" in self.driver_names):
            raise ValueError("Give covariate= for a model that was fitted with one, and only then.")
        given = np.asarray(0 if covariate is None else self.coded(covariate), dtype=float)
        if given.shape not in ((), (len(times),), (paths, 1), (paths, len(times))):
            raise ValueError(
                f"covariate must be a number, or have the shape {(len(times),)}, {(paths, 1)} or "
                f"{(paths, len(times))}, not {given.shape}."
            )
        drivers = np.empty((paths, len(times), len(self.driver_names)))
        for k, name in enumerate(self.driver_names):
            drivers[..., k] = times if name == "t" else given
        if not np.isfinite(drivers).all():
            raise ValueError("at and covariate must be finite numbers.")
        return drivers

    def inside(self, points: Array) -> Array:
        """The nearest points within the knots."""
        return np.array([axis.inside(x) for axis, x in zip(self.axes, points.T)]).T

    def contains(self, points: Array) -> np.ndarray:
        """Whether each point lies within the knots of every axis, but for rounding."""
        beyond = np.abs(self.wrapped(points) - self.inside(points))
        return np.all(beyond <= 1e-9 * self.widths, axis=1)

    def wrapped(self, states: Array) -> Array:
        """The states, with each angle about its knots."""
        columns = zip(self.axes, np.moveaxis(states, -1, 0))
        return np.stack([axis.wrapped(x) for axis, x in columns], axis=-1)

    def difference(self, points: Array, origins: Array) -> Array:
        """points − origins in the coordinates, the short way round a circle."""
        axes, moves = self.axes[: self.moving], (points - origins).T
        return np.array([wrapped(move, axis.period) for axis, move in zip(axes, moves)]).T

    @cached_property
    def grid(self) -> list[Array]:
        """The nodes of a table along each axis."""
        return [axis.spaced(NODES[len(self.axes)]) for axis in self.axes]

    @cached_property
    def nodes(self) -> Array:
        return mesh(self.grid)

    def nearest(self, points: Array) -> np.ndarray:
        """The node nearest to each point, which is inside."""
        node = 0
        for x, nodes, search in zip(points.T, self.grid, self._searches):
            node = node * len(nodes) + search(x)
        return np.asarray(node)

    @cached_property
    def _searches(self) -> list["BucketSearch"]:
        return [BucketSearch(middles(nodes)) for nodes in self.grid]

    def at_nodes(self, coefficients: Array) -> Array:
        """The nodes × functions array of values, for one row of coefficients a function."""
        values = np.zeros((*(basis.shape[1] for basis in self.bases), len(coefficients)))
        values[tuple(self.terms.T)] = coefficients.T
        for number, nodes in enumerate(self.grid):
            along = np.tensordot(self._along(number, nodes), values, (1, number))
            values = np.moveaxis(along, 0, number)
        return values.reshape(len(self.nodes), -1)


def mesh(grid: Sequence[Array]) -> Array:
    """All points that have one entry from each array, as rows."""
    return np.stack(np.meshgrid(*grid, indexing="ij"), axis=-1).reshape(-1, len(grid))


class BucketSearch:
    """`cuts.searchsorted`, read from equal `buckets`, so that it seldom needs a binary search."""

    def __init__(self, cuts: Array, buckets: int = 2**13) -> None:
        self.cuts, self.scale = cuts, buckets / np.ptp(cuts)
        occupied = self._bucket(cuts)
        self.answers = occupied.searchsorted(np.arange(occupied[-1] + 1))
        self.answers[occupied] = -1  # the answer changes within these

    def _bucket(self, x: Array) -> np.ndarray:
        with np.errstate(invalid="ignore"):  # NaN lands in an end bucket, which is searched
            return ((x - self.cuts[0]) * self.scale).astype(np.intp)

    def __call__(self, x: Array) -> np.ndarray:
        if len(x) < 500:  # too few to repay the overhead
            return self.cuts.searchsorted(x)
        found = self.answers.take(self._bucket(x), mode="clip")
        unsure = np.flatnonzero(found < 0)
        found[unsure] = self.cuts.searchsorted(x[unsure])
        return found


class Table:
    """Functions that are quick to read: the tangent plane at the nearest node of a space.

    `values` has a row for each function, which runs through the nodes once for each layer.
    """

    def __init__(self, space: Space, values: Array) -> None:
        shaped = values.reshape(len(values), -1, *map(len, space.grid))
        slopes = [np.gradient(shaped, x, axis=k, edge_order=2) for k, x in enumerate(space.grid, 2)]
        self.space, self.values = space, np.ascontiguousarray(values)
        self.slopes = np.stack(slopes, axis=1).reshape(len(values), len(slopes), -1)

    def __call__(
        self, points: Array, count: int | None = None, layer: Array | int = 0
    ) -> tuple[Array, Array, Array]:
        """Of the first `count` functions, at points inside: values, gradients, and the entries."""
        node = self.space.nearest(points)
        entry = node + len(self.space.nodes) * layer
        offsets = np.ascontiguousarray((points - self.space.nodes.take(node, axis=0)).T)
        slopes = self.slopes[:count].take(entry, axis=2)
        values = self.values[:count].take(entry, axis=1) + np.einsum("fan,an->fn", slopes, offsets)
        return values, slopes, entry
