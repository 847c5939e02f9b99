"""The whole method, through `Matcher`."""

import csv
from random import Random

import numpy as np
import pytest

from starlace import Graph, Matcher
from starlace.matching.ssmgnn import diagrams, regions, train
from tests.matching.cases import random_graph, random_pattern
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


def test_the_path_that_a_visited_set_would_lose():
    graph = Graph(4, [0, 0, 1, 2], [1, 2, 2, 3], labels=list("ABBC"), directed=False)
    assert Matcher(graph, "ssmgnn").count("MATCH (:A)--(:B)--(:B)--(:C)") == (1, True)


def test_a_time_out_while_regions_grow_is_not_a_total():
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
