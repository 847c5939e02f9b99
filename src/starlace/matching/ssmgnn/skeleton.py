"""Graphs and patterns as the paper sees them: undirected, without loops, parallel edges or attributes.

Every match is also a match of the skeletons, so what is safe for skeletons is safe for all options.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from starlace.graphs import Graph
from starlace.kernels.jit import kernel


class Sketch(NamedTuple):
    """A pattern. `offsets` say where each node's `neighbors` start, and `starts` where its `labels` do."""

    masks: np.ndarray  # of each node's neighbours
    offsets: np.ndarray
    neighbors: np.ndarray
    starts: np.ndarray
    labels: np.ndarray  # those that it may take


def graph_skeleton(graph: Graph) -> sparse.csr_array:
    return skeleton(graph.node_count, graph.sources, graph.targets)


@kernel
def pattern_links(
    size: int, sources: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The first three fields of a `Sketch`."""
    masks, offsets, neighbors = (
        np.zeros(size, np.int64),
        np.zeros(size + 1, np.int64),
        np.empty(size**2, np.int64),
    )
    for e in range(len(sources)):
        masks[sources[e]] |= (sources[e] != targets[e]) << targets[e]
        masks[targets[e]] |= (sources[e] != targets[e]) << sources[e]
    count = 0
    for u in range(size):
        for w in range(size):
            neighbors[count] = w
            count += masks[u] >> w & 1
        offsets[u + 1] = count
    return masks, offsets, neighbors[:count]


def skeleton(node_count: int, sources: np.ndarray, targets: np.ndarray) -> sparse.csr_array:
    """The symmetric boolean matrix of which different nodes are joined."""
    apart = sources != targets
    one_way = sparse.csr_array((apart[apart], (sources[apart], targets[apart])), (node_count, node_count))
    return one_way + one_way.T


def arcs_of(links: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Both directions of every link, in the order of the matrix's entries."""
    return np.repeat(np.arange(links.shape[0]), np.diff(links.indptr)), links.indices
