"""The paper's first step: the data nodes that each pattern node could take."""

from itertools import pairwise

import numpy as np
from scipy import sparse

from starlace.graphs import Graph
from starlace.kernels.jit import kernel
from starlace.matching.pattern import Pattern
from starlace.matching.ssmgnn.network import Network, node_classes


class CandidateFilter:
    """A candidate has the label, at least the degree, and a vector at least as large in every position.

    Data nodes go by codes, in order of label and then of falling degree. So a set of candidates is nearly a
    range, and its diagram small. `nodes` gives each code's position in the graph.
    """

    def __init__(self, graph: Graph, links: sparse.csr_array, network: Network) -> None:
        self.network = network
        labels = np.full(graph.node_count, -1) if graph.labels is None else graph.labels.values
        self.nodes = np.lexsort((-np.diff(links.indptr), labels))
        self.links = links[self.nodes][:, self.nodes]
        self.degrees = np.diff(self.links.indptr).astype(np.int64)
        self.classes = node_classes(graph, network.labels)[self.nodes]
        self.vectors = network.embed_graph(self.links, self.classes)
        names = [None, *(() if graph.labels is None else graph.labels.names)]
        starts = labels[self.nodes].searchsorted(np.arange(-1, len(names))).tolist()
        self.ranges = {  # by label: its codes, and its class
            name: (start, stop, int(self.classes[start]))
            for name, (start, stop) in zip(names, pairwise(starts), strict=True)
            if start < stop
        }

    def by_label_and_degree(self, pattern: Pattern, links: np.ndarray) -> list[np.ndarray]:
        return self._passing(self._ranges(pattern), links, np.zeros((len(links), 0), np.uint16))

    def by_network(self, pattern: Pattern, links: np.ndarray) -> list[np.ndarray]:
        ranges = self._ranges(pattern)
        if not all(ranges):
            return self.by_label_and_degree(pattern, links)
        classes = [[number for *_, number in own] for own in ranges]
        return self._passing(ranges, links, self.network.embed_pattern(links, classes))

    def _ranges(self, pattern: Pattern) -> list[list[tuple[int, int, int]]]:
        return [
            sorted({self.ranges[name] for name in node.labels or self.ranges if name in self.ranges})
            for node in pattern.nodes
        ]

    def _passing(
        self, ranges: list[list[tuple[int, int, int]]], links: np.ndarray, needs: np.ndarray
    ) -> list[np.ndarray]:
        spans = [(u, start, stop) for u, own in enumerate(ranges) for start, stop, _ in own]
        codes = np.empty(sum(stop - start for _, start, stop in spans), np.int64)
        ends = np.zeros(len(ranges) + 1, np.int64)
        _compare(
            self.degrees, self.vectors, np.array(spans, np.int64).reshape(-1, 3), links, needs, codes, ends
        )
        return [codes[start:stop] for start, stop in pairwise(ends.tolist())]


@kernel(_nrt=False)
def _compare(
    degrees: np.ndarray,
    vectors: np.ndarray,
    spans: np.ndarray,
    links: np.ndarray,
    needs: np.ndarray,
    codes: np.ndarray,
    ends: np.ndarray,
) -> None:
    """List the codes that pass in each span of (pattern node, start, stop), and where each node's end."""
    count = 0
    for span in range(len(spans)):
        u, code, stop, degree = spans[span, 0], spans[span, 1], spans[span, 2], 0
        for w in range(len(links)):
            degree += links[u, w]
        while code < stop and degrees[code] >= degree:
            short, vector, need = False, vectors[code], needs[u]
            for i in range(len(need)):
                short |= vector[i] < need[i]
            codes[count] = code
            count, code = count + (not short), code + 1
        for later in range(u + 1, len(ends)):
            ends[later] = count
