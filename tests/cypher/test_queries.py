"""Queries through `query`, `count` and `find`: their options, their time-outs and their memory."""

import pickle
import threading
from itertools import islice

import polars as pl
import pytest

from starlace import Graph, InputError, Matcher
from starlace.cypher import streams
from tests.matching.cases import clique

RING = "MATCH (a)-[x]->(b)-[y]->(c)-[z]->(a)"
ENDLESS = "MATCH (a)-[e*12]-(b) WHERE reduce(n = 0, x IN e | n + id(x)) % 2 = 0"


@pytest.fixture(scope="module")
def matcher():
    """A ring whose first step is paid twice, and a node with no edge."""
    return Matcher(
        Graph(
            ["ann", "bob", "cy", "lone"],
            [0, 0, 1, 2],
            [1, 1, 2, 0],
            labels=["A;B", "A", "B", None],
            edge_attributes={"amount": [5, 5, 10, 20]},
        )
    )


def test_every_choice_of_edges_is_a_row(matcher):
    assert matcher.query(f"{RING} RETURN x.amount AS n ORDER BY n")["n"].to_list() == [5, 5, 10, 10, 20, 20]
    assert matcher.count(f"{RING} RETURN a") == (6, True)
    assert matcher.count(f"{RING} RETURN count(*)") == (1, True)
    assert matcher.count(f"{RING} RETURN a", limit=4) == (4, False)


def test_unique_and_induced_read_the_match_as_a_shape(matcher):
    total = "RETURN count(*), sum(x.amount + y.amount + z.amount)"
    assert matcher.query(f"{RING} {total}", unique=True).rows() == [(2, 70)]
    assert matcher.query("MATCH (a)-->(b)-->(c)-->(a) RETURN count(*)", unique=True).item() == 1
    assert matcher.query("MATCH (a)-->(b)-->(c) RETURN count(*)", induced=True).item() == 0
    with pytest.raises(InputError, match="only MATCH"):
        matcher.query("MATCH (a) MATCH (b) RETURN a", unique=True)


def test_shapes_take_parameters_and_several_labels(matcher):
    assert matcher.query("MATCH (a)-[{amount: $n}]->(b)", {"n": 10}).rows() == [("bob", "cy")]
    assert matcher.query("MATCH ()-->()").columns == ["_1", "_2"]
    counts = [matcher.count(f"MATCH (a:{labels})").value for labels in ("A", "A:B", "A|B", "A:C")]
    assert counts == [2, 1, 3, 0]
    assert matcher.count(Graph(2, [0], [1], labels=["B", "A"])) == (2, True)


def test_no_rows_still_have_their_types(matcher):
    frame = matcher.query("MATCH p = (a:None)-[x]->() RETURN a, x.amount AS n, nodes(p) AS all")
    assert frame.schema == {"a": pl.String, "n": pl.Int64, "all": pl.List(pl.String)} and frame.is_empty()


def test_union(matcher):
    assert matcher.query("MATCH (a:A) RETURN a UNION MATCH (a:B) RETURN a")["a"].sort().to_list() == [
        "ann",
        "bob",
        "cy",
    ]
    assert matcher.query("RETURN 1 AS n UNION ALL RETURN 1.5 AS n UNION ALL RETURN 1 AS n")[
        "n"
    ].to_list() == [1, 1.5, 1]


def test_rows_give_the_matches_behind_them(matcher):
    text = "MATCH (a {id: 'bob'})-[x]->() OPTIONAL MATCH (a)-[y:None]->(c) RETURN x.amount"
    (match,) = matcher.find(text)
    assert (match.nodes, match.edges) == ({"a": "bob", "c": None}, {"x": 2, "y": -1})
    (batch,) = matcher.find("MATCH (a)-[x {amount: 20}]->() RETURN 1").batches()
    assert (batch.ids.tolist(), batch.nodes.tolist(), batch.edges.tolist()) == (
        [["cy", "ann"]],
        [[2, 0]],
        [[3]],
    )


