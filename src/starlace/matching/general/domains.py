"""Forward checking: an assignment narrows the domains of the nodes that are tied to it."""

import numpy as np

from starlace.kernels.bits import lowest, popcount, without_lowest
from starlace.kernels.jit import step
from starlace.matching.general.intersect import intersect
from starlace.matching.general.state import ARENA, NOWHERE, ROW, Shape, Stack
from starlace.matching.runs import lower_bound

_LEAF = 2.0**40  # puts a node after all that can still narrow something


@step
def reasons(nodes: np.ndarray, w: int) -> int:
    """The nodes whose assignment narrows the domain of `w`."""
    return nodes[w].neighbors | nodes[w].above | nodes[w].below


@step
def _clipped(values: np.ndarray, start: int, stop: int, low: int, high: int) -> tuple[int, int]:
    if start < stop and values[start] < low:
        start = lower_bound(values, start, stop, low)
    if start < stop and values[stop - 1] >= high:
        stop = lower_bound(values, start, stop, high)
    return start, stop


@step
def narrow(shape: Shape, stack: Stack, depth: int, waiting: int) -> int:
    """Work out the next depth's domains for the `waiting` nodes. Gives a node left with none, or -1."""
    frame = stack.frames[depth]
    u, x, top = frame.node, frame.image, frame.arena_top
    node = shape.nodes[u]
    while waiting:
        w = lowest(waiting)
        waiting = without_lowest(waiting)
        stack.domains[depth + 1, w] = stack.domains[depth, w]
        domain = stack.domains[depth + 1, w]
        if (node.above | node.below) >> w & 1:
            if node.above >> w & 1:
                domain.low = x + 1 if x >= domain.low else domain.low
            elif x < domain.high:
                domain.high = x
            values = stack.arena if domain.place == ARENA else shape.neighbors
            domain.start, domain.stop = _clipped(values, domain.start, domain.stop, domain.low, domain.high)
        if node.neighbors >> w & 1:
            r = shape.relation[u, w]
            start, stop = shape.offsets[r, x], shape.offsets[r, x + 1]
            start, stop = _clipped(shape.neighbors, start, stop, domain.low, domain.high)
            if domain.place == NOWHERE:
                domain.place, domain.start, domain.stop = ROW, start, stop
            else:
                end = intersect(shape, stack, w, domain, start, stop, top)
                domain.place, domain.start, domain.stop = ARENA, top, end
                top = end
            domain.serial = stack.head[0].serial = stack.head[0].serial + 1
        if domain.start == domain.stop and domain.place != NOWHERE:
            return w
    stack.frames[depth + 1].arena_top = top
    return -1


@step
def choose(shape: Shape, stack: Stack, depth: int, waiting: int) -> int:
    """The node to assign next: few candidates, many waiting neighbours, and leaves last."""
    best, best_score, rest = -1, np.inf, waiting
    while rest:
        w = lowest(rest)
        rest = without_lowest(rest)
        domain = stack.domains[depth, w]
        if domain.place != NOWHERE:
            size = domain.stop - domain.start
            ties = popcount(shape.nodes[w].neighbors & waiting) + (shape.checked >> w & 1)
            score = (
                0.0
                if size == 1
                else size / (ties * ties * (1.0 + stack.weights[w]))
                if ties
                else size + _LEAF
            )
            if not shape.nodes[stack.frames[depth - 1].node].neighbors >> w & 1:
                score *= shape.detour
            if score < best_score:
                best, best_score = w, score
    return best


@step
def crowded_twins(nodes: np.ndarray, domains: np.ndarray, depth: int, w: int, waiting: int) -> int:
    """The twins that must all fit in the domain of `w`, if they cannot; else 0."""
    domain, twins, crowd = domains[depth, w], nodes[w].twins & waiting, 0
    if domain.stop - domain.start >= popcount(twins):
        return 0
    while twins:
        other = domains[depth, lowest(twins)]
        crowd |= int(other.low >= domain.low and other.high <= domain.high) << lowest(twins)
        twins = without_lowest(twins)
    return crowd if domain.stop - domain.start < popcount(crowd) else 0
