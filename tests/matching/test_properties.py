"""Every option against brute force, on random small cases."""

from random import Random

import pytest

from starlace import Matcher
from tests.cypher.helpers import shape
from tests.matching.cases import random_graph, random_pattern
from tests.matching.oracle import Oracle

OPTIONAL = ["OPTIONAL"]


def found(matches):
    return [
        (tuple(nodes), tuple(edges))
        for batch in matches.batches()
        for nodes, edges in zip(batch.nodes.tolist(), batch.edges.tolist(), strict=True)
    ]


def check_case(matcher, text, random):
    induced, threads = random.random() < 0.25, random.choice([1, 1, 3])
    options = {"induced": induced, "threads": threads}
    oracle = Oracle(matcher.graph, shape(text), induced, OPTIONAL)
    mappings, symmetries = oracle.mappings(), oracle.symmetries()

    def occurrence(nodes):
        return min(tuple(nodes[u] for u in images) for images in symmetries)

    for unique in (False, True):
        expected = sorted({*map(occurrence, mappings)} if unique else mappings)
        assert len(expected) * (len(symmetries) if unique else 1) == len(mappings)
        assert matcher.count(text, unique=unique, **options) == (len(expected), True)
        matches = matcher.find(text, unique=unique, **options)
        rows = found(matches)
        assert (
            sorted(occurrence(oracle.told(*row)) if unique else oracle.told(*row) for row in rows) == expected
        )
        assert all(oracle.accepts(*row) for row in rows)
        assert matches.complete

        limit = random.randint(0, len(expected) + 1)
        outcome = min(limit, len(expected)), limit > len(expected)
        assert matcher.count(text, limit, unique=unique, **options) == outcome
        matches = matcher.find(text, limit, unique=unique, **options)
        assert (len(list(matches)), matches.complete) == outcome

    parts = [{"part": (i, 2), "unique": True, **options} for i in range(2)]
    assert sum(matcher.count(text, **part).value for part in parts) == len(expected)
    assert sorted(row for part in parts for row in found(matcher.find(text, **part))) == sorted(rows)


def check_seeds(seeds):
    for seed in seeds:
        random = Random(seed)
        matcher = Matcher(random_graph(random), optional_types=OPTIONAL)
        for _ in range(3):
            text = random_pattern(random)
            try:
                check_case(matcher, text, random)
            except AssertionError as error:
                error.add_note(f"seed {seed}: {text}")
                raise


def test_the_default_method_agrees_with_brute_force():
    check_seeds(range(120))


def test_trees_round_hubs_agree_with_brute_force(monkeypatch):
    monkeypatch.setattr("starlace.matching.hubs._HUB", 0)
    for seed in range(60):
        random = Random(seed)
        size = random.randint(3, 5)
        stems = [0] * (size - 2) + [random.choice([0, 1])]
        edges = []
        for u, stem in enumerate(stems, 1):
            name, type, arrow = map(random.choice, (["", f"e{u}"], ["", "", ":S"], ["", ">"]))
            edges.append(f"(v{stem})-[{name}{type}]-{arrow}(v{u})")
        text = f"MATCH {', '.join(edges)}" + random.choice(["", " WHERE v1.n > 0"])
        check_case(Matcher(random_graph(random), optional_types=OPTIONAL), text, random)


def test_windows_round_hubs_agree_with_brute_force(monkeypatch):
    monkeypatch.setattr("starlace.matching.hubs._HUB", 0)
    shapes = ["(a)-[x]->(b)-[y]-(c)", "(a)-[x]->(b)<-[y]-(c)", "(a)-[x]-(b)-[y]->(c)--(a)"]
    conditions = [
        "x.n < y.n",
        "y.n - x.n <= 1 AND x.n - 1 <= y.n",
        "x.n + 0.5 > y.n AND a.s < c.s",
        "x.s >= y.s",
    ]
    for seed in range(60):
        random = Random(seed)
        monkeypatch.setattr("starlace.matching.hubs._FEW_ROOTS", 0 if seed % 5 < 2 else 100)
        text = f"MATCH {shapes[seed % 3]} WHERE {conditions[seed % 4]}"
        check_case(Matcher(random_graph(random), optional_types=OPTIONAL), text, random)


@pytest.mark.kernels
def test_a_search_can_pause_and_split_anywhere(restless):
    check_seeds(range(1000, 1020))
