"""The graph of representatives, and the personalised PageRank kernel on it.

Each node belongs to the cell of its nearest representative. Cells are joined by the summed weights of the
neighbour links between their nodes. A table of few distinct rows has one cell a node, and loses nothing.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from starlace import progress
from starlace.kernels.pool import run_chunks
from starlace.labeling.neighborhood import Neighborhood, as_matrix
from starlace.labeling.pagerank import pagerank
from starlace.labeling.views import Projected, squared_distances

MAX_CELLS = 2000
_ROUNDS = (0.5, 0.25, 0.25)  # shares of the representatives
_ALPHA = 0.99  # the chance that a personalised walk goes on
_ONE_WAY = 0.05  # the weight of a link that is not returned
_BRIDGE = 1e-3  # the weight of the links that join all representatives, and so all pieces of the graph
_BRIDGE_REACH = 30
_CHUNK = 2**15


class Cells(NamedTuple):
    representatives: np.ndarray  # a row a cell
    cell: np.ndarray  # a cell a node
    rank: np.ndarray  # the mean PageRank of each cell's nodes, where 1 is the mean of all
    kernel: np.ndarray  # between cells, from 0 to 1, with a unit diagonal


def build_cells(
    own: Projected, firsts: np.ndarray, neighborhood: Neighborhood, seed: int, threads: int | None
) -> Cells:
    neighbors, weights = neighborhood.neighbors, neighborhood.weights()
    with progress.task("Ranking rows"):
        rank = len(firsts) * pagerank(as_matrix(neighbors, weights, len(firsts)), tolerance=0.01)
    if len(firsts) <= MAX_CELLS:
        representatives, cell = firsts, np.arange(len(firsts), dtype=np.int16)
    else:
        representatives, cell = _sample(own, firsts, rank, seed, threads)
    points = own[representatives]
    links = _cell_links(neighbors, weights, cell, threads)
    cell_rank = np.bincount(cell, rank) / np.bincount(cell)
    return Cells(representatives, cell, cell_rank, _kernel(links, squared_distances(points, points)))


def _sample(
    own: Projected, firsts: np.ndarray, rank: np.ndarray, seed: int, threads: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Draw by PageRank, and then also by distance from those drawn, so that small far groups get a cell."""
    from starlace.neighbors import exact_search

    cell, gap = np.zeros(len(firsts), np.int16), np.full(len(firsts), np.inf)
    chosen = np.empty(0, np.int64)

    def assign(start: int, stop: int) -> None:
        nearest, distances = exact_search(points, own[firsts[start:stop]], 1, threads=1)
        nearer = np.flatnonzero(distances[:, 0] < gap[start:stop])
        cell[start + nearer], gap[start + nearer] = len(chosen) + nearest[nearer, 0], distances[nearer, 0]
        advance(stop - start)

    with progress.task("Choosing representatives", len(_ROUNDS) * len(firsts)) as advance:
        for number, share in enumerate(_ROUNDS):
            odds = rank * gap**2 if number else rank
            clocks = np.random.default_rng([seed, number]).exponential(size=len(odds)) / (odds + 1e-300)
            clocks[chosen] = np.inf
            drawn = np.sort(np.argpartition(clocks, int(share * MAX_CELLS))[: int(share * MAX_CELLS)])
            points = own[firsts[drawn]]
            run_chunks(assign, len(firsts), _CHUNK, threads)
            chosen = np.concatenate([chosen, drawn])
    cell[chosen] = np.arange(len(chosen))
    return firsts[chosen], cell


def _cell_links(
    neighbors: np.ndarray, weights: np.ndarray, cell: np.ndarray, threads: int | None
) -> np.ndarray:
    """Make the neighbour links symmetric, and sum them between cells."""
    count = int(cell.max()) + 1
    amounts = np.empty_like(weights)

    def halve(start: int, stop: int) -> None:
        others, out = neighbors[start:stop], weights[start:stop]
        nodes, slots, returning = np.nonzero(neighbors[others] == np.arange(start, stop)[:, None, None])
        back = np.zeros_like(out)
        back[nodes, slots] = weights[others[nodes, slots], returning]
        # The two directions add up to the lesser weight plus `_ONE_WAY` of the difference.
        amounts[start:stop] = _ONE_WAY * out + (0.5 - _ONE_WAY) * np.minimum(out, back)

    run_chunks(halve, len(cell), _CHUNK, threads, "Linking representatives")
    pairs = cell[:, None].astype(np.int32) * count + cell[neighbors]
    links = np.bincount(pairs.ravel(), amounts.ravel(), count * count).reshape(count, count)
    return links + links.T


def _kernel(links: np.ndarray, squared: np.ndarray) -> np.ndarray:
    """(D - αW)⁻¹, whose columns are personalised PageRank vectors over degrees, scaled to a unit diagonal."""
    count = len(links)
    if count == 1:
        return np.ones((1, 1), np.float32)
    crossing = max(links.sum() - links.trace(), 1e-3 * links.sum())
    links = links + _BRIDGE * crossing * _bridges(squared)
    degrees = links.sum(axis=1)
    # Steps inside a cell are free, so that a walk covers as much of a large table as of a small one.
    stopping = (1 / _ALPHA - 1) * crossing / degrees.sum()
    kernel = linalg.inv(np.diag(degrees * (1 + stopping)) - links, assume_a="pos", check_finite=False)
    scale = kernel.diagonal() ** -0.5
    kernel *= scale * scale[:, None]
    return np.maximum(kernel, 1e-20).astype(np.float32)  # denormal numbers would slow every product


def _bridges(squared: np.ndarray) -> np.ndarray:
    """Gaussian weights between all representatives, summing to 1."""
    last = min(_BRIDGE_REACH, len(squared) - 1)
    reach = np.partition(squared, last, axis=1)[:, last, None]
    bridges = np.exp(-np.minimum(2 * squared / (reach + 1e-30), 60))
    np.fill_diagonal(bridges, 0)
    return (bridges + bridges.T) / (2 * bridges.sum())
