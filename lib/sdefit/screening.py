"""Values that no fit can use, refused with their place and the remedy (chapter 12)."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from .arguments import Array
from .pairs import CHUNK

Named = tuple[str, np.ndarray, Any]
"""A path's name for messages, its values, and its pandas index if it has one."""


def place(name: str, row: Any, index: Any) -> str:
    return f"{name}, at {f'position {row}' if index is None else index[row]}"


def screen(
    chunks: Callable[[], Iterable[Array]], extremes: Array, named: list[Named], is_path: bool
) -> None:
    """Refuse values that are absent, infinite, constant, or a code for a missing value.

    `extremes` holds the lowest value, the highest and the length of each of the `chunks`.
    """

    def place_of(value: float) -> str:
        for name, values, index in named:
            for start in range(0, len(values), CHUNK):
                if (hits := values[start : start + CHUNK] == value).any():
                    return place(name, start + int(np.argmax(hits)), index)
        raise AssertionError("an extreme value comes from the data")

    if not len(extremes):
        needed = "two values in a row on one path" if is_path else "a row with both x and y"
        raise ValueError(f"Too little data: there is no pair to learn from, which takes {needed}.")
    low, high = extremes[:, 0].min(), extremes[:, 1].max()
    for value in (low, high):
        if np.isinf(value):
            raise ValueError(f"Found an infinite value in {place_of(value)}. Make it NaN.")
    if low == high:
        raise ValueError(
            f"{named[0][0] if len(named) == 1 else 'The data'} is constant: every value is "
            f"{low:g}, so there is nothing to learn. Check that it is the right column."
        )
    extremes = extremes.copy()
    for row, chunk in zip(extremes, chunks()):
        if row[0] == low or row[1] == high:
            rest = chunk[(chunk > low) & (chunk < high)]
            row[:2] = rest.min(initial=np.inf), rest.max(initial=-np.inf)
    rest_low, rest_high = extremes[:, 0].min(), extremes[:, 1].max()
    if rest_high <= rest_low or extremes[:, 2].sum() < 40:
        return
    for value, distance in ((low, rest_low - low), (high, high - rest_high)):
        is_code = re.fullmatch(r"-?9{2,}(\.9+)?", f"{value:.7g}") or abs(value) >= 1e20
        # A continuous path cannot leap far beyond everything else; a regression variable can.
        allowed = 0.5 if is_code else 5 if is_path else np.inf
        if distance > allowed * (rest_high - rest_low):
            raise ValueError(
                f"The value {value:.10g} in {place_of(value)}, is far from all others "
                f"({rest_low:.4g} to {rest_high:.4g}) and looks like a code for a missing value. "
                f"Make it NaN: np.where(data == {value:.10g}, np.nan, data), or "
                f"data.replace({value:.10g}, np.nan) in pandas."
            )
