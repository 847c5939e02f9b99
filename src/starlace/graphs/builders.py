"""What `Graph`'s other constructors do. Each function returns the arguments of `Graph`."""

import os
from typing import Any

import numpy as np

from starlace.errors import InputError
from starlace.graphs.column import record_columns
from starlace.graphs.ends import ends_of_pairs, id_array, joining
from starlace.graphs.names import LABELS, TYPES, label_column
from starlace.storage.atomic import StrPath
from starlace.tables import is_frame

Parts = dict[str, Any]


def file_parts(
    path: StrPath, directed: bool | None, label: str | None, type: str | None, **options: Any
) -> Parts:
    # Imported here, since a graph made from arrays needs no file format.
    from starlace.graphs.formats import read_graph
    from starlace.tables.importing.networks import GRAPHS, format_of

    format = format_of(path).name
    if format not in GRAPHS:
        return edge_parts(path, label, type, **options)
    encoding = options.pop("encoding", None)
    if given := [option for option, value in options.items() if value is not None]:
        raise InputError(f"{os.fspath(path)} is not an edge table, so it takes no {given[0]}.")
    return with_labels(read_graph(path, format, directed, encoding), label, type)


def direction(directions: set[bool], asked: bool | None) -> bool:
    """Whether a graph is directed: as the user asks, or else as its edges say, or else it is."""
    if asked is None and len(directions) > 1:
        raise InputError(
            "Directed and undirected edges are mixed. Say which they all are, with --directed or --undirected"
            " (in Python, directed=)."
        )
    return all(directions) if asked is None else asked


def directed_parts(parts: Parts, asked: bool | None) -> Parts:
    directed = direction(parts.pop("directions"), asked)
    return {**parts, "directed": directed}


def edge_parts(
    edges: Any,
    label: str | None,
    type: str | None,
    nodes: Any = None,
    source: str | None = None,
    target: str | None = None,
    id: str | None = None,
    **reading: Any,
) -> Parts:
    if _is_table(edges) or _is_table(nodes):
        from starlace.graphs import tabular  # loads Polars

    ids: np.ndarray | None
    if _is_table(nodes):
        ids, labels, node_columns = tabular.node_columns(nodes, id, label)
    else:
        ids, labels, node_columns = None if nodes is None else id_array(nodes), None, {}
    if _is_table(edges):
        ends, directions, types, edge_columns = tabular.edge_columns(
            edges, source, target, ids, type, reading
        )
    else:
        ends, directions, types, edge_columns = ends_of_pairs(edges), set(), None, {}
    nodes = {"labels": labels, "node_attributes": node_columns}
    return {**joining(ends, ids, edge_columns, types), **nodes, "directions": directions}


def networkx_parts(graph: Any) -> Parts:
    if not hasattr(graph, "is_directed"):
        raise InputError(f"Expected a networkx graph; got a {type(graph).__name__}.")
    positions = {node: position for position, node in enumerate(graph)}
    edges = list(graph.edges(data=True))
    return {
        "ids": list(graph),
        "sources": [positions[edge[0]] for edge in edges],
        "targets": [positions[edge[1]] for edge in edges],
        "directed": graph.is_directed(),
        "node_attributes": record_columns([record for _, record in graph.nodes(data=True)]),
        "edge_attributes": record_columns([edge[2] for edge in edges]),
    }


def matrix_parts(matrix: Any, directed: bool | None) -> Parts:
    from scipy import sparse

    rows = sparse.csr_array(matrix, copy=True)
    if rows.ndim != 2 or rows.shape[0] != rows.shape[1]:
        raise InputError(f"An adjacency matrix is square; got the shape {rows.shape}.")
    rows.sum_duplicates()
    rows.eliminate_zeros()
    symmetric = not directed and (rows != rows.T).nnz == 0
    entries = (sparse.triu(rows) if symmetric else rows).tocoo()
    if directed is False and not symmetric and sparse.triu(rows, 1).astype(bool).multiply(rows.T).nnz:
        raise InputError(
            "The matrix gives some edges in both directions and is not symmetric. Is it directed?"
        )
    return {
        "ids": rows.shape[0],
        "sources": entries.row,
        "targets": entries.col,
        "directed": not symmetric if directed is None else directed,
        "edge_attributes": {"weight": entries.data.astype(np.result_type(entries.data, np.int8))},
    }


def with_labels(parts: Parts, label: str | None, type: str | None) -> Parts:
    """Take labels and types from the named attributes."""
    nodes, edges = parts.get("node_attributes", {}), parts.get("edge_attributes", {})
    for name in label_column(nodes, label, LABELS):
        parts["labels"] = nodes[name]
    for name in label_column(edges, type, TYPES):
        parts["types"] = edges[name]
    return parts


def _is_table(value: Any) -> bool:
    return isinstance(value, str | os.PathLike) or is_frame(value)
