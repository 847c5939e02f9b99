"""Numbers that describe each node by its links."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from starlace.errors import InputError
from starlace.graphs.column import Column
from starlace.graphs.graph import Graph

_SIDES = {"out_": "from", "in_": "to", "": "of"}
_SUMMARIES = {"sum": "total", "min": "smallest", "max": "largest"}


def link_features(graph: Graph, node_values: Mapping[str, Any] | None = None) -> dict[str, np.ndarray]:
    """Numbers that sum up each node's links, in time linear in the edges.

    For each side (`out_` and `in_`, or no prefix if undirected): `degree`, and `sum_X`, `min_X` and `max_X`
    for each numeric edge attribute X. The names depend only on those of the inputs.

    Args:
        graph: The nodes and their links.
        node_values: By name, a number for each node. Each name Y adds the feature `neighbor_mean_Y`.

    Returns:
        One array a feature, by name. NaN means that there is no such value.

    Examples:
        >>> graph = Graph(2, [0, 0], [1, 1], edge_attributes={"amount": [5, 7]})
        >>> link_features(graph)["out_sum_amount"]
        array([12.,  0.])
    """
    if graph.directed:
        sides = {"out_": [graph.sources], "in_": [graph.targets]}
    else:
        sides = {"": [graph.sources, graph.targets]}
    count = graph.node_count
    features = {
        f"{side}degree": np.sum([np.bincount(end, minlength=count) for end in ends], axis=0)
        for side, ends in sides.items()
    }
    for name, column in graph.edge_attributes.items():
        if column.kind == "number":
            values = _floats(column)
            for side, ends in sides.items():
                for summary, result in _summaries(ends, values, count):
                    features[f"{side}{summary}_{name}"] = result
    return features | _neighbor_means(graph, node_values or {})


def describe(name: str) -> str:
    """What one of `link_features` means, in words.

    >>> describe("in_sum_miles")
    'The total miles of the links to this row'
    """
    if (column := name.removeprefix("neighbor_mean_")) != name:
        return f"The mean {column} of the rows that this row is linked with"
    side, summary, column = re.findall(r"(out_|in_|)(degree|sum|min|max)_?(.*)", name, re.DOTALL)[0]
    links = f"links {_SIDES[side]} this row"
    return f"The {_SUMMARIES[summary]} {column} of the {links}" if column else f"The number of {links}"


def _summaries(ends: list[np.ndarray], values: np.ndarray, count: int) -> Iterator[tuple[str, np.ndarray]]:
    absent = np.isnan(values)
    if absent.any():
        ends, values = [end[~absent] for end in ends], values[~absent]
    for summary, combine, start in [
        ("sum", np.add, 0),
        ("min", np.minimum, np.inf),
        ("max", np.maximum, -np.inf),
    ]:
        result = np.full(count, start, float)
        for end in ends:
            combine.at(result, end, values)
        yield summary, np.where(np.isinf(result), np.nan, result)


def _neighbor_means(graph: Graph, node_values: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Edges count in both directions, parallel ones each time, and loops not at all."""
    if not node_values:
        return {}
    from scipy import sparse

    weights = (graph.sources != graph.targets).astype(float)
    links = sparse.coo_array((weights, (graph.sources, graph.targets)), (graph.node_count,) * 2)

    def totals(values: np.ndarray) -> np.ndarray:
        return (links @ values + links.T @ values).reshape(-1)

    degrees = totals(np.ones(graph.node_count))
    means = {}
    for name, given in node_values.items():
        column = Column.of(given)
        if column.kind not in ("number", "boolean") or len(column) != graph.node_count:
            raise InputError(f"{name!r} must have one number for each of the {graph.node_count:,} nodes.")
        values = _floats(column)
        known = np.isfinite(values)
        counts = degrees if known.all() else totals(known.astype(float))
        means[f"neighbor_mean_{name}"] = totals(np.where(known, values, 0)) / np.where(counts, counts, np.nan)
    return means


def _floats(column: Column) -> np.ndarray:
    return np.where(column.missing, np.nan, column.values)
