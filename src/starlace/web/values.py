"""Cell values as JSON that JavaScript reads without loss."""

import math
from datetime import datetime, time
from typing import Any

import polars as pl

Cell = bool | int | float | str | None

_EXACT = 2**53  # a JavaScript number holds every whole number below this
_WIDTH = 200
_END = 20


def cell(value: Any, width: int | None = None) -> Cell:
    """Text is cut to `width`, if given. A list of floats becomes a short description."""
    match value:
        case None | bool():
            return value
        case int():
            return value if abs(value) < _EXACT else str(value)
        case float():
            return value if math.isfinite(value) else None
        case datetime():
            return str(value.date() if value.time() == time() else value)
        case list() if value and all(item is None or isinstance(item, float) for item in value):
            first = ", ".join("" if item is None else f"{item:.3g}" for item in value[:3])
            return f"[{first}, … {len(value):,} numbers]" if len(value) > 3 else f"[{first}]"
    return str(value) if width is None else clipped(str(value), width)


def clipped(text: str, width: int = _WIDTH) -> str:
    """The end stays, since long names often differ only there."""
    return text if len(text) <= width else f"{text[: width - _END]}…{text[-_END:]}"


def lines(frame: pl.DataFrame) -> list[list[Cell]]:
    """Rows of cells. Long text is cut."""
    return [[cell(value, _WIDTH) for value in row] for row in frame.iter_rows()]
