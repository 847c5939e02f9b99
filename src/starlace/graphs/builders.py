"""What `Graph`'s other constructors do. Each function returns the arguments of `Graph`."""

import gzip
import os
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from starlace.errors import InputError
from starlace.graphs.column import Column
from starlace.graphs.dotgraph import read_dotgraph
from starlace.graphs.ends import ends_of_pairs, id_array, kept_rows, place_ends
from starlace.graphs.graphml import read_graphml
from starlace.graphs.names import LABELS, TYPES, label_column
from starlace.storage.atomic import StrPath
from starlace.tables import is_frame

Parts = dict[str, Any]

_READERS = {".graph": read_dotgraph, ".igraph": read_dotgraph, ".graphml": read_graphml, ".xml": read_graphml}


def file_parts(path: StrPath, label: str | None, type: str | None, **table_options: Any) -> Parts:
    name = os.fspath(path)
    reader = _READERS.get(Path(name.lower().removesuffix(".gz")).suffix)
    if reader is None:
        return edge_parts(path, label, type, **table_options)
    if given := [option for option, value in table_options.items() if value is not None]:
        raise InputError(f"{name} is not an edge table, so it takes no {given[0]}.")
    try:
        with gzip.open(path) if name.lower().endswith(".gz") else Path(path).open("rb") as file:
            return with_labels(reader(file, name), label, type)  # type: ignore[arg-type]
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{name} is not a whole gzip file: {error}.") from None
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{name} is not UTF-8 text. Save it as UTF-8.") from None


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
        ends, types, edge_columns = tabular.edge_columns(edges, source, target, ids, type, reading)
    else:
        ends, types, edge_columns = ends_of_pairs(edges), None, {}
    (sources, targets), rows = place_ends(ends, ids)
    return {
        "ids": ends.ids if ids is None else ids,
        "sources": sources,
        "targets": targets,
        "labels": labels,
        "types": types if types is None or rows is None else types.take(rows),
        "node_attributes": node_columns,
        "edge_attributes": kept_rows(edge_columns, rows),
    }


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
        "node_attributes": _record_columns([record for _, record in graph.nodes(data=True)]),
        "edge_attributes": _record_columns([edge[2] for edge in edges]),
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


def _record_columns(records: Sequence[dict[Any, Any]]) -> dict[str, Column]:
    keys = dict.fromkeys(key for record in records for key in record)
    return {str(key): Column.of([record.get(key) for record in records]) for key in keys}
