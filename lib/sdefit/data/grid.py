"""Time counted in steps: an even grid with gaps, its calendar, lags and seasons (chapter 12)."""

import math
from typing import Any

import numpy as np

from ..arguments import Array, positive
from .clocks import BEYOND_CHANCE, Clock, in_time_order, spell
from .dataset import Dataset

LONGEST_GAP = 1000
"""An absence of more steps than this cuts a path in two, rather than being filled with NaN."""

SINGLE_SHARE = 0.15
"""At least this share of the spacings are single steps, so four rows in five may be absent."""

SLACK, STRAYS = 0.3, 0.1
"""Spacings lie within SLACK of a whole number of steps, but for a share of STRAYS."""

DAYS_IN = {
    "year": 365.25,
    "month": 365.25 / 12,
    "week": 7,
    "day": 1,
    "hour": 1 / 24,
    "minute": 1 / 1440,
    "second": 1 / 86_400,
}

NEARLY = 0.97
"""A mean step of this share of a unit is that unit: months and years vary."""


def on_grid(clock: Clock) -> tuple[Clock, float, str]:
    """The clock with a row for each step that it skips; the step; and that in words."""
    counts, step, words = _count_steps(clock)
    if not len(counts):
        return clock, step, words
    starts, ends = clock.times[clock.firsts[:-1]], clock.times[clock.firsts[1:] - 1]
    # In calendar time, so that weekends weigh as much before a path as within it.
    delays = _as_float(starts - starts.min()) * (counts.sum() / _as_float(ends - starts).sum())
    delays = np.round(delays).astype(int)
    if counts.max() == 1:
        return clock._replace(delays=delays), step, words
    numbers = _step_numbers(clock, counts)
    cuts = np.flatnonzero(np.diff(numbers) > LONGEST_GAP) + 1
    firsts = np.sort(np.append(clock.firsts[:-1], cuts))
    paths = clock.firsts.searchsorted(firsts, side="right") - 1
    delays = delays[paths] + numbers[firsts] - numbers[clock.firsts[paths]]
    rows = _step_numbers(clock, np.where(counts > LONGEST_GAP, 1, counts)) if len(cuts) else numbers
    positions = np.full(rows[-1] + 1, -1)
    positions[rows] = clock.order
    firsts = np.append(rows[firsts], len(positions))
    return Clock(firsts, positions, delays=delays, cuts=len(cuts)), step, words


def joined(clocks: list[Clock], starts: Array) -> Clock:
    """The clocks of series that begin at `starts`. Times of unlike kinds are counted in steps."""
    whole = Clock.in_order(starts)
    if all(clock.times is None for clock in clocks):
        return whole
    kinds = {None if clock.remedies is None else clock.times.dtype.kind for clock in clocks}
    if None in kinds or len(kinds) > 1:
        return whole._replace(times=np.concatenate(list(map(_in_steps, clocks))))
    return clocks[0]._replace(firsts=whole.firsts, times=np.concatenate([c.times for c in clocks]))


def _in_steps(clock: Clock) -> Array:
    """The steps from the start of its path to each value, in the user's order."""
    clock = in_time_order(clock)
    numbers = _step_numbers(clock, 1 if clock.times is None else _count_steps(clock)[0])
    return (numbers - clock.by_row(numbers[clock.firsts[:-1]]))[np.argsort(clock.order)]


def _step_numbers(clock: Clock, counts: Array | int) -> Array:
    """The steps from the first row to each, with one from a path to the next."""
    steps = np.ones(clock.firsts[-1], dtype=int)
    steps[1:][clock.is_step()] = counts
    return np.cumsum(steps) - 1


def _as_float(spacing: Array) -> Array:
    """Differences of times, in days if they are durations."""
    return spacing / (np.timedelta64(1, "D") if spacing.dtype.kind == "m" else 1)


