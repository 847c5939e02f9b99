"""Edge tables and node tables, as files or frames."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from starlace import progress
from starlace.errors import InputError
from starlace.graphs.column import Column
from starlace.graphs.ends import Ends, ends_of_integers, positions_by_name
from starlace.graphs.names import IDS, find_column, find_ends
from starlace.tables import Table, as_frame, is_frame, read_table


class EdgeTable(NamedTuple):
    table: Table  # its source and target columns are text, as typed
    source: str
    target: str


def read_edges(
    edges: Any, source: str | None = None, target: str | None = None, ids: Any = None, **reading: Any
) -> EdgeTable:
    """Read a file or a frame, and find its ends. `ids` are the nodes; `reading` goes to `read_table`."""
    table = read_table(edges, ids=lambda columns: find_ends(columns, source, target)[:2], **reading)
    first, second, named = find_ends(table.frame.columns, source, target)
    if not named and not is_frame(edges) and reading.get("header") is None:
        # Nothing else tells the first edge of "ann,bob" from a header.
        known = pl.concat([table.frame[first], table.frame[second]])
        heads = [first, second]
        if known.is_in(heads).any() or (ids is not None and positions_by_name(ids).keys() & heads):
            return read_edges(edges, ids=ids, **{**reading, "header": False})
    if not named:
        table.notes.append(f"Edges run from the first column ({first}) to the second ({second}).")
    return EdgeTable(table, first, second)


def edge_columns(
    edges: Any, source: str | None, target: str | None, ids: np.ndarray | None, reading: dict[str, Any]
) -> tuple[Ends, dict[str, Column]]:
    """The ends of the edges, and every other column."""
    if is_frame(edges):
        edges = as_frame(edges)
        pair = find_ends(edges.columns, source, target)[:2]
        if all(edges[name].dtype.is_integer() for name in pair) and (
            ends := _integer_ends(edges[list(pair)])
        ):
            rest = edges.drop(pair)
            return ends, _attributes(read_table(rest, **reading)) if rest.width else {}
    table, source, target = read_edges(edges, source, target, ids, **reading)
    both = pl.concat([table.frame[source], table.frame[target]])
    names = both.drop_nulls().unique(maintain_order=True)
    codes = both.cast(pl.Enum(names)).to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
    return Ends(names.to_numpy(), codes.reshape(2, -1)), _attributes(table, source, target)


def node_columns(nodes: Any, id: str | None) -> tuple[np.ndarray, dict[str, Column]]:
    """The ids of the nodes, and every column."""

    def id_column(columns: list[str]) -> list[str]:
        if not columns:
            raise InputError("The table of nodes has no columns.")
        return [find_column(columns, id, IDS) or columns[0]]

    nodes = as_frame(nodes) if is_frame(nodes) else nodes
    table = read_table(nodes, ids=id_column)
    (name,) = id_column(table.frame.columns)
    columns = _attributes(table)
    if is_frame(nodes) and name in nodes and nodes[name].dtype.is_integer():
        numbers = Column.of(nodes[name])
        if numbers.values.dtype == np.int64 and not numbers.missing.any():
            return numbers.values, {**columns, name: numbers}
    return table.frame[name].to_numpy(), columns


def _integer_ends(pair: pl.DataFrame) -> Ends | None:
    whole = pair.cast(pl.Int64, strict=False)
    if any(column.has_nulls() for column in whole):
        return None
    return ends_of_integers(np.stack([column.to_numpy() for column in whole]))


def _attributes(table: Table, *but: str) -> dict[str, Column]:
    for note in table.notes:
        progress.notice(note)
    kept = (column for column in table.frame if column.name not in but and not column.dtype.is_nested())
    return {column.name: Column.of(column) for column in kept}
