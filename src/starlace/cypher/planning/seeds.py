"""Finds where a search starts from values of earlier clauses, as in `UNWIND $ids AS i MATCH (a {id: i})`."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
import polars as pl

from starlace.cypher import syntax as s
from starlace.cypher.planning.draft import Draft
from starlace.cypher.streams import Stage, Stream, repeated
from starlace.cypher.values import types as t
from starlace.cypher.values.compiler import Compiler
from starlace.matching.masks import merged
from starlace.matching.schedule import Allowance

_SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")


def seed_stages(draft: Draft) -> dict[str, Stage]:
    """For some new nodes, a stage that adds their column. Each connected piece needs one start at most."""
    stages: dict[str, Stage] = {}
    links = (1 << hop.source | 1 << hop.target for hop in draft.hops if not hop.is_test)
    for piece in merged([*(1 << place for place in draft.nodes.values()), *links]):
        names = {name for name, place in draft.nodes.items() if piece >> place & 1}
        if names.isdisjoint(draft.outer):
            stages |= next(_seeds(draft, names), {})
    return stages


def _seeds(draft: Draft, names: set[str]) -> Iterator[dict[str, Stage]]:
    for term in draft.terms:
        if not isinstance(term, s.Operation) or term.operator != "=" or s.is_random(term):
            continue
        for own, other in (term.operands, term.operands[::-1]):
            node, read = own.subject if isinstance(own, s.Property) else own, s.variables(other)
            if not (
                isinstance(node, s.Variable) and node.name in names and read and read <= draft.outer.keys()
            ):
                continue
            if stage := _lookup(draft, node.name, own, other):
                draft.terms.remove(term)
                yield {node.name: stage}


def _lookup(draft: Draft, name: str, own: s.Expression, other: s.Expression) -> Stage | None:
    compiler, column = Compiler(draft.context, draft.outer), draft.fresh[name].column
    sought, stored = compiler.value(other), Compiler(draft.context, draft.fresh).value(own)
    if sought.type != stored.type or sought.type == t.NULL or sought.type.item:
        return None
    if not isinstance(own, s.Property):
        node = sought.expr.alias(column)
        return lambda stream, time: (compiler.prepared(frame, time).with_columns(node) for frame in stream)
    key, sought = own.key, compiler.held(sought)

    def stage(stream: Stream, allowance: Allowance) -> Stream:
        values, nodes = draft.catalog.in_order(key)
        for frame in stream:
            frame = compiler.prepared(frame, allowance)
            wanted = frame[sought.column]
            first, last = (values.search_sorted(wanted, side).to_numpy().astype(np.int64) for side in _SIDES)
            counts = (last - first) * wanted.is_not_null().to_numpy()
            frame = frame.with_columns(pl.Series(column, last - counts.cumsum()))
            for rows, piece in repeated(frame, counts):
                places = rows[column].to_numpy() + np.arange(piece.start, piece.stop)
                yield rows.with_columns(pl.Series(column, nodes[places]))

    return stage
