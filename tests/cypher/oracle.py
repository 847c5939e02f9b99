"""Cypher by brute force: a row is a dict, and a pattern is matched by trying every node and edge."""

import math
import operator
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

from starlace.cypher import syntax as s


@dataclass(eq=False)
class Node:
    number: int
    labels: set
    properties: dict


@dataclass(eq=False)
class Edge:
    number: int
    source: Node
    target: Node
    type: str
    properties: dict


class Path(NamedTuple):
    nodes: list
    edges: list


@dataclass
class Store:
    nodes: list = field(default_factory=list)
    edges: list = field(default_factory=list)
    directed: bool = True

    def add_node(self, *parts):
        self.nodes.append(Node(len(self.nodes), *parts))
        return self.nodes[-1]

    def add_edge(self, *parts):
        self.edges.append(Edge(len(self.edges), *parts))
        return self.edges[-1]


def plain(value):
    """As a result shows it."""
    if isinstance(value, Path):
        return {"nodes": plain(value.nodes), "edges": plain(value.edges)}
    if isinstance(value, list):
        return [*map(plain, value)]
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return value.number if isinstance(value, Node | Edge) else value


def rank(value):
    """Sorts values of one type, and is equal for those that fall in one group."""
    value = plain(value)
    if value is None or value != value:
        return (2 if value is None else 1,)
    if isinstance(value, list | dict):
        return (0, tuple(map(rank, value.values() if isinstance(value, dict) else value)))
    return (0, value)


def every(truths):
    truths = list(truths)
    return False if False in truths else None if None in truths else True


def negated(truth):
    return None if truth is None else not truth


def some(truths):
    return negated(every(map(negated, truths)))


def equal(left, right):
    if left is None or right is None:
        return None
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and every(map(equal, left, right))
    return left == right


def divided(left, right):
    if isinstance(left, int) and isinstance(right, int):
        return int(left / right)
    return left / right if right else math.copysign(1, right) * left * math.inf


def added(left, right):
    if isinstance(left, list) or isinstance(right, list):
        return [item for side in (left, right) for item in (side if isinstance(side, list) else [side])]
    return f"{left}{right}" if isinstance(left, str) else left + right


# Each gives null if any of its values is null.
STRICT = {
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    **{"+": added, "-": operator.sub, "*": operator.mul, "/": divided, "negate": operator.neg},
    "%": lambda left, right: type(left + right)(math.fmod(left, right)),
    **{"not": operator.not_, "xor": operator.ne},
    **{"starts with": str.startswith, "ends with": str.endswith, "contains": operator.contains},
    "index": lambda items, place: items[place] if -len(items) <= place < len(items) else None,
    "slice": lambda items, start, stop: items[start:stop],
    **{"size": len, "abs": abs, "toupper": str.upper, "tofloat": float, "tostring": str},
    **{"head": lambda items: [*items, None][0], "last": lambda items: [None, *items][-1]},
    **{"tail": lambda items: items[1:], "reverse": lambda items: items[::-1]},
    "range": lambda first, last, step=1: list(range(first, last + (1 if step > 0 else -1), step)),
    **{"nodes": lambda path: path.nodes, "relationships": lambda path: path.edges},
    **{"length": lambda path: len(path.edges), "labels": lambda node: sorted(node.labels)},
    **{name: operator.attrgetter(key) for name, key in [("type", "type"), ("id", "number")]},
    **{"startnode": operator.attrgetter("source"), "endnode": operator.attrgetter("target")},
}
LENIENT = {
    "and": lambda *truths: every(truths),
    "or": lambda *truths: some(truths),
    "=": equal,
    "<>": lambda left, right: negated(equal(left, right)),
    "in": lambda value, items: None if items is None else some(equal(value, item) for item in items),
    "is null": lambda value: value is None,
    "list": lambda *items: list(items),
    "coalesce": lambda *values: next((value for value in values if value is not None), None),
}
TOTALS = {
    **{"count": len, "sum": sum, "collect": list},
    "avg": lambda values: sum(values) / len(values) if values else None,
    "min": lambda values: min(values, key=rank, default=None),
    "max": lambda values: max(values, key=rank, default=None),
}


