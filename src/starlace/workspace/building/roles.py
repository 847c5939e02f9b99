"""Which column of a table is its id, which only count its rows, and which holds known labels."""

import re

import numpy as np
import polars as pl

from starlace import progress
from starlace.errors import InputError
from starlace.graphs.tabular import EdgeTable
from starlace.tables import Kind, Table, read_table
from starlace.tables.columns import find_column, folded, says_time, words_of
from starlace.tables.text import is_missing, without_point_zero
from starlace.workspace.store.keys import id_text, whole_numbers
from starlace.workspace.store.recipe import MOST_CLASSES, check_classes

_SAMPLED_EDGES = 10_000
_FEW = 20  # in fewer rows, a column may run 1, 2, 3 by chance
_REPEATS = 10  # that measurements would have, where their absence shows a counter
_SPANS = {"year", "years", "month", "months", "week", "weeks", "days", "age"}
_ID_WORDS = {"id", "key", "pk", "account", "node", "sku"}
# Both are matched against folded names. The first has what pandas, Spark and R call an index without a name.
_SAVED_INDEX = re.compile(r"column1|unnamed:?\d*(level\d+)?\d*|(index)?level\d+|c0")
_COUNTER = re.compile(
    r"index|idx|[#№]|n[°º]|s/n|sn|(s|sl|sr|lfd)?(no|nr)|(row|line)(#|no|nr|num|number|index|idx|names?)?|seq"
)


def id_fault(ids: pl.Series) -> str | None:
    """Why these values cannot be ids, if they cannot."""
    if ids.has_nulls():
        return f"it is empty in row {ids.is_null().arg_true()[0] + 1:,}"
    if ids.n_unique() < len(ids):
        repeat = (~ids.is_first_distinct()).arg_true()[0]
        return f"rows {(ids == ids[repeat]).arg_true()[0] + 1:,} and {repeat + 1:,} both have {ids[repeat]!r}"
    return None


def id_column(read: Table, asked: str | None, others: list[str | None]) -> str | None:
    """The column that was asked for, or else the first of kind id that names every row once.

    A named pandas index comes first, and then a column called "id". `others` have other roles.
    """
    if asked is not None:
        name = find_column(asked, read.frame.columns)
        if fault := id_fault(read.frame[name]):
            raise InputError(
                f"Column {name!r} cannot be the id: {fault}. Give each row its own, or drop --id."
            )
        return name
    index = read.index if len(read.index) == 1 else ()
    found = [
        name for name, kind in read.kinds.items() if name in index or (kind == Kind.ID and name not in others)
    ]
    found.sort(key=lambda name: (name not in index, folded(name) != "id"))
    return next((name for name in found if not id_fault(read.frame[name])), None)


def counters(typed: pl.DataFrame) -> list[str]:
    """The columns that hold positions, which would name other rows once the rows are sorted or filtered."""
    has_header = typed.width > 1 and typed.columns[1] != "column_2"
    return [column.name for place, column in enumerate(typed) if _is_counter(column, place == 0, has_header)]


def counts_rows(column: pl.Series) -> bool:
    """Whether these are whole numbers without a gap or a repeat, in any order."""
    return (numbers := _positions(column)) is not None and (numbers.sort().diff() == 1).all()


def counts_with_gaps(numbers: pl.Series, first: bool) -> bool:
    """Whether numbers were dealt out, one to a row, as a counter's are once some rows have gone."""
    size = len(numbers)
    if not numbers.dtype.is_integer() or numbers.has_nulls() or size < _FEW:
        return False
    if says_time(numbers.name) or _SPANS.intersection(words_of(numbers.name)):
        return False
    if not (first or numbers.is_sorted() or numbers.is_sorted(descending=True)):
        return False
    ordered = numbers.to_numpy().copy()
    ordered.sort()
    low, high, steps = int(ordered[0]), int(ordered[-1]), np.diff(ordered)
    if low < 0 or not 0 < steps.min() < steps.max() or (low >= 1800 and high <= 2100):
        return False
    # A short list of ages has no repeat either, so there it takes a start near 1.
    return size**2 >= 2 * _REPEATS * (high - low) and (size >= 100 or low <= steps.max())


def _is_counter(column: pl.Series, first: bool, has_header: bool) -> bool:
    name = folded(column.name)
    if _ID_WORDS.intersection(words_of(column.name)[-1:]) or (numbers := _positions(column)) is None:
        return False
    if _SAVED_INDEX.fullmatch(name) and has_header:
        return True  # with gaps, or with the repeats that a concatenation leaves
    if _COUNTER.fullmatch(name):
        return numbers.is_unique().all()
    in_order = numbers.is_sorted() and not column.dtype.is_float()
    if len(numbers) < _FEW or not (first or in_order) or not counts_rows(numbers):
        return False
    start = numbers.sort()[0]  # a later page of a list starts at 101, say; years and epoch seconds are data
    return start <= 1 or (start % 50 <= 1 and not 1800 <= start <= 2100 and start < 10**8)


def _positions(column: pl.Series) -> pl.Series | None:
    """The column as whole numbers from 0 up, if it is nothing else."""
    if column.has_nulls() or not (column.dtype == pl.String or column.dtype.is_numeric()):
        return None
    for some in (column.head(_FEW), column):  # the first cells rule out most columns
        numbers = whole_numbers(without_point_zero(id_text(some)).str.strip_suffix("."))
        if numbers.has_nulls() or (numbers < 0).any():
            return None
    return numbers


def column_that_edges_name(read: Table, edges: EdgeTable, likely: str | None) -> str | None:
    """The column that holds the most ends of edges. With None, the ends are taken as row numbers."""
    frame = edges.table.frame
    sample = frame.gather_every(frame.height // _SAMPLED_EDGES + 1)
    ends = pl.concat([sample[edges.source], sample[edges.target]]).drop_nulls().unique()
    columns = [column for column in read.frame if column.dtype == pl.String or column.dtype.is_integer()]
    columns.sort(key=lambda column: (column.name != likely, read.kinds[column.name] != Kind.ID))
    best, most = likely, len(ends) // 2
    for column in columns:
        if (held := id_text(column).unique().is_in(ends.implode()).sum()) <= most:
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
