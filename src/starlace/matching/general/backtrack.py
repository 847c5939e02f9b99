"""The search itself: forward checking with conflict-directed backjumping, on an explicit stack."""

from typing import Any

import numpy as np

from starlace.kernels.bits import lowest, without_lowest
from starlace.kernels.jit import kernel, step
from starlace.matching.general.crowding import crowding
from starlace.matching.general.domains import choose, crowded_twins, narrow, reasons
from starlace.matching.general.listing import is_full, list_rest, list_tail, write_row
from starlace.matching.general.lookahead import can_relay, has_stamped_neighbor, look_ahead
from starlace.matching.general.state import ARENA, NEAR, Conditions, Shape, Stack, Witness
from starlace.matching.general.tail import count_tail, is_tail
from starlace.matching.general.witness import check_links, check_nodes, next_choice, start_choosing
from starlace.matching.placings import TOO_MANY_GROUPS, Overlaps
from starlace.matching.runs import lower_bound
from starlace.matching.tally import Tally, plus

_FAILURES_BEFORE_CROWDS = 8  # in a row; where matches come easily, looking for crowds would only cost


@kernel(_nrt=False)
def advance(
    shape: Shape,
    conditions: Conditions,
    stack: Stack,
    witness: Witness,
    overlaps: Overlaps,
    rows: np.ndarray,
    enough: float,
) -> None:
    """Search until the head's depth is -1, its budget is spent, `enough` are counted, or `rows` is full.

    With no rows at all, matches are only counted.
    """
    head, size = stack.head[0], len(shape.nodes)
    everything = ~(-2 << size - 1)
    while head.depth >= 0 and head.work <= head.budget and head.estimate < enough:
        place = witness.place[0]
        if place.choosing >= 0:
            if next_choice(conditions, witness, head, len(rows) == 0):
                _add(head, (place.estimate, place.residue))
                if len(rows):
                    write_row(rows, head.rows, witness.bound, size, conditions)
                    head.rows += 1
                    if is_full(head, rows):
                        return
            continue
        if head.patience < 0:
            _restart(shape, stack)
        frame = stack.frames[head.depth]
        if not _next_image(shape, stack, frame):
            head.depth -= 1
            if head.depth >= 0:
                if frame.successes < 0:
                    _note_failure(stack, frame.node)
                _blame(shape, stack, stack.frames[head.depth], frame.conflict)
            continue

        assigned = frame.assigned | 1 << frame.node
        head.work += 32 + size
        conflict = _conflict(shape, conditions, stack, witness, assigned, everything & ~assigned)
        if conflict:
            _blame(shape, stack, frame, conflict)
            continue
        if place.paused_at >= 0:
            frame.cursor -= 1
            continue
        ways, waiting = (1.0, 1), everything & ~assigned
        if waiting:
            in_tail = stack.frames[head.depth + 1].in_tail = frame.in_tail or is_tail(shape, waiting)
            if (
                in_tail
                and rows.shape[1] == size
                and len(rows)
                and list_tail(shape, stack, waiting, witness.bound, rows)
            ):
                _succeed(shape, head, frame)
                _blame(shape, stack, frame, -1)
                if is_full(head, rows):
                    return
                continue
            ways = _descend(shape, stack, overlaps, assigned, waiting, len(rows) == 0)
        if ways[0] == 0:
            continue
        _succeed(shape, head, frame)
        if not start_choosing(conditions, witness, head, ways, len(rows) == 0):
            _add(head, ways)
            if len(rows):
                write_row(rows, head.rows, witness.bound, size, conditions)
                head.rows += 1
                if not shape.checked >> frame.node & 1 and head.depth:
                    list_rest(shape, stack, frame, rows, size)
                if is_full(head, rows):
                    return


@step
def _next_image(shape: Shape, stack: Stack, frame: Any) -> bool:
    """Free the frame's image, and take its next candidate that is free."""
    u, head = frame.node, stack.head[0]
    if frame.image >= 0:
        stack.owners[frame.image] = 0
    values = stack.arena if stack.domains[head.depth, u].place == ARENA else shape.neighbors
    stamped = frame.stamp == stack.stamped[NEAR].stamp  # unless a deeper frame has stamped over it
    relayed = frame.cursor < frame.stop and can_relay(shape, stack, frame)
    for cursor in range(frame.cursor, frame.stop):
        x = np.uint32(values[np.uint64(cursor)])
        if (not stamped or stack.near[x] == frame.stamp) and shape.allowed[x] >> u & 1:
            if relayed and not has_stamped_neighbor(shape, stack, u, x):
                continue
            if stack.owners[x]:
                frame.conflict |= 1 << stack.owners[x] - 1
            elif not len(shape.twins) or stack.barren[head.depth, shape.twins[x]] != frame.serial:
                stack.owners[x] = u + 1
                frame.image = stack.images[u] = x
                head.work += 2 * (cursor - frame.cursor)
                frame.cursor, frame.successes = cursor + 1, head.successes
                return True
    head.work += 2 * (frame.stop - frame.cursor)
    frame.cursor, frame.image = frame.stop, -1
    return False


@step
def _add(head: Any, ways: Tally) -> None:
    head.estimate, head.residue = plus((head.estimate, head.residue), ways, head.modulus)


