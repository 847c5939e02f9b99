"""The public face of matching. It checks options, and sends shapes and queries each their way."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property, partial
from numbers import Integral, Real
from operator import index
from threading import Event
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from starlace.cypher import syntax as s
from starlace.cypher.mixed import check_mixed, mixed_keys
from starlace.cypher.parsing import parse, plain_parameters, with_constants
from starlace.cypher.recent import Recent
from starlace.cypher.shapes import Schema, limit_of, on_labels, shape_of
from starlace.errors import InputError
from starlace.graphs import Graph
from starlace.graphs.labels import has_several
from starlace.kernels.pool import thread_count
from starlace.matching.adjacency import Cache
from starlace.matching.matches import Matches
from starlace.matching.pattern import Pattern
from starlace.matching.query import Query, pattern_for
from starlace.matching.schedule import WHOLE, Allowance, Part
from starlace.matching.strategy import Strategy
from starlace.matching.tally import Count

if TYPE_CHECKING:
    import polars as pl

    from starlace.cypher.queries import Queries
    from starlace.cypher.rows import Rows

Source = str | Graph | Pattern | s.Statement
Parameters = dict[str, Any] | None

# Built-in types come first, since a test against an abstract one takes a tenth of a quick query.
_WHOLE_NUMBER: Any = (int, Integral)
_NUMBER: Any = (int, float, Real)


class Matcher:
    """Answers Cypher queries on one graph, and finds and counts the places where shapes occur in it.

    A query is text with RETURN, and means what openCypher says: every choice of edges is a row, and nodes
    may repeat. A shape is a `Graph`, or text without RETURN: its nodes take distinct data nodes, and its
    edges distinct data edges. Any number of threads may share a matcher.

    Args:
        graph: The data.
        method: "ssmgnn" matches shapes by the published method.
        network: A trained network for "ssmgnn". Without one, it trains its own.
        optional_types: Edges of these types are followed only by pattern edges that name their type.
        cache: Keeps the sorted edges between runs. A workspace passes one.
        schema: What is known of the columns beyond the graph. A workspace passes one.

    Examples:
        >>> triangle = Graph(3, [0, 1, 2], [1, 2, 0], directed=False)
        >>> Matcher(triangle).count("MATCH (a)--(b)--(c)")
        Count(value=6, complete=True)
        >>> Matcher(triangle).count("MATCH (a)--(b)--(c)", unique=True).value  # a-b-c and c-b-a count once
        3
    """

    def __init__(
        self,
        graph: Graph,
        method: Literal["auto", "ssmgnn"] = "auto",
        *,
        network: Any = None,
        optional_types: Collection[str] = (),
        cache: Cache | None = None,
        schema: Schema | None = None,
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
        self._optional_types = frozenset(optional_types)
        self._schema = schema or Schema()
        self._several_labels = has_several(graph.labels)
        self._mixed = mixed_keys(graph)
        self._shapes: Recent[Pattern] = Recent(64)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_queries"}

    def query(
        self,
        text: str | s.Statement,
        parameters: Parameters = None,
        *,
        timeout: float | None = None,
        induced: bool = False,
        unique: bool = False,
        threads: int | None = None,
        cancel: Event | None = None,
    ) -> "pl.DataFrame":
        """Answer a Cypher query.

        Args:
            text: The query. Text without RETURN gives the ids of each match of that shape.
            parameters: The value of each `$name` in the text.
            timeout: Give up after this many seconds.
            induced: As for `count`.
            unique: As for `count`.
            threads: As for `count`.
            cancel: Give up when another thread sets this event.

        Returns:
            The whole answer, with the columns of RETURN. A node is its id, and an edge its number.

        Raises:
            TimeoutError: If the time-out or a cancel came first.
        """
        from starlace.cypher.rows import whole_frame

        found = self.find(text, None, timeout, induced, unique, threads, cancel=cancel, parameters=parameters)
        return whole_frame(found)

    def count(
        self,
        pattern: Source,
        limit: int | None = None,
        timeout: float | None = None,
        induced: bool = False,
        unique: bool = False,
        threads: int | None = None,
        *,
        cancel: Event | None = None,
        part: Part = WHOLE,
        parameters: Parameters = None,
    ) -> Count:
        """Count the matches of a shape, or the rows of a query, exactly.

        Args:
            pattern: Cypher text or a `Graph`.
            limit: Stop on reaching this many.
            timeout: Stop after searching for this many seconds.
            induced: Allow no data edge among the matched nodes beyond those of the pattern.
            unique: Count mappings that differ only by a symmetry of the pattern once. With this or
                `induced`, the MATCH of a query is read as a shape.
            threads: How many to use; by default all cores.
            cancel: Stop when another thread sets this event.
            part: `(i, n)` takes only the `i`th of `n` shares of the matches, counting from 0. All the rows
                of a query are in the first.
            parameters: The value of each `$name` in the text.

        Returns:
            The count, which is a lower bound unless it is `complete`.
        """
        limit, part, allowance = _checked(limit, timeout, threads, cancel, part)
        count = None
        if type(pattern) is Graph and not (induced or unique or self._several_labels):
            count = self._strategy.count_plain(pattern, part, limit, allowance)
        if count is None:
            source = self._parsed(pattern)
            if isinstance(source, s.Statement) and not source.is_shape:
                from starlace.cypher.rows import count_rows

                plan = self._planner(source, parameters, induced, unique, limit)("count")
                return count_rows(plan, limit, None if part[0] else allowance)
            query, limit = self._shape(source, parameters, induced, limit)
            count = self._strategy.count(query, bool(unique), part, limit, allowance)
        return count if limit is None or count.value < limit else Count(limit, False)

    def find(
        self,
        pattern: Source,
        limit: int | None = None,
        timeout: float | None = None,
        induced: bool = False,
        unique: bool = False,
        threads: int | None = None,
        *,
        cancel: Event | None = None,
        part: Part = WHOLE,
        parameters: Parameters = None,
    ) -> "Matches | Rows":
        """List the matches of a shape, or the rows of a query.

        Args:
            pattern: Cypher text or a `Graph`.
            limit: Stop on reaching this many.
            timeout: Stop after searching for this many seconds.
            induced: Allow no data edge among the matched nodes beyond those of the pattern.
            unique: Take mappings that differ only by a symmetry of the pattern once. With this or `induced`,
                the MATCH of a query is read as a shape.
            threads: How many threads to use. By default, one for each core.
            cancel: Stop when another thread sets this event.
            part: `(i, n)` takes only the `i`th of `n` shares of the matches, as in `count`.
            parameters: The value of each `$name` in the text.

        Returns:
            A stream, which searches as it is read: `Matches` for a shape, and `Rows` for a query.
        """
        limit, part, allowance = _checked(limit, timeout, threads, cancel, part)
        if type(pattern) is Graph and not (induced or unique or self._several_labels):
            matches = self._strategy.find_plain(pattern, part, limit, allowance)
            if matches is not None:
                return matches
        source = self._parsed(pattern)
        if isinstance(source, s.Statement) and not source.is_shape:
            from starlace.cypher.rows import Rows

            planner = self._planner(source, parameters, induced, unique, limit)
            return Rows(planner, limit, None if part[0] else allowance)
        query, limit = self._shape(source, parameters, induced, limit)
        drawn = source if isinstance(source, Graph) else None
        return self._strategy.find(query, drawn, bool(unique), part, limit, allowance)

    @cached_property
    def _queries(self) -> "Queries":
        from starlace.cypher.queries import Queries  # loads Polars, which shapes do without

        return Queries(self._strategy.joins, self._optional_types, self._schema)

    def _parsed(self, pattern: Source) -> Graph | Pattern | s.Statement:
        source = parse(pattern) if isinstance(pattern, str) else pattern
        if self._mixed and isinstance(source, s.Statement):
            check_mixed(source, self._mixed)
        return source

    def _planner(
        self, statement: s.Statement, parameters: Parameters, induced: bool, unique: bool, limit: int | None
    ) -> Any:
        shapes = _AsShape(self, bool(induced), bool(unique)) if induced or unique else None
        return partial(self._queries.plan, statement, plain_parameters(parameters), shapes, limit is not None)

    def _shape(
        self, source: Any, parameters: Parameters, induced: bool, limit: int | None
    ) -> tuple[Query, int | None]:
        """The limit is the lesser of the caller's and the pattern's."""
        if isinstance(source, s.Statement):
            values = plain_parameters(parameters)
            source = self._shapes.get((source.key, repr(values)), partial(self._read, source, values))
        pattern = pattern_for(source, self.graph)
        if self._several_labels:
            pattern = on_labels(pattern, self.graph.labels)
        if pattern.limit is not None:
            limit = pattern.limit if limit is None else min(limit, pattern.limit)
        return Query(pattern, self._strategy.attributes, bool(induced)), limit

    def _read(self, statement: s.Statement, parameters: dict[str, Any]) -> Pattern:
        statement = with_constants(statement, parameters)
        clause: Any = statement.parts[0][0]
        return replace(shape_of(clause, statement.text, self._schema), limit=limit_of(statement))


class _AsShape(NamedTuple):
    matcher: Matcher
    induced: bool
    unique: bool

    def find(self, pattern: Pattern, allowance: Allowance) -> Any:
        return self.matcher.find(pattern, **self._options(allowance))

    def total(self, pattern: Pattern, allowance: Allowance) -> Count:
        return self.matcher.count(pattern, **self._options(allowance))

    def _options(self, allowance: Allowance) -> dict[str, Any]:
        limits = {"timeout": allowance.timeout, "threads": allowance.threads, "cancel": allowance.cancel}
        return {"induced": self.induced, "unique": self.unique, **limits}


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
