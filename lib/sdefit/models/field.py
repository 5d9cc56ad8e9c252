"""A system made of plain arrays, with a rule for what lies away from the data (chapter 15)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy

from ..arguments import Array, ReadOnly
from .base import Jumps
from .space import Space, Table
from .system import SystemModel

NEAR_DATA = 0.15
"""A point is near the data within this distance of a cell, in shares of each axis."""


@dataclass(frozen=True, eq=False)
class Cover:
    """Where the data lie: the mean inputs of each cell, and its number of steps."""

    space: Space
    points: Array
    counts: Array

    def shares(self, points: Array) -> Array:
        """The points, with each axis running from 0 to 1."""
        return np.transpose([axis.share(x) for axis, x in zip(self.space.axes, points.T)])

    def _nearest(self, points: Array) -> tuple[Array, np.ndarray]:
        """For each node of the space, the distance to the nearest of the points, and its place."""
        # The tree wraps every axis. Shares of a line stop at 1, so in a box of 3 they never do.
        box = [1 if axis.is_circle else 3 for axis in self.space.axes]
        # Points may be equally near. A slant settles which is taken, where rounding would.
        nodes = self.shares(self.space.nodes) + 1e-6 * np.sqrt([2, 3, 5][: len(box)])
        return scipy.spatial.KDTree(self.shares(points) % box, boxsize=box).query(nodes % box)

    @cached_property
    def is_near(self) -> np.ndarray:
        """Whether each node is near the data."""
        reach = max(NEAR_DATA, self.counts.sum() ** (-1 / len(self.space.axes)))
        return self._nearest(self.points)[0] < reach

    @cached_property
    def source(self) -> np.ndarray:
        """For each node, the nearest that is near the data."""
        return np.flatnonzero(self.is_near)[self._nearest(self.space.nodes[self.is_near])[1]]

    def holds(self, points: Array) -> np.ndarray:
        """Whether each point is near the data, and within their range on every line."""
        is_near = self.is_near[self.space.nearest(self.space.inside(points))]
        return is_near & self.space.contains(points)


def correlations(zeta: Array, d: int) -> Array:
    """Positive definite matrices, from artanh(correlation) in a column for each pair."""
    matrices = np.zeros((len(zeta), d, d))
    matrices[:, *np.triu_indices(d, 1)] = np.tanh(zeta)
    matrices += matrices.swapaxes(1, 2)
    least = 1e-6  # the least eigenvalue: three correlations that were fitted apart need not agree
    large = np.abs(np.tanh(zeta)).sum(axis=1) > 1 - least
    lowest = np.linalg.eigvalsh(matrices[large])[:, :1, None]
    matrices[large] /= np.maximum(-lowest / (1 - least), 1)
    return np.eye(d) + matrices


@dataclass(frozen=True, eq=False, repr=False)
class Field(SystemModel, ReadOnly):
    """The system whose b, g = log σ² and ζ = artanh(correlation) have these rows of coefficients.

    Away from the data, σ is as at the nearest point that they cover, and b goes on from there with
    its mean slope over the data. Any growth in that slope is taken out, so that no path explodes.
    A covariate beyond its observed range acts as the nearest observed value. A coordinate with a
    sign in `signs` keeps it, and a jump is one of the observed moves (chapter 15). One
    coordinate on a line may be `absorbed_at` up to two levels, one on either side of the data.

    A subclass may override `drift`, `volatility` and `covariance`: nothing here reads them.
    """

    cover: Cover
    b: Array
    g: Array
    zeta: Array
    signs: Array
    jumps: Jumps = Jumps()
    absorbed_at: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if np.isfinite(self._levels).any() and (self.dimension > 1 or self.space.axes[0].period):
            raise ValueError("absorbed_at is for one coordinate on a line.")

    @classmethod
    def of(cls, cover: Cover, coefficients: Array | Sequence[Array], signs: Array) -> "Field":
        """From a row for each b, then each g, then each ζ."""
        b, g, zeta = np.split(np.array(coefficients), [len(signs), 2 * len(signs)])
        return cls(cover, b, g, zeta, signs)

    def perturbed(self, errors: Array | Sequence[Array], jumps: Jumps) -> "Field":
        """The plain model with these jumps, and `errors` added to its `coefficients`."""
        field = Field.of(self.cover, self.coefficients + errors, self.signs)
        return replace(field, jumps=jumps, absorbed_at=self.absorbed_at)

    @property
    def space(self) -> Space:  # type: ignore[override]
        return self.cover.space

    @cached_property
    def coefficients(self) -> Array:
        """A row for each b, then each g, then each ζ."""
        return np.vstack([self.b, self.g, self.zeta])

    @property
    def _usual(self) -> tuple[Array, Array]:
        return self.cover.points, self.cover.counts

    def _is_known(self, points: Array) -> np.ndarray:
        return self.cover.holds(points)

    @cached_property
    def _tables(self) -> tuple[Table, Array]:
        """b and σ at the nodes, and the slope of b beyond the data."""
        space, d, source = self.space, self.dimension, self.cover.source
        values = space.at_nodes(self.coefficients)
        slopes = Table(space, values.T[:d])(self.cover.points)[1]
        lines = np.array([k < d and not axis.is_circle for k, axis in enumerate(space.axes)])
        tail = np.average(slopes, axis=2, weights=self.cover.counts) * lines
        tail -= np.linalg.eigvals(tail[:, :d]).real.max(initial=0) * np.eye(*tail.shape) * lines

        b, g, zeta = np.split(values[source], [d, 2 * d], axis=1)
        b += (space.nodes - space.nodes[source]) @ tail.T
        root = np.exp(g / 2)[:, :, None] * np.linalg.cholesky(correlations(zeta, d))
        return Table(space, np.hstack([b, root.reshape(len(b), -1)]).T), tail

    def _local(self, points: Array) -> tuple[Array, Array]:
        values, d = self.tabulated(points), self.dimension
        return values[:, :d], values[:, d:].reshape(-1, d, d)

    def tabulated(self, points: Array, count: int | None = None) -> Array:
        """For each point, the first `count` of b and the entries of σ."""
        (table, tail), inside, d = self._tables, self.space.inside(points), self.dimension
        values = table(inside, count)[0]
        values[:d] += tail[:, :d] @ self.space.difference(points, inside).T
        return values.T

    def own_slopes(self, points: Array) -> Array:
        """The slope of each coordinate's drift along that coordinate."""
        return self._tables[0](self.space.inside(points), self.dimension)[1].diagonal()

    def _drift(self, points: Array) -> Array:
        b, near = self.tabulated(points, self.dimension), self.cover.holds(points)
        b[near] = self.space.sums(points[near], self.b.T)
        return b

    def _draw_starts(self, drivers: Array, rng: np.random.Generator) -> Array:
        """Cells of the data, by their counts, among those whose drivers are about these."""
        d, cover = self.dimension, self.cover
        distinct, kind = np.unique(drivers, axis=0, return_inverse=True)
        starts = np.empty((len(drivers), d))
        for number, row in enumerate(distinct):
            point = np.r_[np.zeros(d), row][None]
            apart = np.abs(cover.shares(cover.points) - cover.shares(point))
            apart = np.where(self.space.clock, np.minimum(apart, 1 - apart), apart)
            apart = apart[:, d:].sum(axis=1)
            weights = cover.counts * (apart < apart.min() + NEAR_DATA / 3)
            own = kind.ravel() == number
            starts[own] = rng.choice(cover.points[:, :d], own.sum(), p=weights / weights.sum())
        return starts

    def __repr__(self) -> str:
        return f"<a system of {self.dimension} coordinate(s), made of plain arrays>"
