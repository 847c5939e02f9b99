"""Intersects a domain with a piece of an adjacency row.

Scanning the row against flags is several times quicker than merging, but the flags must be set first. So a
domain is flagged only once doing without has cost about as much as flagging would.
"""

from typing import Any

import numpy as np

from starlace.kernels.jit import step
from starlace.matching.general.state import ARENA, LISTED, ROW, Shape, Stack
from starlace.matching.runs import lower_bound


@step
def intersect(shape: Shape, stack: Stack, w: int, domain: Any, start: int, stop: int, top: int) -> int:
    """Write what is common at the arena's `top`, and give the new top."""
    row, arena, size = shape.neighbors, stack.arena, domain.stop - domain.start
    if stop - start <= 16 * size:
        stack.head[0].work += stop - start
        if domain.place == ROW:
            if _mark_row(shape, stack, w, domain, stop - start):
                for i in range(start, stop):  # unsigned indices spare a test for negative ones
                    y = arena[np.uint64(top)] = row[np.uint64(i)]
                    top += stack.marks[np.uint32(y)] >> w & 1
                return top
        elif _stamp_list(stack, domain, stop - start):
            stamp = stack.stamped[LISTED].stamp
            for i in range(start, stop):
                y = arena[np.uint64(top)] = row[np.uint64(i)]
                top += stack.listed[np.uint32(y)] == stamp
            return top

    short, i, i_stop = arena if domain.place == ARENA else row, domain.start, domain.stop
    long, j, j_stop = row, start, stop
    if size > stop - start:
        short, i, i_stop, long, j, j_stop = long, j, j_stop, short, i, i_stop
    sparse = j_stop - j > 8 * (i_stop - i)
    stack.head[0].work += 16 * (i_stop - i)
    while i < i_stop and j < j_stop:
        y = short[np.uint64(i)]
        if sparse:
            j = lower_bound(long, j, j_stop - 1, np.int64(y))
        other = long[np.uint64(j)]
        arena[np.uint64(top)] = y
        top += (y == other) & shape.allowed[np.uint32(y)] >> w
        i += y <= other
        j += y >= other
    return top


@step
def _mark_row(shape: Shape, stack: Stack, w: int, domain: Any, row_size: int) -> bool:
    """Whether the domain is marked. Marks outside it are outside its bounds, and so not in the row either."""
    marked, row, bit = stack.marked[w], shape.neighbors, 1 << w
    if marked.start <= domain.start and domain.stop <= marked.stop:
        return True
    marked.rent += 8 * row_size + 8
    if marked.rent < domain.stop - domain.start:
        return False
    for i in range(marked.start, marked.stop):
        stack.marks[np.uint32(row[np.uint64(i)])] &= ~bit
    for i in range(domain.start, domain.stop):
        y = np.uint32(row[np.uint64(i)])
        stack.marks[y] |= shape.allowed[y] & bit
    marked.start, marked.stop, marked.rent = domain.start, domain.stop, 0
    stack.head[0].work += 2 * (domain.stop - domain.start)
    return True


@step
def _stamp_list(stack: Stack, domain: Any, row_size: int) -> bool:
    """Whether the domain's members bear the stamp. A list may be overwritten, so it cannot be unmarked."""
    head = stack.head[0]
    listed = stack.stamped[LISTED]
    if listed.owner == domain.serial and listed.start <= domain.start and domain.stop <= listed.stop:
        return True
    listed.rent += 8 * row_size + 8
    if listed.rent < domain.stop - domain.start:
        return False
    listed.stamp = head.serial = head.serial + 1
    for i in range(domain.start, domain.stop):
        stack.listed[np.uint32(stack.arena[np.uint64(i)])] = listed.stamp
    listed.owner, listed.start, listed.stop, listed.rent = domain.serial, domain.start, domain.stop, 0
    return True
