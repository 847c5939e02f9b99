"""Generated power-law graphs in which most nodes have the same label."""

import tracemalloc
from argparse import Namespace

import numpy as np

from benchmarks.matching.measure import LIMIT, Case, against_daf, prepared, show, show_pairs, timed
from starlace import Graph, Matcher


def power_law(node_count: int, edge_count: int, seed: int = 0) -> Graph:
    """Chung and Lu's model with an exponent of 3. One label has 80% of the nodes, and four have 5% each."""
    random = np.random.default_rng(seed)
    ends = random.permutation(node_count)[(node_count * random.random((2, edge_count)) ** 2).astype(int)]
    pairs = np.unique(ends.min(axis=0) << 32 | ends.max(axis=0))
    pairs = random.permutation(pairs[pairs >> 32 != pairs & 0xFFFFFFFF])
    labels = random.choice(5, node_count, p=[0.8, 0.05, 0.05, 0.05, 0.05])
    return Graph(node_count, pairs >> 32, pairs & 0xFFFFFFFF, directed=False, labels=labels)


def walk_queries(graph: Graph, sizes: range, each: int, seed: int = 0) -> list[Case]:
    """Queries from random walks: in turn the edges walked, and all the edges among the nodes reached."""
    random, adjacency, cases = np.random.default_rng(seed), graph.adjacency(), []
    for size in sizes:
        while len(cases) < each * (sizes.index(size) + 1):
            node = int(random.choice(graph.sources))
            numbers, edges = {node: 0}, set()
            for _ in range(100 * size):
                last, node = node, int(random.choice(adjacency[[node]].indices))
                edges.add(frozenset((numbers[last], numbers.setdefault(node, len(numbers)))))
                if len(numbers) == size:
                    nodes = np.array(list(numbers))
                    if len(cases) % 2:
                        edges = {*map(frozenset, np.transpose(adjacency[nodes][:, nodes].nonzero()).tolist())}
                    ends = np.transpose(sorted(map(sorted, edges)))
                    query = Graph(size, *ends, directed=False, labels=graph.labels.take(nodes))
                    cases.append(Case(f"Q{size}", query, at_least=1))
                    break
    return cases


def few_labels(options: Namespace) -> None:
    graph = power_law(100_000, 500_000)
    cases = walk_queries(graph, range(4, 21, 4), 6)[:: options.every]
    matcher = prepared("power law", graph, cases[-1].query)
    show_pairs(against_daf(matcher, cases, options.daf, options.timeout), "DAF", options.timeout)
    show("Edges", "Peak MB of preparing and querying")
    for scale in (1, 4):
        graph = power_law(100_000 * scale, 500_000 * scale)
        cases = walk_queries(graph, range(4, 21, 8), 2)
        tracemalloc.start()
        matcher = Matcher(graph)
        for case in cases:
            matcher.count(case.query, LIMIT, options.timeout, threads=1)
        show(f"{graph.edge_count:,}", tracemalloc.get_traced_memory()[1] / 1e6)
        tracemalloc.stop()


def preparation(options: Namespace) -> None:
    """The first query of 6 nodes also finds the graph's twins, and the first with a cycle its cycles."""
    show(
        "Edges",
        "Matcher(graph), s",
        "A first path of 6 nodes, s",
        "A first triangle with a tail, s",
        "Again, s",
    )
    path = Graph(6, range(5), range(1, 6), directed=False)
    triangle = Graph(6, [*range(5), 2], [*range(1, 6), 0], directed=False)
    for warm_up, edge_count in (True, 500_000), (False, 1_000_000), (False, 10_000_000):
        matcher, preparing = timed(Matcher, power_law(edge_count // 5, edge_count))
        seconds = [timed(matcher.count, query, LIMIT, threads=1)[1] for query in (path, triangle, triangle)]
        if not warm_up:
            show(f"{edge_count:,}", preparing, *seconds)
