"""The generator of a diffusion on the line, and its birth-death approximation (chapters 10, 12)."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy
from numpy.polynomial import Polynomial

from ..arguments import Array, Function, outside
from .grids import ENDS

_ABOVE, _BELOW = Polynomial([840, 360, 60, 4]), Polynomial([840, -480, 120, -16, 1])
POLES = _BELOW.roots()[_BELOW.roots().imag > 0]
RESIDUES = 2 * _ABOVE(POLES) / _BELOW.deriv()(POLES)
"""Padé's approximant of exp(z), of order 7, is Re Σ residue/(z − pole), over these two poles."""


class BirthDeath(NamedTuple):
    """A Markov chain on a grid, whose rates `down` and `up` make a tridiagonal generator G.

    A model with `jumps` adds that full matrix to G (chapter 13).
    """

    down: Array
    up: Array
    jumps: Array | None = None

    @classmethod
    def of(cls, grid: Array, drift: Array, variance: Array) -> "BirthDeath":
        """The chain that has the drift b and the variance σ² at each point; the two ends reflect.

        With spacings h₋ and h₊ its rates are (σ² − b·h₊)/(h₋·(h₋ + h₊)) and
        (σ² + b·h₋)/(h₊·(h₋ + h₊)). Where one would be negative, σ² is raised just enough.
        """
        spacing = grid[1:] - grid[:-1]
        padded = np.concatenate([spacing[:1], spacing, spacing[-1:]])
        below, above = padded[:-1], padded[1:]
        variance = np.maximum(variance, np.maximum(drift * above, -drift * below))
        down = (variance - drift * above) / (below * (below + above))
        up = (variance + drift * below) / (above * (below + above))
        down[0] = up[-1] = 0
        return cls(down, up)

    def matrix(self) -> Array:
        """G."""
        local = np.diag(self.down[1:], -1) + np.diag(self.up[:-1], 1) - np.diag(self.down + self.up)
        return local if self.jumps is None else local + self.jumps

    def advance(self, mass: Array, t: float, steps: int = 1) -> Array:
        """exp(t·Gᵀ)·mass: the law after a time t, for a vector or for each column of a matrix.

        One step of Padé's approximant may be 3% off, so cut a time into several. A step costs two
        tridiagonal solves however stiff the chain is, where `scipy.linalg.expm` would cost the cube
        of the number of points.
        """
        first, second = (self._resolvent(t / steps, pole) for pole in POLES)
        for _ in range(steps):
            mass = (RESIDUES[0] * first(mass) + RESIDUES[1] * second(mass)).real
        return mass

    def implicit_euler(self, mass: Array, t: float, steps: int) -> Array:
        """The laws after each of `steps` exponential waits, which add up to t on average.

        They are rough, but never negative, and wide in the tails.
        """
        wait = t / steps
        leak = 1e-15  # of each rate of leaving, lest rounding make a long step singular
        solve = self._resolvent(wait, 1 + leak * wait * (self.down + self.up))
        return np.array([mass := -solve(mass) for _ in range(steps)])

    def _resolvent(self, t: float, pole: complex | Array) -> Callable[[Array], Array]:
        """The map from v to (t·Gᵀ − pole)⁻¹·v."""
        if self.jumps is not None:
            shifted = t * self.matrix().T - np.diag(pole * np.ones(len(self.up)))
            return partial(
                scipy.linalg.lu_solve, scipy.linalg.lu_factor(shifted), check_finite=False
            )
        down, up = t * self.down, t * self.up
        diagonal = -(down + up) - pole
        solve = scipy.linalg.get_lapack_funcs("gtsv", [diagonal])
        return lambda v: solve(up[:-1], diagonal, down[1:], v)[3]


