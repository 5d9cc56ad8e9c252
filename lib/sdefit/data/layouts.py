"""Tables whose rows or columns are not paths, though they would be read so (chapter 12)."""

import warnings
from collections.abc import Sequence
from itertools import permutations
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyvander

from ..arguments import Array, outside
from .dataset import CHUNK, Dataset

MOST_COLUMNS = 20
"""A clock in an array or a list, or a long table's labels, is sought only among so few series."""

FEWEST_ROWS = 10
"""Fewer show neither which way time runs, nor, for each column, whether the columns are coupled."""


def refuse_clock_as_path(paths: Sequence[Array] | Array, item: str) -> None:
    """Raise an error if one of a few paths is a clock; `item` is code for a path by its number."""
    if 2 <= len(paths) <= MOST_COLUMNS and (clocks := _find_clocks(list(paths))):
        state = next((k for k in range(len(paths)) if k not in clocks), -1)
        raise ValueError(
            f"The data are read as several paths, but path {clocks[0]} moves only one way, like a "
            f"clock. Give times apart from states: `sf.fit_diffusion({item.format(state)}, "
            f"times={item.format(clocks[0])})`. If all are paths after all, pass "
            f"`[np.array([{item.format('k')}]) for k in range({len(paths)})]`."
        )


def refuse_other_columns(table: Any, time: Any) -> None:
    """Raise an error if some columns of a wide table are times or labels, and so not paths."""
    refuse_long_table(table)
    names, columns = table.columns.tolist(), _ranks(table)
    clocks, labels = _find_clocks(columns), _find_labels(columns)
    if found := [names[k] for k in labels + clocks]:
        state = next((name for name in names if name not in found), names[-1])
        time = found[-1] if time is None and clocks else time
        call = f", path={found[0]!r}" * bool(labels) + f", time={time!r}" * (time is not None)
        looks = "seldom or never changes" if labels else "moves only one way, like a clock"
        raise ValueError(
            f"Each column is read as a path, but column {found[0]!r} {looks}. Drop it, or name the "
            f"columns: `sf.fit_diffusion(data, dt, state={state!r}{call})`, without dt if the "
            "times are uneven. If all are paths, pass `[data[[name]] for name in data.columns]`."
        )


def refuse_long_table(table: Any, state: Any = None, values: Array | None = None) -> None:
    """Raise an error if the table holds several paths; for a `state`'s values, if it matters."""
    if not 2 <= table.shape[1] <= MOST_COLUMNS:
        return
    names, columns = table.columns.tolist(), _ranks(table)
    falls = [np.diff(columns[k], prepend=-np.inf) <= 0 for k in _find_clocks(columns)]
    # Any label has times that rise under it, if they rise through the whole table.
    if not all(map(np.any, falls)):
        return
    # A clock that starts again labels the paths, where no column does.
    columns += map(np.cumsum, falls)
    pairs = [(path, time) for path, time in _labels_and_times(columns) if time < len(names)]
    others = [k for k in range(len(names)) if not any(k in pair for pair in pairs)]
    if not pairs or not others:
        return
    x = (columns[others[0]] if values is None else values[:CHUNK]).astype(float)
    # Frames and particles may both pass as labels: the right choice makes the smoother paths.
    sizes = [_mean_square_increment(x, columns[path], columns[time]) for path, time in pairs]
    path, time = pairs[np.argmin(sizes)]
    # Years and months look like labels and times, but then one path runs on through them. So the
    # labels matter only if the rows as they stand have a mean squared increment a quarter larger.
    if state is None or _mean_size(np.diff(x) ** 2) > 1.25 * min(sizes):
        numbers = f"np.cumsum(np.diff(data[{names[time]!r}].rank(), prepend=0) < 0)"
        data = "data" if path < len(names) else f"data.assign(path={numbers})"
        label = names[path] if path < len(names) else "path"
        raise ValueError(
            f"The table seems to hold several paths, each timed by {names[time]!r}. Name its "
            f"columns: `sf.fit_diffusion({data}, dt, state={state or names[others[0]]!r}, "
            f"path={label!r}, time={names[time]!r})`. If the rows are one path in order, pass only "
            "the columns to fit."
        )


