"""A forest of box trees, and the score that it gives."""

from typing import NamedTuple

import numpy as np

from starlace.anomalies.trees import Nodes, fingerprint, grow_tree, path_distances
from starlace.kernels.pool import run_chunks

TREES = 48  # at most 64, the bits of a mask; tree t sees view t % 2
_MOST_BOX_BYTES = 64 << 20


class Forest(NamedTuple):
    nodes: Nodes
    roots: np.ndarray
    grown_from: np.ndarray  # the sorted fingerprints of the sampled rows, and a last one above all others
    abstaining: np.ndarray  # for each, a mask of the trees that hold exactly one copy of the row


def fingerprints(values: np.ndarray) -> np.ndarray:
    out = np.empty(len(values), np.uint64)
    fingerprint(values.view(np.uint64), out)
    return out


def grow_forest(
    views: np.ndarray,
    prints: np.ndarray,
    rows: np.ndarray,
    sample_size: int,
    leaf_size: int,
    rng: np.random.Generator,
    threads: int | None,
) -> Forest:
    """Grow each tree from a sample of at most half of `rows`."""
    most_nodes = _MOST_BOX_BYTES // (TREES * 8 * views.shape[2])
    size = max(1, min(sample_size, len(rows) // 2, max(16, most_nodes * leaf_size // 3)))
    dealt = [_deal(rows, size, TREES // len(views), rng) for _ in views]
    samples = [dealt[tree % len(views)][tree // len(views)] for tree in range(TREES)]
    draws = rng.random((TREES, 2 * size, 2))

    def grow(tree: int, _: int) -> Nodes:
        return _grow_one(views[tree % len(views), samples[tree]], leaf_size, draws[tree])

    trees = run_chunks(grow, TREES, 1, threads)
    roots = np.cumsum([0] + [len(tree.child) for tree in trees[:-1]])
    nodes = Nodes(*map(np.concatenate, zip(*trees, strict=True)))
    return Forest(nodes, roots, *_members([prints[sample] for sample in samples]))


def forest_scores(forest: Forest, views: np.ndarray, prints: np.ndarray) -> np.ndarray:
    """The mean path distance over the trees that were not grown from the row. Higher is more anomalous."""
    place = np.searchsorted(forest.grown_from, prints)
    abstaining = np.where(forest.grown_from[place] == prints, forest.abstaining[place], np.uint64(0))
    total, distances = np.zeros(len(prints)), np.empty(len(prints), np.float32)
    for tree, root in enumerate(forest.roots):
        path_distances(views[tree % len(views)], forest.nodes, int(root), distances)
        total += distances * (abstaining >> np.uint64(tree) & np.uint64(1) == 0)
    return total / np.maximum(len(forest.roots) - np.bitwise_count(abstaining), 1)


def feature_weights(forest: Forest, row: np.ndarray, row_print: np.uint64) -> np.ndarray:
    """Each feature's part in the path distances of one row, given as [view, feature]."""
    place = np.searchsorted(forest.grown_from, row_print)
    abstaining = int(forest.abstaining[place]) if forest.grown_from[place] == row_print else 0
    trees = np.array([tree for tree in range(len(forest.roots)) if not abstaining >> tree & 1], np.intp)
    boxes, axis, cut, child = forest.nodes
    at, points, weights = forest.roots[trees], row[trees % len(row)], np.zeros(row.shape[1])
    while at.size:
        squares = (points - np.clip(points, boxes[at, 0], boxes[at, 1])).astype(np.float64) ** 2
        weights += (squares / np.maximum(np.sqrt(squares.sum(axis=1, keepdims=True)), 1e-30)).sum(axis=0)
        at, points = at[child[at] > 0], points[child[at] > 0]
        at = at + child[at] + (points[np.arange(len(at)), axis[at]] > cut[at])
    return weights / max(len(trees), 1)


def _deal(rows: np.ndarray, size: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Samples dealt like cards, so that no row is in more than half of them."""
    hands = min(len(rows) // size, count)
    deals = [rng.choice(rows, (hands, size), replace=False) for _ in range(-(-count // hands))]
    return np.concatenate(deals)[:count]


def _grow_one(points: np.ndarray, leaf_size: int, draws: np.ndarray) -> Nodes:
    room = 2 * len(points)
    boxes = np.empty((room, 2, points.shape[1]), np.float32)
    nodes = Nodes(boxes, np.zeros(room, np.int32), np.zeros(room, np.float32), np.zeros(room, np.int32))
    count = grow_tree(points, leaf_size, draws, np.empty((room, 2), np.int64), nodes)
    return Nodes(*(array[:count].copy() for array in nodes))


def _members(samples: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """A tree with several copies of a row still votes on it: it would hold the row with any one left out."""
    grown_from = np.unique(np.concatenate([*samples, np.array([2**64 - 1], np.uint64)]))
    abstaining = np.zeros(len(grown_from), np.uint64)
    for tree, sample in enumerate(samples):
        distinct, copies = np.unique(sample, return_counts=True)
        abstaining[np.searchsorted(grown_from, distinct[copies == 1])] |= np.uint64(1 << tree)
    return grown_from, abstaining
