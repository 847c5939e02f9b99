"""The simplest number or date in a gap."""

import math
from collections.abc import Iterator
from datetime import datetime, timedelta

_FINEST = 325  # decimal places; no float has more
_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
_TIME_STEPS = [86_400 * 10**6, 3_600 * 10**6, 60 * 10**6, 10**6, 10**3, 1]  # a day down to a microsecond


def round_number(normal: float, odd: float, aim: float, whole: bool) -> int | float:
    """A number of few digits near `aim`, between `normal`, which it may equal, and `odd`."""
    if whole and abs(odd - normal) <= 1:
        return _plain(normal)
    # Rounding may use up two thirds of the margin on either side.
    low, high = sorted((aim + (normal - aim) * 2 / 3, aim + (odd - aim) * 2 / 3))
    magnitude = math.ceil(math.log10(max(abs(normal), abs(odd))))
    coarsest = -magnitude if magnitude < 308 else -292  # any coarser could round up past the largest float
    for digits in range(coarsest, _FINEST):
        bound = round(aim, digits)
        if (low <= bound <= high or (whole and digits == 0)) and _separates(bound, normal, odd):
            return _plain(bound)
    return _plain(normal)


def round_date(normal: float, odd: float, aim: float) -> datetime:
    """The same for microseconds since 1970: the start of a year if one fits, or of a shorter period."""
    for bound in _starts(aim):
        if _separates(microseconds(bound), normal, odd):
            return bound
    return _date(normal)


def microseconds(date: datetime) -> float:
    return float((date - _EPOCH) // _MICROSECOND)


def _separates(bound: float, normal: float, odd: float) -> bool:
    return normal <= bound < odd or odd < bound <= normal


def _plain(number: float) -> int | float:
    return int(number) if number.is_integer() and abs(number) < 1e15 else number


def _date(value: float) -> datetime:
    earliest, latest = ((limit - _EPOCH) // _MICROSECOND for limit in (datetime.min, datetime.max))
    return _EPOCH + min(max(int(value), earliest), latest) * _MICROSECOND


def _starts(aim: float) -> Iterator[datetime]:
    """The starts of ever shorter periods, on either side of `aim`."""
    date = _date(aim)
    for months in (12, 1):
        before = (12 * date.year + date.month - 1) // months * months
        for month in (before, min(before + months, 12 * 9999)):
            yield datetime(month // 12, month % 12 + 1, 1)
    for length in _TIME_STEPS:
        yield _date(aim // length * length)
        yield _date(aim // length * length + length)
