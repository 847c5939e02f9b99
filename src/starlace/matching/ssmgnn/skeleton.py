"""Graphs and patterns as the paper sees them: undirected, without loops, parallel edges or attributes.

Every match is also a match of the skeletons, so what is safe for skeletons is safe for all options.
"""

import numpy as np
from scipy import sparse

from starlace.graphs import Graph
from starlace.matching.pattern import Pattern


def graph_skeleton(graph: Graph) -> sparse.csr_array:
    return skeleton(graph.node_count, graph.sources, graph.targets)


def pattern_skeleton(pattern: Pattern) -> np.ndarray:
    """A dense matrix, since patterns are small."""
    links = np.zeros((len(pattern.nodes),) * 2, bool)
    for edge in pattern.edges:
        links[edge.source, edge.target] = links[edge.target, edge.source] = edge.source != edge.target
    return links


def skeleton(node_count: int, sources: np.ndarray, targets: np.ndarray) -> sparse.csr_array:
    """The symmetric boolean matrix of which different nodes are joined."""
    apart = sources != targets
    one_way = sparse.csr_array((apart[apart], (sources[apart], targets[apart])), (node_count, node_count))
    return one_way + one_way.T


def arcs_of(links: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Both directions of every link, in the order of the matrix's entries."""
    return np.repeat(np.arange(links.shape[0]), np.diff(links.indptr)), links.indices
