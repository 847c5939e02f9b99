"""Analysts' queries and LSQB's, whose rows were found with other systems."""

import json
import re

import pytest

from benchmarks.matching.linked import read_graph
from starlace import Graph, Matcher


def lsqb_graph(folder):
    nodes, edges = {}, {}
    for path in sorted(folder.glob("*.csv")):
        if "_" in path.stem:
            edges.setdefault(re.sub("(?=[A-Z])", "_", path.stem.split("_")[1]).upper(), []).append(path)
        else:
            nodes["Message:" * (path.stem in ("Post", "Comment")) + path.stem] = path
    return Graph.from_tables(nodes, edges)


@pytest.mark.parametrize("name", ["amlsim", "air_routes", "lsqb"])
def test_queries_give_exactly_their_rows(shared_data, name):
    if name == "lsqb":
        graph = lsqb_graph(shared_data / "cypher" / name)
    elif name == "air_routes":
        folder = shared_data / "linked" / name
        graph = Graph.from_edges(folder / "routes.csv", folder / "airports.csv", id="code")
    else:
        graph = read_graph(shared_data / "linked", name)
    matcher = Matcher(graph)
    listing = shared_data / "cypher" / ("lsqb.jsonl" if name == "lsqb" else "investigations.jsonl")
    cases = [case for case in map(json.loads, listing.read_text().splitlines()) if case["data"] == name]
    assert cases
    for case in cases:
        assert list(map(list, matcher.query(case["query"]).rows())) == case["rows"], case["name"]
