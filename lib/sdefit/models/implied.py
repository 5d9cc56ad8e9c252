"""The transition density of a model, from its law at each start (chapter 10).

A few starts are each solved for. For many, the laws are interpolated between solved starts, which
are added until the law half way between any two is predicted within `MOST_MISSED`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import scipy

from ..arguments import Array, Function
from ..progress import progress, tracked
from ..projection.law import Section, Sections, TransitionDensity
from .generator import Dynamics
from .grids import DENSITY_POWER, ENDS, bounds, equal_parts, lengths, middles

FEW_STARTS = 48
"""Up to so many starts are each solved for, which costs about as much as to interpolate."""

PIECES = 400
"""The straight pieces of an interpolated density."""

EXACT = "exact"
"""The `origin` of a law that has a formula."""

MOST_MISSED, MOST_MISSED_IF_EXACT = 4e-4, 2e-6
"""In the distribution function. The law that was tested joins the others, so errors are less."""


@dataclass(frozen=True, eq=False, repr=False)
class ModelTransition(TransitionDensity):
    """The transition density of a model, whose law from one start is `section(x, t)`."""

    t: float
    range: tuple[float, float]
    section: Callable[[float, float], Section]
    dynamics: Dynamics
    usual_range: Callable[[], tuple[float, float]]
    admitted: Function
    origin: str

    def _batches(self, x: Array) -> Iterator[tuple[Sections, np.ndarray, np.ndarray]]:
        return super()._batches(self.admitted(x))

    def _tabulate(self, x: Array) -> tuple[Array, Array]:
        sections = self._solved(x)
        return sections.knots, sections.heights

    def _tabulator(self, starts: Array) -> Callable[[Array], Sections]:
        return self._solved if len(starts) <= FEW_STARTS else self._interpolator(starts)

    def _solved(self, x: Array) -> Sections:
        laws = [self.section(start, self.t) for start in tracked(x, "starts")]
        size = max(len(law.knots) for law in laws)
        knots, heights = (
            np.array([np.pad(law[part], (0, size - len(law.knots)), "edge") for law in laws])
            for part in (0, 1)
        )
        return self._with_atoms(knots, heights, np.array([law.atoms for law in laws]))

    def _with_atoms(self, knots: Array, heights: Array, atoms: Array) -> Sections:
        """The sections, carried on at height 0 to the ends that absorb."""
        absorbs = self.dynamics.absorbs
        if not any(absorbs):
            return Sections(knots, heights)
        knots = np.pad(knots, [(0,), (2,)], "edge")
        knots[:, ENDS] = np.where(absorbs, self.range, knots[:, ENDS])
        return Sections(knots, np.pad(heights, [(0,), (2,)]), atoms)

    def _row(self, x: float) -> Array:
        """The knots, heights and atoms of the law from x, on knots that move smoothly with x."""
        knots, heights, atoms = self.section(x, self.t)
        if self.origin == EXACT:
            return np.r_[knots, heights, atoms]
        with np.errstate(all="ignore"):
            length = lengths(knots, self.dynamics.volatility)
        mass = middles(heights) * np.diff(knots)
        weight = mass**DENSITY_POWER * length ** (1 - DENSITY_POWER)
        even = equal_parts(knots, weight, PIECES) if weight.any() else np.full(PIECES + 1, knots[0])
        # A height beside a pole stands for a narrower cell than it would here.
        masses = np.diff(np.interp(bounds(even), knots, np.append(0, np.cumsum(mass))))
        most = 1.05 * masses / np.maximum(np.diff(bounds(even)), np.finfo(float).tiny)
        return np.r_[even, np.minimum(np.interp(even, knots, heights), most), atoms]

    def _from_rows(self, rows: Array) -> Sections:
        knots, heights, atoms = *np.hsplit(rows[:, :-2], 2), rows[:, -2:]
        knots = np.maximum.accumulate(np.clip(knots, *self.range), axis=1)
        return self._with_atoms(knots, np.maximum(heights, 0), np.maximum(atoms, 0))

    @progress("transition")
    def _interpolator(self, starts: Array) -> Callable[[Array], Sections]:
        """Monotone cubics in x: a spline would spread the jitter of the outer knots."""
        most_missed = MOST_MISSED_IF_EXACT if self.origin == EXACT else MOST_MISSED
        # A path that starts at a boundary may stay there, so the laws need not join it smoothly.
        free = np.setdiff1d(starts, self.range)
        known = np.linspace(0, len(free) - 1, 9).astype(int)  # the octiles, to begin with
        rows = np.array([self._row(x) for x in tracked(free[known], "starts")])
        between = scipy.interpolate.PchipInterpolator(free[known], rows)
        left, right = known[:-1], known[1:]
        while (is_open := right - left > 1).any():
            left, right = left[is_open], right[is_open]
            half_way = np.interp((free[left] + free[right]) / 2, free, np.arange(len(free)))
            tested = half_way.round().astype(int).clip(left + 1, right - 1)
            solved = np.array([self._row(x) for x in tracked(free[tested], "starts")])
            predicted = self._from_rows(between(free[tested]))
            missed = _distance(self._from_rows(solved), predicted) > most_missed
            known, order = np.unique(np.r_[known, tested], return_index=True)
            rows = np.vstack([rows, solved])[order]
            between = scipy.interpolate.PchipInterpolator(free[known], rows)
            left, right = np.r_[left[missed], tested[missed]], np.r_[tested[missed], right[missed]]

        def sections(x: Array) -> Sections:
            rows = between(x)
            for end in np.intersect1d(x, self.range):
                rows[x == end] = self._row(end)
            return self._from_rows(rows)

        return sections

    def _shown_range(self) -> tuple[float, float]:
        return self.usual_range()

    def _origin(self) -> str:
        return self.origin


def _distance(first: Sections, second: Sections) -> Array:
    """For each row, the largest gap between the two distribution functions."""
    first, second = first.as_densities(), second.as_densities()
    row, y = np.indices(first.knots.shape)[0].ravel(), first.knots.ravel()
    return np.abs(first.area(row, y) - second.area(row, y)).reshape(first.knots.shape).max(axis=1)
