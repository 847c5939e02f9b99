"""Conditions: kinds of value, null, parallel edges, and symmetries."""

from datetime import datetime
from itertools import product

import pytest

from starlace import Graph, Matcher
from starlace.matching import PatternError
from tests.cypher.helpers import shape
from tests.matching.cases import clique
from tests.matching.oracle import Oracle

BIG = 2**53
GRAPH = Graph(
    list("abcde"),
    [],
    [],
    node_attributes={
        "whole": [BIG, BIG + 1, -7, 0, None],
        "real": [float(BIG), 0.5, -7.0, None, 2.0**63],
        "name": ["Ann", "bob", None, "Émile", "ann"],
        "other": ["bob", "Zoe", "ann", None, "ann"],
        "flag": [True, False, None, True, False],
        "day": [datetime(2024, 1, 1), datetime(2024, 1, 8), datetime(2024, 1, 8, 0, 0, 1), None, None],
        "empty": [None] * 5,
    },
)


def where(condition):
    return "".join(sorted(node for (node,) in Matcher(GRAPH).find(f"MATCH (a) WHERE {condition}").rows()))


@pytest.mark.kernels
def test_every_comparison_agrees_with_python():
    numbers = [
        "a.whole",
        "b.whole",
        "a.real",
        "b.real",
        "a.flag",
        str(BIG + 1),
        f"{BIG}.0",
        "0.5",
        "-7",
        "null",
    ]
    sums = ["a.whole + 1", "-a.real", "a.whole % 4", "a.real % -2", "7 / a.whole", "a.whole - b.whole * 2"]
    texts = ["a.name", "b.name", "a.other", "'ann'", "'b'", "''"]
    matcher = Matcher(GRAPH)
    pairs = [*product(numbers, repeat=2), *product(sums, ["0", "b.real"]), *product(texts, repeat=2)]
    for i, (left, right) in enumerate(pairs):
        for sign in ("<", "=", ">=") if i % 2 else ("<=", "<>", ">"):
            text = f"MATCH (a), (b) WHERE {left} {sign} {right}"
            found = [tuple(nodes) for batch in matcher.find(text).batches() for nodes in batch.nodes.tolist()]
            assert sorted(found) == Oracle(GRAPH, shape(text)).mappings(), text


@pytest.mark.parametrize(
    ("condition", "nodes"),
    [
        (f"a.whole = {BIG + 1}", "b"),
        (f"a.whole IN [{BIG + 1}, 0.0]", "bd"),
        (f"a.real IN [{BIG + 1}, -7, 0.5]", "bc"),
        ("a.whole < 1e20", "abcd"),
        ("a.name IN ['ann', 'nobody', a.other]", "e"),
        ("NOT a.name IN ['ann']", "abd"),
        ("NOT a.name IN ['ann', null]", ""),
        ("NOT a.name IN []", "abcde"),
        ("a.flag", "ad"),
        ("NOT a.flag", "be"),
        ("a.flag OR a.whole < 0", "acd"),
        ("NOT (a.flag AND a.whole > 0)", "bcde"),
        ("a.real IS NULL OR 1 / a.whole IS NULL", "de"),
        ("a.name IS NOT NULL", "abde"),
        ("a.empty = 'x' OR a.empty > 1 OR a.id = 'c'", "c"),
        ("a.whole / 2 = -3.5", "c"),
        ("a.day >= '2024-01-08'", "bc"),
        ("a.day = date('2024-01-08')", "b"),
        ("a.day IN ['2024-01-08T01:00+01:00', date('2024-01-01')]", "ab"),
        ("a.day - date('2024-01-01') <= duration({days: 7})", "ab"),
        ("a.day + 2 * duration('PT1S') > datetime('2024-01-08T00:00:02')", "c"),
    ],
)
def test_values(condition, nodes):
    assert where(condition) == nodes


@pytest.mark.parametrize(
    ("condition", "spot", "words"),
    [
        ("a.Whole > 1", "a.Whole", "Did you mean 'whole'"),
        ("a.zzz > 1", "a.zzz", "They have: whole"),
        ("a.name = 5", "= 5", "Cannot compare text with a whole number"),
        ("a.whole IN [1, 'x']", "[1, 'x']", "Cannot compare"),
        ("a.name + 'x' = 'y'", "+", "Cannot use"),
        ("a.day > 'last week'", "'last", "is not a date"),
        ("a.day - a.day < 7", "< 7", "duration({days: 7})"),
        ("a.whole", "a.whole", "where a condition belongs"),
        ("a.whole * 4096 > 0", "*", "does not fit in 64 bits"),
    ],
)
def test_mistakes_are_pointed_at(condition, spot, words):
    with pytest.raises(PatternError) as caught:
        where(condition)
    assert caught.value.text[caught.value.position :].startswith(spot)
    assert words in str(caught.value) and str(caught.value).endswith("^")


def test_one_choice_among_parallel_edges_must_meet_all_conditions():
    text = "MATCH (a)-[p]->(b)-[q]->(c)-[r]->(d) WHERE p.time < q.time AND q.time < r.time"

    def witnesses(*times):
        graph = Graph(4, [0, 1, 1, 1, 2], [1, 2, 2, 2, 3], edge_attributes={"time": times})
        return [match.edges for match in Matcher(graph).find(text)]

    assert witnesses(4, 1, 9, 0, 6) == []
    assert witnesses(4, 1, 9, 5, 6) == [{"p": 0, "q": 3, "r": 4}]


def test_a_chain_over_thousands_of_parallel_edges_does_not_try_every_combination():
    sources = [node for node in range(5) for _ in range(1000)]
    times = [*range(4000), *[0] * 1000]
    graph = Graph(6, sources, [node + 1 for node in sources], edge_attributes={"t": times})
    text = "MATCH ()-[p]->()-[q]->()-[r]->()-[s]->()-[u]->() WHERE p.t < q.t < r.t < s.t < u.t"
    assert Matcher(graph).count(text) == (0, True)


@pytest.mark.parametrize(
    ("condition", "symmetries"),
    [
        ("a.id + b.id + c.id > 4", 6),
        ("a.id * (b.id + c.id) > 4", 2),
        ("a.id < 4 AND 4 > b.id", 2),
        ("a.id > 0 OR (b.id > 0 OR 0 < c.id)", 6),
        ("a.id IN [1, 2, 3] AND b.id IN [3, 2, 1] AND c.id IN [2, 1, 3]", 6),
        ("a.id - b.id > -9", 1),
        ("a.id < c.id AND c.id > b.id", 2),
        ("a.id / 10 + b.id / 10 + c.id / 10 > 0.6", 6),  # the order of a float sum would change this one
    ],
)
def test_symmetries_of_conditions(condition, symmetries):
    matcher, text = Matcher(clique(6)), f"MATCH (a)--(b)--(c)--(a) WHERE {condition}"
    occurrences = len(list(matcher.find(text, unique=True)))
    assert len(list(matcher.find(text))) == symmetries * occurrences > 0