def _count_steps(clock: Clock) -> tuple[Array, float, str]:
    """The steps from row to row within paths, the length of a step, and that in words."""
    if clock.times is None or not (is_step := clock.is_step()).any():
        return np.zeros(0, dtype=int), 1.0, ""
    kind, spacing = clock.times.dtype.kind, _as_float(np.diff(clock.times)[is_step])
    if spacing.max() <= (1 + SLACK) * spacing.min():
        step = float(spacing.mean())
        return np.broadcast_to(1, len(spacing)), step, _in_words(step, kind)
    calendars = {kind: spacing}
    if kind == "M" and (weekdays := _on_weekdays(clock, spacing)) is not None:
        calendars["weekdays"] = weekdays
    grids = {name: grid for name, own in calendars.items() if (grid := _grid(own))}
    if not grids:
        raise _uneven(clock, _oddest_spacing(clock, calendars.get("weekdays", spacing)))
    best = max(grids, key=lambda name: np.count_nonzero(grids[name][0] == 1))
    counts, step = grids[best]
    _refuse_mixed_steps(clock, calendars[best] / step)
    return counts, step, _in_words(step, best)


def _grid(spacing: Array) -> tuple[Array, float] | None:
    """Each spacing in steps, and the step: both the shortest spacing and the commonest, if any."""
    widest = 1.55  # rounding makes single steps differ so much: 0.025 shows as 0.02 and 0.03
    short = np.quantile(spacing, SINGLE_SHARE, method="lower")
    step = float(spacing[spacing <= widest * short].mean())
    if spacing.min() < (1 - SLACK) * step or step <= 0:
        return None
    counts = np.round(ratios := spacing / step).astype(np.int64)
    if np.count_nonzero(np.abs(ratios - counts) > SLACK) > STRAYS * len(counts):
        return None
    # Weekly rows are not daily rows with gaps. Chance may favour a longer spacing by 3 s.d.
    frequencies = np.bincount(counts[counts <= LONGEST_GAP], minlength=2)
    singles, most = frequencies[1], frequencies.max()
    return (counts, step) if most - singles <= 3 * np.sqrt(most + singles) else None


def _on_weekdays(clock: Clock, days: Array) -> Array | None:
    """The `days` from row to row, less the weekends; None if there are none.

    Weekends matter only for steps from a day to less than a week. They are one or two days of the
    week with no row at all, wherever they fall.
    """
    shortest_day = 0.9  # one that loses an hour to summer time is still a day
    if np.mean(days < shortest_day) > 0.5 or days.min() >= DAYS_IN["week"] * NEARLY:
        return None
    # Each path is moved to noon, since a midnight in UTC changes its date with the clocks.
    starts = clock.times[clock.firsts[:-1]]
    to_noon = starts.astype("datetime64[D]") + np.timedelta64(12, "h") - starts
    dates = (clock.times + clock.by_row(to_noon)).astype("datetime64[D]")
    weeks, weekday = np.divmod(dates.view(np.int64), 7)
    is_closed = np.bincount(weekday, minlength=7) == 0
    if is_closed.sum() not in (1, 2):
        return None
    closed_so_far = weeks * is_closed.sum() + np.cumsum(is_closed)[weekday]
    return days - np.diff(closed_so_far)[clock.is_step()]


def _uneven(clock: Clock, cause: str) -> ValueError:
    return ValueError(
        f"The times are uneven: {cause}. {clock.advice}A direct transition density needs even "
        "steps: use fit_diffusion(...).transition(t)."
    )


def _oddest_spacing(clock: Clock, spacing: Array) -> str:
    """In words, the shortest spacing, or one that is no multiple of the usual."""
    ratio = spacing / np.quantile(spacing, 0.5, method="lower")
    odd = np.where(ratio < 1 - SLACK, 2 - ratio, np.abs(ratio - np.round(ratio))).argmax()
    start, end = clock.times[np.flatnonzero(clock.is_step())[odd] :][:2]
    return f"from {spell(start)} to {spell(end)} is {ratio[odd]:.3g} times the usual step"


