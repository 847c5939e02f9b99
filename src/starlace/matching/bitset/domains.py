"""Narrows, measures and compares domains."""

from typing import Any

import numpy as np

from starlace.kernels.bits import lowest, popcount, without_lowest
from starlace.kernels.blocks import (
    WORDS,
    both,
    count,
    differing,
    either,
    has_bits,
    load,
    no_bits,
    scrambled,
    store,
    without,
    word_sum,
)
from starlace.kernels.jit import step
from starlace.matching.bitset.memory import Classes, Space
from starlace.matching.runs import lower_bound

_LEAF = 2.0**40  # puts a node after all that can still narrow something


@step
def domain_of(node: Any, assigned: int) -> int:
    return node.domains + popcount(node.neighbors & assigned) * node.width


@step
def free(words: np.ndarray, node: Any, assigned: int, block: int) -> Any:
    """One block of what is left to a node."""
    return without(load(words, domain_of(node, assigned) + block), load(words, node.used + block))


@step
def size_of(words: np.ndarray, node: Any, assigned: int) -> int:
    size, block = count(free(words, node, assigned, 0)), 1
    while block < node.width:
        size += count(free(words, node, assigned, block))
        block += 1
    return size


@step
def narrow(graph: Classes, space: Space, slot: int, w: int, assigned: int) -> int:
    """Narrow the domain of `w` to the neighbours of the slot just assigned, and give its size."""
    node, words = space.nodes[w], space.words
    row = row_of(graph, space, slot, node.family)
    domain, size, block = domain_of(node, assigned), 0, 0
    while block < node.width:
        narrowed = both(load(words, domain - node.width + block), load(words, row + block))
        store(words, domain + block, narrowed)
        size += count(without(narrowed, load(words, node.used + block)))
        block += 1
    return size


@step
def row_of(graph: Classes, space: Space, slot: int, f: int) -> int:
    """The first block of a slot's neighbours in a family. A slot counts among its own neighbours."""
    head, family = space.head[0], space.families[f]
    row, bit = head.rows + slot * head.row_width + family.column, slot - family.first_slot
    if not space.slots[slot].rows >> f & 1:
        space.slots[slot].rows |= 1 << f
        _build_row(graph, space, space.slots[slot].node, family, row)
        if 0 <= bit < family.size:
            space.words[WORDS * row + (bit >> 6)] |= 1 << (bit & 63)
    return row


@step
def _build_row(graph: Classes, space: Space, x: int, family: Any, row: int) -> None:
    for block in range(family.width):
        store(space.words, row + block, no_bits())
    stop, first = graph.offsets[x + 1], space.head[0].base + family.first_slot
    i = lower_bound(graph.neighbors, graph.offsets[x], stop, family.low)
    while i < stop and graph.neighbors[i] < family.high:
        bit = space.slot_of[np.uint32(graph.neighbors[i])] - first
        if bit >= 0:
            space.words[WORDS * row + (bit >> 6)] |= 1 << (bit & 63)
        i += 1


@step
def blame(space: Space, failing: int, assigned: int) -> int:
    """The assigned nodes that have shaped the domains of the `failing` ones."""
    blamed = 0
    while failing:
        node = space.nodes[lowest(failing)]
        blamed |= node.neighbors
        rivals, first = node.rivals & assigned & ~blamed, WORDS * domain_of(node, assigned)
        while rivals:
            bit = space.nodes[lowest(rivals)].image
            blamed |= (space.words[first + (bit >> 6)] >> (bit & 63) & 1) << lowest(rivals)
            rivals = without_lowest(rivals)
        failing = without_lowest(failing)
    return blamed & assigned


@step
def component_of(space: Space, waiting: int, assigned: int) -> int:
    """The waiting nodes that edges or overlapping domains join to the lowest."""
    component = unfollowed = untested = 1 << lowest(waiting)
    while untested and component != waiting:
        if unfollowed:
            found = space.nodes[lowest(unfollowed)].neighbors & waiting & ~component
            unfollowed = without_lowest(unfollowed)
        else:
            node, found = space.nodes[lowest(untested)], 0
            rivals, untested = node.rivals & waiting & ~component, without_lowest(untested)
            while rivals:
                found |= _overlap(space.words, node, space.nodes[lowest(rivals)], assigned) << lowest(rivals)
                rivals = without_lowest(rivals)
        component, unfollowed, untested = component | found, unfollowed | found, untested | found
    return component


@step
def _overlap(words: np.ndarray, node: Any, other: Any, assigned: int) -> bool:
    common, block = no_bits(), 0
    while block < node.width:
        shared = both(free(words, node, assigned, block), load(words, domain_of(other, assigned) + block))
        common, block = either(common, shared), block + 1
    return has_bits(common)


