"""Matches as frames, and with their edges spelt out."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

if TYPE_CHECKING:
    from starlace.matching import Matches

_FRAME_ROWS = 10_000


class Witness(NamedTuple):
    """One match in full."""

    nodes: dict[str, Any]  # each node variable's id
    edges: dict[str, dict[str, Any]]  # each edge variable's source, target and other columns


class Found:
    """The matches of a pattern, as a stream that can be read once, in one of three ways."""

    def __init__(self, matches: "Matches", edges: Callable[[np.ndarray], pl.DataFrame]) -> None:
        self._matches, self._edges = matches, edges

    @property
    def complete(self) -> bool:
        """Whether the stream, once read to its end, held every match."""
        return bool(self._matches.complete)

    def frames(self) -> Iterator[pl.DataFrame]:
        """One frame or more, with the columns of RETURN or else one id for each node variable."""
        return frames(self._matches)

    def frame(self) -> pl.DataFrame:
        return pl.concat(self.frames(), how="vertical_relaxed")

    def witnesses(self) -> Iterator[Witness]:
        """Each match with the edges that meet its conditions. RETURN plays no part."""
        for match in self._matches:
            edges = self._edges(np.fromiter(match.edges.values(), np.int64)).to_dicts()
            yield Witness(dict(match.nodes), dict(zip(match.edges, edges, strict=True)))


def frames(matches: "Matches") -> Iterator[pl.DataFrame]:
    columns, rows = list(matches.columns), iter(matches.rows())
    while True:
        part = list(islice(rows, _FRAME_ROWS))
        yield pl.DataFrame(part, columns, orient="row", infer_schema_length=None)
        if len(part) < _FRAME_ROWS:
            return
