"""The graph of each row's nearest rows, and the groups of near copies."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from starlace.workspace.store.generation import Arrays, Generation

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

NEIGHBORS = 12
_BY_CHANCE = 0.002  # the share of rows that may seem to have a near copy in a table that has none
_MOST_RATIO = 0.3


def nearest_rows(generation: Generation, threads: int | None = None) -> Arrays:
    """`rows` and `distances`, each with one line a row, nearest first.

    Distances are the workspace's, but Euclidean where that is the inner product, which is no distance.
    """

    def compute() -> Arrays:
        if generation.recipe.metric == "ip":
            return _euclidean_neighbors(generation.vectors, generation.recipe.seed, threads)
        index = generation.index
        found = _as_lines(index.knn_graph(NEIGHBORS, threads=threads))
        order = np.argsort(index.ids)
        return {
            "rows": index.ids.astype(np.int32)[found["rows"][order]],
            "distances": found["distances"][order],
        }

    return generation.cached("neighbors", compute)


def as_matrix(nearest: Arrays) -> "csr_matrix":
    from scipy.sparse import csr_matrix

    size, width = nearest["rows"].shape
    parts = nearest["distances"].flatten(), nearest["rows"].flatten(), np.arange(size + 1) * width
    return csr_matrix(parts, shape=(size, size))


def euclidean(generation: Generation, nearest: Arrays) -> Arrays:
    if generation.recipe.metric != "cosine":
        return nearest
    return {**nearest, "distances": np.sqrt(2 * np.maximum(nearest["distances"], 0))}


def duplicate_groups(generation: Generation, within: float | None, threads: int | None) -> pl.DataFrame:
    """Rows joined by chains of distances up to `within`, largest group first."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    found = generation.cached("duplicates", lambda: _distinct_neighbors(generation, threads))
    rows, distances = found["rows"], found["distances"]
    sources, places = np.nonzero(distances <= (_unusually_near(distances) if within is None else within))
    near = coo_array((np.ones(len(sources), bool), (sources, rows[sources, places])), (len(rows),) * 2)
    groups = connected_components(near, directed=False)[1][found["copy_of"]]
    return (
        pl.DataFrame({"group": groups, "id": generation.ids})
        .with_columns(size=pl.len().over("group").cast(pl.Int64))
        .filter(pl.col("size") > 1)
        .sort("size", "group", descending=[True, False], maintain_order=True)
        .select(pl.col("group").rle_id().cast(pl.Int64) + 1, "size", "id")
    )


def _unusually_near(distances: np.ndarray) -> np.ndarray | float:
    """For each row, the distance within which chance alone would seldom put another.

    Where rows spread evenly over d dimensions, about k r^d of them have a neighbour within r times the
    distance to their k-th. The estimate of d is Levina and Bickel's.
    """
    width = distances.shape[1]
    spread = distances[distances[:, 0] > 0] if width > 1 else distances[:0]
    if not len(spread):
        return 0.0
    per_dimension = float(np.median(np.log(spread[:, -1:] / spread[:, :-1]).mean(axis=1)))
    ratio = min(_MOST_RATIO, (_BY_CHANCE / width) ** per_dimension)
    # An outlier's neighbours are all far. In a group of more than k near copies, they are all near.
    usual = float(np.median(distances[:, -1]))
    return ratio * np.clip(distances[:, -1:], usual / 10, usual)


def _distinct_neighbors(generation: Generation, threads: int | None) -> Arrays:
    """The neighbours among distinct rows, by their own columns: two records of one thing differ in links."""
    from starlace.kernels.copies import merge_copies
    from starlace.tables import Encoder

    recipe = generation.recipe
    own = recipe.own_features
    reusable = not (own and recipe.derived)
    if reusable:
        vectors = generation.vectors
    else:
        frame = pl.DataFrame(generation.columns(own))
        vectors = Encoder.fit(frame, own, seed=recipe.seed).transform(frame)
    copy_of, firsts = merge_copies(vectors, threads)
    if reusable and len(firsts) == len(vectors):
        nearest = euclidean(generation, nearest_rows(generation, threads))
    else:
        nearest = _euclidean_neighbors(vectors[firsts], recipe.seed, threads)
    return {**nearest, "copy_of": copy_of}


def _euclidean_neighbors(vectors: np.ndarray, seed: int, threads: int | None) -> Arrays:
    from starlace.neighbors import Index

    return _as_lines(Index.build(vectors, threads=threads, seed=seed).knn_graph(NEIGHBORS, threads=threads))


def _as_lines(graph: "csr_matrix") -> Arrays:
    shape = graph.shape[0], graph.nnz // graph.shape[0]
    return {"rows": graph.indices.astype(np.int32).reshape(shape), "distances": graph.data.reshape(shape)}