@step
def fingerprint(space: Space, component: int, assigned: int) -> tuple[int, int]:
    """128 bits that stand for the component's nodes and their domains, which settle its count."""
    key = check = no_bits()
    words = space.words
    while component:
        w, block = lowest(component), 0
        while block < space.nodes[w].width:
            key, check = _hashed(words, key, check, free(words, space.nodes[w], assigned, block), w, block)
            block += 1
        component = without_lowest(component)
    return word_sum(key), word_sum(check) ^ space.head[0].salt


@step
def takers_of(space: Space, frame: Any) -> tuple[int, int]:
    """The nodes of a frame's component that could take its image, and their neighbours in the component."""
    bit, rivals = space.nodes[frame.node].image, space.nodes[frame.node].rivals & frame.component
    takers = around = 0
    while rivals:
        node = space.nodes[lowest(rivals)]
        takes = space.words[WORDS * domain_of(node, frame.assigned) + (bit >> 6)] >> (bit & 63) & 1
        takers, around = takers | takes << lowest(rivals), around | node.neighbors & -takes
        rivals = without_lowest(rivals)
    return takers, around & frame.component


@step
def role(graph: Classes, space: Space, frame: Any, takers: int, around: int) -> tuple[int, int]:
    """128 bits for all that the component can tell of the image: who could take it, and beside what."""
    node, words = space.nodes[frame.node], space.words
    slot = space.families[node.family].first_slot + node.image
    key = check = no_bits()
    space.head[0].work += 16 + 4 * popcount(around)
    while around:
        w, block = lowest(around), 0
        row = row_of(graph, space, slot, space.nodes[w].family)
        while block < space.nodes[w].width:
            beside = both(free(words, space.nodes[w], frame.assigned, block), load(words, row + block))
            key, check = _hashed(words, key, check, beside, w, block)
            block += 1
        around = without_lowest(around)
    return word_sum(key) ^ takers, word_sum(check) ^ frame.serial


@step
def _hashed(words: np.ndarray, key: Any, check: Any, bits: Any, w: int, block: int) -> tuple[Any, Any]:
    random = 2 * (64 * block + w)
    key = differing(key, scrambled(differing(bits, load(words, random))))
    return key, differing(check, scrambled(differing(bits, load(words, random + 1))))


@step
def choose(space: Space, component: int, assigned: Any) -> int:
    """The next node: one with no choice, else few classes for many waiting neighbours, leaves last."""
    best, best_score, rest = 0, np.inf, component
    while rest:
        node, classes, block = space.nodes[lowest(rest)], 0, 0
        while block < node.width:
            classes += count(
                both(free(space.words, node, assigned, block), load(space.words, node.lasts + block))
            )
            block += 1
        if classes <= 1:
            return lowest(rest)
        ties = popcount(node.neighbors & component)
        score = classes / (ties * ties * node.weight) if ties else classes + _LEAF
        if score < best_score:
            best, best_score = lowest(rest), score
        rest = without_lowest(rest)
    return best


@step
def crowded(space: Space, component: int, assigned: int) -> int:
    """Some nodes of one family that have fewer candidates among them than they need (Hall), or 0."""
    nodes, words = space.nodes, space.words
    while component:
        family = nodes[lowest(component)].rivals & component
        component &= ~family
        tight, rest = 0, family if without_lowest(family) else 0
        while rest:
            nodes[lowest(rest)].size = size_of(words, nodes[lowest(rest)], assigned)
            tight |= (nodes[lowest(rest)].size < popcount(family)) << lowest(rest)
            rest = without_lowest(rest)
        rest = tight if without_lowest(tight) else 0
        while rest:  # look for too many domains inside one
            node, inside, others = nodes[lowest(rest)], 0, tight
            while others and node.size < popcount(tight):
                inside |= _within(words, nodes[lowest(others)], node, assigned) << lowest(others)
                others = without_lowest(others)
            if popcount(inside) > node.size:
                return inside
            rest = without_lowest(rest)
    return 0


@step
def _within(words: np.ndarray, node: Any, other: Any, assigned: int) -> bool:
    outside, block = no_bits(), 0
    while block < node.width:
        extra = without(free(words, node, assigned, block), load(words, domain_of(other, assigned) + block))
        outside, block = either(outside, extra), block + 1
    return not has_bits(outside)


@step
def same_domain(words: np.ndarray, node: Any, other: Any, assigned: int) -> bool:
    difference, block = no_bits(), 0
    while block < node.width:
        changes = differing(free(words, node, assigned, block), free(words, other, assigned, block))
        difference, block = either(difference, changes), block + 1
    return not has_bits(difference)
