"""Counts that are known by arithmetic, many of them far too large to enumerate."""

from math import comb, factorial, perm

import networkx as nx
import numpy as np
import pytest

from starlace import Graph, InputError, Matcher
from tests.matching.cases import clique, path, simple_graph, star


def test_a_path_in_a_triangle():
    matcher = Matcher(clique(3))
    assert matcher.count(path(3)) == (6, True)
    assert matcher.count(path(3), induced=True) == (0, True)
    assert matcher.count(clique(3), unique=True) == (1, True)


@pytest.mark.kernels
@pytest.mark.parametrize("leaves", [4, 7, 9, 20, 63])
def test_stars_pass_one_word_and_many(leaves):
    matcher = Matcher(star(1000))
    assert matcher.count(star(leaves)) == (perm(1000, leaves), True)
    assert matcher.count(star(leaves), unique=True) == (comb(1000, leaves), True)
    text = "MATCH " + ", ".join(f"(hub)-->(n{i})" for i in range(leaves))
    directed = Matcher(Graph(1001, [0] * 1000, range(1, 1001)))
    assert directed.count(text) == (perm(1000, leaves), True)
    assert directed.count(text, unique=True) == (comb(1000, leaves), True)


def test_a_total_beyond_the_largest_float():
    matcher = Matcher(Graph(100_001, np.zeros(100_000, int), np.arange(1, 100_001)))
    assert matcher.count(Graph(64, [0] * 63, range(1, 64))) == (perm(100_000, 63), True)


@pytest.mark.parametrize(
    "limit", [2**32 + 1, 2**53 + 1, 2**64 + 1, perm(1000, 9), perm(1000, 9) + 1, 10**400]
)
def test_large_limits(limit):
    total = perm(1000, 9)
    assert Matcher(star(1000)).count(star(9), limit) == (min(limit, total), limit > total)


@pytest.mark.parametrize("directed", [False, True])
def test_two_hubs_that_share_some_leaves(directed):
    edges = [(0, 1), *((0, x) for x in range(2, 302)), *((1, x) for x in range(202, 402))]
    graph = simple_graph(402, edges, ["P", "Q", *"A" * 400], directed)
    edges = [(0, 1), *((0, u) for u in range(2, 9)), *((1, u) for u in range(9, 15))]
    pattern = simple_graph(15, edges, ["P", "Q", *"A" * 13], directed)
    total = sum(comb(7, k) * perm(100, k) * perm(200, 7 - k) * perm(200 - k, 6) for k in range(8))
    assert total > 2**64
    assert Matcher(graph).count(pattern) == (total, True)


def test_patterns_of_64_nodes():
    assert Matcher(path(100)).count(path(64)) == (2 * 37, True)
    assert len(list(Matcher(path(100)).find(path(64), unique=True))) == 37
    assert Matcher(clique(66)).count(clique(64)) == (perm(66, 64), True)
    assert len(list(Matcher(clique(25)).find(clique(24), unique=True))) == 25
    with pytest.raises(InputError, match="1 to 64 nodes"):
        Matcher(path(100)).count(path(65))


def test_disconnected_patterns_on_a_large_graph():
    size = 20_000
    matcher = Matcher(Graph(size, np.arange(size), (np.arange(size) + 1) % size))
    assert matcher.count("MATCH (a)-->(b), (c)") == (size * (size - 2), True)
    assert matcher.count("MATCH (a)-->(b), (c)-->(d)", unique=True) == (size * (size - 3) // 2, True)
    assert matcher.count("MATCH (a)-->(b), (c)-->(d), (e)-->(f)").value == size * (size - 4) * (size - 5)
    assert matcher.count(Graph(30, [], [])) == (perm(size, 30), True)
    assert matcher.count("MATCH (a), (b) WHERE a.id < 10 AND b.id < 1000") == (10 * 999, True)


def test_patterns_that_cannot_occur():
    matcher = Matcher(clique(30))
    for pattern in [
        clique(31),
        star(30),
        path(31),
        Graph(31, [], []),
        "MATCH (a:Z)--(b)",
        "MATCH ()-[:T]-()",
    ]:
        assert matcher.count(pattern) == (0, True)
        matches = matcher.find(pattern)
        assert list(matches) == [] and matches.complete


@pytest.mark.parametrize("size", [0, 1, 3])
def test_graphs_without_edges(size):
    matcher = Matcher(Graph(size, [], []))
    assert matcher.count("MATCH (a)") == matcher.count(Graph(1, [], [])) == (size, True)
    assert matcher.count("MATCH (a)-->(b)") == matcher.count(Graph(2, [0], [1], directed=False)) == (0, True)


@pytest.mark.parametrize(
    ("graph", "symmetries"),
    [
        (nx.petersen_graph(), 120),
        (nx.frucht_graph(), 1),
        (nx.hypercube_graph(4), 2**4 * factorial(4)),
        (nx.balanced_tree(2, 3), 2**7),
        (nx.disjoint_union_all([nx.cycle_graph(6), nx.cycle_graph(3), nx.cycle_graph(3)]), 12 * 72),
    ],
)
def test_a_graph_occurs_once_in_itself(graph, symmetries):
    graph = Graph.from_networkx(nx.convert_node_labels_to_integers(graph))
    matcher = Matcher(graph)
    assert matcher.count(graph).value == symmetries
    assert matcher.count(graph, unique=True).value == len(list(matcher.find(graph, unique=True))) == 1
