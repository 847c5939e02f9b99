"""A forest of box trees, and the score that it gives."""

from typing import NamedTuple

import numpy as np

from starlace.anomalies.trees import Nodes, add_distances, find_boxes, fingerprint, grow_tree
from starlace.kernels.pool import run_chunks

_MOST_BOX_BYTES = 64 << 20  # a very wide table gets smaller samples


class Shape(NamedTuple):
    """A group of trees. A forest has at most 64, the bits of a mask, and tree t sees view t % 2."""

    trees: int  # a multiple of 4
    sample_size: int
    leaf_size: int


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
    shapes: list[Shape],
    rng: np.random.Generator,
    threads: int | None,
) -> Forest:
    """Grow each tree from a sample of at most half of `rows`."""
    samples, leaf_sizes = [], []
    for shape in shapes:
        most_leaves = _MOST_BOX_BYTES // (shape.trees * 8 * views.shape[2])
        size = max(1, min(shape.sample_size, len(rows) // 2, max(16, most_leaves * shape.leaf_size // 2)))
        dealt = [_deal(rows, size, shape.trees // len(views), rng) for _ in views]
        samples += list(np.stack(dealt, axis=1).reshape(shape.trees, size))
        leaf_sizes += [min(shape.leaf_size, max(1, size // 4))] * shape.trees
    draws = [rng.random((2 * len(sample), 2)) for sample in samples]

    def grow(tree: int, _: int) -> Nodes:
        return _grow_one(views[tree % len(views), samples[tree]], leaf_sizes[tree], draws[tree])

    trees = run_chunks(grow, len(samples), 1, threads)
    roots = np.cumsum([0] + [len(tree.child) for tree in trees[:-1]])
    nodes = Nodes(*map(np.concatenate, zip(*trees, strict=True)))
    nodes.axis[nodes.child == 0] = np.arange(len(nodes.boxes))  # leaves and boxes are in the same order
    return Forest(nodes, roots, *_members([prints[sample] for sample in samples]))


def forest_scores(forest: Forest, views: np.ndarray, prints: np.ndarray) -> np.ndarray:
    """The mean distance from a row to its boxes, in the trees that were not grown from it."""
    voters, total = _voters(forest, prints), np.zeros(len(prints))
    scratch = np.empty((2, len(prints)), np.uint32)
    add_distances(np.ascontiguousarray(views), forest.nodes, forest.roots, voters, scratch, total)
    return total / np.maximum(np.bitwise_count(voters), 1)


def feature_weights(forest: Forest, views: np.ndarray, prints: np.ndarray) -> np.ndarray:
    """[row, feature]: each feature's part in `forest_scores`."""
    voters, weights = _voters(forest, prints), np.zeros(views.shape[1:])
    moving, at = np.empty((2, len(prints)), np.uint32)
    for tree, root in enumerate(forest.roots.tolist()):
        points = views[tree % len(views)]
        find_boxes(points, forest.nodes, root, moving, at)
        boxes = forest.nodes.boxes[at]
        squares = (points - np.clip(points, boxes[:, 0], boxes[:, 1])).astype(np.float64) ** 2
        weights += squares * ((voters >> tree & 1) / np.maximum(np.sqrt(squares.sum(axis=1)), 1e-30))[:, None]
    return weights / np.maximum(np.bitwise_count(voters), 1)[:, None]


def _voters(forest: Forest, prints: np.ndarray) -> np.ndarray:
    """For each row, a mask of the trees that do not abstain."""
    place = np.searchsorted(forest.grown_from, prints)
    abstaining = forest.abstaining[place] * (forest.grown_from[place] == prints)
    return ~abstaining & np.uint64(2 ** len(forest.roots) - 1)


def _deal(rows: np.ndarray, size: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Samples dealt like cards, so that no row is in more than half of them."""
    hands = min(len(rows) // size, count)
    deals = [rng.choice(rows, (hands, size), replace=False) for _ in range(-(-count // hands))]
    return np.concatenate(deals)[:count]


def _grow_one(points: np.ndarray, leaf_size: int, draws: np.ndarray) -> Nodes:
    room = 2 * len(points)
    boxes = np.empty((len(points), 2, points.shape[1]), np.float32)
    nodes = Nodes(np.zeros(room, np.int32), np.zeros(room, np.float32), np.zeros(room, np.int32), boxes)
    count, leaves = grow_tree(points, leaf_size, draws, np.empty((room, 2), np.int64), nodes)
    return Nodes(nodes.axis[:count], nodes.cut[:count], nodes.child[:count], boxes[:leaves].copy())


def _members(samples: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """A tree with several copies of a row still votes on it: it would hold the row with any one left out."""
    grown_from = np.unique(np.concatenate([*samples, np.array([2**64 - 1], np.uint64)]))
    abstaining = np.zeros(len(grown_from), np.uint64)
    for tree, sample in enumerate(samples):
        distinct, copies = np.unique(sample, return_counts=True)
        abstaining[np.searchsorted(grown_from, distinct[copies == 1])] |= np.uint64(1 << tree)
    return grown_from, abstaining
