"""A forest of box trees, and the score that it gives."""

from typing import NamedTuple

import numpy as np

from starlace.anomalies.trees import FEWEST_ROWS, Nodes, add_distances, find_boxes, fingerprint, grow_tree
from starlace.kernels.pool import run_chunks

_MOST_BOX_BYTES = 32 << 20  # a very wide table gets smaller samples
_GRID = 32  # walls move out to a multiple of one in this, so that none is a row's own value


class Shape(NamedTuple):
    """A group of trees. A forest has at most 64, the bits of a mask, and tree t sees view t % 2."""

    trees: int  # an even number
    sample_size: int
    leaf_size: int


class Forest(NamedTuple):
    nodes: Nodes
    roots: np.ndarray
    # A forest of format 1 scores its own rows too, but without the trees that were grown from them:
    grown_from: np.ndarray = np.array([2**64 - 1], np.uint64)  # sorted fingerprints, and one above all others
    abstaining: np.ndarray = np.zeros(1, np.uint64)  # for each, a mask of those trees


def fingerprints(values: np.ndarray) -> np.ndarray:
    out = np.empty(len(values), np.uint64)
    fingerprint(values.view(np.uint64), out)
    return out


def grow_forest(
    views: np.ndarray,
    rows: np.ndarray,
    shapes: list[Shape],
    rng: np.random.Generator,
    threads: int | None,
) -> Forest:
    """Grow each tree from a sample of `rows`."""
    samples, leaf_sizes = [], []
    for shape in shapes:
        most_leaves = _MOST_BOX_BYTES // (shape.trees * 8 * views.shape[2])
        size = min(shape.sample_size, len(rows), max(16, most_leaves * shape.leaf_size // 2))
        samples += [rng.choice(rows, size, replace=False) for _ in range(shape.trees)]
        leaf_sizes += [min(shape.leaf_size, max(FEWEST_ROWS, size // 4))] * shape.trees
    draws = [rng.random((2 * len(sample), 2)) for sample in samples]

    def grow(tree: int, _: int) -> Nodes:
        return _grow_one(views[tree % len(views), samples[tree]], leaf_sizes[tree], draws[tree])

    trees = run_chunks(grow, len(samples), 1, threads)
    roots = np.cumsum([0] + [len(tree.child) for tree in trees[:-1]])
    nodes = Nodes(*map(np.concatenate, zip(*trees, strict=True)))
    nodes.axis[nodes.child == 0] = np.arange(len(nodes.boxes))  # leaves and boxes are in the same order
    low, high = nodes.boxes[:, 0], nodes.boxes[:, 1]
    low[:], high[:] = np.floor(low * _GRID) / _GRID, np.ceil(high * _GRID) / _GRID
    return Forest(nodes, roots)


def forest_scores(forest: Forest, views: np.ndarray, prints: np.ndarray) -> np.ndarray:
    """The mean distance from a row to its boxes."""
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


def _grow_one(points: np.ndarray, leaf_size: int, draws: np.ndarray) -> Nodes:
    room = 2 * len(points)
    boxes = np.empty((len(points), 2, points.shape[1]), np.float32)
    nodes = Nodes(np.zeros(room, np.int32), np.zeros(room, np.float32), np.zeros(room, np.int32), boxes)
    count, leaves = grow_tree(points, leaf_size, draws, np.empty((room, 2), np.int64), nodes)
    return Nodes(nodes.axis[:count], nodes.cut[:count], nodes.child[:count], boxes[:leaves].copy())
