"""A log's time: which column holds it, in what unit, and over which windows history is measured."""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import polars as pl

from starlace.errors import InputError
from starlace.tables import meanings
from starlace.tables.columns import quoted, says_time
from starlace.tables.epochs import ticks_a_second

MINUTE, HOUR, DAY, WEEK = 60.0, 3600.0, 86_400.0, 604_800.0
_UNITS = {DAY: "day", HOUR: "hour", MINUTE: "minute", 1.0: "second"}
# The windows for a log that spans at least so long. The longest fits well inside the span, since counts grow
# until it has filled, and tomorrow's events must not stand out for that.
_BY_SPAN = {
    150 * DAY: [HOUR, DAY, 30 * DAY],
    17 * DAY: [HOUR, DAY, WEEK],
    8 * DAY: [HOUR, DAY, 3 * DAY],
    2.5 * DAY: [10 * MINUTE, HOUR, DAY],
    15 * HOUR: [MINUTE, HOUR, 6 * HOUR],
    2.5 * HOUR: [MINUTE, 10 * MINUTE, HOUR],
    25 * MINUTE: [1.0, MINUTE, 10 * MINUTE],
    0: [1.0, 10.0, MINUTE],
}
_BY_SPAN_OF_DAYS = {
    900 * DAY: [DAY, 30 * DAY, 365 * DAY],
    75 * DAY: [DAY, WEEK, 30 * DAY],
    17 * DAY: [DAY, WEEK],
    0: [DAY, 3 * DAY],
}
_TIME_OF_DAY = r"^([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?: ?([AaPp])[Mm])?$"


class Clock(NamedTuple):
    """How to read each event's time."""

    column: str
    per_second: float | None  # the column's units in a second, or None where it counts steps
    time_of_day: str | None = None  # a second column, such as 13:45:10, beside one of whole days

    @property
    def columns(self) -> list[str]:
        return [self.column, *([self.time_of_day] if self.time_of_day else [])]

    @property
    def unit(self) -> str:
        return "seconds" if self.per_second else "steps"

    def read(self, rows: pl.DataFrame) -> np.ndarray:
        """Seconds since 1970, or steps. NaN where an event has no time."""
        times = rows[self.column].to_physical().cast(pl.Float64) / (self.per_second or 1)
        if self.time_of_day:
            parts = rows[self.time_of_day].cast(pl.String).str.extract_groups(_TIME_OF_DAY).struct.unnest()
            hours, minutes, seconds = (part.cast(pl.Float64).fill_null(0) for part in parts[:, :3])
            half = parts[:, 3].str.to_lowercase()
            hours = hours.zip_with(half.is_null(), hours % 12 + 12 * half.eq_missing("p").cast(pl.Int8))
            times += hours * HOUR + minutes * MINUTE + seconds
        return times.to_numpy()

    def window_name(self, window: float) -> str:
        """What follows "in the last"."""
        units = {WEEK: "week", **_UNITS} if self.per_second else {1.0: "step"}
        size = next(size for size in units if window % size == 0)
        return units[size] if window == size else f"{window / size:.0f} {units[size]}s"

    def duration(self, length: float) -> str:
        units = _UNITS if self.per_second else {1.0: "step"}
        size = next((size for size in units if length >= 2 * size), 1.0)
        count = f"{length / size:,.0f}" if length >= 10 * size else f"{length / size:.2g}"
        return f"{count} {units[size]}{'' if count == '1' else 's'}"


def holds_times(column: pl.Series) -> bool:
    """Whether these are dates, times since 1970 or step numbers, none of which it makes sense to add up."""
    if column.dtype == pl.Datetime:
        return True
    if not column.dtype.is_numeric():
        return False
    if meanings.says_step(column.name) or meanings.says_calendar(column.name):
        return True
    return says_time(column.name) and bool(_per_second(column))


def find_clock(rows: pl.DataFrame, free: Collection[str], asked: str | None) -> Clock | None:
    """The clock of the column that was asked for, or else of the likeliest of the `free` columns."""
    if asked is not None:
        column = rows[asked]
        if not (column.dtype == pl.Datetime or column.dtype.is_numeric()) or not column.count():
            raise InputError(f"Column {quoted(asked)} cannot be the time: it has neither dates nor numbers.")
    else:
        found = [rows[name] for name in free if holds_times(rows[name]) and not meanings.says_life(name)]
        found = [column for column in found if 2 * column.count() > len(column) and column.n_unique() > 1]
        if any(map(meanings.says_calendar, free)):  # then a plain number is but a part of the time
            found = [column for column in found if _per_second(column) or _outlasts_a_month(column)]
        if not found:
            return None
        column = max(found, key=_likelihood)
    clock = Clock(column.name, _per_second(column))
    if column.dtype == pl.Datetime and not has_time_of_day(clock, clock.read(rows)):
        return clock._replace(time_of_day=next((n for n in free if _are_times_of_day(rows[n])), None))
    return clock


def has_time_of_day(clock: Clock, times: np.ndarray) -> bool:
    return bool(clock.per_second) and bool((times % DAY > 0).any())


def choose_windows(clock: Clock, times: np.ndarray) -> list[float]:
    """Up to three round windows, shortest first. The choice is coarse, so growth seldom alters it."""
    span = float(np.subtract(*np.nanquantile(times, [0.99, 0.01])))  # a stray date must not count
    if not clock.per_second:
        power = math.floor(math.log10(max(span / 2, 10)))
        return [10.0**exponent for exponent in range(max(power - 2, 0), power + 1)]
    choices = _BY_SPAN if has_time_of_day(clock, times) else _BY_SPAN_OF_DAYS
    return next(list(windows) for least, windows in choices.items() if span >= least)


def _per_second(column: pl.Series) -> float | None:
    if column.dtype == pl.Datetime:
        return 1e6
    return ticks_a_second(*(column.quantile(share) or 0 for share in (0.01, 0.99)))


def _outlasts_a_month(column: pl.Series) -> bool:
    return meanings.says_step(column.name) and bool((column > 31).any())


def _likelihood(column: pl.Series) -> tuple[bool, ...]:
    """Of equals, the first wins. The rows' order plays no part."""
    clock = Clock(column.name, _per_second(column))
    fine = has_time_of_day(clock, clock.read(column.to_frame()))
    return bool(clock.per_second), fine, meanings.says_event(column.name) or meanings.says_step(column.name)


def _are_times_of_day(column: pl.Series) -> bool:
    if column.dtype != pl.String or not says_time(column.name) or not column.count():
        return False
    return bool(10 * column.str.contains(_TIME_OF_DAY).sum() > 9 * column.count())
