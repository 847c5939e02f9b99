"""A query whose MATCH is read as a shape, as `unique=True` and `induced=True` ask."""

from collections.abc import Hashable
from typing import Protocol

import polars as pl

from starlace.cypher import syntax as s
from starlace.cypher.planning.needs import Need, Repeats
from starlace.cypher.shapes import shape_of
from starlace.cypher.streams import WEIGHT, Stage, Stopped, Stream, ones
from starlace.cypher.values import types as t
from starlace.cypher.values.compiler import Context, Scope
from starlace.cypher.values.types import Value
from starlace.errors import InputError
from starlace.matching import Count, Matches
from starlace.matching.pattern import Pattern
from starlace.matching.schedule import Allowance


class Shapes(Hashable, Protocol):
    def find(self, pattern: Pattern, allowance: Allowance) -> Matches: ...
    def total(self, pattern: Pattern, allowance: Allowance) -> Count: ...


def plan_shape(
    shapes: Shapes, context: Context, clause: s.Match, outer: Scope, need: Need
) -> tuple[Stage, Scope]:
    pattern = shape_of(clause, context.text, context.catalog.schema)
    parts = [(node.name, t.NODE) for node in pattern.nodes] + [(edge.name, t.EDGE) for edge in pattern.edges]
    scope = {name: Value(pl.col(context.new_column()), type) for name, type in parts}
    wanted = {place: value.column for place, (name, value) in enumerate(scope.items()) if need.wants(name)}

    def listed(_: Stream, allowance: Allowance) -> Stream:
        matches = shapes.find(pattern, allowance)
        for batch in filter(len, matches.batches()):
            columns = (pl.Series(name, batch.bound(place), pl.Int32) for place, name in wanted.items())
            yield pl.DataFrame([ones(len(batch)), *columns])
        if not matches.complete:
            raise Stopped

    def counted(_: Stream, allowance: Allowance) -> Stream:
        value, complete = shapes.total(pattern, allowance)
        if not complete:
            raise Stopped
        if value >= 2**63:
            raise InputError(
                "The query has more rows than 64 bits can count. Count the shape, without RETURN."
            )
        if value:
            yield pl.DataFrame({WEIGHT: [value]})

    return counted if not wanted and need.repeats == Repeats.WEIGHED else listed, scope
