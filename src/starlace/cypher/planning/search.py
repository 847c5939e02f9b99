"""MATCH and OPTIONAL MATCH."""

import numpy as np
import polars as pl

from starlace.cypher import syntax as s
from starlace.cypher.planning.draft import Draft
from starlace.cypher.planning.needs import Need, Repeats
from starlace.cypher.planning.pushdown import push_down
from starlace.cypher.planning.seeds import seed_stages
from starlace.cypher.streams import (
    WEIGHT,
    Stage,
    Stream,
    chained,
    check_time,
    finished,
    nested,
    ones,
    pieces,
    repeated,
)
from starlace.cypher.values import types as t
from starlace.cypher.values.compiler import Compiler, Context, Scope
from starlace.errors import InputError
from starlace.matching.joins import Keep, Rows, Trails
from starlace.matching.schedule import Allowance

_ROW = "row"  # of the rows that an OPTIONAL MATCH was given


def plan_match(context: Context, clause: s.Match, scope: Scope, need: Need) -> tuple[Stage, Scope]:
    draft = Draft(context, clause, scope)
    seeds = seed_stages(draft, need)
    push_down(draft)
    _check_shortest(draft)
    return _Search(draft, seeds, need, clause.optional), draft.scope


def listed(frame: pl.DataFrame) -> Stream:
    """Each row as often as its weight says."""
    for rows, _ in repeated(frame, frame[WEIGHT].to_numpy()):
        yield rows.with_columns(ones(rows.height))


