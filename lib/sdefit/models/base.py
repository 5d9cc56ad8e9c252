"""What models on the line and systems share: simulation, jumps and boundaries (chapters 1, 13)."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arguments import MAX_SIMULATED, Array, ReadOnly, positive, whole
from ..progress import tracked

BLOCK = 2**15
"""The shocks that a simulation draws at a time."""


class NoStationaryLaw(ValueError):
    """What needs a stationary law raises this, if the model has none."""


@dataclass(frozen=True, eq=False)
class Jumps(ReadOnly):
    """Jumps that come at random, `rate` of them in a unit of time (chapter 13).

    Attributes
    ----------
    rate
        0.0 if none were found. It counts only those large enough to be told from a step.
    sizes, starts
        The increment that each made, and the state from which it left.
    share
        Their share of the variance of a step, on average over the record; for each coordinate, if
        there are several. The total volatility is σ/√(1 − share).
    """

    rate: float = 0.0
    sizes: Array = field(default_factory=lambda: np.zeros(0))
    starts: Array = field(default_factory=lambda: np.zeros(0))
    share: Any = 0.0

    def grow_with(self, sigma: Array, in_doubt: bool) -> bool:
        """Whether the sizes are proportional to `sigma`, the volatility at their starts.

        They are if log|size/σ| is plainly less scattered than log|size|, and are not if it is
        plainly more so. For n normal logarithms the log-likelihood ratio is n·log(s₀/s₁).
        """
        if len(sigma) < 2:
            return in_doubt and len(sigma) > 0
        sizes = np.log(np.abs(self.sizes))
        # Sizes that agree to 1% count as alike, so that rounding decides nothing.
        fixed, scaled = np.hypot([sizes.std(), (sizes - np.log(sigma)).std()], 0.01)
        evidence = (len(sizes) - 1) * np.log(fixed / scaled)
        decisive = 2.0  # a log-likelihood ratio of about two standard errors
        return bool(evidence > 0) if abs(evidence) > decisive else in_doubt


class BaseModel(ABC):
    """A process that can be simulated."""

    @property
    def dimension(self) -> int:
        """The number of coordinates."""
        return 1

    @abstractmethod
    def _starts(self, start: ArrayLike) -> tuple[Array, tuple[int, ...]]:
        """A user's starts as rows, if paths can start there, and the shape in which they stood."""

    def _new_paths(
        self, steps: int, dt: float, paths: int | None, start: ArrayLike | None
    ) -> tuple[Array, int | slice]:
        """Check the arguments of `simulate`, and make room for its result.

        It gives a paths × time × coordinates array that holds the starts, if there are any, and the
        index of what was asked for: all the paths, or the only one.
        """
        steps, _ = whole("steps", steps), positive("dt", dt)
        starts, shape = (np.nan, ()) if start is None else self._starts(start)
        paths = shape[0] if paths is None and shape else paths
        count = 1 if paths is None else whole("paths", paths)
        if shape not in ((), (count,)):
            raise ValueError(f"start must be one state or {count}, not states of shape {shape}.")
        whole("The number of values", count * (steps + 1) * self.dimension, MAX_SIMULATED)
        states = np.empty((count, steps + 1, self.dimension))
        states[:, 0] = starts
        return states, 0 if paths is None else slice(None)


def blocks(states: Array, substeps: int = 1) -> tuple[Array, Iterator[Array]]:
    """The starts of a paths × time array, and views of the rest, time × paths, to fill in turn.

    A single path loses its axis, since NumPy is many times quicker on a number than on an array.
    """
    by_time = states[0] if len(states) == 1 else states.T
    size = max(BLOCK // (len(states) * substeps), 1)
    views = [by_time[first : first + size] for first in range(1, len(by_time), size)]
    return by_time[0], tracked(views, "blocks")


def refuse_absorption(levels: Sequence[float]) -> None:
    """Paths that are absorbed at any levels have no stationary law."""
    if len(levels):
        raise NoStationaryLaw(
            "This model has no stationary law: its paths are absorbed at "
            f"{sorted(map(float, levels))}. To simulate it, give start=."
        )


def absorbing_levels(absorbed_at: tuple[float, ...], knots: Array) -> tuple[float, float]:
    """The level below the middle of the knots and the one above; infinite where there is none."""
    levels = {bool(level > (knots[0] + knots[-1]) / 2): float(level) for level in absorbed_at}
    if len(levels) < len(absorbed_at):
        raise ValueError(
            f"absorbed_at must be at most one level on either side of the data, which run from "
            f"{knots[0]:g} to {knots[-1]:g}, not {absorbed_at}."
        )
    return levels.get(False, -np.inf), levels.get(True, np.inf)


def require_inside(name: str, x: Array, support: tuple[float, float]) -> Array:
    """Return x if it is finite and in the support."""
    if not np.all(np.isfinite(x) & (x >= support[0]) & (x <= support[1])):
        raise ValueError(f"{name} must lie in the model's support {support}, not {x}.")
    return x


def reflect(low: float, high: float, x: Array) -> Array:
    """x, mirrored in the boundary that it has passed, if any."""
    if low > -np.inf:
        x = low + abs(x - low)
    if high < np.inf:
        x = np.maximum(high - abs(high - x), low)
    return x
