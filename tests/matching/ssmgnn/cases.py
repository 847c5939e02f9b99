"""Small random graphs, patterns and networks, and the matches between their skeletons by brute force."""

from itertools import permutations

import numpy as np
from hypothesis import strategies as st

from starlace import Graph
from starlace.matching.pattern import Edge, Node, Pattern
from starlace.matching.ssmgnn.network import Network, Weights

seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def pattern_of(labels, ends):
    nodes = (Node(f"n{number}", tuple(names)) for number, names in enumerate(labels))
    return Pattern(tuple(nodes), tuple(Edge(f"e{number}", *pair, False) for number, pair in enumerate(ends)))


def random_case(generator):
    """A graph with loops and parallel edges, and a pattern cut from it whose labels are loosened."""
    size = generator.integers(2, 8)
    labels = generator.choice(["A", "A", "B", "C", None], size).tolist()
    ends = generator.integers(0, size, (generator.integers(0, 3 * size), 2))
    chosen = generator.permutation(size)[: generator.integers(1, 6)].tolist()
    inside = [(chosen.index(u), chosen.index(v)) for u, v in ends.tolist() if u in chosen and v in chosen]
    choices = [[[labels[node]]] * 3 + [[labels[node], "B"], []] if labels[node] else [[]] for node in chosen]
    wanted = [options[generator.integers(len(options))] for options in choices]
    kept = [pair for pair in inside if generator.random() < 0.8]
    return Graph(size, *ends.T, labels=labels), pattern_of(wanted, kept)


def random_network(generator):
    """Weights of any size: from those that round to nothing up to those that saturate."""
    depth, width = generator.integers(1, 5), generator.integers(1, 6)
    top = 2 ** generator.integers(5, 17)
    shapes = [(3, width), (depth, width, width), (depth, width, width), (depth, 3, 3)]
    arrays = [generator.integers(0, top, shape) * (generator.random(shape) < 0.8) for shape in shapes]
    bias = generator.integers(-top, top, (depth, width), np.int32)
    return Network(("B", "A"), Weights(*(array.astype(np.uint16) for array in arrays), bias))


def skeleton_matches(graph, pattern):
    labels = graph.labels.to_list()
    joined = set(map(frozenset, zip(graph.sources.tolist(), graph.targets.tolist(), strict=True)))
    return [
        taken
        for taken in permutations(range(graph.node_count), len(pattern.nodes))
        if all(
            not node.labels or labels[v] in node.labels for node, v in zip(pattern.nodes, taken, strict=True)
        )
        and all(e.source == e.target or {taken[e.source], taken[e.target]} in joined for e in pattern.edges)
    ]
