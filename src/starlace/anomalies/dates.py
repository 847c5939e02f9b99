"""What is scored of a date: what repeats in it, its distance from the row's other dates, and strays.

Tomorrow's rows come with later dates, so nothing that grows with time may count. That holds for numbers
too, if they are epochs, years or serial numbers.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from starlace.anomalies.rules import WEEKDAYS
from starlace.anomalies.variables import UNSEEN, Variable
from starlace.tables.columns import TIME_WORDS, folded, says_time, words_of
from starlace.tables.epochs import ticks_a_second
from starlace.tables.kinds import Kind

_HOUR = 3_600e6  # in microseconds
_DAY = 24 * _HOUR
_FENCE = 3  # a stray lies this many times the middle half's length outside it
_LEAST_FENCE = 90 * _DAY
_MOST_STRAYS = 1000
_REACH = 3  # a date is compared with this many that usually follow it
_OUT_OF_ORDER = 0.05
_FEWEST_SERIAL = 30
_EVEN = 0.995  # the correlation of serial numbers with their positions; a sorted bell curve has 0.987


def date_variables(dates: dict[Variable, np.ndarray]) -> Iterator[Variable]:
    """The variables of all date columns, from each one's plain variable and its microseconds."""
    seen = {date: values[~np.isnan(values)] for date, values in dates.items()}
    for date, values in seen.items():
        if not values.size:
            yield date
            continue
        yield open_ended(date, values, _LEAST_FENCE)
        first, last = np.quantile(values, [0.05, 0.95])
        # A cycle says what is usual only once it has come round a few times.
        if last - first >= 2 * _DAY and np.ptp(values % _DAY) > _HOUR:
            yield date._replace(kind=Kind.CATEGORY, item="hour", categories=tuple(range(24)))
        if last - first >= 14 * _DAY:
            yield date._replace(kind=Kind.CATEGORY, item="weekday", categories=WEEKDAYS)
    order = sorted((date for date in dates if seen[date].size), key=lambda date: np.median(seen[date]))
    for (start, earlier), (stop, later) in combinations(enumerate(order), 2):
        gaps = dates[later] - dates[earlier]
        if stop - start > _REACH or not (gaps := gaps[~np.isnan(gaps)]).size:
            continue
        gap = later._replace(kind=Kind.NUMBER, item="days", since=earlier.column)
        if _spread(gaps) < 0.9 * min(_spread(seen[later]), 1.5 * _spread(seen[earlier])):
            yield gap
        elif (gaps < 0).mean() < _OUT_OF_ORDER:  # the gap grows with time, so only the order counts
            yield gap._replace(usual_from=0.0)


def open_ended(variable: Variable, values: np.ndarray, least_fence: float = 1) -> Variable:
    """The variable, with all values alike but the far earlier ones and the strays among these."""
    early, late = np.quantile(values, [0.25, 0.75])
    fence = max(_FENCE * (late - early), least_fence)
    strays = np.unique(values[values > late + fence])[-_MOST_STRAYS:]
    return variable._replace(usual_from=float(early - fence), strays=tuple(strays.tolist()))


def grows(name: str, values: np.ndarray) -> bool:
    """Whether a column's numbers are epochs, years, steps in order, or evenly spaced serial numbers."""
    if len(values) < _FEWEST_SERIAL:
        return False
    some, timed = values[:: 1 + len(values) // 1000].astype(float), says_time(name)
    low, high = np.quantile(some, [0.01, 0.99], method="nearest")
    if (timed and ticks_a_second(low, high)) or (folded(name) == "year" and 1900 < low <= high < 2100):
        return True
    places = np.flatnonzero((low <= some) & (some <= high))
    some = some[places]
    if low == high or (some != np.rint(some)).any():
        return False
    rising, falling = (some[1:] > some[:-1]).mean(), (some[1:] < some[:-1]).mean()
    if TIME_WORDS.issuperset(words_of(name)) and timed and not (rising and falling):
        return True
    return bool(
        max(rising, falling) > 0.9 and abs(np.corrcoef(places, some / np.abs(some).max())[0, 1]) > _EVEN
    )


def part_of(variable: Variable, dates: np.ndarray, since: np.ndarray | None) -> np.ndarray:
    """A variable's values, from the microseconds of its column and of the one that it counts from."""
    if variable.item == "hour":
        return dates // _HOUR % 24
    if variable.item == "weekday":
        return (dates // _DAY + 3) % 7  # 1970 began on a Thursday
    return dates if since is None else (dates - since) / _DAY


def timeless(variables: list[Variable], values: np.ndarray) -> np.ndarray:
    """The values, with all that only says how late a row is replaced by one usual value."""
    dated = [(place, variable) for place, variable in enumerate(variables) if variable.usual_from is not None]
    values = values.copy() if dated else values
    for place, variable in dated:
        column = values[:, place]
        later = (column > variable.usual_from) | ((column == UNSEEN) & (variable.kind == Kind.CATEGORY))
        column[later & ~np.isin(column, variable.strays)] = variable.usual_from
    return values


def _spread(values: np.ndarray) -> float:
    return float(np.ptp(np.quantile(values, [0.1, 0.9])))
