"""Results on standard output, with cells that stay text."""

import re
import sys
from collections.abc import Iterable
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len, set_cell_size

from starlace.tables.columns import find_column

if TYPE_CHECKING:
    import polars as pl

    from starlace.workspace import Workspace

# Control codes, and the marks that reverse or break a line of text.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_WIDEST = 48  # the most that a column is padded to
_LONGEST_NUMBERS = 12  # a longer list of floats is taken for a vector, and cut short


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def plain(text: str, keep: str = "") -> str:
    r"""Spell out the control codes in `text` (as \x1b and the like), but for those in `keep`."""
    return _CONTROL.sub(lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text)


def cell(value: Any, width: int | None = None) -> str:
    """One value as a person reads it, cut to `width` if given."""
    if isinstance(value, list):
        shown = 3 if len(value) > _LONGEST_NUMBERS and isinstance(value[0], float) else len(value)
        text = f"[{', '.join(map(cell, value[:shown]))}{', …' if len(value) > shown else ''}]"
    elif isinstance(value, dict):
        text = "{" + ", ".join(f"{plain(key)}: {cell(item)}" for key, item in value.items()) + "}"
    elif isinstance(value, float):
        text = repr(round(value, 2)).removesuffix(".0") if 1e4 <= abs(value) < 1e15 else f"{value:.6g}"
    else:
        text = "" if value is None else plain(str(value))
    return text if width is None or cell_len(text) <= width else set_cell_size(text, width - 1) + "…"


def with_columns(result: "pl.DataFrame", workspace: "Workspace", columns: list[str] | None) -> "pl.DataFrame":
    """Add columns of the workspace to a result that has ids."""
    from starlace.workspace.store.recipe import free_name

    if not columns:
        return result
    added = workspace.frame([find_column(name, workspace.columns) for name in columns], result["id"])
    return result.hstack([column.alias(free_name(column.name, result.columns)) for column in added])


def show(frame: "pl.DataFrame", format: Format = Format.TABLE) -> None:
    stream([frame], format)


def stream(frames: Iterable["pl.DataFrame"], format: Format) -> None:
    """Write one or more frames with the same columns as one result, each as soon as it comes."""
    {Format.TABLE: _table, Format.CSV: _csv, Format.JSON: _json}[format](frames)


def _table(frames: Iterable["pl.DataFrame"]) -> None:
    widths: list[int] = []
    for frame in frames:
        lines = [[cell(value) for value in row] for row in frame.iter_rows()]
        if not widths:
            lines.insert(0, [plain(name) for name in frame.columns])
            widths = [min(_WIDEST, max(map(cell_len, column))) for column in zip(*lines, strict=True)]
        right = [dtype.is_numeric() for dtype in frame.dtypes]
        sys.stdout.write("".join("  ".join(map(_pad, line, widths, right)).rstrip() + "\n" for line in lines))
        sys.stdout.flush()


def _pad(text: str, width: int, right: bool) -> str:
    padding = " " * (width - cell_len(text))
    return padding + text if right else text + padding


def _csv(frames: Iterable["pl.DataFrame"]) -> None:
    from starlace.tables import table_bytes

    header = 0
    for frame in frames:
        _write_utf8(plain(table_bytes(frame, "csv")[header:].decode("utf-8-sig"), keep="\n\t"))
        header = header or len(table_bytes(frame.clear(), "csv"))


def _json(frames: Iterable["pl.DataFrame"]) -> None:
    opening = "["
    for frame in frames:
        if frame.height:
            lines = frame.write_ndjson().rstrip("\n").split("\n")
            objects = ",\n".join(
                _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", line) for line in lines
            )
            _write_utf8(f"{opening}\n{objects}")
            opening = ","
    _write_utf8("[]\n" if opening == "[" else "\n]\n")


def _write_utf8(text: str) -> None:
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()
