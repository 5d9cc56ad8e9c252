"""Columns of numbers, and the user's own labels, which find and align values (chapters 12, 15)."""

import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from ..arguments import Array
from .tables import as_pandas, is_from, is_pandas

NUMERAL = re.compile(r"\s*[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf)\s*", re.IGNORECASE)

NOT_REAL = (bool, complex, np.timedelta64)
"""Types that Python counts as numbers, but that are no values of a path."""

MOST_LEVELS = 6
"""A covariate with no more values than this may be text, and is drawn as a curve for each."""


class Labels(NamedTuple):
    """The user's series end to end: rows of an array, columns of a table, or items of a list.

    Attributes
    ----------
    starts
        The position of each series, and then the number of values.
    indexes, titles
        For each, the labels of its rows and what the user calls it; or None.
    keys
        For each, its `key`; or empty, if they go by their numbers.
    """

    starts: Array
    indexes: Sequence[Any] | Array
    titles: Sequence[Any] | Array
    keys: Sequence[tuple[Any, ...]] = ()

    @classmethod
    def single(cls, rows: int, index: Any = None, title: Any = None) -> "Labels":
        return cls(np.array([0, rows]), [index], [title], [(...,)])

    @classmethod
    def numbered(cls, lengths: Array) -> "Labels":
        nothing = np.broadcast_to(np.array(None), len(lengths))  # takes no memory
        return cls(np.append(0, np.cumsum(lengths)), nothing, nothing)

    def key(self, number: int) -> tuple[Any, ...]:
        """What selects a value of a series, with `...` for its row.

        It is (2, ...) in a list or an array, (..., "x") in a wide table, and (...,) for one alone.
        """
        return self.keys[number] if self.keys else (number, ...)

    def at(self, positions: Array | None, rows: Array) -> list[Any]:
        """The labels of a dataset's rows, which stand at these `positions`; None in a gap."""
        found = np.asarray(rows) if positions is None else positions[rows]
        return [None if position < 0 else self._label(position) for position in found]

    def place(self, positions: Array | None, row: int, name: str) -> str:
        """Where one such row is, for a message; `name` is that of its variable, or empty."""
        number, row = self._locate(row if positions is None else positions[row])
        *before, last = self.key(number)
        parts = [name] * bool(name) + [f"path {key!r}" for key in before if key is not ...]
        parts += [] if last is ... else [f"column {last!r}"]
        word = "position " * (self.indexes[number] is None)
        return f"{', '.join(parts) or 'the data'}, at {word}{row}"

    def _label(self, position: int) -> Any:
        number, row = self._locate(position)
        label = tuple(row if key is ... else key for key in self.key(number))
        return label if len(label) > 1 else row

    def _locate(self, position: int) -> tuple[int, Any]:
        """The number of a value's series, and the label of its row."""
        number = int(self.starts.searchsorted(position, side="right")) - 1
        row, index = position - self.starts[number], self.indexes[number]
        label = row if index is None else index[row]
        return number, label.item() if isinstance(label, np.number) else label


def end_to_end(arrays: Sequence[Any]) -> Array:
    """The arrays in one; a single array is not copied."""
    return np.asarray(arrays[0]) if len(arrays) == 1 else np.concatenate(arrays)


def plain_numbers(items: Any, ndim: int) -> Array | None:
    """The items end to end, if all are plain arrays or lists of real numbers, with `ndim` axes."""
    with suppress(ValueError, TypeError):
        if set(map(type, items)) <= {np.ndarray, list, tuple} and np.ndim(items[0]) == ndim:
            values = end_to_end(items)
            dtypes = {values.dtype} | {getattr(item, "dtype", values.dtype) for item in items}
            return values if all(dtype.kind in "iuf" for dtype in dtypes) else None
    return None


def common_name(titles: Sequence[Any] | Array) -> str:
    """What the user calls a variable, if all its series agree on a text; else empty."""
    first = next(iter(titles), None)
    return str(first) if isinstance(first, str) and set(titles) == {first} else ""


def as_column(values: Any, name: str) -> Array:
    array = as_numbers(values, name)
    if array.ndim == 0 or array.shape[1:] not in ((), (1,)):
        raise ValueError(f"{name} must be one column of numbers, not of shape {array.shape}.")
    return array.reshape(-1)


def as_numbers(values: Any, name: str) -> Array:
    """The values as an array of real numbers, not copied if they already are one."""
    axes = values.axes if is_pandas(values) else []
    if axes and not all(isinstance(t, np.dtype) for t in np.ravel(values.dtypes)):
        is_numeric = all(t.kind in "iuf" for t in np.ravel(values.dtypes))
        values = values.to_numpy(dtype=float if is_numeric else object, na_value=np.nan)
    elif axes:
        values = values.to_numpy()  # far quicker than np.asarray, on many short Series
    if np.ma.isMaskedArray(values):
        dtype = float if values.dtype.kind in "iuf" else object
        values = np.ma.filled(values.astype(dtype), np.nan)
    if (array := np.asarray(values)).dtype.kind in "iuf":
        return array
    array = np.asarray(values, dtype=object) if array.dtype.kind in "US" else array
    absent = getattr(sys.modules.get("pandas"), "NA", None)
    kinds = set(map(type, array.flat)) - {type(None), type(absent)}
    wrong = {kind for kind in kinds if not issubclass(kind, Number) or issubclass(kind, NOT_REAL)}
    if not wrong:
        numbers = [None if value is absent else value for value in array.flat]
        return np.array(numbers, dtype=float).reshape(array.shape)
    cells = [where for where, value in np.ndenumerate(array) if type(value) in wrong]
    # One cell that is no numeral turns a whole column into text.
    culprit = next((own for own in cells if not NUMERAL.fullmatch(str(array[own]))), cells[-1])
    row = axes[0][culprit[0]] if axes else f"position {', '.join(map(str, culprit))}"
    name = f"column {axes[1][culprit[1]]!r}" if len(axes) == 2 else name
    found = f"Found {array[culprit]!r}, which is not a real number, in {name}, at {row}."
    if NUMERAL.fullmatch(str(array[culprit])):
        remedy = "values.astype(float)" if axes else "np.array(values, dtype=float)"
        raise ValueError(f"{found} The numbers are stored as text. Convert them: `{remedy}`.")
    raise ValueError(
        f"{found} If it marks a missing value, make it NaN (read_csv has na_values=, and decimal= "
        "and thousands= for numbers written with commas). If a table has other columns than paths, "
        "name the one to fit with state=, and those of times and of paths with time= and path=."
    )