def _ranks(table: Any) -> list[Array]:
    """The first rows of each column as numbers, with text and dates replaced by their ranks."""
    head = table.iloc[:CHUNK].copy(deep=False)
    for k in np.flatnonzero([dtype.kind not in "iuf" for dtype in head.dtypes]):
        column = head.iloc[:, k]
        column = column.astype(str) if column.dtype.kind == "O" else column
        head.isetitem(k, column.factorize(sort=True)[0])
    return list(head.to_numpy(float, na_value=np.nan).T)


def _find_clocks(columns: Sequence[Array]) -> list[int]:
    """The columns that only rise, only fall, or rise and start again, as no other column does."""
    few, many = 15, 50  # increments one way make a clock: if unlike a path's; if in one column only
    unlike = 3  # columns are, if their increments vary so many times more in one
    even = 1e-3  # increments that vary by less than this share are a clock's, whatever others do
    increments = [np.diff(_finite(column[:CHUNK])) for column in columns]
    ups, downs = np.transpose(
        [(np.count_nonzero(d > 0), np.count_nonzero(d < 0)) for d in increments]
    )
    count, against = ups + downs, np.minimum(ups, downs)
    one_way = (count >= few) & (against == 0)
    two_way = (count >= few) & (against >= count / 3)  # as a path with little drift is
    mostly_rises = (count >= many) & (downs <= count / 5)
    if not np.any(one_way | mostly_rises):
        return []
    # A path that mostly rises falls by less than it rises. A clock that starts again, by far more.
    drops = np.array([_mean_size(d[d < 0]) > unlike * _mean_size(d[d > 0]) for d in increments])
    restarts = drops & mostly_rises & two_way.any()
    # Second differences leave out a smooth drift.
    noise = np.array([_mean_size(np.diff(d)) for d in increments])
    is_even = noise < even * np.array([_mean_size(d) for d in increments])
    is_clock = is_even & ~is_even.all()
    if two_way.any():
        usual = np.median(noise[two_way])
        is_clock |= (unlike * noise < usual) | (noise > unlike * usual)
        is_clock |= (count >= many) & (one_way.sum() == 1)
    return np.flatnonzero(one_way & is_clock | restarts).tolist()


def _find_labels(columns: Sequence[Array]) -> list[int]:
    """The columns that hold each of their values, and change ten times less often than another."""
    edges = [np.concatenate([[True], np.diff(_finite(own)) != 0, [True]]) for own in columns]
    runs = [np.diff(np.flatnonzero(own)) for own in edges]
    held = [k for k, own in enumerate(runs) if own.min() > 1 and own.sum() >= FEWEST_ROWS]
    most = max(map(len, runs))
    return [k for k in held if 10 * len(runs[k]) <= most]


def _labels_and_times(columns: Sequence[Array]) -> list[tuple[int, int]]:
    """The pairs of columns that could be the path and the time of a long table.

    The label of a path repeats. Under one label the times always rise, or else never repeat,
    although they often do under different labels.
    """
    improbable = 30  # what should happen this often by chance, and never does, is by design
    ties, rows, found = list(map(_ties, columns)), len(columns[0]), []
    all_pairs = rows * (rows - 1) / 2
    for path, time in permutations(range(len(columns)), 2):
        if improbable <= rows <= ties[path] < all_pairs:
            order = np.argsort(columns[path], kind="stable")
            labels, times = columns[path][order], columns[time][order]
            spacing = np.diff(times)[np.diff(labels) == 0]
            always_rises = len(spacing) >= improbable and spacing.min() > 0
            is_likely = ties[path] * ties[time] / all_pairs >= improbable
            never_ties = is_likely and not _ties(labels + 1j * times)
            if (always_rises or never_ties) and not np.isnan([labels, times]).any():
                found.append((path, time))
    return found


