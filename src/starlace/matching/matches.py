"""The stream of matches that `Matcher.find` gives."""

from collections.abc import Callable, Generator, Iterator
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from starlace.matching.batch import Batch, Match
from starlace.matching.general.plan import Plan
from starlace.matching.projection import Projection, Row
from starlace.matching.schedule import Part
from starlace.matching.tally import Count

Stream = Callable[[int | None], Generator[np.ndarray, None, bool]]  # takes a number of rows that will do


class Matches:
    """Read it once, in one of three ways: iterate over it, or call `batches` or `rows`.

    `complete` turns True when the last match has been read, unless a limit, a time-out or a cancel ended the
    search. `columns` names the values of `rows`. `limit` is the lesser of the caller's and the pattern's;
    with count(*), it is the caller's alone. `distinct` says whether RETURN removes repeats.
    """

    def __init__(
        self,
        plan: Plan,
        projection: Projection,
        stream: Stream,
        count: Callable[[], Count] | None,
        limit: int | None,
    ) -> None:
        """`count` gives the total for a RETURN of count(*) alone."""
        self.pattern = plan.query.pattern
        self.columns = projection.names
        self.limit = limit
        self.distinct = bool(projection.keys)
        self.complete = False
        self._plan = plan
        self._projection = projection
        self._stream = stream
        self._count = count
        self._batches = self._limited(limit)
        names = projection.variable_names
        views = (map(partial(Match, batch, names), range(len(batch))) for batch in self._batches)
        self._matches = chain.from_iterable(views)

    def __iter__(self) -> Iterator[Match]:
        return self._matches

    def __next__(self) -> Match:
        return next(self._matches)

    def batches(self) -> Iterator[Batch]:
        """The matches as arrays of about a megabyte, which is by far the quickest way to read many."""
        return self._batches

    def rows(self) -> Iterator[Row]:
        """What RETURN asks for; without one, the id at each node variable."""
        if not self._projection.count_places:
            return chain.from_iterable(map(self._projection.rows, self._batches))
        return self._counted_rows()

    def raw(self, limit: int | None, part: Part) -> Generator[np.ndarray, None, bool]:
        """One part of the search's own output, before RETURN removes any repeats or counts any groups."""
        stream: Any = self._stream
        return stream(limit, part=part)

    def fed_by(self, stream: Stream, count: Callable[[], Count]) -> "Matches":
        """The same query, answered from the `raw` output and the count of searches that run elsewhere."""
        return Matches(self._plan, self._projection, stream, count, self.limit)

    def _counted_rows(self) -> Iterator[Row]:
        """With count(*), limits apply to the rows, and not to the matches that are counted."""
        if self._projection.sources or self._count is None:
            rows = list(self._projection.groups(self._limited(None)))
        else:
            value, self.complete = self._count()
            rows = [self._projection.with_count((), value)]
        limit = min((n for n in (self.limit, self.pattern.limit) if n is not None), default=len(rows))
        self.complete &= len(rows) <= limit
        yield from islice(rows, min(limit, len(rows)))

    def _limited(self, limit: int | None) -> Iterator[Batch]:
        finished = False

        def found() -> Iterator[Batch]:
            nonlocal finished
            stream = self._stream(None if self.distinct else limit)
            try:
                while True:
                    yield Batch(self._plan, next(stream))
            except StopIteration as end:
                finished = end.value

        if limit == 0:
            return
        for batch in self._projection.without_repeats(found()) if self.distinct else found():
            if limit is not None and len(batch) >= limit:
                yield batch[:limit]
                return
            yield batch
            limit = limit and limit - len(batch)
        self.complete = finished