def _refuse_mixed_steps(clock: Clock, spacing: Array) -> None:
    """Raise an error if a path keeps to a longer step of its own, since one dt serves all."""
    sizes = np.diff(clock.firsts) - 1
    if len(sizes) == 1 or sizes.max() < BEYOND_CHANCE:
        return
    path = np.repeat(np.arange(len(sizes)), sizes)
    medians = spacing[np.lexsort((spacing, path))][np.cumsum(sizes) - sizes // 2 - 1]
    usual = np.bincount(path[np.abs(spacing / medians[path] - 1) <= SLACK], minlength=len(sizes))
    regular = np.flatnonzero((sizes >= BEYOND_CHANCE) & (usual >= (1 - STRAYS) * sizes))
    ratios = medians[regular] / medians[regular].min(initial=1)
    if np.any(ratios > 1 + SLACK):
        cause = f"the steps of path {regular[ratios.argmax()]} are {ratios.max():.3g} times"
        raise _uneven(clock, f"{cause} as long as those of others")


def _in_words(step: float, calendar: str) -> str:
    """What a step is, on "weekdays" or on times of a NumPy kind; dates and durations in days."""
    if calendar == "weekdays":
        return f"{_count(step, 'weekday')} each: weekends do not count"
    if calendar not in "mM":
        return "" if step == 1 else f"{step:.4g} apart in the data's own times"
    unit = next((unit for unit, days in DAYS_IN.items() if step >= NEARLY * days), "second")
    weekends = ": weekends count" if (calendar, unit) == ("M", "day") else ""
    return f"{_count(step / DAYS_IN[unit], unit)} each{weekends}"


def _count(number: float, unit: str) -> str:
    number = round(number) if abs(round(number) / number - 1) < 1 - NEARLY else number
    return f"one {unit}" if number == 1 else f"{number:.3g} {unit}s"


def as_season(season: Any, dt: float, words: str) -> float:
    """The length of a season, if it suits steps of `dt`, which `on_grid` put in these words."""
    season = positive("season, its length in your unit of time,", season)
    steps, on_weekdays = season / dt, words == _in_words(1, "weekdays")
    if steps < 3:
        raise ValueError(
            f"season={season:g} is under three steps of {dt:g}, too short to be seen. "
            "Give its length in the unit of dt."
        )
    # A season of about so many weekdays was counted in days, or in trading days.
    for name, low, high in [("week", 6.9, 7.1), ("year", 245, 265), ("year", 360, 367)]:
        weekdays = DAYS_IN[name] * 5 / 7
        if on_weekdays and low < steps < high and not math.isclose(steps, weekdays, rel_tol=1e-3):
            raise ValueError(
                f"season={season:g} is {steps:.4g} steps, and would slip against the calendar: "
                f"weekends do not count and holidays do, so a {name} has {weekdays:.5g}. Use "
                f"`season={weekdays * dt:.6g}`; for another cycle, give times=."
            )
    return season


def as_lag(data: Dataset, t: float) -> int:
    """The number of steps in t, or an error that names the nearest values of t that work."""
    steps, longest = t / data.dt, int(np.diff(data.firsts).max(initial=1)) - 1
    lag = round(min(steps, longest + 1))
    is_whole = lag >= 1 and abs(steps - lag) <= 1e-5 * lag**0.5  # t may be typed to six digits

    def nearest_with_pairs(lags: range) -> list[int]:
        return next(([k] for k in lags if any(data.pairs(k))), [])

    if is_whole and any(data.pairs(lag)):
        return lag
    seen = np.flatnonzero(~np.isnan(data.columns).any(axis=0))
    if np.all(np.diff(data.path_of(seen))):
        raise ValueError("Too little data: there is no pair to learn from, at any lag.")
    if steps > longest:
        cause = f"is longer than every path (the longest has {longest:,} steps of {data.dt:g})"
    elif is_whole:
        cause = f"leaves no pair: no path has two observed values {lag:,} steps apart"
    else:
        cause = f"is not a whole number of steps: it is {steps:.7g} steps of {data.dt:g}"
    below = int(min(steps, longest))
    nearest = nearest_with_pairs(range(below, 0, -1))
    nearest += nearest_with_pairs(range(below + 1, longest + 1))
    values = " and ".join(f"t = {k * data.dt:.10g}" for k in nearest)
    works = "values that work are" if len(nearest) > 1 else "value that works is"
    raise ValueError(
        f"t = {t:.10g} {cause}. The nearest {works} {values}. For any t, use "
        "fit_diffusion(...).transition(t)."
    )
