"""Diffusions dX = b(X)dt + σ(X)dW: simulation and known densities (chapter 1)."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .arguments import MAX_SIMULATED, Array, Function, Seed, positive, whole
from .implied import ModelTransition, generator_section
from .transition.law import TransitionDensity

SCORES = np.linspace(-8, 8, 2001)
"""Where an exact transition density is tabulated, in standard deviations."""


class Model:
    """What every diffusion offers: b, σ, paths, and its densities (chapters 1, 10)."""

    support: tuple[float, float] = (-np.inf, np.inf)

    @abstractmethod
    def drift(self, x: ArrayLike) -> Array:
        """b(x)."""

    @abstractmethod
    def volatility(self, x: ArrayLike) -> Array:
        """σ(x)."""

    @abstractmethod
    def stationary_density(self, x: ArrayLike) -> Array:
        """π(x)."""

    @abstractmethod
    def _draw_stationary(self, size: int, rng: np.random.Generator) -> Array:
        """Independent draws from π."""

    @abstractmethod
    def _run(self, states: Array, dt: float, rng: np.random.Generator) -> None:
        """Fill the paths × time array `states`, whose first column holds the starts."""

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
        steps, dt = whole("steps", steps), positive("dt", dt)
        if paths is None and np.ndim(start) == 1:  # type: ignore[arg-type]
            paths = np.size(start)  # type: ignore[arg-type]
        count = 1 if paths is None else whole("paths", paths)
        whole("The number of values, paths × (steps + 1),", count * (steps + 1), MAX_SIMULATED)
        generator = np.random.default_rng(rng)
        first = self._draw_stationary(count, generator) if start is None else np.asarray(start)
        if first.shape not in ((), (count,)):
            raise ValueError(f"start must be one number or {count}, not of shape {first.shape}.")
        if not np.all(np.isfinite(first) & (first >= self.support[0]) & (first <= self.support[1])):
            raise ValueError(f"start must lie in the model's support {self.support}, not {first}.")
        states = np.empty((count, steps + 1))
        states[:, 0] = first
        self._run(states, dt, generator)
        return states[0] if paths is None else states

    def transition(self, t: float) -> TransitionDensity:
        """The law of X_{s+t} given X_s, for any t > 0, with the methods of a direct estimate.

        It is the model's exact density if one is known. Otherwise it comes from the generator
        (chapter 10), at a cost of about two milliseconds for each distinct start x.
        """
        t = positive("t, the time from x to y,", t)
        origin = "exact" if hasattr(self, "transition_density") else "from the generator"
        return ModelTransition(t, self.support, self._section, self._usual_range, origin)

    def _section(self, x: float, t: float) -> tuple[Array, Array]:
        """Knots in y, as many for every x, and the heights of p_t(x, y) there."""
        return generator_section(self.drift, self.volatility, self.support, x, t)

    def _usual_range(self) -> tuple[float, float]:
        """The states that a plot covers."""
        draws = self._draw_stationary(20_000, np.random.default_rng(0))
        return float(np.quantile(draws, 0.005)), float(np.quantile(draws, 0.995))


def _normal_density(x: ArrayLike, mean: ArrayLike, variance: Array | float) -> Array:
    deviation = np.asarray(x, dtype=float) - np.asarray(mean, dtype=float)
    return np.exp(-(deviation**2) / (2 * variance)) / np.sqrt(2 * np.pi * variance)


@dataclass(frozen=True)
class OrnsteinUhlenbeck(Model):
    """dX = θ(mean − X)dt + σ dW, simulated exactly (chapter 1)."""

    theta: float = 1.0
    sigma: float = 1.0
    mean: float = 0.0

    def __post_init__(self) -> None:
        positive("theta", self.theta)
        positive("sigma", self.sigma)

    def drift(self, x: ArrayLike) -> Array:
        return self.theta * (self.mean - np.asarray(x, dtype=float))

    def volatility(self, x: ArrayLike) -> Array:
        return self.sigma * np.ones(np.shape(x))

    def _variance(self, t: float) -> float:
        return -np.expm1(-2 * self.theta * t) * self.sigma**2 / (2 * self.theta)

    def stationary_density(self, x: ArrayLike) -> Array:
        """The normal density with variance σ²/(2θ)."""
        return _normal_density(x, self.mean, self._variance(np.inf))

    def transition_density(self, x: ArrayLike, y: ArrayLike, t: float) -> Array:
        """p_t(x, y): normal about mean + (x − mean)e^{−θt}, variance σ²(1 − e^{−2θt})/(2θ)."""
        decay = np.exp(-self.theta * positive("t", t))
        centre = self.mean + (np.asarray(x, dtype=float) - self.mean) * decay
        return _normal_density(y, centre, self._variance(t))

    def _section(self, x: float, t: float) -> tuple[Array, Array]:
        centre = self.mean + (x - self.mean) * np.exp(-self.theta * t)
        knots = centre + np.sqrt(self._variance(t)) * SCORES
        return knots, self.transition_density(x, knots, t)

    def _draw_stationary(self, size: int, rng: np.random.Generator) -> Array:
        return rng.normal(self.mean, np.sqrt(self._variance(np.inf)), size)

    def _run(self, states: Array, dt: float, rng: np.random.Generator) -> None:
        from scipy.signal import lfilter

        decay = np.exp(-self.theta * dt)
        shocks = rng.normal(0, np.sqrt(self._variance(dt)), states[:, 1:].shape)
        carried = decay * (states[:, :1] - self.mean)
        states[:, 1:] = lfilter([1], [1, -decay], shocks, zi=carried)[0]
        states[:, 1:] += self.mean


@dataclass(frozen=True)
class TanhOrnsteinUhlenbeck(Model):
    """X = tanh U with dU = −θU dt + σ dW, simulated exactly; example 2 of [CM] (chapter 1)."""

    theta: float = 2.0
    sigma: float = 0.5
    support = (-1.0, 1.0)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_inner", OrnsteinUhlenbeck(self.theta, self.sigma))

    @property
    def inner(self) -> OrnsteinUhlenbeck:
        """The process U."""
        return vars(self)["_inner"]

    def drift(self, x: ArrayLike) -> Array:
        x = np.asarray(x, dtype=float)
        return -(1 - x**2) * (self.theta * np.arctanh(x) + self.sigma**2 * x)

    def volatility(self, x: ArrayLike) -> Array:
        return self.sigma * (1 - np.asarray(x, dtype=float) ** 2)

    @staticmethod
    def _through_tanh(density: Function, y: ArrayLike) -> Array:
        outside = np.abs(y) >= 1
        y = np.where(outside, 0.0, y)
        return np.where(outside, 0.0, density(np.arctanh(y)) / (1 - y**2))[()]

    def stationary_density(self, x: ArrayLike) -> Array:
        """π_U(artanh x)/(1 − x²)."""
        return self._through_tanh(self.inner.stationary_density, x)

    def transition_density(self, x: ArrayLike, y: ArrayLike, t: float) -> Array:
        """p_t(x, y) = p_t^U(artanh x, artanh y)/(1 − y²)."""
        return self._through_tanh(lambda u: self.inner.transition_density(np.arctanh(x), u, t), y)

    def _section(self, x: float, t: float) -> tuple[Array, Array]:
        if abs(x) == 1:
            return SCORES, np.full(len(SCORES), np.nan)
        knots = np.tanh(self.inner._section(np.arctanh(x), t)[0])
        return knots, self.transition_density(x, knots, t)

    def _draw_stationary(self, size: int, rng: np.random.Generator) -> Array:
        return np.tanh(self.inner._draw_stationary(size, rng))

    def _run(self, states: Array, dt: float, rng: np.random.Generator) -> None:
        first = states[:, 0].copy()
        if np.any(np.abs(first) == 1):
            raise ValueError("start must lie strictly between −1 and 1.")
        states[:, 0] = np.arctanh(first)
        self.inner._run(states, dt, rng)
        np.tanh(states, out=states)
        states[:, 0] = first


@dataclass(frozen=True)
class CoxIngersollRoss(Model):
    """dX = θ(mean − X)dt + σ√X dW, simulated exactly (chapter 1).

    The defaults are example 3 of [CM].
    """

    theta: float = 1.0
    sigma: float = 1.0
    mean: float = 1.5
    support = (0.0, np.inf)

    def __post_init__(self) -> None:
        for name in ("theta", "sigma", "mean"):
            positive(name, getattr(self, name))

    def drift(self, x: ArrayLike) -> Array:
        return self.theta * (self.mean - np.asarray(x, dtype=float))

    def volatility(self, x: ArrayLike) -> Array:
        return self.sigma * np.sqrt(np.asarray(x, dtype=float))

    @property
    def _degrees(self) -> float:
        return 4 * self.theta * self.mean / self.sigma**2

    def _scale(self, t: float) -> float:
        return -np.expm1(-self.theta * t) * self.sigma**2 / (4 * self.theta)

    def stationary_density(self, x: ArrayLike) -> Array:
        """The gamma density with shape 2θ·mean/σ² and scale σ²/(2θ)."""
        from scipy.stats import chi2

        return chi2.pdf(x, self._degrees, scale=self._scale(np.inf))

    def transition_density(self, x: ArrayLike, y: ArrayLike, t: float) -> Array:
        """p_t(x, y): c times a non-central χ², with c = σ²(1 − e^{−θt})/(4θ).

        It has 4θ·mean/σ² degrees of freedom and non-centrality x·e^{−θt}/c.
        """
        from scipy.stats import ncx2

        scale = self._scale(positive("t", t))
        centrality = np.asarray(x, dtype=float) * np.exp(-self.theta * t) / scale
        # SciPy's series is endless at very short times, where the root of y/c is normal to 1e-6.
        is_short = centrality > 1e6
        series = ncx2.pdf(y, self._degrees, np.where(is_short, 0, centrality), scale=scale)
        if not is_short.any():
            return series
        total = centrality + self._degrees
        variance = 1 - self._degrees / (2 * total)
        root = np.sqrt(np.maximum(np.asarray(y) / scale, 1))
        normal = _normal_density(root, np.sqrt(total - variance), variance) / (2 * root * scale)
        return np.where(is_short, normal, series)[()]

    def _section(self, x: float, t: float) -> tuple[Array, Array]:
        # The root of a non-central χ² is nearly normal, with a standard deviation of at most 1.
        centre = np.sqrt(self._degrees + x * np.exp(-self.theta * t) / self._scale(t))
        roots = centre + SCORES
        if roots[0] < 0:  # knots crowd towards 0, where the density may have a pole
            crowding = max(2, 3 / self._degrees)
            least = max(1e-3, 1e-100 ** (1 / crowding))
            roots = roots[-1] * np.linspace(least, 1, len(SCORES)) ** crowding
        knots = self._scale(t) * roots**2
        return knots, self.transition_density(x, knots, t)

    def _draw_stationary(self, size: int, rng: np.random.Generator) -> Array:
        return self._scale(np.inf) * rng.chisquare(self._degrees, size)

    def _run(self, states: Array, dt: float, rng: np.random.Generator) -> None:
        scale, degrees = self._scale(dt), self._degrees
        carried = np.exp(-self.theta * dt) / scale
        # NumPy draws one scalar many times faster than an array of one.
        x = states[0, 0] if len(states) == 1 else states[:, 0]
        for k in range(1, states.shape[1]):
            x = states[:, k] = scale * rng.noncentral_chisquare(degrees, carried * x)


@dataclass(frozen=True)
class Diffusion(Model):
    """The diffusion with drift `b` and volatility `sigma`, two functions of arrays (chapter 1).

    A step is simulated by `substeps` steps of Platen's derivative-free scheme, whose error in
    law is of order (dt/substeps)². Paths reflect at a finite end of the support.
    """

    b: Function
    sigma: Function
    support: tuple[float, float] = (-np.inf, np.inf)
    substeps: int = 2

    def __post_init__(self) -> None:
        whole("substeps", self.substeps)
        if not self.support[0] < self.support[1]:
            raise ValueError(f"support must be (low, high) with low < high, not {self.support}.")

    def drift(self, x: ArrayLike) -> Array:
        return self.b(np.asarray(x, dtype=float)) * np.ones(np.shape(x))

    def volatility(self, x: ArrayLike) -> Array:
        return self.sigma(np.asarray(x, dtype=float)) * np.ones(np.shape(x))

    def _log_speed(self, grid: Array) -> Array:
        """log m(x) up to a constant, with m = exp(∫2b/σ²)/σ² the speed density."""
        with np.errstate(all="ignore"):
            middles = (grid[1:] + grid[:-1]) / 2
            rises = 2 * self.drift(middles) / self.volatility(middles) ** 2 * np.diff(grid)
            # Summing outwards from the middle keeps huge terms in the tails out of the bulk.
            half = len(grid) // 2
            left, right = -np.cumsum(rises[:half][::-1])[::-1], np.cumsum(rises[half:])
            log_speed = np.r_[left, 0, right] - np.log(self.volatility(grid) ** 2)
        return np.where(np.isfinite(log_speed), log_speed, -np.inf)

    @cached_property
    def _stationary_table(self) -> tuple[Array, Array]:
        """A grid that holds the stationary law, and the density on it."""
        low, high = self.support
        reach = np.geomspace(1e-12, 1e12, 4001)
        grid = np.unique(np.r_[-reach, reach, low + reach, high - reach])
        grid = grid[(grid > low) & (grid < high)]
        for zoom in range(4):
            log_speed = self._log_speed(grid)
            mass = np.exp(log_speed - log_speed.max()) * np.gradient(grid)
            cdf = np.cumsum(mass) / mass.sum()
            first, last = np.searchsorted(cdf, [1e-10, 1 - 1e-10])
            if zoom == 0 and (not np.isfinite(cdf[-1]) or np.abs(grid[[first, last]]).max() > 1e11):
                raise ValueError(
                    "This diffusion has no stationary law: its speed density does not have a "
                    "finite integral. To simulate it, give start=."
                )
            kept = grid[max(first - 2, 0) : last + 3]
            grid = np.interp(np.linspace(0, len(kept) - 1, 8001), np.arange(len(kept)), kept)
        log_speed = self._log_speed(grid)
        speed = np.exp(log_speed - log_speed.max())
        return grid, speed / (speed @ np.gradient(grid))

    def stationary_density(self, x: ArrayLike) -> Array:
        """π(x) ∝ exp(∫ˣ 2b/σ²)/σ(x)², the speed density normalised: (A2), (A3) of [C]."""
        grid, density = self._stationary_table
        return np.interp(np.asarray(x, dtype=float), grid, density, left=0, right=0)

    def _draw_stationary(self, size: int, rng: np.random.Generator) -> Array:
        grid, density = self._stationary_table
        mass = density * np.gradient(grid)
        return np.interp(rng.random(size), np.cumsum(mass) - mass / 2, grid)

    def _reflect(self, x: Array) -> Array:
        low, high = self.support
        if low > -np.inf:
            x = low + abs(x - low)
        if high < np.inf:
            x = np.maximum(high - abs(high - x), low)
        return x

    def _run(self, states: Array, dt: float, rng: np.random.Generator) -> None:
        h, fold = dt / self.substeps, self._reflect
        root = np.sqrt(h)
        x = states[0, 0] if len(states) == 1 else states[:, 0]
        with np.errstate(over="ignore", invalid="ignore"):
            for k in range(1, states.shape[1]):
                for z in rng.standard_normal((self.substeps, *np.shape(x))):
                    move, spread = self.b(x) * h, self.sigma(x) * root
                    ahead = x + move
                    above = self.sigma(fold(ahead + spread)) * root
                    below = self.sigma(fold(ahead - spread)) * root
                    mean_move = (move + self.b(fold(ahead + spread * z)) * h) / 2
                    noise = (above + below + 2 * spread) * z + (above - below) * (z * z - 1)
                    x = fold(x + mean_move + noise / 4)
                states[:, k] = x
        if not np.isfinite(states[:, -1]).all():
            raise ValueError(
                f"The simulation left the finite numbers, with steps of {h:g}. Raise substeps, or "
                "give the support on which b and sigma are defined."
            )


def double_well(sigma: float = 0.8) -> Diffusion:
    """dX = (X − X³)dt + σ dW, which hops between wells at −1 and 1 (chapter 1)."""
    sigma = positive("sigma", sigma)
    return Diffusion(lambda x: x - x * x * x, lambda x: sigma)
