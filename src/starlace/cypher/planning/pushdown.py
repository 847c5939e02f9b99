"""Moves conditions into the search, where they prune, and leaves the others to Polars."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from starlace.cypher import syntax as s
from starlace.cypher.planning.draft import Draft
from starlace.cypher.planning.linear import Owner, comparisons_for
from starlace.cypher.values import types as t
from starlace.matching.joins import EARLIER, LATER, Comparison, Value


def fused(clauses: Sequence[s.Clause]) -> list[s.Clause]:
    """A MATCH that goes on from the one before joins it, so that one search can choose the order."""
    done: list[s.Clause] = []
    for clause in clauses:
        if (
            done
            and isinstance(held := done[-1], s.Match)
            and isinstance(clause, s.Match)
            and _goes_on(held, clause)
        ):
            paths = (replace(path, clause=held.paths[-1].clause + 1) for path in clause.paths)
            terms = (*s.terms_of(held.where), *s.terms_of(clause.where))
            where = s.Operation("and", terms) if terms else None
            done[-1] = replace(held, paths=(*held.paths, *paths), where=where)
        else:
            done.append(clause)
    return done


def _goes_on(first: s.Match, second: s.Match) -> bool:
    paths = (*first.paths, *second.paths)
    if (
        first.optional
        or second.optional
        or any(path.shortest for path in paths)
        or s.is_random((first, second))
    ):
        return False
    nodes = {node.name for path in first.paths for node in path.nodes}
    others = {edge.name for path in second.paths for edge in path.edges} | {
        path.name for path in second.paths
    }
    fresh = {node.name for path in second.paths for node in path.nodes} - nodes
    if (others | fresh) & s.variables(first):
        return False
    return all(not nodes.isdisjoint(node.name for node in path.nodes) for path in second.paths)


def push_down(draft: Draft) -> None:
    """Each rule says whether the search now answers the term in full."""
    rules = _apart, _compared, _chained, _joined, _bounded
    draft.terms = [term for term in draft.terms if not any(rule(draft, term) for rule in rules)]
    for term in draft.terms:
        for h, hop in enumerate(draft.hops):
            if hop.chain:
                draft.hops[h] = replace(hop, spanning=(*hop.spanning, *_spanning(draft, h, term)))


def _apart(draft: Draft, term: s.Expression) -> bool:
    """`a <> b`."""
    match term:
        case s.Operation("<>", sides) | s.Operation("not", [s.Operation("=", sides)]):
            places = [draft.nodes.get(side.name) if isinstance(side, s.Variable) else None for side in sides]
            if places[0] is not None and places[1] is not None:
                draft.apart.append((places[0], places[1]))
                return True
    return False


def _compared(draft: Draft, term: s.Expression) -> bool:
    """`x.time < y.time`, `y.time - x.time <= 3` and the like."""

    def owner(subject: s.Expression) -> Owner | None:
        match subject:
            case s.Variable(name) if name in draft.nodes:
                return t.NODE, draft.nodes[name]
            case s.Variable(name) if name in draft.edges and not draft.hops[draft.edges[name]].lengths:
                return t.EDGE, draft.edges[name]
        return None

    comparisons, exact = comparisons_for(draft.context, term, owner)
    draft.comparisons += comparisons
    return exact


def _chained(draft: Draft, term: s.Expression) -> bool:
    """`all(i IN range(0, size(e) - 2) WHERE e[i].time < e[i + 1].time)`, however the places are counted."""
    match term:
        case s.Loop("all", counter, s.Call("range", [s.Constant(int() as first), last]), body):
            size, beyond = _shifted(last)
            h = _measured(draft, size)
            if h is None or beyond != first - 2 or counter in draft.scope:
                return False
        case _:
            return False
    roles = (LATER, EARLIER) if h in draft.backward else (EARLIER, LATER)
    owner: Callable[[s.Expression], Owner | None] = partial(_edge_at, draft, h, counter, first, roles)
    whole = True
    for part in s.terms_of(body):
        comparisons, exact = comparisons_for(draft.context, part, owner)
        links = [
            link for link in comparisons if link.operator != "<>" and link.left.place != link.right.place
        ]
        draft.hops[h] = replace(draft.hops[h], chain=(*draft.hops[h].chain, *links))
        whole &= exact and len(links) == len(comparisons)
    return whole


def _edge_at(
    draft: Draft, h: int, counter: str, first: int, roles: tuple[int, int], subject: s.Expression
) -> Owner | None:
    match subject:
        case s.Operation("index", [edges, place]) if _listed(draft, edges) == h:
            base, shift = _shifted(place)
            if base == s.Variable(counter) and first + shift in (0, 1):
                return t.EDGE, roles[first + shift]
    return None


def _spanning(draft: Draft, h: int, term: s.Expression) -> Iterator[Comparison]:
    """If times rise along a trail and `last(e).time - head(e).time <= 30`, any two edges are that close."""
    roles = (LATER, EARLIER) if h in draft.backward else (EARLIER, LATER)

    def owner(subject: s.Expression) -> Owner | None:
        match subject:
            case s.Call("head" | "last" as end, [edges]) if _listed(draft, edges) == h:
                return t.EDGE, roles[end == "last"]
            case s.Operation("index", [edges, s.Constant(int(0 | -1) as place)]) if (
                _listed(draft, edges) == h
            ):
                return t.EDGE, roles[place]
        return None

    for limit in comparisons_for(draft.context, term, owner)[0]:
        if (ends := _rising(limit)) and ends[0].scale == ends[1].scale == 1:
            plain = [side._replace(shift=0) for side in reversed(ends)]
            if any(_rising(link) == plain for link in draft.hops[h].chain):
                yield limit


def _rising(comparison: Comparison) -> list[Value] | None:
    """The lower side and the higher."""
    left, operator, right = comparison
    return {"<": [left, right], ">": [right, left]}.get(operator[0]) if operator != "<>" else None


def _joined(draft: Draft, term: s.Expression) -> bool:
    """`(a)-->(b)` or `NOT (a)-->(b)`, between two nodes of the pattern."""
    absent = isinstance(term, s.Operation) and term.operator == "not"
    match term.operands[0] if isinstance(term, s.Operation) and absent else term:
        case s.Subquery("exists", [s.Match([s.Path(None, ends, [edge])], optional=False) as clause]):
            if edge.lengths or edge.name in draft.scope or any(end.name not in draft.nodes for end in ends):
                return False
        case _:
            return False
    inner = Draft(draft.context, clause, draft.scope)
    if inner.terms or any(mask is not None for mask in inner.masks):
        return False
    places, (hop,) = [draft.nodes[name] for name in inner.nodes], inner.hops
    source, target = places[hop.source], places[hop.target]
    draft.hops.append(replace(hop, source=source, target=target, absent=absent, present=not absent))
    return True


def _bounded(draft: Draft, term: s.Expression) -> bool:
    """`length(p) <= 4`, which ends a search that `*` leaves open."""
    match term:
        case s.Operation("<" | "<=" | "=" as sign, [size, s.Constant(int() as bound)]):
            h, most = _measured(draft, size), bound - (sign == "<")
            if h is not None and (lengths := draft.hops[h].lengths) and lengths[0] <= most:
                most = most if lengths[1] is None else min(most, lengths[1])
                draft.hops[h] = replace(draft.hops[h], lengths=(lengths[0], most))
    return False


def _shifted(number: s.Expression) -> tuple[s.Expression, int]:
    match number:
        case s.Operation("+" | "-" as sign, [base, s.Constant(int() as shift)]):
            return base, shift if sign == "+" else -shift
    return number, 0


def _listed(draft: Draft, edges: s.Expression) -> int | None:
    """The hop of variable length whose edges a list holds."""
    match edges:
        case s.Variable(name) if name in draft.edges and draft.hops[draft.edges[name]].lengths:
            return draft.edges[name]
        case s.Call("relationships", [s.Variable(name)]) if name in draft.paths:
            own = draft.paths[name].edges
            return _listed(draft, s.Variable(own[0].name)) if len(own) == 1 else None
    return None


def _measured(draft: Draft, size: s.Expression) -> int | None:
    """The hop of variable length whose edges a number counts."""
    match size:
        case s.Call("size", [edges]):
            return _listed(draft, edges)
        case s.Call("length", path):
            return _listed(draft, s.Call("relationships", path))
    return None
