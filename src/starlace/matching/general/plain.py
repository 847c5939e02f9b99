"""A short way to the plan for a plain pattern in a fixed order. The long way outlasts most searches."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from starlace.kernels.jit import kernel
from starlace.matching.adjacency import EITHER, Adjacency
from starlace.matching.general.filters import Filters
from starlace.matching.general.joint import NO_CONDITIONS
from starlace.matching.general.plan import Plan
from starlace.matching.general.state import NODE
from starlace.matching.query import Query


class PlainPlan(Plan):
    """Its regions must test the labels. The query is made only if the reader of the matches needs it."""

    def __init__(
        self,
        adjacency: Adjacency,
        labels: np.ndarray,
        neighbors: np.ndarray,
        order: np.ndarray,
        make_query: Callable[[], Query],
    ) -> None:
        self.adjacency, self.size, self.make_query = adjacency, len(labels), make_query
        self.conditions, self.checked, self.divisor = NO_CONDITIONS, 0, 1
        self.ranges = adjacency.label_bounds[labels].tolist()
        self.sizes = [high - low for low, high in self.ranges]
        nodes, relation = np.zeros(self.size, NODE), np.empty((self.size, self.size), np.int64)
        starts = _describe(labels, neighbors, order, nodes, relation)
        self.starts = [u for u in order.tolist() if starts >> u & 1]
        self.shape = self._shape(nodes, relation, adjacency.rows, np.full(adjacency.size, -1), plain=True)

    @cached_property
    def query(self) -> Query:  # type: ignore[override]
        return self.make_query()

    @cached_property
    def filters(self) -> Filters:  # type: ignore[override]
        return Filters(self.adjacency, self.query)


@kernel(_nrt=False)
def _describe(
    labels: np.ndarray, neighbors: np.ndarray, order: np.ndarray, nodes: np.ndarray, relation: np.ndarray
) -> int:
    """Fill in `nodes` and `relation`, and give the mask of the starts."""
    ordered = starts = 0
    for place, u in enumerate(order):
        node = nodes[u]
        node.neighbors, node.successor = neighbors[u], order[place + 1] if place + 1 < len(order) else -1
        for w in order:
            relation[u, w] = EITHER if neighbors[u] >> w & 1 else -1
            node.rivals |= (labels[u] == labels[w]) << w
            node.twins |= (not (neighbors[u] ^ neighbors[w]) & ~(1 << u | 1 << w)) << w & node.rivals
        starts, ordered = starts | (not neighbors[u] & ordered) << u, ordered | 1 << u
    return starts
