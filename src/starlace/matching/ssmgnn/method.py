"""The steps of SSMGNN in order. `Matcher` backtracks inside the regions that they give."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from oxidd.util import DDMemoryError

from starlace.errors import InputError
from starlace.graphs import Graph
from starlace.matching.pattern import Pattern
from starlace.matching.ssmgnn.candidates import CandidateFilter
from starlace.matching.ssmgnn.diagrams import Diagram
from starlace.matching.ssmgnn.network import Network
from starlace.matching.ssmgnn.order import Layers, matching_order
from starlace.matching.ssmgnn.regions import SymbolicGraph
from starlace.matching.ssmgnn.skeleton import graph_skeleton, pattern_skeleton
from starlace.matching.ssmgnn.training import train

MAX_NODES, MAX_EDGES = 100_000, 1_000_000
_GROWTH = 4  # of a store of diagrams that has run full

Region = list[np.ndarray]  # for each pattern node, its sorted candidates


class Prepared(NamedTuple):
    links: np.ndarray
    candidates: list[np.ndarray]
    components: list[Layers]


class Ssmgnn:
    """What is prepared once a graph: the nodes' vectors, and the edges as a diagram."""

    def __init__(self, graph: Graph, network: Network | None = None) -> None:
        if graph.node_count > MAX_NODES or graph.edge_count > MAX_EDGES:
            raise InputError(
                f'method="ssmgnn" takes up to {MAX_NODES:,} nodes and {MAX_EDGES:,} edges; this graph has '
                f"{graph.node_count:,} and {graph.edge_count:,}. Use the default method."
            )
        if network is not None and not isinstance(network, Network):
            raise InputError(f"network must come from train or Network.load; got {network!r:.60}.")
        self.links = graph_skeleton(graph)
        self.filter = CandidateFilter(graph, self.links, train(graph) if network is None else network)
        self.symbolic = SymbolicGraph(self.links, self.filter.labels)

    def __getstate__(self) -> dict[str, Any]:
        return {"links": self.links, "filter": self.filter}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, symbolic=SymbolicGraph(state["links"], state["filter"].labels))

    def plan(self, pattern: Pattern) -> Prepared:
        links = pattern_skeleton(pattern)
        candidates = [nodes.astype(np.int32) for nodes in self.filter.by_network(pattern, links)]
        return Prepared(links, candidates, matching_order(links, list(map(len, candidates))))

    def regions(self, pattern: Pattern) -> tuple[list[int], Iterator[Region | None]]:
        """The matching order, and regions that together hold each match once. None is a chance to stop."""
        plan = self.plan(pattern)
        return [node for layers in plan.components for layer in layers for node in layer], self._regions(plan)

    def diagrams(self, plan: Prepared) -> Iterator[Diagram | None]:
        """R(Z, X, Y) for the root's component, which needs an edge. None is a chance to stop."""
        return self.symbolic.regions(plan.links, plan.components[0], plan.candidates)

    def _members(self, plan: Prepared) -> Iterator[tuple[int, np.ndarray] | None]:
        """Each root with its region's nodes. A full store of diagrams is replaced by a larger one."""
        start, done = (plan.links, plan.components[0], plan.candidates), np.zeros(self.links.shape[0], bool)
        while True:
            symbolic = self.symbolic  # another search may replace it meanwhile
            try:
                for diagram in symbolic.regions(*start):
                    yield None
                    for root, members in () if diagram is None else symbolic.split(diagram):
                        if not done[root]:
                            done[root] = True
                            yield root, members
                return
            except DDMemoryError:
                if self.symbolic is symbolic:
                    self.symbolic = SymbolicGraph(self.links, self.filter.labels, _GROWTH * symbolic.growth)

    def _regions(self, plan: Prepared) -> Iterator[Region | None]:
        """Regions bound the root's component. Other components keep all their candidates."""
        if len(plan.candidates) > self.links.shape[0] or not all(map(len, plan.candidates)):
            return
        if not plan.links.any():
            yield plan.candidates
            return
        first, *others = (node for layer in plan.components[0] for node in layer)
        allowed = np.zeros((len(others), self.links.shape[0]), bool)
        for row, node in zip(allowed, others, strict=True):
            row[plan.candidates[node]] = True
        for found in self._members(plan):
            if found is None:
                yield None
                continue
            root, members = found
            region = list(plan.candidates)
            region[first] = np.array([root], np.int32)
            for node, inside in zip(others, allowed[:, members], strict=True):
                region[node] = members[inside]
            yield region