class _Search:
    def __init__(self, draft: Draft, seeds: dict[str, Stage], need: Need, optional: bool) -> None:
        self.draft, self.join, self.seeds, self.optional = draft, draft.join(), seeds.values(), optional
        scope, read = draft.scope, need.plus(*draft.terms)
        self.repeats = read.repeats
        paths = {name: path for name, path in draft.paths.items() if read.wants(name)}
        read = read.plus(*paths.values())
        given = draft.outer | {name: scope[name] for name in seeds}
        self.starts = {place: given[name].column for name, place in draft.nodes.items() if name in given}
        self.carried = read.columns(given) + [_ROW] * optional
        counted = [
            n for n in draft.fresh if n in read.counted - given.keys() and scope[n].type in (t.NODE, t.EDGE)
        ]
        self.counted = [scope[name].column for name in counted]  # any value but null will do for these
        wanted = {name for name in draft.fresh if read.wants(name)}.difference(given, counted)
        self.nodes = {u: scope[name].column for name, u in draft.nodes.items() if name in wanted}
        self.edges = {h: scope[name].column for name, h in draft.edges.items() if name in wanted}
        self.keep = Keep(
            list(self.nodes), list(self.edges), self.repeats == Repeats.IGNORED, not need.hurried
        )
        self.passed: dict[int, str] = {}  # the column of the nodes along each `*` of a path
        self.paths = [self._path(path).alias(scope[name].column) for name, path in paths.items()]
        self.compiler = Compiler(draft.context, scope)
        self.test = self.compiler.truth(s.Operation("and", tuple(draft.terms))) if draft.terms else None
        self.columns = need.columns(scope)
        # A list that all rows share, and that only WHERE reads, need not shorten the batches.
        unseen = {value.column for value in draft.outer.values() if value.shared}.difference(self.columns)
        self.copied = [column for column in self.carried if column not in unseen]
        self.nulls = [t.null(value.type).expr.alias(value.column) for value in draft.fresh.values()]

    def __call__(self, stream: Stream, allowance: Allowance) -> Stream:
        for frame in stream:
            if not self.optional:
                yield from self._extended(frame, allowance, self.columns)
                continue
            unmatched = np.ones(frame.height, bool)
            for rows in self._extended(frame.with_row_index(_ROW), allowance, [*self.columns, _ROW]):
                unmatched[rows[_ROW].to_numpy()] = False
                yield rows.drop(_ROW)
            if unmatched.any():
                yield frame.filter(unmatched).with_columns(self.nulls).select(self.columns)

    def _extended(self, given: pl.DataFrame, allowance: Allowance, columns: list[str]) -> Stream:
        for frame in chained(self.seeds, [given], allowance):
            starts = {
                u: frame[name].cast(pl.Int32).fill_null(-1).to_numpy() for u, name in self.starts.items()
            }
            outer = frame[self.carried]
            for found in finished(self.draft.context.joins.rows(self.join, allowance, starts, self.keep)):
                for rows in self._paired(outer, found):
                    if found.weights is not None and self.repeats == Repeats.LISTED:
                        for part in listed(rows):
                            yield from self._passing(part, allowance, columns)
                    else:
                        yield from self._passing(rows, allowance, columns)

    def _passing(self, rows: pl.DataFrame, allowance: Allowance, columns: list[str]) -> Stream:
        check_time(allowance)
        if self.paths:
            rows = rows.with_columns(self.paths)
        if self.test is not None:
            rows = self.compiler.prepared(rows, allowance).filter(self.test)
        if rows.height:
            yield rows if rows.columns == columns else rows[columns]

    def _paired(self, outer: pl.DataFrame, found: Rows) -> Stream:
        """The matches beside the rows that they extend. Without a start, each extends every row."""
        weights = ones(found.size) if found.weights is None else pl.Series(WEIGHT, found.weights)
        own = pl.DataFrame([weights, *self._columns(found)])
        if found.start is None and outer.shape == (1, 1) and outer.item() == 1:
            yield own
            return
        for piece in pieces(outer[self.copied], found.size * (outer.height if found.start is None else 1)):
            if found.start is None:
                earlier, later = np.divmod(np.arange(piece.start, piece.stop), found.size)
                left, right = outer[earlier], own[later]
            else:
                left, right = outer[found.start[piece]], own[piece]
            if found.weights is not None:
                left = left.with_columns(_product(left[WEIGHT], right[WEIGHT]))
            yield left.hstack(right.get_columns()[1:])

    def _columns(self, found: Rows) -> list[pl.Series]:
        columns = [pl.Series(name, found.nodes[u], pl.Int32) for u, name in self.nodes.items()]
        columns += [pl.Series(name, np.zeros(found.size, np.int32)) for name in self.counted]
        for h, name in self.edges.items():
            edges = found.edges[h]
            if not isinstance(edges, Trails):
                columns.append(pl.Series(name, edges, pl.Int32))
                continue
            lists = [nested(pl.Series(edges.edges, dtype=pl.Int32), edges.offsets).alias(name)]
            if h in self.passed:
                offsets = edges.offsets + np.arange(found.size + 1)
                lists.append(nested(pl.Series(edges.nodes, dtype=pl.Int32), offsets).alias(self.passed[h]))
            columns += [own.list.reverse() for own in lists] if h in self.draft.backward else lists
        return columns

    def _path(self, path: s.Path) -> pl.Expr:
        draft = self.draft
        nodes, edges = [pl.list(draft.scope[path.nodes[0].name].expr.cast(pl.Int32))], []
        for edge, node in zip(path.edges, path.nodes[1:], strict=True):
            own = draft.scope[edge.name].expr
            edges.append(own if edge.lengths else pl.list(own))
            if edge.lengths:
                passed = pl.col(self.passed.setdefault(draft.edges[edge.name], draft.context.new_column()))
                nodes = [*nodes, passed.list.slice(1)] if edges[1:] else [passed]
            else:
                nodes.append(pl.list(draft.scope[node.name].expr.cast(pl.Int32)))
        return pl.struct(nodes=_end_to_end(nodes), edges=_end_to_end(edges))


def _end_to_end(lists: list[pl.Expr]) -> pl.Expr:
    return pl.concat_list(lists) if lists[1:] else lists[0] if lists else pl.lit([], pl.List(pl.Int32))


def _product(left: pl.Series, right: pl.Series) -> pl.Series:
    if (left.to_numpy() * right.to_numpy().astype(float)).max() >= 2.0**63:
        raise InputError("The query has more rows than 64 bits can count.")
    return left * right


def _check_shortest(draft: Draft) -> None:
    """Cypher wants the shortest of the paths that meet the conditions, so the search must know them all."""
    names = {name for name, h in draft.edges.items() if draft.hops[h].shortest}
    names |= {name for name, path in draft.paths.items() if path.shortest}
    for term in draft.terms:
        match term:
            case s.Operation("<" | "<=", [s.Call("length" | "size", [s.Variable()]), s.Constant()]):
                pass  # if the shortest is too long, so are the others
            case _ if names & s.variables(term):
                raise draft.context.error(
                    "This condition on a shortest path is not supported. One on each edge or node is, with "
                    "all(). To test the shortest path once it is found, put the condition after WITH.",
                    term,
                )
