"""Counting with the bitset search."""

import itertools
import math
from typing import Self

import numpy as np
from numba import typeof

from starlace.matching.adjacency import Adjacency
from starlace.matching.bitset.classes import twin_classes
from starlace.matching.bitset.kernels import advance
from starlace.matching.bitset.memory import DONE, NEVER, PAUSED, Scratch, Task, new_scratch
from starlace.matching.bitset.race import Race
from starlace.matching.plain import Plain
from starlace.matching.schedule import FIRST_SLICE, WHOLE, Allowance, count_all
from starlace.matching.tally import Count, Sum, enough_for, exact_count

_salts = itertools.count(1)
_NO_STOP = 1 << 31


class BitsetEngine:
    def __init__(self, adjacency: Adjacency) -> None:
        self.size = adjacency.size
        self.classes = twin_classes(adjacency)
        self.idle: list[Scratch] = []
        # Numba takes 10 µs to tell the types of so many arguments, so the kernel is called past its
        # dispatcher.
        example = Plain(np.zeros(1, np.int64), *np.zeros((3, 1), np.int32))
        self.idle.append(new_scratch(self.size))
        arguments = self.classes, self.idle[0], *example, Task._make([0] * 10 + [0.0]), 0
        self.advance = advance.compile(tuple(map(typeof, arguments)))  # type: ignore[attr-defined]

    def borrow(self) -> Scratch:
        try:
            return self.idle.pop()
        except IndexError:
            return new_scratch(self.size)

    def count(
        self,
        pattern: Plain,
        limit: int | None,
        allowance: Allowance,
        connected: bool,
        part: tuple[int, int],
        root: int,
    ) -> Count | None:
        """None if the pattern does not suit this engine, or is not `connected` when asked to be."""
        enough = enough_for(limit)
        own_limit = enough if enough < 2**53 else math.inf  # above that, floats cannot share a limit out
        task = Task(1, 0, int(connected), next(_salts), 0, root, 0, _NO_STOP, *part, own_limit)
        scratch = self.borrow()
        status, estimate, residue = self.advance(self.classes, scratch, *pattern, task, FIRST_SLICE)
        if status != PAUSED:
            self.idle.append(scratch)
            if status != DONE:
                return None
            if estimate < 2**53:
                return Count(int(estimate), estimate < enough)
        race = (
            Race(self.classes, scratch, allowance)
            if status == PAUSED and limit is None and part == WHOLE
            else None
        )

        def run(modulus: int) -> Sum:
            if modulus:
                search = Search(self, pattern, task._replace(salt=next(_salts), modulus=modulus), None)
            elif status == DONE:
                return Sum(estimate, residue, estimate < enough)
            else:
                search = Search(self, pattern, task._replace(fresh=0), scratch)
            counted = count_all([search], enough, allowance, race.take_turn if race else None)
            self.idle += [other.scratch for other in search.unfinished]
            return counted

        count = exact_count(run, self.size ** len(pattern.labels))
        return count if race is None or race.total is None else Count(race.total, True)


class Search:
    """One thread's share of the root's classes."""

    full = False

    def __init__(self, engine: BitsetEngine, pattern: Plain, task: Task, scratch: Scratch | None) -> None:
        self.engine = engine
        self.pattern = pattern
        self.task = task
        self.scratch = scratch or engine.borrow()
        self.head = self.scratch.space.head[0]
        self.done = False
        self.tally = 0.0, 0
        self.unfinished = {self}  # shared with all that are split from it

    @property
    def roots_left(self) -> int:
        """Counted in classes of the root's label. There are none to give away while a restart may come."""
        if self.task.fresh or self.done or self.head["restart_at"] < NEVER:
            return 0
        return max(self._root_stop() - int(self.head["root_start"]), 0)

    def _root_stop(self) -> int:
        label = self.pattern.names[self.pattern.labels[self.head["root"]]]
        return int(min(self.head["root_stop"], self.engine.classes.label_starts[label + 1, 0]))

    def advance(self, budget: int, enough: float) -> None:
        status, estimate, residue = self.engine.advance(
            self.engine.classes, self.scratch, *self.pattern, self.task, budget
        )
        self.task, self.tally, self.done = self.task._replace(fresh=0), (estimate, residue), status == DONE
        if self.done:
            self.unfinished.remove(self)
            self.engine.idle.append(self.scratch)

    def split(self, keep: int) -> Self:
        start, stop = int(self.head["root_start"]) + keep, self._root_stop()
        self.head["root_stop"] = start
        task = self.task._replace(
            fresh=1, shared=1, root=int(self.head["root"]), root_start=start, root_stop=stop
        )
        other = type(self)(self.engine, self.pattern, task, None)
        other.unfinished = self.unfinished
        other.unfinished.add(other)
        return other
