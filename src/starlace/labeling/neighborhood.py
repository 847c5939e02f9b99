"""The nearest-neighbour graph over distinct rows, and its weights."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from starlace.kernels.pool import run_chunks

NEIGHBORS = 12
_ENOUGH = 8  # a list that copies have cut shorter than this is searched for again
_EXACT = 4000  # up to this many lists are cheaper to search exactly than to build an index for
_SHARPNESS = 4
_CHUNK = 2**16


class Neighborhood(NamedTuple):
    """Each node's nearest other nodes, nearest first. An unused slot has an infinite distance."""

    neighbors: np.ndarray
    distances: np.ndarray

    def weights(self, nodes: np.ndarray | slice = slice(None)) -> np.ndarray:
        """exp(-4 d² / d_k²), where d_k is the distance to the node's last neighbour."""
        distances = self.distances[nodes]
        used = np.isfinite(distances)
        distances = np.where(used, distances, 0)
        reach = np.maximum(distances.max(axis=1, keepdims=True), np.finfo(np.float32).tiny)
        return np.exp(-_SHARPNESS * (distances / reach) ** 2) * used


def as_matrix(columns: np.ndarray, values: np.ndarray, width: int) -> sparse.csr_array:
    """The sparse matrix with `values[i, j]` at row i, column `columns[i, j]`. It shares their memory."""
    kind = np.int32 if columns.size < 2**31 else np.int64
    starts = np.arange(0, columns.size + 1, columns.shape[1], dtype=kind)
    return sparse.csr_array((values.ravel(), columns.ravel(), starts), shape=(len(columns), width))


def unknown(count: int) -> Neighborhood:
    own = np.repeat(np.arange(count, dtype=np.int32)[:, None], NEIGHBORS, axis=1)
    return Neighborhood(own, np.full(own.shape, np.inf, np.float32))


def from_graph(graph: sparse.csr_array, nodes: np.ndarray, firsts: np.ndarray) -> Neighborhood:
    """Read a matrix of distances between rows as lists of nodes, leaving out copies."""
    found = unknown(len(firsts))
    width = min(int(np.diff(graph.indptr).max()), 8 * NEIGHBORS)

    def read(start: int, stop: int) -> None:
        rows, own = firsts[start:stop], np.arange(start, stop)[:, None]
        slots = graph.indptr[rows, None] + np.arange(width)
        used = slots < graph.indptr[rows + 1, None]
        slots[~used] = 0
        others, distances = nodes[graph.indices[slots]], graph.data[slots].astype(np.float32)
        distances[~used | (others == own)] = np.inf
        if len(firsts) < len(nodes):
            others, distances = _sorted_by(others, others, distances)
            distances[:, 1:][others[:, 1:] == others[:, :-1]] = np.inf
        others, distances = _sorted_by(distances, others, distances)
        found.neighbors[start:stop, :width] = others[:, :NEIGHBORS]
        found.distances[start:stop, :width] = distances[:, :NEIGHBORS]

    run_chunks(read, len(firsts), _CHUNK, threads=1)
    return found


def completed(
    known: Neighborhood, vectors: np.ndarray, firsts: np.ndarray, seed: int, threads: int | None
) -> Neighborhood:
    """Search for the lists that `known` lacks. It may stop short of the last nodes."""
    from starlace.neighbors import Index, exact_search

    count, k = len(firsts), min(NEIGHBORS, len(firsts) - 1)
    found = unknown(count)
    if count > _EXACT:  # a small table's result then never depends on what was handed in
        found.neighbors[: len(known.neighbors)], found.distances[: len(known.neighbors)] = known
    lacking = np.flatnonzero(np.isinf(found.distances[:, _ENOUGH - 1]))
    if not k or not len(lacking):
        return found
    distinct = vectors if count == len(vectors) else vectors[firsts]
    if len(lacking) > _EXACT:
        graph = Index.build(distinct, threads=threads, seed=seed).knn_graph(k, threads=threads)
        return Neighborhood(graph.indices.astype(np.int32).reshape(-1, k), graph.data.reshape(-1, k))
    others, distances = exact_search(distinct, distinct[lacking], k + 1, threads=threads)
    others, distances = _sorted_by(others == lacking[:, None], others, distances)
    found.neighbors[lacking, :k], found.distances[lacking, :k] = others[:, :k], distances[:, :k]
    return found


def _sorted_by(keys: np.ndarray, others: np.ndarray, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(keys, axis=1, kind="stable")
    return np.take_along_axis(others, order, axis=1), np.take_along_axis(distances, order, axis=1)
