"""The rows of a query, as a stream."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from starlace.cypher import syntax as s
from starlace.cypher.planning.planner import Plan, Purpose
from starlace.cypher.streams import WEIGHT, Stopped, Stream, stacked
from starlace.cypher.values import types as t
from starlace.matching import Count, Match, Matches
from starlace.matching.schedule import Allowance

_SHAPE_ROWS = 10_000  # in a frame


class Rows:
    """What `Matcher.find` gives for a query. The query runs as it is read, which can be done once.

    Attributes:
        columns: The names of RETURN.
        types: The type of each column, by its name.
        complete: Turns True when the last row has been read, unless the caller's limit, a time-out or a
            cancel came first. The rows given by then are rows of the whole answer. So a total or a ranking
            that was stopped gives none.
    """

    def __init__(
        self, plan: Callable[[Purpose], Plan], limit: int | None, allowance: Allowance | None
    ) -> None:
        """Without an `allowance` there are no rows, as for all parts but the first."""
        self._plan, self._limit, self._allowance = plan, limit, allowance
        self._own = plan("rows")
        self._own.announce()
        self._read = False
        self.columns = list(self._own.columns)
        self.types = {name: value.type for name, value in self._own.columns.items()}
        self.complete = False

    def frames(self) -> Iterator[pl.DataFrame]:
        """The rows as one Polars frame or more. This is the quickest way to read many."""
        given = False
        for frame in self._stream(self._own):
            given = True
            yield self._own.shown(frame)
        if not given:
            yield self._own.shown(None)

    def frame(self) -> pl.DataFrame:
        """All the rows in one Polars frame."""
        return stacked(self.frames())

    def rows(self) -> Iterator[tuple[Any, ...]]:
        """A tuple a row. A node is its id, an edge its number, and a path a dict of these."""
        ids, values = self._own.context.catalog.graph.ids, self._own.columns.values()
        for frame in self._stream(self._own):
            columns = [
                _ids(ids, frame[value.column].fill_null(-1).to_numpy()).tolist()
                if value.type == t.NODE
                else shown.to_list()
                for value, shown in zip(values, self._own.shown(frame), strict=True)
            ]
            yield from zip(*columns, strict=True)

    def batches(self) -> Iterator["Bindings"]:
        """The nodes and edges behind the rows, as arrays. After grouping, only those that are returned."""
        plan = self._plan("matches")
        return (Bindings(plan, frame) for frame in self._stream(plan))

    def __iter__(self) -> Iterator[Match]:
        return self._matches

    def __next__(self) -> Match:
        return next(self._matches)

    @cached_property
    def _matches(self) -> Iterator[Match]:
        return (Match(batch, batch.names, row) for batch in self.batches() for row in range(len(batch)))  # type: ignore[arg-type]

    def _stream(self, plan: Plan) -> Stream:
        left, again, self._read = self._limit, self._read, True
        if again or left == 0:
            return
        try:
            for frame in plan.run(self._allowance) if self._allowance else ():
                if left is not None and frame.height >= left:
                    yield frame[:left]
                    return
                left = left and left - frame.height
                yield frame
        except Stopped:
            return
        self.complete = True


class Bindings:
    """Like a `Batch`: a row a match, and a column a variable, in the order of the text. Null is -1."""

    def __init__(self, plan: Plan, frame: pl.DataFrame) -> None:
        kinds = [
            {n: v.column for n, v in plan.variables.items() if v.type == kind} for kind in (t.NODE, t.EDGE)
        ]
        self.names = tuple(
            [(n, place) for place, n in enumerate(kind) if not s.is_hidden(n)] for kind in kinds
        )
        self.nodes, self.edges = (
            np.array([frame[c].fill_null(-1).to_numpy() for c in kind.values()], np.int32)
            .reshape(len(kind), len(frame))
            .T
            for kind in kinds
        )
        self.ids = _ids(plan.context.catalog.graph.ids, self.nodes)

    def __len__(self) -> int:
        return len(self.nodes)


def frames_of(found: Matches | Rows) -> Iterator[pl.DataFrame]:
    """One frame or more, with the columns of RETURN or else one id for each node variable."""
    if isinstance(found, Rows):
        yield from found.frames()
        return
    columns, rows = list(found.columns), iter(found.rows())
    while True:
        part = list(islice(rows, _SHAPE_ROWS))
        yield pl.DataFrame(part, columns, orient="row", infer_schema_length=None)
        if len(part) < _SHAPE_ROWS:
            return


def whole_frame(found: Matches | Rows) -> pl.DataFrame:
    """Raises `Stopped` rather than give a part of the answer."""
    first, *others = frames_of(found)
    frame = pl.concat([first, *others], how="vertical_relaxed") if others else first
    if not found.complete and not (isinstance(found, Matches) and frame.height == found.limit):
        raise Stopped
    return frame


def count_rows(plan: Plan, limit: int | None, allowance: Allowance | None) -> Count:
    plan.announce()
    total = 0
    try:
        for frame in plan.run(allowance) if allowance else ():
            total += int(frame[WEIGHT].cast(pl.Int128).sum())
            if limit is not None and total >= limit:
                return Count(limit, False)
    except Stopped:
        return Count(total, False)
    return Count(total, limit != 0)


def _ids(ids: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    if (nodes >= 0).all():
        return ids[nodes]
    found = np.full(nodes.shape, None)
    found[nodes >= 0] = ids[nodes[nodes >= 0]]
    return found
