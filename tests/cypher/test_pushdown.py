"""Conditions that move into the search give the rows that Polars gives for them."""

from datetime import datetime, timedelta
from random import Random

import numpy as np
import pytest

from starlace import Graph, Matcher
from starlace.cypher.planning import search

TWO = "MATCH (a)-[x]->(b)-[y]->(c) WHERE {} RETURN x, y"
TRAIL = "MATCH p = (a)<-[e*0..3]-(b) WHERE all(i IN {}) RETURN a, e"
CHAIN = TRAIL.format("range(0, size(e) - 2) WHERE {}")

ANSWERED = [
    *map(
        TWO.format,
        [
            "x.at < y.at <= x.at + duration({days: 2})",
            "y.at - x.at < duration('P1D')",
            "0 < y.day - x.day <= 3",
            "abs(x.day - y.day) < 2",
            "0.9 * x.sum <= y.sum <= x.sum * 2 + 0.1",
            "x.day - 1 >= y.sum",
            "a.name < y.name AND id(a) < id(c)",
            "a <> c AND NOT b = c",
            "x.flag > y.flag",
            "NOT (c)--(a) AND (b)-->(a)",
            "NOT EXISTS { (a)-[z]->(c) WHERE z.day > 2 }",
        ],
    ),
    CHAIN.format("e[i].at < e[i + 1].at AND e[i + 1].at - e[i].at <= duration({days: 2})"),
    TRAIL.format("range(1, length(p) - 1) WHERE relationships(p)[i].sum >= relationships(p)[i - 1].sum"),
    "MATCH (a), (b) WHERE a.name = b.name RETURN a, b",
    "MATCH ()-[x]->(), ()-[y]->() WHERE x.day < y.day < x.day + 2 RETURN x, y",
    "MATCH ()-[x]->(h) MATCH (s)-[y]->(h) WHERE x.day <= y.day RETURN x, count(s)",
]
TESTED_AGAIN = [
    TWO.format("y.sum - x.sum <= 0.1"),
    TWO.format("abs(y.sum - x.sum) < 0.2"),
    TWO.format("x.big + 1 > y.sum * 1e18"),
    TWO.format("x.day + 0.1 + 0.2 < y.sum"),
    TWO.format("x.day = y.name"),
    CHAIN.format("e[i].day < e[i + 1].day AND e[i].name <> e[i + 1].name"),
    TRAIL.format("range(0, size(e) - 1) WHERE e[i].day < e[i + 1].day"),
    TRAIL.format("range(1, size(e) - 2) WHERE e[i].day < e[i + 1].day"),
    *(
        f"MATCH (a){arrow}({end}) WHERE all(i IN range(0, size(e) - 2) WHERE {chain}) AND {span} RETURN a, e"
        for arrow, end in [("-[e*..4]->", "a"), ("<-[e*..4]-", "b"), ("-[e*..4]->", "b {name: 'a'}")]
        for chain, span in [
            ("e[i].day <= e[i + 1].day", "last(e).day - head(e).day < 3"),
            ("e[i].at > e[i + 1].at", "e[0].at <= e[-1].at + duration({days: 1})"),
            ("e[i].day > e[i + 1].day", "e[-1].day - e[0].day <= -2"),
            ("e[i].sum <= e[i + 1].sum", "e[-1].sum - e[0].sum >= 0.3"),
        ]
    ),
    "MATCH p = (a)-[*..5]->(b) WHERE length(p) < 3 RETURN p",
]


@pytest.fixture(scope="module")
def graph():
    random = Random(0)

    def values(count, *pool):
        return random.choices([*pool, None], k=count)

    columns = {
        "day": values(60, *range(6)),
        "sum": values(60, 0.1, 0.2, 0.3, 0.4, 1.0, 3.0),
        "big": values(60, 10**18 - 1, 10**18, 10**18 + 1),
        "at": values(60, *(datetime(2024, 1, 1) + timedelta(hours=12 * i) for i in range(8))),
        "name": values(60, "b", "é", "Z"),
        "flag": values(60, True, False),
    }
    ends = (random.choices(range(12), k=60) for _ in "st")
    return Graph(12, *ends, node_attributes={"name": values(12, "a", "b", "z")}, edge_attributes=columns)


@pytest.mark.filterwarnings("ignore:The query compares")
@pytest.mark.parametrize("text", ANSWERED + TESTED_AGAIN)
def test_the_search_agrees_with_polars(graph, text, monkeypatch):
    left, push_down = [], search.push_down
    monkeypatch.setattr(search, "push_down", lambda draft: (push_down(draft), left.extend(draft.terms)))
    pushed = Matcher(graph).query(text).rows()
    assert bool(left) == (text in TESTED_AGAIN)
    monkeypatch.setattr(search, "push_down", lambda draft: None)
    assert sorted(map(repr, pushed)) == sorted(map(repr, Matcher(graph).query(text).rows()))


def test_searches_that_could_never_list_their_matches():
    """A hub is paid once a day by each of 3,000 accounts, which all pay each other in a row as well."""
    payers = np.arange(1, 3001)
    ends = np.r_[payers, payers[:-1], payers[:-1]], np.r_[0 * payers, payers[1:], payers[1:]]
    matcher = Matcher(Graph(3001, *ends, edge_attributes={"day": np.r_[payers, payers[1:], payers[1:]]}))

    def answer(text):
        return matcher.query(text, timeout=60).item()

    five = ", ".join(f"()-[{edge}]->(h)" for edge in "vwxyz")
    assert answer(f"MATCH {five} WHERE v.day < w.day < x.day < y.day < z.day RETURN count(DISTINCT h)") == 1
    assert (
        answer(f"MATCH {five} WHERE v.day < w.day < x.day < y.day < z.day <= v.day + 4 RETURN count(*)")
        == 2996
    )
    assert answer(f"MATCH {five} RETURN count(*)") == 3000 * 2999 * 2998 * 2997 * 2996
    rising = "all(i IN range(0, size(e) - 2) WHERE e[i].day < e[i + 1].day)"
    assert answer(f"MATCH (a {{id: 1}})-[e*]->(b) WHERE {rising} RETURN count(DISTINCT b)") == 3000
    brief = f"MATCH (a {{id: 1}})-[e*]->(b) WHERE {rising} AND last(e).day - head(e).day < 3 RETURN count(*)"
    assert answer(brief) == 1 + (2 + 4 + 8)
    assert answer("MATCH (a {id: 1})-[*]-(b) RETURN count(DISTINCT b)") == 3001
