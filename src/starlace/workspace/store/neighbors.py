"""The graph of each row's nearest rows."""

from typing import TYPE_CHECKING

import numpy as np

from starlace.workspace.store.generation import Arrays, Generation

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

NEIGHBORS = 12
_SMALL = 2_000_000  # numbers in all the vectors


def nearest_rows(generation: Generation, threads: int | None = None) -> Arrays:
    """`rows` and `distances`, each with one line a row, nearest first.

    Distances are the workspace's, but Euclidean where that is the inner product, which is no distance.
    """

    def compute() -> Arrays:
        if generation.recipe.metric == "ip":
            return euclidean_neighbors(generation.vectors, generation.recipe.seed, threads)
        index = generation.index
        found = _as_lines(index.knn_graph(NEIGHBORS, threads=threads))
        order = np.argsort(index.ids)
        return {
            "rows": index.ids.astype(np.int32)[found["rows"][order]],
            "distances": found["distances"][order],
        }

    return generation.cached("neighbors", compute)


def small_vectors(generation: Generation) -> np.ndarray | None:
    """A small table's vectors. Scanning them takes far less time than importing the index's kernels."""
    if generation.size * generation.encoder.width > _SMALL:
        return None
    return generation.cached("vectors", lambda: {"vectors": generation.vectors})["vectors"]


def distances_from(vectors: np.ndarray, row: int, metric: str) -> np.ndarray:
    """From one row to all, as the index measures them. Under the cosine, it holds unit vectors."""
    if metric == "ip":
        return -np.einsum("ij,j->i", vectors, vectors[row])
    squares = np.square(vectors - vectors[row]).sum(axis=1)
    return squares / 2 if metric == "cosine" else np.sqrt(squares)


def as_matrix(nearest: Arrays) -> "csr_matrix":
    from scipy.sparse import csr_matrix

    size, width = nearest["rows"].shape
    parts = nearest["distances"].flatten(), nearest["rows"].flatten(), np.arange(size + 1) * width
    return csr_matrix(parts, shape=(size, size))


def euclidean(generation: Generation, nearest: Arrays) -> Arrays:
    if generation.recipe.metric != "cosine":
        return nearest
    return {**nearest, "distances": np.sqrt(2 * np.maximum(nearest["distances"], 0))}


def euclidean_neighbors(vectors: np.ndarray, seed: int, threads: int | None) -> Arrays:
    from starlace.neighbors import Index

    return _as_lines(Index.build(vectors, threads=threads, seed=seed).knn_graph(NEIGHBORS, threads=threads))


def _as_lines(graph: "csr_matrix") -> Arrays:
    shape = graph.shape[0], graph.nnz // graph.shape[0]
    return {"rows": graph.indices.astype(np.int32).reshape(shape), "distances": graph.data.reshape(shape)}
