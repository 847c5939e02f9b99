"""Divides space into regions of about equally many rows, each made of neighbouring k-means cells.

A region is one shard, unless it turns out to have too many rows for one. Many cells to a region let the
regions be even, and trace their borders far better than one centroid each would.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from starlace.kernels.pool import single_blas
from starlace.neighbors import exact_search, kmeans

_CELLS_A_REGION = 16
_MANY_CELLS = 4096  # every row is compared with every centroid, so past this, regions get fewer
_FEWEST_CELLS_A_REGION = 4
_ROWS_A_CELL = 64
_SAMPLE_VALUES = 1 << 26
_LEAST_SAMPLE = 10_000
_ROUNDS = 8


class Cells(NamedTuple):
    centroids: np.ndarray  # float64, in the order of their regions
    regions: np.ndarray  # int64: each cell's region, counting up from 0
    lengths: np.ndarray  # float64: of the longest sampled vector in each cell

    @property
    def region_count(self) -> int:
        return int(self.regions[-1]) + 1

    def nearest(self, vectors: np.ndarray, metric: str) -> np.ndarray:
        return exact_search(self.centroids, placed(vectors, metric), 1, threads=1)[0][:, 0]

    def regions_of(self, vectors: np.ndarray, metric: str) -> np.ndarray:
        return self.regions[self.nearest(vectors, metric)]


def placed(vectors: np.ndarray, metric: str) -> np.ndarray:
    """Where rows lie among the cells. Under cosine, that is on the unit sphere."""
    if metric != "cosine":
        return vectors
    wide = vectors.astype(np.float64)
    wide /= np.sqrt(np.einsum("ij,ij->i", wide, wide))[:, None]
    return wide.astype(np.float32)


def sample_size(regions: int, dimensions: int) -> int:
    cells = _cell_count(regions)
    return max(min(max(_ROWS_A_CELL * cells, _LEAST_SAMPLE), _SAMPLE_VALUES // dimensions), 4 * cells)


def _cell_count(regions: int) -> int:
    return max(min(_CELLS_A_REGION * regions, _MANY_CELLS), _FEWEST_CELLS_A_REGION * regions)


def fit_cells(sample: np.ndarray, regions: int, metric: str, seed: int) -> Cells:
    """There are fewer regions than asked for if a cell is worth several, as with copies of one vector."""
    points = placed(sample, metric)
    centroids = kmeans(points, min(_cell_count(regions), len(points)), seed).astype(np.float64)
    nearest = exact_search(centroids, points, 1)[0][:, 0]
    weights, lengths = np.bincount(nearest, minlength=len(centroids)), np.zeros(len(centroids))
    np.maximum.at(lengths, nearest, np.sqrt(np.einsum("ij,ij->i", points, points, dtype=np.float64)))
    with single_blas():
        groups = list(_grouped(np.flatnonzero(weights), regions, centroids, weights))
    order = np.concatenate(groups)
    return Cells(centroids[order], np.arange(len(groups)).repeat([*map(len, groups)]), lengths[order])


def _grouped(
    cells: np.ndarray, count: int, centroids: np.ndarray, weights: np.ndarray
) -> Iterator[np.ndarray]:
    """Cut the cells in two, and each side again, until there are `count` groups."""
    if count == 1 or len(cells) == 1:
        yield cells
        return
    left, share = _cut(centroids[cells], weights[cells], count)
    yield from _grouped(cells[left], share, centroids, weights)
    yield from _grouped(cells[~left], count - share, centroids, weights)


def _cut(points: np.ndarray, weights: np.ndarray, count: int) -> tuple[np.ndarray, int]:
    """Weighted 2-means, with the border moved to where one side weighs a whole number of the `count` shares.

    Returns a mask of that side, and the number.
    """
    points = points - np.average(points, axis=0, weights=weights)
    axis, border = points[(weights * np.square(points).sum(axis=1)).argmax()], 0.0
    for _ in range(_ROUNDS):
        left = points @ axis < border
        if left.all() or not left.any():
            break
        low, high = (np.average(points[side], axis=0, weights=weights[side]) for side in (left, ~left))
        axis, border = high - low, (high - low) @ (high + low) / 2
    order = np.argsort(points @ axis, kind="stable")
    shares = count * np.cumsum(weights[order])[:-1] / weights.sum()
    wanted = np.clip(round(count * weights[left].sum() / weights.sum()), 1, count - 1)
    last = np.abs(shares - wanted).argmin()
    left = np.isin(np.arange(len(points)), order[: last + 1])
    return left, int(np.clip(round(shares[last]), 1, count - 1))