@step
def _succeed(shape: Shape, head: Any, frame: Any) -> None:
    head.successes += 1
    head.patience = shape.patience << head.restarts
    frame.conflict = -1  # a match has been found, so no image before it may be jumped over


@step
def _blame(shape: Shape, stack: Stack, frame: Any, conflict: int) -> None:
    """Note why the deepest frame's image leads to nothing more."""
    head = stack.head[0]
    if frame.successes == head.successes:
        head.patience -= 1
        if len(shape.twins) and not conflict & (shape.checked | shape.ordered):
            stack.barren[head.depth, shape.twins[frame.image]] = frame.serial
    if head.depth == 0:  # each root starts afresh, so the order of matches does not depend on who takes it
        for w in range(len(shape.nodes)):
            stack.failures[w] = stack.weights[w] = 0
        head.patience, head.restarts = shape.patience, 0
    _backjump(frame, conflict)


@step
def _note_failure(stack: Stack, w: int) -> None:
    """The deepest frame's image has left `w` no candidate."""
    stack.failures[stack.frames[stack.head[0].depth].node] += 1
    stack.failures[w] += 1


@step
def _restart(shape: Shape, stack: Stack) -> None:
    """Take up the highest image that has led to no match again, with the nodes that fail most going first."""
    head = stack.head[0]
    head.restarts += 1
    head.patience = shape.patience << head.restarts
    for w in range(len(stack.weights)):
        stack.weights[w] = stack.failures[w]
    if head.depth and stack.frames[head.depth - 1].successes == head.successes:
        while head.depth and stack.frames[head.depth - 1].successes == head.successes:
            if stack.frames[head.depth].image >= 0:
                stack.owners[stack.frames[head.depth].image] = 0
            head.depth -= 1
        stack.frames[head.depth].cursor -= 1


@step
def _backjump(frame: Any, conflict: int) -> None:
    """If the frame's image is not in the conflict, no other image can help."""
    if conflict >> frame.node & 1:
        frame.conflict |= conflict
    else:
        frame.conflict, frame.cursor = conflict, frame.stop


@step
def _conflict(
    shape: Shape, conditions: Conditions, stack: Stack, witness: Witness, assigned: int, waiting: int
) -> int:
    """Test the latest assignment, cheapest tests first. Gives the nodes to blame, or 0 if it stands."""
    head = stack.head[0]
    u, x = stack.frames[head.depth].node, stack.frames[head.depth].image
    witness.bound[u] = shape.positions[x]
    checked = shape.checked >> u & 1
    if checked:
        w = _extra_neighbor(shape, stack.images, u, assigned) if shape.induced else -1
        conflict = check_nodes(conditions, witness, head, u, assigned) if w < 0 else 1 << u | 1 << w
        if conflict:
            return conflict
    w = narrow(shape, stack, head.depth, waiting) if waiting else -1
    if w >= 0:
        _note_failure(stack, w)
        return reasons(shape.nodes, w) | 1 << w
    if shape.deep and (head.restarts or shape.patience - head.patience > _FAILURES_BEFORE_CROWDS):
        conflict = crowding(shape, stack, head.depth + 1, waiting)
        if conflict:
            stack.failures[u] += 1
            return conflict
    return check_links(conditions, witness, stack.images, head, u, assigned) if checked else 0


@step
def _extra_neighbor(shape: Shape, images: np.ndarray, u: int, assigned: int) -> int:
    """An assigned node whose image is joined to that of `u` though the pattern has no such edge, or -1."""
    strangers = assigned & ~shape.nodes[u].neighbors
    start, stop = shape.offsets[0, images[u]], shape.offsets[0, images[u] + 1]
    while strangers:
        i = lower_bound(shape.neighbors, start, stop, images[lowest(strangers)])
        if i < stop and shape.neighbors[i] == images[lowest(strangers)]:
            return lowest(strangers)
        strangers = without_lowest(strangers)
    return -1


@step
def _descend(
    shape: Shape, stack: Stack, overlaps: Overlaps, assigned: int, waiting: int, counting: bool
) -> Tally:
    """Open the next frame; or else give the ways to settle the `waiting` nodes without one."""
    head = stack.head[0]
    depth = head.depth + 1
    frame, child = stack.frames[depth - 1], stack.frames[depth]

    # When listing, one count at the top of the tail finds out at once whether its nodes crowd each other out.
    if child.in_tail and (counting or (not frame.in_tail and without_lowest(waiting) != 0)):
        ways, blamed = count_tail(shape, stack, overlaps, depth, waiting)
        if ways[0] == 0:
            _blame(shape, stack, frame, blamed)
            return 0.0, 0
        if counting and ways[0] != TOO_MANY_GROUPS:
            return ways

    w = shape.nodes[frame.node].successor
    if w < 0:
        w = choose(shape, stack, depth, waiting)
    crowd = crowded_twins(shape.nodes, stack.domains, depth, w, waiting)
    child.node, child.image, child.assigned, child.successes = w, -1, assigned, -1
    child.serial = head.serial = head.serial + 1
    child.cursor, child.stop = stack.domains[depth, w].start, stack.domains[depth, w].stop
    child.conflict = reasons(shape.nodes, w)
    while crowd:
        child.conflict |= reasons(shape.nodes, lowest(crowd))
        child.cursor, crowd = child.stop, without_lowest(crowd)
    look_ahead(shape, stack, child, depth, waiting)
    head.depth = depth
    return 0.0, 0
