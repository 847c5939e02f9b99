"""The steps of SSMGNN in order. `Matcher` backtracks inside the regions that they give."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from starlace.errors import InputError
from starlace.graphs import Graph
from starlace.matching.pattern import Pattern
from starlace.matching.plain import Plain
from starlace.matching.ssmgnn.candidates import CandidateFilter
from starlace.matching.ssmgnn.network import Network
from starlace.matching.ssmgnn.order import matching_order
from starlace.matching.ssmgnn.regions import Prepared, SymbolicGraph, mark_regions
from starlace.matching.ssmgnn.skeleton import Sketch, graph_skeleton, pattern_links
from starlace.matching.ssmgnn.training import train

MAX_NODES, MAX_EDGES = 100_000, 1_000_000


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

    def regions(self, pattern: Pattern) -> "Regions":
        return self._regions(self.filter.sketch(pattern))

    def plain_regions(self, pattern: Plain) -> "Regions | None":
        """None if the pattern has a loop, parallel edges, or a node without a label."""
        labels = pattern.names[pattern.labels]
        masks, offsets, neighbors = pattern_links(len(labels), pattern.sources, pattern.targets)
        if len(neighbors) != 2 * len(pattern.sources) or -1 in labels.tolist():
            return None
        return self._regions(Sketch(masks, offsets, neighbors, np.arange(len(offsets)), labels))

    def _regions(self, sketch: Sketch) -> "Regions":
        codes, ends = self.filter.by_network(sketch)
        return Regions(self, Prepared(sketch.masks, codes, ends, *matching_order(sketch.masks, ends)))


@dataclass
class Regions:
    """For each diagram, the mask of the pattern nodes that each data node may take. None is a chance to stop.

    Each match is in one of them. One mask serves all the regions of a diagram, since a search follows edges
    from candidate to candidate, layer by layer, and so never leaves its root's region.
    """

    method: Ssmgnn
    plan: Prepared

    def __iter__(self) -> Iterator[np.ndarray | None]:
        _, codes, ends, order, layers = self.plan
        nodes = self.method.filter.nodes
        if len(order) <= len(nodes) and len(set(ends.tolist())) == len(ends):  # no node lacks candidates
            for found in self.method.symbolic.regions(self.plan):
                yield found and found[0].run(
                    mark_regions, found[0].bits, found[1], codes, ends, layers, nodes
                )
