"""Reads the links of a build, and the rows that come with them."""

from typing import Any

from starlace import progress
from starlace.errors import InputError
from starlace.graphs.tabular import EdgeTable, read_edges
from starlace.tables import Kind, Table
from starlace.workspace.building.links import named_ids


def load_edges(edges: Any, source: str | None, target: str | None, ids: Any, **reading: Any) -> EdgeTable:
    with progress.task("Reading edges"):
        read = read_edges(edges, source, target, ids, "type", **reading)
    for note in read.table.notes:
        progress.notice(note)
    return read


def rows_of_edges(edges: EdgeTable) -> Table:
    """The rows of a build that has no table: one column, `id`."""
    ids = named_ids(edges).alias("id")
    if ids.is_empty():
        raise InputError("The edge file has no edges.")
    return Table(ids.to_frame(), {"id": Kind.ID}, [], {}, {"id": "named by the edges"})
