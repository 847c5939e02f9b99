"""Drops candidates that lack the neighbours that their pattern node needs, until few more go."""

from typing import NamedTuple

import numpy as np

from starlace.kernels.bits import lowest, popcount, without_lowest
from starlace.kernels.jit import kernel, step
from starlace.matching.adjacency import Rows
from starlace.matching.masks import members, signed
from starlace.matching.records import record

_NODES_A_CALL = 1 << 18
_MAX_ROUNDS = 6
_CROWD = record("relation nodes size")


class Needs(NamedTuple):
    """What pattern nodes need among their candidates' neighbours."""

    users: np.ndarray  # by relation: the mask of the nodes that need anything of it
    sought: np.ndarray  # by relation and node: a candidate for each node of this mask
    starts: np.ndarray  # by node, its first crowd
    crowds: np.ndarray  # `size` different candidates for the `nodes` together


def refine(allowed: np.ndarray, rows: Rows, relation: np.ndarray, rivals: list[int]) -> np.ndarray:
    """Clear bits of `allowed`, and give the number of candidates that each pattern node has left."""
    needs = _needs(relation, len(rows.offsets), rivals)
    for _ in range(_MAX_ROUNDS):
        kept, dropped = np.zeros(len(relation), np.int64), 0
        for start in range(0, len(allowed), _NODES_A_CALL):
            dropped += _refine(allowed, rows, needs, kept, start, min(start + _NODES_A_CALL, len(allowed)))
        if 8 * dropped <= kept.sum() or not kept.all():
            break
    return kept


def _needs(relation: np.ndarray, relation_count: int, rivals: list[int]) -> Needs:
    users, sought = [0] * relation_count, np.zeros((relation_count, len(relation)), np.int64)
    starts, crowds = [0], []
    for node, row in enumerate(relation.tolist()):
        masks: dict[int, int] = {}
        for other, r in enumerate(row):
            if r >= 0:
                masks[r] = masks.get(r, 0) | 1 << other
        if sum(map(int.bit_count, masks.values())) == 1:  # the search finds a leaf only beside its neighbour
            masks.clear()
        for r, mask in masks.items():
            users[r] |= 1 << node
            sought[r, node] = signed(mask)
            alike = {mask & rivals[other] for other in members(mask)}
            crowds += [(r, signed(nodes), nodes.bit_count()) for nodes in alike if nodes.bit_count() > 1]
        starts.append(len(crowds))
    return Needs(
        np.array([*map(signed, users)], np.int64), sought, np.array(starts), np.array(crowds, _CROWD)
    )


@kernel(_nrt=False)
def _refine(allowed: np.ndarray, rows: Rows, needs: Needs, kept: np.ndarray, start: int, stop: int) -> int:
    dropped = 0
    needy = crowded = 0
    for users in needs.users:
        needy |= users
    for node in range(len(kept)):
        crowded |= (needs.starts[node] < needs.starts[node + 1]) << node
    for x in range(start, stop):
        nodes = before = allowed[x]
        if not nodes & needy:
            continue
        for r in range(len(needs.users)):
            users = nodes & needs.users[r]
            if users and rows.offsets[r, x] == rows.offsets[r, x + 1]:
                nodes &= ~users
            elif users:
                seen = 0
                i, end = rows.offsets[r, x], rows.offsets[r, x + 1]
                while i < end:  # most rows are short, and a vectorised loop is slow to start
                    seen |= allowed[np.uint32(rows.neighbors[np.uint64(i)])]
                    i = end if seen == -1 else i + 1
                while users:
                    nodes &= ~(int(needs.sought[r, lowest(users)] & ~seen != 0) << lowest(users))
                    users = without_lowest(users)
        rest = nodes & crowded
        while rest:
            if not _has_crowds(allowed, rows, needs, x, lowest(rest)):
                nodes &= ~(1 << lowest(rest))
            rest = without_lowest(rest)
        dropped += popcount(before ^ nodes)
        allowed[x] = nodes
    for node in range(len(kept)):
        count = 0
        for x in range(np.uint64(start), np.uint64(stop)):
            count += allowed[x] >> node & 1
        kept[node] += count
    return dropped


@step
def _has_crowds(allowed: np.ndarray, rows: Rows, needs: Needs, x: int, node: int) -> bool:
    for c in range(needs.starts[node], needs.starts[node + 1]):
        crowd = needs.crowds[c]
        i, stop, lacking = rows.offsets[crowd.relation, x], rows.offsets[crowd.relation, x + 1], crowd.size
        while 0 < lacking <= stop - i:
            lacking -= allowed[rows.neighbors[i]] & crowd.nodes != 0
            i += 1
        if lacking:
            return False
    return True
