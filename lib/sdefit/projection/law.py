"""What every conditional law of X_{s+t} given X_s = x can do (chapter 8).

A `TransitionDensity` only has to tabulate y ↦ p(x, y). `Sections` joins that table by straight
lines, for which the cdf and the quantiles are exact.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.polynomial.legendre import leggauss
from numpy.typing import ArrayLike

from ..arguments import MAX_SIMULATED, Array, Function, Seed, whole
from ..progress import tracked

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BATCH = 256
"""Starting points tabulated at a time, which bounds the memory of a query."""


class Section(NamedTuple):
    """One law: a density that is straight between `knots`, and the mass absorbed at each end."""

    knots: Array
    heights: Array
    atoms: Array = np.zeros(2)


@dataclass(frozen=True, eq=False)
class Sections:
    """One curve y ↦ height in each row: straight between its `knots`, and zero outside them.

    `atoms`, if given, holds for each row a mass on its first knot and a mass on its last.
    """

    knots: Array
    heights: Array
    atoms: Array | None = None

    @cached_property
    def end_masses(self) -> Array:
        return np.zeros((len(self.heights), 2)) if self.atoms is None else self.atoms

    @cached_property
    def below(self) -> Array:
        """The area to the left of each knot, and the first atom."""
        areas = np.diff(self.knots) * (self.heights[:, 1:] + self.heights[:, :-1]) / 2
        return np.cumsum(np.hstack([self.end_masses[:, :1], areas]), axis=1)

    def as_densities(self) -> "Sections":
        """The positive parts, scaled to area 1; NaN for a curve that is nowhere positive."""
        positive = Sections(self.knots, np.maximum(self.heights, 0), self.atoms)
        area = positive.below[:, -1:] + self.end_masses[:, 1:]
        area = np.where(area > 0, area, np.nan)
        scaled = Sections(self.knots, positive.heights / area, self.end_masses / area)
        vars(scaled)["below"] = positive.below / area  # fills the cache, which spares a second sum
        return scaled

    def _piece(self, row: np.ndarray, k: np.ndarray) -> tuple[Array, Array, Array, Array]:
        """The left end, the width, the first height and the rise of the piece after knot k."""
        left, first = self.knots[row, k], self.heights[row, k]
        return left, self.knots[row, k + 1] - left, first, self.heights[row, k + 1] - first

    def height(self, row: np.ndarray, y: Array) -> Array:
        """The height of each given row at its y."""
        left, width, first, rise = self._piece(row, _last_below(self.knots, row, y))
        outside = (y < self.knots[row, 0]) | (y > self.knots[row, -1])
        return (first + rise * _fraction(y - left, width)) * ~outside

    def area(self, row: np.ndarray, y: Array) -> Array:
        """The mass of each given row up to its y: for a density, the cdf."""
        k = _last_below(self.knots, row, y)
        left, width, first, rise = self._piece(row, k)
        u = _fraction(y - left, width)
        area = self.below[row, k] + width * u * (first + rise * u / 2)
        area += self.end_masses[row, 1] * (y >= self.knots[row, -1])
        return np.minimum(area, 1) * (y >= self.knots[row, 0])

    def inverse_area(self, row: np.ndarray, q: Array) -> Array:
        """The y up to which each given row has the mass q: for a density, the quantile."""
        # Levels 0 and 1 are to give the ends of the mass, not those of the knots.
        q = np.clip(q, 1e-14, 1 - 1e-14)
        k = _last_below(self.below, row, q)
        left, width, first, rise = self._piece(row, k)
        rest = q - self.below[row, k]
        first, rise = first * width, rise * width
        # The root u of first·u + rise·u²/2 = rest, in the form that stays exact as rise → 0.
        root = np.sqrt(np.maximum(first**2 + 2 * rise * rest, 0))
        inside = left + width * _fraction(2 * rest, first + root)
        is_last = (self.end_masses[row, 1] > 0) & (q > self.below[row, -1])
        return np.where(is_last, self.knots[row, -1], inside)

    def integral(self, v: Function) -> Array:
        """∫ v·height for each row, by Gauss's rule on each piece."""
        nodes, weights = leggauss(3)  # exact for a v of degree 4
        u, width = (nodes + 1) / 2, np.diff(self.knots)[..., None]
        y = self.knots[:, :-1, None] + width * u
        heights = self.heights[:, :-1, None] + np.diff(self.heights)[..., None] * u
        mass = heights * width * weights / 2
        y = np.hstack([y.reshape(len(y), -1), self.knots[:, [0, -1]]])
        mass = np.hstack([mass.reshape(len(y), -1), self.end_masses])
        held = mass > 0  # v need not be defined where there is no mass
        mass[held] *= v(y[held])
        return mass.sum(axis=1)


def _fraction(part: Array, total: Array) -> Array:
    return np.clip(part, 0, total) / np.where(total > 0, total, 1)


def _last_below(table: Array, row: np.ndarray, value: Array) -> np.ndarray:
    """By bisection, the last k short of the end with table[row, k] < value; 0 if there is none."""
    low, high = np.zeros(len(row), dtype=int), np.full(len(row), table.shape[1] - 1)
    for _ in range(table.shape[1].bit_length()):
        middle = (low + high) // 2
        is_below = table[row, middle] < value
        low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
    return low


