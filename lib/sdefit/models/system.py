"""Systems: diffusions with several coordinates, on a circle, or driven (chapter 15)."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from ..arguments import Array, Seed
from ..data.reading import MOST_INPUTS, as_periods
from ..progress import progress, tracked
from .base import BaseModel, Jumps, absorbing_levels, refuse_absorption, require_inside
from .sampled import SampledTransition, Sampler
from .space import Axis, Space, mesh
from .stationary import Equilibrium, Stationary, equilibria, gradient

if TYPE_CHECKING:
    from matplotlib.axes import Axes

STEP_SIZE = 0.1
"""A substep of the simulation lasts at most this share of the time in which b or σ changes."""

MOST_SUBSTEPS = 100_000
"""In one step. That takes seconds for one path, and minutes for a transition law."""


class SystemModel(BaseModel):
    """What every system dX = b(X)dt + σ(X)dW offers, where σ is a matrix (chapter 15).

    States `x` hold the coordinates along their last axis; with one coordinate there is no such
    axis. After `x` come the `drivers`, if the model has any: the time if it has a season, and
    then the covariate.
    """

    space: Space
    signs: Array  # for each coordinate, the sign that it keeps; 0 if it need not keep one
    jumps = Jumps()
    absorbed_at: tuple[float, ...] = ()  # levels at which the paths of one coordinate stay

    @abstractmethod
    def _local(self, points: Array) -> tuple[Array, Array]:
        """b and σ at each row of inputs, anywhere."""

    @property
    @abstractmethod
    def _usual(self) -> tuple[Array, Array]:
        """Rows of inputs at which paths may be found, and their weights."""

    def _drift(self, points: Array) -> Array:
        return self._local(points)[0]

    def _is_known(self, points: Array) -> np.ndarray:
        return self.space.contains(points)

    @cached_property
    def _levels(self) -> tuple[float, float]:
        return absorbing_levels(self.absorbed_at, self.space.axes[0].knots)

    def _shown(self) -> Array:
        """Rows of inputs to draw beneath a picture."""
        return np.zeros((0, len(self.space.axes)))

    @property
    def names(self) -> tuple[str, ...]:
        """Those of the coordinates, and then of the drivers."""
        return self.space.names or (*"xyz"[: self.dimension], *self.space.driver_names)

    @property
    def dimension(self) -> int:
        """The number of coordinates."""
        return self.space.moving

    def drift(self, x: ArrayLike, *drivers: ArrayLike) -> Array:
        """b(x), of the shape of x."""
        points, shape = self.space.rows(x, drivers)
        return self.space.shaped(self._drift(points), shape)

    def covariance(self, x: ArrayLike, *drivers: ArrayLike) -> Array:
        """σσᵀ, with the two last axes for its rows and columns."""
        points, shape = self.space.rows(x, drivers)
        root = self._local(points)[1]
        return (root @ root.swapaxes(1, 2)).reshape(*shape, *root.shape[1:])

    def volatility(self, x: ArrayLike, *drivers: ArrayLike) -> Array:
        """The size of each coordinate's noise: the root of the diagonal of σσᵀ."""
        points, shape = self.space.rows(x, drivers)
        return self.space.shaped(np.linalg.norm(self._local(points)[1], axis=2), shape)

    @progress("simulate")
    def simulate(
        self,
        steps: int,
        dt: float,
        *,
        paths: int | None = None,
        start: ArrayLike | None = None,
        rng: Seed = None,
        at: float = 0.0,
        covariate: ArrayLike | None = None,
    ) -> Array:
        """The states at times 0, dt, …, steps·dt: time × coordinates, or `paths` of those.

        `start` is one state, or one for each path. Without it, paths start from the stationary law,
        or from the law of the data that a model was fitted to. A season is `at` that time when
        they start. A `covariate` is a number, or its value at each time, perhaps for each path.
        Each step is cut into steps of Heun's scheme, a tenth of the time in which b or σ changes.
        """
        states, asked = self._new_paths(steps, dt, paths, start)
        rng, dt = np.random.default_rng(rng), float(dt)
        drivers = self.space.drivers(at + dt * np.arange(steps + 1), covariate, len(states))
        if start is None:
            states[:, 0] = self._draw_starts(drivers[:, 0], rng)
        for k in tracked(range(steps), "steps"):
            states[:, k + 1] = self._move(states[:, k], drivers[:, k], dt, rng, 1.0)
        return self.space.shaped(self.space.wrapped(states), states.shape[:2])[asked]

    def _starts(self, start: ArrayLike) -> tuple[Array, tuple[int, ...]]:
        states, shape = self.space.states(start)
        return require_inside("start", states, self._levels), shape

    def _move(
        self, x: Array, drivers: Array, t: float, rng: np.random.Generator, share: Array | float
    ) -> Array:
        """The states a time t later, with this `share` of σ, and angles not yet wrapped."""
        count = int(t * self._rate / STEP_SIZE + 0.999) or 1  # up, unless by a rounding error
        if count > MOST_SUBSTEPS:
            raise ValueError(
                f"A time of {t:g} is past the limit of {MOST_SUBSTEPS * STEP_SIZE / self._rate:.3g}"
                " for one step of this system. Check its unit, or use the stationary density."
            )
        h, points = t / count, np.hstack([x, drivers])
        x, scale = points[:, : self.dimension], share * h**0.5  # x is a view, and moves in place
        for _ in tracked(range(count), "substeps") if count > 100 else range(count):
            (b, root), before = self._local(points), x.copy()
            shock = np.einsum("nij,nj->ni", root, rng.standard_normal(b.shape)) * scale
            points += h * self.space.clock
            x += b * h + shock
            x += (self._local(points)[0] - b) * (h / 2)
            for level in self.absorbed_at:
                # A Brownian bridge of variance v, whose ends lie at distances p and q on one side
                # of a level, touches it with the chance exp(−2pq/v).
                reach = (root[:, 0] * scale) ** 2 * rng.standard_exponential(x.shape)
                x[2 * (before - level) * (x - level) <= reach] = level
                np.copyto(x, before, where=np.isin(before, self.absorbed_at))
            if self.jumps.rate:
                rows = np.repeat(np.arange(len(x)), rng.poisson(self.jumps.rate * h, len(x)))
                rows = rows[~np.isin(x[rows, 0], self.absorbed_at)]
                np.add.at(x, rows, rng.choice(self.jumps.sizes, len(rows)))
                x.clip(*self._levels, out=x)
            if self.signs.any():
                x *= np.where(self.signs * x < 0, -1, 1)
        if not np.isfinite(points).all():
            raise ValueError("The simulation left the finite numbers. Start nearer, or lower dt.")
        return x

    @cached_property
    def _rate(self) -> float:
        """The rate at which b and σ change along a path, at all but the wildest tenth of states."""
        (points, weights), d = self._usual, self.dimension
        b, root = self._local(points)

        def log_variance(z: Array) -> Array:  # finite where σ is 0
            return np.log(np.sum(self._local(z)[1] ** 2, 2) + 1e-300)

        jacobian, sizes = (gradient(f, points, self.space) for f in (self._drift, log_variance))
        rates = np.abs(np.linalg.eigvals(jacobian[..., :d])).max(axis=1)
        rates += np.sum((sizes[..., :d] @ root) ** 2, axis=2).max(axis=1)
        # b and σ may change so often in a turn of a circle, if the drift makes it, or the noise.
        by_drift, by_noise = 4, 40
        for k, axis in enumerate(self.space.axes):
            if turn := axis.period:
                speed, variance = (abs(b[:, k]), np.sum(root[:, k] ** 2, 1)) if k < d else (1, 0)
                rates += by_drift * speed / turn + by_noise * variance / turn**2
        if self.absorbed_at:  # a substep should hold one event: a jump, or a touch of one level
            rates += self.jumps.rate + by_noise * (root[:, 0, 0] / np.ptp(self._levels)) ** 2
        order = np.argsort(rates)
        return float(rates[order][np.argmax(np.cumsum(weights[order]) >= 0.9 * weights.sum())])

    def _draw_starts(self, drivers: Array, rng: np.random.Generator) -> Array:
        return self._stationary().draw(len(drivers), rng)

    def transition(
        self, t: float, *, at: float = 0.0, covariate: ArrayLike | None = None
    ) -> SampledTransition:
        """The law of X_{s+t} given X_s, by simulation.

        A season is `at` that time at the start. A `covariate` is a number, or its values over equal
        parts of the time t.
        """
        return SampledTransition(Sampler([self], t, at, covariate))

    def fixed_points(self, *drivers: float | str) -> list[Equilibrium]:
        """The states where b is 0, and their kinds: within the window, or near the data."""
        states = self._usual[0][:, : self.dimension]
        starts = self.space.rows(self.space.shaped(states, (len(states),)), self._fixed(drivers))[0]
        return equilibria(self._drift, self._is_known, starts, self.space)

    def _fixed(self, drivers: tuple[float | str, ...]) -> tuple[float, ...]:
        values = list(map(self.space.coded, drivers))
        if any(np.ndim(value) or not np.isfinite(value) for value in values):
            raise ValueError(f"Give one finite number for a covariate or a time, not {drivers}.")
        return tuple(map(float, values))

    def _stationary(self, *covariate: float) -> Stationary:
        refuse_absorption(self.absorbed_at)
        drivers = self._fixed(covariate)
        if drivers not in self._laws:
            law = Stationary(self._local, self.space, self.signs, self.jumps, drivers)
            self._laws[drivers] = law
        return self._laws[drivers]

    @cached_property
    def _laws(self) -> dict[tuple[float, ...], Stationary]:
        return {}

    def stationary_density(self, x: ArrayLike, *covariate: float) -> Array:
        """π(x), which solves div J = 0 for its `current` J; for one or two coordinates."""
        states, shape = self.space.states(x)
        return self._stationary(*covariate)(states)[:, 0].reshape(shape)[()]

    def current(self, x: ArrayLike, *covariate: float) -> Array:
        """The probability current J = b·π − ½·div(σσᵀπ), which is 0 only in detailed balance."""
        states, shape = self.space.states(x)
        return self.space.shaped(self._stationary(*covariate)(states)[:, 1:], shape)

    def potential(self, x: ArrayLike, *covariate: float) -> Array:
        """−log π(x), less its least value. Unless the current is 0, b is not its slope alone."""
        highest = self._stationary(*covariate).values[..., 0].max()
        with np.errstate(divide="ignore"):
            return np.log(highest) - np.log(self.stationary_density(x, *covariate))

    def plot(
        self,
        *drivers: float | str,
        ax: Any = None,
        current: bool = False,
        label: str | None = None,
        color: str | None = None,
    ) -> "Axes | Sequence[Axes]":
        """Draw the phase portrait of two coordinates: the flow of b, or else the `current`.

        Dots are fixed points, filled if they attract, and crosses are saddles. One coordinate gets
        b and σ on two axes: as curves, or as maps over its driver if no value of that is given.
        A covariate with up to six values gets a curve for each. To overlay curves, give the `ax` of
        another plot, a `label` and a `color`.
        """
        from ..plots.diffusions import plot_system

        return plot_system(ax, self, self._fixed(drivers), current, label, color)

    def plot_landscape(self, *_: Any) -> NoReturn:
        """An error: use `plot`."""
        raise ValueError("plot_landscape exists only for one coordinate on the line. Use plot().")

    def passage_time(self, *_: Any) -> NoReturn:
        """An error: the formula exists only on the line."""
        raise ValueError(
            "passage_time exists only for one coordinate on the line, with no season or covariate. "
            "Simulate many paths from the start, and time their first arrivals."
        )


