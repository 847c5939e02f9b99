"""Reads the links of a build, and the rows that come with them in a graph file."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from starlace import progress
from starlace.errors import InputError
from starlace.graphs import Column
from starlace.graphs.formats import read_graph
from starlace.graphs.names import LABELS, TYPES
from starlace.graphs.tabular import EdgeTable, read_edges
from starlace.tables import Kind, Table
from starlace.tables.columns import find_column, folded, listing, usual_column
from starlace.tables.importing.networks import GRAPHS, check_readable, format_of
from starlace.workspace.building.links import named_ids
from starlace.workspace.building.roles import id_fault
from starlace.workspace.store.generation import Generation
from starlace.workspace.store.keys import whole_if_all


class GraphFile(NamedTuple):
    nodes: pl.DataFrame  # `id` and the attributes
    edges: pl.DataFrame  # `source` and `target` as positions in `nodes`, and the attributes
    directions: set[bool]
    is_matrix: bool
    id: str = "id"  # the column of `nodes` that names the rows


def open_graph(
    table: Any, edges: Any, id: str | None, directed: bool | None, encoding: str | None
) -> tuple[Any, Any, str | None]:
    """The table, the edges and the id column of a build. A graph file gives the edges, or all three."""
    table, graph = _opened(table, edges, directed, encoding)
    if graph is None:
        return table, edges, id
    if graph.nodes.width == 1:
        return table, graph, id
    if table is not None:
        progress.notice(
            f"The rows come from the table, without the graph's {listing(graph.nodes.columns[1:])}."
        )
        return table, graph, id
    id = find_column(id or "id", graph.nodes.columns)
    return graph.nodes, graph._replace(id=id), id


def open_added_graph(generation: Generation, table: Any, edges: Any) -> tuple[Any, Any]:
    """New rows and edges. The nodes of a graph file are new rows, but for those that the workspace has."""
    recipe = generation.recipe
    table, graph = _opened(table, edges, recipe.directed, None)
    if graph is None:
        return table, edges
    if table is not None or recipe.schema is None or graph.nodes.width == 1:
        return table, graph
    id = usual_column([recipe.names.id], graph.nodes.columns) or "id"
    new = graph.nodes.filter(generation.find(graph.nodes[id].cast(pl.String)).is_null())
    lacking = [name for name in recipe.schema["header"] if not usual_column([name], new.columns)]
    new = new.with_columns(pl.lit(None, pl.String).alias(name) for name in lacking)
    return new.with_columns(new[id].alias(recipe.names.id)) if new.height else None, graph._replace(id=id)


def load_edges(edges: Any, source: str | None, target: str | None, ids: Any, **reading: Any) -> EdgeTable:
    with progress.task("Reading edges"):
        if isinstance(edges, GraphFile):
            if (source or target) and not reading.get("like"):
                raise InputError(
                    "A graph file names the ends of its edges itself. Drop --source and --target."
                )
            read = _edges_of(edges, ids, reading)
        else:
            read = read_edges(edges, source, target, ids, "type", **reading)
    for note in read.table.notes:
        progress.notice(note)
    return read


def rows_of_edges(edges: EdgeTable) -> Table:
    """The rows of a build that has no table: one column, `id`."""
    ids = named_ids(edges).alias("id")
    if ids.is_empty():
        raise InputError("The edge file has no edges.")
    text = ("id",) if edges.source in edges.table.stored_text else ()
    return Table(ids.to_frame(), {"id": Kind.ID}, [], {}, {"id": "named by the edges"}, stored_text=text)


def _opened(
    table: Any, edges: Any, directed: bool | None, encoding: str | None
) -> tuple[Any, GraphFile | None]:
    path = table if edges is None else edges
    format = format_of(path).name
    if format != "node-link JSON":  # its nodes may be meant as a table
        check_readable(path, format)
    if format not in GRAPHS:
        return table, None
    with progress.task("Reading the graph"):
        parts = read_graph(path, format, directed, encoding)
    ids = pl.Series("id", list(map(str, parts["ids"])), pl.String)
    ends = [pl.Series("source", parts["sources"], pl.Int64), pl.Series("target", parts["targets"], pl.Int64)]
    nodes = _frame([whole_if_all(ids)], parts.get("node_attributes", {}), parts.get("labels"), LABELS)
    links = _frame(ends, parts.get("edge_attributes", {}), parts.get("types"), TYPES)
    graph = GraphFile(nodes, links, parts["directions"], format == "Matrix Market")
    return None if edges is None else table, graph


def _frame(
    own: list[pl.Series], attributes: Mapping[str, Any], labels: Column | None, usual: tuple[str, ...]
) -> pl.DataFrame:
    """The attributes beside these columns. Labels and types take the first of their usual names."""
    attributes, taken = dict(attributes), {column.name for column in own}
    if found := usual_column(usual, attributes):
        attributes[usual[0]] = attributes.pop(found)
    elif labels is not None:
        attributes[usual[0]] = labels
    columns = [pl.Series(name, Column.of(values).to_list()) for name, values in attributes.items()]
    return pl.DataFrame(own).with_columns(
        column.alias(f"{column.name}_value") if folded(column.name) in taken else column
        for column in columns
        if column.name != "id" or not column.cast(pl.String).equals(own[0].cast(pl.String))
    )


def _edges_of(graph: GraphFile, ids: np.ndarray | None, reading: dict[str, Any]) -> EdgeTable:
    names = graph.nodes[graph.id].cast(pl.String)
    if fault := id_fault(names):
        raise InputError(f"The attribute {graph.id!r} cannot be the id: {fault}.")
    if graph.is_matrix and ids is not None and len(ids) == len(names) and {*map(str, ids)} != {*names}:
        names = pl.Series(list(map(str, ids)))  # row i of the matrix is row i of the table
    typed = whole_if_all(names)
    frame = graph.edges.with_columns(
        typed.gather(graph.edges[end]).alias(end) for end in ("source", "target")
    )
    read = read_edges(frame, "source", "target", names.to_numpy(), "type", **reading)
    return read._replace(directions=graph.directions or read.directions, nodes=names)
