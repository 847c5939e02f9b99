"""Making every node reachable. Both kernels do a bounded amount of work and say where to go on from."""

import numpy as np

from starlace.kernels.jit import kernel, step

_BUDGET = 1 << 17  # nodes expanded in one call


@kernel(_nrt=False)
def flood(edges: np.ndarray, reached: np.ndarray, queue: np.ndarray, head: int, tail: int) -> tuple[int, int]:
    """Mark what `queue[head:tail]` leads to, breadth first, and return the new head and tail."""
    stop = head + _BUDGET
    while head < min(tail, stop):
        for slot in range(edges.shape[1]):
            node = edges[queue[head], slot]
            if not reached[node]:
                reached[node], queue[tail] = True, node
                tail += 1
        head += 1
    return head, tail


@kernel(_nrt=False)
def attach(
    edges: np.ndarray,
    degree: int,
    lost: np.ndarray,
    hosts: np.ndarray,
    reached: np.ndarray,
    queue: np.ndarray,
    place: int,
    head: int,
    tail: int,
) -> tuple[int, int, int]:
    """Give each `lost` node from `place` on an edge from the first of its `hosts` that has room.

    If they are all full, the node is spliced into the last edge of the nearest, so nothing reached is cut
    off.
    """
    stop = head + _BUDGET
    head, tail = flood(edges, reached, queue, head, tail)
    while place < len(lost) and head == tail and head < stop:
        node = lost[place]
        if not reached[node]:
            host = hosts[place, 0]
            for other in hosts[place]:
                if other != node and edges[other, degree - 1] == other:
                    host = other
                    break
            displaced = _add_edge(edges[host], degree, host, node)
            if displaced != host:
                _add_edge(edges[node], degree, node, displaced)
            reached[node], queue[tail] = True, node
            head, tail = flood(edges, reached, queue, head, tail + 1)
        place += 1
    return place, head, tail


@step(_nrt=False)
def _add_edge(own: np.ndarray, degree: int, source: int, target: int) -> int:
    """Put `target` in the first free slot, or else the last, and return what was there."""
    slot = 0
    while slot < degree - 1 and own[slot] != source and own[slot] != target:
        slot += 1
    displaced, own[slot] = own[slot], target
    return displaced
