"""Values that no fit can use, refused with their place and the remedy (chapter 12)."""

import re
from typing import Any

import numpy as np

from ..arguments import Array
from .pairs import CHUNK, Source

Named = tuple[str, np.ndarray, Any]
"""A path's name for messages, its values, and its pandas index if it has one."""


def place(name: str, row: Any, index: Any) -> str:
    return f"{name}, at {f'position {row}' if index is None else index[row]}"


def screen(source: Source, named: list[Named], column: int | None = None) -> tuple[float, float]:
    """Refuse values that are absent, infinite, constant, or a code for a missing value.

    It reads both ends of the pairs of some paths, or one `column` of a regression, and returns
    their lowest and highest value.
    """

    def values(chunk: Any) -> list[Array]:
        return [chunk.x, chunk.y] if column is None else [chunk[column]]

    ends = np.array([(v.min(), v.max(), len(v)) for chunk in source() for v in values(chunk)])
    if not len(ends):
        needed = "two values in a row on one path" if column is None else "a row with both x and y"
        raise ValueError(f"Too little data: there is no pair to learn from, which takes {needed}.")
    low, high = float(ends[:, 0].min()), float(ends[:, 1].max())
    for value in (low, high):
        if np.isinf(value):
            raise ValueError(f"Found an infinite value in {_find(value, named)}. Make it NaN.")
    if low == high:
        raise ValueError(
            f"{named[0][0] if len(named) == 1 else 'the data'} is constant: every value is "
            f"{low:g}, so there is nothing to learn. Check that it is the right column."
        )

    for row, part in zip(ends, (v for chunk in source() for v in values(chunk))):
        if row[0] == low or row[1] == high:
            rest = part[(part > low) & (part < high)]
            row[:2] = rest.min(initial=np.inf), rest.max(initial=-np.inf)
    rest_low, rest_high = ends[:, 0].min(), ends[:, 1].max()
    if rest_high <= rest_low or ends[:, 2].sum() < 40:
        return low, high
    for value, gap in ((low, rest_low - low), (high, high - rest_high)):
        is_nines = bool(re.fullmatch(r"-?9{2,}(\.9+)?", f"{value:.7g}"))
        far = gap / (rest_high - rest_low)
        is_code = far > 0.5 and (is_nines or abs(value) >= 1e20)
        # A continuous path cannot leap far beyond everything else; a regression variable can.
        if column is None and far > 0.1:
            is_code |= far > 5 or _leaps_to(value, gap, source) >= (1 if is_nines else 2)
        if is_code:
            raise ValueError(
                f"The value {value:.10g} in {_find(value, named)}, is far from all others "
                f"({rest_low:.4g} to {rest_high:.4g}) and looks like a code for a missing value. "
                f"Make it NaN: np.where(data == {value:.10g}, np.nan, data), or "
                f"data.replace({value:.10g}, np.nan) in pandas."
            )
    return low, high


def _leaps_to(value: float, gap: float, source: Source) -> int:
    """How often the paths arrive at `value`; 0 if the gap before it is within 8 usual moves."""
    arrivals = moves = 0
    distance = 0.0
    for x, y, _ in source():
        arrivals += int(np.sum((y == value) & (x != value)))
        usual = np.abs(y - x)[(x != value) & (y != value) & (x != y)]
        moves, distance = moves + len(usual), distance + usual.sum()
    return arrivals if gap * moves > 8 * distance else 0


def _find(value: float, named: list[Named]) -> str:
    return next(
        place(name, start + int(row), index)
        for name, values, index in named
        for start in range(0, len(values), CHUNK)
        for row in np.flatnonzero(values[start : start + CHUNK] == value)
    )
