"""Counts the ways to give distinct data nodes to pattern nodes that have no edges among them.

Pattern nodes with the same domain form a group. The groups' domains cut the data nodes into the regions of a
Venn diagram, and only the sizes of those regions matter. The regions are taken one at a time, in a table
whose state is how many nodes of each group have been placed.
"""

from math import comb
from typing import NamedTuple

import numpy as np

from starlace.kernels.jit import step
from starlace.matching.records import record
from starlace.matching.tally import TALLY, Tally, plus, tally_of, times

MAX_GROUPS = 8
MAX_STATES = 4096
TOO_MANY_GROUPS = -1.0  # in place of an estimate, where either of those is passed

_GROUP = record("node size stride left taken")
_REGION = record("groups size")
_BINOMIALS = np.array([[comb(n, k) for k in range(65)] for n in range(65)])


class Overlaps(NamedTuple):
    groups: np.ndarray  # the caller sets `node`, which stands for the group, and `size`
    regions: np.ndarray  # the caller sets both fields; `groups` is a mask
    table: np.ndarray  # a tally for each state, and then the falling factorials of a region's size


def new_overlaps() -> Overlaps:
    return Overlaps(
        np.empty(64, _GROUP), np.empty(1 << MAX_GROUPS, _REGION), np.empty(MAX_STATES + 65, TALLY)
    )


@step
def falling_factorial(size: int, taken: int, modulus: int) -> Tally:
    if size < taken:
        return 0.0, 0
    ways = tally_of(size, modulus)
    while taken > 1:
        size, taken = size - 1, taken - 1
        ways = times(ways, tally_of(size, modulus), modulus)
    return ways


@step(forceinline=False)
def count_placings(
    overlaps: Overlaps, group_count: int, region_count: int, modulus: int
) -> tuple[Tally, int]:
    """The number of ways, and the work that it took."""
    groups, regions, table = overlaps
    states, nodes = 1, 0
    for g in range(group_count):
        groups[g].stride, groups[g].taken = states, 0
        states *= groups[g].size + 1
        nodes += groups[g].size
    for state in range(states):
        table[state].estimate = table[state].residue = state == 0
    work = 0
    for r in range(region_count):
        room = min(regions[r].size, nodes)
        ways = 1.0, 1
        for taken in range(room):
            ways = times(ways, tally_of(regions[r].size - taken, modulus), modulus)
            table[MAX_STATES + taken].estimate, table[MAX_STATES + taken].residue = ways
        for g in range(group_count):
            groups[g].left = 0
        for state in range(states - 2, -1, -1):  # downward, so that no state uses a region twice
            g = 0
            while groups[g].left == groups[g].size:
                groups[g].left = 0
                g += 1
            groups[g].left += 1
            if table[state].estimate > 0:
                work += _place(groups, table, state, regions[r].groups, room, modulus)
    return (table[states - 1].estimate, table[states - 1].residue), 8 * work + states * region_count


@step
def _place(groups: np.ndarray, table: np.ndarray, state: int, inside: int, room: int, modulus: int) -> int:
    """From `state`, put every possible number of each group's remaining nodes in one region."""
    before = table[state].estimate, table[state].residue
    taken = work = g = 0
    while inside >> g:
        group = groups[g]
        if not inside >> g & 1 or group.taken == group.left or taken == room:
            taken -= group.taken
            state -= group.taken * group.stride
            group.taken = 0
            g += 1
            continue
        group.taken += 1
        taken += 1
        state += group.stride
        choices = 1
        while inside >> g:  # the groups below `g` have taken none
            choices *= _BINOMIALS[groups[g].left, groups[g].taken]
            g += 1
        orders, after = table[MAX_STATES + taken - 1], table[state]
        ways = times(tally_of(choices, modulus), (orders.estimate, orders.residue), modulus)
        ways = plus((after.estimate, after.residue), times(before, ways, modulus), modulus)
        after.estimate, after.residue = ways
        work += 1
        g = 0
    return work
