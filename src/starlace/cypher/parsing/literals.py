"""Names and values, from their spelling in Cypher."""

import datetime
import math
import re
from typing import Any

from starlace.errors import InputError
from starlace.matching.cypher import ESCAPES

UNITS = {"weeks": 604800, "days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}
_DURATION = re.compile(
    "P(?:{0}W)?(?:{0}D)?(?:T(?:{0}H)?(?:{0}M)?(?:{0}S)?)?".format(r"(-?[0-9]+(?:\.[0-9]+)?)"), re.IGNORECASE
)
_MAX_YEARS = 10_000


def read_name(spelling: str) -> str:
    return spelling[1:-1].replace("``", "`") if spelling.startswith("`") else str(spelling)


def read_text(spelling: str) -> str:
    def unescape(found: re.Match[str]) -> str:
        if found[1]:
            return chr(int(found[1], 16))
        if found[2] not in ESCAPES:
            raise InputError("This text has an unknown escape. A backslash is written \\\\.")
        return ESCAPES[found[2]]

    return re.sub(r"\\(?:u([0-9a-fA-F]{4})|(.))", unescape, spelling[1:-1], flags=re.DOTALL)


def read_number(spelling: str) -> int | float:
    digits = spelling.removeprefix("-")
    if digits[:2].lower() in ("0x", "0o"):
        return read_number(str(int(spelling[:30], 0)))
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
    amounts = zip(UNITS, found.groups(), strict=True) if found else ()
    return duration_of([(unit, float(amount)) for unit, amount in amounts if amount])


def duration_of(amounts: list[tuple[str, Any]]) -> datetime.timedelta:
    if not amounts or not all(unit.lower() in UNITS and type(size) in (int, float) for unit, size in amounts):
        raise InputError(
            "Write a duration as duration('P7DT1H30M') or duration({days: 7, hours: 1.5}). "
            "Months and years are not supported, since their length varies."
        )
    if not sum(abs(size) * UNITS[unit.lower()] for unit, size in amounts) <= _MAX_YEARS * 365 * 86400:
        raise InputError(f"A duration is at most {_MAX_YEARS:,} years.")
    return sum((datetime.timedelta(**{unit.lower(): size}) for unit, size in amounts), datetime.timedelta())
