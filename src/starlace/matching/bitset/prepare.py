"""Reads the pattern, filters the classes of data nodes, and numbers those that survive."""

from typing import Any

import numpy as np

from starlace.kernels.bits import lowest, popcount, without_lowest
from starlace.kernels.blocks import BITS, WORDS, no_bits, store
from starlace.kernels.jit import step
from starlace.matching.bitset.memory import KEYS, MAX_BLOCKS, MAX_SLOTS, MAX_WIDTH, Classes, Space

_MAX_ROUNDS = 8


@step
def read_pattern(space: Space, names: np.ndarray, labels: np.ndarray, sources: Any, targets: Any) -> bool:
    """`names` turns the pattern's label codes into the graph's. False unless the pattern is plain."""
    head, nodes, families = space.head[0], space.nodes, space.families
    head.size, head.family_count = len(labels), 0
    for u in range(head.size):
        node, label, f = nodes[u], names[labels[u]], 0
        if label < 0:
            return False
        while f < head.family_count and families[f].label != label:
            f += 1
        if f == head.family_count:
            families[f].label, families[f].nodes = label, 0
            head.family_count += 1
        families[f].nodes |= 1 << u
        node.family, node.weight = f, 1.0
        node.neighbors = node.once = node.twice = node.thrice = 0
    for e in range(len(sources)):
        u, w = sources[e], targets[e]
        if u == w or nodes[u].neighbors >> w & 1:
            return False
        nodes[u].neighbors |= 1 << w
        nodes[w].neighbors |= 1 << u
    for u in range(head.size):
        node = nodes[u]
        node.rivals, node.degree = families[node.family].nodes, popcount(node.neighbors)
        for f in range(head.family_count):
            seen, bit = popcount(node.neighbors & families[f].nodes), 1 << (families[f].label & 63)
            node.once |= bit * (seen > 0)
            node.twice |= bit * (seen > 1)
            node.thrice |= bit * (seen > 2)
    return True


@step
def filter_classes(graph: Classes, space: Space, survivors: np.ndarray) -> bool:
    """Keep the classes whose label, degree and signature suit some node. False if there are too many."""
    count = 0
    for f in range(space.head[0].family_count):
        family = space.families[f]
        first, family.low = graph.label_starts[family.label, 0], graph.label_starts[family.label, 1]
        stop, family.high = graph.label_starts[family.label + 1, 0], graph.label_starts[family.label + 1, 1]
        family.start = count
        for c in range(first, stop):
            twins, rest, suited = graph.classes[c], family.nodes, 0
            while rest:
                node = space.nodes[lowest(rest)]
                lacking = node.once & ~twins.once | node.twice & ~twins.twice | node.thrice & ~twins.thrice
                suited |= ((lacking == 0) & (node.degree <= twins.degree)) << lowest(rest)
                rest = without_lowest(rest)
            survivors[count].twins, survivors[count].nodes = c, suited
            count += suited != 0
            if count == len(survivors):
                return False
        family.stop = count
    return True


@step
def refine(graph: Classes, space: Space, survivors: np.ndarray, masks: np.ndarray) -> None:
    """Drop a candidate that has no neighbour to stand for one of its node's, until few more go."""
    count = space.families[space.head[0].family_count - 1].stop
    for s in range(count):
        _set_masks(graph, masks, survivors[s].twins, survivors[s].nodes)
    for _ in range(_MAX_ROUNDS):
        changed = 0
        for s in range(count):
            rest = kept = survivors[s].nodes
            if rest:
                x, seen = graph.members[graph.classes[survivors[s].twins].first], 0
                for i in range(graph.offsets[x], graph.offsets[x + 1]):
                    seen |= masks[np.uint32(graph.neighbors[np.uint64(i)])]
                while rest:
                    kept ^= (space.nodes[lowest(rest)].neighbors & ~seen != 0) << lowest(rest)
                    rest = without_lowest(rest)
                if kept != survivors[s].nodes:
                    survivors[s].nodes = kept
                    _set_masks(graph, masks, survivors[s].twins, kept)
                    changed += 1
        if 64 * changed <= count:
            break
    for s in range(count):
        _set_masks(graph, masks, survivors[s].twins, 0)


@step
def _set_masks(graph: Classes, masks: np.ndarray, c: int, nodes: int) -> None:
    i, stop = graph.classes[c].first, graph.classes[c].first + graph.classes[c].size
    while i < stop:
        masks[graph.members[i]] = nodes
        i += 1


@step
def number_survivors(graph: Classes, space: Space, survivors: np.ndarray) -> int:
    """Lay out the slots and the first domains. Gives about the cost of refining, or -1 if they do not fit."""
    head = space.head[0]
    head.base += MAX_SLOTS
    head.row_width = slot_count = cost = 0
    top = KEYS
    for f in range(head.family_count):
        family, size = space.families[f], 0
        for s in range(family.start, family.stop):
            size += graph.classes[survivors[s].twins].size * (survivors[s].nodes != 0)
            cost += 8 + graph.classes[survivors[s].twins].degree
        family.first_slot, family.size, family.width = slot_count, size, size // BITS + 1
        family.column = head.row_width
        head.row_width += family.width
        slot_count += size
        if family.width > MAX_WIDTH or slot_count > len(space.slots):
            return -1
        top = _place_bitsets(space, family, top)
        _fill_slots(graph, space, survivors, family)
    head.rows = top
    return cost if top + slot_count * head.row_width <= MAX_BLOCKS else -1


@step
def _place_bitsets(space: Space, family: Any, top: int) -> int:
    family.used, family.lasts, rest = top, top + family.width, family.nodes
    top += 2 * family.width
    for block in range(family.used, top):
        store(space.words, block, no_bits())
    while rest:
        node = space.nodes[lowest(rest)]
        node.width, node.used, node.lasts, node.domains = family.width, family.used, family.lasts, top
        for block in range(top, top + node.width):
            store(space.words, block, no_bits())
        top += (node.degree + 1) * node.width
        rest = without_lowest(rest)
    return top


@step
def _fill_slots(graph: Classes, space: Space, survivors: np.ndarray, family: Any) -> None:
    words, bit = space.words, 0
    for s in range(family.start, family.stop):
        twins, first = graph.classes[survivors[s].twins], bit
        while survivors[s].nodes and bit - first < twins.size:
            x, slot = graph.members[twins.first + bit - first], space.slots[family.first_slot + bit]
            slot.rows, slot.node, slot.first, slot.taken, slot.twins = 0, x, first, 0, survivors[s].twins
            space.slot_of[x] = space.head[0].base + family.first_slot + bit
            rest = survivors[s].nodes
            while rest:
                words[WORDS * space.nodes[lowest(rest)].domains + (bit >> 6)] |= 1 << (bit & 63)
                rest = without_lowest(rest)
            words[WORDS * family.lasts + (bit >> 6)] |= (bit - first == twins.size - 1) << (bit & 63)
            bit += 1
