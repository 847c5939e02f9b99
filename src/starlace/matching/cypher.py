"""Spelling any name or value in Cypher, so that it stays one name or value."""

import datetime
import math
import re
from numbers import Integral, Real
from typing import Any

from starlace.errors import InputError

ESCAPES = {"\\": "\\", "'": "'", '"': '"', "n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}

_KEYWORDS = re.compile(
    "match|where|return|limit|as|distinct|or|and|not|in|is|null|true|false|case|when", re.IGNORECASE
)
_SPELT = str.maketrans({value: "\\" + letter for letter, value in ESCAPES.items() if letter != '"'})


def quote_name(name: str) -> str:
    """Spell any text as one variable, label, type or property.

    Args:
        name: The text.

    Examples:
        >>> quote_name("amount"), quote_name("amount paid")
        ('amount', '`amount paid`')
    """
    if re.fullmatch(r"[^\W\d]\w*", name) and not _KEYWORDS.fullmatch(name):
        return name
    return "`" + name.replace("`", "``") + "`"


def quote_value(value: Any) -> str:
    """Spell text, a number, a boolean, a date, a duration, None or a list of these, as one value.

    Args:
        value: The value.

    Examples:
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
