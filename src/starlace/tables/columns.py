"""Finding the columns that a caller or an earlier table names."""

import difflib
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import polars as pl

from starlace.errors import InputError
from starlace.tables.kinds import Kind
from starlace.tables.text import Cells, quoted

Names = Iterable[str] | Callable[[list[str]], Iterable[str]]  # or a function that picks them from the header

_MOST_SHOWN = 20


def chosen(names: Names, header: list[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names(header) if callable(names) else names)


def listing(names: list[str]) -> str:
    return ", ".join(map(quoted, names[:_MOST_SHOWN])) + (", ..." if len(names) > _MOST_SHOWN else "")


def respelled(frame: pl.DataFrame, needed: Collection[str], optional: Iterable[str] = ()) -> pl.DataFrame:
    """Rename the columns that differ from one of these names only in letter case, spaces or underscores."""
    present, asked = set(frame.columns), dict.fromkeys([*needed, *optional])
    if present.issuperset(asked):
        return frame
    free = {_folded(name): name for name in reversed(frame.columns) if name not in asked}
    renames = {}
    for name in asked:
        if name not in present and _folded(name) in free:
            renames[free.pop(_folded(name))] = name
        elif name not in present and name in needed:
            close = difflib.get_close_matches(str(name), list(free.values())[:1000], 1)
            hint = (
                f"Did you mean {quoted(close[0])}?" if close else f"The columns are {listing(frame.columns)}."
            )
            raise InputError(f"There is no column {quoted(name)}. {hint}")
    return frame.rename(renames)


def named_like(cells: Cells, like: Mapping[str, Any]) -> pl.DataFrame:
    """The cells under the first table's column names, and in its order. New columns come last."""
    frame, header = cells.frame, like["header"]
    if not cells.named and frame.width == len(header):
        return frame.rename(dict(zip(frame.columns, header, strict=True)))
    needed = [
        name for name, entry in like["columns"].items() if entry["kind"] != Kind.ID and "spare" not in entry
    ]
    columns = respelled(frame, needed, header).to_dict()
    return pl.DataFrame({name: columns[name] for name in header if name in columns} | columns)


def _folded(name: str) -> str:
    return re.sub(r"[\s_]", "", unicodedata.normalize("NFKC", str(name)).casefold())
