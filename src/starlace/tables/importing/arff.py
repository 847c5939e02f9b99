"""ARFF, Weka's format: declared attributes, then dense or sparse rows."""

import re
from collections.abc import Iterator
from datetime import datetime

import polars as pl

from starlace.errors import InputError
from starlace.tables import limits
from starlace.tables.columns import quoted
from starlace.tables.importing.cells import Cells
from starlace.tables.kinds import Kind
from starlace.tables.text import clean_frame, distinct_names

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_VALUE = re.compile(rf"\s*+({_QUOTED}|[^,%]*+)\s*+(,|%.*|$)")
_WORD = re.compile(rf"{_QUOTED}|%.*|,|[^\s%,]+")
_PAIR = re.compile(rf"(?<!\d)(\d{{1,9}})\s+({_QUOTED}|[^,}}]+)")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
# The runs of letters in Java's date patterns, and strptime's for them.
_PARTS = {"yy": "y", "y+": "Y", "MMM": "b", "MM?": "m", "M+": "B"}
_PARTS |= {"d+": "d", "D+": "j", "E{1,3}": "a", "E+": "A"}
_PARTS |= {"H+": "H", "h+": "I", "m+": "M", "s+": "S", "S+": "f", "a+": "p", "[XZ]+": "z", "z+": "Z"}

Lines = Iterator[tuple[int, str]]


def read_arff(origin: str, text: bytes) -> Cells:
    stripped = ((number, line.decode().strip()) for number, line in enumerate(text.splitlines(), 1))
    lines = ((number, line) for number, line in stripped if line and not line.startswith("%"))
    attributes = _attributes(origin, lines)
    limits.check_shape(origin, text.count(b"\n"), len(attributes))
    names = distinct_names(name for name, _ in attributes)
    nominal = [form.startswith("{") for _, form in attributes]
    # What a sparse row leaves out is zero, or the first value of a nominal attribute.
    zeros = [_dense(form.strip("{}"))[0] if form.startswith("{") else "0" for _, form in attributes]
    rows = []
    for number, line in lines:
        row = _sparse(line, zeros) if line.startswith("{") else _dense(line)
        if len(row) < len(names) and "," not in (words := _WORD.findall(line)):  # tabs or spaces part them
            row = [_unquoted(word) for word in words if not word.startswith("%")]
        if len(row) != len(names):
            raise InputError(
                f"{origin}, line {number:,}, has {len(row):,} values for {len(names):,} attributes."
            )
        rows.append(row)
    frame = pl.DataFrame(rows, dict.fromkeys(names, pl.String), orient="row")
    for name, (_, form) in zip(names, attributes, strict=True):
        if (pattern := re.match(rf"(?i:date)\s+({_QUOTED}|[^%]+)", form)) and "y" in pattern[1]:
            frame = frame.with_columns(_dates(origin, frame[name], _unquoted(pattern[1]) or ""))
    declared = {name: Kind.CATEGORY for name, listed in zip(names, nominal, strict=True) if listed}
    return Cells(clean_frame(frame), declared=declared, separator=",")


def _dates(origin: str, cells: pl.Series, pattern: str) -> pl.Series:
    def part(run: re.Match[str]) -> str:
        return next((f"%{_PARTS[key]}" for key in _PARTS if re.fullmatch(key, run[0])), run[0].strip("'"))

    layout = re.sub(r"'[^']*'|([a-zA-Z])\1*", part, pattern)
    try:
        dates = [datetime.strptime(cell, layout) if cell else None for cell in cells]
    except (ValueError, re.error) as error:
        raise InputError(f"{origin}: {quoted(cells.name)} is declared as {pattern!r}, but {error}.") from None
    return pl.Series(cells.name, dates, pl.Datetime("us")).dt.replace_time_zone(None)


def _attributes(origin: str, lines: Lines) -> list[tuple[str | None, str]]:
    """Each attribute's name and type, reading up to @data."""
    attributes: list[tuple[str | None, str]] = []
    for number, line in lines:
        if line.lower().startswith("@data") and attributes:
            return attributes
        if (match := _ATTRIBUTE.match(line)) and not match[2].lower().startswith("relational"):
            attributes.append((_unquoted(match[1]), match[2]))
        elif not line.lower().startswith("@relation"):
            raise InputError(
                f"{origin}, line {number:,}: {quoted(line)} is not an @attribute of a plain type."
            )
    raise InputError(f"{origin} has no @data line, so it is cut short or is not ARFF.")


def _dense(line: str) -> list[str | None]:
    row, at = [], 0
    while match := _VALUE.match(line, at):
        row.append(_unquoted(match[1]))
        if match[2] != ",":
            break
        at = match.end()
    return row


def _sparse(line: str, zeros: list[str | None]) -> list[str | None]:
    row = zeros.copy()
    for place, value in _PAIR.findall(line):
        if int(place) >= len(row):
            return [*row, value]
        row[int(place)] = _unquoted(value)
    return row


def _unquoted(value: str) -> str | None:
    value = value.strip()
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), value[1:-1])
    return None if value == "?" else value
