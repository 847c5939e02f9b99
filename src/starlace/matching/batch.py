"""Matches as arrays, and one at a time."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from starlace.matching.general.plan import Plan


class Batch:
    """Some matches, one a row. Columns follow the pattern's nodes or edges, unnamed ones included."""

    def __init__(self, plan: Plan, rows: np.ndarray) -> None:
        self._plan = plan
        self._rows = rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, rows: slice | np.ndarray) -> "Batch":
        return Batch(self._plan, self._rows[rows])

    @property
    def nodes(self) -> np.ndarray:
        """Positions in `graph.ids`."""
        return self._rows[:, : self._plan.size]

    @cached_property
    def ids(self) -> np.ndarray:
        """`nodes`, with the graph's ids in place of positions."""
        return self._plan.adjacency.graph.ids.take(self.nodes)

    @cached_property
    def edges(self) -> np.ndarray:
        """The numbers of data edges that witness each match. They are looked up on first use."""
        variables = range(self._plan.query.size, len(self._plan.query.variables))
        columns = np.array([self.bound(variable) for variable in variables], np.int32)
        return columns.reshape(len(variables), len(self)).T

    def bound(self, variable: int) -> np.ndarray:
        """One column of `nodes` or, counting on from there, of `edges`.

        Args:
            variable: The column's number.
        """
        stored = [*range(self._plan.size), *self._plan.conditions.links["variable"].tolist()]
        if variable in stored:
            return self._rows[:, stored.index(variable)]
        edge = self._plan.query.edge(variable)
        return self._plan.filters.first_edges(
            variable, self._rows[:, edge.source], self._rows[:, edge.target]
        )


Names = Sequence[tuple[Any, int]]  # what the user calls a column of a batch, and its number


class Match:
    """One match. It is a view of a row of a batch, so it costs little until it is looked at."""

    __slots__ = ("_batch", "_names", "_row")

    def __init__(self, batch: Batch, names: tuple[Names, Names], row: int) -> None:
        self._batch = batch
        self._names = names
        self._row = row

    @property
    def nodes(self) -> dict[Any, Any]:
        """The data node's id for each variable, or for each id of a pattern that is a graph."""
        ids = self._batch.ids[self._row].tolist()
        return {name: ids[column] for name, column in self._names[0]}

    @property
    def edges(self) -> dict[Any, int]:
        """The data edge's number for each variable, or for each edge number of a pattern that is a graph."""
        edges = self._batch.edges[self._row].tolist()
        return {name: edges[column] for name, column in self._names[1]}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Match) and (self.nodes, self.edges) == (other.nodes, other.edges)

    def __repr__(self) -> str:
        return f"Match(nodes={self.nodes}, edges={self.edges})"
