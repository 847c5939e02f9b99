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
    """Find each query's nearest rows by comparing it with all of them, with no index.

    Args:
        vectors: The rows to search: a 2-D array, or a frame.
        queries: One vector, or an array or frame with one in each row.
        k: How many rows to find.
        metric: "l2", "cosine" or "ip" (the inner product).
        threads: How many threads to use. By default, one for each core.

    Returns:
        Row numbers and distances, in the shape that `Index.search` gives.
    """
    intake, rows = first_vectors(vectors, metric, 0, threads, borrow=True)
    asked, single = intake.read(queries, "queries", threads)
    k = min(whole_number("k", k), len(rows))
    found, scores = split_keys(scan(rows, np.arange(len(rows)), asked, k, metric == "ip", threads))
    distances = intake.distances(scores)
    return (found[0], distances[0]) if single else (found, distances)


def kmeans(vectors: Any, count: int, seed: int = 0, threads: int | None = None) -> np.ndarray:
    """The centres of groups of near rows, by k-means on a sample of at most 256 rows a group.

    Args:
        vectors: A 2-D array.
        count: How many groups to make.
        seed: Equal seeds give equal results.
        threads: How many threads to use. By default, one for each core.

    Returns:
        An array with a row for each centre.
    """
    intake, rows = first_vectors(vectors, "l2", seed, threads, borrow=True)
    if whole_number("count", count) > len(rows):
        raise InputError(f"{count:,} centroids need at least as many rows; got {len(rows):,}.")
    random = np.random.default_rng(seed)
    return intake.restore(fit_centroids(rows, count, random, _ROUNDS, _ROWS_A_CENTROID * count, threads))
