"""One thread's share of a general search, which runs a slice at a time."""

from typing import Self

import numpy as np

from starlace.matching.conditions.compiler import check_overflow
from starlace.matching.conditions.machine import REGISTER
from starlace.matching.general import state
from starlace.matching.general.backtrack import advance
from starlace.matching.general.listing import SPARE_ROWS, TAIL_ROWS
from starlace.matching.general.plan import Plan
from starlace.matching.masks import MAX_NODES
from starlace.matching.placings import MAX_GROUPS, new_overlaps

_CELLS_A_BATCH = 1 << 18


class Search:
    """`allowed` holds the candidates. A search that is not `listing` only counts."""

    def __init__(self, plan: Plan, allowed: np.ndarray, modulus: int, listing: bool) -> None:
        self.plan = plan
        self.listing = listing
        self.shape = plan.shape._replace(allowed=allowed)
        self.stack = _new_stack(plan)
        self.witness = _new_witness(plan)
        self.overlaps = new_overlaps()
        self.head = self.stack.head[0]
        self.head["modulus"], self.head["patience"] = modulus, plan.shape.patience
        self.lists: list[np.ndarray] = []
        width = plan.size + len(plan.conditions.links)
        self.rows = np.empty((listing * (_CELLS_A_BATCH // width + SPARE_ROWS), width), np.int32)

    def start(self, lists: list[np.ndarray]) -> None:
        """Begin, or begin again when done, with these candidates for each of the plan's starts."""
        plan, stack, top = self.plan, self.stack, 0
        if self.lists:  # the marks were made for other candidates
            for start, stop, _ in stack.marked[stack.marked["stop"] > 0].tolist():
                stack.marks[self.shape.neighbors[start:stop]] = 0
            stack.marked[:] = stack.stamped[:] = 0
        self.lists = lists
        for u, nodes in zip(plan.starts, lists, strict=True):
            stack.domains[0, u] = state.ARENA, top, top + len(nodes), *plan.ranges[u], -1 - u
            stack.arena[top : top + len(nodes)] = nodes
            top += len(nodes)
        stack.frames[0] = 0
        root = stack.frames[0]
        root["node"], root["stop"], root["arena_top"] = plan.starts[0], len(lists[0]) * all(plan.sizes), top
        root["image"] = root["serial"] = root["stamp"] = -1
        self.head["depth"] = self.head["estimate"] = self.head["residue"] = 0

    @property
    def done(self) -> bool:
        return self.head["depth"] < 0

    @property
    def full(self) -> bool:
        return self.listing and self.head["rows"] >= len(self.rows) - SPARE_ROWS

    @property
    def tally(self) -> tuple[float, int]:
        return float(self.head["estimate"]), int(self.head["residue"])

    @property
    def roots_left(self) -> int:
        """Not counting the next, which may be half tested."""
        root = self.stack.frames[0]
        return max(int(root["stop"] - root["cursor"]) - 1, 0)

    def advance(self, budget: int, enough: float) -> None:
        self.head["work"], self.head["budget"] = 0, budget
        conditions = self.plan.conditions
        advance(self.shape, conditions, self.stack, self.witness, self.overlaps, self.rows, enough)
        if len(conditions.checks):
            check_overflow(conditions.program, self.witness.registers, self.plan.query.pattern.text)

    def take_rows(self) -> np.ndarray:
        """The matches found since the last call: the nodes' positions, and then the links' edges."""
        rows = self.rows[: self.head["rows"]]
        if self.full:
            self.rows = np.empty_like(self.rows)
        else:
            rows = rows.copy()
        self.head["rows"] = 0
        return rows

    def split(self, keep: int) -> Self:
        """Keep so many of the roots left, and hand the others to a new search."""
        root = self.stack.frames[0]
        start, stop = root["cursor"] + 1 + keep, root["stop"]
        root["stop"] = start
        other = type(self)(self.plan, self.shape.allowed, self.head["modulus"], self.listing)
        other.start([self.lists[0][start:stop], *self.lists[1:]])
        return other


def _new_stack(plan: Plan) -> state.Stack:
    size, count = plan.size, len(plan.shape.allowed)
    stack = state.Stack(
        head=np.zeros(1, state.HEAD),
        frames=np.zeros(size, state.FRAME),
        domains=np.empty((size, size), state.DOMAIN),
        arena=np.empty(plan.arena_size, np.int32),
        images=np.empty(size, np.int64),
        owners=np.zeros(count, np.uint8),
        marks=np.zeros(count, np.int64),
        marked=np.zeros(size, state.MARKED),
        listed=np.zeros(count, np.int64),
        near=np.zeros(count, np.int64),
        stamped=np.zeros(2, state.STAMPED),
        wishes=np.zeros(size, state.WISH),
        failures=np.zeros(size),
        weights=np.zeros(size),
        barren=np.zeros((size, len(plan.shape.twins)), np.int64),
        inside=np.zeros(count, np.uint8),
        region_sizes=np.zeros(1 << MAX_GROUPS, np.int64),
        seats=np.zeros(size, state.SEAT),
        free=np.empty(4 * TAIL_ROWS, np.uint32),
        dials=np.empty(size, state.DIAL),
        row=np.empty(MAX_NODES, np.int32),
    )
    stack.domains[0] = [(state.NOWHERE, 0, 0, *span, 0) for span in plan.ranges]
    return stack


def _new_witness(plan: Plan) -> state.Witness:
    conditions = plan.conditions
    return state.Witness(
        place=np.array([(-1, 0, -1, 0, 0)], state.PLACE),
        registers=np.zeros(len(conditions.program.instructions), REGISTER),
        bound=np.zeros(len(plan.query.variables) if len(conditions.links) else plan.size, np.int64),
        choices=np.zeros(len(conditions.links), state.CHOICE),
        dead_ends=np.zeros(len(conditions.edge_index.keys), np.int64),
    )
