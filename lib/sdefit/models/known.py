"""Diffusions dX = b(X)dt + σ(X)dW whose b and σ are known (chapter 1).

Three have exact densities and exact simulation. Each gives b and σ, its two densities, and three
private methods for `Model`: `_draw_stationary` draws starts, `_run` carries them on, and `_section`
tabulates the law from one start. `Diffusion` takes any b and σ, and leaves its densities to the
numerical methods of chapter 10.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy
from numpy.typing import ArrayLike

from ..arguments import Array, Function, positive, whole
from ..projection.law import Section
from .base import blocks, reflect
from .generator import Dynamics
from .implied import EXACT
from .model import Model

Z_GRID = np.linspace(-8, 8, 2001)
"""Where an exact transition density is tabulated, in standard deviations."""


def _normal_density(x: ArrayLike, mean: ArrayLike, variance: Array | float) -> Array:
    deviation = np.asarray(x, dtype=float) - np.asarray(mean, dtype=float)
    return np.exp(-(deviation**2) / (2 * variance)) / np.sqrt(2 * np.pi * variance)


class _Reverting(Model):
    """A family with the drift θ(mean − x)."""

    theta: float
    sigma: float
    mean: float

    def __post_init__(self) -> None:
        for name in ("theta", "sigma", "mean") if self.support[0] == 0 else ("theta", "sigma"):
            positive(name, getattr(self, name))

    def drift(self, x: ArrayLike) -> Array:
        return self.theta * (self.mean - np.asarray(x, dtype=float))


@dataclass(frozen=True)
class OrnsteinUhlenbeck(_Reverting):
    """dX = θ(mean − X)dt + σ dW, simulated exactly (chapter 1)."""

    theta: float = 1.0
    sigma: float = 1.0
    mean: float = 0.0
    _law_origin = EXACT

    def volatility(self, x: ArrayLike) -> Array:
        return self.sigma * np.ones(np.shape(x))

    def _variance(self, t: float) -> float:
        """Var(X_t given X_0) = σ²(1 − e^{−2θt})/(2θ)."""
        return -np.expm1(-2 * self.theta * t) * self.sigma**2 / (2 * self.theta)

    def _mean(self, x: ArrayLike, t: float) -> Array:
        """E[X_t given X_0 = x] = mean + (x − mean)e^{−θt}."""
        return self.mean + (np.asarray(x, dtype=float) - self.mean) * np.exp(-self.theta * t)

    def stationary_density(self, x: ArrayLike) -> Array:
        """The normal density with variance σ²/(2θ)."""
        return _normal_density(x, self.mean, self._variance(np.inf))

    def transition_density(self, x: ArrayLike, y: ArrayLike, t: float) -> Array:
        """p_t(x, y): normal about mean + (x − mean)e^{−θt}, variance σ²(1 − e^{−2θt})/(2θ)."""
        return _normal_density(y, self._mean(x, positive("t", t)), self._variance(t))

    def _section(self, x: float, t: float) -> Section:
        knots = self._mean(x, t) + np.sqrt(self._variance(t)) * Z_GRID
        return Section(knots, self.transition_density(x, knots, t))

    def _draw_stationary(self, size: int, rng: np.random.Generator) -> Array:
        return rng.normal(self.mean, np.sqrt(self._variance(np.inf)), size)

    def _run(self, states: Array, dt: float, rng: np.random.Generator) -> None:
        """X − mean is an autoregression with the coefficient e^{−θ·dt}, which `lfilter` sums."""
        decay = np.exp(-self.theta * dt)
        shocks = rng.normal(0, np.sqrt(self._variance(dt)), states[:, 1:].shape)
        carried = decay * (states[:, :1] - self.mean)
        states[:, 1:] = scipy.signal.lfilter([1], [1, -decay], shocks, zi=carried)[0]
        states[:, 1:] += self.mean


@dataclass(frozen=True)
class TanhOrnsteinUhlenbeck(Model):
    """X = tanh U with dU = −θU dt + σ dW, simulated exactly; example 2 of [CM] (chapter 9)."""

    theta: float = 2.0
    sigma: float = 0.5
    support = (-1.0, 1.0)
    _law_origin = EXACT

    def __post_init__(self) -> None:
        positive("theta", self.theta)
        positive("sigma", self.sigma)

    @property
    def inner(self) -> OrnsteinUhlenbeck:
        """The process U."""
        return OrnsteinUhlenbeck(self.theta, self.sigma)

    def drift(self, x: ArrayLike) -> Array:
        x = np.asarray(x, dtype=float)
        return -(1 - x**2) * (self.theta * np.arctanh(x) + self.sigma**2 * x)

    def volatility(self, x: ArrayLike) -> Array:
        return self.sigma * (1 - np.asarray(x, dtype=float) ** 2)

    @staticmethod
    def _through_tanh(density: Function, y: ArrayLike) -> Array:
        """The density of tanh U at y, from that of U."""
        outside = np.abs(y) >= 1
        y = np.where(outside, 0.0, y)
        return np.where(outside, 0.0, density(np.arctanh(y)) / (1 - y**2))[()]

    def stationary_density(self, x: ArrayLike) -> Array:
        """π_U(artanh x)/(1 − x²)."""
        return self._through_tanh(self.inner.stationary_density, x)

    def transition_density(self, x: ArrayLike, y: ArrayLike, t: float) -> Array:
        """p_t(x, y) = p_t^U(artanh x, artanh y)/(1 − y²)."""
        return self._through_tanh(lambda u: self.inner.transition_density(np.arctanh(x), u, t), y)

    def _section(self, x: float, t: float) -> Section:
        if abs(x) == 1:  # U would start at infinity
            return Section(Z_GRID, np.full(len(Z_GRID), np.nan))
        knots = np.tanh(self.inner._section(np.arctanh(x), t).knots)
        return Section(knots, self.transition_density(x, knots, t))

    def _draw_stationary(self, size: int, rng: np.random.Generator) -> Array:
        return np.tanh(self.inner._draw_stationary(size, rng))

    def _run(self, states: Array, dt: float, rng: np.random.Generator) -> None:
        first = states[:, 0].copy()
        if np.any(np.abs(first) == 1):
            raise ValueError("start must lie strictly between −1 and 1.")
        states[:, 0] = np.arctanh(first)
        self.inner._run(states, dt, rng)
        np.tanh(states, out=states)
        states[:, 0] = first  # tanh(artanh x) may differ from x by rounding


@dataclass(frozen=True)
class CoxIngersollRoss(_Reverting):
    """dX = θ(mean − X)dt + σ√X dW, simulated exactly (chapter 1).

    The defaults are example 3 of [CM].
    """

    theta: float = 1.0
    sigma: float = 1.0
    mean: float = 1.5
    support = (0.0, np.inf)
    _law_origin = EXACT

    def volatility(self, x: ArrayLike) -> Array:
        return self.sigma * np.sqrt(np.asarray(x, dtype=float))

    @property
    def _degrees(self) -> float:
        """The degrees of freedom of the χ² laws. From 2 up, paths never reach 0 (Feller)."""
        return 4 * self.theta * self.mean / self.sigma**2

    def _scale(self, t: float) -> float:
        """The c for which X_t/c, given X_0, is a non-central χ²."""
        return -np.expm1(-self.theta * t) * self.sigma**2 / (4 * self.theta)

    def stationary_density(self, x: ArrayLike) -> Array:
        """The gamma density with shape 2θ·mean/σ² and scale σ²/(2θ)."""
        return scipy.stats.chi2.pdf(x, self._degrees, scale=self._scale(np.inf))

    def transition_density(self, x: ArrayLike, y: ArrayLike, t: float) -> Array:
        """p_t(x, y): c times a non-central χ², with c = σ²(1 − e^{−θt})/(4θ).

        It has 4θ·mean/σ² degrees of freedom and non-centrality x·e^{−θt}/c.
        """
        scale = self._scale(positive("t", t))
        centrality = np.asarray(x, dtype=float) * np.exp(-self.theta * t) / scale
        # SciPy's series is endless at very short times, where the root of y/c is normal to 1e-6.
        is_short = centrality > 1e6
        series = scipy.stats.ncx2.pdf(y, self._degrees, centrality * ~is_short, scale=scale)
        if not is_short.any():
            return series
        total = centrality + self._degrees
        variance = 1 - self._degrees / (2 * total)
        root = np.sqrt(np.maximum(np.asarray(y) / scale, 1))
        normal = _normal_density(root, np.sqrt(total - variance), variance) / (2 * root * scale)
        return np.where(is_short, normal, series)[()]

    def _section(self, x: float, t: float) -> Section:
        # The root of a non-central χ² is nearly normal, with a standard deviation of at most 1.
        centre = np.sqrt(self._degrees + x * np.exp(-self.theta * t) / self._scale(t))
        roots = centre + Z_GRID
        if roots[0] < 0:  # knots crowd towards 0, where the density may have a pole
            crowding = max(2, 3 / self._degrees)  # the fewer the degrees, the sharper the pole
            least = max(1e-3, 1e-100 ** (1 / crowding))  # the first knot must not underflow
            roots = roots[-1] * np.linspace(least, 1, len(Z_GRID)) ** crowding
        knots = self._scale(t) * roots**2
        return Section(knots, self.transition_density(x, knots, t))

    def _draw_stationary(self, size: int, rng: np.random.Generator) -> Array:
        return self._scale(np.inf) * rng.chisquare(self._degrees, size)

    def _run(self, states: Array, dt: float, rng: np.random.Generator) -> None:
        scale, degrees = self._scale(dt), self._degrees
        carried = np.exp(-self.theta * dt) / scale
        x, later = blocks(states)
        for block in later:
            for k in range(len(block)):
                x = block[k] = scale * rng.noncentral_chisquare(degrees, carried * x)


@dataclass(frozen=True)
class CKLS(_Reverting):
    """dX = θ(mean − X)dt + σ·X^γ dW, of Chan, Karolyi, Longstaff and Sanders (chapter 16).

    With γ = ½ it is `CoxIngersollRoss`. It is simulated as a `Diffusion`, in substeps of at most a
    twentieth of the time in which the drift, or the noise at the mean, changes X by its own size.
    """

    theta: float = 1.0
    sigma: float = 0.5
    mean: float = 1.5
    gamma: float = 1.0
    support = (0.0, np.inf)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not np.isfinite(self.gamma):
            raise ValueError(f"gamma must be a finite number, not {self.gamma!r}.")

    def volatility(self, x: ArrayLike) -> Array:
        return self.sigma * np.asarray(x, dtype=float) ** self.gamma

    @property
    def _dynamics(self) -> Dynamics:
        """The speed density is integrated from the mean: from 0, where it vanishes, it is lost."""
        return Dynamics(self.drift, self.volatility, self.support, landmarks=np.array([self.mean]))

    def _run(self, states: Array, dt: float, rng: np.random.Generator) -> None:
        rate = max(self.theta, float(self.volatility(self.mean) / self.mean) ** 2)
        substeps = int(np.ceil(20 * rate * dt))
        Diffusion(self.drift, self.volatility, self.support, substeps)._run(states, dt, rng)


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

    def _run(self, states: Array, dt: float, rng: np.random.Generator) -> None:
        """Euler's step, with b averaged over its two ends, and σ over one deviation either way.

        The difference of those two σ stands in for σσ′ in Milstein's term, with its z² − 1.
        """
        h, fold = dt / self.substeps, partial(reflect, *self.support)
        b, sigma, root = self.b, self.sigma, np.sqrt(h)

        def substep(x: Array, z: Array) -> Array:
            move, spread = b(x) * h, sigma(x) * root
            ahead = x + move
            above, below = sigma(fold(ahead + spread)) * root, sigma(fold(ahead - spread)) * root
            mean_move = (move + b(fold(ahead + spread * z)) * h) / 2
            noise = (above + below + 2 * spread) * z + (above - below) * (z * z - 1)
            return fold(x + mean_move + noise / 4)

        x, later = blocks(states, self.substeps)
        with np.errstate(over="ignore", invalid="ignore"):
            for block in later:
                shocks = rng.standard_normal((len(block) * self.substeps, *np.shape(x)))
                for k, z in enumerate(shocks):
                    x = block[k // self.substeps] = substep(x, z)
        if not np.isfinite(states[:, -1]).all():
            raise ValueError(
                f"The simulation left the finite numbers, with steps of {h:g}. Raise substeps, or "
                "give the support on which b and sigma are defined."
            )


def double_well(sigma: float = 0.8) -> Diffusion:
    """dX = (X − X³)dt + σ dW, which hops between wells at −1 and 1 (chapter 1)."""
    return Diffusion(_two_wells, partial(_constant, positive("sigma", sigma)))


# Unlike lambdas, these can be pickled.
def _two_wells(x: Array) -> Array:
    return x - x * x * x


def _constant(value: float, x: Array) -> float:
    return value
