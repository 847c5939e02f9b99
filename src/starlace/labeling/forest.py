"""Extremely randomised trees, each grown on a random part of the labels.

A cut is drawn between two rows of different classes, and the best of a few by Gini impurity is kept.
A leaf that is left mixed names the class of one of its rows, so the trees' votes still average to its shares.
"""

from typing import NamedTuple, Self

import numpy as np

from starlace.kernels.jit import kernel, step

TREES = 64
_MOST_BAGGED = 0.7  # of a class's labels, in one tree
_BAG = 3000  # labels in one tree, shared equally among the classes that can fill their share
_TRIES = 4  # cuts compared at a node
_SMALLEST = 4  # rows in a node that is cut
_MENU = 1024


class Forest(NamedTuple):
    """All trees' nodes. Tree i starts at `roots[i]`, and a node's children come after it."""

    roots: np.ndarray
    dimensions: np.ndarray  # that a node cuts, or -1 at a leaf
    cuts: np.ndarray
    children: np.ndarray  # the child for low values, with the other next to it; at a leaf, the class

    @classmethod
    def grow(
        cls, points: np.ndarray, codes: np.ndarray, odds: np.ndarray, seed: int
    ) -> tuple[Self, np.ndarray]:
        """The forest, and whether each point is in each tree's bag. `odds` favours some dimensions."""
        sizes, random = np.bincount(codes), np.random.default_rng([seed, 20])
        menu = np.searchsorted(np.cumsum(odds + 1e-12), random.random(_MENU) * (odds + 1e-12).sum())
        shares = np.minimum(_MOST_BAGGED, _BAG / len(sizes) / np.maximum(sizes, 1))
        bags = random.random((len(codes), TREES), np.float32) < shares[codes, None]
        bags[0] |= ~bags.any(axis=0)
        members, bounds = bags.T.nonzero()[1], np.concatenate([[0], bags.sum(axis=0).cumsum()])
        room = 2 * len(members)
        forest = cls(
            np.empty(TREES, np.int32),
            np.empty(room, np.int32),
            np.zeros(room, np.float32),
            np.empty(room, np.int32),
        )
        count = _grow(
            np.ascontiguousarray(points.T, np.float32),
            codes.astype(np.int32),
            np.minimum(menu, len(odds) - 1),
            np.ascontiguousarray(members),
            bounds,
            np.empty((room, 2), np.int64),
            np.zeros((2, len(sizes)), np.int64),
            *forest,
        )
        return cls(forest.roots, *(part[:count].copy() for part in forest[1:])), bags

    def votes(self, points: np.ndarray, classes: int, barred: np.ndarray | None = None) -> np.ndarray:
        """Each class's share of the trees, leaving out those that are `barred` for a point."""
        votes = np.zeros((len(points), classes), np.float32)
        barred = np.zeros((len(self.roots), len(points)), bool) if barred is None else barred.T
        rows, nodes = np.empty((2, len(points)), np.uint32)
        _vote(
            np.ascontiguousarray(points, np.float32), np.ascontiguousarray(barred), *self, rows, nodes, votes
        )
        return votes / np.maximum(votes.sum(axis=1, keepdims=True), 1)

    def is_whole(self, width: int, classes: int) -> bool:
        """Whether every walk stays in range and ends, which the kernel does not check."""
        count, leaves = len(self.cuts), self.dimensions < 0
        shaped = [part.ndim == 1 and part.dtype == kind for part, kind in zip(self, "iifi", strict=True)]
        return bool(
            all(shaped)
            and len(self.dimensions) == len(self.children) == count
            and ((self.roots >= 0) & (self.roots < count)).all()
            and (self.dimensions < width).all()
            and (self.children >= np.where(leaves, 0, np.arange(count) + 1)).all()
            and (self.children < np.where(leaves, classes, count - 1)).all()
        )


