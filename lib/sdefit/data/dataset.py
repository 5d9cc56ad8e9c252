"""The paths of a record end to end, read in chunks so that memory stays bounded (chapter 1)."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..arguments import Array
from ..progress import tracked
from .columns import Labels

CHUNK = 2**15
"""Steps in a chunk: few enough to stay in the processor's cache."""


class Pairs(NamedTuple):
    """Regressors x, responses y, and the time that each pair spans (1 in a regression)."""

    x: Array
    y: Array
    dt: Array | float = 1.0


Source = Callable[[], Iterable[Pairs]]
"""Called once for each pass over the data."""


class Steps(NamedTuple):
    """Consecutive steps. Step i goes from values[i] by increments[i], in the time dt[i].

    Attributes
    ----------
    rows
        The rows of the dataset that `values` holds.
    values
        (n + 1) × inputs: the coordinates, then the time if there is a season, then the covariate.
    increments
        n × coordinates; NaN in every coordinate if the step is not to be used.
    own
        The steps that belong to no other chunk.
    """

    rows: range
    values: Array
    increments: Array
    dt: Array | float
    own: slice


def wrapped(angles: Array, period: float | None) -> Array:
    """Differences of angles, from −period/2 to period/2; on the line, as they are."""
    return angles if period is None else angles - period * np.round(angles / period)


def remembered(increments: Array, lags: Array, before: float = 0) -> Array:
    """Σ_j φ_j·increments[i − j] for each i, with this value `before` the first."""
    padded = np.append(np.full(len(lags), before), increments)
    return np.convolve(padded, np.append(0, lags), "valid")


def complete(x: Array, y: Array) -> Iterator[Pairs]:
    """Chunks of the rows in which nothing is missing, in double precision."""
    for start in tracked(range(0, len(x), CHUNK), "chunks"):
        xs, ys = (np.asarray(a[start : start + CHUNK], dtype=float) for a in (x, y))
        yield from _kept(~np.isnan(xs.T + ys).reshape(-1, len(ys)).any(axis=0), xs, ys)


def _kept(is_used: Array, *columns: Any) -> Iterator[Pairs]:
    """The rows that are used, if there are any. A number stands for all rows."""
    if is_used.all():
        yield Pairs(*columns)
    elif len(rows := np.flatnonzero(is_used)):
        yield Pairs(*(a.T.take(rows, axis=-1).T if np.ndim(a) else a for a in columns))


def extent(arrays: Iterable[Array]) -> tuple[float, float]:
    """The lowest and the highest value in any of the arrays."""
    lows, highs = zip(*((values.min(), values.max()) for values in arrays))
    return float(min(lows)), float(max(highs))


