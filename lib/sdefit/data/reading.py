"""Data as people hold it, turned into a dataset or refused with the reason (chapter 12)."""

import math
import warnings
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from ..arguments import Array, counted, outside, positive, whole
from .columns import Labels, as_column, as_numbers, beside_values, coded
from .containers import Block, Keywords, as_block
from .dataset import Dataset, Source, complete
from .grid import as_season, on_grid
from .layouts import warn_if_coupled
from .screening import screen, screened
from .tables import as_table, column_named, is_pandas, is_table

MOST_INPUTS = 3
"""Coordinates, a season and a covariate together. Cells and functions multiply with each."""


def read_dataset(
    data: Any,
    dt: float | None,
    times: Any = None,
    *,
    refuse_sentinels: bool = False,
    may_be_constant: bool = False,
    is_even: bool = False,
    state: Any = None,
    path: Any = None,
    time: Any = None,
    period: Any = None,
    season: float | None = None,
    covariate: Any = None,
    levels: tuple[str, ...] = (),
    noise: Any = None,
) -> Dataset:
    """Read `data` as `fit_drift` describes, and screen it.

    Sentinel values in a coordinate are kept, for a fit that sets them aside, unless they are to be
    refused. In the covariate, where no fit sets them aside, they are always refused. If `is_even`,
    given times must lie on an even grid. `noise` is the standard deviation of each value's error.
    """
    data, covariate = _named_column(data, state, "covariate", covariate)
    data, noise = _named_column(data, state, "noise", noise)
    covariate, levels = coded(covariate, levels)
    drivers = (season is not None) + (covariate is not None)
    block = _read_block(data, dt, Keywords(times, state, path, time), drivers)
    dataset, words = _assembled(block, dt, covariate, is_even)
    dataset = screened(replace(dataset, levels=levels), refuse_sentinels, may_be_constant)
    dataset = dataset if noise is None else replace(dataset, errors=_variances(noise, dataset))
    is_wide = is_table(data) and 2 <= len(block.labels.titles) <= MOST_INPUTS
    if is_wide and not (dataset.cuts or is_even):
        warn_if_coupled(dataset, list(block.labels.titles))
    periods = as_periods(period, dataset.dimension)
    for (low, high), turn in zip(dataset.ranges, periods):
        # Nearly a whole turn in radians, and a period longer than 2π however that was rounded.
        if 0.99 * math.tau < high - low < 1.001 * math.tau and turn and turn > 7:
            warnings.warn(
                f"The angles span 2π, but period={turn:g}. For radians, use period=2*np.pi.",
                stacklevel=outside(),
            )
    if season is not None:
        season = as_season(season, dataset.dt, words)
    return replace(dataset, periods=periods, season=season, reading=_reading(dataset, words))


def read_sample(x: Any, y: Any, inputs: int = 1) -> Source:
    """The pairs of a regression, less rows with a missing value. x is 1-D if there is one input."""
    if is_pandas(x) and is_pandas(y) and not x.index.equals(y.index):
        raise ValueError("x and y have different indexes. Align them: x, y = x.align(y).")
    xs, ys = as_numbers(x, "x"), as_column(y, "y")
    if (xs.shape[1:] or (1,)) != (inputs,):
        raise ValueError(
            f"x must be {'one column' if inputs == 1 else f'{inputs} columns'} of numbers, not of "
            f"shape {xs.shape}. Several columns go with basis=sf.Tensor(...), a factor for each."
        )
    xs = as_column(xs, "x") if inputs == 1 else xs
    if len(xs) != len(ys):
        raise ValueError(f"x has {len(xs)} values and y has {len(ys)}. Give one y for each x.")
    for name, column in [*(("x", own) for own in np.atleast_2d(xs.T)), ("y", ys)]:
        screen(column, name, partial(Labels.single(len(ys)).place, None), refuse_sentinels=True)
    return partial(complete, xs, ys)


def increments(
    data: Any,
    dt: float | None = None,
    *,
    times: Any = None,
    state: Any = None,
    path: Any = None,
    time: Any = None,
) -> tuple[Array, Array]:
    """The arrays X_{iΔ} and Y_{iΔ} = (X_{(i+1)Δ} − X_{iΔ})/Δ of (2) in [C] (chapter 1)."""
    if not (chunks := list(_read_line(data, dt, Keywords(times, state, path, time)).increments())):
        raise ValueError("Too little data: no path has two values in a row.")
    x, y, _ = zip(*chunks)
    return np.concatenate(x)[:, 0], np.concatenate(y)[:, 0]