@kernel
def _grow(
    columns: np.ndarray,
    codes: np.ndarray,
    menu: np.ndarray,
    members: np.ndarray,
    bounds: np.ndarray,
    spans: np.ndarray,
    tallies: np.ndarray,
    roots: np.ndarray,
    dimensions: np.ndarray,
    cuts: np.ndarray,
    children: np.ndarray,
) -> int:
    count = 0
    for tree in range(len(roots)):
        roots[tree], spans[count, 0], spans[count, 1] = count, bounds[tree], bounds[tree + 1]
        node, count = count, count + 1
        while node < count:
            start, stop = spans[node, 0], spans[node, 1]
            dimension, cut = _best_cut(columns, codes, menu, members, start, stop, tallies, node)
            dimensions[node], cuts[node] = dimension, cut
            if dimension < 0:
                children[node] = codes[members[start + _draw(node, 0, stop - start)]]
            else:
                middle = start
                for place in range(start, stop):
                    member = members[place]
                    members[place], members[middle] = members[middle], member
                    middle += columns[dimension, member] <= cut
                spans[count, 0], spans[count, 1] = start, middle
                spans[count + 1, 0], spans[count + 1, 1] = middle, stop
                children[node], count = count, count + 2
            node += 1
    return count


@step
def _best_cut(
    columns: np.ndarray,
    codes: np.ndarray,
    menu: np.ndarray,
    members: np.ndarray,
    start: int,
    stop: int,
    tallies: np.ndarray,
    node: int,
) -> tuple[int, np.float32]:
    """A dimension and a cut that leaves rows on both sides, or the dimension -1."""
    size, best, best_cut, best_purity, tried = stop - start, -1, np.float32(0), 0.0, 0
    for attempt in range(8 * _TRIES if size >= _SMALLEST else 0):
        one = members[start + _draw(node, 4 * attempt + 1, size)]
        place, left = start + _draw(node, 4 * attempt + 2, size), size
        while left and codes[members[place]] == codes[one]:
            place, left = place + 1 if place + 1 < stop else start, left - 1
        if not left:
            break
        dimension = menu[_draw(node, 4 * attempt + 3, len(menu))]
        a, b = columns[dimension, one], columns[dimension, members[place]]
        cut = np.float32(min(a, b) + abs(a - b) * _draw(node, 4 * attempt + 4, 1024) / 1024)
        if cut < max(a, b):
            tallies[:] = 0
            for place in range(start, stop):
                tallies[np.int64(columns[dimension, members[place]] > cut), codes[members[place]]] += 1
            purity = _purity(tallies, 0) + _purity(tallies, 1)
            if purity > best_purity:
                best, best_cut, best_purity = dimension, cut, purity
            tried += 1
            if tried == _TRIES:
                break
    return best, best_cut


@step
def _purity(tallies: np.ndarray, side: int) -> float:
    total = squares = 0
    for code in range(tallies.shape[1]):
        total, squares = total + tallies[side, code], squares + tallies[side, code] ** 2
    return squares / total


@step
def _draw(node: int, turn: int, limit: int) -> int:
    """A number below `limit` that looks random, by SplitMix64's mixing of the other two."""
    bits = np.uint64(node * 1024 + turn + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(((bits >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))  # type: ignore[return-value]


@kernel
def _vote(
    points: np.ndarray,
    barred: np.ndarray,
    roots: np.ndarray,
    dimensions: np.ndarray,
    cuts: np.ndarray,
    children: np.ndarray,
    rows: np.ndarray,
    nodes: np.ndarray,
    votes: np.ndarray,
) -> None:
    """All rows go down a tree a level at a time, so that no branch hangs on a row's values."""
    for tree in range(len(roots)):
        walking = 0
        for row in range(len(points)):
            rows[walking], nodes[walking] = row, roots[tree]
            walking += not barred[tree, row]
        if dimensions[roots[tree]] < 0:
            for place in range(walking):
                votes[rows[place], children[roots[tree]]] += 1
            continue
        while walking:
            count, walking = walking, 0
            for place in range(count):
                row, node = rows[place], nodes[place]
                node = np.uint32(children[node] + (points[row, np.uint32(dimensions[node])] > cuts[node]))
                inner = dimensions[node] >= 0
                votes[row, np.uint32(children[node] * (not inner))] += np.float32(not inner)
                rows[np.uint32(walking)], nodes[np.uint32(walking)] = row, node
                walking += inner