class Interpreter:
    def __init__(self, store):
        self.store = store

    def run(self, clauses, rows):
        for clause in clauses:
            if isinstance(clause, s.Projection):
                rows = self.project(clause, rows)
            elif isinstance(clause, s.Unwind):
                rows = [row | {clause.name: x} for row in rows for x in self.value(clause.source, row) or ()]
            else:
                rows = [found for row in rows for found in self.match(clause, row)]
        return rows

    def value(self, piece, row, group=None):
        def of(part, **bound):
            return self.value(part, row | bound, group)

        match piece:
            case s.Constant(value):
                return value
            case s.Variable(name):
                return row[name]
            case s.Property(subject, key):
                owner = of(subject)
                return None if owner is None else getattr(owner, "properties", owner).get(key)
            case s.Call(name, arguments, distinct) if name in TOTALS:
                values = [self.value(arguments[0], member) if arguments else 1 for member in group]
                values = [value for value in values if value is not None]
                return TOTALS[name](list({rank(v): v for v in values}.values()) if distinct else values)
            case s.Operation(name, parts) | s.Call(name, parts):
                values = [*map(of, parts)]
                if name in LENIENT:
                    return LENIENT[name](*values)
                return None if any(value is None for value in values) else STRICT[name](*values)
            case s.Map(keys, values):
                return dict(zip(keys, map(of, values), strict=True))
            case s.HasLabels(subject, labels):
                return of(subject) and all(of(subject).labels & set(names) for names in labels)
            case s.Case(subject, branches, default):
                for when, then in branches:
                    if equal(of(subject), of(when)) if subject else of(when):
                        return of(then)
                return of(default)
            case s.Subquery(kind, clauses, value):
                nodes = [part.name for part in s.walk(clauses) if isinstance(part, s.Node)]
                if piece.closed and any(row.get(name, True) is None for name in nodes):
                    return None
                rows = self.run(clauses, [row])
                if kind == "collect":
                    return [self.value(value, found) for found in rows]
                return len(rows) if kind == "count" else bool(rows)
        if (items := of(piece.source)) is None:
            return None
        if isinstance(piece, s.Reduce):
            names = piece.accumulator, piece.variable
            return reduce(
                lambda *pair: of(piece.body, **dict(zip(names, pair, strict=True))), items, of(piece.initial)
            )
        results = [of(piece.body, **{piece.variable: item}) for item in items]
        match piece.kind:
            case "map":
                return results
            case "filter":
                return [item for item, passed in zip(items, results, strict=True) if passed]
            case "single":
                return None if None in results and results.count(True) < 2 else results.count(True) == 1
        return {"all": every(results), "any": some(results), "none": negated(some(results))}[piece.kind]

    def project(self, clause, rows):
        if any(s.aggregates(clause.items)):
            keys = [item.value for item in clause.items if not any(s.aggregates(item))]
            groups = {} if keys else {(): []}
            for row in rows:
                groups.setdefault(tuple(rank(self.value(key, row)) for key in keys), []).append(row)
            groups = list(groups.values())
        else:
            groups = [[row] for row in rows]
        results = []  # each with what ORDER BY and WHERE may read
        for group in groups:
            first = group[0] if group else {}
            given = {name: value for name, value in first.items() if clause.star and not s.is_hidden(name)}
            given |= {item.name: self.value(item.value, first, group) for item in clause.items}
            results.append((given, first | given))
        if clause.distinct:
            results = list({rank(given): (given, seen) for given, seen in results[::-1]}.values())[::-1]
        for key, descends in clause.order[::-1]:
            results.sort(key=lambda result, key=key: rank(self.value(key, result[1])), reverse=descends)
        results = results[clause.skip and self.value(clause.skip, {}) :]
        results = results[: clause.limit and self.value(clause.limit, {})]
        return [given for given, seen in results if not clause.where or self.value(clause.where, seen)]

    def match(self, clause, row):
        parts = [part for path in clause.paths for part in (*path.nodes, *path.edges)]
        terms = [term for part in parts for term in s.entry_terms(part)] + [*s.terms_of(clause.where)]
        found = [(row, [])]
        for path in clause.paths:
            found = [way for given, used in found for way in self.ways(path, given, used)]
        rows = [given for given, _ in found if all(self.value(term, given) for term in terms)]
        for path in (path for path in clause.paths if path.shortest):
            lengths = {}
            for given in rows:
                lengths.setdefault(tuple(given[n.name] for n in path.nodes), []).append(given)
            edges = path.edges[0].name
            rows = [
                given
                for (first, last), ways in lengths.items()
                for given in ways
                if len(given[edges]) == min(len(way[edges]) for way in ways)
                and not (first is last and given[edges])
            ]
        names = [part.name for part in (*parts, *clause.paths) if part.name is not None]
        return rows or [dict.fromkeys(names) | row] * clause.optional

    def ways(self, path, row, used):
        """Each way to match a path, as a longer row and all the edges that the clause has used."""

        def bound(row, name, value):
            return row | {name: value} if name not in row or equal(row[name], value) else None

        def extended(row, nodes, edges, place):
            pattern = path.nodes[place]
            row = row is not None and bound(row, pattern.name, nodes[-1])
            if not row or not all(nodes[-1].labels & set(names) for names in pattern.labels):
                return
            if place == len(path.edges):
                yield row | ({path.name: Path(nodes, edges)} if path.name else {}), used + edges
                return
            hop = path.edges[place]
            for passed, taken in self.trails(hop, nodes[-1], used + edges, [], []):
                longer = bound(row, hop.name, taken if hop.lengths else taken[0])
                yield from extended(longer, nodes + passed, edges + taken, place + 1)

        return [way for node in self.store.nodes for way in extended(row, [node], [], 0)]

    def trails(self, hop, node, used, passed, taken):
        least, most = hop.lengths or (1, 1)
        if len(taken) >= least and (most is None or len(taken) <= most):
            yield passed, taken
        arrow = hop.arrow if self.store.directed else "-"
        for edge in self.store.edges if most is None or len(taken) < most else ():
            fits = (edge.source is node and arrow != "<-") or (edge.target is node and arrow != "->")
            if fits and edge not in used + taken and (not hop.types or edge.type in hop.types):
                other = edge.target if edge.source is node else edge.source
                yield from self.trails(hop, other, used, [*passed, other], [*taken, edge])
