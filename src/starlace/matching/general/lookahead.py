"""Skips the candidates of a node that have no neighbour in a waiting neighbour's domain.

Assigning each one would show that too, but stamping the neighbours of the whole domain once is often far
cheaper. On a cycle this makes the search meet itself in the middle.
"""

from typing import Any

import numpy as np

from starlace.kernels.bits import lowest, without_lowest
from starlace.kernels.jit import step
from starlace.matching.general.domains import reasons
from starlace.matching.general.state import NEAR, ROW, Shape, Stack

_ASSIGNMENT = 48  # the cost of trying a candidate, in stamps


@step
def look_ahead(shape: Shape, stack: Stack, frame: Any, depth: int, waiting: int) -> None:
    """Give a new frame the stamp that its candidates must bear, if that has come to be worth the cost."""
    u, w, size, others = frame.node, -1, 1 << 62, shape.nodes[frame.node].neighbors & waiting
    while others:
        domain = stack.domains[depth, lowest(others)]
        if domain.place == ROW and domain.stop - domain.start < size:
            w, size = lowest(others), domain.stop - domain.start
        others = without_lowest(others)
    frame.stamp = -1
    if w < 0:
        return
    domain, near, wish = stack.domains[depth, w], stack.stamped[NEAR], stack.wishes[u]
    if near.node != u or not _is_stamped(near, domain):
        if wish.owner != domain.serial:
            wish.owner, wish.rent, wish.price = domain.serial, 0, 4 * size
        wish.rent += _ASSIGNMENT * (frame.stop - frame.cursor)
        if wish.rent < wish.price:
            return
        wish.price = _price(shape, domain, shape.relation[w, u])
        if wish.rent < wish.price:
            return
        wish.rent = 0
        near.owner, near.start, near.stop, near.node, near.source = (
            domain.serial,
            domain.start,
            domain.stop,
            u,
            w,
        )
        near.stamp = stack.head[0].serial = stack.head[0].serial + 1
        stack.head[0].work += wish.price
        _stamp(shape, stack.near, domain, w, shape.relation[w, u], near.stamp)
    frame.stamp = near.stamp
    frame.conflict |= reasons(shape.nodes, w)


@step
def _is_stamped(near: Any, domain: Any) -> bool:
    return near.owner == domain.serial and near.start == domain.start and near.stop == domain.stop


@step
def can_relay(shape: Shape, stack: Stack, frame: Any) -> bool:
    """Whether stamps that a deeper frame has set, for a neighbour of this frame's node, hold here too."""
    near, depth = stack.stamped[NEAR], stack.head[0].depth
    waiting = ~frame.assigned & ~(1 << frame.node)
    if not (shape.nodes[frame.node].neighbors & waiting) >> near.node & waiting >> near.source & 1:
        return False
    if not near.stamp or not _is_stamped(near, stack.domains[depth, near.source]):
        return False
    frame.conflict |= reasons(shape.nodes, near.source)
    return True


@step
def has_stamped_neighbor(shape: Shape, stack: Stack, u: int, x: Any) -> bool:
    near = stack.stamped[NEAR]
    r, stamp = np.uint64(shape.relation[u, near.node]), near.stamp
    stack.head[0].work += 16 + shape.offsets[r, x + 1] - shape.offsets[r, x]
    for i in range(shape.offsets[r, x], shape.offsets[r, x + 1]):
        if stack.near[np.uint32(shape.neighbors[np.uint64(i)])] == stamp:
            return True
    return False


@step
def _price(shape: Shape, domain: Any, r: int) -> int:
    price = 0
    for i in range(domain.start, domain.stop):
        y = np.uint32(shape.neighbors[np.uint64(i)])
        price += 4 + shape.offsets[r, y + 1] - shape.offsets[r, y]
    return price


@step
def _stamp(shape: Shape, near: np.ndarray, domain: Any, w: int, r: int, stamp: int) -> None:
    for i in range(domain.start, domain.stop):
        y = np.uint32(shape.neighbors[np.uint64(i)])
        if shape.allowed[y] >> w & 1:
            for j in range(shape.offsets[r, y], shape.offsets[r, y + 1]):
                near[np.uint32(shape.neighbors[np.uint64(j)])] = stamp
