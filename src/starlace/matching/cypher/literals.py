"""Names and values, to and from their spelling in a pattern."""

import datetime
import math
import re
from numbers import Integral, Real
from typing import Any

from starlace.errors import InputError

_KEYWORDS = re.compile("match|where|return|limit|as|distinct|or|and|not|in|is|null|true|false", re.IGNORECASE)
_ESCAPES = {"\\": "\\", "'": "'", '"': '"', "n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}
_UNITS = {"weeks": 604800, "days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}
_DURATION = re.compile(
    "P(?:{0}W)?(?:{0}D)?(?:T(?:{0}H)?(?:{0}M)?(?:{0}S)?)?".format(r"(-?[0-9]+(?:\.[0-9]+)?)"), re.IGNORECASE
)
_MAX_YEARS = 10_000
_SPELT = str.maketrans({value: "\\" + letter for letter, value in _ESCAPES.items() if letter != '"'})


def quote_name(name: str) -> str:
    """Spell any text as one variable, label, type or property.

    >>> quote_name("amount"), quote_name("amount paid")
    ('amount', '`amount paid`')
    """
    if re.fullmatch(r"[^\W\d]\w*", name) and not _KEYWORDS.fullmatch(name):
        return name
    return "`" + name.replace("`", "``") + "`"


def quote_value(value: Any) -> str:
    """Spell text, a number, a boolean, a date, a duration, None or a list of these, as one value.

    >>> print(quote_value(["O'Hare", 2.5, None]))
    ['O\\'Hare', 2.5, null]
    """
    if hasattr(value, "tolist"):
        kind = getattr(value.dtype, "kind", None)
        value = (value.astype(f"{kind}8[us]") if kind in ("M", "m") else value).tolist()
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    if isinstance(value, str):
        return "'" + value.translate(_SPELT) + "'"
    if isinstance(value, Integral):
        return str(int(value))
    if isinstance(value, Real) and math.isfinite(value):
        return repr(float(value))
    if isinstance(value, datetime.date):
        return f"{'datetime' if isinstance(value, datetime.datetime) else 'date'}('{value.isoformat()}')"
    if isinstance(value, datetime.timedelta):
        return f"duration('P{value.days}DT{value.seconds}.{value.microseconds:06}S')"
    if isinstance(value, list | tuple | set | frozenset):
        return "[" + ", ".join(map(quote_value, value)) + "]"
    raise InputError(f"{value!r} cannot stand in a pattern. Use text, a finite number, a boolean or a date.")


def read_name(spelling: str) -> str:
    return spelling[1:-1].replace("``", "`") if spelling.startswith("`") else str(spelling)


def read_text(spelling: str) -> str:
    def unescape(found: re.Match[str]) -> str:
        if found[1]:
            return chr(int(found[1], 16))
        if found[2] not in _ESCAPES:
            raise InputError("This text has an unknown escape. A backslash is written \\\\.")
        return _ESCAPES[found[2]]

    return re.sub(r"\\(?:u([0-9a-fA-F]{4})|(.))", unescape, spelling[1:-1], flags=re.DOTALL)


def read_number(spelling: str) -> int | float:
    digits = spelling.removeprefix("-")
    if not digits.isdigit():
        if math.isinf(float(spelling)):
            raise InputError("This number is too large.")
        return float(spelling)
    if digits.startswith("0") and len(digits) > 1:
        raise InputError("A number does not start with 0. If this is an id or a code, put it in quotes.")
    if len(digits) > 19 or not -(2**63) <= int(spelling) < 2**63:
        raise InputError("This whole number needs more than 64 bits. If it is an id, put it in quotes.")
    return int(spelling)


def read_date(text: str) -> datetime.date:
    try:
        return datetime.date.fromisoformat(text)
    except ValueError:
        raise InputError("Write a date as date('2024-01-31').") from None


def read_datetime(text: str) -> datetime.datetime:
    try:
        moment = datetime.datetime.fromisoformat(text)
        return moment.astimezone(datetime.UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        raise InputError("Write a time as datetime('2024-01-31T09:30:00').") from None


def read_duration(text: str) -> datetime.timedelta:
    found = _DURATION.fullmatch(text)
    amounts = zip(_UNITS, found.groups(), strict=True) if found else ()
    return duration_of([(unit, float(amount)) for unit, amount in amounts if amount])


def duration_of(amounts: list[tuple[str, Any]]) -> datetime.timedelta:
    if not amounts or not all(
        unit.lower() in _UNITS and type(size) in (int, float) for unit, size in amounts
    ):
        raise InputError(
            "Write a duration as duration('P7DT1H30M') or duration({days: 7, hours: 1.5}). "
            "Months and years are not supported, since their length varies."
        )
    if not sum(abs(size) * _UNITS[unit.lower()] for unit, size in amounts) <= _MAX_YEARS * 365 * 86400:
        raise InputError(f"A duration is at most {_MAX_YEARS:,} years.")
    return sum((datetime.timedelta(**{unit.lower(): size}) for unit, size in amounts), datetime.timedelta())
