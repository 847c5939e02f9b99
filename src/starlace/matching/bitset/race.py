"""Lets the sweep take turns with a long bitset search, since neither can tell which will finish first."""

from collections.abc import Generator

from numba.core.event import install_timer

from starlace.matching.bitset.memory import Classes, Scratch
from starlace.matching.schedule import Allowance

# The work that the search does alone. After that it gets one unit for so many of the sweep's steps, which is
# about a sixteenth of the time. The sweep starts once that share would cover all the steps that it expects.
_HEAD_START = 30_000_000
_STEPS_A_UNIT = 1.5


class Race:
    """`total` is None until the sweep has found it."""

    def __init__(self, graph: Classes, scratch: Scratch, allowance: Allowance) -> None:
        space, head = scratch.space, scratch.space.head[0]
        survivors = scratch.survivors[: space.families[head["family_count"] - 1]["stop"]]
        self.problem = graph, space.nodes[: head["size"]].copy(), survivors.copy()
        self.allowance = allowance
        self.sweep: Generator[float, None, int | None] | None = None
        self.searched, self.due = 0, float(_HEAD_START)
        self.total: int | None = None

    def take_turn(self, work: int) -> bool:
        """Follow so much more of the search's work. True if the search may stop."""
        self.searched += work
        while self.due <= self.searched:
            if self.allowance.spent():
                return True
            if self.sweep is None:
                from starlace.matching.sweep.engine import sweep

                self.sweep = sweep(*self.problem)
            try:
                with install_timer("numba:compiler_lock", self.allowance.extend):
                    self.due = next(self.sweep) / _STEPS_A_UNIT
            except StopIteration as end:
                self.total, self.due = end.value, float("inf")
        return self.total is not None
