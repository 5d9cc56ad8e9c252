"""Times as people hold them, put in order or refused with a remedy that runs (chapter 12)."""

import math
import sys
from typing import Any, NamedTuple

import numpy as np

from ..arguments import Array
from .tables import is_from, is_pandas

BACKWARD_SHARE = 0.9
"""Times run backward if more than this share of them fall: a few ages may be out of order."""

BEYOND_CHANCE = 20
"""So many spacings do not nearly all fall, or nearly all agree, by accident."""


class Remedies(NamedTuple):
    """Code for error messages: where the user's times are, and statements that change them.

    `reverse` puts the oldest row first. `replace` and `give` take an expression: as the new
    times, and as the uneven times to fit with.
    """

    times: str
    reverse: str
    replace: str
    give: str

    @classmethod
    def for_argument(cls, each_path: bool, each_clock: bool) -> "Remedies":
        """For times=, where `data`, and `times` too, may hold one item for each path."""
        data = "[path[::-1] for path in data]" if each_path else "data[::-1]"
        times, each = ("t", "[{} for t in times]") if each_clock else ("times", "{}")
        reverse = f"data, times = {data}, {each.format(times + '[::-1]')}"
        return cls(f"np.array({times})", reverse, f"times = {each}", f"times = {each}")

    @classmethod
    def for_index(cls, listed: bool, coordinate: tuple[Any, Any] | None = None) -> "Remedies":
        """For an object, or a list of them, timed by its index or by a coordinate along a dim."""
        times, sort, assign = ".index", ".sort_index()", ".set_axis({})"
        if coordinate:
            time, dim = map(repr, coordinate)
            times, sort = f"[{time}].to_index()", f".sortby({time})"
            assign = f".assign_coords({{{{{time}: ({dim}, {{}})}}}})"
        owner, each = ("path", "[{} for path in data]") if listed else ("data", "{}")
        reverse, replace = ("data = " + each.format(owner + method) for method in (sort, assign))
        return cls(owner + times, reverse, replace, f"times = {each}")

    @classmethod
    def for_column(cls, time: Any, data: Any, is_level: bool) -> "Remedies":
        """For a table of any library. The statements first make it one of pandas."""
        convert = ".to_dataframe()" if hasattr(data, "to_dataframe") else ".to_pandas()"
        methods = convert * (not is_pandas(data)) + ".reset_index()" * is_level
        first, times = f"data = data{methods}; " * bool(methods), f"data[{time!r}]"
        assign = first + times.replace("{", "{{").replace("}", "}}") + " = {}"
        return cls(times, f"{first}data = data.sort_values({time!r})", assign, assign)


class Clock(NamedTuple):
    """Rows sorted by path, and by time too once they are `in_time_order`.

    Attributes
    ----------
    firsts
        The first row of each path, and then the number of rows. No path is empty.
    positions
        Where each row stands in the user's data, −1 in a gap; None if all stand in order.
    times
        The time of each row, if given.
    remedies, advice
        For messages. The advice says how to fit with each step's own length.
    delays, cuts
        As in a `Dataset`, once the rows are on an even grid.
    """

    firsts: Array
    positions: Array | None = None
    times: Any = None
    remedies: Any = None
    advice: str = ""
    delays: Any = 0
    cuts: int = 0

    @classmethod
    def in_order(cls, starts: Array) -> "Clock":
        """For series without times, which begin at these positions."""
        return cls(starts[np.append(True, starts[1:] > starts[:-1])])

    @property
    def order(self) -> Array:
        return np.arange(self.firsts[-1]) if self.positions is None else self.positions

    def is_step(self) -> Array:
        """For each row but the last, whether the next is on the same path."""
        is_step = np.ones(self.firsts[-1], dtype=bool)
        is_step[self.firsts[1:] - 1] = False
        return is_step[:-1]

    def by_row(self, by_path: Array) -> Array:
        return np.repeat(by_path, np.diff(self.firsts))


