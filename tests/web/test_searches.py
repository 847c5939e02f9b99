import polars as pl
import pytest

from starlace import Workspace
from starlace.web.searches import MAX_KEPT
from tests.web.oddities import LONG_ID, tables

# The condition reads every node, so no shortcut can count this.
SLOW = (
    "MATCH (a)--(b)--(c)--(d)--(e)--(f)--(g)--(h) WHERE "
    + " + ".join(f"{v}.amount" for v in "abcdefgh")
    + " = 0.5"
)


def ended(api, status):
    while status["state"] == "running":
        status = api.get(f"/searches/{status['id']}").json()
    return status


def search(api, pattern, order=None, **options):
    """The last status, and the first lines."""
    status = ended(api, api.post("/searches", json={"pattern": pattern, "seconds": 300, **options}).json())
    lines = api.get(f"/searches/{status['id']}/matches", params={"limit": 500, **(order or {})})
    return status, lines.json() if lines.is_success else []


def texts(lines):
    """The cells as the table shows them."""

    def text(cell):
        if not isinstance(cell, dict):
            return cell
        return "".join(part if isinstance(part, str) else part["id"] for part in cell["parts"])

    return [tuple(map(text, line["cells"])) for line in lines]


def test_a_match_has_what_its_drawing_needs(api):
    status, lines = search(api, f"MATCH (a {{account: '{LONG_ID}'}})-[x]->() WHERE x.`sum paid` > 300")
    links = tables()[1].filter(pl.col("sum paid") > 300, pl.col("target") != LONG_ID, source=LONG_ID)
    assert (status["state"], status["count"]) == ("complete", str(links["target"].n_unique()))
    drawn = set()
    for line in lines:
        (first, second), (edge,) = line["picture"]["nodes"], line["picture"]["edges"]
        assert (first["name"], second["name"], edge["directed"]) == ("a", None, True)
        drawn.add((first["id"], second["id"], dict(edge["captions"])["sum paid"]))
    assert len(drawn) == status["kept"] > 0
    assert drawn <= set(links[:, :3].rows())


def test_return_decides_the_columns(api, workspace):
    pattern = "MATCH (a {account: '007'})-->(b) RETURN a.owner, b.amount AS b"
    status, lines = search(api, pattern)
    assert ([column["name"] for column in status["columns"]], status["drawn"]) == (["a.owner", "b"], True)
    assert {line["picture"]["nodes"][0]["id"] for line in lines} == {"007"}
    exported = pl.read_csv(api.post(f"/searches/{status['id']}/export").content)
    assert sorted(exported.rows()) == sorted(workspace.match(pattern).frame().rows())
    for pattern in ("MATCH (a)-->(b)-->(a) RETURN DISTINCT a", "MATCH (a)-->(b) RETURN count(*)"):
        status, lines = search(api, pattern)
        assert (status["state"], status["drawn"]) == ("complete", False)
        assert sorted(texts(lines)) == sorted(workspace.match(pattern).frame().rows())


def test_a_table_is_sorted_exported_and_selected(api, workspace):
    pattern = "MATCH (a)<--(b) WHERE a.amount < 200 RETURN a.account, sum(b.amount) AS n"
    expected, order = workspace.query(pattern).sort("n", descending=True), {"sort": "n", "descending": True}
    status, lines = search(api, pattern, order)
    assert [id for id, _ in texts(lines)] == expected["a.account"].to_list()
    exported = api.post(f"/searches/{status['id']}/export", params=order).content
    assert pl.read_csv(exported)["n"].to_list() == pytest.approx(expected["n"].to_list())
    api.post(f"/searches/{status['id']}/select")
    selected = api.post("/rows", json={"selected": True, "limit": 500}).json()["ids"]
    assert sorted(selected) == sorted(expected["a.account"])


