"""Finds waiting nodes that have fewer free candidates among them than they need (Hall's condition).

The search leaves such nodes till last if no edges join them, and would fail there again and again. This gives
each a candidate of its own, for the moment, by augmenting paths. `inside` says who holds a data node.
"""

import numpy as np

from starlace.kernels.bits import lowest, popcount, without_lowest
from starlace.kernels.jit import step
from starlace.matching.general.domains import reasons
from starlace.matching.general.state import ARENA, NOWHERE, Shape, Stack


@step
def crowding(shape: Shape, stack: Stack, depth: int, waiting: int) -> int:
    """A crowd and the nodes to blame for it, or 0."""
    seated = conflict = 0
    while waiting and not conflict:
        w, waiting = lowest(waiting), without_lowest(waiting)
        domain = stack.domains[depth, w]
        if domain.place != NOWHERE and domain.stop - domain.start < popcount(shape.nodes[w].rivals):
            conflict = _seat(shape, stack, depth, w)
            seated |= (conflict == 0) << w
    while seated:
        stack.inside[stack.seats[lowest(seated)].held] = 0
        seated = without_lowest(seated)
    return conflict


@step
def _seat(shape: Shape, stack: Stack, depth: int, newcomer: int) -> int:
    """Find the newcomer a candidate, moving others if need be. If none can move, they are the crowd."""
    crowd = unasked = 1 << newcomer
    blamed = 0
    while unasked:
        w, unasked = lowest(unasked), without_lowest(unasked)
        domain = stack.domains[depth, w]
        values = stack.arena if domain.place == ARENA else shape.neighbors
        blamed |= reasons(shape.nodes, w)
        stack.head[0].work += 8 + 2 * (domain.stop - domain.start)
        for i in range(domain.start, domain.stop):
            y = np.int64(values[i])
            if not shape.allowed[y] >> w & 1:
                continue
            if stack.owners[y]:
                blamed |= 1 << stack.owners[y] - 1
            elif not stack.inside[y]:
                while True:
                    seat = stack.seats[w]
                    stack.inside[y] = w + 1
                    y, seat.held = seat.held, y
                    if w == newcomer:
                        return 0
                    w = seat.asked_by
            elif not crowd >> stack.inside[y] - 1 & 1:
                holder = stack.inside[y] - 1
                stack.seats[holder].asked_by = w
                crowd, unasked = crowd | 1 << holder, unasked | 1 << holder
    return crowd | blamed
