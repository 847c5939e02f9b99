"""The public face of subgraph matching. It checks options, and chooses how to answer."""

from collections.abc import Collection, Generator, Iterator
from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real
from threading import Event
from typing import Any, Literal

import numpy as np

from starlace.errors import InputError
from starlace.graphs import Graph
from starlace.kernels.pool import thread_count
from starlace.matching.adjacency import Adjacency
from starlace.matching.general import engine
from starlace.matching.general.engine import Part, Region, Regions
from starlace.matching.general.plan import Plan
from starlace.matching.matches import Matches
from starlace.matching.pattern import Pattern
from starlace.matching.pieces import count_by_pieces, pieces_of
from starlace.matching.projection import Projection
from starlace.matching.query import Attributes, Query, pattern_for
from starlace.matching.schedule import Allowance
from starlace.matching.symmetry import symmetry_count
from starlace.matching.tally import Count

_WHOLE: Part = (0, 1)
_SMALL_LIMIT = 10_000_000  # a plain search reaches this sooner than the pieces of a pattern are counted


class Matcher:
    """Finds and counts the places where patterns occur in one graph.

    Distinct pattern nodes take distinct data nodes, and distinct pattern edges distinct data edges. A mapping of
    the nodes counts once, if some choice among parallel edges meets all the conditions.

    `method="ssmgnn"` is the published method; it trains a `network` unless given one. Edges of `optional_types`
    are followed only by pattern edges that name their type. Any number of threads may share a matcher.

    >>> triangle = Graph(3, [0, 1, 2], [1, 2, 0], directed=False)
    >>> Matcher(triangle).count("MATCH (a)--(b)--(c)")
    Count(value=6, complete=True)
    """

    def __init__(
        self,
        graph: Graph,
        method: Literal["auto", "ssmgnn"] = "auto",
        *,
        network: Any = None,
        optional_types: Collection[str] = (),
    ) -> None:
        if not isinstance(graph, Graph):
            raise InputError(
                f"Matcher takes a Graph; got {type(graph).__name__}. "
                "Make one with Graph.read, from_edges, from_networkx or from_scipy."
            )
        if method not in ("auto", "ssmgnn"):
            raise InputError(f"method must be 'auto' or 'ssmgnn'; got {method!r}.")
        if network is not None and method != "ssmgnn":
            raise InputError("A network is used only with method='ssmgnn'.")
        self.graph = graph
        self.method = method
        self._attributes = Attributes(graph)
        self._adjacency = Adjacency(
            graph, [optional_types] if isinstance(optional_types, str) else optional_types
        )
        self._ssmgnn: Any = None
        if method == "ssmgnn":
            from starlace.matching.ssmgnn import Ssmgnn

            self._ssmgnn = Ssmgnn(graph, network)

    def count(
        self,
        pattern: str | Graph | Pattern,
        limit: int | None = None,
        timeout: float | None = None,
        induced: bool = False,
        unique: bool = False,
        threads: int | None = None,
        *,
        cancel: Event | None = None,
        part: Part = _WHOLE,
    ) -> Count:
        """How many matches `find` would give, exactly, however many that is.

        limit: stop on reaching this many.
        timeout: stop after searching for this many seconds.
        induced: allow no data edge among the matched nodes beyond those of the pattern.
        unique: count mappings that differ only by a symmetry of the pattern once.
        cancel: stop when another thread sets this event.
        part: `(i, n)` takes only the `i`th of `n` shares of the matches, counting from 0.
        """
        _check_options(limit, timeout, threads, part)
        allowance = Allowance(threads, timeout, cancel)
        query = Query(pattern_for(pattern, self.graph), self._attributes, bool(induced))
        projection = Projection(query)
        limit = _lesser(limit, None if projection.count_places else query.pattern.limit)
        if projection.keys:
            matches = self._find(query, projection, unique, part, limit, allowance, pattern)
            return Count(sum(map(len, matches.batches())), matches.complete)
        count = self._count(query, projection.fixed if unique else None, part, limit, allowance)
        return count if limit is None or count.value < limit else Count(limit, False)

    def find(
        self,
        pattern: str | Graph | Pattern,
        limit: int | None = None,
        timeout: float | None = None,
        induced: bool = False,
        unique: bool = False,
        threads: int | None = None,
        *,
        cancel: Event | None = None,
        part: Part = _WHOLE,
    ) -> Matches:
        """A stream of the matches, with the options of `count`. The search goes on as the stream is read."""
        _check_options(limit, timeout, threads, part)
        query = Query(pattern_for(pattern, self.graph), self._attributes, bool(induced))
        projection = Projection(query)
        limit = _lesser(limit, None if projection.count_places else query.pattern.limit)
        return self._find(
            query, projection, unique, part, limit, Allowance(threads, timeout, cancel), pattern
        )

    def _find(
        self,
        query: Query,
        projection: Projection,
        unique: bool,
        part: Part,
        limit: int | None,
        allowance: Allowance,
        source: object,
    ) -> Matches:
        fixed = projection.fixed if unique else None
        order, regions = self._regions(query)
        plan = Plan(self._adjacency, query, False, fixed, projection.wanted, order)
        if (
            projection.keys or projection.count_places
        ):  # repeats and groups span parts, so the first does it all
            if part[0]:
                return Matches(plan, projection, _nothing, None, limit, source)
            part = _WHOLE
        stream = partial(engine.find, plan, regions, part, allowance=allowance)
        count = partial(self._count, query, fixed, part, None, allowance)
        return Matches(plan, projection, stream, count, limit, source)

    def _count(
        self, query: Query, fixed: list[int] | None, part: Part, limit: int | None, allowance: Allowance
    ) -> Count:
        if not query.induced and (limit is None or limit > _SMALL_LIMIT) and pieces_of(query.pattern)[1:]:
            if part[0]:
                return Count(0, True)
            part = _WHOLE
            try:
                total = count_by_pieces(query.pattern, partial(self._count_piece, allowance=allowance))
                return Count(total // (1 if fixed is None else symmetry_count(query, fixed)), True)
            except TimeoutError:
                pass  # one slice of the plain search gives a lower bound
        return self._count_whole(query, fixed, part, limit, allowance)

    def _count_piece(self, pattern: Pattern, allowance: Allowance) -> int:
        count = self._count_whole(Query(pattern, self._attributes, False), None, _WHOLE, None, allowance)
        if allowance.spent():
            raise TimeoutError
        return count.value

    def _count_whole(
        self, query: Query, fixed: list[int] | None, part: Part, limit: int | None, allowance: Allowance
    ) -> Count:
        order, regions = self._regions(query)
        plan = Plan(self._adjacency, query, True, fixed, query.everything, order)
        return engine.count(plan, regions, part, limit, allowance)

    def _regions(self, query: Query) -> tuple[list[int] | None, Regions | None]:
        if self._ssmgnn is None:
            return None, None
        order, regions = self._ssmgnn.regions(query.pattern)
        return order, _Regions(self._ssmgnn, query.pattern, regions)


@dataclass
class _Regions:
    """The published method's regions, which are worked out again if they are needed again."""

    method: Any
    pattern: Pattern
    unread: Iterator[Region | None] | None

    def __iter__(self) -> Iterator[Region | None]:
        regions, self.unread = self.unread, None
        return iter(self.method.regions(self.pattern)[1] if regions is None else regions)


def _nothing(limit: int | None) -> Generator[np.ndarray, None, bool]:
    yield from ()
    return True


def _lesser(first: int | None, second: int | None) -> int | None:
    return second if first is None else int(first) if second is None else min(int(first), second)


def _check_options(limit: Any, timeout: Any, threads: Any, part: Any) -> None:
    if limit is not None and not (isinstance(limit, (int, Integral)) and limit >= 0):
        raise InputError(f"limit must be a whole number from 0 up, or None; got {limit!r}.")
    if timeout is not None and not (isinstance(timeout, (int, float, Real)) and timeout >= 0):
        raise InputError(f"timeout must be a number of seconds from 0 up, or None; got {timeout!r}.")
    if threads is not None and not (type(threads) is int and threads > 0):
        thread_count(threads)
    if part is not _WHOLE:
        match part:
            case [Integral() as index, Integral() as parts] if 0 <= int(index) < int(parts):
                pass
            case _:
                raise InputError(f"part must be (i, n), with i from 0 to n - 1; got {part!r}.")
