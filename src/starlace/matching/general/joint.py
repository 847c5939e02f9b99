"""Lays out the conditions on several variables, and the edges that they link, for the search."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial, reduce
from itertools import pairwise
from operator import or_
from typing import NamedTuple

import numpy as np

from starlace.graphs import Column
from starlace.matching.adjacency import EdgeIndex
from starlace.matching.conditions.compiler import Compiler
from starlace.matching.conditions.machine import INSTRUCTION, Program
from starlace.matching.general.filters import Filters
from starlace.matching.general.state import CHECK, LINK, Conditions
from starlace.matching.masks import mask_of, members, merged, signed
from starlace.matching.pattern import Property
from starlace.matching.symmetry import orbits

_NO_INDEX = EdgeIndex(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.int32))
NO_CONDITIONS = Conditions(
    Program(np.empty(0, INSTRUCTION), np.empty(0, np.int64), np.empty(0, bool)),
    np.empty(0, CHECK),
    0,
    np.empty(0, LINK),
    np.empty((1, 0), bool),
    _NO_INDEX,
)


def joint_conditions(filters: Filters, unique: bool) -> tuple[Conditions, int]:
    """The conditions, and the mask of the nodes that they bear on."""
    query = filters.query
    compiler = Compiler(query.pattern.text, query.variables, partial(_column, filters))
    ties = [
        _Tie([v for v in read if v >= query.size], query.nodes_of(read), compiler.add(condition))
        for condition, read in query.joint
    ]
    ties += [_Tie(edges, query.ends[edges[0]], None) for edges in _competing(filters)]
    ties += [_Tie([v], query.ends[v], None) for v in query.named_edges if filters.has_choices(v)]
    if not ties:
        return NO_CONDITIONS, 0
    layout = _Layout(filters, unique)
    layout.add_checks(tie for tie in ties if not tie.edges)
    node_checks = len(layout.checks)
    for group in merged(mask_of(tie.edges) for tie in ties if tie.edges):
        layout.add_group([tie for tie in ties if tie.edges and group >> tie.edges[0] & 1])
    conditions = Conditions(
        compiler.program(),
        np.array(layout.checks, CHECK),
        node_checks,
        np.array(layout.links, LINK),
        np.array([filters.fits[first] for first in layout.kinds], bool, ndmin=2),
        filters.adjacency.edge_index if layout.links else _NO_INDEX,
    )
    return conditions, _nodes_of(ties)


class _Tie(NamedTuple):
    """A condition, with the range of its instructions; or else edges that must be chosen, and differ."""

    edges: list[int]
    nodes: int
    instructions: tuple[int, int] | None


class _Layout:
    def __init__(self, filters: Filters, unique: bool) -> None:
        self.filters = filters
        self.unique = unique
        self.checks: list[tuple[int, ...]] = []
        self.links: list[tuple[int, ...]] = []
        self.kinds: dict[int, int] = {}  # a row of `fits` for the first variable of each kind
        self.linked_ends: set[int] = set()

    def add_checks(self, ties: Iterable[_Tie]) -> None:
        self.checks += [(*tie.instructions, signed(tie.nodes)) for tie in ties if tie.instructions]

    def add_group(self, ties: list[_Tie]) -> None:
        query, start, nodes = self.filters.query, len(self.links), signed(_nodes_of(ties))
        order = sorted(_chained([tie.edges for tie in ties]), key=lambda edge: not query.edge(edge).named)
        places = {edge: place for place, edge in enumerate(order, start)}
        spans = [sorted(places[edge] for edge in tie.edges) for tie in ties]
        competing = (span for tie, span in zip(ties, spans, strict=True) if tie.instructions is None)
        parallel = {later: earlier for span in competing for earlier, later in pairwise(span)}
        exceeds = self._lower_twins(places) if parallel and self.unique else {}
        for variable, place in places.items():
            edge, first_check = query.edge(variable), len(self.checks)
            self.add_checks(tie for tie, span in zip(ties, spans, strict=True) if span[-1] == place)
            fits = self.kinds.setdefault(self.filters.first_of_kind[query.kinds[variable]], len(self.kinds))
            # Links with the same ends share their entries of `dead_ends`, so only the first may use them.
            cuts = query.ends[variable] not in self.linked_ends and not any(
                s[0] < place < s[-1] for s in spans
            )
            self.linked_ends.add(query.ends[variable])
            link = variable, edge.source, edge.target, edge.directed, fits, parallel.get(place, -1)
            telling = edge.named, exceeds.get(variable, -1), len(places) == 1
            self.links.append((*link, first_check, len(self.checks), start, nodes, cuts, *telling))

    def _lower_twins(self, places: dict[int, int]) -> dict[int, int]:
        """Named edges that a symmetry swaps while all nodes stay must take their data edges in order."""
        query = self.filters.query
        named = [variable for variable in places if query.edge(variable).named]
        found = orbits(query, named, range(query.size))
        return {twin: places[v] for v in named for twin in members(found.get(v, 0)) if twin != v}


def _nodes_of(ties: list[_Tie]) -> int:
    return reduce(or_, (tie.nodes for tie in ties), 0)


def _competing(filters: Filters) -> list[list[int]]:
    """The sets of pattern edges that could want the same data edge. Opposite arrows cannot."""
    sets = defaultdict(list)
    for ends, bundle in filters.bundles.items():
        if len(bundle) == 1:
            continue
        edges = [*map(filters.query.edge, bundle)]
        arrows = all(edge.directed for edge in edges)
        for variable, edge in zip(bundle, edges, strict=True):
            sets[ends, edge.layer, edge.source if arrows else -1].append(variable)
    return [variables for variables in sets.values() if len(variables) > 1]


def _column(filters: Filters, read: Property) -> Column:
    column = filters.query.column(read)
    of_node = filters.query.variables[read.variable] < filters.query.size
    return column if of_node else filters.adjacency.indexed_column(read.key)


def _chained(ties: list[list[int]]) -> list[int]:
    """Order tied edges so that a chain such as `p < q AND q < r` runs from one end to the other."""
    around = defaultdict(list)
    for tie in ties:
        for variable in tie:
            around[variable].append(tie)
    order: dict[int, None] = {}
    waiting = [min(around, key=lambda variable: len(around[variable]))]
    while waiting:
        variable = waiting.pop()
        if variable not in order:
            order[variable] = None
            waiting += [other for tie in around[variable] for other in tie if other not in order]
    return list(order)
