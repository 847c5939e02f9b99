"""Counts the tree shapes that would take the general search quadratic time round a hub, as joins.

That search counts a mapping's last leaves by arithmetic. It must still read a hub's neighbours again for each
edge of the hub if there are leaves at both ends, and it must visit each leaf whose named edge has parallels.
"""

from itertools import combinations

import numpy as np

from starlace.matching.adjacency import Adjacency
from starlace.matching.general.filters import Filters
from starlace.matching.joins import Hop, Join, Joins, Keep, TooManyMatches
from starlace.matching.pieces import pieces_of
from starlace.matching.query import Query
from starlace.matching.schedule import Allowance

_HUB = 256  # neighbours
_LARGEST = 7  # nodes; the terms that keep them distinct are as many as the ways to partition them


def summable(adjacency: Adjacency, query: Query) -> Filters | None:
    """For a star with one longer ray at most. Merging the nodes of other trees makes cycles that are dear."""
    edges = query.pattern.edges
    if query.induced or query.joint or not 3 <= len(edges) + 1 == query.size <= _LARGEST:
        return None
    longer = query.size - 1 - max(map(int.bit_count, query.neighbors))
    if longer > 1 or pieces_of(query.pattern)[1:] or adjacency.longest_row < _HUB:
        return None
    if not longer and not query.named_edges:
        return None
    filters = Filters(adjacency, query)
    return filters if longer or any(map(filters.has_choices, query.named_edges)) else None


def count_by_sums(joins: Joins, filters: Filters, allowance: Allowance) -> int | None:
    """The number of mappings; or None if time ran out, or if it needs more than 64 bits."""
    adjacency, query = filters.adjacency, filters.query
    allowed = filters.allowed()[adjacency.numbers]
    hops = []
    for variable, edge in enumerate(query.pattern.edges, query.size):
        fits = filters.fits[variable] & adjacency.not_loops
        if not edge.named:  # one of each set of parallel edges stands for all
            fits[adjacency.repeats(fits, edge.directed)] = False
        hops.append(Hop(edge.source, edge.target, edge.directed, fits, clause=variable))
    nodes = [(allowed >> u & 1).astype(np.bool_) for u in range(query.size)]
    apart = [(u, w) for u, w in combinations(range(query.size), 2) if not query.neighbors[u] >> w & 1]
    batches, total = joins.rows(Join(nodes, hops, apart=apart), allowance, keep=Keep()), 0
    try:
        while True:
            weights = next(batches).weights
            assert weights is not None
            total += sum(weights.tolist())
    except StopIteration as end:
        return total if end.value else None
    except TooManyMatches:
        return None
