"""The public face of subgraph matching. It checks options, and chooses how to answer."""

from collections.abc import Collection
from numbers import Integral, Real
from operator import index
from threading import Event
from typing import Any, Literal

from starlace.errors import InputError
from starlace.graphs import Graph
from starlace.kernels.pool import thread_count
from starlace.matching.adjacency import Cache
from starlace.matching.matches import Matches
from starlace.matching.pattern import Pattern
from starlace.matching.projection import Projection
from starlace.matching.query import Query, pattern_for
from starlace.matching.schedule import WHOLE, Allowance, Part
from starlace.matching.strategy import Strategy
from starlace.matching.tally import Count

# Built-in types come first, since a test against an abstract one takes a tenth of a quick query.
_WHOLE_NUMBER: Any = (int, Integral)
_NUMBER: Any = (int, float, Real)


class Matcher:
    """Finds and counts the places where patterns occur in one graph.

    Distinct pattern nodes take distinct data nodes, and distinct pattern edges distinct data edges. A mapping
    of the nodes counts once, if some choice among parallel edges meets all the conditions.

    `method="ssmgnn"` is the published method; it trains a `network` unless given one. Edges of
    `optional_types` are followed only by pattern edges that name their type. A workspace passes a `cache`, to
    keep the sorted edges between runs. Any number of threads may share a matcher.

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
        cache: Cache | None = None,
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
        ssmgnn = None
        if method == "ssmgnn":
            from starlace.matching.ssmgnn import Ssmgnn

            ssmgnn = Ssmgnn(graph, network)
        optional_types = [optional_types] if isinstance(optional_types, str) else optional_types
        self._strategy = Strategy(graph, optional_types, ssmgnn, cache)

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
        part: Part = WHOLE,
    ) -> Count:
        """How many matches `find` would give, exactly, however many that is.

        limit: stop on reaching this many.
        timeout: stop after searching for this many seconds.
        induced: allow no data edge among the matched nodes beyond those of the pattern.
        unique: count mappings that differ only by a symmetry of the pattern once.
        cancel: stop when another thread sets this event.
        part: `(i, n)` takes only the `i`th of `n` shares of the matches, counting from 0.
        """
        limit, part, allowance = _checked(limit, timeout, threads, cancel, part)
        count = None
        if type(pattern) is Graph and not induced and not unique:
            count = self._strategy.count_plain(pattern, part, limit, allowance)
        if count is None:
            query, projection, limit = self._read(pattern, induced, limit)
            if projection.keys:
                matches = self._strategy.find(query, projection, unique, part, limit, allowance)
                return Count(sum(map(len, matches.batches())), matches.complete)
            count = self._strategy.count(query, projection.fixed if unique else None, part, limit, allowance)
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
        part: Part = WHOLE,
    ) -> Matches:
        """A stream of the matches, with the options of `count`. The search goes on as the stream is read."""
        limit, part, allowance = _checked(limit, timeout, threads, cancel, part)
        query, projection, limit = self._read(pattern, induced, limit)
        return self._strategy.find(query, projection, unique, part, limit, allowance)

    def _read(self, source: Any, induced: bool, limit: int | None) -> tuple[Query, Projection, int | None]:
        """The limit is the lesser of the caller's and the pattern's, unless that is on rows of count(*)."""
        pattern = pattern_for(source, self.graph)
        query = Query(pattern, self._strategy.attributes, bool(induced))
        projection = Projection(query, source if isinstance(source, Graph) else None)
        if pattern.limit is not None and not projection.count_places:
            limit = pattern.limit if limit is None else min(limit, pattern.limit)
        return query, projection, limit


def _checked(
    limit: Any, timeout: Any, threads: Any, cancel: Any, part: Any
) -> tuple[int | None, Part, Allowance]:
    if limit is not None and not (isinstance(limit, _WHOLE_NUMBER) and limit >= 0):
        raise InputError(f"limit must be a whole number from 0 up, or None; got {limit!r}.")
    if timeout is not None and not (isinstance(timeout, _NUMBER) and timeout >= 0):
        raise InputError(f"timeout must be a number of seconds from 0 up, or None; got {timeout!r}.")
    if threads is not None and not (type(threads) is int and threads > 0):
        threads = thread_count(threads)
    if part is not WHOLE:
        match part:
            case [Integral(), Integral()] if 0 <= part[0] < part[1] < 2**31:
                part = index(part[0]), index(part[1])
            case _:
                raise InputError(f"part must be (i, n), with i from 0 to n - 1; got {part!r}.")
    return None if limit is None else index(limit), part, Allowance(threads, timeout, cancel)
