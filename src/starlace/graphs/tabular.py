"""Edge tables and node tables, as files or frames."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from starlace import progress
from starlace.graphs.column import Column, name_of
from starlace.graphs.ends import Ends, ends_of_integers, positions_by_name
from starlace.graphs.names import IDS, LABELS, TYPES, find_column, find_ends, label_column
from starlace.tables import Table, as_frame, is_frame, read_table


class EdgeTable(NamedTuple):
    table: Table  # its source, target and type columns are text, as typed
    source: str
    target: str


def read_edges(
    edges: Any,
    source: str | None = None,
    target: str | None = None,
    ids: Any = None,
    type: str | None = None,
    **reading: Any,
) -> EdgeTable:
    """Read a file or a frame, and find its ends. `ids` are the nodes; `reading` goes to `read_table`."""

    def as_typed(columns: list[str]) -> list[str]:
        return [*find_ends(columns, source, target)[:2], *label_column(columns, type, TYPES)]

    table = read_table(edges, ids=as_typed, **reading)
    first, second, named = find_ends(table.frame.columns, source, target)
    table = table._replace(frame=_without_point_zero(table.frame, (first, second), ids))
    if named:
        return EdgeTable(table, first, second)
    may_be_data = ids is not None and not is_frame(edges) and reading.get("header") is None
    if may_be_data and {first, second} <= positions_by_name(ids).keys():
        return read_edges(edges, type=type, **{**reading, "header": False})
    table.notes.append(f"Edges run from the first column ({first}) to the second ({second}).")
    return EdgeTable(table, first, second)


def edge_columns(
    edges: Any, source: str | None, target: str | None, ids: Any, type: str | None, reading: dict[str, Any]
) -> tuple[Ends, Column | None, dict[str, Column]]:
    """The ends of the edges, their types, and every column but the ends."""
    if is_frame(edges):
        edges = as_frame(edges)
        pair = find_ends(edges.columns, source, target)[:2]
        if all(edges[name].dtype.is_integer() for name in pair) and (
            ends := _integer_ends(edges[list(pair)])
        ):
            names = label_column(edges.columns, type, TYPES)
            if edges.width == 2:
                return ends, None, {}
            table = read_table(
                edges, **{**reading, "ids": names, "ignore": [*pair, *reading.get("ignore", ())]}
            )
            return ends, *_attributes(table, names, pair)
    table, source, target = read_edges(edges, source, target, ids, type, **reading)
    both = pl.concat([table.frame[source], table.frame[target]])
    distinct = both.drop_nulls().unique(maintain_order=True)
    codes = both.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
    names = label_column(table.frame.columns, type, TYPES)
    return Ends(distinct.to_numpy(), codes.reshape(2, -1)), *_attributes(table, names, (source, target))


def node_columns(
    nodes: Any, id: str | None, label: str | None
) -> tuple[np.ndarray, Column | None, dict[str, Column]]:
    """The ids of the nodes, their labels, and every column."""

    def as_typed(columns: list[str]) -> list[str]:
        return [find_column(columns, id, IDS) or columns[0], *label_column(columns, label, LABELS)]

    nodes = as_frame(nodes) if is_frame(nodes) else nodes
    table = read_table(nodes, ids=as_typed)
    name, *names = as_typed(table.frame.columns)
    labels, columns = _attributes(table, names, ())
    if is_frame(nodes) and name in nodes and nodes[name].dtype.is_integer():
        numbers = Column.of(nodes[name])
        if numbers.values.dtype == np.int64 and not numbers.missing.any():
            return numbers.values, labels, {**columns, name: numbers}
    return table.frame[name].to_numpy(), labels, columns


def _without_point_zero(frame: pl.DataFrame, ends: tuple[str, str], ids: Any) -> pl.DataFrame:
    """pandas saves 7 as 7.0 in a column with a gap. Undo that, unless the nodes' own ids are spelt so."""
    if (
        not any(frame[end].str.ends_with(".0").any() for end in ends)
        or not all(frame[end].str.contains(r"^-?\d+(\.0)?$").all() for end in ends)
        or (ids is not None and any(name_of(item).endswith(".0") for item in ids.tolist()))
    ):
        return frame
    return frame.with_columns(frame[end].str.strip_suffix(".0") for end in ends)


def _integer_ends(pair: pl.DataFrame) -> Ends | None:
    whole = pair.cast(pl.Int64, strict=False)
    if any(column.has_nulls() for column in whole):
        return None
    return ends_of_integers(np.stack([column.to_numpy() for column in whole]))


def _attributes(
    table: Table, label: list[str], but: Collection[str]
) -> tuple[Column | None, dict[str, Column]]:
    """The label column, if any, as typed; and the attributes, where it is read as any other column is."""
    for note in table.notes:
        progress.notice(note)
    frame = table.frame
    if label:
        frame = frame.with_columns(read_table(frame[label], spare=label).frame)
    kept = (column for column in frame if column.name not in but and not column.dtype.is_nested())
    labels = Column.of(table.frame[label[0]]) if label else None
    return labels, {column.name: Column.of(column) for column in kept}
