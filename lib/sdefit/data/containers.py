"""Arrays, lists, tables and xarray objects, each taken apart into one block (chapters 12, 15)."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ..arguments import Array
from ..progress import progress, tracked
from . import layouts
from .clocks import Clock, Remedies, in_time_order, index_clock, with_times
from .columns import Labels, as_column, as_numbers, common_name, end_to_end, plain_numbers
from .grid import joined
from .tables import as_table, column_named, is_from, is_pandas, is_table


class Block(NamedTuple):
    """For each coordinate, the user's series end to end, and what the user calls it.

    Series that share their times, as the columns of a wide table do, have the clock of one.
    """

    columns: list[Array]
    names: list[str]
    labels: Labels
    clock: Clock

    @property
    def copies(self) -> int:
        return len(self.columns[0]) // max(int(self.clock.firsts[-1]), 1)


class Keywords(NamedTuple):
    """As the user gave them. `state` is None, a column, or a list of columns."""

    times: Any
    state: Any
    path: Any
    time: Any


def as_block(data: Any, given: Keywords) -> Block:
    """Any data that `fit_drift` takes, with its clock in order."""
    first = data[0] if isinstance(data, list) and data else ()
    is_group = isinstance(first, tuple) and list(map(is_pandas, first)) == [False, True]
    if is_group or type(data).__name__.endswith("GroupBy"):
        raise ValueError(
            "Pass the table itself in place of its groups, and name its columns, as in "
            '`sf.fit_diffusion(table, dt, state="x", path="particle", time="frame")`. path is '
            "the column that you grouped by; leave time out if the rows are in order."
        )
    state, is_named = given.state, given.path is not None or given.time is not None
    if isinstance(state, list) and isinstance(data, list | tuple | np.ndarray) and not is_named:
        block = _from_list(data if is_table(data[0]) or np.ndim(data[0]) > 1 else [data], given)
    elif is_named or state is not None:
        if state is None and is_from("xarray", data, "DataArray") and data.ndim == 3:
            data, state = data.to_dataset(data.dims[2]), list(data.get_index(data.dims[2]))
        block = _from_table(data, given._replace(state=state))
    else:
        block = _from_any(data, given)
    clock = block.clock if given.times is None else _given_clock(block, given.times)
    return block._replace(clock=in_time_order(clock))


def _from_any(data: Any, given: Keywords, number: int | None = None) -> Block:
    """All the data, or the item of this `number` in a list."""
    listed, name = number is not None, "the data" if number is None else f"path {number}"
    if is_table(data):
        return _from_table(data, given, listed)
    if given.state is not None:
        rows = np.atleast_1d(as_numbers(data, name))
        return _from_rows(rows, given.state, Labels.single(len(rows)))
    if is_pandas(data):
        values = as_numbers(data, name if data.name is None else f"column {data.name!r}")
        clock = index_clock(data.index, listed) if given.times is None else None
        return _block([values], Labels.single(len(data), data.index, data.name), clock)
    if getattr(data, "ndim", 1) not in ((1, 2) if listed else (1, 2, 3)):
        raise ValueError(
            f"Give one path, paths × time, or a list of paths; {name} has shape {data.shape}."
        )
    if is_from("xarray", data, "DataArray"):
        return _from_xarray(data, name, given.times is None, listed)
    if isinstance(data, np.ndarray) and data.dtype == object and data.ndim == 1:
        data = list(data)
    if _is_list_of_paths(data):
        return _from_list(data, given)
    if not hasattr(data, "__len__") or isinstance(data, str | dict):
        raise ValueError(
            f"Give an array, a list or a table, not a {type(data).__name__}. To read a file, use "
            "pd.read_csv. Collect a lazy table first."
        )
    return _from_array(as_numbers(data, name))


def _block(columns: Any, labels: Labels, clock: Clock | None = None, titles: Any = ()) -> Block:
    """Without a clock, each series is a path as it stands. `titles` name the coordinates."""
    names = [common_name([t]) for t in titles] or [common_name(labels.titles)] * len(columns)
    columns = [column.reshape(-1) for column in columns]
    return Block(columns, names, labels, clock or Clock.in_order(labels.starts))


def _from_array(array: Array) -> Block:
    """One path, paths × time, or paths × time × coordinates."""
    if array.ndim < 3 and array.shape[1:] in ((), (1,)):
        return _block([array], Labels.single(array.size))
    columns = list(np.moveaxis(np.atleast_3d(array), 2, 0))
    is_transposed = any(map(layouts.is_time_by_paths, columns))
    if array.ndim == 2:
        paths, item = (array.T, "np.array(data)[:, {}]") if is_transposed else (array, "data[{}]")
        layouts.refuse_clock_as_path(paths, item)
    if is_transposed:
        raise ValueError(
            f"In the array of shape {array.shape}, time seems to run down the columns, as in "
            "time × paths. Each row must be a path: pass data.T, or with a third axis "
            "`np.array(data).swapaxes(0, 1)`. If the rows of a 2-D array are paths after all, pass "
            "`list(np.array(data))`; if its columns are coordinates of one, `np.array([data])`."
        )
    return _block(columns, Labels.numbered(np.full(len(array), array.shape[1])))


def _is_list_of_paths(data: Any) -> bool:
    """Whether the items are paths in their own right, and not numbers or the rows of one table."""
    if not isinstance(data, list | tuple) or not data or not _is_sequence(data[0]):
        return False
    is_matrix = all(isinstance(row, list | tuple) and len(row) == len(data[0]) for row in data)
    return not is_matrix or any(map(_is_sequence, data[0][:1]))


def _is_sequence(item: Any) -> bool:
    return np.iterable(item) and not isinstance(item, str)


def _from_list(data: Any, given: Keywords) -> Block:
    """Plain arrays of numbers are read at once. Other items are read, or refused, one by one."""
    state = given.state
    if (values := plain_numbers(data, ndim=1 if state is None else 2)) is not None:
        block = _from_rows(values, state, Labels.numbered(np.fromiter(map(len, data), int)))
    else:
        with progress("reading"):
            items = enumerate(tracked(data, "paths"))
            block = _joined([_from_any(item, given, number) for number, item in items])
    is_few = state is None and len(block.labels.titles) == len(data) <= layouts.MOST_COLUMNS
    if is_few and all(getattr(item, "ndim", 1) == 1 and not is_table(item) for item in data):
        paths = np.split(block.columns[0], block.labels.starts[1:-1])
        layouts.refuse_clock_as_path(paths, "data[{}]")
    return block


def _joined(blocks: list[Block]) -> Block:
    """The items of a list, end to end."""
    columns, names, parts, _ = zip(*blocks)
    labels = Labels(
        np.cumsum(np.concatenate([[0], *(np.diff(part.starts) for part in parts)])),
        [index for part in parts for index in part.indexes],
        [title for part in parts for title in part.titles],
        [(k, *part.key(own)) for k, part in enumerate(parts) for own in range(len(part.titles))],
    )
    clock = joined([block.clock for block in blocks for _ in range(block.copies)], labels.starts)
    return Block([*map(end_to_end, zip(*columns))], [*map(common_name, zip(*names))], labels, clock)


def _from_rows(rows: Array, state: list[Any] | None, labels: Labels) -> Block:
    """Values end to end; or rows of coordinates, of which `state` picks some."""
    if absent := [k for k in state or () if rows.ndim != 2 or k not in range(rows.shape[1])]:
        raise ValueError(
            "For arrays of time × coordinates, state lists positions, as [0, 1]; a row of shape "
            f"{rows.shape[1:]} has no column {absent[0]!r}."
        )
    return _block([rows] if state is None else [rows[:, k] for k in state], labels)


def _from_xarray(data: Any, name: str, use_index: bool, listed: bool) -> Block:
    """A path for each label of the dimension that is not time; a third holds coordinates."""
    values, dims = as_numbers(data.values, name), data.dims[:2]
    along = [key for key in (*dims, *data.coords) if data[key].dims in (dims[:1], dims[1:] or dims)]
    found = [key for key in ("time", "t") if key in along]
    found += [key for key in along if hasattr(data[key], "dt")]
    if not found:
        _from_array(values)  # refuses what it would in a plain array
    time = next(iter(found), dims[-1])
    (dim,) = data[time].dims
    keys = list(product(*([...] if own == dim else data.get_index(own) for own in dims)))
    values = np.moveaxis(values, dims.index(dim), len(dims) - 1)
    columns = np.moveaxis(values, 2, 0) if data.ndim == 3 else [values]
    title = data.name if data.ndim == 1 else None
    labels = _sharing(data.get_index(dim), [title] * len(keys), keys)
    clock = index_clock(data[time].to_index(), listed, (time, dim)) if use_index else None
    return _block(columns, labels, clock, data.get_index(data.dims[2]) if data.ndim == 3 else [])


def _sharing(index: Any, titles: list[Any], keys: list[tuple[Any, ...]]) -> Labels:
    return Labels(np.arange(len(keys) + 1) * len(index), [index] * len(keys), titles, keys)


def _from_table(data: Any, given: Keywords, listed: bool = False) -> Block:
    table, (times, state, path, time) = as_table(data), given
    states = state if isinstance(state, list) else [state]
    if state is not None:
        columns = [as_column(column_named(table, "state", s), f"column {s!r}") for s in states]
        labels = Labels.single(len(table), table.index)
        if path is None and time is None:
            layouts.refuse_long_table(table, state, columns[0])
    else:
        columns, labels = _from_wide(data, table, path, time)
    clock = Clock.in_order(np.array([0, len(table)])) if path is None else _grouped(table, path)
    if time is not None:
        column = column_named(table, "time", time)
        clock = with_times(clock, column, Remedies.for_column(time, data, time not in table))
    elif times is None:
        clock = _by_index(table, clock, path is not None, listed)
    return _block(columns, labels, clock, () if state is None else states)


def _from_wide(data: Any, table: Any, path: Any, time: Any) -> tuple[list[Array], Labels]:
    """A path in each column of the `table` made of `data`, but those of the path and the time."""
    # A Dataset's scalars and coordinates are not paths. Its dates stay, to be asked about.
    own = data.variables.items() if is_from("xarray", data, "Dataset") else ()
    others = [k for k, v in own if not v.ndim or k in data.coords and v.dtype.kind in "iufU"]
    is_path = [label not in (path, time, *others) for label in table.columns]
    if not any(is_path) or sum(is_path) > 1 and path is not None:
        raise ValueError(f"Say which column to fit with state=. There are {list(table.columns)}.")
    table = table if all(is_path) else table.loc[:, is_path]
    if len(titles := table.columns.tolist()) > 1:
        layouts.refuse_other_columns(table, time)
    keys = [(..., title) if len(titles) > 1 else (...,) for title in titles]
    return [as_numbers(table, "the data").T], _sharing(table.index, titles, keys)


def _by_index(table: Any, clock: Clock, is_long: bool, listed: bool) -> Clock:
    """The clock of a table that has no column named as its time."""
    index = table.index
    if is_numbered := index.dtype.kind in "iu":
        # The rows would be read in order, against the dates in a column.
        for label, dates in table.select_dtypes(exclude="number").items():
            if dates.dtype.kind == "M" and dates.is_monotonic_decreasing and dates.nunique() > 1:
                raise ValueError(f"The dates in column {label!r} fall. Add time={label!r}.")
    if not is_long:
        return index_clock(index, listed)
    # Unique whole numbers count the rows of all paths, and tell nothing of time. But if whole
    # paths follow one another in their order, a skipped number is still a gap.
    in_order = index.is_monotonic_increasing and clock.positions is None
    is_time = in_order or not (is_numbered and index.is_unique)
    return with_times(clock, index, Remedies.for_index(listed)) if is_time else clock


def _grouped(table: Any, path: Any) -> Clock:
    """The rows of a long table by path, in the order in which the paths first appear."""
    codes = column_named(table, "path", path).factorize()[0]
    if (codes < 0).any():
        raise ValueError(f"Row {codes.argmin()} has no label in {path!r}. Drop that row.")
    sizes = np.bincount(codes)
    codes = codes.astype(np.min_scalar_type(len(sizes)))  # short integers sort in linear time
    positions = np.argsort(codes, kind="stable") if np.any(codes[1:] < codes[:-1]) else None
    return Clock(np.append(0, np.cumsum(sizes)), positions)


def _given_clock(block: Block, times: Any) -> Clock:
    """The clock by times=, which is one array for all series, or one for each."""
    labels, lengths = block.labels, np.diff(block.labels.starts)
    is_shared = not np.iterable(times) or not _is_sequence(next(iter(times), 0))
    each = [np.asarray(times)] if is_shared else list(map(np.asarray, times))
    if not is_shared and len(each) != len(lengths):
        raise ValueError(f"There are {len(lengths)} paths but {len(each)} arrays of times.")
    sizes = [len(own) if own.ndim == 1 else -1 for own in each]
    if len(wrong := np.flatnonzero(lengths != sizes)):
        name = f"path {wrong[0]}" if len(lengths) > 1 else "the data"
        raise ValueError(
            f"times must hold one number for each of the {lengths[wrong[0]]} values of {name}; it "
            f"has shape {each[0 if is_shared else wrong[0]].shape}."
        )
    clock = block.clock if len(lengths) == 1 else Clock.in_order(labels.starts[: len(each) + 1])
    remedies = Remedies.for_argument(labels.key(0)[0] is not ..., each_clock=not is_shared)
    return with_times(clock, end_to_end(each), remedies)
