"""Counts the ways to finish a mapping by arithmetic, once nothing ties the waiting nodes to each other."""

from typing import Any

import numpy as np

from starlace.kernels.bits import lowest, popcount, without_lowest
from starlace.kernels.jit import step
from starlace.matching.general.domains import reasons
from starlace.matching.general.state import ARENA, Shape, Stack
from starlace.matching.placings import (
    MAX_GROUPS,
    MAX_STATES,
    TOO_MANY_GROUPS,
    Overlaps,
    count_placings,
    falling_factorial,
)
from starlace.matching.runs import lower_bound
from starlace.matching.tally import Tally, times


@step
def is_tail(shape: Shape, waiting: int) -> bool:
    rest = waiting
    while rest:
        if reasons(shape.nodes, lowest(rest)) & waiting:
            return False
        rest = without_lowest(rest)
    return not waiting & shape.checked


@step
def count_tail(shape: Shape, stack: Stack, overlaps: Overlaps, depth: int, waiting: int) -> tuple[Tally, int]:
    """The count, whose estimate may be TOO_MANY_GROUPS; and for a count of 0, the nodes to blame."""
    total, modulus = (1.0, 1), stack.head[0].modulus
    while waiting:
        rivals = shape.nodes[lowest(waiting)].rivals & waiting
        waiting &= ~rivals
        group_count, blamed = _group(shape.nodes, stack.domains, overlaps.groups, depth, rivals)
        if not group_count:
            return (TOO_MANY_GROUPS, 0), 0
        size = 0
        for g in range(group_count):
            w = overlaps.groups[g].node
            domain = stack.domains[depth, w]
            if group_count == 1 and domain.place == ARENA:
                owners = _owners(stack, domain, shape.nodes[w].rivals & ~shape.nodes[w].neighbors & ~rivals)
                size = domain.stop - domain.start - popcount(owners)
            else:
                size, owners = _survey(shape, stack, domain, w, (group_count > 1) << g)
            blamed |= owners
        if group_count == 1:
            ways = falling_factorial(size, overlaps.groups[0].size, modulus)
        else:
            region_count = _regions(shape, stack, overlaps, depth, group_count)
            ways, work = count_placings(overlaps, group_count, region_count, modulus)
            stack.head[0].work += work
        if ways[0] == 0:
            return ways, blamed
        total = times(total, ways, modulus)
    return total, 0


@step
def _group(nodes: np.ndarray, domains: np.ndarray, groups: np.ndarray, depth: int, rivals: int) -> Any:
    """Gather twins with equal bounds. Gives the number of groups, or 0 if too many, and all their reasons."""
    count, states, blamed = 0, 1, 0
    while rivals:
        w, size = lowest(rivals), 0
        twins = nodes[w].twins & rivals
        while twins:
            other = domains[depth, lowest(twins)]
            if other.low == domains[depth, w].low and other.high == domains[depth, w].high:
                rivals &= ~(1 << lowest(twins))
                blamed |= reasons(nodes, lowest(twins))
                size += 1
            twins = without_lowest(twins)
        groups[count].node, groups[count].size = w, size
        count, states = count + 1, states * (size + 1)
        if count > MAX_GROUPS or states > MAX_STATES:
            return 0, 0
    return count, blamed


@step
def _owners(stack: Stack, domain: Any, assigned: int) -> int:
    """Those whose images are in a list. It holds only allowed candidates, so it need not be read through."""
    owners = 0
    while assigned:
        x = stack.images[lowest(assigned)]
        i = lower_bound(stack.arena, domain.start, domain.stop, x)
        owners |= (i < domain.stop and stack.arena[i] == x) << lowest(assigned)
        assigned = without_lowest(assigned)
    return owners


@step
def _survey(shape: Shape, stack: Stack, domain: Any, w: int, flag: int) -> tuple[int, int]:
    """Flag the free candidates of `w`. Gives their number, and the nodes that hold the other candidates."""
    values = stack.arena if domain.place == ARENA else shape.neighbors
    size = owners = 0
    for i in range(domain.start, domain.stop):
        y = np.uint32(values[np.uint64(i)])
        allowed = shape.allowed[y] >> w & 1
        if stack.owners[y]:
            owners |= allowed << stack.owners[y] - 1
        else:
            size += allowed
            if flag:
                stack.inside[y] |= flag * allowed
    stack.head[0].work += 2 * (domain.stop - domain.start)
    return size, owners


@step
def _regions(shape: Shape, stack: Stack, overlaps: Overlaps, depth: int, group_count: int) -> int:
    """Turn the flags into the regions of the diagram, and clear them."""
    for g in range(group_count):
        domain = stack.domains[depth, overlaps.groups[g].node]
        values = stack.arena if domain.place == ARENA else shape.neighbors
        for i in range(domain.start, domain.stop):
            y = np.uint32(values[np.uint64(i)])
            stack.region_sizes[stack.inside[y]] += 1
            stack.inside[y] = 0
    count = 0
    for groups in range(1, 1 << group_count):
        overlaps.regions[count].groups, overlaps.regions[count].size = groups, stack.region_sizes[groups]
        count += stack.region_sizes[groups] > 0
        stack.region_sizes[groups] = 0
    return count
