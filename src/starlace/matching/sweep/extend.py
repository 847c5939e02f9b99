"""Adds one pattern node to every entry of a table.

A key lists the boundary's classes, newest first, and then the clashes in rising order. An entry counts for
all the choices of different data nodes in those classes.
"""

from typing import Any, NamedTuple

import numpy as np

from starlace.kernels.bits import lowest, popcount, without_lowest
from starlace.kernels.jit import kernel, step
from starlace.matching.sweep.table import BATCH, KEY_BITS, Table, prepend, put, settle, split


class Space(NamedTuple):
    """What all stages share. The future hangs from the boundary in the branches of a spanning tree."""

    bits: int  # of a class
    masks: np.ndarray  # by class, the pattern nodes that may take it
    rivals: np.ndarray  # and all of its label
    joined: np.ndarray
    rows: np.ndarray  # by pattern node and its parent's class, a row of `reach`
    reach: np.ndarray  # by row and class: the nodes of the branch that could take it
    taken: np.ndarray  # by class, how often the entry at hand has it
    items: np.ndarray  # that entry's key
    choices: np.ndarray  # classes for the new node, each with its factor
    clashes: np.ndarray  # those of the entries that are being written
    takers: np.ndarray  # for each of those, the future nodes that could take it


class Stage(NamedTuple):
    """A place is a position in the boundary as it was before."""

    node: int
    stays: bool  # whether it joins the boundary
    children: int
    below: int  # the nodes of their branches
    held: int  # the number of places
    parent: int  # a place, or `held` for the first node
    ties: int  # a mask of the places of its other neighbours
    kept: int  # of those that stay
    freed: int  # and of those that go, and could clash
    branches: np.ndarray  # the places and first nodes of the other branches
    offsets: np.ndarray  # by the parent's class, the classes for the node
    candidates: np.ndarray
    sizes: np.ndarray
    merged: np.ndarray  # by class, the class that it is part of afterwards


@kernel(_nrt=False)
def extend(space: Space, stage: Stage, source: np.ndarray, table: Table, budget: int) -> int:
    """Go on through `source` for about `budget` steps, or until the table is full. Gives the steps taken."""
    head, items, work = table.head[0], space.items, 0
    while head.read < len(source) and work < budget and not head.full:
        entry = source[head.read]
        head.read += 1
        if not entry.count | entry.carried:
            continue
        key, size = (entry.low, entry.high), 0
        while key[0]:
            items[size], key = split(key, space.bits)
            space.taken[np.uint64(items[size])] += 1
            size += 1
        items[size] = 0
        for skipped in range(stage.held, size + 1):
            count = _choose(space, stage, items[skipped])
            subset = stage.freed if count else -1
            while subset >= 0:
                work += _write(space, stage, table, entry, size, skipped, subset, count)
                subset = subset - 1 & stage.freed if subset and not head.full else -1
        for i in range(size):
            space.taken[np.uint64(items[i])] = 0
        work += 4
    settle(table)
    return work


@step
def _choose(space: Space, stage: Stage, clash: int) -> int:
    """List the classes for the new node: the one `clash` if it fits, or for 0 all that have a member free."""
    x, choices, count = np.uint64(space.items[stage.parent]), space.choices, 0
    if clash:
        choices[0, 0], choices[0, 1] = stage.merged[clash], -1
        return int(space.masks[clash] >> stage.node & space.joined[x, clash] and _fits(space, stage, clash))
    for i in range(np.uint64(stage.offsets[x]), np.uint64(stage.offsets[np.int64(x) + 1])):
        y, place = np.uint64(stage.candidates[i]), np.uint64(count)
        choices[place, 0], choices[place, 1] = stage.merged[y], stage.sizes[y] - space.taken[y]
        count += choices[place, 1] > 0 and _fits(space, stage, y)
    return count


@step
def _fits(space: Space, stage: Stage, y: Any) -> bool:
    fits, ties = True, stage.ties
    while ties:
        fits &= space.joined[np.uint64(space.items[lowest(ties)]), np.uint64(y)]
        ties = without_lowest(ties)
    return fits


