"""The steps of SSMGNN in order. `Matcher` backtracks inside the regions that they give."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from starlace.errors import InputError
from starlace.graphs import Graph
from starlace.matching.masks import signed
from starlace.matching.pattern import Pattern
from starlace.matching.ssmgnn.candidates import CandidateFilter
from starlace.matching.ssmgnn.diagrams import Diagram, Space, X, Y, Z
from starlace.matching.ssmgnn.network import Network
from starlace.matching.ssmgnn.order import Layers, matching_order
from starlace.matching.ssmgnn.regions import SymbolicGraph
from starlace.matching.ssmgnn.skeleton import graph_skeleton, pattern_skeleton
from starlace.matching.ssmgnn.training import train

MAX_NODES, MAX_EDGES = 100_000, 1_000_000
_BITS = np.uint64(1) << np.arange(64, dtype=np.uint64)


class Prepared(NamedTuple):
    neighbors: list[int]  # for each pattern node, a mask
    candidates: list[np.ndarray]  # and its sorted codes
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
        self.filter = CandidateFilter(
            graph, graph_skeleton(graph), train(graph) if network is None else network
        )
        self.symbolic = SymbolicGraph(self.filter.links)

    def plan(self, pattern: Pattern) -> Prepared:
        links = pattern_skeleton(pattern)
        candidates, neighbors = self.filter.by_network(pattern, links), (links @ _BITS[: len(links)]).tolist()
        return Prepared(neighbors, candidates, matching_order(neighbors, [*map(len, candidates)]))

    def regions(self, pattern: Pattern) -> tuple[list[int], Iterator[np.ndarray | None]]:
        """The matching order, and for each diagram the mask of pattern nodes that each data node may take.

        Each match is in one of them. None is a chance to stop.
        """
        plan = self.plan(pattern)
        return [node for layers in plan.components for layer in layers for node in layer], self._regions(plan)

    def diagrams(self, plan: Prepared) -> Iterator[tuple[Space, Diagram] | None]:
        """R(Z, X, Y) for the root's component, which needs an edge. None is a chance to stop."""
        return self.symbolic.regions(plan.neighbors, plan.components[0], plan.candidates)

    def _regions(self, plan: Prepared) -> Iterator[np.ndarray | None]:
        """Regions bound the root's component. Other components keep all their candidates.

        One mask serves all the regions of a diagram, since a search follows edges from candidate to
        candidate, layer by layer, and so never leaves its root's region.
        """
        nodes, counts = self.filter.nodes, [*map(len, plan.candidates)]
        if len(counts) > len(nodes) or not all(counts):
            return
        allowed = np.zeros(len(nodes), np.int64)
        bits = _BITS[: len(counts)].view(np.int64).repeat(counts)
        np.add.at(allowed, nodes[np.concatenate(plan.candidates)], bits)
        if not any(plan.neighbors):
            yield allowed
            return
        root, *others = (1 << node for layer in plan.components[0] for node in layer)
        for found in self.diagrams(plan):
            if found is None:
                yield None
                continue
            space, diagram = found
            inside = np.full(len(nodes), ~signed(root + sum(others)))
            inside[nodes[space.codes(space.exists(X, diagram, blocks=2), Y)]] = ~signed(root)
            inside[nodes[space.codes(space.exists(Y, diagram, blocks=2), Z)]] |= signed(root)
            yield allowed & inside
