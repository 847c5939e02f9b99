import numpy as np
import pytest

from starlace import Graph, InputError, Matcher
from starlace.cluster import ClusterMatcher
from starlace.cluster import matcher as spread
from starlace.matching import PatternError
from tests.cluster.support import a_worker_dies, interrupted, settle

TRIANGLE = "MATCH (a)-->(b)-->(c)-->(a)"
PATTERNS = [
    TRIANGLE,
    "MATCH (a)--(b)--(c)",
    "MATCH (a)-[x]->(b)-[y]->(c) WHERE x.time < y.time",
    "MATCH (a)-[x]->(b), (c)-[y]->(d) WHERE x.time < 3 AND y.time > 96",
    f"{TRIANGLE} RETURN a, count(*)",
]
ENDLESS = "MATCH (a)--(b)--(c)--(d)--(e)--(f)--(g)--(h)--(i)--(j)--(k)--(l)--(m)--(n)--(a)"


@pytest.fixture(scope="module")
def one():
    import polars as pl

    edges = np.random.default_rng(0).integers(100, size=(700, 3))
    return Matcher(Graph.from_edges(pl.DataFrame(edges, ["source", "target", "time"], orient="row")))


@pytest.fixture
def many(one, client, monkeypatch):
    monkeypatch.setattr(spread, "_LEAST_LISTING_PARTS", 7)
    monkeypatch.setattr(spread, "_PARTS_A_THREAD", 3)
    return ClusterMatcher(one.graph, client)


@pytest.mark.parametrize("options", [{}, {"unique": True}, {"induced": True}], ids=str)
@pytest.mark.parametrize("pattern", PATTERNS)
def test_results_are_those_of_one_process(one, many, pattern, options):
    count = many.count(pattern, **options)
    assert count == one.count(pattern, **options)
    assert count.value
    found = many.find(pattern, **options)
    assert sorted(found.rows()) == sorted(one.find(pattern, **options).rows())
    assert found.complete


def test_matches_have_their_edges(one, many):
    assert sorted(map(repr, many.find(PATTERNS[2]))) == sorted(map(repr, one.find(PATTERNS[2])))
    path = Graph(3, [0, 1], [1, 2])
    assert sorted(map(repr, many.find(path))) == sorted(map(repr, one.find(path)))


def test_limits(one, many):
    total, everything = one.count(TRIANGLE).value, set(one.find(TRIANGLE).rows())
    for limit in (0, 1, total - 1, total, total + 1):
        assert many.count(TRIANGLE, limit) == one.count(TRIANGLE, limit)
        found = many.find(TRIANGLE, limit)
        assert len(set(found.rows()) & everything) == min(limit, total)
        assert found.complete == (limit > total)
    assert many.count(f"{TRIANGLE} LIMIT 5", limit=9) == (5, False)
    assert len([*many.find(f"{TRIANGLE} RETURN DISTINCT a LIMIT 5").rows()]) == 5


def test_a_time_out_is_said(many):
    assert not many.count(ENDLESS, timeout=0).complete
    found = many.find(ENDLESS, timeout=0)
    assert sum(map(len, found.batches())) > 0
    assert not found.complete


def test_workers_stop_when_nobody_waits(many, client):
    """Otherwise this test would never end."""
    assert many.count(ENDLESS, limit=1000) == (1000, False)
    settle(client)
    with interrupted(client, "Matching", after=0):
        many.count(ENDLESS)


def _send_at_most(size):
    previous, spread._MOST_BYTES = spread._MOST_BYTES, size
    return previous


def test_parts_too_large_to_send(one, many, client):
    previous = max(client.run(_send_at_most, 30_000).values())
    try:
        assert sorted(many.find(PATTERNS[1]).rows()) == sorted(one.find(PATTERNS[1]).rows())
    finally:
        client.run(_send_at_most, previous)


def test_a_worker_dies_in_a_count(one, many, client, tmp_path):
    with a_worker_dies(client, "starlace.Matcher.count", tmp_path):
        assert many.count(TRIANGLE) == one.count(TRIANGLE)


def test_mistakes(one, many):
    with pytest.raises(PatternError, match="no property"):
        many.count("MATCH (a) WHERE a.age > 3")
    with pytest.raises(InputError, match="timeout must"):
        many.count(TRIANGLE, timeout="soon")
    with pytest.raises(InputError, match="client must"):
        ClusterMatcher(one, "tcp://127.0.0.1:8786")