def cut_into_copies(
    record: Any, steps: int, level: float, *, state: Any = None, path: Any = None, time: Any = None
) -> Array:
    """Paths × time: stretches of `steps` steps, each starting just after a crossing of `level`.

    Each stretch starts at the first crossing after the one before has ended. By the strong Markov
    property they are independent copies of the diffusion, started within one step of `level`, as
    §2 of [CM] needs. `record` is any data that `fit_drift` takes; a gap inside a copy stays NaN.
    """
    steps = whole("steps", steps)
    if not isinstance(level, Real):
        raise ValueError(f"level must be the number from which the copies start, not {level!r}.")
    data = _read_line(record, 1.0, Keywords(None, state, path, time))
    above, below = data.columns[0] >= level, data.columns[0] <= level
    crossings = 1 + np.flatnonzero(above[:-1] & below[1:] | below[:-1] & above[1:])
    crossings = crossings[data.path_of(crossings - 1) == data.path_of(crossings + steps)]
    following = crossings.searchsorted(crossings + steps, side="right").tolist()
    chosen, k = [], 0
    while k < len(crossings):
        chosen.append(k)
        k = following[k]
    if not chosen:
        raise ValueError(
            f"The record never crosses the level {level:g} with {steps:,} steps still to come. "
            "Choose a level that it often visits, such as its median, or fewer steps."
        )
    return data.columns[0][crossings[chosen, None] + np.arange(steps + 1)].astype(float)


def as_periods(period: Any, count: int) -> tuple[float | None, ...]:
    """One period or None for each coordinate; a single one serves all."""
    periods = list(period) if np.ndim(period) else [period] * count
    if len(periods) != count:
        raise ValueError(f"period must be one number or None for each of {count} coordinate(s).")
    return tuple(None if p is None else positive("period, a whole turn,", p) for p in periods)


def _named_column(data: Any, state: Any, keyword: str, given: Any) -> tuple[Any, Any]:
    """The data, and what was `given`: the column itself, if it was a name."""
    if keyword == "noise" and isinstance(given, list) and all(isinstance(n, str) for n in given):
        return data, np.column_stack([column_named(as_table(data), keyword, n) for n in given])
    if not isinstance(given, str):
        return data, given
    column = column_named(data := as_table(data), keyword, given)
    return data.drop(columns=given, errors="ignore") if state is None else data, column


def _variances(noise: Any, data: Dataset) -> tuple[Array, ...]:
    """The squares of errors that are shaped like the data, in the rows of each coordinate."""
    each, columns = [noise] * data.dimension, []
    if data.dimension > 1 and np.shape(noise)[-1] == data.dimension:
        each = list(np.moveaxis(np.asarray(noise), -1, 0))
    for own, values in zip(each, data.columns):
        sizes = beside_values(own, data.origin, "noise")[0].astype(float)
        sizes = sizes if data.positions is None else sizes[data.positions]
        if len(rows := np.flatnonzero(~((sizes >= 0) & (sizes < np.inf) | np.isnan(values)))):
            raise ValueError(
                f"noise is {sizes[rows[0]]:g} in {data.origin.place(data.positions, rows[0], '')}. "
                "Give each value a finite standard deviation, 0 or more, or make the value NaN."
            )
        columns.append(np.where(np.isnan(values), np.nan, sizes**2))
    return tuple(columns)


def _read_line(data: Any, dt: Any, given: Keywords) -> Dataset:
    _, state, path, time = given
    if _is_list(state) or getattr(data, "ndim", 0) == 3 and state is path is time is None:
        raise ValueError(
            "This takes one coordinate: state must name one column, and an array must be one path "
            "or paths × time."
        )
    return screened(_assembled(_read_block(data, dt, given), dt)[0], refuse_sentinels=True)


def _is_list(state: Any) -> bool:
    """A tuple is not: it labels one column of a table whose columns have levels."""
    return np.ndim(state) > 0 and not isinstance(state, tuple)


