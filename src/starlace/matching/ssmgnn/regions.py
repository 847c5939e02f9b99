"""The paper's third step: candidate regions, grown together as one diagram.

R(Z, X, Y) holds where the region around the root candidate Z has an edge from X to Y. The paper's text keeps
a set of visited nodes. This does not: a data node may serve in several layers, and matches would be lost.
"""

from collections.abc import Generator, Iterator
from functools import reduce
from itertools import pairwise
from operator import or_
from typing import NamedTuple

import numpy as np
from scipy import sparse

from starlace.matching.ssmgnn.diagrams import Diagram, Space, X, Y, Z
from starlace.matching.ssmgnn.order import Layers
from starlace.matching.ssmgnn.skeleton import arcs_of

STEP_EDGES = 500_000  # in one layer of all the regions of a diagram
_PARTS = 4
_CACHE_A_LINK, _MAX_CACHE = 16, 1 << 20
_MIN_CAPACITY, _CAPACITY_A_LINK = 1 << 18, 16  # in nodes, which OxiDD reserves at the start
_GARBAGE, _GARBAGE_A_LINK = 1 << 21, 16


class Step(NamedTuple):
    """What it takes to add one layer of the pattern."""

    candidates: list[Diagram]  # over Y, for each pattern node of the layer
    entering: Diagram  # over X and Y: data edges that could stand for a pattern edge from the layer before
    inner: Diagram  # and for a pattern edge within the layer


class SymbolicGraph:
    """E(X, Y). Codes go by label, so that a set of candidates is nearly a range, and its diagram small."""

    def __init__(self, links: sparse.csr_array, labels: np.ndarray, growth: int = 1) -> None:
        self.nodes = np.lexsort((-np.diff(links.indptr), labels)).astype(np.int32)  # by code
        self.codes = np.argsort(self.nodes)  # by node
        self.growth = growth
        spare = 4 * min(_GARBAGE_A_LINK * links.nnz, _GARBAGE)  # collecting more often cost a fifth in time
        self.capacity = growth * (_MIN_CAPACITY + _CAPACITY_A_LINK * links.nnz + spare)
        self.space = Space(len(labels), self.capacity, min(_CACHE_A_LINK * (links.nnz + 64), _MAX_CACHE))
        self.edges = self.space.relation((X, Y), *(self.codes[end] for end in arcs_of(links)))
        self.live_nodes = 0

    def regions(
        self, links: np.ndarray, layers: Layers, candidates: list[np.ndarray]
    ) -> Iterator[Diagram | None]:
        """R(Z, X, Y): one diagram, or several if one would be too large. None comes between slow steps."""
        steps = []
        for step in self._steps(links, layers, candidates):
            steps.append(step)
            yield None
        waiting = [self.codes[candidates[layers[0][0]]]]
        while waiting:
            roots = waiting.pop()
            diagram = yield from self._grow(roots, steps)
            if diagram is None:
                waiting += np.array_split(roots, min(len(roots), _PARTS))
            else:
                yield diagram

    def split(self, regions: Diagram) -> Iterator[tuple[int, np.ndarray]]:
        """Each root that has a region, with the sorted nodes that the region's edges lead to."""
        space = self.space
        members = space.exists(X, regions)
        known: dict[Diagram, int] = {}
        for root in space.codes(space.exists(Y, members), Z, known).tolist():
            yield (
                int(self.nodes[root]),
                np.sort(self.nodes[space.codes(space.at(members, Z, root), Y, known)]),
            )

    def _steps(self, links: np.ndarray, layers: Layers, candidates: list[np.ndarray]) -> Iterator[Step]:
        """Join E with the pattern's edges and with C(X, Y), which says that Y is a candidate for X."""
        space = self.space
        members = [node for layer in layers for node in layer]
        owners = np.repeat(members, [len(candidates[node]) for node in members])
        relation = space.relation(
            (X, Y), owners, self.codes[np.concatenate([candidates[u] for u in members])]
        )
        of = {node: space.at(relation, X, node) for node in members}

        def edges_between(upper: list[int], lower: list[int]) -> Diagram:
            pairs = [space.y_as_x(of[u]) & self._union([of[w] for w in lower if links[u, w]]) for u in upper]
            return self._union(pairs) & self.edges

        for above, layer in pairwise(layers):
            yield Step([of[node] for node in layer], edges_between(above, layer), edges_between(layer, layer))

    def _grow(self, roots: np.ndarray, steps: list[Step]) -> Generator[None, None, Diagram | None]:
        """Return the regions of these roots, or None if a step would be too large."""
        self._collect_garbage()
        space = self.space
        frontier = space.relation((Z, X), roots, roots)
        regions, alive = space.false, space.true

        def too_large(edges: Diagram) -> bool:
            # Joining the frontier with edges is cheap, since it shares their diagram. What follows is not.
            return len(roots) > 1 and space.count(edges) > STEP_EDGES

        for step in steps:
            entering = frontier & step.entering
            if too_large(entering):
                return None
            reached = space.exists(X, entering)
            yield
            # The region check, for all regions at once: each pattern node needs a candidate in its layer.
            for candidates in step.candidates:
                alive &= space.exists(Y, reached, candidates)
            reached &= alive
            frontier = space.y_as_x(reached)
            inner = frontier & step.inner
            if too_large(inner):
                return None
            yield
            regions |= entering | (inner & reached)
            yield
        return regions & alive

    def _union(self, parts: list[Diagram]) -> Diagram:
        return reduce(or_, parts, self.space.false)

    def _collect_garbage(self) -> None:
        """OxiDD would wait until its whole capacity is in use."""
        allowed = self.live_nodes + min(_GARBAGE, self.capacity // 4)
        if self.space.manager.approx_num_inner_nodes() > allowed:
            self.space.manager.gc()
            self.live_nodes = self.space.manager.num_inner_nodes()
