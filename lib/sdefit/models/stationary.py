"""The long run of a system: its fixed points, stationary density and current (chapter 15)."""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import scipy

from ..arguments import Array, Function
from .base import Jumps, NoStationaryLaw
from .space import Axis, Space, mesh

INNER_NODES = {1: 721, 2: 121}
"""By the number of coordinates: the nodes along each, in the grid of a stationary law."""

OUTER_NODES = np.cumsum(1.25 ** np.arange(16)) / 120
"""A margin of nodes lies so many widths beyond each end of a line, for the tails."""

DIFFERENCE = 1e-5
"""The step of a finite difference, and the distance at which two zeros are one, in widths."""


class Equilibrium(NamedTuple):
    """A `state` where b is 0, and the `eigenvalues` of the Jacobian matrix of b there."""

    state: Array
    eigenvalues: Array

    @property
    def attracts(self) -> bool:
        return bool(np.all(self.eigenvalues.real < 0))

    @property
    def kind(self) -> str:
        """A "saddle", or a stable or unstable "node", or "focus" if paths spiral round it."""
        if self.eigenvalues.real.min() < 0 < self.eigenvalues.real.max():
            return "saddle"
        turns = np.any(np.abs(self.eigenvalues.imag) > 1e-3 * np.abs(self.eigenvalues))
        return f"{'stable' if self.attracts else 'unstable'} {'focus' if turns else 'node'}"

    def __repr__(self) -> str:
        return f"<{self.kind} at ({', '.join(f'{x:.3g}' for x in np.ravel(self.state))})>"


def gradient(f: Function, points: Array, space: Space) -> Array:
    """The derivatives of f along each axis, in a new last axis, by central differences."""
    steps = np.diag(DIFFERENCE * space.widths)
    return np.stack([(f(points + h) - f(points - h)) / (2 * h.sum()) for h in steps], axis=-1)


def equilibria(b: Function, is_known: Function, starts: Array, space: Space) -> list[Equilibrium]:
    """The distinct zeros of b that Newton's method finds from the starts, in increasing order."""
    d, points = space.moving, starts
    widths = space.widths[:d]

    def jacobian(points: Array) -> Array:  # in widths, so that units drop out
        return gradient(b, points, space)[..., :d] * widths / widths[:, None]

    most_steps = 40  # enough for a double zero, at which each step only halves the error
    for number in range(most_steps):
        slopes, values = jacobian(points), b(points) / widths
        step = np.einsum("nij,nj->ni", np.linalg.pinv(slopes), values)
        points = points - np.pad(step * widths, [(0, 0), (0, points.shape[1] - d)])
        size = np.abs(step).max(axis=1, initial=0)
        is_zero = np.abs(values).max(axis=1) < DIFFERENCE**2 * np.abs(slopes).max(axis=(1, 2))
        if is_zero.all() or number == most_steps - 1:
            break
        points = points[size < 0.1]  # after a longer step, another start is nearer to the zero
    points, found = space.inside(points[is_zero & is_known(points)]), []
    while len(points):
        state = np.where(np.abs(points[0, :d]) > DIFFERENCE**2 * widths, points[0, :d], 0.0)
        eigenvalues = np.sort(np.linalg.eigvals(jacobian(points[:1])[0]))
        found.append(Equilibrium(space.shaped(state, ()), eigenvalues))
        points = points[
            np.abs(space.difference(points, points[0]) / widths).max(axis=1) > DIFFERENCE
        ]
    return sorted(found, key=lambda point: np.round(np.ravel(point.state) / widths, 4).tolist())


class _Cells(NamedTuple):
    """The finite volumes of one axis: its nodes, their lengths, and sparse operators.

    `mean` and `slope` go from the nodes to the faces between them.
    """

    nodes: Array
    lengths: Array
    mean: Any
    slope: Any
    gaps: Array

    @classmethod
    def of(cls, axis: Axis, count: int, sign: float) -> "_Cells":
        from scipy.sparse import csr_array, diags

        x = axis.spaced(count)
        if not axis.is_circle:
            x = np.r_[x[0] - np.ptp(x) * OUTER_NODES[::-1], x, x[-1] + np.ptp(x) * OUTER_NODES]
        if sign:  # the last node is near 0 and not on it, where b and σ may both vanish: a trap
            x = x[sign * x > 0]
            x = np.union1d(x, sign * np.abs(x).min() / 8)
        gaps, size = np.diff(x), len(x) - axis.is_circle
        left, right = (csr_array(np.eye(size)[np.arange(k, len(gaps) + k) % size]) for k in (0, 1))
        mean = (left + right) / 2
        return cls(x[:size], mean.T @ gaps, mean, diags(1 / gaps) @ (right - left), gaps)


