"""The stream of a shape's matches that `Matcher.find` gives."""

from collections.abc import Callable, Generator, Iterator
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from starlace.graphs import Graph
from starlace.matching.batch import Batch, Match, Names
from starlace.matching.general.plan import Plan
from starlace.matching.pattern import Pattern
from starlace.matching.schedule import Part

Stream = Callable[[int | None], Generator[np.ndarray, None, bool]]  # takes a number of rows that will do


class Matches:
    """The matches of a shape. Read it once: iterate over it, or call `batches` or `rows`.

    Attributes:
        complete: Turns True when the last match has been read, unless a limit, a time-out or a cancel ended
            the search.
        columns: The names of the values in `rows`.
        limit: The lesser of the caller's limit and the pattern's.
    """

    def __init__(self, plan: Plan, drawn: Graph | None, stream: Stream, limit: int | None) -> None:
        """`drawn` is the pattern, if the user gave it as a graph."""
        self.limit = limit
        self.complete = False
        self._plan, self._drawn, self._stream = plan, drawn, stream
        if drawn is None:
            nodes: Names = [(node.name, u) for u, node in enumerate(self.pattern.nodes) if node.named]
            edges: Names = [(edge.name, i) for i, edge in enumerate(self.pattern.edges) if edge.named]
        else:
            nodes = [(name, u) for u, name in enumerate(drawn.ids.tolist())]
            edges = [(i, i) for i in range(drawn.edge_count)]
        shown = nodes or [(f"_{u + 1}", u) for u in range(plan.size)]
        self.columns, self._shown = [str(name) for name, _ in shown], [u for _, u in shown]
        self._batches = self._limited(limit)
        views = (map(partial(Match, batch, (nodes, edges)), range(len(batch))) for batch in self._batches)
        self._matches = chain.from_iterable(views)

    @property
    def pattern(self) -> Pattern:
        """The shape, whose `nodes` and `edges` name the columns of a batch."""
        return self._plan.query.pattern

    def __iter__(self) -> Iterator[Match]:
        return self._matches

    def __next__(self) -> Match:
        return next(self._matches)

    def batches(self) -> Iterator[Batch]:
        """The matches as arrays of about a megabyte, which is by far the quickest way to read many."""
        return self._batches

    def rows(self) -> Iterator[tuple[Any, ...]]:
        """For each match, the id at each node variable."""
        ids = self._plan.adjacency.graph.ids
        columns = ((ids[batch.bound(u)].tolist() for u in self._shown) for batch in self._batches)
        return chain.from_iterable(zip(*own, strict=True) for own in columns)

    def raw(self, limit: int | None, part: Part) -> Generator[np.ndarray, None, bool]:
        """One part of the search's own output.

        Args:
            limit: Stop on reaching this many.
            part: `(i, n)`: the `i`th of `n` shares.
        """
        stream: Any = self._stream
        return stream(limit, part=part)

    def fed_by(self, stream: Stream) -> "Matches":
        """The same shape, answered from the `raw` output of searches that run elsewhere.

        Args:
            stream: Gives that output.
        """
        return Matches(self._plan, self._drawn, stream, self.limit)

    def _limited(self, limit: int | None) -> Iterator[Batch]:
        stream = self._stream(limit)
        while limit != 0:
            try:
                batch = Batch(self._plan, next(stream))[:limit]
            except StopIteration as end:
                self.complete = end.value
                return
            yield batch
            limit = limit and limit - len(batch)