def _read_block(data: Any, dt: Any, given: Keywords, drivers: int = 0) -> Block:
    """Check the arguments, and take the data apart. `drivers` counts a season and a covariate."""
    times, state, _, time = given
    is_cube = state is None and getattr(data, "ndim", 0) == 3
    state = list(state) if _is_list(state) else state
    count = len(state) if _is_list(state) else data.shape[2] if is_cube else 1
    if not 1 <= count <= MOST_INPUTS - drivers:
        layout = f" An array is paths × time × coordinates, here {data.shape}." if is_cube else ""
        raise ValueError(
            f"A fit takes from 1 to {MOST_INPUTS} coordinates, a season and a covariate counting "
            f"as one each, and here are {count + drivers}. The data needed multiply with each: fit "
            f"the few that matter most, or leading principal components.{layout}"
        )
    if _is_list(state) and len(set(state)) < count:
        raise ValueError(f"state={state!r} names a column twice.")
    if times is not None and time is not None:
        raise ValueError("Give either time, the name of a column, or times, an array; not both.")
    if time is None and (dt is None) == (times is None):
        raise ValueError(
            "Give either dt, the length of one step in your unit of time (1/12 for monthly data "
            "in years), or times, the time of each value."
        )
    if dt is not None:
        positive("dt, the length of one step in your unit of time,", dt)
    block = as_block(data, given._replace(state=state))
    if dt is None and block.clock.times.dtype.kind in "mM":
        raise ValueError(
            "Dates and durations do not set the unit of time. For even steps give dt, the length "
            f"of one step in your unit. For uneven steps: {block.clock.advice}".strip()
        )
    return block


def _assembled(
    block: Block, dt: float | None, covariate: Any = None, is_even: bool = False
) -> tuple[Dataset, str]:
    """The rows in order, with gaps filled if steps are even; and what a step is, in words."""
    columns, names, labels, clock = block
    dimension, given, times, words = len(columns), clock.firsts[-1], None, ""
    if dt is not None:
        clock, _, words = on_grid(clock)
    elif is_even:
        clock, dt, _ = on_grid(clock._replace(advice=""))
    else:
        times = np.asarray(clock.times, dtype=float)
        span = np.sum(times[clock.firsts[1:] - 1] - times[clock.firsts[:-1]])
        dt = span / max(given - len(clock.firsts) + 1, 1)
        times = np.tile(times - times.min(initial=np.inf), block.copies)
    if covariate is not None and given:
        column, name = beside_values(covariate, labels, "covariate")
        columns, names = [*columns, column], [*names, name]

    each, size, positions = np.arange(block.copies)[:, None], clock.firsts[-1], clock.positions
    if positions is not None:
        positions = np.where(positions < 0, -1, positions + given * each).ravel()
        columns = [np.where(positions < 0, np.nan, column[positions]) for column in columns]
    dataset = Dataset(
        columns=tuple(columns[:dimension]),
        firsts=np.append(clock.firsts[:-1] + size * each, size * block.copies),
        dt=float(dt),
        clock=times,
        delays=np.tile(np.broadcast_to(clock.delays, len(clock.firsts) - 1), block.copies),
        cuts=clock.cuts * block.copies,
        names=tuple(names),
        periods=(None,) * dimension,
        covariate=columns[-1] if len(columns) > dimension else None,
        origin=labels,
        positions=positions,
    )
    return dataset, words


def _reading(data: Dataset, words: str) -> str:
    """How the first coordinate was read, in plain words; `words` say what a step is."""
    column, chunks = data.columns[0], data.coordinate(0).chunks()
    steps, breaks = data.size - len(data.firsts) + 1, 0
    if np.isnan(column.min()):
        steps = sum(int(np.count_nonzero(~np.isnan(chunk.increments))) for chunk in chunks)
        seen = sum(np.count_nonzero(~np.isnan(part)) for part in np.array_split(column, 32))
        # A run of values has one more of them than of steps. A gap precedes all but a path's first.
        begun = np.count_nonzero(~np.isnan(np.fmax.reduceat(column, data.firsts[:-1])))
        breaks = int(seen - steps - begun)
    length = f"of {data.dt:.4g}" + (f" ({words})" if words else "")
    if data.clock is not None:
        length = f"at uneven times, mean step {data.dt:.4g}"
    paths = counted(len(data.firsts) - 1 - data.cuts, "path")
    return f"{paths}, {counted(int(steps), 'step')} {length}, {counted(breaks + data.cuts, 'gap')}"
