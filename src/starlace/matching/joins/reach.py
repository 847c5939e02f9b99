"""Breadth-first search: which nodes a hop of variable length reaches, and by which shortest paths.

The search visits edges and not nodes, so it can honour one comparison between edges in a row, such as rising
time. A node's edges are sorted by that property, and those still open to a later arrival are the ones before
all that earlier arrivals took. So every edge is visited once.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from starlace.errors import InputError
from starlace.kernels.jit import kernel, step
from starlace.matching.joins.index import Index
from starlace.matching.joins.kernels import HUGE, Ways, at
from starlace.matching.joins.problem import Problem
from starlace.matching.joins.table import BATCH, LAST, NOTHING, START, TIP, Table, depth_first
from starlace.matching.joins.trails import Walker, descend
from starlace.matching.runs import lower_bound

_ROW, _LEFT = START - 1, START - 2  # spare columns: a row's number, and the node that it has just left
_NO_KEYS, _NO_NODES = np.empty(0, np.int64), np.empty(0, np.int32)


class _Order(NamedTuple):
    """An edge may follow `e` if its slot's key is `keys[e] + shift` or more. With no keys, any may."""

    slot_keys: np.ndarray
    keys: np.ndarray
    shift: int


class _State(NamedTuple):
    distances: np.ndarray  # by node: the fewest edges, from 1 up, that lead there; 0 if none do
    taken: np.ndarray  # by node: how many of its last slots are in the queue
    reached: np.ndarray  # nodes, nearest first
    queue: np.ndarray  # a node, and a span of its slots
    depths: (
        np.ndarray
    )  # by edge, and by whether it is crossed upward: its first place in a path; may be empty
    sizes: np.ndarray  # of `reached` and of `queue`


def can_sweep(walker: Walker) -> bool:
    """Whether each node that a walk reaches is also reached by a trail, and one sorting serves the chain."""
    if not walker.chain:
        return walker.fewest <= 1
    one_order = len(walker.chain) == 1 and walker.chain[0].operator != "="
    return walker.fewest <= 1 and one_order and (walker.hop.directed or walker.ordered)