def _mean_square_increment(states: Array, labels: Array, times: Array) -> float:
    order = np.lexsort((times, labels))
    return _mean_size(np.diff(states[order])[np.diff(labels[order]) == 0] ** 2)


def is_time_by_paths(array: Array) -> bool:
    """Whether time plainly runs down the columns of an array.

    Along time, values differ more the further apart they are; across paths they do not. If they
    do both ways, as along a yield curve, it takes a tall array with far smaller steps downward.
    """
    size = 500  # rows and columns that are enough to show it
    grows = 1.2  # the variogram of a diffusion does by √2 from one step to two; that of noise, 1
    far_smaller = 0.7  # as a share; where both ways are alike, it is near 1
    corner = np.array(array[:size, :size], dtype=float)
    corner[np.isinf(corner)] = np.nan
    rows, columns = corner.shape
    if rows < FEWEST_ROWS or columns < 2:
        return False
    chance = 2 / np.sqrt(rows * (columns - 1))
    if not _variogram_ratio(corner) > grows + chance:
        return False
    down, along = (_mean_size(np.diff(corner, axis=axis)) for axis in (0, 1))
    is_tall = array.shape[0] > array.shape[1]
    return _variogram_ratio(corner.T) < grows or (is_tall and down < far_smaller * along)


def _variogram_ratio(array: Array) -> float:
    """How many times more distant rows differ than neighbours.

    Shifts of whole rows are left out, since paths may move together. So is a steady trend down a
    column, since paths may be in the order of their starts.
    """
    contrasts = np.diff(array, axis=1)

    def spread(lag: int) -> float:
        changes = np.ma.masked_invalid(contrasts[lag:] - contrasts[:-lag])
        return _mean_size((changes - changes.mean(axis=0)).filled(np.nan))

    if len(array) < 4 or not (near := spread(1)) > 0:
        return np.nan
    # A quarter of the rows apart leaves enough pairs, and 30 is far enough to show any growth.
    return spread(int(np.clip(len(array) // 4, 2, 30))) / near


def warn_if_coupled(data: Dataset, titles: list[Any]) -> None:
    """Columns are taken for independent paths. Warn if they are plainly not.

    That is, if the others explain a column's increments better than a cubic in itself does.
    """
    chi_square, share = 40, 0.002  # far beyond chance, and large enough to matter
    x = data.columns[0].reshape(len(titles), -1)[:, :CHUNK].astype(float)
    table = np.vstack([x[:, :-1], np.diff(x)])
    table = table.compress(np.isfinite(table).all(axis=0), axis=1)
    if (rows := table.shape[1]) <= FEWEST_ROWS * len(titles) or not np.all(table.std(axis=1) > 0):
        return
    table = (table - table.mean(axis=1, keepdims=True)) / table.std(axis=1, keepdims=True)
    for k, (state, step) in enumerate(zip(*np.split(table, 2))):
        cubic, others = polyvander(state, 3).T, np.delete(table, [k, len(titles) + k], axis=0)
        explained = 1 - _residual(step, np.vstack([cubic, others])) / _residual(step, cubic)
        if explained > max(chi_square / rows, share):
            warnings.warn(
                "Each column was fitted as another path of one quantity, but the columns move "
                f"together. If they are coordinates of one system, add state={titles!r}. If they "
                "are paths, the bands are too narrow; `list(data.to_numpy().T)` gives no warning.",
                stacklevel=outside(),
            )
            return


def _residual(y: Array, terms: Array) -> float:
    """The sum of squares that is left of y, after a regression on each row of `terms`."""
    coefficients = np.linalg.lstsq(terms @ terms.T, terms @ y, rcond=None)[0]
    return float(np.sum((y - coefficients @ terms) ** 2))


def _finite(values: Array) -> Array:
    return values[np.isfinite(values)].astype(float, copy=False)


def _mean_size(values: Array) -> float:
    finite = _finite(values)
    return float(np.abs(finite).mean()) if len(finite) else np.nan


def _ties(values: Array) -> float:
    """The number of pairs of equal values."""
    counts = np.unique(values, return_counts=True)[1]
    return float(counts @ (counts - 1) / 2)
