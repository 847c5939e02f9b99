"""A file or frame as a typed table."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from starlace.errors import InputError
from starlace.storage.atomic import StrPath
from starlace.tables import is_frame
from starlace.tables.columns import Names, listing, quoted
from starlace.tables.forks import check_not_forked
from starlace.tables.frames import with_index
from starlace.tables.importing.graph_headers import with_plain_names
from starlace.tables.importing.sources import FileOptions, read_cells, unreadable
from starlace.tables.kinds import Kind
from starlace.tables.table import Clues, Kinds, Table, type_columns
from starlace.tables.values.vectors import VECTOR_SUFFIXES, read_vector_file


def read_table(
    source: Any,
    *,
    kinds: Kinds | None = None,
    ids: Names = (),
    ignore: Names = (),
    spare: Names = (),
    like: Mapping[str, Any] | None = None,
    lenient: bool = False,
    decimal: str | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
    header: bool | None = None,
) -> Table:
    """Read a file, or a pandas or Polars frame, and give each column a kind.

    A column may be named in any letter case, and takes the spelling used here.

    Args:
        source: A path, or a frame. A named pandas index becomes a column of ids.
        kinds: Kinds that override what is inferred.
        ids: Columns to keep as typed.
        ignore: Columns to leave out.
        spare: Columns that are carried along without being features. They stay as typed if they cannot be
            read, and later rows may lack them.
        like: The `schema` of an earlier table, whose columns, kinds and spellings then hold.
        lenient: Take a column of numbers or dates as missing, instead of refusing it, if no cell is one.
        decimal: The decimal mark, "." or ",", where the cells leave it in doubt.
        day_first: Whether the day comes before the month, where the cells leave it in doubt.
        encoding: The name of a text file's encoding.
        separator: The character between a text file's cells.
        sheet: A workbook's sheet, by name or by number from 1.
        header: Whether the first row holds the columns' names.

    Returns:
        The table.
    """
    if decimal not in (None, ".", ","):
        raise InputError(f"The decimal mark must be '.' or ','; got {decimal!r}.")
    check_not_forked()
    source, index = with_index(source)
    cells = read_cells(source, FileOptions(encoding, separator, sheet, header))
    if not is_frame(source):
        cells = with_plain_names(cells, like["header"] if like else ())
    frame = cells.frame
    if like and not cells.named and frame.width == len(like["header"]):
        frame = frame.rename(dict(zip(frame.columns, like["header"], strict=True)))
    order = None if day_first is None else "day" if day_first else "month"
    index = index or cells.index_columns
    clues = Clues(cells.declared, index, cells.separator, decimal, order, guess=True, lenient=lenient)
    table = type_columns(frame, clues, kinds, ids, ignore, spare, like)
    texts = [column.name for column in table.typed if cells.has_types and column.dtype == pl.String]
    return table._replace(notes=[*cells.notes, *table.notes], stored_text=tuple(texts))


def infer_kinds(frame: Any) -> dict[str, Kind]:
    """The kind that `read_table` would give each column, by name.

    Args:
        frame: A pandas or Polars frame.
    """
    return read_table(frame).kinds


def read_vectors(path: StrPath, column: str | None = None) -> np.ndarray:
    """A matrix from a .npy, .fvecs, .bvecs or .ivecs file, or a table's vector or number columns.

    Args:
        path: The file to read.
        column: The table's column of vectors, if there are several.
    """
    if Path(path).suffix.lower() in VECTOR_SUFFIXES:
        try:
            return read_vector_file(Path(path))
        except OSError as error:
            raise unreadable(Path(path), error) from None
    table = read_table(path, kinds={column: Kind.VECTOR} if column else None)
    names = [column] if column else [name for name, kind in table.kinds.items() if kind == Kind.VECTOR]
    if len(names) > 1:
        raise InputError(f"{path} has several vector columns ({listing(names)}). Name one.")
    chosen = names or [name for name, kind in table.kinds.items() if kind == Kind.NUMBER]
    if not chosen:
        raise InputError(f"{path} has neither a vector column nor number columns.")
    for name in chosen:
        if len(gaps := table.frame[name].is_null().arg_true()):
            raise InputError(
                f"{path}, column {quoted(name)}, row {gaps[0] + 1:,}, is empty. Fill or remove it."
            )
    return table.frame[names[0]].to_numpy() if names else table.frame[chosen].to_numpy(order="c")
