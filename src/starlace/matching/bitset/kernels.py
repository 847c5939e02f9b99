"""The entry point of the bitset search, with its restarts."""

from typing import Any

import numpy as np

from starlace.kernels.bits import lowest, without_lowest
from starlace.kernels.jit import kernel, step
from starlace.matching.bitset.backtrack import counted, open_frame, search
from starlace.matching.bitset.domains import choose
from starlace.matching.bitset.memory import DISCONNECTED, DONE, NEVER, PAUSED, UNSUITABLE, Classes, Scratch
from starlace.matching.bitset.prepare import filter_classes, number_survivors, read_pattern, refine

_LAST_RESTART = 100_000_000  # in work done


@kernel(_nrt=False)
def advance(
    graph: Classes,
    scratch: Scratch,
    names: np.ndarray,
    labels: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    task: Any,
    budget: int,
) -> tuple[int, float, int]:
    """Start a `Task`, or go on with it if it is not `fresh`. Gives a status and the tally so far."""
    space, root = scratch.space, scratch.frames[0]
    head = space.head[0]
    if task.fresh:
        if not read_pattern(space, names, labels, sources, targets):
            return UNSUITABLE, 0.0, 0
        if task.connected and not _is_connected(space.nodes, head.size):
            return DISCONNECTED, 0.0, 0
        if not filter_classes(graph, space, scratch.survivors):
            return UNSUITABLE, 0.0, 0
        head.work = head.restart_at = head.attempts = 0
        head.modulus, head.root, head.part, head.parts = task.modulus, task.root, task.part, task.parts
        head.depth = head.restarts = 0

    budget += head.work
    while head.depth >= 0 and head.work <= budget:
        if head.work >= head.restart_at and not _restart(graph, scratch, task):
            return UNSUITABLE, 0.0, 0
        search(graph, scratch, budget if budget < head.restart_at else head.restart_at)
    if head.depth < 0:
        return DONE, root.total, root.total_residue
    return PAUSED, counted(scratch.frames, head.depth), 0


@step
def _restart(graph: Classes, scratch: Scratch, task: Any) -> bool:
    """The first attempt is on filtered candidates, which is enough for most queries, and the second on
    refined ones. More follow, with the nodes that failed most first, as long as no match is found.
    """
    space = scratch.space
    head = space.head[0]
    if head.attempts >= 2 and (head.work > _LAST_RESTART or counted(scratch.frames, head.depth) > 0):
        head.restart_at, head.restarts = NEVER, 0
        return True
    head.attempts += 1 + task.shared
    if head.attempts == 2:
        refine(graph, space, scratch.survivors, scratch.masks)
    cost = number_survivors(graph, space, scratch.survivors)
    if cost < 0:
        return False
    head.restart_at = NEVER if task.shared else head.work + max(head.work, 4 * cost + 2000)
    head.restarts = head.attempts > 2
    if head.attempts <= 2 and head.salt != 2 * task.salt + head.attempts:
        head.salt, head.cache_mask, head.stores = 2 * task.salt + head.attempts, 255, 0
    everything = ~(-2 << head.size - 1)
    if head.root < 0 or (task.root < 0 and task.parts == 1):
        head.root = choose(space, everything, np.int64(0))
    head.depth, head.root_start, head.root_stop = 0, task.root_start, task.root_stop
    open_frame(space, scratch.frames[0], head.root, everything, np.int64(0), task.enough)
    return True


@step
def _is_connected(nodes: np.ndarray, size: int) -> bool:
    reached = unfollowed = 1
    while unfollowed:
        found = nodes[lowest(unfollowed)].neighbors & ~reached
        reached, unfollowed = reached | found, without_lowest(unfollowed) | found
    return reached == ~(-2 << size - 1)
