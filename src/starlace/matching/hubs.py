"""Answers, as joins, the shapes that would take the general search too long round a hub.

That search counts a mapping's last leaves by arithmetic. It must still read a hub's neighbours again for each
edge of the hub if there are leaves at both ends, and it must visit each leaf whose named edge has parallels.
And it tries each of a hub's edges against a time window, where a join finds the window among sorted edges.
"""

from collections.abc import Generator, Iterator
from datetime import timedelta
from itertools import combinations
from typing import Any

import numpy as np

from starlace.matching.adjacency import Adjacency
from starlace.matching.conditions.sift import sift
from starlace.matching.general.engine import find_within
from starlace.matching.general.filters import Filters
from starlace.matching.general.plan import Plan
from starlace.matching.joins import Comparison, Hop, Join, Joins, Keep, Rows, TooManyMatches, Value
from starlace.matching.masks import members
from starlace.matching.pattern import Constant, Expression, Operation, Property
from starlace.matching.pieces import pieces_of
from starlace.matching.query import Query
from starlace.matching.schedule import Allowance

_HUB = 256  # neighbours
_LARGEST = 7  # nodes; the terms that keep them distinct are as many as the ways to partition them
# Where only one node in so many can be the root, the general search may well be over before the edges could
# be sorted for a join. It gets about a fifth of that time.
_FEW_ROOTS, _WORK_AN_EDGE = 8, 50


def summable(adjacency: Adjacency, query: Query) -> Filters | None:
    """For a star with one longer ray at most. Merging the nodes of other trees makes cycles that are dear."""
    if query.joint or len(query.pattern.edges) + 1 != query.size or not _is_near_hubs(adjacency, query):
        return None
    longer = query.size - 1 - max(map(int.bit_count, query.neighbors))
    if longer > 1 or not (longer or query.named_edges):
        return None
    filters = Filters(adjacency, query)
    return filters if longer or any(map(filters.has_choices, query.named_edges)) else None


def count_by_sums(joins: Joins, filters: Filters, allowance: Allowance) -> int | None:
    """The number of mappings; or None if time ran out, or if it needs more than 64 bits."""
    batches, total = joins.rows(_join(filters, []), allowance, keep=Keep()), 0
    try:
        while True:
            weights = next(batches).weights
            assert weights is not None
            total += sum(weights.tolist())
    except StopIteration as end:
        return total if end.value else None
    except TooManyMatches:
        return None


def windows(adjacency: Adjacency, query: Query) -> list[Comparison]:
    """What sorted edges can answer of the conditions, if the general search must visit every match."""
    read = [variable for _, variables in query.joint for variable in variables]
    if query.nodes_of(read) != query.everything or not _is_near_hubs(adjacency, query):
        return []
    if any(variable >= query.size and not query.edge(variable).named for variable in read):
        return []
    return [window for condition, _ in query.joint if (window := _window(query, condition))]


def list_by_windows(
    joins: Joins, plan: Plan, windows: list[Comparison], allowance: Allowance
) -> Generator[np.ndarray, None, bool]:
    """The rows that the general search would give for the plan, perhaps in another order."""
    adjacency = plan.adjacency
    if plan.sizes[plan.starts[0]] * _FEW_ROOTS <= adjacency.size:
        rows = find_within(plan, _WORK_AN_EDGE * adjacency.graph.edge_count)
        if rows is not None:
            yield from [rows] if len(rows) else []
            return True
    batches = joins.rows(_join(plan.filters, windows), allowance)
    while True:
        try:
            rows = _verified(plan, next(batches))
        except StopIteration as end:
            return end.value
        if len(rows):
            yield rows


def _is_near_hubs(adjacency: Adjacency, query: Query) -> bool:
    """And small, connected by its edges, and free of loops and parallel edges."""
    edges = len(query.pattern.edges)
    if (
        query.induced
        or not 3 <= query.size <= _LARGEST
        or sum(map(int.bit_count, query.neighbors)) != 2 * edges
    ):
        return False
    return adjacency.longest_row >= _HUB and all(query.neighbors) and not pieces_of(query.pattern)[1:]


def _join(filters: Filters, comparisons: list[Comparison]) -> Join:
    adjacency, query = filters.adjacency, filters.query
    allowed = filters.allowed()[adjacency.numbers]
    hops = []
    for variable, edge in enumerate(query.pattern.edges, query.size):
        ends, fits = (edge.source, edge.target), filters.fits[variable] & adjacency.not_loops
        hops.append(Hop(*ends, edge.directed, fits, clause=variable, present=not edge.named))
    nodes = [(allowed >> u & 1).astype(np.bool_) for u in range(query.size)]
    apart = [(u, w) for u, w in combinations(range(query.size), 2) if not query.neighbors[u] >> w & 1]
    return Join(nodes, hops, comparisons, apart)


def _verified(plan: Plan, found: Rows) -> np.ndarray:
    query, numbers = plan.query, plan.adjacency.numbers
    bound: dict[int, Any] = {**found.nodes, **{query.size + h: edges for h, edges in found.edges.items()}}
    passed = sift(
        [condition for condition, _ in query.joint],
        found.size,
        query.pattern.text,
        lambda read: query.column(read).take(bound[query.variables[read.variable]]),
    )
    for u, above in enumerate(plan.shape.nodes["above"].tolist()):
        for w in members(above):
            passed &= numbers[bound[u]] < numbers[bound[w]]
    stored = [*range(query.size), *plan.conditions.links["variable"].tolist()]
    return np.stack([bound[variable][passed] for variable in stored], axis=1)


def _window(query: Query, condition: Expression) -> Comparison | None:
    """A comparison of two edges that follows from a condition such as `y.time - x.time < 3`."""
    if not isinstance(condition, Operation) or condition.operator not in ("<", "<=", ">=", ">"):
        return None
    low, high = condition.operands[:: 1 if condition.operator[0] == "<" else -1]
    terms = [*_terms(low, -1), *_terms(high, 1)]
    reads = {sign: term for sign, term in terms if isinstance(term, Property)}
    constants = [(sign, term.value) for sign, term in terms if isinstance(term, Constant)]
    if len(reads) != 2 or len(terms) != 2 + len(constants) or len(constants) > 1:
        return None
    places = [query.variables[reads[sign].variable] - query.size for sign in (-1, 1)]
    columns = [query.column(reads[sign]) for sign in (-1, 1)]
    if min(places) < 0 or columns[0] is not columns[1]:
        return None
    column, operator = columns[0], "<" if len(condition.operator) == 1 else "<="
    sign, shift = constants[0] if constants else (1, 0)
    if isinstance(shift, timedelta) and column.kind == "date":
        shift //= timedelta(microseconds=1)
    elif constants and (column.kind != "number" or type(shift) not in (int, float)):
        return None
    assert isinstance(shift, int | float)
    size = np.abs(column.values.astype(float)[~column.missing]).max(initial=0) + abs(shift)
    if not size < 2**62:
        return None
    right = Value(False, places[1], column, shift=sign * shift)
    if right.is_real and constants:
        operator, right = (
            "<=",
            right._replace(shift=right.shift + float(size) * 2.0**-48),
        )  # allows for rounding
    return Comparison(Value(False, places[0], column), operator, right)


def _terms(expression: Expression, sign: int) -> Iterator[tuple[int, Expression]]:
    if isinstance(expression, Operation) and expression.operator in ("+", "-"):
        for place, operand in enumerate(expression.operands):
            yield from _terms(operand, -sign if place and expression.operator == "-" else sign)
    else:
        yield sign, expression
