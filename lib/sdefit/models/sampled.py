"""The transition law of a system, read from simulated paths (chapter 15)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Protocol

import numpy as np
import scipy
from numpy.typing import ArrayLike

from ..arguments import MAX_SIMULATED, Array, Function, Seed, positive, whole
from ..progress import tracked
from .base import reflect
from .space import Space

PATHS = 9600
"""From each start. A 5% quantile then errs by about 0.02 standard deviations."""


class Simulator(Protocol):
    """What a `Sampler` needs of a system."""

    @property
    def space(self) -> Space: ...

    @property
    def _levels(self) -> tuple[float, float]: ...

    def _move(
        self, x: Array, drivers: Array, t: float, rng: np.random.Generator, share: Array | float
    ) -> Array: ...


class Sampler:
    """The states a time t later, from `models` on one space that take turns.

    `at` and `covariate` are as for `SystemModel.transition`. Both ends of a move get a record's
    `noise`, by state. Averaging leaves a `share` of σ·dW.
    """

    def __init__(
        self,
        models: Sequence[Simulator],
        t: float,
        at: float,
        covariate: ArrayLike | None,
        noise: Function = np.zeros_like,
        share: Array | float = 1.0,
    ) -> None:
        self.models, self.space, self.levels = models, models[0].space, models[0]._levels
        self.t, self.noise, self.share = positive("t, the time from x to y,", t), noise, share
        parts = np.size(np.asarray(covariate))
        self.drivers = self.space.drivers(at + t * np.arange(parts) / parts, covariate, 1)[0]

    def __call__(self, starts: Array, rng: np.random.Generator) -> Array:
        """One later state for each row, with angles not wrapped."""
        ends = self._with_noise(starts.clip(*self.levels), rng)
        turn = (np.arange(len(starts)) + rng.integers(len(self.models))) % len(self.models)
        for number in tracked(np.unique(turn), "models"):
            x = ends[turn == number]
            for row in self.drivers:
                drivers, time = np.tile(row, (len(x), 1)), self.t / len(self.drivers)
                x = self.models[number]._move(x, drivers, time, rng, self.share)
            ends[turn == number] = x
        return self._with_noise(ends, rng)

    def _with_noise(self, states: Array, rng: np.random.Generator) -> Array:
        """Noise neither frees an absorbed path, nor takes a free one past an absorbing level."""
        errors = self.noise(self.space.wrapped(states)) * rng.standard_normal(states.shape)
        noisy = reflect(*self.levels, states + errors)
        return np.where(np.isin(states, self.levels), states, noisy)


@dataclass(frozen=True, eq=False, repr=False)
class SampledTransition:
    """The law of a system's state a time `t` after the state x (chapter 15).

    Its methods read 9,600 paths from each distinct x, with a fixed seed, and give NaN for an x
    that is not finite. An angle is taken within half a turn of its start, except in `sample`. A
    start beyond an absorbing level counts as absorbed.
    """

    _sampler: Sampler
    _last: dict[bytes, Array] = field(default_factory=dict)

    @property
    def t(self) -> float:
        """The time from x to y."""
        return self._sampler.t

    def _ends(self, start: Array) -> Array:
        if start.tobytes() not in self._last:
            ends = self._sampler(np.tile(start, (PATHS, 1)), np.random.default_rng(0))
            self._last.clear()
            self._last[start.tobytes()] = self._near(start, ends)
        return self._last[start.tobytes()]

    def _near(self, start: Array, y: Array) -> Array:
        """y, with each angle within half a turn of the start's."""
        space = self._sampler.space
        is_angle = [bool(axis.period) for axis in space.axes[: space.moving]]
        return np.where(is_angle, start + space.difference(y, start), y)

    def _read(
        self, read: Callable[[Array, Array, Array], Array], x: ArrayLike, other: Array, width: int
    ) -> tuple[Array, tuple[int, ...]]:
        """read(start, its ends, rows of `other`), `width` numbers a row; and their shape."""
        starts = self._states(x)
        shape = np.broadcast_shapes(starts.shape[:-1], other.shape[:-1])
        starts, other = (
            np.broadcast_to(a, (*shape, a.shape[-1])).reshape(-1, a.shape[-1])
            for a in (starts, other)
        )
        result = np.full((len(starts), width), np.nan)
        known = np.flatnonzero(np.isfinite(starts).all(axis=1))
        distinct, kinds = np.unique(starts[known], axis=0, return_inverse=True)
        for kind in tracked(range(len(distinct)), "starts"):
            start, own = distinct[kind], known[kinds.ravel() == kind]
            result[own] = read(start, self._ends(start), other[own])
        return result, shape

    def _states(self, y: ArrayLike) -> Array:
        states, shape = self._sampler.space.states(y)
        return states.reshape(*shape, -1)

    def __call__(self, x: ArrayLike, y: ArrayLike) -> Array:
        """The density p(x, y): a kernel estimate that keeps the mean and covariance of the ends.

        Its mass is that of the paths that are not absorbed.
        """
        space, (low, high) = self._sampler.space, self._sampler.levels
        turns = [(-a.period, 0, a.period) if a.period else (0,) for a in space.axes[: space.moving]]

        def density(start: Array, ends: Array, y: Array) -> Array:
            ends, total = ends[~np.isin(ends[:, 0], (low, high))], np.zeros(len(y))
            if len(ends) > 1:
                width, mean = len(ends) ** (-1 / (space.moving + 4)), ends.mean(axis=0)  # Scott's
                shrunk = mean + (ends - mean) / np.hypot(1, width)
                kernel = scipy.stats.gaussian_kde(shrunk.T, width)
                near = np.nan_to_num(self._near(start, y))
                total += sum(kernel((near + turn).T) for turn in product(*turns))
            total *= (low <= y[:, 0]) * (y[:, 0] <= high) * len(ends) / PATHS
            return np.where(np.isnan(y).any(axis=1), np.nan, total)[:, None]

        values, shape = self._read(density, x, self._states(y), 1)
        return values.reshape(shape)[()]

    def cdf(self, x: ArrayLike, y: ArrayLike) -> Array:
        """For each coordinate by itself, the chance that it is at most y."""
        space = self._sampler.space

        def below(start: Array, ends: Array, y: Array) -> Array:
            near, ranks = self._near(start, y), np.arange(0.5, PATHS) / PATHS
            columns = zip(near.T, np.sort(ends.T))
            return np.transpose([np.interp(v, own, ranks, left=0, right=1) for v, own in columns])

        return space.shaped(*self._read(below, x, self._states(y), space.moving))

    def quantile(self, x: ArrayLike, q: ArrayLike) -> Array:
        """For each coordinate by itself, the y at which cdf(x, y) = q."""
        space, levels = self._sampler.space, np.asarray(q, dtype=float)[..., None]
        if not np.all((levels >= 0) & (levels <= 1)):
            raise ValueError(f"q must lie from 0 to 1, such as 0.95, not {q!r}.")
        read = self._read(lambda _, ends, q: np.quantile(ends, q[:, 0], 0), x, levels, space.moving)
        return space.shaped(*read)

    def expect(self, v: Function, x: ArrayLike) -> Array:
        """E[v(X_{s+t}) given X_s = x], where v gives a number or an array for each state."""
        space = self._sampler.space

        def mean(_: Array, ends: Array, __: Array) -> Array:
            return np.mean(v(space.shaped(ends, (PATHS,))), axis=0).ravel()

        own = np.shape(v(space.shaped(space.nodes[-2:, : space.moving], (2,))))[1:]
        values, shape = self._read(mean, x, np.zeros(1), int(np.prod(own)))
        return values.reshape(shape + own)[()]

    def sample(self, x: ArrayLike, rng: Seed = None, *, size: int | None = None) -> Array:
        """One draw of X_{s+t} for each x; with `size`, that many along a new first axis."""
        sampler, count = self._sampler, 1 if size is None else whole("size", size)
        starts, shape = sampler.space.states(x)
        whole("The number of draws", count * starts.size, MAX_SIMULATED)
        if not np.isfinite(starts).all():
            raise ValueError("Every start x must be finite.")
        ends = sampler(np.tile(starts, (count, 1)), np.random.default_rng(rng))
        shape = shape if size is None else (count, *shape)
        return sampler.space.shaped(sampler.space.wrapped(ends), shape)

    def __repr__(self) -> str:
        return f"<transition law over t = {self.t:g}, from {PATHS:,} simulated paths a start>"
