"""Tests the conditions on several variables as soon as their nodes are assigned.

Where data edges are parallel, this is a small search of its own, for one choice of edges that meets all the
conditions together.
"""

from typing import Any

import numpy as np

from starlace.kernels.jit import step
from starlace.matching.adjacency import EdgeIndex
from starlace.matching.conditions.machine import holds
from starlace.matching.runs import lower_bound
from starlace.matching.general.layout import Conditions, Witness

FAILED, PASSED, UNFINISHED = range(3)


@step
def check(
    conditions: Conditions, witness: Witness, images: np.ndarray, head: Any, u: int, assigned: int
) -> tuple[int, int]:
    """A verdict on the latest assignment, of `u`; and if it failed, the nodes to blame."""
    for c in range(conditions.node_checks):
        test = conditions.checks[c]
        if test.nodes >> u & 1 and not test.nodes & ~assigned:
            head.work += 4 * (test.stop - test.start)
            if not holds(conditions.program, witness.registers, witness.bound, test.start, test.stop):
                return FAILED, test.nodes

    count, changed = 0, 1 << u
    for i in range(len(conditions.links)):
        link, choice = conditions.links[i], witness.choices[i]
        if link.group_nodes >> u & 1 and assigned >> link.source & assigned >> link.target & 1:
            if link.source == u or link.target == u:
                x, y = images[link.source], images[link.target]
                choice.start, choice.stop = _edges_between(conditions.index, x, y, link.directed)
            if choice.stop - choice.start > 1:
                changed = assigned  # earlier links may choose anew, so their checks count again
            witness.choices[count].link = i
            count += 1
    head.work += 4 * len(conditions.links)
    return _choose_edges(conditions, witness, head, count, assigned, changed)


@step
def _edges_between(index: EdgeIndex, x: int, y: int, directed: int) -> tuple[int, int]:
    higher, lower = (x, y) if x > y else (y, x)
    key = higher << 32 | lower << 1 | (x < y) & directed
    end = index.offsets[higher + 1]
    start = stop = lower_bound(index.keys, index.offsets[higher], end, key)
    while stop < end and index.keys[stop] <= key + 1 - directed:
        stop += 1
    return start, stop


@step
def _choose_edges(
    conditions: Conditions, witness: Witness, head: Any, count: int, assigned: int, changed: int
) -> tuple[int, int]:
    """Backtrack over the first `count` links in play. The search can pause, and goes on at the next call."""
    place, choices = witness.place[0], witness.choices
    level, descending = place.paused_at, False
    if level < 0:
        level, descending = 0, True
        place.serial += 1
    place.paused_at = -1
    budget = head.budget if head.budget > head.work else head.work  # so that every call gets somewhere
    while level < count:
        link, choice = conditions.links[choices[level].link], choices[choices[level].link]
        if head.work > budget and not descending:
            place.paused_at = level
            return UNFINISHED, 0
        choice.cursor = choice.start if descending else choice.cursor + 1
        head.work += 8
        descending = False
        if choice.cursor < choice.stop:
            fresh = not link.cuts or witness.dead_ends[choice.cursor] != place.serial
            if fresh and _accepts(conditions, witness, head, link, choice.cursor, assigned, changed):
                level, descending = level + 1, True
        elif level == 0 or choices[level - 1].link < link.group_start:
            return FAILED, link.group_nodes & assigned
        else:
            level -= 1
            if conditions.links[choices[level].link].cuts and changed == assigned:
                witness.dead_ends[choices[choices[level].link].cursor] = place.serial
    return PASSED, 0


@step
def _accepts(
    conditions: Conditions, witness: Witness, head: Any, link: Any, entry: int, assigned: int, changed: int
) -> bool:
    edge = conditions.index.edges[entry]
    if not conditions.fits[link.fits, edge]:
        return False
    other = link.parallel
    while other >= 0:
        if witness.choices[other].cursor == entry:
            return False
        other = conditions.links[other].parallel
    witness.bound[link.variable] = edge
    for c in range(link.first_check, link.stop_check):
        test = conditions.checks[c]
        if test.nodes & changed and not test.nodes & ~assigned:
            head.work += 4 * (test.stop - test.start)
            if not holds(conditions.program, witness.registers, witness.bound, test.start, test.stop):
                return False
    return True
