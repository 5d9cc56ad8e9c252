"""What every diffusion dX = b(X)dt + σ(X)dW can do (chapters 1, 10, 14)."""

from abc import abstractmethod
from contextlib import suppress
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..arguments import Array, Seed, positive
from ..progress import progress, tracked
from ..projection.law import Section
from . import landscape
from .base import BaseModel, require_inside
from .forward import solve
from .generator import Dynamics
from .grids import middles
from .implied import ModelTransition


class Model(BaseModel):
    """What every diffusion offers: b, σ, paths, densities, waiting times (chapters 1, 10, 14)."""

    support: tuple[float, float] = (-np.inf, np.inf)
    _law_origin = "from the generator"

    @abstractmethod
    def drift(self, x: ArrayLike) -> Array:
        """b(x)."""

    @abstractmethod
    def volatility(self, x: ArrayLike) -> Array:
        """σ(x)."""

    @abstractmethod
    def _run(self, states: Array, dt: float, rng: np.random.Generator) -> None:
        """Fill the paths × time array `states`, whose first column holds the starts."""

    @progress("simulate")
    def simulate(
        self,
        steps: int,
        dt: float,
        *,
        paths: int | None = None,
        start: ArrayLike | None = None,
        rng: Seed = None,
    ) -> Array:
        """The states at times 0, dt, …, steps·dt: one path, or a `paths` × time array.

        `start` is a number, or one number per path; without it, each path starts from a draw
        of the stationary law. One call makes at most 2·10⁸ values.
        """
        states, asked = self._new_paths(steps, dt, paths, start)
        states, rng = states[..., 0], np.random.default_rng(rng)
        if start is None:
            states[:, 0] = self._draw_stationary(len(states), rng)
        self._run(states, float(dt), rng)
        return states[asked]

    def _starts(self, start: ArrayLike) -> tuple[Array, tuple[int, ...]]:
        states = require_inside("start", self._admitted(np.asarray(start)), self.support)
        return states.reshape(-1, 1), states.shape

    def transition(self, t: float) -> ModelTransition:
        """The law of X_{s+t} given X_s, for any t > 0, with the methods of a direct estimate.

        It is the model's exact density if one is known. Otherwise it comes from the generator
        (chapter 10), at a millisecond or two for each start x. Many starts are interpolated.
        """
        t = positive("t, the time from x to y,", t)
        parts = self._section, self._dynamics, self._usual_range, self._admitted
        return ModelTransition(t, self.support, *parts, self._law_origin)

    def stationary_density(self, x: ArrayLike) -> Array:
        """π(x) ∝ exp(∫ˣ 2b/σ²)/σ(x)², the speed density normalised: (A2), (A3) of [C].

        With jumps it is the limit of the transition density. If there is none, it is an error.
        """
        return np.interp(np.asarray(x, dtype=float), *self._stationary_law, left=0, right=0)

    def potential(self, x: ArrayLike) -> Array:
        """−log π(x), less its least value; ∞ outside the support (chapter 14).

        Without jumps it is log σ² − ∫ˣ 2b/σ², so its wells lie at zeros of b only if σ is constant.
        If π has a pole there is no least value, and only differences have a meaning.
        """
        return landscape.potential(self._dynamics, *self._stationary_law, np.asarray(x, float))

    def fixed_points(self, within: tuple[float, float] | None = None) -> list[landscape.FixedPoint]:
        """The states where b changes sign, from the lowest, and whether each attracts (chapter 14).

        They are sought `within` (low, high); by default in the whole support, or for a fitted
        model in the observed range. Jumps play no part: b is the drift between them.
        """
        if within is None:
            grid = landscape.scan(self._dynamics)
            with suppress(ValueError):  # a stationary law, if any, shows where to look closely
                grid = np.union1d(grid, self._stationary_law[0])
        elif np.isfinite(within).all() and within[0] < within[1]:
            grid = np.linspace(within[0], within[1], landscape.GRID_CELLS)
        else:
            raise ValueError(f"within must be a finite (low, high) with low < high, not {within}.")
        return landscape.zeros(self._dynamics.drift, grid)

    def passage_time(self, start: ArrayLike, target: ArrayLike) -> Array:
        """The mean time until a path from `start` first reaches `target`, or jumps past it.

        It solves b·T′ + ½σ²·T″ = −1, with the jumps' term if there are any, and T(target) = 0
        (chapter 14). It is ∞ if the mean is, as when a path may run off or be absorbed first. A
        fitted model, or a draw of it, warns if the start or the target lies beyond its data.
        """
        pairs = np.array(np.broadcast_arrays(start, target), dtype=float)
        require_inside("start and target", pairs, self.support)
        self._dynamics.warn_beyond_data(pairs)
        rows = tracked(pairs.reshape(2, -1).T, "passage times")
        times = [landscape.passage_time(self._dynamics, *pair) for pair in rows]
        return np.reshape(times, pairs.shape[1:])[()]

    def relaxation_time(self) -> float:
        """The time in which the slowest trace of a start fades by the factor e (chapter 14).

        It is 1 over the spectral gap of the generator: 1/θ for a linear drift, and with two wells
        about half the time that a path stays in one. It needs a stationary law.
        """
        nodes = landscape.stationary_nodes(self._dynamics, *self._stationary_law)
        return 1 / landscape.spectral_gap(self._dynamics, nodes)

    def _admitted(self, x: Array) -> Array:
        """The starts that stand for the user's."""
        return x

    @property
    def _dynamics(self) -> Dynamics:
        return Dynamics(self.drift, self.volatility, self.support)

    def _section(self, x: float, t: float) -> Section:
        """The law of X_t given X_0 = x."""
        return solve(self._dynamics, x, t)

    @cached_property
    def _stationary_law(self) -> tuple[Array, Array]:
        return landscape.stationary_law(self._dynamics)

    def _draw_stationary(self, size: int, rng: np.random.Generator) -> Array:
        """Independent draws from π."""
        grid, density = self._stationary_law
        below = np.append(0, np.cumsum(middles(density) * np.diff(grid)))
        return np.interp(rng.random(size), below / below[-1], grid)

    def _usual_range(self) -> tuple[float, float]:
        """The states that a plot covers: the middle 99% of the stationary law."""
        draws = self._draw_stationary(20_000, np.random.default_rng(0))
        return float(np.quantile(draws, 0.005)), float(np.quantile(draws, 0.995))
