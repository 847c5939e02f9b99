"""What the network trains on: subgraphs of the user's graph, each with nodes that it should not match."""

import random
from typing import NamedTuple

import numpy as np
from scipy import sparse

from starlace.matching.ssmgnn.skeleton import arcs_of, skeleton

_SIZES = (4, 8, 16, 32)
_STEPS_A_NODE = 5


class Part(NamedTuple):
    """A skeleton, and the class of each of its nodes."""

    links: sparse.csr_array
    classes: np.ndarray


class Batch(NamedTuple):
    """Many small patterns as one graph, and pairs that the filter by label and degree lets through."""

    patterns: Part
    pattern_nodes: np.ndarray
    data_nodes: np.ndarray


class Sampler:
    def __init__(self, data: Part, seed: int) -> None:
        self.data = data
        self.random = random.Random(seed)  # quicker than NumPy for one number at a time
        self.generator = np.random.default_rng(seed)
        self.neighbors = [row.tolist() for row in np.split(data.links.indices, data.links.indptr[1:-1])]
        self.starts = [node for node, row in enumerate(self.neighbors) if row]
        keys = self._keys(data.classes, np.diff(data.links.indptr))
        self.ranked = np.argsort(keys, kind="stable")
        self.keys = keys[self.ranked]

    def batch(self, node_count: int, pair_count: int) -> Batch:
        origins: list[int] = []
        ends: list[tuple[int, int]] = []
        while len(origins) < node_count:
            nodes, walked = self._walk(self.random.choice(_SIZES))
            ends += [(len(origins) + one, len(origins) + other) for one, other in walked]
            origins += nodes
        links = skeleton(len(origins), *np.array(ends).T)
        classes = self.data.classes[origins]
        # The nodes of the same class and at least the same degree are one run of `ranked`.
        first = np.searchsorted(self.keys, self._keys(classes, np.diff(links.indptr)))
        last = np.searchsorted(self.keys, self._keys(classes + 1, 0))
        chosen = self.generator.choice(len(origins), pair_count, p=(last - first) / (last - first).sum())
        rivals = self.ranked[self.generator.integers(first[chosen], last[chosen])]
        return Batch(Part(links, classes), chosen, rivals)

    def _walk(self, size: int) -> tuple[list[int], list[tuple[int, int]]]:
        """The nodes of a random walk, and either the edges walked or all edges between those nodes."""
        here = self.random.choice(self.starts)
        seen, ends = {here: 0}, []
        for _ in range(size * _STEPS_A_NODE):
            there = self.random.choice(self.neighbors[here])
            ends.append((seen[here], seen.setdefault(there, len(seen))))
            here = there
            if len(seen) == size:
                break
        if self.random.random() < 0.5:
            ends = [(seen[v], seen[w]) for v in seen for w in seen.keys() & self.neighbors[v]]
        return list(seen), ends

    def _keys(self, classes: np.ndarray, degrees: np.ndarray | int) -> np.ndarray:
        return classes * len(self.neighbors) + degrees


def bounded_part(data: Part, max_nodes: int, max_arcs: int, seed: int) -> Part:
    """The graph, or a part of it that is small enough to train on: the ends of random links, thinned."""
    if len(data.classes) <= max_nodes and data.links.nnz <= max_arcs:
        return data
    generator = np.random.default_rng(seed)
    drawn = generator.integers(0, max(data.links.nnz, 1), max_nodes // 2 if data.links.nnz else 0)
    nodes = np.unique([end[drawn] for end in arcs_of(data.links)])
    sources, targets = sparse.triu(data.links[nodes][:, nodes]).coords
    kept = generator.permutation(len(sources))[: max_arcs // 2]
    return Part(skeleton(len(nodes), sources[kept], targets[kept]), data.classes[nodes])
