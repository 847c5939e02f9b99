"""Both engines on patterns too large for brute force, against plain backtracking and against each other."""

from itertools import combinations, pairwise
from random import Random

import numpy as np
import pytest

from starlace import Graph, Matcher
from starlace.matching.adjacency import Adjacency
from starlace.matching.general import cycles
from tests.matching.cases import graph_with_twins, simple_graph, tree_with_chords
from tests.matching.oracle import plain_mappings


def without_bitsets(graph):
    matcher = Matcher(graph)
    matcher._strategy.bitset = None
    return matcher


def listed(matches):
    return [tuple(nodes) for batch in matches.batches() for nodes in batch.nodes.tolist()]


def check_seed(seed):
    random = Random(seed)
    names, directed = random.choice(["A", "AB", "AAB", "ABC"]), random.random() < 0.3
    size = 8 if names == "A" else random.randint(9, 13)
    graph = graph_with_twins(random, size, random.choice([0.25, 0.4]), names, directed)
    matchers = Matcher(graph), without_bitsets(graph)
    for _ in range(2):
        pattern = tree_with_chords(random, random.randint(3, 7), names, directed)
        mappings, threads = plain_mappings(graph, pattern), random.choice([1, 1, 3])
        total, symmetries = len(mappings), len(plain_mappings(pattern, pattern))
        rows = listed(matchers[0].find(pattern, threads=1))
        assert sorted(rows) == mappings
        assert listed(matchers[0].find(pattern, threads=threads)) == rows
        assert len(listed(matchers[0].find(pattern, unique=True))) == total // symmetries
        for matcher in matchers:
            assert matcher.count(pattern, threads=threads) == (total, True)
            limit = random.randint(0, total + 1)
            assert matcher.count(pattern, limit, threads=threads) == (min(limit, total), limit > total)
            for unique, expected in ((False, total), (True, total // symmetries)):
                counts = [matcher.count(pattern, unique=unique, part=(i, 3)) for i in range(3)]
                assert sum(count.value for count in counts) == expected


@pytest.mark.parametrize("seed", range(60))
def test_plain_patterns_agree_with_backtracking(seed):
    check_seed(seed)


@pytest.mark.kernels
@pytest.mark.parametrize("seed", range(100, 112))
def test_searches_can_pause_split_and_restart_anywhere(seed, restless):
    check_seed(seed)


@pytest.mark.parametrize("seed", range(12))
def test_the_engines_agree_on_large_totals(seed):
    random = Random(seed)
    graph = graph_with_twins(random, 60, 0.12, "AABC")
    pattern = tree_with_chords(random, 11, "AABC")
    assert Matcher(graph).count(pattern, threads=2) == without_bitsets(graph).count(pattern)


@pytest.mark.kernels
@pytest.mark.parametrize("size", [1500, 6000])
def test_domains_of_several_blocks_and_too_many(size):
    """Paths of three nodes and 4-cycles, from the powers of the adjacency matrix."""
    ends = np.sort(np.random.default_rng(0).integers(size, size=(4 * size, 2)))
    graph = simple_graph(size, {(x, y) for x, y in ends.tolist() if x != y})
    squared = graph.adjacency() @ graph.adjacency()
    squared.setdiag(0)
    matcher = Matcher(graph)
    assert matcher.count(simple_graph(3, [(0, 1), (1, 2)])).value == squared.sum()
    square = simple_graph(4, [(0, 1), (1, 2), (2, 3), (3, 0)])
    assert matcher.count(square).value == (squared.data * (squared.data - 1)).sum() > 0


@pytest.mark.parametrize("size", [4, 5, 6])
def test_cycles_among_hubs(size):
    """Here the search stamps neighbourhoods to look ahead."""
    random = np.random.default_rng(size)
    edges = {(x, y) for x, y in (60 * random.random((220, 2)) ** 2).astype(int).tolist() if x != y}
    graph = simple_graph(60, edges, directed=True)
    cycle = simple_graph(size, [(u, (u + 1) % size) for u in range(size)], directed=True)
    mappings = plain_mappings(graph, cycle)
    assert sorted(listed(Matcher(graph).find(cycle))) == mappings
    assert Matcher(graph).count(cycle, unique=True).value == len(mappings) // size > 0


def test_a_pattern_graph_may_have_types_loops_and_nodes_without_labels():
    graph = Graph(3, [0, 0, 1, 2], [1, 1, 2, 2], directed=False, labels=list("AAB"), types=list("STSS"))
    matcher = Matcher(graph)

    def count(sources, targets, **columns):
        return matcher.count(Graph(2, sources, targets, directed=False, **columns)).value

    assert count([0], [1]) == 4
    assert count([0], [1], labels=["A", None]) == 3
    assert count([0], [1], labels=["A", "A"], types=["T"]) == 2
    assert count([0, 1], [1, 0], labels=["A", "A"]) == 2
    assert count([0, 1], [1, 1], labels=["A", "B"]) == 1
    assert count([0, 1], [1, 1], labels=["A", "A"]) == 0


@pytest.mark.kernels
@pytest.mark.parametrize("seed", range(10))
def test_twins_are_the_nodes_that_can_swap_places(seed):
    graph = graph_with_twins(Random(seed), 12, 0.4, "AB", directed=seed % 2)
    adjacency, matrix = Adjacency(graph), graph.adjacency().toarray()
    labels, twins = graph.labels.to_list(), adjacency.twins[adjacency.numbers]
    for x, y in combinations(range(12), 2):
        swap = np.arange(12)
        swap[[x, y]] = y, x
        assert (twins[x] == twins[y]) == (labels[x] == labels[y] and (matrix[swap][:, swap] == matrix).all())


@pytest.mark.kernels
@pytest.mark.parametrize("seed", range(10))
def test_edges_are_in_the_tiers_of_their_triangles_and_squares(seed):
    adjacency = Adjacency(graph_with_twins(Random(seed), 12, 0.3, "AB", directed=seed % 2))
    around = [set(adjacency.rows.neighbors[slice(*ends)]) for ends in pairwise(adjacency.rows.offsets[0])]
    expected = np.zeros((len(cycles._TIERS), 12, 12), bool)
    for x, y in [(node, other) for node in range(12) for other in around[node]]:
        squares = sum(len(around[z] & around[y] - {x}) for z in around[x] - {y})
        expected[:, x, y] = ((len(around[x] & around[y]), squares) >= cycles._TIERS).all(axis=1)
    assert (cycles._pattern_tiers(expected[0] - 1) == expected).all()
    rows, relations, _ = cycles._take_census(adjacency.rows)
    for tier, offsets in zip(expected, rows.offsets[relations], strict=True):
        assert [rows.neighbors[slice(*ends)].tolist() for ends in pairwise(offsets)] == [
            np.flatnonzero(row).tolist() for row in tier
        ]


def test_a_crowd_is_found_before_the_nodes_that_have_no_part_in_it():
    """Nodes 2 to 5 need four common neighbours of two B nodes, which have three. The paths are endless."""
    shared = [(hub, node) for hub in (0, 1) for node in (2, 3, 4)]
    own = [(node % 2, node) for node in range(5, 45)]
    graph = Graph(
        45,
        *np.transpose(shared + own + [*combinations(range(2, 45), 2)]),
        directed=False,
        labels=list("BB" + "A" * 43),
    )
    ends = [(hub, node) for hub in (0, 1) for node in range(2, 6)] + [(0, 6), *pairwise(range(6, 16))]
    pattern = Graph(16, *np.transpose(ends), directed=False, labels=list("BB" + "A" * 14))
    assert without_bitsets(graph).count(pattern, limit=1, timeout=60) == (0, True)


@pytest.mark.parametrize("seed", range(12))
def test_the_engines_agree_on_overlapping_cliques(seed):
    """Their nodes are twins only as far as a part of the pattern can tell."""
    random = Random(seed)
    edges = {
        pair
        for _ in range(12)
        for pair in combinations(sorted(random.sample(range(36), random.choice([2, 3, 8]))), 2)
    }
    graph = Graph(36, *np.transpose(sorted(edges)), directed=False, labels=random.choices("AABC", k=36))
    pattern, matcher = tree_with_chords(random, 8, "AABC"), Matcher(graph)
    total = without_bitsets(graph).count(pattern).value
    assert matcher.count(pattern, threads=2) == (total, True)
    assert sum(matcher.count(pattern, part=(i, 3)).value for i in range(3)) == total
    assert matcher.count(pattern, limit=total + 1) == (total, True)
    assert matcher.count(pattern, limit=total // 2) == (total // 2, False)
