"""The search: a sum over one node's candidates of a product over components, on an explicit stack."""

from typing import Any

import numpy as np

from starlace.kernels.bits import lowest, popcount, without_lowest
from starlace.kernels.blocks import WORDS
from starlace.kernels.jit import step
from starlace.matching.bitset.domains import (
    blame,
    choose,
    component_of,
    crowded,
    domain_of,
    fingerprint,
    narrow,
    role,
    takers_of,
)
from starlace.matching.bitset.edgeless import FEW, count_few, count_many, is_edgeless
from starlace.matching.bitset.memory import MAX_CACHE, PRECEDENTS, Classes, Scratch, Space
from starlace.matching.placings import TOO_MANY_GROUPS
from starlace.matching.tally import Tally, plus, tally_of, times


@step
def open_frame(space: Space, frame: Any, u: int, component: int, assigned: Any, enough: float) -> None:
    frame.node, frame.component, frame.assigned, frame.enough = u, component, assigned, enough
    frame.word = frame.last = -1
    frame.serial = space.head[0].serial = space.head[0].serial + 1
    frame.bits = frame.pending = frame.conflict = frame.failing = frame.members = frame.total_residue = 0
    frame.total = frame.product = 0.0


@step(forceinline=False)
def search(graph: Classes, scratch: Scratch, budget: int) -> None:
    """Go on until the head's depth is -1 or its work passes the budget."""
    space, frames = scratch.space, scratch.frames
    head = space.head[0]
    while head.work <= budget:
        frame = frames[head.depth]
        if frame.pending:
            frame.pending -= 1
            _enter(scratch, frame, scratch.pending[head.depth, frame.pending])
            continue
        if frame.last >= 0:
            _release(space, frame, scratch.precedents[head.depth])
        if frame.total < frame.enough and _take_next(space, frame):
            if not _occupy(graph, space, frame, scratch.precedents[head.depth]):
                _branch(graph, space, frame, scratch.pending[head.depth])
            continue

        head.depth -= 1
        if head.depth < 0:
            return
        total, failing = (frame.total, frame.total_residue), frame.failing
        if frame.total < frame.enough:
            _remember(scratch, frame.key, frame.check, total, failing)
        if frame.total:
            _multiply(head, frames[head.depth], total)
        else:
            conflict = frame.conflict | blame(space, failing & 1 << frame.node, frame.assigned)
            _fail(frames[head.depth], failing, conflict)


@step
def _take_next(space: Space, frame: Any) -> bool:
    """Pick for the frame's node a member of its next class, which stands for all the free ones."""
    head, node, words = space.head[0], space.nodes[frame.node], space.words
    family = space.families[node.family]
    while True:
        while not frame.bits:
            frame.word += 1
            if frame.word << 6 >= family.size:
                return False
            domain, word = domain_of(node, frame.assigned), frame.word
            frame.bits = words[WORDS * domain + word] & words[WORDS * node.lasts + word]
            frame.bits &= ~words[WORDS * node.used + word]
        last = frame.word << 6 | lowest(frame.bits)
        frame.bits = without_lowest(frame.bits)
        slot = space.slots[family.first_slot + last]
        if head.depth or (
            head.root_start <= slot.twins < head.root_stop and slot.twins % head.parts == head.part
        ):
            break
    if not head.depth:
        head.root_start = slot.twins + 1
    node.image = slot.first + slot.taken
    frame.last, frame.members = family.first_slot + last, last - node.image + 1
    frame.product, frame.product_residue = 1.0, 1
    return True


@step
def _occupy(graph: Classes, space: Space, frame: Any, precedents: np.ndarray) -> bool:
    """Take the slot. True if an earlier image had the same role, and so has given the product already.

    Two such images are twins as far as the component goes. If they are joined, their roles are equal while
    each is still free; and if they are apart, once each is taken.
    """
    node, takers, around = space.nodes[frame.node], 0, 0
    frame.joined_key = frame.apart_key = 0
    if space.head[0].attempts > 1:  # a quick search would not gain
        takers, around = takers_of(space, frame)
    if takers & around:
        frame.joined_key, frame.joined_check = role(graph, space, frame, takers, around)
    space.slots[frame.last].taken += 1
    space.words[WORDS * node.used + (node.image >> 6)] ^= 1 << (node.image & 63)
    if _follow(frame, precedents, frame.joined_key, frame.joined_check):
        return True
    if takers:
        frame.apart_key, frame.apart_check = role(graph, space, frame, takers, around)
    return _follow(frame, precedents, frame.apart_key, frame.apart_check)


@step
def _follow(frame: Any, precedents: np.ndarray, key: int, check: int) -> bool:
    entry = precedents[key & PRECEDENTS - 1]
    if not key or entry.key != key or entry.check != check:
        return False
    frame.product, frame.product_residue = entry.estimate, entry.residue
    return True


