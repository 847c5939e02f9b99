"""A pattern as it applies to one graph, with its conditions sorted by what they read."""

from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property

from starlace import progress
from starlace.errors import InputError
from starlace.graphs import Column, Graph
from starlace.graphs.labels import carriers
from starlace.matching.conditions.canonical import Form, form_of, terms_of
from starlace.matching.masks import MAX_NODES, mask_of
from starlace.matching.pattern import (
    Edge,
    Expression,
    Node,
    Operation,
    Pattern,
    PatternError,
    Property,
    properties,
)

MAX_EDGES = 4096

Kind = tuple[tuple[str, ...], frozenset[Form]]  # labels or types, and conditions on that variable alone


class Attributes:
    """Finds the columns that properties name."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    @cached_property
    def ids(self) -> Column:
        return Column.of(self.graph.ids)

    def column(self, of_node: bool, key: str, text: str, position: int) -> Column:
        columns = self.graph.node_attributes if of_node else self.graph.edge_attributes
        if key in columns:
            return columns[key]
        if of_node and key == "id":
            return self.ids
        keys = {name.lower(): name for name in [*columns, *["id"] * of_node]}
        close = get_close_matches(key.lower(), keys, 1)
        known = f" They have: {', '.join(list(keys.values())[:20])}." if keys else ""
        advice = f" Did you mean {keys[close[0]]!r}?" if close else known
        raise PatternError(
            f"{'Nodes' if of_node else 'Edges'} have no property {key!r}.{advice}", text, position
        )


class Query:
    """Variables are numbered: the nodes first, and then the edges."""

    def __init__(self, pattern: Pattern, attributes: Attributes, induced: bool) -> None:
        if not attributes.graph.directed and any(edge.directed for edge in pattern.edges):
            pattern = replace(pattern, edges=tuple(replace(edge, directed=False) for edge in pattern.edges))
        self.pattern = pattern
        self.attributes = attributes
        self.induced = induced
        self.size = len(pattern.nodes)
        parts: list[Node | Edge] = [*pattern.nodes, *pattern.edges]
        self.variables = {part.name: i for i, part in enumerate(parts)}
        self.ends = [1 << node for node in range(self.size)]  # the nodes of each variable, as a mask
        self.ends += [1 << edge.source | 1 << edge.target for edge in pattern.edges]
        self.neighbors = [0] * self.size
        for edge in pattern.edges:
            if edge.source != edge.target:
                self.neighbors[edge.source] |= 1 << edge.target
                self.neighbors[edge.target] |= 1 << edge.source

        self.own: list[list[Expression]] = [[] for _ in self.ends]  # conditions on one variable
        self.joint: list[tuple[Expression, list[int]]] = []  # the others, each with its variables
        for condition in _conjuncts(pattern):
            read = list(dict.fromkeys(self.variables[found.variable] for found in properties(condition)))
            if len(read) > 1:
                self.joint.append((condition, read))
            else:
                for variable in read or range(self.size):
                    self.own[variable].append(condition)
        names = [*(node.labels for node in pattern.nodes), *(edge.types for edge in pattern.edges)]
        self.kinds: list[Kind] = [
            (tuple(sorted(set(name))), frozenset(form_of(condition, anonymous=True) for condition in own))
            for name, own in zip(names, self.own, strict=True)
        ]

    @cached_property
    def named_edges(self) -> list[int]:
        """The variables of the edges that tell matches apart."""
        return [variable for variable, edge in enumerate(self.pattern.edges, self.size) if edge.named]

    def edge(self, variable: int) -> Edge:
        return self.pattern.edges[variable - self.size]

    def column(self, read: Property) -> Column:
        of_node = self.variables[read.variable] < self.size
        return self.attributes.column(of_node, read.key, self.pattern.text, read.position)

    def nodes_of(self, variables: list[int]) -> int:
        """The mask of the nodes that must be matched before these variables have values."""
        mask = 0
        for variable in variables:
            mask |= self.ends[variable]
        return mask

    @property
    def everything(self) -> int:
        return mask_of(range(self.size))


def _conjuncts(pattern: Pattern) -> Iterator[Expression]:
    return terms_of(Operation("and", pattern.conditions))


def pattern_for(pattern: Graph | Pattern, graph: Graph) -> Pattern:
    """Read what the user gave, and refuse it if it is too large."""
    if isinstance(pattern, Graph):
        _check_size(pattern.node_count, pattern.edge_count)
        return _from_graph(pattern, graph)
    if not isinstance(pattern, Pattern):
        raise InputError(
            f"A pattern is Cypher text or a Graph; got {type(pattern).__name__}. "
            "Graph.from_networkx and Graph.read make one."
        )
    if len(pattern.nodes) > MAX_NODES and pattern.text:
        problem = f"A pattern has at most {MAX_NODES} nodes."
        raise PatternError(problem, pattern.text, pattern.nodes[MAX_NODES].position)
    _check_size(len(pattern.nodes), len(pattern.edges))
    labels = {name for node in pattern.nodes for name in node.labels}
    types = {name for edge in pattern.edges for name in edge.types}
    for text in notice_of_unknown(graph, True, labels) + notice_of_unknown(graph, False, types):
        progress.notice(text)
    return pattern


def _check_size(nodes: int, edges: int) -> None:
    if not 1 <= nodes <= MAX_NODES or edges > MAX_EDGES:
        raise InputError(
            f"A pattern has 1 to {MAX_NODES} nodes and at most {MAX_EDGES:,} edges; "
            f"this one has {nodes:,} and {edges:,}."
        )


def notice_of_unknown(graph: Graph, of_node: bool, names: set[str]) -> list[str]:
    """What to say of the labels or types that nothing has."""
    what, column = ("node has the label", graph.labels) if of_node else ("edge has the type", graph.types)
    unknown = names.difference(column.names if column else ()) if names else ()
    return [f"No {what} {name!r}." for name in sorted(unknown) if not (of_node and carriers(column, [name]))]


def has_types(pattern: Graph, graph: Graph) -> bool:
    """Published query files give every edge the type 0, for graphs whose files have no types."""
    return pattern.types is not None and not (graph.types is None and pattern.types.names == ("0",))


def _from_graph(pattern: Graph, graph: Graph) -> Pattern:
    labels = _names(pattern.labels, pattern.node_count)
    types = _names(pattern.types if has_types(pattern, graph) else None, pattern.edge_count)
    edges = enumerate(zip(pattern.sources.tolist(), pattern.targets.tolist(), types, strict=True))
    return Pattern(
        tuple(Node(f"n{i}", label) for i, label in enumerate(labels)),
        tuple(Edge(f"e{i}", u, w, pattern.directed, type, named=False) for i, (u, w, type) in edges),
    )


def _names(column: Column | None, count: int) -> list[tuple[str, ...]]:
    return [()] * count if column is None else [() if name is None else (name,) for name in column.to_list()]