def test_rows_keep_ids_that_no_frame_can_hold():
    assert list(Matcher(Graph([(0, 1), 7], [0], [1])).find("MATCH (a)-->(b) RETURN a, b").rows()) == [
        ((0, 1), 7)
    ]


def test_a_number_finds_an_id_that_a_file_made_text():
    assert Matcher(Graph(["7", "07"], [], [])).query("MATCH (a {id: $id}) RETURN a", {"id": 7}).item() == "7"


def test_earlier_values_find_their_nodes(matcher):
    text = "UNWIND $rows AS r OPTIONAL MATCH (a {id: r.who})-[x]->() RETURN r.who AS k, count(x) ORDER BY k"
    rows = [{"who": "ann"}, {"who": None}, {"who": "zed"}, {"who": "cy"}, {"who": "ann"}]
    assert matcher.query(text, {"rows": rows}).rows() == [("ann", 4), ("cy", 1), ("zed", 0), (None, 0)]


def test_a_collected_list_is_not_copied_for_each_row():
    size = 30_000  # its square is more than a test could get through
    matcher = Matcher(Graph(size, range(size), [0] * size))
    for text in [
        "MATCH (a) WITH collect(a.id) AS ids MATCH (b)-->() WHERE b.id IN ids RETURN sum(b.id)",
        "MATCH (a) WITH collect(a.id) AS ids UNWIND range(0, size(ids) - 1) AS i RETURN sum(ids[i])",
        "MATCH (a) WITH collect(a.id) AS ids RETURN reduce(total = 0, id IN ids | total + id)",
    ]:
        assert matcher.query(text).item() == sum(range(size))


def test_the_shortest_path_is_of_those_that_meet_the_conditions(matcher):
    text = "MATCH p = shortestPath((a {id: 'ann'})-[e*]-(b {id: 'cy'})) {} RETURN [n IN nodes(p) | n.id]"
    assert matcher.query(text.replace("{}", "")).rows() == [(["ann", "cy"],)]
    cheap = text.replace("{}", "WHERE all(x IN e WHERE x.amount < 20)")
    assert matcher.query(cheap).rows() == [(["ann", "bob", "cy"],)]


@pytest.mark.parametrize(
    "ending",
    [
        "RETURN count(*)",
        "RETURN a, sum(1)",
        "RETURN b ORDER BY b.id DESC LIMIT 1",
        "WITH collect(a) AS all UNWIND all AS a RETURN a",
    ],
)
def test_a_stopped_total_or_ranking_gives_no_row(ending):
    matcher, cancel = Matcher(clique(12)), threading.Event()
    found = matcher.find(f"{ENDLESS} {ending}", timeout=0.05)
    assert found.frame().is_empty() and not found.complete
    cancel.set()
    assert matcher.count(f"{ENDLESS} {ending}", cancel=cancel) == (0, False)
    with pytest.raises(TimeoutError):
        matcher.query(f"{ENDLESS} {ending}", cancel=cancel)


def test_a_stopped_search_never_says_that_nothing_matched():
    never = "(a)-[e*12]-(b) WHERE reduce(n = 0, x IN e | n + id(x)) < 0"
    for text in (f"OPTIONAL MATCH {never}", f"WHERE NOT EXISTS {{ MATCH {never} }}"):
        found = Matcher(clique(12)).find(f"MATCH (a) {text} RETURN a", timeout=0.05)
        assert not list(found.rows()) and not found.complete


def test_rows_stream_and_a_limit_ends_the_search():
    matcher = Matcher(clique(12))
    assert all(
        0 < len(frame) <= 8 * streams.BATCH
        for frame in islice(matcher.find(f"{ENDLESS} RETURN a").frames(), 2)
    )
    found = matcher.find(f"{ENDLESS} RETURN DISTINCT e LIMIT 3")
    assert len(found.frame()) == 3 and found.complete


def test_a_matcher_that_has_answered_can_be_pickled(matcher):
    text = f"{RING} RETURN count(*)"
    assert matcher.query(text).item() == pickle.loads(pickle.dumps(matcher)).query(text).item() == 6
