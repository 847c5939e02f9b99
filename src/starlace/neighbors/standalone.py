"""Exact search and k-means on plain arrays."""

from typing import Any

import numpy as np

from starlace.errors import InputError
from starlace.neighbors.centroids import fit_centroids
from starlace.neighbors.inputs import first_vectors
from starlace.neighbors.options import whole_number
from starlace.neighbors.scan import scan, split_keys

_ROUNDS = 15
_ROWS_A_CENTROID = 256


def exact_search(
    vectors: Any, queries: Any, k: int = 10, metric: str = "l2", threads: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The row numbers and distances of each query's `k` nearest rows, as `Index.search` gives them."""
    intake, rows = first_vectors(vectors, metric, 0, threads, borrow=True)
    asked, single = intake.read(queries, "queries", threads)
    k = min(whole_number("k", k), len(rows))
    found, scores = split_keys(scan(rows, np.arange(len(rows)), asked, k, metric == "ip", threads))
    distances = intake.distances(scores)
    return (found[0], distances[0]) if single else (found, distances)


def kmeans(vectors: Any, count: int, seed: int = 0, threads: int | None = None) -> np.ndarray:
    """`count` centroids, fitted to a sample of at most 256 rows each."""
    intake, rows = first_vectors(vectors, "l2", seed, threads, borrow=True)
    if whole_number("count", count) > len(rows):
        raise InputError(f"{count:,} centroids need at least as many rows; got {len(rows):,}.")
    random = np.random.default_rng(seed)
    return intake.restore(fit_centroids(rows, count, random, _ROUNDS, _ROWS_A_CENTROID * count, threads))