def coded(covariate: Any, levels: tuple[str, ...] = ()) -> tuple[Any, tuple[str, ...]]:
    """Text as 0, 1, … and its `levels`, by default in alphabetical order. Numbers stay."""
    first = covariate[:1] if isinstance(covariate, list | tuple) else covariate  # it may be ragged
    if covariate is None or np.asarray(first).dtype.kind not in "OU":
        return covariate, ()
    values = np.asarray(covariate, dtype=object)
    levels = levels or tuple(sorted(map(str, {v for v in values.flat if isinstance(v, str)})))
    has_numeral = any(re.fullmatch(r"[-+.\deE ]*\d[.\s]*", level) for level in levels)
    if has_numeral or not 2 <= len(levels) <= MOST_LEVELS:
        return covariate, ()
    codes = {level: float(code) for code, level in enumerate(levels)}
    if is_pandas(covariate):
        return covariate.astype(object).map(lambda value: codes.get(value, value)), levels
    return np.frompyfunc(codes.get, 2, 1)(values, values), levels


def beside_values(given: Any, labels: Labels, keyword: str) -> tuple[Array, str]:
    """The covariate or the noise at each of the labelled values, and what the user calls it."""
    lengths, each = np.diff(labels.starts), _for_each_series(as_pandas(given), labels, keyword)
    if all(map(np.isscalar, each)):
        return np.repeat(_aligned(keyword, each, None, len(each)), lengths), ""
    values = plain_numbers(each, ndim=1)
    if values is not None and list(map(len, each)) == lengths.tolist():
        return values, ""
    name = common_name([getattr(own, "name", None) for own in each])
    return end_to_end(list(map(partial(_aligned, keyword), each, labels.indexes, lengths))), name


def _for_each_series(given: Any, labels: Labels, keyword: str) -> Any:
    """A number or a column for each series. Labels that name the series say which is whose."""
    titles, rows, index = labels.titles, labels.starts[1], labels.indexes[0]
    is_named = is_pandas(given) and len(titles) > 1 and all(title in given for title in titles)
    if is_from("pandas", given, "DataFrame"):
        given = [column for _, column in (given[titles] if is_named else given).items()]
    elif not isinstance(given, list | tuple) and np.ndim(given) == 0:
        return [given] * len(titles)
    elif np.shape(given[:1]) in ((1,), (1, 1)):
        is_indexed = is_pandas(given) and index is not None
        by_path = len(given) == len(titles) > 1 and (is_named or not is_indexed)
        by_row = given.index.equals(index) if is_indexed else len(given) == rows
        if by_path and by_row:
            raise ValueError(
                f"With {rows} paths of {rows} rows, the {keyword} may be by path or by row. Give "
                "a value for each row of each path, in the shape of the data."
            )
        if by_path:
            return list(given.loc[titles] if is_named else given)
        if by_row or is_indexed:
            return [given] * len(titles)
    if len(given) != len(titles):
        raise ValueError(
            f"{keyword} has {len(given)} entries. Give one for each of the {rows} rows, or a "
            "number or a series for each path. For a long table, give the name of a column."
        )
    return list(given)


def _aligned(keyword: str, values: Any, index: Any, rows: int) -> Array:
    """A number for each row of one series."""
    if is_pandas(values) and index is not None and not values.index.equals(index):
        # An index that lacks most of the rows is not on their clock.
        if not values.index.is_unique or np.mean(index.isin(values.index)) < 0.5:
            raise ValueError(
                f"The index of the {keyword} does not match that of the data. If their rows "
                f"correspond, pass `{keyword}.to_numpy()`. If each value holds until the next, "
                f"pass `{keyword}.reindex(data.index, method='ffill')`. If it has one for each "
                f"path of a long table, make it a column: `data[path].map({keyword})`."
            )
        values = values.reindex(index)
    values = values if is_pandas(values) else np.atleast_1d(values)
    if values.dtype.kind in "mM":
        raise ValueError(f"The {keyword} holds dates. Give numbers, such as days since the first.")
    values = values.astype(float) if values.dtype.kind == "b" else values
    column = as_column(values, f"the {keyword}")
    if len(column) not in (1, rows):
        raise ValueError(f"The {keyword} has {len(column)} values for a path of {rows}.")
    return np.broadcast_to(column, rows)
