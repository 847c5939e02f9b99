"""What `find` gives for a shape."""

import tracemalloc
from itertools import islice

import pytest

from starlace import Graph, Matcher
from tests.matching.cases import clique, path

CYCLE = "MATCH (a)-[x]->(b)-[y]->(c)-[z]->(a)"


@pytest.fixture(scope="module")
def matcher():
    """Two triangles that share the edge from ann to bob."""
    return Matcher(
        Graph(
            ["ann", "bob", "cy", "007", "lone"],
            [0, 1, 2, 1, 3],
            [1, 2, 0, 3, 0],
            node_attributes={"country": ["NA", "NA", "FR", None, "FR"]},
            edge_attributes={"amount": [5, 10, 20, 10, None]},
        )
    )


def test_matches_have_the_users_ids_and_witnesses(matcher):
    matches = matcher.find(f"{CYCLE} WHERE x.amount = 10 AND y.amount IS NULL")
    match = next(matches)
    assert match.nodes == {"a": "bob", "b": "007", "c": "ann"}
    assert match.edges == {"x": 3, "y": 4, "z": 0}
    assert not matches.complete
    assert list(matches) == [] and matches.complete


def test_a_pattern_graph_names_matches_by_its_own_ids(matcher):
    pattern = Graph([10, 20, 30], [0, 1, 2], [1, 2, 0])
    matches = list(matcher.find(pattern))
    (match,) = (match for match in matches if match.nodes == {10: "ann", 20: "bob", 30: "cy"})
    assert match.edges == {0: 0, 1: 1, 2: 2}


def test_rows_are_the_ids_at_the_node_variables(matcher):
    matches = matcher.find(f"{CYCLE} WHERE x.amount = 5", unique=True)
    assert matches.columns == ["a", "b", "c"]
    assert sorted(matches.rows()) == [("ann", "bob", "007"), ("ann", "bob", "cy")]
    assert matches.complete


def test_the_lesser_limit_holds(matcher):
    assert matcher.count(f"{CYCLE} LIMIT 4", limit=5) == (4, False)
    assert matcher.count(f"{CYCLE} LIMIT 4", limit=3) == (3, False)
    assert matcher.count(f"{CYCLE} LIMIT 7") == (6, True)


def test_matches_stream_in_bounded_memory():
    matcher = Matcher(clique(60))
    next(matcher.find(path(8)))
    tracemalloc.start()
    try:
        assert sum(map(len, islice(matcher.find(path(8)).batches(), 100))) > 1_000_000
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()


def test_optional_types_are_followed_only_by_name():
    graph = Graph(3, [0, 1, 0], [1, 2, 1], types=[None, "SIMILAR", "SIMILAR"])
    matcher = Matcher(graph, optional_types=["SIMILAR"])
    assert [match.edges for match in matcher.find("MATCH (a)-[x]->(b)", induced=True)] == [{"x": 0}]
    assert list(matcher.find("MATCH (a)-->(b)-[:SIMILAR]->(c)").rows()) == [(0, 1, 2)]
