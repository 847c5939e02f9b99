"""Counts a component that has no edges, and so is held together only by overlapping domains."""

import numpy as np

from starlace.kernels.bits import lowest, popcount, without_lowest
from starlace.kernels.blocks import WORDS, both, count
from starlace.kernels.jit import step
from starlace.matching.bitset.domains import domain_of, free, same_domain, size_of
from starlace.matching.bitset.memory import Space
from starlace.matching.placings import (
    MAX_GROUPS,
    MAX_STATES,
    TOO_MANY_GROUPS,
    Overlaps,
    count_placings,
    falling_factorial,
)
from starlace.matching.tally import Tally

FEW = 3


@step
def is_edgeless(nodes: np.ndarray, component: int) -> bool:
    rest = component
    while rest and not nodes[lowest(rest)].neighbors & component:
        rest = without_lowest(rest)
    return rest == 0


@step
def count_few(space: Space, component: int, assigned: int) -> int:
    """Up to three nodes, by inclusion and exclusion."""
    words, second = space.words, without_lowest(component)
    u = space.nodes[lowest(component)]
    if not second:
        return size_of(words, u, assigned)
    third = without_lowest(second)
    v, w = space.nodes[lowest(second)], space.nodes[lowest(third if third else second)]
    a = b = c = ab = ac = bc = abc = block = 0
    while block < u.width:
        x, y = free(words, u, assigned, block), free(words, v, assigned, block)
        a, b, ab = a + count(x), b + count(y), ab + count(both(x, y))
        if third:
            z = free(words, w, assigned, block)
            c, ac, bc = c + count(z), ac + count(both(x, z)), bc + count(both(y, z))
            abc += count(both(both(x, y), z))
        block += 1
    return a * b * c - ab * c - ac * b - bc * a + 2 * abc if third else a * b - ab


@step
def count_many(
    space: Space, overlaps: Overlaps, region_sizes: np.ndarray, component: int, assigned: int
) -> Tally:
    """By the regions of a Venn diagram. The estimate is TOO_MANY_GROUPS where that would be slow."""
    nodes, groups, head = space.nodes, overlaps.groups, space.head[0]
    group_count, states = 0, 1
    while component:
        w, size, rest = lowest(component), 0, component
        while rest:
            same = same_domain(space.words, nodes[w], nodes[lowest(rest)], assigned)
            size, component = size + same, component ^ same << lowest(rest)
            rest = without_lowest(rest)
        groups[group_count].node, groups[group_count].size = w, size
        group_count, states = group_count + 1, states * (size + 1)
        if group_count > MAX_GROUPS or states > MAX_STATES:
            return TOO_MANY_GROUPS, 0
    if group_count == 1:
        return falling_factorial(
            size_of(space.words, nodes[groups[0].node], assigned), states - 1, head.modulus
        )
    region_count = _regions(space, overlaps, region_sizes, group_count, assigned)
    ways, work = count_placings(overlaps, group_count, region_count, head.modulus)
    head.work += work
    return ways


@step
def _regions(
    space: Space, overlaps: Overlaps, region_sizes: np.ndarray, group_count: int, assigned: int
) -> int:
    """Peel off the region of the lowest slot that is left, word by word."""
    words, first, region_count = space.words, space.nodes[overlaps.groups[0].node], 0
    for g in range(group_count):
        overlaps.groups[g].stride = WORDS * domain_of(space.nodes[overlaps.groups[g].node], assigned)
    for word in range(space.families[first.family].size + 63 >> 6):
        left = 0
        for g in range(group_count):
            left |= words[overlaps.groups[g].stride + word]
        left &= ~words[WORDS * first.used + word]
        while left:
            region, inside, g = left, 0, 0
            while g < group_count:
                bits = words[overlaps.groups[g].stride + word]
                holds = bits >> lowest(left) & 1
                region, inside, g = region & (bits ^ holds - 1), inside | holds << g, g + 1
            if not region_sizes[inside]:
                overlaps.regions[region_count].groups = inside
                region_count += 1
            region_sizes[inside] += popcount(region)
            left &= ~region
    for r in range(region_count):
        overlaps.regions[r].size = region_sizes[overlaps.regions[r].groups]
        region_sizes[overlaps.regions[r].groups] = 0
    return region_count