@pytest.mark.parametrize("returned", ["p", "e", "[p]", "e[0], e[1]"])
def test_paths_are_drawn_with_each_link_as_it_runs(api, returned):
    links = set(tables()[1][:, :3].rows())
    status, lines = search(
        api, f"MATCH p = ({{account: '007'}})-[e*2]-() RETURN {returned}, [0.1234567] AS x"
    )
    assert status["drawn"] and len(lines) > 100
    for line in lines:
        nodes, edges = [node["id"] for node in line["picture"]["nodes"]], line["picture"]["edges"]
        drawn = [(nodes[e["source"]], nodes[e["target"]], e["captions"][0][1]) for e in edges]
        assert len(drawn) == 2 and set(drawn) <= links
        assert line["picture"]["notes"] == [["x", "[0.1234567]"]]


def test_any_kind_of_value_can_be_shown(api):
    status, lines = search(
        api,
        "MATCH (a {account: '007'}) OPTIONAL MATCH p = (a)-[x]->(b {account: 'nobody'})"
        " RETURN p, x, b, [a, b] AS both, [] AS none, {k: a.opened} AS map, duration('P1D'), null",
    )
    assert texts(lines)[0][:5] == ("", "", "", "007", "[]")
    assert api.post(f"/searches/{status['id']}/export").is_success


def test_only_a_result_that_reads_labels_goes_stale(api, workspace):
    workspace.teach(["007", LONG_ID], ["a", "b"])
    for number, (pattern, is_stale) in enumerate(
        [
            ("MATCH (a) WHERE a.predicted_label = 'a'", True),
            ("MATCH (a:a) RETURN count(*)", True),
            ("MATCH (a) RETURN properties(a)", True),
            ("MATCH (a) WHERE a.amount > 500", False),
        ]
    ):
        assert not search(api, pattern)[0]["stale"]
        workspace.teach(f"r{10 + number}", "a")
        assert api.get("/searches/last").json()["stale"] == is_stale
    workspace.refit()
    assert api.get("/searches/last").json() is None


def test_matches_past_those_kept_are_counted_to_the_last_digit(api, workspace):
    pattern = "MATCH (a)-->(b)-->(c)"
    status, _ = search(api, pattern)
    assert (status["state"], status["kept"]) == ("complete", MAX_KEPT)
    assert status["count"] == str(workspace.count(pattern).value)


def test_an_unfinished_search_says_why(api):
    assert search(api, "MATCH (a)-->(b) LIMIT 5")[0]["state"] == "limit"
    assert search(api, SLOW, seconds=0.05)[0]["state"] == "timeout"
    status, _ = search(api, "MATCH (a:Person)")
    assert (status["state"], status["count"]) == ("complete", "0")
    assert "'Person'" in status["notices"][0]


def test_a_slow_search_lets_labelling_through_and_can_be_cancelled(api, workspace):
    first = api.post("/searches", json={"pattern": SLOW, "seconds": 300}).json()
    second = api.post("/searches", json={"pattern": SLOW, "seconds": 300}).json()
    assert api.get(f"/searches/{first['id']}").status_code == 404
    api.post("/searches", json={"pattern": "MATCH (a)"}, headers={"X-Tab": "other"})
    id = api.get("/labels/next").json()["id"]
    assert api.post("/labels/teach", json={"id": id, "label": "a"}).is_success
    assert workspace.row(id)["label"] == "a"
    assert api.get(f"/searches/{second['id']}").json()["state"] == "running"
    assert ended(api, api.post(f"/searches/{second['id']}/cancel").json())["state"] == "cancelled"


def test_a_mistake_comes_with_its_spot(api):
    for pattern, spot in [
        ("MATCH (a)->(b)", ">"),
        ("MATCH (a) WHERE a.owner = '😀' AND a.amont > 1", "a.amont"),
    ]:
        status, lines = search(api, pattern)
        assert (status["state"], lines) == ("failed", [])
        assert status["error"]["position"] == pattern.index(spot)


def test_every_example_runs(api, odd):
    with_links = api.get("/examples").json()
    assert "`sum paid`" in with_links[1]["pattern"]
    for example in with_links:
        assert search(api, example["pattern"])[0]["state"] == "complete", example
    Workspace.create(odd, tables()[0].drop("serial"), id="account")
    without = api.get("/examples").json()
    assert 0 < len(without) < len(with_links)
    for example in without:
        assert search(api, example["pattern"])[0]["state"] == "complete", example
