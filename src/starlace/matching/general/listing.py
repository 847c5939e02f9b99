"""Writes matches out as rows, several at a time where they differ only in nodes that no edge joins."""

from typing import Any

import numpy as np

from starlace.kernels.bits import lowest, without_lowest
from starlace.kernels.jit import step
from starlace.kernels.lanes import LANES, copy_lanes
from starlace.matching.general.state import ARENA, Conditions, Shape, Stack

TAIL_ROWS = 512  # the most that a tail writes at once
SPARE_ROWS = TAIL_ROWS + LANES  # a batch is full when it has no more room than this


@step
def is_full(head: Any, rows: np.ndarray) -> bool:
    return head.rows >= len(rows) - SPARE_ROWS


@step
def write_row(rows: np.ndarray, row: int, bound: np.ndarray, size: int, conditions: Conditions) -> None:
    for u in range(size):
        rows[row, u] = bound[u]
    for i in range(len(conditions.links)):
        rows[row, size + i] = conditions.edge_index.edges[bound[conditions.links[i].variable]]


@step
def _copy_row(source: np.ndarray, start: int, rows: np.ndarray, row: int) -> None:
    """It may spoil the rows after, which saves a slow loop over the columns."""
    for column in range(0, rows.shape[1], LANES):
        copy_lanes(source, start + column, rows, row * rows.shape[1] + column)


@step
def list_rest(shape: Shape, stack: Stack, frame: Any, rows: np.ndarray, size: int) -> None:
    """The last node's other candidates need no test, and each differs from the latest row in one place."""
    head, u = stack.head[0], frame.node
    values = stack.arena if stack.domains[head.depth, u].place == ARENA else shape.neighbors
    first, row, cursor = (head.rows - 1) * rows.shape[1], head.rows, frame.cursor
    while cursor < frame.stop and row < len(rows) - LANES:
        x = np.uint32(values[np.uint64(cursor)])
        cursor += 1
        if shape.allowed[x] >> u & 1 and not stack.owners[x]:
            _copy_row(rows, first, rows, row)
            rows[np.uint64(row), u] = shape.positions[x]
            row += 1
        elif stack.owners[x]:
            frame.conflict |= 1 << stack.owners[x] - 1
    head.work += size * (cursor - frame.cursor)
    head.estimate += row - head.rows
    frame.cursor, head.rows = cursor, row


@step
def list_tail(shape: Shape, stack: Stack, waiting: int, bound: np.ndarray, rows: np.ndarray) -> bool:
    """Write all the ways to place the `waiting` nodes. False if there are none, or may be too many."""
    head, free, dials = stack.head[0], stack.free, stack.dials
    top, most, last = 0, 1, -1
    while waiting:
        last += 1
        dial, domain = dials[last], stack.domains[head.depth + 1, lowest(waiting)]
        dial.node, dial.start, dial.cursor, waiting = lowest(waiting), top, top, without_lowest(waiting)
        if top + domain.stop - domain.start > len(free):
            return False
        values = stack.arena if domain.place == ARENA else shape.neighbors
        for i in range(np.uint64(domain.start), np.uint64(domain.stop)):
            y = free[np.uint64(top)] = np.uint32(values[i])
            top += shape.allowed[y] >> dial.node & (stack.owners[y] == 0)
        head.work += 2 * (domain.stop - domain.start)
        dial.stop, most = top, most * (top - dial.start)
        if not 0 < most <= TAIL_ROWS:
            return False
    for u in range(np.uint64(len(shape.nodes))):
        stack.row[u] = bound[u]
    written = _turn_dials(shape, stack, last, rows) - head.rows
    head.work += most * len(shape.nodes)
    head.estimate += written
    head.rows += written
    return written > 0


@step
def _turn_dials(shape: Shape, stack: Stack, last: int, rows: np.ndarray) -> int:
    """Go through the combinations of different candidates. Gives the number of rows then."""
    row, level, free = stack.head[0].rows, 0, stack.free
    while level >= 0:
        dial = stack.dials[np.uint64(level)]
        w = np.uint64(dial.node)
        if level == last:
            for i in range(np.uint64(dial.start), np.uint64(dial.stop)):
                _copy_row(stack.row, 0, rows, row)
                rows[np.uint64(row), w] = shape.positions[free[i]]
                row += not stack.owners[free[i]]
            level -= 1
            continue
        if dial.cursor > dial.start:
            stack.owners[free[np.uint64(dial.cursor - 1)]] = 0
        while dial.cursor < dial.stop and stack.owners[free[np.uint64(dial.cursor)]]:
            dial.cursor += 1
        if dial.cursor < dial.stop:
            y = free[np.uint64(dial.cursor)]
            stack.owners[y], stack.row[w] = 1, shape.positions[y]
            dial.cursor, level = dial.cursor + 1, level + 1
        else:
            dial.cursor, level = dial.start, level - 1
    return row
