"""Runs searches a slice at a time, on as many threads as help.

A search can hand some of its roots to a new one. The searches are kept in the order of their roots, so
results come in the same order at any thread count. Threads live for one round of slices, and between rounds
the calling thread sees Ctrl-C, time-outs and cancelling.
"""

import math
import time
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from threading import Event
from typing import Generic, Protocol, Self, TypeVar

import numpy as np

from starlace import progress
from starlace.kernels.pool import run_chunks, thread_count
from starlace.matching.tally import Sum

# In units of work, each about a nanosecond. The first slice runs alone, so a quick query starts no thread.
FIRST_SLICE = 2_000_000
_LONGEST_SLICE = 30_000_000

Part = tuple[int, int]  # which share of the roots, and of how many
WHOLE: Part = (0, 1)


class Resumable(Protocol):
    @property
    def done(self) -> bool: ...
    @property
    def full(self) -> bool: ...
    @property
    def tally(self) -> tuple[float, int]: ...
    @property
    def roots_left(self) -> int: ...
    def advance(self, budget: int, enough: float) -> None: ...
    def split(self, keep: int) -> Self: ...


class Listing(Resumable, Protocol):
    def take_rows(self) -> np.ndarray: ...


Kind = TypeVar("Kind", bound=Resumable)


@dataclass(slots=True)
class Allowance:
    """The threads and the time that a query may use."""

    threads: int | None
    timeout: float | None
    cancel: Event | None
    deadline: float = math.nan

    def spent(self) -> bool:
        """The clock starts at the first call, after the first slice, so that compiling does not count."""
        if math.isnan(self.deadline):
            self.deadline = math.inf if self.timeout is None else time.monotonic() + self.timeout
        return time.monotonic() >= self.deadline or (self.cancel is not None and self.cancel.is_set())

    def extend(self, seconds: float) -> None:
        """For compiling that comes later."""
        self.deadline += seconds


class _Team(Generic[Kind]):
    """A search and those that were split from it."""

    def __init__(self, search: Kind, threads: int | None) -> None:
        self.searches = [search]
        self.threads = threads
        self.budget = FIRST_SLICE

    def run_round(self, enough: float) -> None:
        first, threads = self.searches[0], 1 if self.budget == FIRST_SLICE else thread_count(self.threads)
        while len(running := self._runnable()) < threads and len(self.searches) < 4 * threads:
            richest = max(self.searches, key=lambda search: search.roots_left)
            if not richest.roots_left:
                break
            self.searches.insert(self.searches.index(richest) + 1, richest.split(richest.roots_left // 4))
        running = running[:threads]
        if len(running) == 1:
            running[0].advance(self.budget, enough)
        else:
            run_chunks(lambda i, _: running[i].advance(self.budget, enough), len(running), 1, threads)
        # Where matches come faster than a slice ends, the reader sets the pace and threads would only cost.
        self.budget = FIRST_SLICE if first.full else min(2 * self.budget, _LONGEST_SLICE)

    def _runnable(self) -> list[Kind]:
        return [search for search in self.searches if not search.done and not search.full]

    @property
    def roots_left(self) -> int:
        return sum(search.roots_left for search in self.searches)


def count_all(
    searches: Iterable[Kind | None],
    enough: float,
    allowance: Allowance,
    rival: Callable[[int], bool] | None = None,
) -> Sum:
    """Add up the searches' tallies. Stop at `enough`, or when a `rival` that hears of the work says so."""
    estimate, residue = 0.0, 0
    for later, search in enumerate(searches):
        if later and allowance.spent():
            return Sum(estimate, residue, False)
        if search is None:
            continue
        team = _Team(search, allowance.threads)
        with ExitStack() as stack:
            advance, left = None, 0
            while team.searches:
                work = team.budget
                team.run_round(enough - estimate)
                for finished in [search for search in team.searches if search.done]:
                    team.searches.remove(finished)
                    estimate, residue = estimate + finished.tally[0], residue + finished.tally[1]
                so_far = estimate + sum(search.tally[0] for search in team.searches)
                if so_far >= enough or (team.searches and (allowance.spent() or (rival and rival(work)))):
                    return Sum(so_far, 0, False)
                if advance is not None:
                    advance(left - (left := team.roots_left))
                elif team.budget == _LONGEST_SLICE:
                    advance = stack.enter_context(progress.task("Matching", left := team.roots_left))
    return Sum(estimate, residue, True)


def list_all(
    searches: Iterable[Listing | None], enough: float, allowance: Allowance
) -> Generator[np.ndarray, None, bool]:
    """Yield the searches' rows, and return whether that was all of them. `enough` only saves work."""
    for later, search in enumerate(searches):
        if later and allowance.spent():
            return False
        if search is None:
            continue
        team = _Team(search, allowance.threads)
        while team.searches:
            team.run_round(enough)
            stopping = any(not search.done for search in team.searches) and allowance.spent()
            while team.searches:
                if len(rows := team.searches[0].take_rows()):
                    yield rows
                if not team.searches[0].done and not stopping:
                    break
                del team.searches[0]
            if stopping:
                return False
    return True