@dataclass(frozen=True, eq=False)
class Dynamics:
    """The generator Gf = b·f′ + ½σ²·f″ + Σₖ rateₖ·(f(x + sizeₖ) − f) (chapters 10, 13).

    It is all that the numerical methods know of a model.

    Attributes
    ----------
    support, absorbs
        The two ends, and whether each holds the paths that reach it. If not, it reflects them.
    jump_rates, jump_sizes
        The rate of each kind of jump, and the map from states to their sizes, states × kinds.
    landmarks
        Increasing states, about which a search of the whole support looks closely.
    observed
        The states between which b and σ rest on data, if they were fitted.
    explosive
        Whether paths may reach infinity, for all that is known.
    """

    drift: Function
    volatility: Function
    support: tuple[float, float]
    absorbs: tuple[bool, bool] = (False, False)
    jump_rates: Array = field(default_factory=lambda: np.zeros(0))
    jump_sizes: Function = np.zeros_like
    landmarks: Array = field(default_factory=lambda: np.zeros(1))
    observed: tuple[float, float] = (-np.inf, np.inf)
    explosive: bool = True

    @property
    def has_jumps(self) -> bool:
        return len(self.jump_rates) > 0

    def absorbing(self, edges: Array) -> Array:
        """Whether each cell absorbs, as it does if it reaches an end that does."""
        result = np.zeros(len(edges) - 1, dtype=bool)
        result[ENDS] = (edges[ENDS] == self.support) & self.absorbs
        return result

    def chain(self, nodes: Array, absorbing: Array | bool = False) -> BirthDeath:
        """The birth-death approximation on the nodes."""
        b, variance = self.drift(nodes), self.volatility(nodes) ** 2
        down, up, _ = BirthDeath.of(nodes, b, variance)
        # An end node has half a cell, so it is left twice as fast.
        gap = np.diff(nodes)[ENDS]
        up[0], down[-1] = np.maximum(variance[ENDS] / gap**2 + b[ENDS] * [1, -1] / gap, 0)
        # The chain never enters a node where b or σ is undefined.
        closed = ~np.isfinite(down + up)
        down[1:][closed[:-1]] = up[:-1][closed[1:]] = 0
        down[closed | absorbing] = up[closed | absorbing] = 0
        if not self.has_jumps:
            return BirthDeath(down, up)
        # A landing is shared between the two nearest nodes, so that its mean is kept.
        count = len(nodes)
        place = np.interp(nodes[:, None] + self.jump_sizes(nodes), nodes, np.arange(count))
        left = np.minimum(place.astype(int), count - 2)
        entry, share = (left + count * np.arange(count)[:, None]).ravel(), place - left
        rates = np.bincount(entry, (self.jump_rates * (1 - share)).ravel(), count**2)
        rates += np.bincount(entry + 1, (self.jump_rates * share).ravel(), count**2)
        matrix = rates.reshape(count, count)
        matrix[absorbing] = 0
        return BirthDeath(down, up, matrix - np.diag(matrix.sum(axis=1)))

    def diffusion_approximation(self) -> "Dynamics":
        """The diffusion whose b and σ² take in the mean and the mean square of the jumps."""
        if not self.has_jumps:
            return self

        def moment(x: Array, order: int) -> Array:
            return self.jump_sizes(x) ** order @ self.jump_rates

        return replace(
            self,
            drift=lambda x: self.drift(x) + moment(x, 1),
            volatility=lambda x: np.sqrt(self.volatility(x) ** 2 + moment(x, 2)),
            jump_rates=np.zeros(0),
        )

    def warn_beyond_data(self, states: Array) -> None:
        """A passage time is exponential in b, so beyond the data it may be wrong by any factor."""
        low, high = self.observed
        leeway = 0.01 * (high - low)  # so that an end of the range may be given in round figures
        if np.any(np.abs(states - np.clip(states, low, high)) > leeway):
            warnings.warn(
                f"The start or the target lies beyond the data, which run from {low:.3g} to "
                f"{high:.3g}. This passage time rests on the rule for the tails, and may be wrong "
                "by orders of magnitude.",
                stacklevel=outside(),
            )
