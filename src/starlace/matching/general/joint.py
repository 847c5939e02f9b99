"""Lays out the conditions on several variables, and the edges that they link, for the search."""

from collections import defaultdict
from functools import partial

import numpy as np

from starlace.graphs import Column
from starlace.matching.adjacency import EdgeIndex
from starlace.matching.conditions.compiler import Compiler
from starlace.matching.general.filters import Filters
from starlace.matching.general.layout import CHECK, LINK, Conditions
from starlace.matching.masks import mask_of, merged, signed
from starlace.matching.pattern import Property

_NO_INDEX = EdgeIndex(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.int32))


def joint_conditions(filters: Filters) -> tuple[Conditions, int]:
    """The conditions, and the mask of the nodes that they bear on."""
    query = filters.query
    compiler = Compiler(query.pattern.text, query.variables, partial(_column, filters))
    tests = [(*compiler.add(test), signed(query.nodes_of(read))) for test, read in query.joint]
    edges_read = [[variable for variable in read if variable >= query.size] for _, read in query.joint]
    checks = [test for test, edges in zip(tests, edges_read, strict=True) if not edges]
    node_checks = len(checks)
    checked = query.nodes_of([variable for _, read in query.joint for variable in read])

    parallels = defaultdict(list)
    for variable, edge in enumerate(query.pattern.edges, query.size):
        parallels[query.ends[variable], edge.layer].append(variable)
    ties = [edges for edges in edges_read if edges] + [edges for edges in parallels.values() if edges[1:]]
    links: list[tuple[int, ...]] = []
    kinds: dict[int, int] = {}  # a row of `fits` for the first variable of each kind
    for group in merged(map(mask_of, ties)):
        inside = [tie for tie in ties if group >> tie[0] & 1]
        own = [i for i, edges in enumerate(edges_read) if edges and group >> edges[0] & 1]
        nodes = query.nodes_of([v for read in (*inside, *(query.joint[i][1] for i in own)) for v in read])
        checked |= nodes
        places = {variable: place for place, variable in enumerate(_chained(inside), len(links))}
        spans = [sorted(places[variable] for variable in tie) for tie in inside]
        start = len(links)
        for variable, place in places.items():
            edge, first_check = query.edge(variable), len(checks)
            checks += [tests[i] for i in own if max(map(places.__getitem__, edges_read[i])) == place]
            fits = kinds.setdefault(filters.first_of_kind[query.kinds[variable]], len(kinds))
            earlier = (places[other] for other in parallels[query.ends[variable], edge.layer])
            parallel = max((other for other in earlier if other < place), default=-1)
            # Links with the same ends share their entries of `dead_ends`, so only the first may use them.
            shared = any(query.ends[link[0]] == query.ends[variable] for link in links)
            cuts = not shared and not any(span[0] < place < span[-1] for span in spans)
            ends = edge.source, edge.target, edge.directed
            links.append(
                (variable, *ends, fits, parallel, first_check, len(checks), start, signed(nodes), cuts)
            )

    fits_rows = np.array([filters.fits[first] for first in kinds], bool, ndmin=2)
    index = filters.adjacency.edge_index if links else _NO_INDEX
    arrays = np.array(checks, CHECK), node_checks, np.array(links, LINK), fits_rows, index
    return Conditions(compiler.program(), *arrays), checked


def _column(filters: Filters, read: Property) -> Column:
    column = filters.query.column(read)
    of_node = filters.query.variables[read.variable] < filters.query.size
    return column if of_node else filters.adjacency.indexed_column(read.key)


def _chained(ties: list[list[int]]) -> list[int]:
    """Order tied edges so that a chain such as `p < q AND q < r` runs from one end to the other."""
    order: dict[int, None] = {}
    waiting = [min((variable for tie in ties for variable in tie), key=lambda v: sum(v in t for t in ties))]
    while waiting:
        variable = waiting.pop()
        if variable not in order:
            order[variable] = None
            waiting += [other for tie in ties if variable in tie for other in tie]
    return list(order)
