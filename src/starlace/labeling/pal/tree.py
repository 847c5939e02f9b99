"""Ranking rows over their θ-neighbourhoods, and the binary tree of the top ones."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from starlace.errors import InputError
from starlace.kernels.pool import run_chunks
from starlace.labeling.pagerank import pagerank
from starlace.labeling.pal.options import PAL

_NEIGHBOR_SHARE = 0.015
_SAMPLE = 500
_MAX_LINKS = 50_000_000


class Tree(NamedTuple):
    """Node i is the representative of rank i. The root is not a row: its two children have parent -1."""

    parents: np.ndarray
    similarities: np.ndarray  # of each node to its parent; for the root's children, to each other


def similarity(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """1 / (1 + Manhattan distance) (R)."""
    return 1 / (1 + cdist(a, b, "cityblock"))


def chunk_for(points: np.ndarray) -> int:
    """How many rows to compare with all of `points` in one call."""
    return max(1, min(2**26 // points.size, 2**21 // len(points)))


def ranking(points: np.ndarray, options: PAL, seed: int, threads: int | None) -> np.ndarray:
    """Positions by falling PageRank, in the graph that links each point to its θ-neighbourhood."""
    theta = options.theta or _usual_theta(points, seed)
    sizes = []

    def link(start: int, stop: int) -> sparse.csr_array:
        near = similarity(points[start:stop], points) >= theta
        np.fill_diagonal(near[:, start:], False)
        sizes.append(np.count_nonzero(near))
        if sum(sizes) > _MAX_LINKS:
            raise InputError(f"theta={theta:.3g} makes over {_MAX_LINKS:,} pairs neighbours. Raise it.")
        return sparse.csr_array(near)

    parts = run_chunks(link, len(points), chunk_for(points), threads, "Finding neighbourhoods")
    return np.argsort(-pagerank(sparse.vstack(parts), options.damping, options.tolerance), kind="stable")


def grow_tree(points: np.ndarray, threads: int | None) -> Tree:
    """A node's left child is the point most like it, and its right child the point least like that one."""
    tree = Tree(np.full(len(points), -1, np.int32), np.zeros(len(points)))
    if len(points) == 1:
        return tree
    left, right = _least_similar_pair(points, threads)
    tree.similarities[[left, right]] = similarity(points[[left]], points[[right]])[0, 0]
    waiting = _divide(points, np.arange(len(points)), left, right)
    while waiting:
        node, below = waiting.pop()
        if not len(below):
            continue
        to_node = similarity(points[[node]], points[below])[0]
        first = to_node.argmax()
        last = similarity(points[below[[first]]], points[below])[0].argmin()
        tree.parents[below[[first, last]]] = node
        tree.similarities[below[[first, last]]] = to_node[[first, last]]
        waiting += _divide(points, below, below[first], below[last])
    return tree


def _divide(points: np.ndarray, group: np.ndarray, left: int, right: int) -> list[tuple[int, np.ndarray]]:
    """The rest of the group follows the more similar child."""
    rest = group[(group != left) & (group != right)]
    to_left, to_right = similarity(points[[left, right]], points[rest])
    return [(left, rest[to_left >= to_right]), (right, rest[to_left < to_right])]


def _least_similar_pair(points: np.ndarray, threads: int | None) -> tuple[int, int]:
    def least(start: int, stop: int) -> tuple[float, int, int]:
        block = similarity(points[start:stop], points[start:])
        np.fill_diagonal(block, 2)
        row, column = divmod(int(block.argmin()), block.shape[1])
        return block[row, column], start + row, start + column

    return min(run_chunks(least, len(points), chunk_for(points), threads, "Growing the tree"))[1:]


def _usual_theta(points: np.ndarray, seed: int) -> float:
    sample = points[np.random.default_rng(seed).permutation(len(points))[:_SAMPLE]]
    pairs = similarity(sample, sample)[np.triu_indices(len(sample), 1)]
    return float(np.quantile(pairs, 1 - _NEIGHBOR_SHARE)) if len(pairs) else 1.0