@step
def _release(space: Space, frame: Any, precedents: np.ndarray) -> None:
    """Add the finished product to the sum, and free the slot."""
    node, modulus, ways = (
        space.nodes[frame.node],
        space.head[0].modulus,
        (frame.product, frame.product_residue),
    )
    for key, check in (frame.joined_key, frame.joined_check), (frame.apart_key, frame.apart_check):
        if key and frame.product:  # a failure would need its blame worked out again
            entry = precedents[key & PRECEDENTS - 1]
            entry.key, entry.check, entry.estimate, entry.residue = key, check, ways[0], ways[1]
    ways = times(ways, tally_of(frame.members, modulus), modulus)
    frame.total, frame.total_residue = plus((frame.total, frame.total_residue), ways, modulus)
    space.words[WORDS * node.used + (node.image >> 6)] ^= 1 << (node.image & 63)
    space.slots[frame.last].taken -= 1
    frame.last, frame.product = -1, 0.0


@step
def _branch(graph: Classes, space: Space, frame: Any, pending: np.ndarray) -> None:
    """Narrow the neighbours' domains, and split what is left. Small components will be counted first."""
    head, node = space.head[0], space.nodes[frame.node]
    assigned, waiting = frame.assigned | 1 << frame.node, frame.component & ~(1 << frame.node)
    slot, neighbors = space.families[node.family].first_slot + node.image, node.neighbors & waiting
    head.work += 32 + 8 * popcount(neighbors)
    while neighbors:
        w = lowest(neighbors)
        if not narrow(graph, space, slot, w, assigned):
            _penalize(space, 1 << w | 1 << frame.node)
            _fail(frame, 1 << w, blame(space, 1 << w, assigned))
            return
        neighbors = without_lowest(neighbors)
    while waiting:
        component = component_of(space, waiting, assigned)
        waiting &= ~component
        if popcount(component) <= FEW and is_edgeless(space.nodes, component):
            ways = count_few(space, component, assigned)
            if not ways:
                _penalize(space, component)
                _fail(frame, component, blame(space, component, assigned))
                return
            _multiply(head, frame, tally_of(ways, head.modulus))
        else:
            i = frame.pending
            while i and popcount(pending[i - 1]) < popcount(component):
                pending[i] = pending[i - 1]
                i -= 1
            pending[i] = component
            frame.pending += 1


@step
def _enter(scratch: Scratch, frame: Any, component: int) -> None:
    """Count a component from the cache or by arithmetic, or else open a frame for it."""
    space = scratch.space
    head, assigned = space.head[0], frame.assigned | 1 << frame.node
    head.work += 32 + 8 * popcount(component)
    key, check = fingerprint(space, component, assigned)
    entry = scratch.cache[key & head.cache_mask]
    if entry.key == key and entry.check == check:
        ways, failing = (entry.estimate, entry.residue), entry.residue
    else:
        ways, failing = (0.0, 0), crowded(space, component, assigned)
        _penalize(space, failing)
        if not failing:
            ways, failing = (TOO_MANY_GROUPS, 0), component
            if is_edgeless(space.nodes, component):
                ways = count_many(space, scratch.overlaps, scratch.region_sizes, component, assigned)
            if ways[0] == TOO_MANY_GROUPS:
                head.depth += 1
                child, enough = (
                    scratch.frames[head.depth],
                    (frame.enough - frame.total) / (frame.product * frame.members),
                )
                open_frame(
                    space, child, choose(space, component, assigned), component, assigned, np.ceil(enough)
                )
                child.key, child.check, child.failing = key, check, 1 << child.node
                return
            _remember(scratch, key, check, ways, failing)
    if ways[0]:
        _multiply(head, frame, ways)
    else:
        _fail(frame, failing, blame(space, failing, assigned))


@step
def _multiply(head: Any, frame: Any, ways: Tally) -> None:
    frame.product, frame.product_residue = times((frame.product, frame.product_residue), ways, head.modulus)


@step
def _fail(frame: Any, failing: int, conflict: int) -> None:
    """The frame's image leads to no match. If it is not to blame, no other image can help."""
    frame.product, frame.product_residue, frame.pending = 0.0, 0, 0
    if conflict >> frame.node & 1:
        frame.conflict |= conflict
        frame.failing |= failing
    else:
        frame.conflict, frame.failing, frame.bits, frame.word = conflict, failing, 0, 1 << 32


@step
def _penalize(space: Space, nodes: int) -> None:
    """While a restart may come, nodes that fail are chosen sooner."""
    while nodes and space.head[0].restarts:
        space.nodes[lowest(nodes)].weight += 1.0
        nodes = without_lowest(nodes)


@step
def _remember(scratch: Scratch, key: int, check: int, ways: Tally, failing: int) -> None:
    """The cache grows with use, so that a short search stays in the CPU's. A 0 keeps its failing nodes."""
    head = scratch.space.head[0]
    head.stores += 1
    if 2 * head.stores > head.cache_mask and head.cache_mask < MAX_CACHE - 1:
        head.cache_mask = 2 * head.cache_mask + 1
    entry = scratch.cache[key & head.cache_mask]
    entry.key, entry.check, entry.estimate, entry.residue = (
        key,
        check,
        ways[0],
        ways[1] if ways[0] else failing,
    )


@step
def counted(frames: np.ndarray, depth: int) -> float:
    """How many matches the open frames have found between them."""
    below = 1.0
    while depth >= 0:
        frame = frames[depth]
        below = frame.total + (0.0 if frame.pending else frame.product * frame.members * below)
        depth -= 1
    return below
