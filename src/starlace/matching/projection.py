"""What RETURN makes of matches."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from starlace.graphs import Column, Graph
from starlace.matching.batch import Batch, Names
from starlace.matching.query import Query

Row = tuple[Any, ...]


class Projection:
    def __init__(self, query: Query, drawn: Graph | None) -> None:
        """`drawn` is the pattern, if the user gave it as a graph."""
        pattern = query.pattern
        self.variable_names: tuple[Names, Names] = (
            [(node.name, u) for u, node in enumerate(pattern.nodes) if node.named],
            [(edge.name, i) for i, edge in enumerate(pattern.edges) if edge.named],
        )
        if drawn is not None:
            nodes = [(name, u) for u, name in enumerate(drawn.ids.tolist())]
            self.variable_names = nodes, [(i, i) for i in range(drawn.edge_count)]
        self.ids = query.attributes.graph.ids
        self.size = query.size
        # For each column but count(*), a variable and the attribute to show, if any.
        self.sources: list[tuple[int, Column | None]] = []
        self.count_places = [place for place, column in enumerate(pattern.columns) if column.variable is None]
        for column in pattern.columns:
            if column.variable is not None:
                variable, values = query.variables[column.variable], None
                if column.key is not None:
                    values = query.attributes.column(
                        variable < self.size, column.key, pattern.text, column.position
                    )
                self.sources.append((variable, values))
        self.names = [column.name for column in pattern.columns]
        if not pattern.columns:
            shown = self.variable_names[0] or [(node.name, u) for u, node in enumerate(pattern.nodes)]
            self.sources, self.names = [(u, None) for _, u in shown], [str(name) for name, _ in shown]

        returned = sorted({variable for variable, _ in self.sources})
        partial = bool(pattern.columns) and not set(returned).issuperset(range(self.size))
        self.fixed = returned if partial else []  # symmetries must leave these variables in place
        self.keys: list[tuple[int, Column | None]] = []  # matches that agree on these are repeats
        if not self.count_places and (partial or pattern.distinct):
            self.keys = self.sources if pattern.distinct else [(variable, None) for variable in returned]
        # A returned edge may be chosen among parallel ones to suit any other node.
        nodes_alone = self.keys and partial and (returned[-1] < self.size or not query.joint)
        self.wanted = query.nodes_of(returned) if nodes_alone else query.everything

    def without_repeats(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        seen: set[bytes] = set()
        for batch in batches:
            keys, firsts, _ = _distinct_keys(batch, self.keys)
            fresh = [row for key, row in zip(keys, firsts, strict=True) if key not in seen]
            seen.update(keys)
            if fresh:
                yield batch[np.array(fresh)]

    def rows(self, batch: Batch) -> Iterator[Row]:
        return zip(
            *(self._values(batch.bound(variable), variable, column) for variable, column in self.sources),
            strict=True,
        )

    def groups(self, batches: Iterable[Batch]) -> Iterator[Row]:
        """A row with count(*) for each combination of the other columns, largest counts first."""
        rows: dict[bytes, Row] = {}
        counts: dict[bytes, int] = {}
        for batch in batches:
            keys, firsts, sizes = _distinct_keys(batch, self.sources)
            for key, row, size in zip(keys, self.rows(batch[np.array(firsts)]), sizes, strict=True):
                rows.setdefault(key, row)
                counts[key] = counts.get(key, 0) + size
        return (
            self.with_count(rows[key], counts[key]) for key in sorted(counts, key=lambda key: -counts[key])
        )

    def with_count(self, row: Row, count: int) -> Row:
        for place in self.count_places:
            row = (*row[:place], count, *row[place:])
        return row

    def _values(self, rows: np.ndarray, variable: int, column: Column | None) -> list[Any]:
        if column is not None:
            return column.take(rows).to_list()
        return (self.ids[rows] if variable < self.size else rows).tolist()


def _distinct_keys(
    batch: Batch, sources: list[tuple[int, Column | None]]
) -> tuple[list[bytes], list[int], list[int]]:
    """Each different key in order of appearance, its first row, and how many rows have it."""
    words = []
    for variable, column in sources:
        rows = batch.bound(variable)
        if column is None:
            words.append(rows)
        else:
            values, missing = column.values[rows], column.missing[rows]
            values = values + 0.0 if values.dtype.kind == "f" else values  # makes -0.0 into 0.0
            words += [
                np.where(missing, 0, values.view(np.int64) if values.itemsize == 8 else values),
                missing,
            ]
    table = np.stack(words, axis=1, dtype=np.int64)
    keys, firsts, sizes = np.unique(table.view(f"V{8 * len(words)}"), return_index=True, return_counts=True)
    order = firsts.argsort()
    return keys[order].tolist(), firsts[order].tolist(), sizes[order].tolist()
