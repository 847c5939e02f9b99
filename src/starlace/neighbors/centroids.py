"""k-means, and the numbering of nodes by k-means cell."""

from functools import partial
from typing import NamedTuple, cast

import numpy as np

from starlace.kernels.copies import merge_copies
from starlace.kernels.pool import run_chunks
from starlace.kernels.simd_codes import GROUP
from starlace.neighbors.scan import scan, split_keys
from starlace.neighbors.vectors import Picked, Vectors

_ROWS_A_CELL = 48  # enough of a sample to place one centroid
_LEAF = 64
_OUTLYING = 0.02
MAX_ENTRIES = 32  # of a cell
_NODES_AN_ENTRY = 24  # at least


class Numbering(NamedTuple):
    rows: np.ndarray  # uint32 (nodes): each node's first row
    copies: np.ndarray  # uint32 (rows): the next row with the same vector, or 0 after the last
    medoids: np.ndarray  # uint32: the node nearest to each cell's centroid
    entries: np.ndarray  # uint32 (cells, any): nodes at even steps through each cell
    outliers: np.ndarray  # uint32: the nodes farthest from their centroids


def nearest(
    centroids: np.ndarray, vectors: np.ndarray | Vectors | Picked, threads: int | None = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Each vector's nearest centroid, and its squared distance."""
    keys = scan(Vectors.of(centroids), np.arange(len(centroids)), vectors, 1, threads=threads)
    return split_keys(keys[:, 0])


def fit_centroids(
    vectors: Vectors,
    count: int,
    random: np.random.Generator,
    rounds: int,
    sample_size: int,
    threads: int | None,
) -> np.ndarray:
    """Lloyd's rounds on a sample. An empty cell starts again beside the centroid of a crowded one."""
    sample = vectors[random.choice(len(vectors), min(len(vectors), sample_size), replace=False)]
    centroids = _spread_out(sample, count, random)
    for _ in range(rounds):
        cells, distances = nearest(centroids, sample, threads)
        sizes = np.bincount(cells, minlength=len(centroids))
        for cell, members in enumerate(np.split(np.argsort(cells, kind="stable"), np.cumsum(sizes)[:-1])):
            if len(members):
                centroids[cell] = sample[members].mean(axis=0, dtype=np.float64)
        empty = np.flatnonzero(sizes == 0)
        centroids[empty] = sample[np.argsort(-distances, kind="stable")[: len(empty)]]
    return centroids


def _spread_out(sample: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """The k-means++ start: draw each centroid in proportion to its squared distance from those before it."""
    chosen, distances = [0], np.full(len(sample), np.inf)
    for _ in range(min(count, len(sample)) - 1):
        np.minimum(distances, nearest(sample[chosen[-1:]], sample)[1], out=distances)
        cumulative = np.cumsum(distances)
        chosen.append(int(np.searchsorted(cumulative, random.random() * cumulative[-1])))
    return sample[chosen]


def number_nodes(vectors: Vectors, count: int, random: np.random.Generator, threads: int | None) -> Numbering:
    """Merge exact copies, and order the other rows by `count` cells and by leaves within each cell."""
    centroids = fit_centroids(vectors, count, random, 4, _ROWS_A_CELL * count, threads)
    cells, distances = nearest(centroids, vectors, threads)
    by_cell = np.sort(cells << 32 | np.arange(len(cells))) & 0xFFFFFFFF
    groups = [group for group in np.split(by_cell, np.cumsum(np.bincount(cells))[:-1]) if len(group)]
    copies = np.zeros(len(vectors), np.uint32)
    groups = run_chunks(
        lambda cell, _: _chain_copies(vectors, groups[cell], distances[groups[cell]], copies),
        len(groups),
        1,
        threads,
    )
    ordered = _by_leaf(vectors, groups, random, threads)
    starts = np.cumsum([0, *map(len, ordered[:-1])])
    medoids = starts + [distances[rows].argmin() for rows in ordered]
    rows = np.concatenate(ordered).astype(np.uint32)
    outliers = np.flatnonzero(distances[rows] > np.quantile(distances[rows], 1 - _OUTLYING))
    width = min(len(rows) // (_NODES_AN_ENTRY * len(ordered)) // GROUP * GROUP, MAX_ENTRIES)
    entries = starts[:, None] + np.outer([*map(len, ordered)], np.arange(width) + 0.5) // max(width, 1)
    return Numbering(rows, copies, *(nodes.astype(np.uint32) for nodes in (medoids, entries, outliers)))


def _by_leaf(
    vectors: Vectors, groups: list[np.ndarray], random: np.random.Generator, threads: int | None
) -> list[np.ndarray]:
    """Sort each group's rows by the nearest of a few that are drawn from it."""
    leaders = [
        np.sort(random.choice(rows, min(len(rows) // _LEAF + 1, 64), replace=False)) for rows in groups
    ]
    leaves = np.zeros(len(vectors), np.uint32)

    def assign(start: int, stop: int, cell: int, _: int) -> None:
        rows = groups[cell][slice(*np.searchsorted(groups[cell], [start, stop]))]
        leaves[rows] = split_keys(scan(vectors, leaders[cell], Picked(vectors, rows), 1)[:, 0])[0]

    for start in range(0, len(vectors), slab := vectors.slab_rows()):
        run_chunks(partial(assign, start, start + slab), len(groups), 1, threads)
    return [np.sort(leaves[rows].astype(np.int64) << 32 | rows) & 0xFFFFFFFF for rows in groups]


def _chain_copies(
    vectors: Vectors, rows: np.ndarray, distances: np.ndarray, copies: np.ndarray
) -> np.ndarray:
    """Chain equal vectors among `rows` in `copies`, and return the first of each. Copies share a distance."""
    _, group, sizes = np.unique(distances, return_inverse=True, return_counts=True)
    tied = rows[sizes[group] > 1]
    if not len(tied):
        return rows
    nodes = merge_copies(cast(np.ndarray, Picked(vectors, tied)), 1)[0]
    order = np.argsort(nodes, kind="stable")
    tied, repeats = tied[order], np.flatnonzero(np.diff(nodes[order]) == 0)
    copies[tied[repeats]] = tied[repeats + 1]
    return np.delete(rows, np.searchsorted(rows, tied[repeats + 1]))