def with_times(clock: Clock, given: Any, remedies: Remedies) -> Clock:
    """The clock with the times `given`: an array, or a pandas index or column."""
    times, numbers = _as_numpy(given, remedies)
    if not (is_time := np.isfinite(times)).all():
        raise ValueError(f"Row {is_time.argmin()} has no time in {remedies.times}. Drop that row.")
    then = "pass times=times without dt" if remedies.give.startswith("times") else "leave dt out"
    advice = f"Set `{remedies.give.format(numbers)}`, in your unit of time, and {then}. "
    times = times if clock.positions is None else times[clock.positions]
    return Clock(clock.firsts, clock.positions, times, remedies, advice)


def index_clock(index: Any, listed: bool, coordinate: tuple[Any, Any] | None = None) -> Clock:
    """One path, timed by its index, unless that only counts rows and no other needs its step."""
    clock = Clock.in_order(np.array([0, len(index)]))
    if not listed and is_from("pandas", index, "RangeIndex") and index.step == 1:
        return clock
    clock = with_times(clock, index, Remedies.for_index(listed, coordinate))
    # Shuffled years, and row numbers left over from sorting, look the same.
    falls = np.count_nonzero(clock.times[1:] < clock.times[:-1]) if index.dtype.kind in "iu" else 0
    if 0 < falls <= BACKWARD_SHARE * (len(index) - 1) and index.is_unique:
        raise ValueError(
            "The index holds whole numbers that are out of order. If they are times, set "
            f"`{clock.remedies.reverse}`; if the rows are already oldest first, use "
            "reset_index(drop=True)."
        )
    return clock


def in_time_order(clock: Clock) -> Clock:
    """Each path sorted. Times must not repeat, nor numbers be ages or dates in disguise."""
    if (times := clock.times) is None or not (is_step := clock.is_step()).any():
        return clock
    remedies, positions = clock.remedies, clock.positions
    if len(falling := np.flatnonzero((times[1:] < times[:-1]) & is_step)):
        order = np.lexsort((times, clock.by_row(clock.firsts[:-1])))
        times, positions = times[order], order if positions is None else positions[order]
    if (repeated := (times[1:] == times[:-1]) & is_step).any():
        raise ValueError(
            f"The time {spell(times[repeated.argmax()])} is repeated in {remedies.times}. Keep "
            "one row for each time. If a table holds several paths one below another, name "
            "its columns with state=, path= and time=. If an hour comes twice as the clocks go "
            "back, give the times their zone with tz_localize(zone, ambiguous='infer')."
        )
    clock = clock._replace(times=times, positions=positions)
    if remedies is not None and times.dtype.kind not in "mM":
        _refuse_dates_as_digits(times, remedies)
        _refuse_ages(clock, falls=np.diff(falling.searchsorted(clock.firsts)))
    return clock


def spell(time: Any) -> str:
    """A time as people write it."""
    if time.dtype.kind == "M":
        return str(np.datetime_as_string(time, unit="auto"))
    return f"{time / np.timedelta64(1, 's'):.12g} s" if time.dtype.kind == "m" else str(time)


def _as_numpy(given: Any, remedies: Remedies) -> tuple[Array, str]:
    """The times as NumPy numbers, dates or durations, and code that makes numbers of them."""
    source, years = remedies.times, "({0} - {0}.min()) / pd.Timedelta(days=365.25)"
    if isinstance(given, np.ndarray) and given.dtype.kind in "iuf":
        return given, source
    if getattr(given, "nlevels", 1) > 1:
        raise ValueError(
            f"The index has several levels, {list(given.names)}. Name them with path= and time=."
        )
    import pandas as pd

    index = given if isinstance(given, pd.DatetimeIndex) else pd.Index(given).infer_objects()
    # Microseconds, since nanoseconds, the default of pandas 2, overflow on a span of 292 years.
    if isinstance(index, pd.PeriodIndex):
        times = index.asfreq("us", how="start").asi8.view("datetime64[us]")
        return times, years.format(f"pd.PeriodIndex({source}).to_timestamp()")
    if index.dtype.kind == "O" and index.inferred_type in ("date", "datetime"):
        index = pd.DatetimeIndex(index, dtype="datetime64[us, UTC]")
    if index.dtype.kind == "M":
        # Midnights keep their local date. Other times go to UTC, where no hour comes twice.
        index = index if isinstance(index, pd.DatetimeIndex) else pd.DatetimeIndex(index)
        if index.tz is not None:
            index = index.tz_localize(None) if index.is_normalized else index.tz_convert(None)
        return index.to_numpy(), years.format(f"pd.to_datetime({source}, utc=True)")
    if index.dtype.kind == "m":
        return pd.TimedeltaIndex(index).to_numpy(), f"{source} / pd.Timedelta(seconds=1)"
    if index.dtype.kind in "iuf" or index.empty or index.inferred_type == "decimal":
        is_whole = index.dtype.kind in "iu" and not index.hasnans
        return index.to_numpy(np.int64 if is_whole else float), source
    if is_from("cftime", index[0], "datetime"):
        # NumPy has no 30 February, so these dates become durations.
        times = sys.modules["cftime"].date2num(np.array(index), "microseconds since 1970-01-01")
        days = f"(np.array({source}) - {source}.min()).astype('m8[us]') / np.timedelta64(1, 'D')"
        return times.astype("m8[us]"), days
    raise ValueError(
        f"{source} must hold dates or numbers, but starts with {index[0]!r}. For numbers, set "
        f"`{remedies.replace.format(f'pd.to_numeric({source})')}`. Parse dates with "
        f"`{remedies.replace.format(f'pd.to_datetime({source}, format=...)')}`, in a format such "
        "as '%d/%m/%Y'."
    )


