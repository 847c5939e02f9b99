"""The paper's second step: the order in which pattern nodes are matched."""

from collections.abc import Sequence

Layers = list[list[int]]


def matching_order(neighbors: Sequence[int], candidate_counts: Sequence[int]) -> list[Layers]:
    """The breadth-first layers of each component of the pattern, in the order of matching.

    `neighbors` has a mask for each node. A root has the highest degree / candidates. Within a layer, the next
    node has the highest sum of that ratio and its number of neighbours already ordered. Ties go to the node
    written first.
    """
    ratio = [
        mask.bit_count() / max(count, 1) for mask, count in zip(neighbors, candidate_counts, strict=True)
    ]
    left, ordered = list(range(len(neighbors))), 0
    components: list[Layers] = []
    while left:
        waiting = [node for node in left if neighbors[node] & ordered]
        if not waiting:
            waiting = [max(left, key=ratio.__getitem__)]
            components.append([])
        components[-1].append([])
        while waiting:
            scores = [ratio[node] + (neighbors[node] & ordered).bit_count() for node in waiting]
            node = waiting.pop(scores.index(max(scores)))
            components[-1][-1].append(node)
            left.remove(node)
            ordered |= 1 << node
    return components
