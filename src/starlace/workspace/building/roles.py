"""Which column of a table is its id, and which holds known labels."""

import re

import polars as pl

from starlace import progress
from starlace.errors import InputError
from starlace.graphs.tabular import EdgeTable
from starlace.tables import Kind, Table, read_table
from starlace.tables.text import is_missing
from starlace.workspace.store.keys import as_text
from starlace.workspace.store.recipe import MOST_CLASSES, check_classes, no_such_column

_SAMPLED_EDGES = 10_000
_ROW_COUNTER = re.compile(r"|index|unnamed.*|column_1|__index_level_0__|row(_?(number|nr|index))?", re.I)


def find_column(name: str, columns: list[str]) -> str:
    """The column that the user means, in any letter case."""
    alike = [column for column in columns if column.casefold() == name.strip().casefold()]
    if name not in columns and len(alike) != 1:
        raise InputError(no_such_column(name, columns))
    return name if name in columns else alike[0]


def id_fault(ids: pl.Series) -> str | None:
    """Why these values cannot be ids, if they cannot."""
    if ids.has_nulls():
        return f"it is empty in row {ids.is_null().arg_true()[0] + 1:,}"
    if ids.n_unique() < len(ids):
        repeat = (~ids.is_first_distinct()).arg_true()[0]
        return f"rows {(ids == ids[repeat]).arg_true()[0] + 1:,} and {repeat + 1:,} both have {ids[repeat]!r}"
    return None


def id_column(read: Table, asked: str | None, label: str | None) -> str | None:
    """The column that was asked for, or else the first of kind id that names every row once."""
    if asked is not None:
        name = find_column(asked, read.frame.columns)
        if fault := id_fault(read.frame[name]):
            raise InputError(
                f"Column {name!r} cannot be the id: {fault}. Give each row its own, or drop --id."
            )
        return name
    found = [column for column in read.frame if read.kinds[column.name] == Kind.ID and column.name != label]
    found.sort(key=lambda column: column.name.casefold() != "id")
    return next((column.name for column in found if not counts_rows(column) and not id_fault(column)), None)


def counts_rows(column: pl.Series) -> bool:
    """Whether this is a position that a program wrote, which would name another row once the rows move."""
    if not _ROW_COUNTER.fullmatch(column.name) or column.dtype.is_nested():
        return False
    numbers = column.cast(pl.Int64, strict=False)
    return not numbers.has_nulls() and numbers[0] in (0, 1) and bool((numbers.diff() == 1).all())


def column_that_edges_name(read: Table, edges: EdgeTable, likely: str | None) -> str | None:
    """The column that holds the most ends of edges. With None, the ends are taken as row numbers."""
    frame = edges.table.frame
    sample = frame.gather_every(frame.height // _SAMPLED_EDGES + 1)
    ends = pl.concat([sample[edges.source], sample[edges.target]]).drop_nulls().unique()
    columns = [column for column in read.frame if column.dtype == pl.String or column.dtype.is_integer()]
    columns.sort(key=lambda column: (column.name != likely, read.kinds[column.name] != Kind.ID))
    best, most = likely, len(ends) // 2
    for column in columns:
        if (held := as_text(column).unique().is_in(ends.implode()).sum()) <= most:
            continue
        if not (fault := id_fault(column)):
            best, most = column.name, int(held)
        elif read.kinds[column.name] != Kind.NUMBER:
            raise InputError(f"The edges name rows by column {column.name!r}, but {fault}.")
    if best is None:
        numbers = ends.cast(pl.Int64, strict=False)
        if (numbers == read.frame.height).any() and not (numbers == 0).any():
            raise InputError("The edges seem to count rows from 1. Give the table an id column for --id.")
        progress.notice("No column holds the ids that the edges name, so they count as row numbers from 0.")
    return best


def holds_classes(column: pl.Series) -> bool:
    """Whether a column called "label" holds classes, as opposed to names."""
    return column.drop_nulls().n_unique() <= min(MOST_CLASSES, len(column) // 2 + 1)


def tidy_labels(typed: pl.Series) -> pl.Series:
    """Labels that were read as typed, with one spelling a class: 1.0 is 1, and yes stays yes."""
    if not typed.count():
        return typed
    check_classes(typed)
    cells = typed.alias("cell").to_frame()
    values = read_table(cells, spare=["cell"]).frame.to_series()
    if values.dtype == pl.Boolean:
        if set(typed.filter(values.is_not_null()).str.to_lowercase()) <= {"true", "false"}:
            return values.alias(typed.name)
        first = pl.when(values.is_not_null()).then(pl.col("cell").first().over(values))
        return cells.select(first).to_series().alias(typed.name)
    if values.dtype.is_numeric():
        # A word among numbers is one more class, unless it says that there is no value.
        return (
            typed
            if not is_missing(typed.filter(values.is_null()).drop_nulls()).all()
            else values.alias(typed.name)
        )
    return values.alias(typed.name) if values.dtype == pl.String else typed
