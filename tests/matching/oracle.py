"""Matching by brute force, straight from the definitions."""

import math
import operator
from collections import Counter
from itertools import permutations, product

from starlace.matching.pattern import Constant, Property

BINARY = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: float(a) / float(b) if b else None,
    "%": lambda a, b: (abs(a) % abs(b)) * int(math.copysign(1, a)) if b else None,
}


def evaluate(expression, read):
    """Cypher's logic, with None for null. `read(variable, key)` gives a property."""
    if isinstance(expression, Constant):
        return expression.value
    if isinstance(expression, Property):
        return read(expression.variable, expression.key)
    name, values = expression.operator, [evaluate(operand, read) for operand in expression.operands]
    if name == "is null":
        return values[0] is None
    if name == "in":
        name, values = "or", [None if None in (values[0], item) else values[0] == item for item in values[1:]]
    if name in ("and", "or"):
        decisive = name == "or"
        return decisive if decisive in values else None if None in values else not decisive
    if None in values:
        return None
    if name in ("not", "negate"):
        return not values[0] if name == "not" else -values[0]
    return BINARY[name](*values)


class Oracle:
    def __init__(self, graph, pattern, induced=False, optional_types=()):
        self.graph, self.pattern, self.induced = graph, pattern, induced
        self.optional_types = set(optional_types)
        self.labels = graph.labels.to_list() if graph.labels else [None] * graph.node_count
        self.types = graph.types.to_list() if graph.types else [None] * graph.edge_count
        self.ends = list(zip(graph.sources.tolist(), graph.targets.tolist(), strict=True))
        self.node_values = {key: column.to_list() for key, column in graph.node_attributes.items()}
        self.edge_values = {key: column.to_list() for key, column in graph.edge_attributes.items()}

    def mappings(self):
        """Every match, as the positions of its nodes and then of its named edges."""
        return sorted(
            {
                self.told(nodes, edges)
                for nodes in permutations(range(self.graph.node_count), len(self.pattern.nodes))
                if self.has_labels(nodes)
                for edges in product(*self.choices(nodes))
                if self.witnesses(nodes, edges)
            }
        )

    def told(self, nodes, edges):
        return *nodes, *(e for e, edge in zip(edges, self.pattern.edges, strict=True) if edge.named)

    def has_labels(self, nodes):
        pairs = zip(self.pattern.nodes, nodes, strict=True)
        return all(not node.labels or self.labels[x] in node.labels for node, x in pairs)

    def choices(self, nodes):
        for edge in self.pattern.edges:
            ends = nodes[edge.source], nodes[edge.target]
            ways = [ends] if edge.directed and self.graph.directed else [ends, ends[::-1]]
            yield [
                e
                for e, type in enumerate(self.types)
                if self.ends[e] in ways
                and (type in edge.types if edge.types else type not in self.optional_types)
            ]

    def witnesses(self, nodes, edges):
        if len(set(edges)) < len(edges):
            return False
        if self.induced:
            hidden = self.optional_types - {type for edge in self.pattern.edges for type in edge.types}
            inside = {
                e for e, ends in enumerate(self.ends) if {*ends} <= {*nodes} and self.types[e] not in hidden
            }
            if inside != set(edges):
                return False
        rows = {node.name: (self.node_values, x) for node, x in zip(self.pattern.nodes, nodes, strict=True)}
        rows |= {edge.name: (self.edge_values, e) for edge, e in zip(self.pattern.edges, edges, strict=True)}
        return all(
            evaluate(condition, lambda variable, key: rows[variable][0][key][rows[variable][1]])
            for condition in self.pattern.conditions
        )

    def accepts(self, nodes, edges):
        fitting = all(e in choices for e, choices in zip(edges, self.choices(nodes), strict=True))
        return fitting and self.has_labels(nodes) and self.witnesses(nodes, edges)

    def symmetries(self):
        """The permutations of the nodes and named edges that keep the pattern and its conditions."""
        nodes, edges = self.pattern.nodes, self.pattern.edges

        def shape(edge, images):
            ends = images[edge.source], images[edge.target]
            directed = edge.directed and self.graph.directed
            return ends if directed else frozenset(ends), edge.types, edge.named

        def conditions(names):
            return {spelling(condition, names) for condition in self.pattern.conditions}

        same = range(len(nodes))
        original = conditions({part.name: part.name for part in (*nodes, *edges)})
        places = {name: i for i, name in enumerate((e.name for e in edges if e.named), len(nodes))}
        found = set()
        for images in permutations(same):
            if all(node.labels == nodes[image].labels for node, image in zip(nodes, images, strict=True)):
                names = {node.name: nodes[image].name for node, image in zip(nodes, images, strict=True)}
                options = [[f.name for f in edges if shape(f, same) == shape(e, images)] for e in edges]
                found |= {
                    (*images, *(places[name] for name in chosen if name in places))
                    for chosen in product(*options)
                    if len(set(chosen)) == len(chosen)
                    and conditions(names | dict(zip([e.name for e in edges], chosen, strict=True)))
                    == original
                }
        return found


def spelling(expression, names):
    if isinstance(expression, Constant):
        return repr(expression.value)
    if isinstance(expression, Property):
        return names[expression.variable], expression.key
    name, parts = expression.operator, [spelling(operand, names) for operand in expression.operands]
    if name in (">", ">="):
        return name.replace(">", "<"), *parts[::-1]
    if name == "in":
        return name, parts[0], frozenset(Counter(parts[1:]).items())
    if name not in ("and", "or", "+", "*", "=", "<>"):
        return name, *parts
    terms = Counter()
    for part in parts:
        terms.update(dict(part[1]) if part[0] == name and name not in ("=", "<>") else [part])
    return name, frozenset(terms.items())


def plain_mappings(graph, pattern):
    """Every mapping of one simple labelled graph into another, by plain backtracking."""

    def arcs(graph):
        ends = set(zip(graph.sources.tolist(), graph.targets.tolist(), strict=True))
        return ends if graph.directed else ends | {(target, source) for source, target in ends}

    have, need = arcs(graph), arcs(pattern)
    labels, mappings = graph.labels.to_list(), [()]
    for u, label in enumerate(pattern.labels.to_list()):
        outs, ins = [w for w in range(u) if (u, w) in need], [w for w in range(u) if (w, u) in need]
        mappings = [
            (*nodes, x)
            for nodes in mappings
            for x in range(graph.node_count)
            if labels[x] == label
            and x not in nodes
            and all((x, nodes[w]) in have for w in outs)
            and all((nodes[w], x) in have for w in ins)
        ]
    return mappings
