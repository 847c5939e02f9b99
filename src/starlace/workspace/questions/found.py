"""Matches as frames, and with their edges spelt out."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from starlace.cypher.rows import Rows, frames_of
from starlace.cypher.values.types import NODE, Type
from starlace.matching import Matches
from starlace.workspace.questions.entity_nodes import EntityNodes


class Witness(NamedTuple):
    """One match in full.

    Attributes:
        nodes: Each node variable's id.
        edges: Each edge variable's source, target and other columns.
    """

    nodes: dict[str, Any]  # each node variable's id
    edges: dict[str, dict[str, Any]]  # each edge variable's source, target and other columns


class Found:
    """The matches of a shape or the rows of a query, as a stream that can be read once.

    Attributes:
        follows_labels: Whether the text reads labels or predictions, which a later answer may change.
    """

    def __init__(
        self,
        matches: Matches | Rows,
        edges: Callable[[np.ndarray], pl.DataFrame],
        nodes: EntityNodes,
        follows_labels: bool,
    ) -> None:
        self._matches, self._edges, self._nodes = matches, edges, nodes
        self.follows_labels = follows_labels

    @property
    def complete(self) -> bool:
        """Whether the stream, once read to its end, held every match."""
        return bool(self._matches.complete)

    @property
    def entities(self) -> dict[str, str]:
        """The columns whose ids are those of a log's entities and not of rows, each with its kind."""
        return self._nodes.returned

    @property
    def prefixes(self) -> dict[str, str]:
        """What stands before the ids of each kind of entity, such as `card:`, where a column mixes kinds."""
        return self._nodes.prefixes

    @property
    def types(self) -> dict[str, Type]:
        """The Cypher type of each column, which tells a node from its id and an edge from its number."""
        found = self._matches
        return found.types if isinstance(found, Rows) else dict.fromkeys(found.columns, NODE)

    def edges(self, numbers: np.ndarray) -> pl.DataFrame:
        """Spell out edges that the result gives as numbers.

        Args:
            numbers: The edges.

        Returns:
            Their `source`, `target` and other columns. A log's entity is named as `kind:id`.
        """
        return self._edges(numbers)

    def frames(self) -> Iterator[pl.DataFrame]:
        """One frame or more, with the columns of RETURN or else one id for each node variable."""
        return map(self._nodes.shown, frames_of(self._matches))

    def frame(self) -> pl.DataFrame:
        """All of `frames` as one frame."""
        return pl.concat(self.frames(), how="vertical_relaxed")

    def witnesses(self) -> Iterator[Witness]:
        """Each match with its edges. After DISTINCT or a total, a row has only what it returns."""
        for match in self._matches:
            numbers = {name: number for name, number in match.edges.items() if number >= 0}  # else null
            edges = self._edges(np.fromiter(numbers.values(), np.int64)).to_dicts()
            yield Witness(dict(match.nodes), dict(zip(numbers, edges, strict=True)))
