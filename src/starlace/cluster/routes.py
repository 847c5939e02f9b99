"""Which regions a query visits.

A region's gap says how much worse its best cell suits a query than the best of all cells does. The build
searches exactly for some probes, which are held-out rows and the blends that `Index` measures itself on, and
keeps the gaps of the regions where their neighbours turned out to be. A query visits the regions up to the
gap that held enough of those neighbours, for every kind of probe.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from starlace.cluster.regions import Cells, placed
from starlace.kernels.copies import merge_copies
from starlace.kernels.pool import run_chunks, single_blas
from starlace.neighbors import exact_search
from starlace.neighbors.inputs import first_vectors
from starlace.neighbors.probes import blends

PROBES = 400  # of each kind
NEAR = 100  # neighbours of each probe among all rows
_FAR_PROBES = 150
_FAR = 1000  # neighbours of those in the sample, which stand for any larger k
_FEWEST_PROBES = 100  # with fewer, every region is visited
_ERRORS = 2  # standard errors of the probes' recall to leave as a margin
_CHUNK_CELLS = 1 << 20


@dataclass(frozen=True)
class Routes:
    cells: Cells
    metric: str
    sizes: np.ndarray  # the rows in each region
    near: np.ndarray  # float32 (kinds, probes, neighbours): gaps, nearest first, then NaN; rows come first
    far: np.ndarray  # the same for neighbours in the sample
    stride: float  # the rows that one row of the sample stands for

    def for_rows(self) -> "Routes":
        """The routes for queries that are rows of the index."""
        return replace(self, near=self.near[:1], far=self.far[:1])

    def visits(self, queries: np.ndarray, k: int, recall: float) -> np.ndarray:
        """A mask (queries, regions) that holds at least `k` rows, and a share `recall` of the `k` nearest."""
        found = gaps(self.cells, queries, self.metric)
        mask = found <= self._margin(k, recall)
        short = np.flatnonzero(self.sizes[found.argmin(axis=1)] < k)
        order = np.argsort(found[short], axis=1, kind="stable")
        mask[short[:, None], order] |= np.cumsum(self.sizes[order], axis=1) - self.sizes[order] < k
        return mask

    def _margin(self, k: int, recall: float) -> float:
        if (k, recall) not in self._margins:
            tables, depth = [*self.near[..., :k]], math.ceil(k / self.stride)
            if k > NEAR:
                tables += [*self.far[..., :depth]]
            beyond = k > NEAR and depth > _FAR
            margin = math.inf if beyond else max(_quantile(table, recall) for table in tables)
            self._margins[k, recall] = margin
        return self._margins[k, recall]

    @cached_property
    def _margins(self) -> dict[tuple[int, float], float]:
        return {}


def gaps(cells: Cells, queries: np.ndarray, metric: str) -> np.ndarray:
    """float32 (queries, regions): 0 for each query's best region, and more for the others."""
    found = np.empty((len(queries), cells.region_count), np.float32)
    starts = np.searchsorted(cells.regions, np.arange(cells.region_count))
    measure = _product_gaps if metric == "ip" else _distance_gaps

    def work(start: int, stop: int) -> None:
        found[start:stop] = measure(cells, placed(queries[start:stop], metric).astype(np.float64), starts)

    with single_blas():
        run_chunks(work, len(queries), max(_CHUNK_CELLS // len(cells.regions), 256), 1)
    return found


def _distance_gaps(cells: Cells, queries: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The log of a ratio of squared distances, so that one margin suits dense and sparse places."""
    origin = cells.centroids.mean(axis=0)
    centroids, queries = cells.centroids - origin, queries - origin
    squares = np.square(centroids).sum(axis=1) - 2 * queries @ centroids.T
    squares = np.minimum.reduceat(squares, starts, axis=1) + np.square(queries).sum(axis=1)[:, None]
    logs = np.log(np.maximum(squares, np.finfo(np.float64).tiny))
    return logs - logs.min(axis=1, keepdims=True)


def _product_gaps(cells: Cells, queries: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The longest rows win inner products, so a cell stands at the length of its longest."""
    scores = _unit(queries) @ (_unit(cells.centroids) * cells.lengths[:, None]).T
    best = np.maximum.reduceat(scores, starts, axis=1)
    return best.max(axis=1, keepdims=True) - best


def _unit(vectors: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)


def _quantile(found: np.ndarray, recall: float) -> float:
    """The gap that holds this share of the neighbours, even if the probes were a lucky draw."""
    found = found[~np.isnan(found).all(axis=1)]
    if len(found) < _FEWEST_PROBES:
        return math.inf
    known = ~np.isnan(found)
    shares = (found <= np.quantile(found[known], recall)).sum(axis=1) / known.sum(axis=1)
    level = recall + _ERRORS * shares.std() / math.sqrt(len(found)) + 1 / len(found)
    return float(np.quantile(found[known], level, method="higher")) if level < 1 else math.inf


def split_sample(sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The probes, which are distinct, and the rest of a shuffled sample."""
    firsts = merge_copies(sample[: len(sample) // 2][: 10 * PROBES], 1)[1][:PROBES]
    return sample[firsts], np.delete(sample, firsts, axis=0)


def with_blends(rows: np.ndarray, sample: np.ndarray, cells: Cells, metric: str, seed: int) -> np.ndarray:
    """All the probes, (kinds, probes, dimensions): the held-out `rows`, and as many of each blend."""
    intake, vectors = first_vectors(sample, metric, seed, None, borrow=True)
    ordered = np.argsort(cells.nearest(sample, metric), kind="stable")
    kinds = blends(vectors, ordered, len(rows), metric == "ip", np.random.default_rng(seed))
    return np.stack([rows, *map(intake.restore, kinds)])


def neighbours_of_probes(
    vectors: np.ndarray, probes: np.ndarray, k: int, metric: str, threads: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Exact search, in which a probe's copies are infinitely far, since a real query has none."""
    probes = _flat(probes)
    rows, distances = exact_search(vectors, probes, k, metric, threads)
    for probe, found, lengths in zip(probes, rows, distances, strict=True):
        lengths[(vectors[found] == probe).all(axis=1)] = np.inf
    return rows, distances


def gaps_of_neighbours(
    cells: Cells, probes: np.ndarray, metric: str, regions: np.ndarray, distances: np.ndarray
) -> np.ndarray:
    """A table such as `Routes.near`, from the regions and distances of the probes' neighbours."""
    found = np.take_along_axis(gaps(cells, _flat(probes), metric), regions, axis=1)
    found[np.isinf(distances)] = np.nan
    found = np.take_along_axis(found, np.argsort(distances, axis=1, kind="stable"), axis=1)
    return found.reshape(*probes.shape[:2], found.shape[1])


def _flat(probes: np.ndarray) -> np.ndarray:
    return probes.reshape(-1, probes.shape[2])


def far_gaps(cells: Cells, probes: np.ndarray, sample: np.ndarray, metric: str) -> np.ndarray:
    probes = probes[:, :_FAR_PROBES]
    rows, distances = neighbours_of_probes(sample, probes, _FAR, metric, None)
    return gaps_of_neighbours(cells, probes, metric, cells.regions_of(sample, metric)[rows], distances)
