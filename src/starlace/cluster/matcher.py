"""Matching spread over workers. Each has the whole graph, and takes parts of the root's candidates."""

import time
from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from distributed import Client, Future, get_worker

from starlace.cluster.clients import as_finished, capacity, chosen_client, held, task_name
from starlace.cypher import Matcher, Rows
from starlace.graphs import Graph
from starlace.matching import Count, Matches
from starlace.matching.pattern import Pattern
from starlace.matching.schedule import Part

_PARTS_A_THREAD = 16  # parts differ in their work, and the last one to finish keeps everyone waiting
_LEAST_LISTING_PARTS = 64
_MOST_BYTES = 1 << 26  # of the matches that one task returns


class _Job:
    """A query, less its limit and its part."""

    def __init__(self, pattern: Any, timeout: float | None, induced: bool, unique: bool, threads: int | None):
        self.pattern = pattern
        self._deadline = None if timeout is None else time.time() + timeout  # a clock that machines share
        self._options = {"induced": induced, "unique": unique, "threads": threads or 1}

    def options(self) -> dict[str, Any]:
        timeout = None if self._deadline is None else max(self._deadline - time.time(), 0)
        return {"timeout": timeout, **self._options}


class _Listed(NamedTuple):
    rows: list[np.ndarray]
    complete: bool


class ClusterMatcher:
    """A `Matcher` whose searches for shapes run on a Dask cluster.

    Args:
        graph: A graph, or its matcher.
        client: The Dask client. By default the current one, or else one on this machine.
    """

    def __init__(self, graph: Graph | Matcher, client: Client | None = None) -> None:
        self._matcher = graph if isinstance(graph, Matcher) else Matcher(graph)
        self.graph = self._matcher.graph
        self._client = chosen_client(client)
        self._held = held(self._client, self._matcher)

    def count(
        self,
        pattern: str | Graph | Pattern,
        limit: int | None = None,
        timeout: float | None = None,
        induced: bool = False,
        unique: bool = False,
        threads: int | None = None,
    ) -> Count:
        """Count matches, as `Matcher.count` does.

        Args:
            pattern: Cypher text or a `Graph`.
            limit: Stop on reaching this many.
            timeout: Stop after searching for this many seconds.
            induced: Allow no data edge among the matched nodes beyond those of the pattern.
            unique: Take mappings that differ only by a symmetry of the pattern once.
            threads: How many threads each task uses. By default, tasks of one thread fill the workers.
        """
        matches = self.find(pattern, limit, timeout, induced, unique, threads)
        if not isinstance(matches, Matches):
            return self._matcher.count(pattern, limit, timeout, induced, unique, threads)
        return self._count(_Job(pattern, timeout, induced, unique, threads), matches.limit)

    def find(
        self,
        pattern: str | Graph | Pattern,
        limit: int | None = None,
        timeout: float | None = None,
        induced: bool = False,
        unique: bool = False,
        threads: int | None = None,
    ) -> "Matches | Rows":
        """As `Matcher.find`, though in another order. Workers search a few parts ahead of the reader.

        Args:
            pattern: Cypher text or a `Graph`.
            limit: Stop on reaching this many.
            timeout: Stop after searching for this many seconds.
            induced: Allow no data edge among the matched nodes beyond those of the pattern.
            unique: Take mappings that differ only by a symmetry of the pattern once.
            threads: How many threads each task uses. By default, tasks of one thread fill the workers.
        """
        matches = self._matcher.find(pattern, limit, timeout, induced, unique, threads)
        if not isinstance(matches, Matches):  # a query's totals and order span parts, so it runs here
            return matches
        job = _Job(pattern, timeout, induced, unique, threads)
        return matches.fed_by(partial(self._stream, job))

    def _count(self, job: _Job, limit: int | None) -> Count:
        parts, name = _PARTS_A_THREAD * capacity(self._client).threads, task_name(_count_part)
        futures = [self._start(_count_part, name, job, (number, parts), limit) for number in range(parts)]
        total, complete = 0, True
        with closing(as_finished(self._client, futures, "Matching")) as counts:
            for _, count in counts:
                total, complete = total + count.value, complete and count.complete
                if limit is not None and total >= limit:
                    return Count(int(limit), False)
        return Count(total, complete)

    def _stream(self, job: _Job, limit: int | None) -> Generator[np.ndarray, None, bool]:
        threads, name = capacity(self._client).threads, task_name(_list_part)
        parts = max(_PARTS_A_THREAD * threads, _LEAST_LISTING_PARTS)
        starting = (self._start(_list_part, name, job, (number, parts), limit) for number in range(parts))
        running, complete = deque(islice(starting, 2 * threads)), True
        try:
            for number in range(parts):
                running.extend(islice(starting, 1))
                listed = running[0].result()
                running.popleft()
                if listed is None:  # they come so thickly that finding them here is as quick as fetching them
                    complete &= yield from _rows(self._matcher, job, (number, parts), limit, None)
                else:
                    yield from listed.rows
                    complete &= listed.complete
        finally:
            self._client.cancel(list(running))
        return complete

    def _start(self, task: Callable[..., Any], name: str, job: _Job, part: Part, limit: int | None) -> Future:
        """The first parts have the busiest nodes, so they must not be left to the end."""
        return self._client.submit(task, self._held, job, part, limit, key=(name, part[0]), priority=-part[0])


class _Abandoned:
    """An event that is set once nobody waits for the running task, whose thread Dask cannot stop."""

    def __init__(self) -> None:
        worker = get_worker()
        self._task = worker.state.tasks[worker.get_current_task()]

    def is_set(self) -> bool:
        return self._task.state == "cancelled"


def _count_part(matcher: Matcher, job: _Job, part: Part, limit: int | None) -> Count:
    abandoned: Any = _Abandoned()
    return matcher.count(job.pattern, limit, part=part, cancel=abandoned, **job.options())


def _list_part(matcher: Matcher, job: _Job, part: Part, limit: int | None) -> _Listed | None:
    """A part's matches, or `None` if they are too many to send."""
    found, count, size = [], 0, 0
    stream = _rows(matcher, job, part, limit, _Abandoned())
    while size <= _MOST_BYTES:
        try:
            found.append(next(stream))
        except StopIteration as end:
            return _Listed(found, end.value)
        count, size = count + len(found[-1]), size + found[-1].nbytes
        if limit is not None and count >= limit:
            return _Listed(found, False)
    return None


def _rows(
    matcher: Matcher, job: _Job, part: Part, limit: int | None, cancel: Any
) -> Generator[np.ndarray, None, bool]:
    matches: Any = matcher.find(job.pattern, cancel=cancel, **job.options())
    return matches.raw(limit, part)