@dataclass(frozen=True, eq=False)
class System(SystemModel):
    """The system with drift `b` and noise `sigma`, in up to three coordinates (chapter 15).

    Parameters
    ----------
    b
        A function of one array for each coordinate that returns one for each, as
        `lambda x, y: (y, -x - y)`.
    sigma
        A number, a list that is a diagonal, or a list of the rows of a matrix; or a function like
        `b` that returns one of these.
    window
        For each coordinate, the (low, high) within which paths nearly always stay.
    period
        That of an angle, or one period or None for each coordinate. It begins at its `low`.
    """

    b: Callable[..., Any]
    sigma: Any
    window: Sequence[tuple[float, float]]
    period: Any = None

    def __post_init__(self) -> None:
        ends = np.array(self.window, dtype=float, ndmin=2)
        if ends.shape[1:] != (2,) or len(ends) > MOST_INPUTS or not np.all(np.diff(ends) > 0):
            raise ValueError(
                f"window must be a (low, high) for each of up to {MOST_INPUTS} coordinates, not "
                f"{self.window!r}."
            )
        axes = [
            Axis(np.linspace(low, low + period if period else high), period)
            for (low, high), period in zip(ends, as_periods(self.period, len(ends)))
        ]
        object.__setattr__(self, "space", Space(tuple(axes), len(axes)))

    def _local(self, points: Array) -> tuple[Array, Array]:
        return self._evaluate(np.where(self.signs * points < 0, -points, points))

    def _evaluate(self, points: Array) -> tuple[Array, Array]:
        d, columns = self.dimension, points.T
        b, root = np.empty(points.shape), np.zeros((*points.shape, d))
        drifts = self.b(*columns)
        sigma = self.sigma(*columns) if callable(self.sigma) else np.array(self.sigma).tolist()
        for k in range(d):
            b[:, k] = drifts[k] if d > 1 else drifts
            row = sigma[k] if isinstance(sigma, list | tuple) else sigma
            if isinstance(row, list | tuple):
                for j, entry in enumerate(row):
                    root[:, k, j] = entry
            else:
                root[:, k, k] = row
        return b, root

    @cached_property
    def signs(self) -> Array:  # type: ignore[override]
        """A coordinate keeps its sign if its window does, and its σ is 0 at 0."""
        signs = np.zeros(self.dimension)
        for k, axis in enumerate(self.space.axes):
            if not axis.is_circle and axis.knots[0] * axis.knots[-1] >= 0:
                with np.errstate(all="ignore"):
                    root = self._evaluate(self._usual[0] * (np.arange(self.dimension) != k))[1]
                signs[k] = 0 if root[:, k].any() else np.sign(axis.knots.sum())
        return signs

    @cached_property
    def _usual(self) -> tuple[Array, Array]:
        along = 2 + round(700 ** (1 / self.dimension))  # about 700 points inside the window
        shares = mesh([np.linspace(0, 1, along)] * self.dimension)
        lows = [axis.knots[0] for axis in self.space.axes]
        # Corners are seldom visited, and b is wildest there.
        return lows + shares * self.space.widths, np.prod(shares * (1 - shares), axis=1) ** 2
