"""The whole method, through `Matcher`."""

import csv
from itertools import product
from random import Random

import numpy as np
import pytest

from starlace import Graph, Matcher
from starlace.matching.ssmgnn import diagrams, regions, train
from tests.matching.cases import graph_with_twins, random_graph, random_pattern, tree_with_chords
from tests.matching.ssmgnn.cases import random_network
from tests.matching.test_properties import OPTIONAL, check_case


@pytest.mark.parametrize("seed", range(40))
def test_every_option_agrees_with_brute_force(seed, monkeypatch):
    random = Random(seed)
    monkeypatch.setattr(regions, "MOST_NODES", random.choice([3, 1000]))
    monkeypatch.setattr(diagrams, "_FEWEST_SLOTS", 2)
    network = random_network(np.random.default_rng(seed)) if seed % 2 else None
    matcher = Matcher(random_graph(random), "ssmgnn", network=network, optional_types=OPTIONAL)
    for _ in range(2):
        check_case(matcher, random_pattern(random), random)


@pytest.mark.kernels
@pytest.mark.parametrize("seed", range(30))
def test_the_short_way_for_plain_graphs_gives_the_same(seed):
    random = Random(seed)
    names = random.choice(["A", "AB", "ABC"])
    graph = graph_with_twins(random, 9, 0.4, names, directed=seed % 3 == 0)
    pattern = tree_with_chords(random, random.randint(2, 5 + len(names) // 2), names)
    matcher = Matcher(graph, "ssmgnn", network=random_network(np.random.default_rng(seed)))
    found, usual = (sorted(map(repr, each.find(pattern))) for each in (matcher, Matcher(graph)))
    assert found == usual
    assert matcher.count(pattern, 10**6) == (len(usual), True)
    assert sum(matcher.count(pattern, 10**6, part=(i, 2)).value for i in range(2)) == len(usual)


def test_plain_graphs_may_lack_labels_and_have_loops_or_parallel_edges():
    edges = [([0], [1]), ([0, 1], [1, 0]), ([0, 1], [1, 1]), ([], [])]
    for labels in None, list("AAB"):
        graph = Graph(3, [0, 0, 1, 2], [1, 1, 2, 2], directed=False, labels=labels)
        matchers = Matcher(graph), Matcher(graph, "ssmgnn", network=train(graph, steps=0))
        for ends, own in product(edges, [None, ["A", None], ["A", "B"], ["A", "Z"]]):
            usual, published = (
                list(each.find(Graph(2, *ends, directed=False, labels=own)).rows()) for each in matchers
            )
            assert sorted(usual) == sorted(published)


def test_the_path_that_a_visited_set_would_lose():
    graph = Graph(4, [0, 0, 1, 2], [1, 2, 2, 3], labels=list("ABBC"), directed=False)
    assert Matcher(graph, "ssmgnn").count("MATCH (:A)--(:B)--(:B)--(:C)") == (1, True)


def test_a_time_out_while_regions_grow_is_not_a_total(monkeypatch):
    monkeypatch.setattr(diagrams, "_FEWEST_SLOTS", 2)
    matcher = Matcher(Graph(3, [0, 1, 2], [1, 2, 0]), "ssmgnn")
    assert not matcher.count("MATCH (a)-->(b)-->(c)", timeout=0).complete


def test_the_papers_queries(shared_data):
    folder = shared_data / "matching"
    graph = Graph.read(folder / "yeast.graph")
    matcher = Matcher(graph, "ssmgnn", network=train(graph, steps=5))
    with (folder / "queries/expected.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["graph"] == "yeast"]
    for row in [row for row in rows if row["count"].isdigit()][::6]:
        count = matcher.count(Graph.read(folder / "queries/yeast" / row["query"]), limit=100_000)
        assert count.value == min(int(row["count"]), 100_000), row["query"]
