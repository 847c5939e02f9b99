"""The paper's second step: the order in which pattern nodes are matched."""

import numpy as np

from starlace.kernels.bits import lowest, popcount, without_lowest
from starlace.kernels.jit import kernel


@kernel
def matching_order(neighbors: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The order, and the masks of the breadth-first layers of its first component.

    `neighbors` has a mask for each node, and `ends` the running total of their candidates, from 0. A root has
    the highest degree / candidates. Within a layer, the next node has the highest sum of that ratio and its
    number of neighbours already ordered. Ties go to the node written first.
    """
    size = len(neighbors)
    order, layers = np.empty(size, np.int64), np.empty(size, np.int64)
    ordered = reached = waiting = layer_count = roots = 0
    for place in range(size):
        if not waiting:
            waiting = layers[layer_count] = reached & ~ordered
            roots += not waiting
            layer_count += roots == 1
        best, best_score, rest = 0, -1.0, waiting if waiting else ~ordered & ~(-2 << size - 1)
        while rest:
            u, rest = lowest(rest), without_lowest(rest)
            score = popcount(neighbors[u]) / max(ends[u + 1] - ends[u], 1) + popcount(neighbors[u] & ordered)
            if score > best_score:
                best, best_score = u, score
        order[place] = best
        ordered, reached, waiting = ordered | 1 << best, reached | neighbors[best], waiting & ~(1 << best)
    layers[0] = 1 << order[0]
    return order, layers[:layer_count]