class TransitionDensity(ABC):
    """The law of X_{s+t} given X_s = x, whose density is p(x, y) (chapter 8).

    Every method broadcasts its arguments, and gives NaN for an x outside `range`. All read the
    same table, so they agree with each other: the density is its positive part, joined by straight
    lines and scaled to mass 1.

    Attributes
    ----------
    t
        The time from x to y.
    range
        The lowest and highest x at which the law is known.
    """

    t: float
    range: tuple[float, float]

    @abstractmethod
    def _tabulate(self, x: Array) -> tuple[Array, Array]:
        """Increasing knots in y, and the len(x) × knots matrix of heights, for a 1-D x in range.

        The knots are one row for all x, or one row for each. A subclass writes this table.
        """

    @abstractmethod
    def _origin(self) -> str:
        """Where the law comes from, in a few words for its repr."""

    def _shown_range(self) -> tuple[float, float]:
        """The values of x that plots cover."""
        return self.range

    def _tabulator(self, starts: Array) -> Callable[[Array], Sections]:
        """What gives the sections for each batch of these increasing starts."""

        def sections(x: Array) -> Sections:
            knots, heights = self._tabulate(x)
            return Sections(np.broadcast_to(knots, heights.shape), heights)

        return sections

    def _batches(self, x: Array) -> Iterator[tuple[Sections, np.ndarray, np.ndarray]]:
        """Sections at the distinct values of a flat x, the entries they serve, and their rows."""
        known = np.flatnonzero(np.isfinite(x) & (x >= self.range[0]) & (x <= self.range[1]))
        known = known[np.argsort(x[known])]
        starts, row = np.unique(x[known], return_inverse=True)
        sections = self._tabulator(starts)
        for first in tracked(range(0, len(starts), BATCH), "batches of starts"):
            part = slice(*np.searchsorted(row, [first, first + BATCH]))
            yield sections(starts[first : first + BATCH]), known[part], row[part] - first

    def _read(
        self, read: Callable[[Sections, np.ndarray, Array], Array], x: ArrayLike, other: ArrayLike
    ) -> Array:
        """Broadcast x with the other argument, and `read` each entry from its section."""
        xs, others = np.broadcast_arrays(np.asarray(x, dtype=float), np.asarray(other, dtype=float))
        result, flat = np.full(xs.size, np.nan), others.ravel()
        for sections, where, row in self._batches(xs.ravel()):
            result[where] = read(sections, row, flat[where])
        return result.reshape(xs.shape)[()]

    def __call__(self, x: ArrayLike, y: ArrayLike) -> Array:
        """The density p(x, y): never negative, and of mass 1 in y."""
        return self._read(lambda s, row, y: s.as_densities().height(row, y), x, y)

    def raw(self, x: ArrayLike, y: ArrayLike) -> Array:
        """The estimate before it is made a density; it may dip below 0."""
        return self._read(Sections.height, x, y)

    def cdf(self, x: ArrayLike, y: ArrayLike) -> Array:
        """P(X_{s+t} ≤ y given X_s = x)."""
        return self._read(lambda s, row, y: s.as_densities().area(row, y), x, y)

    def quantile(self, x: ArrayLike, q: ArrayLike) -> Array:
        """The y at which cdf(x, y) = q."""
        levels = np.asarray(q, dtype=float)
        if (wrong := (levels < 0) | (levels > 1)).any():
            raise ValueError(f"q must lie from 0 to 1, such as 0.95, not {levels[wrong][0]:g}.")
        return self._read(lambda s, row, q: s.as_densities().inverse_area(row, q), x, levels)

    def expect(self, v: Function, x: ArrayLike) -> Array:
        """E[v(X_{s+t}) given X_s = x] = ∫ v(y)·p(x, y) dy, for a function v of arrays."""
        if not callable(v):
            raise ValueError(f"v must be a function, as in expect(lambda y: y**2, x), not {v!r}.")
        return self._read(lambda s, row, _: s.as_densities().integral(v)[row], x, 0.0)

    def sample(self, x: ArrayLike, rng: Seed = None, *, size: int | None = None) -> Array:
        """One draw of X_{s+t} for each x; with `size`, that many along a new first axis."""
        shape = np.shape(x) if size is None else (whole("size", size), *np.shape(x))
        whole("The number of draws", max((size or 1) * int(np.size(x)), 1), MAX_SIMULATED)
        return self.quantile(x, np.random.default_rng(rng).random(shape))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw p as a heat map, with x across and y upwards."""
        from ..plots.estimates import plot_heat_map

        return plot_heat_map(ax, self, self._shown_range())

    def plot_sections(self, x: ArrayLike | None = None, ax: "Axes | None" = None) -> "Axes":
        """Draw y ↦ p(x, y) for each given x; by default, for three spread over the range."""
        from ..plots.estimates import plot_sections

        return plot_sections(ax, self, self._shown_range(), x)

    def __repr__(self) -> str:
        return (
            f"<transition density over t = {self.t:g}, for x from {self.range[0]:.4g} to "
            f"{self.range[1]:.4g}: {self._origin()}>"
        )
