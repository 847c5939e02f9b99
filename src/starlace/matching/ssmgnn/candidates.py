"""The paper's first step: the data nodes that each pattern node could take."""

import numpy as np
from scipy import sparse

from starlace.graphs import Graph
from starlace.matching.pattern import Pattern
from starlace.matching.ssmgnn.network import Network, node_classes


class CandidateFilter:
    """A candidate has the label, at least the degree, and a vector at least as large in every position."""

    def __init__(self, graph: Graph, links: sparse.csr_array, network: Network) -> None:
        self.network = network
        self.classes = node_classes(graph, network.labels)
        self.vectors = network.embed_graph(links, self.classes)
        self.degrees = np.diff(links.indptr)
        self.names = (
            {} if graph.labels is None else {name: code for code, name in enumerate(graph.labels.names)}
        )
        self.labels = np.full(graph.node_count, -1) if graph.labels is None else graph.labels.values

    def by_label_and_degree(self, pattern: Pattern, links: np.ndarray) -> list[np.ndarray]:
        found = []
        for node, degree in zip(pattern.nodes, links.sum(axis=1), strict=True):
            fits = self.degrees >= degree
            if node.labels:
                fits &= np.any([self.labels == self.names.get(name, -2) for name in node.labels], axis=0)
            found.append(np.flatnonzero(fits))
        return found

    def embed(self, links: np.ndarray, candidates: list[np.ndarray]) -> np.ndarray:
        """The pattern's vectors. Each of its nodes needs a candidate."""
        allowed = [np.flatnonzero(np.bincount(self.classes[nodes])) for nodes in candidates]
        return self.network.embed_pattern(links, allowed)

    def by_network(self, pattern: Pattern, links: np.ndarray) -> list[np.ndarray]:
        found = self.by_label_and_degree(pattern, links)
        if not all(map(len, found)):
            return found
        pairs = zip(found, self.embed(links, found), strict=True)
        return [nodes[(self.vectors[nodes] >= vector).all(axis=1)] for nodes, vector in pairs]