def _refuse_ages(clock: Clock, falls: Array) -> None:
    """Raise an error if time may run backward, by the number of `falls` on each path."""
    steps, remedies = np.diff(clock.firsts) - 1, clock.remedies
    backward = falls > BACKWARD_SHARE * steps
    if backward[steps > 0].all() or np.any(backward & (falls >= BEYOND_CHANCE)):
        times = clock.times[slice(*clock.firsts[backward.argmax() :][:2])]
        raise ValueError(
            f"The numbers in {remedies.times} fall, from {times[-1]} to {times[0]}. Which way does "
            "time run? If the first row is the oldest, as with ages, set "
            f"`{remedies.replace.format('-' + remedies.times)}`. If the first row is the newest, "
            f"set `{remedies.reverse}`."
        )


def _refuse_dates_as_digits(times: Array, remedies: Remedies) -> None:
    """Raise an error for times such as 196001, in which a New Year would look like a gap."""
    enough, fewest = 2000, 12  # to show the pattern; to rule out an accident
    sample = np.unique(times[:enough])
    if len(sample) < fewest or sample[0] < 1000:
        return
    # What follows the year, in the letters of strftime; q is a quarter.
    layouts = [(fields, 1) for fields in ("q", "m", "V", "j", "md", "mdH", "mdHM", "mdHMS")]
    for fields, scale in [*layouts, ("q", 10), ("m", 100)]:  # the last is 1960.01
        if _spells_dates(sample * float(scale), fields):
            whole = remedies.times if scale == 1 else f"np.round({remedies.times} * {scale})"
            whole += ".astype('int64')"
            code = {
                "q": f"{whole} // 10 * 4 + {whole} % 10",
                "V": f"pd.to_datetime({whole}.astype(str) + '1', format='%G%V%u')",
            }.get(fields, f"pd.to_datetime({whole}.astype(str), format='%Y%{'%'.join(fields)}')")
            raise ValueError(
                f"The numbers in {remedies.times}, from {sample[0]} on, are dates written as "
                "digits, so their differences are not lengths of time. Set "
                f"`{remedies.replace.format(code)}`."
            )


def _spells_dates(numbers: Array, fields: str) -> bool:
    """Whether all are a year of four digits and then these fields, and the last starts again."""
    greatest = {"q": 4, "m": 12, "V": 53, "j": 366, "d": 31, "H": 23, "M": 59, "S": 59}
    widths = [10 ** len(str(greatest[field])) for field in fields]
    whole = year = np.round(numbers)
    for field, width in zip(fields[::-1], widths[::-1]):
        year, value = np.divmod(year, width)
        if value.min() < (0 if field in "HMS" else 1) or value.max() > greatest[field]:
            return False
    is_whole = np.abs(numbers - whole).max() < 0.05  # single precision blurs 1960.01
    is_yearly, carries = np.ptp(whole % math.prod(widths)) == 0, np.ptp(whole // widths[-1]) > 0
    return bool(is_whole and 1000 <= year.min() <= year.max() < 3000 and carries and not is_yearly)
