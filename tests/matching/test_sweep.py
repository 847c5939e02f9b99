"""The sweep by itself against backtracking and arithmetic, and then in its race with the search."""

from itertools import combinations, pairwise
from math import perm
from random import Random

import numpy as np
import pytest

from starlace import Graph, Matcher
from starlace.matching.bitset import race
from starlace.matching.sweep import engine, table
from tests.matching.cases import clique, graph_with_twins, path, simple_graph, tree_with_chords
from tests.matching.oracle import plain_mappings
from tests.matching.test_engines import without_bitsets


def swept(graph, pattern):
    matcher = Matcher(graph)
    matcher.count(pattern, limit=1, timeout=0)
    bitset = matcher._strategy.bitset
    steps = engine.sweep(*race.Race(bitset.classes, bitset.idle[-1], None).problem)
    while True:
        try:
            next(steps)
        except StopIteration as end:
            return end.value


def part_of(graph, random, size):
    """A connected pattern that occurs: a tree, and some of the other edges among its nodes."""
    edges = [*zip(graph.sources.tolist(), graph.targets.tolist(), strict=True)]
    nodes, kept = [*random.choice(edges)], {(0, 1)}
    while len(nodes) < size and (out := [pair for pair in edges if (pair[0] in nodes) != (pair[1] in nodes)]):
        old, new = sorted(random.choice(out), key=lambda x: x not in nodes)
        kept.add((nodes.index(old), len(nodes)))
        nodes.append(new)
    chords = random.choice([0, 0.2, 0.7])
    for x, y in edges:
        if x in nodes and y in nodes and random.random() < chords:
            kept.add(tuple(sorted((nodes.index(x), nodes.index(y)))))
    labels = graph.labels.to_list()
    return simple_graph(len(nodes), sorted(kept), [labels[x] for x in nodes])


def overlapping_cliques(random, size, names):
    """Their nodes become twins as the future shrinks."""
    groups = [
        sorted(random.sample(range(size), random.choice([2, 2, 3, size // 4]))) for _ in range(size // 2)
    ]
    edges = {pair for group in groups for pair in combinations(group, 2)}
    return simple_graph(size, sorted(edges), random.choices(names, k=size))


@pytest.mark.kernels
@pytest.mark.parametrize("seed", range(60))
def test_small_totals_agree_with_backtracking(seed, monkeypatch):
    random = Random(seed)
    monkeypatch.setattr(engine, "_SLICE", random.choice([1, 1000]))
    monkeypatch.setattr(engine, "_MOST_CELLS", 10**6 * (seed % 3))
    names = random.choice(["A", "AB", "AAB", "ABC"])
    graph = graph_with_twins(random, 9, 0.5, names) if seed % 2 else overlapping_cliques(random, 12, names)
    if graph.edge_count:
        pattern = part_of(graph, random, random.randint(2, 6))
        assert swept(graph, pattern) == len(plain_mappings(graph, pattern)) > 0


@pytest.mark.parametrize("seed", range(40))
def test_large_totals_agree_with_the_general_engine(seed):
    random = Random(seed)
    graph = (
        graph_with_twins(random, 40, 0.15, "AABC") if seed % 2 else overlapping_cliques(random, 28, "AABC")
    )
    pattern = part_of(graph, random, 10)
    assert swept(graph, pattern) == without_bitsets(graph).count(pattern).value


def test_totals_past_one_word_are_exact_and_past_two_are_left_to_the_search():
    assert swept(clique(200), path(16)) == perm(200, 16) > 2**120
    assert swept(clique(200), path(17)) is None


def test_64_nodes():
    labels = [*map(str, range(62)), "A", "A"]
    graph = simple_graph(66, [*pairwise(range(62)), *((61, x) for x in range(62, 66))], [*labels, "A", "A"])
    assert swept(graph, simple_graph(64, [*pairwise(range(63)), (61, 63)], labels)) == 12


def test_it_gives_up_when_a_table_is_full(monkeypatch):
    graph = overlapping_cliques(Random(0), 28, "A")
    assert swept(graph, path(6)) == Matcher(graph).count(path(6)).value
    monkeypatch.setattr(table, "MAX_ENTRIES", 200)
    assert swept(graph, path(6)) is None


@pytest.mark.parametrize("seed", range(20))
def test_either_may_win_the_race(seed, restless, monkeypatch):
    random = Random(seed)
    monkeypatch.setattr(race, "_HEAD_START", 1)
    monkeypatch.setattr(race, "_STEPS_A_UNIT", random.choice([0.1, 1e9]))
    graph, pattern = graph_with_twins(random, 12, 0.4, "AAB"), tree_with_chords(random, 6, "AAB")
    total, symmetries = len(plain_mappings(graph, pattern)), len(plain_mappings(pattern, pattern))
    assert Matcher(graph).count(pattern, threads=random.choice([1, 3])) == (total, True)
    assert Matcher(graph).count(pattern, unique=True) == (total // symmetries, True)


def test_a_path_that_is_too_long_for_the_search():
    """Each label is on two layers of the path, which the search would have to fill in every way."""
    random, layers = np.random.default_rng(0), [*range(8), *range(8)]
    ends = random.integers(0, 30, (8, 200, 2))
    edges = {(30 * i + x, 30 * ((i + 1) % 8) + y) for i in range(8) for x, y in ends[i].tolist()}
    graph = Graph(
        240, *np.transpose(sorted(edges)), directed=False, labels=[str(x // 30) for x in range(240)]
    )
    pattern = simple_graph(11, pairwise(range(11)), [str(layer) for layer in layers[:11]])
    matrix = graph.adjacency().toarray().astype(np.int64)
    steps = [matrix[30 * i : 30 * i + 30, 30 * ((i + 1) % 8) :][:, :30] for i in range(8)]
    around, other = np.linalg.multi_dot(steps[2:]), 1 - np.eye(30, dtype=np.int64)
    factors = steps[0], steps[1], around, steps[0], steps[1], other, other, other
    total = np.einsum("ab,bc,cd,de,ef,ad,be,cf->", *factors, optimize=True)
    assert Matcher(graph).count(pattern) == (total, True)
    assert swept(graph, pattern) == total