class Sweeper:
    def __init__(self, index: Index, problem: Problem, h: int, forward: bool) -> None:
        self.walker = walker = Walker(index, problem, h, forward)
        if not can_sweep(walker):
            raise InputError(
                "A shortest path starts from a length of 0 or 1, and its edges may be ordered one way only."
            )
        self.back = Walker(index, problem, h, not forward)
        self.order = _Order(_NO_KEYS, _NO_KEYS, 0)
        self.ways = self._sorted_ways() if walker.chain else index.ways(walker.hop.allowed, walker.way)
        nodes, edges = index.graph.node_count, index.graph.edge_count
        self.state = _State(
            np.zeros(nodes, np.int32),
            np.zeros(nodes, np.int32),
            np.empty(nodes + 1, np.int32),
            np.empty((nodes + len(self.ways.edges), 3), np.int64),
            np.zeros((edges if walker.hop.shortest else 0, 2), np.int32),
            np.zeros(2, np.int64),
        )
        self.branches = np.zeros((nodes, 3), np.int32)

    def _sorted_ways(self) -> Ways:
        index, ((_, own), operator, (_, keys), _) = self.walker.index, self.walker.chain[0]
        assert own is not None and keys is not None
        if operator[0] == "<":
            own, keys = index.turned(own), index.turned(keys)
        ways = index.ways(self.walker.hop.allowed, self.walker.way, own)
        self.order = _Order(index.slot_keys(ways, own), keys, int(len(operator) == 1))
        return ways

    def reached(self, table: Table) -> Iterator[Table]:
        """Each row with each node that it reaches, once."""
        waiting: list[tuple[np.ndarray, np.ndarray]] = []
        size = 0
        for rows, heads in self._pairs(table):
            waiting.append((rows, heads))
            size += len(rows)
            yield NOTHING
            if size >= BATCH:
                yield self._joined(table, waiting)
                waiting, size = [], 0
        if waiting:
            yield self._joined(table, waiting)

    def reached_by_any(self, table: Table) -> Iterator[Table]:
        """The nodes that some row reaches, in one search. The hop is directed."""
        walker, tails = self.walker, np.unique(table[self.walker.tail])
        heads = self._sweep(tails, _NO_NODES)
        heads = np.union1d(heads, tails) if walker.fewest == 0 else heads.copy()
        heads = heads if walker.allowed is None else heads[walker.allowed[heads]]
        return Table(len(heads), {walker.head: heads}).pieces()

    def shortest(self, table: Table) -> Iterator[Table]:
        """A path from a node to itself has no edges."""
        walker, back = self.walker, self.back
        for rows, heads in self._pairs(table):
            yield NOTHING
            ends = table.take(rows, {walker.head: heads})
            lengths = np.where(heads == ends[walker.tail], 0, self.state.distances[heads])
            for length in np.unique(lengths).tolist():
                start = back.started(ends.where(lengths == length))
                yield from depth_first(
                    descend(start, partial(self._arrived, length), partial(self._nearer, length))
                )

    def _arrived(self, length: int, table: Table) -> list[Table]:
        return [self.back.ended(table)] if len(table[self.back.h]) == length else []

    def _nearer(self, length: int, table: Table) -> Iterator[Table]:
        """Walk back over edges that the search first crossed at each depth. No such walk is a dead end."""
        depth, latest = length - len(table[self.back.h]), -1
        if not depth:
            return
        for longer in self.back.steps(table.beside({_ROW: np.arange(table.size), _LEFT: table[TIP]})):
            upward = (longer[_LEFT] > longer[TIP]).view(np.int8)
            longer = longer.where(self.state.depths[longer[LAST], upward] == depth)
            if longer.size and self.walker.hop.shortest == "one":
                firsts, latest = np.diff(longer[_ROW], prepend=latest) > 0, longer[_ROW][-1]
                longer = longer.where(firsts)
            yield longer.only(longer.columns.keys() - {_ROW, _LEFT})

    def _joined(self, table: Table, pairs: list[tuple[np.ndarray, np.ndarray]]) -> Table:
        rows, heads = map(np.concatenate, zip(*pairs, strict=True))
        return table.take(rows, {self.walker.head: heads})

    def _pairs(self, table: Table) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Rows and the heads that they reach, while the state is that of the search from their tail."""
        walker = self.walker
        tails, bound = table[walker.tail], table.columns.get(walker.head)
        goals = _NO_NODES
        if bound is None and walker.allowed is not None:
            goals = walker.index.members(walker.allowed, len(walker.allowed))
        order = tails.argsort(kind="stable")
        for rows in np.split(order, np.diff(tails[order]).nonzero()[0] + 1):
            tail = tails[rows[:1]]
            heads = self._sweep(tail, goals if bound is None else bound[rows])
            if bound is not None:
                heads = bound[rows]
                found, home = self.state.distances[heads] > 0, heads == tail
                if home.any():
                    found[home] = self._returns(tail[0])
                yield rows[found], heads[found]
                continue
            heads = heads[heads != tail]
            if (walker.allowed is None or walker.allowed[tail[0]]) and self._returns(tail[0]):
                heads = np.append(tail, heads)
            heads = heads if walker.allowed is None else heads[walker.allowed[heads]]
            together = BATCH // (len(heads) + 1) + 1
            for first in range(0, len(rows), together):
                some = rows[first : first + together]
                yield some.repeat(len(heads)), heads if len(some) == 1 else np.tile(heads, len(some))

    def _sweep(self, tails: np.ndarray, goals: np.ndarray) -> np.ndarray:
        _sweep(self.ways, self.order, self.state, tails, goals, self.walker.most)
        return self.state.reached[: self.state.sizes[0]]

    def _returns(self, node: int) -> bool:
        walker = self.walker
        if walker.fewest == 0 or walker.hop.shortest:
            return walker.fewest == 0
        if walker.hop.directed or walker.ordered:
            return self.state.distances[node] > 0
        return _on_ring(self.ways, self.branches, node, walker.most)


@kernel(_nrt=False)
def _sweep(ways: Ways, order: _Order, state: _State, tails: np.ndarray, goals: np.ndarray, most: int) -> None:
    """Search up to `most` edges from the tails, or until all `goals` are reached, if there are some."""
    distances, taken, reached, queue, depths, sizes = state
    for node in reached[: sizes[0]]:
        distances[at(node)] = 0
    for i in range(sizes[1]):
        taken[at(queue[i, 0])] = 0
        for slot in range(queue[i, 1], queue[i, 2] if len(depths) else 0):
            depths[ways.edges[slot], 0] = depths[ways.edges[slot], 1] = 0
    found = done = queued = goal = depth = 0
    for tail in tails:
        queued = _enqueue(ways, state, queued, tail, ways.offsets[at(tail)])
    while done < queued and depth < most and (goal < len(goals) or not len(goals)):
        depth += 1
        level, done = range(done, queued), queued
        for i in level:
            for slot in range(queue[i, 1], queue[i, 2]):
                node = ways.neighbors[at(slot)]
                if len(depths):
                    depths[at(ways.edges[at(slot)]), at(node > queue[i, 0])] = depth
                if not distances[at(node)]:
                    distances[at(node)], reached[found] = depth, node
                    found += 1
                elif not len(order.keys):
                    continue
                first = ways.offsets[at(node)]
                if len(order.keys):
                    key, stop = order.keys[at(ways.edges[at(slot)])], ways.offsets[at(node + 1)]
                    if key == HUGE:
                        continue
                    first = lower_bound(order.slot_keys, first, stop - taken[at(node)], key + order.shift)
                queued = _enqueue(ways, state, queued, node, first)
        while goal < len(goals) and distances[at(goals[goal])]:
            goal += 1
    for i in range(done, queued):
        queue[i, 2] = queue[i, 1]  # these were never crossed, so the next search need not wipe their depths
    sizes[0], sizes[1] = found, queued


@step
def _enqueue(ways: Ways, state: _State, queued: int, node: int, first: int) -> int:
    stop = ways.offsets[at(node + 1)] - state.taken[at(node)]
    if first >= stop:
        return queued
    state.queue[queued, 0], state.queue[queued, 1], state.queue[queued, 2] = node, first, stop
    state.taken[at(node)] += stop - first
    return queued + 1


@kernel(_nrt=False)
def _on_ring(ways: Ways, marks: np.ndarray, start: int, most: int) -> bool:
    """Whether a ring of up to `most` undirected edges passes `start`: two branches of its search meet.

    `marks` has a line for each node: 1 + its distance, 1 + the first edge on the way there, and a queue.
    """
    marks[start, 0], marks[0, 2] = 1, start
    done, queued, met = 0, 1, False
    while done < queued and not met and 2 * marks[marks[done, 2], 0] - 1 <= most:
        node = marks[done, 2]
        done += 1
        for slot in range(ways.offsets[node], ways.offsets[node + 1]):
            other, edge = ways.neighbors[slot], ways.edges[slot] + 1
            branch = edge if node == start else marks[node, 1]
            if not marks[other, 0]:
                marks[other, 0], marks[other, 1], marks[queued, 2] = marks[node, 0] + 1, branch, other
                queued += 1
            elif branch != marks[other, 1] and (other != start or node == start):
                met |= marks[node, 0] + marks[other, 0] - 1 <= most
    for node in marks[:queued, 2]:
        marks[node, 0] = marks[node, 1] = 0
    return met
