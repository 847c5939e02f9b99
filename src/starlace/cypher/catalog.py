"""What a query can read of a graph, as Polars series that are made on first use."""

import math
from collections.abc import Collection
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from starlace.cypher.parsing import plain_value
from starlace.cypher.recent import Recent
from starlace.cypher.syntax import Labels
from starlace.cypher.values import types as t
from starlace.cypher.values.types import Value
from starlace.graphs import Column, Graph
from starlace.graphs.labels import carriers, labels_in
from starlace.matching.adjacency import has_name
from starlace.matching.query import Attributes

if TYPE_CHECKING:
    from starlace.cypher.shapes import Schema

Mask = np.ndarray | None  # which nodes or edges will do; None for all

_MASKS = 32  # of labels and types, at a byte a node or an edge


class Order(NamedTuple):
    values: pl.Series  # sorted, without nulls
    nodes: np.ndarray  # the holder of each
    all_differ: bool


class Catalog:
    def __init__(self, graph: Graph, optional_types: Collection[str], schema: "Schema") -> None:
        self.graph = graph
        self.schema = schema
        self.attributes = Attributes(graph)
        self._optional_types = optional_types
        self._properties: dict[tuple[t.Type, str], tuple[pl.Series, t.Type, float]] = {}
        self._masks: Recent[Mask] = Recent(_MASKS)
        self._orders: dict[str, Order] = {}

    def keys(self, kind: t.Type) -> list[str]:
        return list(self.graph.node_attributes if kind == t.NODE else self.graph.edge_attributes)

    def column(self, kind: t.Type, key: str) -> Column:
        """Raises `PatternError` if there is none."""
        return self.attributes.column(kind == t.NODE, key, "", 0)

    def property(self, owner: Value, key: str) -> Value:
        origin = owner.type, key
        if origin not in self._properties:
            self._properties[origin] = _converted(self.column(*origin))
        series, type, bound = self._properties[origin]
        return t.null() if type == t.NULL else Value(looked_up(series, owner.expr), type, bound, None, origin)

    def in_order(self, key: str) -> Order:
        """Of a property of nodes that has been read."""
        if key not in self._orders:
            series = self._properties[t.NODE, key][0]
            order = series.arg_sort(nulls_last=True)[: series.count()]
            values = series.gather(order)
            self._orders[key] = Order(
                values, order.to_numpy().astype(np.int32), values.n_unique() == len(values)
            )
        return self._orders[key]

    def id(self, node: pl.Expr) -> Value:
        return Value(looked_up(self._ids, node), t.INTEGER if self._ids.dtype == pl.Int64 else self._id_type)

    def labels(self, node: pl.Expr) -> pl.Expr:
        column = self.graph.labels
        if column is None:
            return pl.when(node.is_not_null()).then(pl.lit([], pl.List(pl.String)))
        lists = pl.Series([[], *map(labels_in, column.names)], dtype=pl.List(pl.String))
        return looked_up(lists, looked_up(column.values + 1, node))

    def type(self, edge: pl.Expr) -> pl.Expr:
        return pl.lit(None, pl.String) if self.graph.types is None else looked_up(self._types, edge)

    def with_labels(self, kind: t.Type, labels: Labels) -> Mask:
        """The nodes with one label of each group, or the edges with such a type."""
        return self._masks.get((kind, labels), partial(self._with_labels, kind, labels))

    def _with_labels(self, kind: t.Type, labels: Labels) -> Mask:
        graph, mask = self.graph, None
        for group in labels:
            if kind == t.NODE:
                mask = both(mask, has_name(graph.labels, carriers(graph.labels, group), graph.node_count))
            else:
                mask = both(mask, has_name(graph.types, group, graph.edge_count))
        return mask

    @cached_property
    def usual_edges(self) -> Mask:
        """Those that a pattern follows without naming their type."""
        if not self._optional_types:
            return None
        return ~has_name(self.graph.types, self._optional_types, self.graph.edge_count)

    def shown(self, value: Value) -> pl.Expr:
        """A value as a result holds it: a node is its id, and an edge its number."""
        expr, type = value.expr, value.type
        if not _differs(type):
            return expr
        if type.item:
            return expr.list.eval(self.shown(Value(pl.element(), type.item)))
        if type == t.PATH:
            type = t.map_of([("nodes", t.list_of(t.NODE)), ("edges", t.list_of(t.EDGE))])
        if type.fields:
            entries = (self.shown(t.field(Value(expr, type), key)).alias(key) for key, _ in type.fields)
            return pl.when(expr.is_not_null()).then(pl.struct(entries))
        return self.id(expr).expr if type == t.NODE else expr.cast(pl.Date if type == t.DATE else pl.Int64)

    @cached_property
    def _ids(self) -> pl.Series:
        ids = self.graph.ids
        if ids.dtype == object and all(type(id) is str for id in ids):
            return pl.Series(ids.tolist(), dtype=pl.String)
        return _converted(self.attributes.ids)[0]

    @cached_property
    def _id_type(self) -> t.Type:
        return t.TEXT if self._ids.dtype == pl.String else _converted(self.attributes.ids)[1]

    @cached_property
    def _types(self) -> pl.Series:
        return _converted(self.graph.types)[0]  # type: ignore[arg-type]


def looked_up(table: Any, positions: pl.Expr) -> pl.Expr:
    """The positions must be a column: Polars would not spread a single look-up over the rows."""
    return pl.lit(pl.Series(table)).gather(positions)


def both(left: Mask, right: Mask) -> Mask:
    return right if left is None else left if right is None else left & right


def _differs(type: t.Type) -> bool:
    inner = [type.item] if type.item else [own for _, own in type.fields]
    return type in (t.NODE, t.EDGE, t.PATH, t.DATE) or any(map(_differs, inner))


def _converted(column: Column) -> tuple[pl.Series, t.Type, float]:
    """The values, their type, and a bound on their size."""
    if column.lists is not None:
        lists = [None if absent else own for own, absent in zip(column.lists, column.missing, strict=True)]
        return *t.series_of(plain_value(lists, "A property")), math.inf
    series = pl.Series(column.values)
    if column.missing.any():
        series = series.scatter(column.missing.nonzero()[0], None)
    if column.kind == "text":
        series = pl.Series(column.names, dtype=pl.String).gather(series)
    if not series.count():  # its kind is only a guess
        return series, t.NULL, 0
    if column.kind != "number":
        return series, {"text": t.TEXT, "date": t.TIME, "boolean": t.BOOLEAN}[column.kind], math.inf
    extremes: Any = series.min(), series.max()
    return series, t.FLOAT if series.dtype.is_float() else t.INTEGER, max(map(abs, extremes))
