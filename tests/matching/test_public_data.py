"""Counts that other matchers have given."""

import pytest

from benchmarks.matching.labelled import paper_cases, published_cases
from benchmarks.matching.linked import read_graph, read_patterns
from starlace import Graph, Matcher

LIMIT = 100_000


@pytest.mark.parametrize("name", ["yeast", "human"])
def test_the_papers_queries(shared_data, name):
    folder = shared_data / "matching"
    matcher = Matcher(Graph.read(folder / f"{name}.graph"))
    for case in paper_cases(folder, name):
        count = matcher.count(case.query, LIMIT).value
        assert count >= case.at_least if case.total is None else count == min(case.total, LIMIT)
        assert sum(map(len, matcher.find(case.query, LIMIT).batches())) == count
        if case.total is not None and case.total < 10**9:
            assert matcher.count(case.query) == (case.total, True)


@pytest.mark.parametrize(("name", "every"), [("hprd", 1), ("yeast", 7)])
def test_published_totals(shared_data, name, every):
    folder = shared_data / "matching"
    matcher = Matcher(Graph.read(folder / f"{name}.graph"))
    for case in published_cases(folder, name)[::every]:
        assert matcher.count(case.query) == (case.total, True)


@pytest.mark.parametrize("name", ["amlsim", "connectome", "tolokers"])
def test_analysts_patterns(shared_data, name):
    matcher = Matcher(read_graph(shared_data / "linked", name))
    for row in (row for row in read_patterns(shared_data / "linked") if row["data"] == name):
        assert matcher.count(row["pattern"], unique=True) == (int(row["occurrences_by_named_edges"]), True)
        if name != "tolokers":
            symmetries = int(row["mappings"]) // int(row["occurrences"])
            listed = sum(map(len, matcher.find(row["pattern"]).batches()))
            assert listed == symmetries * int(row["occurrences_by_named_edges"])


def test_long_round_trips_between_airports(shared_data):
    folder = shared_data / "linked" / "air_routes"
    matcher = Matcher(Graph.from_edges(folder / "routes.csv", folder / "airports.csv", id="code"))
    text = "MATCH (a)-[x]->(b)-[y]->(c)-[z]->(a) WHERE x.miles > 7000 AND y.miles > 7000 AND z.miles > 7000"
    assert matcher.count(text, unique=True) == (48, True)
