"""The CSV file of Neo4j's `apoc.export.csv.all`, which holds the nodes and then the edges."""

from typing import Any

import polars as pl

from starlace.graphs.builders import edge_parts
from starlace.tables import read_table


def read_apoc(path: str, encoding: str | None) -> dict[str, Any]:
    frame = read_table(path, ids=lambda columns: columns, encoding=encoding, header=True).frame
    is_edge = frame["_start"].is_not_null()
    nodes, edges = (
        pl.DataFrame([column for column in frame.filter(rows) if column.count() or column.name in kept])
        for rows, kept in ((~is_edge, ["id"]), (is_edge, ["_start", "_end"]))
    )
    return edge_parts(edges, "label", "type", nodes, id="id")