def _no_rows() -> Array:
    return np.zeros(0, dtype=int)


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """All paths end to end, each in time order, with NaN where a value is missing (chapter 1).

    Attributes
    ----------
    columns
        The rows of each coordinate, in any real type: the user's own array where that will do.
    firsts
        The first row of each path, and then the number of rows.
    dt, clock
        The length of a step. If steps are uneven it is a typical one, and the clock times each row
        from the earliest.
    delays, cuts
        On an even grid, the steps from the earliest start to that of each path; and the number of
        paths that only carry on another after a long gap.
    names, ranges, periods
        For each coordinate, and then for the covariate: what the user calls it, or "", and the
        lowest and highest value. For each coordinate, a whole turn if it is an angle.
    season, covariate
        The length of a season, and the rows of a covariate, if b and σ may depend on them.
    errors
        For each coordinate, the known variance of each row's error; or empty.
    reading, origin, positions
        How the data were read, in words; the user's own labels; and where each row stands among
        them, −1 in a gap, or None if all stand in order.
    stride
        A step joins so many rows, and one starts from every row.
    missing, outliers, skipped
        Sorted rows: for each coordinate, those whose values say nothing new; those with a wrong
        value; and those from which the step is left out.
    lags
        For each coordinate, the φ_j for which Σ φ_j·(the increment j steps back) is taken off each
        increment; or empty. A step is then used only if it has the usual length, and its past.
    between, longest
        A step is used only if it starts strictly between these two states in each coordinate, and
        lasts no longer.
    """

    columns: tuple[Array, ...]
    firsts: Array
    dt: float
    clock: Array | None = None
    delays: Array | float = 0
    cuts: int = 0
    names: tuple[str, ...] = ("",)
    ranges: tuple[tuple[float, float], ...] = ()
    periods: tuple[float | None, ...] = (None,)
    season: float | None = None
    covariate: Array | None = None
    levels: tuple[str, ...] = ()  # the text for which the covariate's 0, 1, … stand
    errors: tuple[Array, ...] = ()
    reading: str = ""
    origin: Labels = Labels.single(0)
    positions: Array | None = None
    stride: int = 1
    missing: tuple[Array, ...] = ()
    outliers: Array = field(default_factory=_no_rows)
    skipped: Array = field(default_factory=_no_rows)
    between: tuple[tuple[float, ...], ...] = ()
    longest: float = np.inf
    lags: tuple[Array, ...] = ()

    @property
    def dimension(self) -> int:
        """The number of coordinates."""
        return len(self.columns)

    @property
    def size(self) -> int:
        """The number of rows."""
        return int(self.firsts[-1])

    @property
    def is_line(self) -> bool:
        """Whether the only input is one coordinate that is no angle."""
        return self.periods == (None,) and self.season is None and self.covariate is None

    @property
    def values(self) -> list[Array]:
        """Each path of the first coordinate."""
        return np.split(self.columns[0], self.firsts[1:-1])

    @property
    def times(self) -> list[Array] | None:
        """The times of each path, if the steps are uneven."""
        return None if self.clock is None else np.split(self.clock, self.firsts[1:-1])

    def coordinate(self, k: int) -> "Dataset":
        """One coordinate by itself, with nothing that drives it."""
        names = "columns", "names", "ranges", "periods", "errors", "between", "lags"
        own: dict[str, Any] = {name: getattr(self, name)[k : k + 1] for name in names}
        return replace(self, **own, season=None, covariate=None)

    def without(self, rows: Array) -> "Dataset":
        """The record at uneven times, with steps that bridge these rows."""
        kept = np.delete(np.arange(self.size), rows)
        outliers = kept.searchsorted(np.setdiff1d(self.outliers, rows))
        firsts = np.unique(kept.searchsorted(self.firsts))
        return replace(self._of_rows(kept), firsts=firsts, clock=self.time(kept), outliers=outliers)

    def _of_rows(self, rows: Array) -> "Dataset":
        return replace(
            self,
            columns=tuple(column[rows] for column in self.columns),
            errors=tuple(column[rows] for column in self.errors),
            covariate=None if self.covariate is None else self.covariate[rows],
            positions=rows if self.positions is None else self.positions[rows],
            missing=(),
        )

    def continued(self, dt: float) -> "Dataset":
        """With the last value seen repeated, a time dt after the last row."""
        is_seen = ~np.isnan(self.inputs(slice(self.size))).any(axis=0)
        rows = np.append(np.arange(self.size), np.flatnonzero(is_seen)[-1])
        clock = np.append(times := self.time(rows[:-1]), times[-1] + dt)
        return replace(
            self._of_rows(rows), firsts=np.append(self.firsts[:-1], len(rows)), clock=clock
        )

    @cached_property
    def absent(self) -> Array:
        """The sorted rows that are `missing` in any coordinate."""
        return np.unique(np.concatenate([_no_rows(), *self.missing]))

    def labels(self, rows: Array) -> list[Any]:
        """The user's own label of each row: `array[label]` or `table.loc[label]` finds it."""
        return self.origin.at(self.positions, rows)

    @cached_property
    def usual_error(self) -> Array:
        """The median of each coordinate's known `errors`."""
        return np.nanmedian(self.errors, axis=1)

    def excess_error(self, rows: Array | slice) -> Array:
        """coordinates × rows of the known `errors`, less the usual one; or zeros."""
        if not self.errors:
            return np.zeros((self.dimension, 1))
        return np.array([column[rows] for column in self.errors]) - self.usual_error[:, None]

    def path_of(self, rows: Array) -> Array:
        """The number of each row's path."""
        return self.firsts.searchsorted(rows, side="right") - 1

    def age(self, rows: Array) -> Array:
        """The time of each row since its path began."""
        first = self.firsts[self.path_of(rows)]
        if self.clock is None:
            return (rows - first) * self.dt
        return self.clock[rows] - self.clock[first]

    def time(self, rows: Array) -> Array:
        """The time of each row since the earliest value of all."""
        if self.clock is not None:
            return self.clock[rows]
        delays = np.broadcast_to(self.delays, len(self.firsts) - 1)
        return self.age(rows) + delays[self.path_of(rows)] * self.dt

    def inputs(self, rows: Array | slice) -> Array:
        """inputs × rows, in double precision. NumPy is quickest with time as the last axis."""
        inputs = [column[rows] for column in self.columns]
        inputs += [self.time(np.r_[rows])] if self.season else []
        inputs += [] if self.covariate is None else [self.covariate[rows]]
        return np.asarray(inputs if len(inputs) > 1 else inputs[0][None], dtype=float)

    def difference(self, ends: Array, starts: Array) -> Array:
        """ends − starts in the coordinates of two such arrays, the short way round an angle."""
        increments = ends[: self.dimension] - starts[: self.dimension]
        for k, period in enumerate(self.periods):
            if period:
                increments[k] = wrapped(increments[k], period)
        return increments

    def chunks(self, overlap: int = 0) -> Iterator[Steps]:
        """Every step once, with `overlap` more on either side of a chunk."""
        for offset in range(self.stride):
            rows = range(offset, self.size, self.stride)
            for start in tracked(range(0, len(rows) - 1, CHUNK), "chunks"):
                first = max(start - overlap, 0)
                own = slice(start - first, min(start + CHUNK, len(rows) - 1) - first)
                part = slice(first, start + CHUNK + overlap + 1)
                yield (
                    self._less_memory(rows, part, own)
                    if self.lags
                    else self._steps(rows[part], own)
                )

    def _less_memory(self, rows: range, part: slice, own: slice) -> Steps:
        back = min(max(map(len, self.lags)), part.start)
        _, values, increments, dt, _ = self._steps(rows[part.start - back : part.stop], own)
        increments[np.abs(dt / self.dt - 1 + 0 * increments[:, 0]) > 0.25] = np.nan
        is_unknown = np.isnan(increments[:, 0])
        omitted = sum(remembered(is_unknown, np.square(lags), before=1) for lags in self.lags)
        for column, lags in zip(increments.T, self.lags):
            column -= remembered(np.nan_to_num(column), lags)
        increments[omitted > 0.02] = np.nan  # an unknown past would add this share to the variance
        return Steps(
            rows[part],
            values[back:],
            increments[back:],
            dt[back:] if isinstance(dt, np.ndarray) else dt,
            own,
        )

    def _steps(self, rows: range, own: slice) -> Steps:
        def among(marked: Array) -> Array:
            if not len(marked):
                return marked
            inside = marked[slice(*marked.searchsorted([rows[0], rows[-1] + 1]))] - rows[0]
            return inside[inside % rows.step == 0] // rows.step

        part, d = slice(rows.start, rows.stop, rows.step), self.dimension
        values = self.inputs(part)
        if len(wrong := np.append(among(self.outliers), among(self.absent))):
            values = values.copy()
            values[:d, wrong] = np.nan
        increments = self.difference(values[:, 1:], values[:, :-1])
        if len(values) > 1:  # a sum is NaN if any term is, and the covariate comes last
            increments[:, np.isnan(increments.sum(axis=0) + values[-1, :-1])] = np.nan
        begun = self.firsts[slice(*self.firsts.searchsorted([rows[0], rows[-1]], side="right"))]
        left_out = np.append((begun - rows[0] - 1) // rows.step, among(self.skipped))
        increments[:, left_out[left_out < len(rows) - 1]] = np.nan
        for x, (low, high) in zip(values[:, :-1], self.between):
            if low > -np.inf or high < np.inf:
                increments[:, (x <= low) | (x >= high)] = np.nan
        dt: Any = rows.step * self.dt
        if self.clock is not None:
            dt = np.diff(self.clock[part])
            dt[dt <= 0] = np.nan  # from one path to the next
            increments[:, dt > self.longest] = np.nan
        return Steps(rows, values.T, increments.T, dt, own)

    def increments(self) -> Iterator[Pairs]:
        """The regression data (X_{iΔ}, Y_{iΔ}), Y_{iΔ} = (X_{(i+1)Δ} − X_{iΔ})/Δ: (2) of [C]."""
        for _, values, increments, dt, _ in self.chunks():
            is_used = ~np.isnan(increments[:, 0])
            yield from _kept(is_used, values[:-1], (increments.T * (1 / dt)).T, dt)

    def pairs(self, lag: int) -> Iterator[tuple[Array, Array, Array]]:
        """Every (X_s, X_{s + lag·Δ}) with both ends observed on one path, and the row of X_s."""
        for first in tracked(range(0, self.size - lag, CHUNK), "chunks"):
            stop = min(first + CHUNK, self.size - lag)
            x, y = (self.inputs(slice(first + k, stop + k)) for k in (0, lag))
            low, high = self.path_of(np.array([first, stop]))
            firsts, rows = self.firsts[low : high + 2], np.arange(first, stop)
            is_used = rows + lag < np.repeat(firsts[1:], np.diff(firsts.clip(first, stop)))
            is_used &= ~np.isnan(x + y).any(axis=0)
            yield from _kept(is_used, x.T, y.T, rows)  # type: ignore[misc]
