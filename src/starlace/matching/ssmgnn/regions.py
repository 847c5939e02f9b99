"""The paper's third step: candidate regions, grown together as one diagram.

R(Z, X, Y) holds where the region around the root candidate Z has an edge from X to Y. The paper's text keeps
a set of visited nodes. This does not: a data node may serve in several layers, and matches would be lost.
"""

from collections.abc import Generator, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from starlace.matching.ssmgnn.diagrams import Diagram, Space, TooLarge, X, Y, Z
from starlace.matching.ssmgnn.operations import FALSE, TRUE
from starlace.matching.ssmgnn.order import Layers
from starlace.matching.ssmgnn.skeleton import arcs_of

# The nodes that may be made in growing one diagram of several regions. The first is kept small, since a
# search with a limit may need no other, and each next one may have twice as many.
FIRST_NODES, MOST_NODES = 25_000, 500_000
_PARTS = 4


class Step(NamedTuple):
    """What it takes to add one layer of the pattern."""

    candidates: list[Diagram]  # over Y, for each pattern node of the layer
    entering: Diagram  # over X and Y: pairs that could stand for a pattern edge from the layer before
    inner: Diagram  # and for a pattern edge within the layer


class SymbolicGraph:
    """E(X, Y). The rows of `links` are in the order of the nodes' codes."""

    def __init__(self, links: sparse.csr_array) -> None:
        space = Space((links.shape[0] - 1).bit_length())
        self.edges = space.relation(X, *arcs_of(links.sorted_indices()))
        self.bits, self.kept = space.bits, space.kept()
        self.idle: list[Space] = []

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"idle": []}

    def regions(
        self, neighbors: list[int], layers: Layers, candidates: list[np.ndarray]
    ) -> Iterator[tuple[Space, Diagram] | None]:
        """R(Z, X, Y): one diagram, or several if one would be too large. None comes between slow steps.

        A diagram lasts until the next is asked for.
        """
        try:
            space = self.idle.pop()
        except IndexError:
            space = Space(self.bits, self.kept)
        try:
            steps = _steps(space, neighbors, layers, candidates)
            waiting, size, room = [candidates[layers[0][0]]], space.size, FIRST_NODES
            while waiting:
                roots = waiting.pop()
                space.limit = size + min(room, MOST_NODES) if len(roots) > 1 else None
                try:
                    diagram = yield from self._grow(space, roots, steps)
                except TooLarge:
                    waiting += np.array_split(roots, min(len(roots), _PARTS))
                else:
                    space.limit, room = None, min(2 * room, MOST_NODES)
                    yield space, diagram
                if waiting:
                    space.cut_to(size)
        finally:
            space.limit = None
            space.cut_to(space.base)
            self.idle.append(space)

    def _grow(self, space: Space, roots: np.ndarray, steps: list[Step]) -> Generator[None, None, Diagram]:
        frontier, anywhere = space.relation(Z, roots, roots), space.relation(X, roots)
        regions, alive = [], TRUE

        def edges_on(pairs: Diagram) -> Diagram:
            """From each region's frontier. E is first cut down to the nodes that are `anywhere` on one."""
            return space.both(frontier, space.both(space.both(anywhere, pairs), self.edges))

        for step in steps:
            regions.append(edges_on(step.entering))
            reached = space.exists(X, regions[-1])
            # The region check, for all regions at once: each pattern node needs a candidate in its layer.
            for candidates in step.candidates:
                alive = space.both(alive, space.exists(Y, space.both(reached, candidates)))
            reached = space.both(reached, alive)
            if step.inner or step is not steps[-1]:
                frontier, anywhere = space.y_as_x(reached), space.y_as_x(space.exists(Z, reached))
            if step.inner:
                regions.append(space.both(edges_on(step.inner), reached))
            yield
        return space.union(space.both(edges, alive) for edges in regions)


def _steps(space: Space, neighbors: list[int], layers: Layers, candidates: list[np.ndarray]) -> list[Step]:
    """Join the pattern's edges with C(X, Y), which says that Y is a candidate for X."""
    owners = np.arange(len(candidates)).repeat([*map(len, candidates)])
    relation = space.relation(X, owners, np.concatenate(candidates))
    of = [space.at(relation, X, node) for node in range(len(candidates))]

    def pairs(upper: list[int], lower: list[int]) -> Diagram:
        ends = ((u, space.union(of[w] for w in lower if neighbors[u] >> w & 1)) for u in upper)
        return space.union(space.both(space.y_as_x(of[u]), others) for u, others in ends if others != FALSE)

    return [
        Step([of[node] for node in layer], pairs(above, layer), pairs(layer, layer))
        for above, layer in pairwise(layers)
    ]
