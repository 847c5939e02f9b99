"""The paper's second step: the order in which pattern nodes are matched."""

from collections.abc import Sequence

import numpy as np

Layers = list[list[int]]


def matching_order(links: np.ndarray, candidate_counts: Sequence[int]) -> list[Layers]:
    """The breadth-first layers of each component of the pattern, in the order of matching.

    A root has the highest degree / candidates. Within a layer, the next node has the highest sum of that
    ratio and its number of neighbours already ordered. Ties go to the node written first.
    """
    ratio = links.sum(axis=1) / np.maximum(candidate_counts, 1)
    ordered = np.zeros(len(links), bool)
    ordered_neighbors = np.zeros(len(links))
    components: list[Layers] = []
    while not ordered.all():
        waiting = np.flatnonzero(~ordered & (ordered_neighbors > 0)).tolist()
        if not waiting:
            waiting = [int(np.argmax(np.where(ordered, -1, ratio)))]
            components.append([])
        components[-1].append([])
        while waiting:
            node = waiting.pop(int(np.argmax((ratio + ordered_neighbors)[waiting])))
            components[-1][-1].append(node)
            ordered[node] = True
            ordered_neighbors += links[node]
    return components
