"""A fitted function of one variable, and its bands (chapters 3, 12)."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike

from ..arguments import Array, Function, ReadOnly, probability
from .nested import BLOCK
from .selection import Selection

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Quantity(NamedTuple):
    """A name, the label of an axis, and the inverse link: from the fitted sum to the quantity."""

    name: str
    label: str
    inverse_link: Function


def _identity(values: Array) -> Array:
    return values


def _root_of_positive_part(variance: Array) -> Array:
    return np.sqrt(np.maximum(variance, 0))


def _root_of_exp(log_variance: Array) -> Array:
    return np.exp(log_variance / 2)


REGRESSION = Quantity("regression", "mean of y", _identity)
DRIFT = Quantity("drift", "drift b(x)", _identity)
VOLATILITY_FROM_VARIANCE = Quantity("volatility", "volatility σ(x)", _root_of_positive_part)
VOLATILITY_FROM_LOG_VARIANCE = Quantity("volatility", "volatility σ(x)", _root_of_exp)


@dataclass(frozen=True, eq=False, repr=False)
class FittedFunction(ABC, ReadOnly):
    """An estimate of a regression function, a drift or a volatility. Call it on any shape.

    It is a sum Σ â_j·φ_j(x), through a link if it is a volatility.

    Attributes
    ----------
    coefficients, covariance_root
        â, and a matrix R for which RRᵀ is the covariance of its error.
    count
        The number of pairs it was fitted to.
    range
        The lowest and highest observed state.
    selection
        How it was chosen; None if the dimension was given.
    """

    target: Quantity
    coefficients: Array
    covariance_root: Array
    count: int
    range: tuple[float, float]
    selection: Selection | None

    @property
    def quantity(self) -> str:
        """What it estimates: "regression", "drift" or "volatility"."""
        return self.target.name

    @property
    def covariance(self) -> Array:
        return self.covariance_root @ self.covariance_root.T

    @abstractmethod
    def _sum(self, x: Array, coefficients: Array) -> Array:
        """Σ c_j·φ_j(x), for a vector c or for each column of a matrix."""

    def _scan(self) -> Array:
        """Points over the range, close enough to follow every turn of the functions."""
        return np.linspace(*self.range, 2001)  # about 8 for each function in the largest dimension

    def _plot_points(self, even: int = 401) -> Array:
        """Where to draw: enough `even` points for a smooth line, and more where it can turn."""
        return np.union1d(np.linspace(*self.range, even), self._scan())

    def _observed(self) -> tuple[str, Array, Array] | None:
        """For plots, if known: the state's name, and the edges and shares of its histogram."""
        return None

    def __call__(self, x: ArrayLike) -> Array:
        """The estimate at x."""
        return self.target.inverse_link(self._sum(np.asarray(x, dtype=float), self.coefficients))

    def band(
        self, x: ArrayLike, level: float = 0.95, simultaneous: bool = False
    ) -> tuple[Array, Array]:
        """The lower and upper limits at x (chapter 12).

        A pointwise band holds the truth at each x with probability `level`. A simultaneous one
        holds it over the whole observed range at once: its multiplier z solves the tube formula
        (length/π)·exp(−z²/2) + 2·P(N(0, 1) > z) = 1 − level.
        """
        miss = 1 - probability("level", level)
        length = self._error_length() if simultaneous else 0.0
        # The root lies below 40, where both terms have underflowed to 0.
        z = scipy.optimize.brentq(lambda z: _tube(z, length) - miss, 0, 40)
        points = np.asarray(x, dtype=float)
        centre = self._sum(points, self.coefficients)
        rows = points.reshape(-1, *points.shape[centre.ndim :])
        blocks = np.array_split(rows, len(rows) // BLOCK + 1)
        errors = [np.linalg.norm(self._sum(b, self.covariance_root), axis=1) for b in blocks]
        margin = z * np.concatenate(errors).reshape(centre.shape)
        low, high = centre - margin, centre + margin
        return self.target.inverse_link(low), self.target.inverse_link(high)

    def _error_length(self) -> float:
        """The length of the curve that the standardised error traces on the unit sphere."""
        rows = self._sum(self._scan(), self.covariance_root)
        sizes = np.linalg.norm(rows, axis=1)
        unit = rows[sizes > 0] / sizes[sizes > 0, None]
        return float(np.linalg.norm(np.diff(unit, axis=0), axis=1).sum())

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        level: float | None = 0.95,
        simultaneous: bool = False,
        label: str = "estimate",
        color: str | None = None,
    ) -> "Axes":
        """Draw the estimate over the observed range, with its band unless `level` is None."""
        from ..plots.estimates import plot_function

        x, ylabel, observed = self._plot_points(), self.target.label, self._observed()
        return plot_function(ax, self, x, ylabel, observed, level, simultaneous, label, color)


def _tube(z: float, length: float) -> float:
    return length / np.pi * np.exp(-z * z / 2) + 2 * scipy.special.ndtr(-z)
