import polars as pl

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


def search(api, pattern, **options):
    status = ended(api, api.post("/searches", json={"pattern": pattern, "seconds": 300, **options}).json())
    return status, api.get(f"/searches/{status['id']}/matches", params={"limit": 500}).json()


def test_a_match_has_what_its_drawing_needs(api):
    status, matches = search(api, f"MATCH (a {{account: '{LONG_ID}'}})-[x]->() WHERE x.`sum paid` > 300")
    links = tables()[1].filter(pl.col("sum paid") > 300, pl.col("target") != LONG_ID, source=LONG_ID)
    assert (status["state"], status["count"]) == ("complete", str(links["target"].n_unique()))
    (first, second), (edge,) = status["drawing"]["nodes"], status["drawing"]["edges"]
    assert (first["name"], second["name"], edge["directed"]) == ("a", None, True)
    places = [first["place"], second["place"], edge["captions"][0]["place"]]
    drawn = {tuple(row[place] for place in places) for row in matches["rows"]}
    assert len(drawn) == status["kept"] > 0
    assert drawn <= set(links[:, :3].rows())


def test_return_decides_the_columns(api, workspace):
    pattern = "MATCH (a {account: '007'})-->(b) RETURN a.owner, b.amount AS b"
    status, matches = search(api, pattern)
    assert (matches["columns"], status["drawing"]["whole"]) == (["a.owner", "b"], True)
    assert {row[status["drawing"]["nodes"][0]["place"]] for row in matches["rows"]} == {"007"}
    exported = pl.read_csv(api.post(f"/searches/{status['id']}/export").content)
    assert sorted(exported.rows()) == sorted(workspace.match(pattern).frame().rows())
    for pattern in ("MATCH (a)-->(b)-->(a) RETURN DISTINCT a", "MATCH (a)-->(b) RETURN count(*)"):
        status, matches = search(api, pattern)
        assert (status["state"], status["drawing"]["whole"]) == ("complete", False)
        assert sorted(map(tuple, matches["rows"])) == sorted(workspace.match(pattern).frame().rows())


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
    assert ended(api, first)["state"] == "cancelled"
    id = api.get("/labels/next").json()["id"]
    assert api.post("/labels/teach", json={"id": id, "label": "a"}).status_code == 204
    assert workspace.row(id)["label"] == "a"
    assert api.get(f"/searches/{second['id']}").json()["state"] == "running"
    assert ended(api, api.post(f"/searches/{second['id']}/cancel").json())["state"] == "cancelled"


def test_a_mistake_comes_with_its_spot(api):
    for pattern, spot in [
        ("MATCH (a)->(b)", ">"),
        ("MATCH (a) WHERE a.owner = '😀' AND a.amont > 1", "a.amont"),
    ]:
        status, matches = search(api, pattern)
        assert (status["state"], matches["rows"]) == ("failed", [])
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
