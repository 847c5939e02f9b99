"""Finds where a search starts from values of earlier clauses, as in `UNWIND $ids AS i MATCH (a {id: i})`."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from starlace.cypher import syntax as s
from starlace.cypher.planning.draft import Draft
from starlace.cypher.planning.needs import Need
from starlace.cypher.streams import Stage, Stream, flattened, repeated
from starlace.cypher.values import types as t
from starlace.cypher.values.compiler import Compiler
from starlace.cypher.values.operators import as_list
from starlace.cypher.values.types import Value
from starlace.matching.masks import merged
from starlace.matching.schedule import Allowance

_SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")


class _Seed(NamedTuple):
    """`node`, or its property `key`, is one of the list `sought`, as `term` says."""

    term: s.Operation
    node: str
    key: str | None
    sought: Value
    compiler: Compiler


def seed_stages(draft: Draft, need: Need) -> dict[str, Stage]:
    """For some new nodes, a stage that adds their column.

    A look-up that may give several nodes multiplies the rows, so it is used only where a connected piece of
    the pattern has no other start.
    """
    stages: dict[str, Stage] = {}
    links = (1 << hop.source | 1 << hop.target for hop in draft.hops if not hop.is_test)
    connected = merged([*(1 << place for place in draft.nodes.values()), *links])
    for seed in sorted(_seeds(draft), key=lambda seed: not _is_single(draft, seed)):
        piece = next(piece for piece in connected if piece >> draft.nodes[seed.node] & 1)
        started = [
            name for name in [*draft.outer, *stages] if name in draft.nodes and piece >> draft.nodes[name] & 1
        ]
        if seed.node not in started and (not started or _is_single(draft, seed)):
            draft.terms.remove(seed.term)
            later = need.plus(*draft.terms, *map(s.Variable, draft.nodes)).columns(draft.outer)
            stages[seed.node] = _stage(
                draft, seed, {value.column for value in draft.outer.values()} - {*later}
            )
    return stages


def _seeds(draft: Draft) -> Iterator[_Seed]:
    for term in draft.terms:
        if not isinstance(term, s.Operation) or term.operator not in ("=", "in") or s.is_random(term):
            continue
        for own, other in [term.operands, term.operands[::-1]][: 1 + (term.operator == "=")]:
            node, key = (own.subject, own.key) if isinstance(own, s.Property) else (own, None)
            read = s.variables(other)
            if not (isinstance(node, s.Variable) and node.name in draft.nodes and node.name in draft.fresh):
                continue
            if read and read <= draft.outer.keys():
                compiler, type = (
                    Compiler(draft.context, draft.outer),
                    Compiler(draft.context, draft.fresh).value(own).type,
                )
                sought = compiler.value(other)
                if (
                    type != t.NULL
                    and not type.item
                    and type == (sought.type.item if term.operator == "in" else sought.type)
                ):
                    lists = as_list(compiler, sought)
                    different = (
                        lists.expr.list.unique(maintain_order=True) if term.operator == "in" else lists.expr
                    )
                    yield _Seed(term, node.name, key, compiler.held(Value(different, lists.type)), compiler)


def _is_single(draft: Draft, seed: _Seed) -> bool:
    return seed.term.operator == "=" and (seed.key is None or draft.catalog.in_order(seed.key).all_differ)


def _stage(draft: Draft, seed: _Seed, spent: set[str]) -> Stage:
    """The columns that are `spent` are left behind, since they may be long lists."""
    column = draft.fresh[seed.node].column

    def stage(stream: Stream, allowance: Allowance) -> Stream:
        for frame in stream:
            carried = [name for name in frame.columns if name not in spent]
            for part, lengths, items in flattened(
                seed.compiler.prepared(frame, allowance), seed.sought.column
            ):
                for rows, piece in repeated(part[carried], lengths):
                    if seed.key is None:
                        yield rows.hstack([items[piece].alias(column)])
                    else:
                        yield from holders(rows, items[piece], seed.key)

    def holders(frame: pl.DataFrame, wanted: pl.Series, key: str) -> Stream:
        values, nodes, _ = draft.catalog.in_order(key)
        first, last = (values.search_sorted(wanted, side).to_numpy().astype(np.int64) for side in _SIDES)
        counts = (last - first) * wanted.is_not_null().to_numpy()
        for rows, piece in repeated(frame.hstack([pl.Series(column, last - counts.cumsum())]), counts):
            places = rows[column].to_numpy() + np.arange(piece.start, piece.stop)
            yield rows.with_columns(pl.Series(column, nodes[places]))

    return stage