@step
def _write(
    space: Space, stage: Stage, table: Table, entry: Any, size: int, skipped: int, subset: int, count: int
) -> int:
    """Write an entry for each choice. The clashes lose the `skipped` one, and gain the places of `subset`."""
    clashes, choices, length = space.clashes, space.choices, 0
    gathered = (subset | -1 << stage.held) & ~(1 << skipped) & ~(-1 << size)
    while gathered:
        _insert(clashes, length, stage.merged[np.uint64(space.items[lowest(gathered)])])
        length, gathered = length + 1, without_lowest(gathered)
    for i in range(length):
        space.takers[i] = _takers(space, stage, clashes[i])
    if not _coverable(space, stage, length, 0):
        return 2
    table.head[0].full |= (length + popcount(stage.kept) + 1) * space.bits > KEY_BITS
    key = _key(space, stage, length, 0)
    if stage.stays:
        key = prepend(key, 0, space.bits)
        for i in range(np.uint64(count)):
            y = choices[i, 0]
            put(table, (key[0] | y, key[1]), entry, choices[i, 1], _coverable(space, stage, length, y))
    else:
        total, (covering, rivals) = 0, _covering(space, length, choices[0, 0])
        for i in range(np.uint64(count)):
            y = choices[i, 0]
            takers, total = _takers(space, stage, y), total + choices[i, 1]
            if takers and popcount(covering | takers) > rivals:
                put(table, _key(space, stage, length, y), entry, choices[i, 1], True)
        put(table, key, entry, total, True)
    if table.head[0].waiting >= BATCH:
        settle(table)
    return 2 + count


@step
def _insert(clashes: np.ndarray, length: int, clash: int) -> None:
    while length and clashes[length - 1] > clash:
        clashes[length] = clashes[length - 1]
        length -= 1
    clashes[length] = clash


@step
def _key(space: Space, stage: Stage, length: int, extra: int) -> tuple[int, int]:
    """The boundary but for the new node, and the clashes, with one `extra` unless that is 0."""
    key: Any = np.int64(0), np.int64(0)
    while length or extra:
        if length and space.clashes[length - 1] >= extra:
            key, length = prepend(key, space.clashes[length - 1], space.bits), length - 1
        else:
            key, extra = prepend(key, extra, space.bits), 0
    for place in range(stage.held - 1, -1, -1):
        if stage.kept >> place & 1:
            key = prepend(key, stage.merged[np.uint64(space.items[place])], space.bits)
    return key


@step
def _takers(space: Space, stage: Stage, clash: int) -> int:
    """The nodes of the other branches that could take a class."""
    takers = 0
    for b in range(np.uint64(len(stage.branches))):
        x = np.uint64(space.items[np.uint64(stage.branches[b, 0])])
        takers |= space.reach[np.uint64(space.rows[np.uint64(stage.branches[b, 1]), x]), np.uint64(clash)]
    return takers


@step
def _coverable(space: Space, stage: Stage, length: int, y: int) -> bool:
    """False if the future has too few nodes for the clashes, when the new node takes `y`; 0 means any."""
    coverable, covering, needed, label = True, 0, 0, 0
    for i in range(np.uint64(length)):
        clash, children = np.uint64(space.clashes[i]), stage.children if y else 0
        takers = space.takers[i] | (0 if y else space.masks[clash] & stage.below)
        while children:
            takers |= space.reach[np.uint64(space.rows[np.uint64(lowest(children)), np.uint64(y)]), clash]
            children = without_lowest(children)
        needed, label = needed * (space.rivals[clash] == label) + 1, space.rivals[clash]
        covering |= takers
        coverable &= (takers != 0) & (popcount(covering & label) >= needed)
    return coverable


@step
def _covering(space: Space, length: int, y: int) -> tuple[int, int]:
    """The takers of the clashes that have the label of `y`, and the number of those clashes."""
    covering = count = 0
    for i in range(length):
        same = space.rivals[space.clashes[i]] == space.rivals[y]
        covering, count = covering | space.takers[i] * same, count + same
    return covering, count


@kernel(_nrt=False)
def fill_reach(space: Space, node: int, children: int, heads: np.ndarray, tails: np.ndarray) -> None:
    """`heads` and `tails` are the joined pairs of classes for a node's parent and for the node."""
    for i in range(len(heads)):
        row, rest = space.reach[space.rows[node, heads[i]]], children
        row[tails[i]] |= 1 << node
        while rest:
            below = space.reach[space.rows[lowest(rest), tails[i]]]
            for clash in range(np.uint64(len(row))):
                row[clash] |= below[clash]
            rest = without_lowest(rest)
