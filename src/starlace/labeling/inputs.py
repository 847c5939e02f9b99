"""Checks on what callers pass, each returning the one form that the rest of the package uses."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from starlace.errors import InputError
from starlace.graphs import Graph
from starlace.graphs.column import name_of

_MAX_DENSE = 2**29  # values that a sparse matrix may grow to: 2 GB
_MOST_SINGLE = 64  # an array with more dimensions is taken for one embedding
_BLOCK = 2**22  # values checked at a time


def as_vectors(X: Any) -> np.ndarray:
    """A finite, C-ordered float32 matrix. One that is so already is not copied."""
    if sparse.issparse(X):
        if np.prod(X.shape, dtype=float) > _MAX_DENSE:
            raise InputError(
                f"A sparse X of shape {X.shape} is too large. Reduce it with TruncatedSVD first."
            )
        X = X.astype(np.float32).toarray()
    try:
        with np.errstate(over="ignore"):
            vectors = np.ascontiguousarray(X, np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"X must be an array of numbers, or a pandas or Polars frame: {error}") from None
    if vectors.ndim != 2 or not vectors.size:
        raise InputError(f"X needs rows and columns, at least one of each; its shape is {vectors.shape}.")
    height = max(1, _BLOCK // vectors.shape[1])
    for start in range(0, len(vectors), height):
        finite = np.isfinite(vectors[start : start + height])
        if not finite.all():
            row, column = np.argwhere(~finite)[0]
            raise InputError(
                f"Row {start + row}, column {column} of X is NaN, infinite or too large for float32. "
                "Fill it in, or pass a frame, which may have missing values."
            )
    return vectors


def as_widths(widths: Any, total: int) -> list[int]:
    if widths is None:
        return [1] * total if total <= _MOST_SINGLE else [total]
    array = np.asarray(widths)
    if array.ndim != 1 or array.dtype.kind not in "iu" or (array < 1).any() or array.sum() != total:
        raise InputError(f"widths must be whole numbers from 1 up that add up to X's {total} dimensions.")
    return array.tolist()


def as_entities(entities: Any, total: int) -> np.ndarray:
    """Codes of shape (rows, entity columns), where a negative one is no entity."""
    if entities is None:
        return np.empty((total, 0), np.int32)
    array = np.asarray(entities)
    if array.ndim not in (1, 2) or len(array) != total or array.dtype.kind not in "iu":
        raise InputError(
            f"entities must be whole numbers, with a row for each of X's {total:,}; "
            f"got {array.dtype} of shape {array.shape}."
        )
    if array.size and array.max() >= 2**52:
        raise InputError("entities must be below 2**52. Number them from 0, as np.unique does.")
    return array[:, None] if array.ndim == 1 else array


def as_times(times: Any, total: int) -> np.ndarray | None:
    """A number for each row, which is NaN where its time is not known."""
    if times is None:
        return None
    array = np.asarray(times)
    if array.shape != (total,) or array.dtype.kind not in "iufM":
        raise InputError(
            f"times must be numbers or NumPy dates, one for each of X's {total:,} rows; "
            f"got {array.dtype} of shape {array.shape}."
        )
    return np.where(np.isfinite(array), array.astype(np.float64), np.nan)


def as_rows(rows: Any, total: int, name: str = "rows") -> np.ndarray:
    """Row numbers, in an array of at least one dimension."""
    array = np.atleast_1d(rows)
    if not array.size:
        return array.astype(np.int64)
    if array.dtype.kind not in "iu":
        raise InputError(f"{name} must be whole row numbers; got {array.ravel()[:3].tolist()}.")
    outside = (array < 0) | (array >= total)
    if outside.any():
        raise InputError(f"{name} names row {array[outside][0]}, but the rows are 0 to {total - 1}.")
    return array.astype(np.int64, copy=False)


def as_row_list(rows: Any, total: int, name: str = "rows") -> np.ndarray:
    array = as_rows(rows, total, name)
    if array.ndim != 1:
        raise InputError(f"{name} must be one row number or a flat list of them; its shape is {array.shape}.")
    return array


def as_count(count: Any, name: str) -> int:
    if not isinstance(count, Integral) or count < 0:
        raise InputError(f"{name} must be a whole number from 0 up; got {count!r}.")
    return int(count)


def as_links(edges: Any, total: int, id_columns: Iterable[np.ndarray] = ()) -> np.ndarray | None:
    """The two ends of each link, as row numbers of shape (2, links), or None if there are no links."""
    if edges is None:
        return None
    if isinstance(edges, Graph):
        ends = _node_rows(edges, total, id_columns)[np.stack([edges.sources, edges.targets])]
    elif sparse.issparse(edges):
        if edges.shape != (total, total):
            raise InputError(f"edges is a matrix of shape {edges.shape}, but X has {total:,} rows.")
        ends = np.stack(edges.nonzero())
    else:
        ends = as_rows(edges, total, "edges").T
        if ends.size and (ends.ndim != 2 or len(ends) != 2):
            raise InputError(
                "edges must be a Graph, a sparse matrix, or pairs of row numbers of shape (links, 2); "
                f"its shape is {ends.T.shape}."
            )
    return ends.astype(np.int32, copy=False) if ends.size else None


def as_neighbors(neighbors: Any, total: int) -> sparse.csr_array | None:
    if neighbors is None:
        return None
    if not sparse.issparse(neighbors) or neighbors.shape != (total, total):
        raise InputError(f"neighbors must be a sparse {total} by {total} matrix, as Index.knn_graph returns.")
    graph = sparse.csr_array(neighbors)
    if not (np.isfinite(graph.data) & (graph.data >= 0)).all():
        raise InputError("neighbors must hold finite distances from 0 up. Use the l2 or the cosine metric.")
    return graph


def _node_rows(graph: Graph, total: int, id_columns: Iterable[np.ndarray]) -> np.ndarray:
    """The row of each node: by id where X has a column of the graph's ids, or else by position."""
    for column in id_columns:
        rows = {name: row for row, name in enumerate(column.tolist())}
        found = np.array([rows.get(name_of(item).strip(), -1) for item in graph.ids.tolist()], np.int32)
        if len(rows) == total and (found >= 0).all():
            return found
    remedy = (
        "Node i must be row i: give Graph.from_edges the rows' ids as `nodes`, or pass pairs of row numbers."
    )
    if graph.node_count != total:
        raise InputError(f"edges has {graph.node_count:,} nodes, but X has {total:,} rows. {remedy}")
    positions = np.arange(total, dtype=np.int32)
    numbered = graph.ids.dtype.kind in "iu" and graph.ids.min() == 0 and graph.ids.max() == total - 1
    if numbered and (graph.ids != positions).any():
        raise InputError(f"The ids of edges look like row numbers, but are out of order. {remedy}")
    return positions