def _balance(axes: list[_Cells], volumes: Array, b: Array, a: Array) -> tuple[Array, list[Array]]:
    """The density π at which J = b·π − ½·div(aπ) takes nothing from any cell, and J by axis."""
    from scipy.sparse import diags, identity, kron

    def along(k: int, operator: Any) -> Any:
        factors = [operator if j == k else identity(len(r.nodes)) for j, r in enumerate(axes)]
        return reduce(kron, factors).tocsr()

    means = [along(k, cells.mean) for k, cells in enumerate(axes)]
    slopes = [along(k, cells.slope) for k, cells in enumerate(axes)]
    to_nodes = [
        along(k, diags(1 / r.lengths) @ r.mean.T @ diags(r.gaps)) for k, r in enumerate(axes)
    ]
    fluxes, outflow = [], 0 * identity(len(volumes))
    for k, cells in enumerate(axes):
        flux = means[k] @ diags(b[:, k]) - slopes[k] @ diags(a[:, k, k] / 2)
        for j in set(range(len(axes))) - {k}:
            flux -= means[k] @ to_nodes[j] @ slopes[j] @ diags(a[:, k, j] / 2)
        faces = mesh([r.gaps if r is cells else r.lengths for r in axes]).prod(axis=1)
        fluxes.append(flux)
        outflow = outflow - slopes[k].T @ diags(faces) @ flux
    # One implicit step, from a flat start, that is far longer than any time scale.
    inverse_step = 1e-12 * np.median(outflow.diagonal() / volumes)
    density = scipy.sparse.linalg.spsolve(
        (outflow + diags(inverse_step * volumes)).tocsc(), volumes
    )
    density /= density @ volumes
    return density, [back @ flux @ density for back, flux in zip(to_nodes, fluxes)]


class Stationary:
    """The solution of the Fokker-Planck equation div J = 0, by finite volumes (chapter 15).

    Jumps count through their mean and their mean square, as if they were many and small.
    """

    def __init__(
        self,
        local: Callable[[Array], tuple[Array, Array]],
        space: Space,
        signs: Array,
        jumps: Jumps,
        drivers: tuple[float, ...],
    ) -> None:
        d, self.space = space.moving, space
        if d > 2 or space.clock.any():
            raise ValueError(
                "A stationary density is computed for one or two coordinates with no season. "
                "Give start= and simulate, then take a histogram of the later states."
            )
        axes = [_Cells.of(axis, INNER_NODES[d], sign) for axis, sign in zip(space.axes, signs)]
        self.grid = [cells.nodes for cells in axes]
        states = mesh(self.grid)
        points = space.rows(space.shaped(states, (len(states),)), drivers)[0]
        (b, root), sizes = local(points), jumps.sizes.reshape(-1, d)
        share = jumps.rate / max(len(sizes), 1)
        b, a = b + share * sizes.sum(axis=0), root @ root.swapaxes(1, 2) + share * sizes.T @ sizes
        beyond = np.abs(space.difference(points, space.inside(points)) / space.widths[:d])
        lengths = mesh([cells.lengths for cells in axes])
        # The margin's cells are too wide for central differences, so artificial diffusion sets in
        # over the first half of them.
        upwind = np.minimum(beyond / OUTER_NODES[len(OUTER_NODES) // 2 - 1], 1)
        a[:, range(d), range(d)] += np.abs(b) * lengths * upwind

        volumes = lengths.prod(axis=1)
        density, currents = _balance(axes, volumes, b, a)
        self.mass = np.maximum(density, 0) * volumes
        most_escaped = 1e-3  # with more beyond half the margin, only the grid's edge holds the law
        if not self.mass @ (beyond.max(axis=1) > OUTER_NODES[-1] / 2) < most_escaped:
            raise NoStationaryLaw(
                "The model has no stationary law near its window or its data: paths wander far "
                "off. Simulate from a given start, or use transition(t)."
            )
        values = np.stack([self.mass / volumes / self.mass.sum(), *currents], axis=1)
        self.values = values.reshape(*map(len, self.grid), d + 1)

    def __call__(self, states: Array) -> Array:
        """For each state, the density and then the current."""
        grid, values = list(self.grid), self.values
        for k, axis in enumerate(self.space.axes[: len(grid)]):
            if axis.is_circle:
                grid[k] = np.append(grid[k], axis.knots[-1])
                values = values.take(range(len(grid[k])), axis=k, mode="wrap")
        states = self.space.wrapped(states)
        return scipy.interpolate.interpn(grid, values, states, bounds_error=False, fill_value=0)

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        """Independent draws of the nodes."""
        nodes = np.cumsum(self.mass).searchsorted(rng.random(size) * self.mass.sum())
        return mesh(self.grid)[nodes]
