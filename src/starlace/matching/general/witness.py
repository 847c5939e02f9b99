"""Tests the conditions on several variables as soon as their nodes are assigned.

Where data edges are parallel, this is a small search of its own, for one choice of edges that meets all the
conditions together. Once all nodes are assigned, `next_choice` goes through every choice of the named edges.
"""

from typing import Any

import numpy as np

from starlace.kernels.jit import step
from starlace.matching.adjacency import EdgeIndex
from starlace.matching.conditions.machine import holds
from starlace.matching.general.state import Conditions, Witness
from starlace.matching.runs import lower_bound
from starlace.matching.tally import Tally, tally_of, times

_ALL: Any = np.int64(-1)  # the mask of all nodes


@step
def check_nodes(conditions: Conditions, witness: Witness, head: Any, u: int, assigned: int) -> int:
    """The nodes of a condition on nodes alone that the latest assignment, of `u`, has broken; or 0."""
    for c in range(conditions.node_checks):
        test = conditions.checks[c]
        if test.nodes >> u & 1 and not test.nodes & ~assigned:
            head.work += 4 * (test.stop - test.start)
            if not holds(conditions.program, witness.registers, witness.bound, test.start, test.stop):
                return test.nodes
    return 0


@step
def check_links(
    conditions: Conditions, witness: Witness, images: np.ndarray, head: Any, u: int, assigned: int
) -> int:
    """The nodes to blame if no choice of edges meets the conditions, or 0. The search for one may pause."""
    count, changed = 0, 1 << u
    for i in range(len(conditions.links)):
        link, choice = conditions.links[i], witness.choices[i]
        if link.group_nodes >> u & 1 and assigned >> link.source & assigned >> link.target & 1:
            if link.source == u or link.target == u:
                choice.start, choice.stop = _entries(conditions.edge_index, link, images)
            if choice.stop - choice.start > 1:
                changed = assigned  # earlier links may choose anew, so their checks count again
            witness.choices[count].link = i
            count += 1
    head.work += 4 * len(conditions.links)
    return _choose_edges(conditions, witness, head, count, assigned, changed)


@step
def _entries(index: EdgeIndex, link: Any, images: np.ndarray) -> tuple[int, int]:
    """The data edges between the images of a link's ends."""
    x, y = images[link.source], images[link.target]
    higher, lower = (x, y) if x > y else (y, x)
    key = higher << 32 | lower << 1 | (x < y) & link.directed
    end = index.offsets[higher + 1]
    start = stop = lower_bound(index.keys, index.offsets[higher], end, key)
    while stop < end and index.keys[stop] <= key + 1 - link.directed:
        stop += 1
    return start, stop


@step
def _choose_edges(
    conditions: Conditions, witness: Witness, head: Any, count: int, assigned: int, changed: int
) -> int:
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
            break
        choice.cursor = choice.start if descending else choice.cursor + 1
        head.work += 8
        descending = False
        if choice.cursor < choice.stop:
            # Each look-up here is likely to miss the CPU's cache, so none is made without need.
            dead = changed == assigned and link.cuts != 0 and witness.dead_ends[choice.cursor] == place.serial
            if not dead and _accepts(conditions, witness, head, link, choice, assigned, changed):
                level, descending = level + 1, True
        elif level == 0 or choices[level - 1].link < link.group_start:
            return link.group_nodes & assigned
        else:
            level -= 1
            if conditions.links[choices[level].link].cuts and changed == assigned:
                witness.dead_ends[choices[choices[level].link].cursor] = place.serial
    return 0


@step
def start_choosing(conditions: Conditions, witness: Witness, head: Any, ways: Tally, counting: bool) -> bool:
    """Prepare `next_choice`, unless the mapping has only the choice that was found."""
    place, several = witness.place[0], False
    for i in range(len(conditions.links)):
        several |= conditions.links[i].named != 0 and witness.choices[i].stop - witness.choices[i].start > 1
    if not several:
        return False
    for i in range(len(conditions.links)):
        link, choice, fitting = conditions.links[i], witness.choices[i], 0
        if counting and link.alone and link.named:
            for cursor in range(choice.start, choice.stop):
                choice.cursor = cursor
                fitting += _accepts(conditions, witness, head, link, choice, _ALL, _ALL)
            head.work += 8 * (choice.stop - choice.start)
            ways = times(ways, tally_of(fitting, head.modulus), head.modulus)
    place.choosing, place.estimate, place.residue = 0, ways[0], ways[1]
    witness.choices[0].cursor = witness.choices[0].start - 1
    return True


@step
def next_choice(conditions: Conditions, witness: Witness, head: Any, counting: bool) -> bool:
    """Try one data edge for one link, and say whether that completed a choice."""
    place, links, choices = witness.place[0], conditions.links, witness.choices
    level = place.choosing
    choice = choices[level]
    choice.cursor += 1
    head.work += 8
    complete = choice.cursor < choice.stop
    if complete:
        if not _accepts(conditions, witness, head, links[level], choice, _ALL, _ALL):
            return False
        if level + 1 < len(links):
            choices[level + 1].cursor, place.choosing = choices[level + 1].start - 1, level + 1
            return False
    else:
        level -= 1
    if complete or links[level + 1].group_start > level:  # one edge is enough for the links that tell nothing
        while level >= 0 and (not links[level].named or (counting and links[level].alone)):
            level -= 1
    place.choosing = level
    return complete


@step
def _accepts(
    conditions: Conditions, witness: Witness, head: Any, link: Any, choice: Any, assigned: int, changed: int
) -> bool:
    entry = choice.cursor  # if it is the only one, the rows of neighbours have vouched that it fits
    if choice.stop - choice.start > 1 and not conditions.fits[link.fits, conditions.edge_index.edges[entry]]:
        return False
    if link.exceeds >= 0 and entry < witness.choices[link.exceeds].cursor:
        return False
    other = link.parallel
    while other >= 0:
        if witness.choices[other].cursor == entry:
            return False
        other = conditions.links[other].parallel
    witness.bound[link.variable] = entry
    for c in range(link.first_check, link.stop_check):
        test = conditions.checks[c]
        if test.nodes & changed and not test.nodes & ~assigned:
            head.work += 4 * (test.stop - test.start)
            if not holds(conditions.program, witness.registers, witness.bound, test.start, test.stop):
                return False
    return True
