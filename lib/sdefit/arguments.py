"""Array types, size limits, and the checks that scalar arguments share."""

import sys
from collections.abc import Callable, Collection
from itertools import takewhile
from numbers import Integral, Real
from traceback import walk_stack
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Function = Callable[[Array], Any]
Seed = int | np.random.Generator | None

MAX_DIMENSION = 256
"""Beyond this the Laguerre and Hermite recurrences underflow where they still matter."""

FEWEST_PAIRS = 10
"""What any default fit needs."""

MAX_SIMULATED = 2 * 10**8
"""The most values that one call simulates (1.6 GB)."""


def positive(name: str, value: Any) -> float:
    """Return `value` as a float if it is a finite number above zero."""
    is_number = isinstance(value, Real) and not isinstance(value, bool | np.timedelta64)
    if not is_number or not 0 < float(value) < np.inf:
        raise ValueError(f"{name} must be a positive, finite number, not {value!r}.")
    return float(value)


def whole(name: str, value: Any, most: float = np.inf) -> int:
    """Return `value` as an int if it is a whole number from 1 to `most`."""
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < 1:
        raise ValueError(f"{name} must be a whole number, 1 or more, not {value!r}.")
    if int(value) > most:
        raise ValueError(f"{name} is {value:,}, past the limit of {most:,}. Ask for less.")
    return int(value)


def probability(name: str, value: Any) -> float:
    """Return `value` as a float if it lies strictly between 0 and 1."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError(f"{name} must lie between 0 and 1, such as 0.95, not {value!r}.")
    return float(value)


def one_of(name: str, value: Any, choices: Collection[str]) -> None:
    if value not in list(choices):
        raise ValueError(f"{name} must be one of {list(choices)}, not {value!r}.")


class ReadOnly:
    """A dataclass whose arrays cannot be written to."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False


def outside() -> int:
    """The `stacklevel` at which a warning points to the user's own line."""
    ours = ("sdefit.", "contextlib")  # `progress` wraps a call in a frame of the latter
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(sys._getframe(1)))
    return 1 + len(list(takewhile(lambda name: name.startswith(ours), modules)))


def counted(count: int, noun: str) -> str:
    return f"no {noun}s" if count == 0 else f"{count:,} {noun}{'s' * (count > 1)}"
