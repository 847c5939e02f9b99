"""Matches as frames, and with their edges spelt out."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from starlace.cypher.rows import Rows, frames_of
from starlace.matching import Matches
from starlace.workspace.questions.entity_nodes import EntityNodes


class Witness(NamedTuple):
    """One match in full."""

    nodes: dict[str, Any]  # each node variable's id
    edges: dict[str, dict[str, Any]]  # each edge variable's source, target and other columns


class Found:
    """The matches of a shape or the rows of a query, as a stream that can be read once."""

    def __init__(
        self,
        matches: Matches | Rows,
        edges: Callable[[np.ndarray], pl.DataFrame],
        nodes: EntityNodes,
    ) -> None:
        self._matches, self._edges, self._nodes = matches, edges, nodes

    @property
    def complete(self) -> bool:
        """Whether the stream, once read to its end, held every match."""
        return bool(self._matches.complete)

    @property
    def entities(self) -> dict[str, str]:
        """The columns whose ids are those of a log's entities and not of rows, each with its kind."""
        return self._nodes.returned

    def frames(self) -> Iterator[pl.DataFrame]:
        """One frame or more, with the columns of RETURN or else one id for each node variable."""
        return map(self._nodes.shown, frames_of(self._matches))

    def frame(self) -> pl.DataFrame:
        return pl.concat(self.frames(), how="vertical_relaxed")

    def witnesses(self) -> Iterator[Witness]:
        """Each match with its edges. After DISTINCT or a total, a row has only what it returns."""
        for match in self._matches:
            numbers = {name: number for name, number in match.edges.items() if number >= 0}  # else null
            edges = self._edges(np.fromiter(numbers.values(), np.int64)).to_dicts()
            yield Witness(dict(match.nodes), dict(zip(numbers, edges, strict=True)))
