"""Counts a disconnected pattern from the counts of connected ones, instead of visiting every combination.

Map the last piece and the rest independently. Either their images are disjoint, or they overlap in exactly
one way, which makes a mapping of the pattern with those nodes merged. So the count is the product of the two
counts, less the counts of all merged patterns.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import islice

from starlace.matching.masks import mask_of, members, merged
from starlace.matching.pattern import Expression, Operation, Pattern, Property, properties

_MAX_OVERLAPS = 300  # with more, searching the whole pattern is the better bet

Labels = tuple[str, ...]


def pieces_of(pattern: Pattern) -> list[int]:
    """Masks of the nodes that edges or conditions hold together, largest first."""
    ends = _ends(pattern)
    pieces = merged([*ends.values(), *(_nodes_read(condition, ends) for condition in pattern.conditions)])
    return sorted(filter(None, pieces), key=lambda piece: -piece.bit_count())


def count_by_pieces(pattern: Pattern, count_whole: Callable[[Pattern], int]) -> int:
    """The number of mappings, not induced."""

    @cache
    def count(pattern: Pattern) -> int:
        *others, last = pieces_of(pattern)
        rest = sum(others)
        labels = [node.labels for node in pattern.nodes]
        overlaps = list(islice(_overlaps(labels, last, rest), 1, _MAX_OVERLAPS + 2)) if rest else []
        if not rest or len(overlaps) > _MAX_OVERLAPS:
            return count_whole(pattern)
        product = count(_part(pattern, last, {}))
        product = product and product * count(_part(pattern, rest, {}))
        return product and product - sum(count(_part(pattern, last | rest, same)) for same in overlaps)

    layers = {node: layer for layer, piece in enumerate(pieces_of(pattern)) for node in members(piece)}
    edges = tuple(replace(edge, layer=layers[edge.source]) for edge in pattern.edges)
    return count(Pattern(pattern.nodes, edges, pattern.conditions, text=pattern.text))


def _overlaps(labels: list[Labels], nodes: int, others: int) -> Iterator[dict[int, int]]:
    """Every way to merge some of `nodes` with different `others`, starting with none."""
    if not nodes:
        yield {}
        return
    node = nodes.bit_length() - 1
    yield from _overlaps(labels, nodes ^ 1 << node, others)
    for other in members(others):
        if _common(labels[node], labels[other]) is not None:
            for same in _overlaps(labels, nodes ^ 1 << node, others ^ 1 << other):
                yield {node: other, **same}


def _common(first: Labels, second: Labels) -> Labels | None:
    return (tuple(sorted({*first} & {*second})) or None) if first and second else first or second


def _part(pattern: Pattern, kept: int, same: Mapping[int, int]) -> Pattern:
    """The `kept` nodes, with their edges and conditions. Each key of `same` is merged into its value."""
    nodes = {u: pattern.nodes[u] for u in members(kept & ~mask_of(same))}
    for node, other in same.items():
        labels = _common(pattern.nodes[node].labels, nodes[other].labels)
        nodes[other] = replace(nodes[other], labels=labels or ())
    numbers = {u: number for number, u in enumerate(nodes)}
    numbers |= {node: numbers[other] for node, other in same.items()}
    edges = [
        replace(edge, source=numbers[edge.source], target=numbers[edge.target])
        for edge in pattern.edges
        if kept >> edge.source & 1
    ]
    ends, names = _ends(pattern), {pattern.nodes[u].name: pattern.nodes[w].name for u, w in same.items()}
    conditions = {
        _renamed(test, names): 0 for test in pattern.conditions if not _nodes_read(test, ends) & ~kept
    }
    return Pattern(tuple(nodes.values()), tuple(edges), tuple(conditions), text=pattern.text)


def _ends(pattern: Pattern) -> dict[str, int]:
    nodes = {node.name: 1 << u for u, node in enumerate(pattern.nodes)}
    return nodes | {edge.name: mask_of((edge.source, edge.target)) for edge in pattern.edges}


def _nodes_read(condition: Expression, ends: Mapping[str, int]) -> int:
    return mask_of(u for read in properties(condition) for u in members(ends[read.variable]))


def _renamed(expression: Expression, names: Mapping[str, str]) -> Expression:
    if isinstance(expression, Property):
        return replace(expression, variable=names.get(expression.variable, expression.variable))
    if isinstance(expression, Operation):
        return replace(expression, operands=tuple(_renamed(part, names) for part in expression.operands))
    return expression
