"""The paper's first step: the data nodes that each pattern node could take."""

from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np
from scipy import sparse

from starlace.graphs import Graph
from starlace.kernels.jit import kernel
from starlace.matching.pattern import Pattern
from starlace.matching.ssmgnn.network import Network, label_classes
from starlace.matching.ssmgnn.skeleton import Sketch, pattern_links


class Candidates(NamedTuple):
    """The relation C. Those of pattern node u are the sorted `codes[ends[u] : ends[u + 1]]`."""

    codes: np.ndarray
    ends: np.ndarray


class CandidateFilter:
    """A candidate has the label, at least the degree, and a vector at least as large in every position.

    Data nodes go by codes, in order of label and then of falling degree. So a set of candidates is nearly a
    range, and its diagram small. `nodes` gives each code's position in the graph. Labels go by numbers, from
    1, and 0 stands for none.
    """

    def __init__(self, graph: Graph, links: sparse.csr_array, network: Network) -> None:
        self.network = network
        labels = np.zeros(graph.node_count, int) if graph.labels is None else graph.labels.values + 1
        names = () if graph.labels is None else graph.labels.names
        self.numbers = {name: number for number, name in enumerate(names, 1)}
        self.nodes = np.lexsort((-np.diff(links.indptr), labels))
        self.links = links[self.nodes][:, self.nodes]
        self.degrees = np.diff(self.links.indptr).astype(np.int64)
        self.label_starts = labels[self.nodes].searchsorted(np.arange(len(names) + 2))
        self.label_classes = np.roll(label_classes(names, network.labels), 1)
        self.classes = self.label_classes[labels[self.nodes]]
        self.vectors = network.embed_graph(self.links, self.classes)

    def sketch(self, pattern: Pattern) -> Sketch:
        numbers, present = self.numbers, np.diff(self.label_starts).nonzero()[0]
        labels = [
            sorted({numbers[name] for name in node.labels if name in numbers}) if node.labels else present
            for node in pattern.nodes
        ]
        ends = np.array([[edge.source for edge in pattern.edges], [edge.target for edge in pattern.edges]])
        starts = np.array([0, *accumulate(map(len, labels))])
        return Sketch(
            *pattern_links(len(labels), *ends.astype(np.int32)), starts, np.array([*chain(*labels)], np.int64)
        )

    def by_label_and_degree(self, sketch: Sketch) -> Candidates:
        return self._passing(sketch, np.zeros((len(sketch.masks), 0), np.uint16))

    def by_network(self, sketch: Sketch) -> Candidates:
        _, offsets, neighbors, starts, labels = sketch
        return self._passing(
            sketch, self.network.embed(offsets, neighbors, starts, self.label_classes[labels])
        )

    def _passing(self, sketch: Sketch, needs: np.ndarray) -> Candidates:
        _, offsets, _, starts, labels = sketch
        return Candidates(
            *_compare(self.degrees, self.vectors, self.label_starts, offsets, starts, labels, needs)
        )


@kernel
def _compare(
    degrees: np.ndarray,
    vectors: np.ndarray,
    label_starts: np.ndarray,
    offsets: np.ndarray,
    starts: np.ndarray,
    labels: np.ndarray,
    needs: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    room = count = 0
    for label in labels:
        room += label_starts[label + 1] - label_starts[label]
    codes, ends = np.empty(room, np.int64), np.zeros(len(starts), np.int64)
    for u in range(len(needs)):
        for i in range(starts[u], starts[u + 1]):
            for code in range(label_starts[labels[i]], label_starts[labels[i] + 1]):
                if degrees[code] < offsets[u + 1] - offsets[u]:
                    break
                short = False
                for position in range(np.uint64(needs.shape[1])):
                    short |= vectors[np.uint64(code), position] < needs[np.uint64(u), position]
                codes[count] = code
                count += not short
        ends[u + 1] = count
    return codes[:count], ends
