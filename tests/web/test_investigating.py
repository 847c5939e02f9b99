"""Groups, links, entities, the graph, duplicates and saved queries."""

import json
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from starlace import InputError, Workspace
from starlace.anomalies import Detector
from starlace.web.histograms import histograms
from tests.web.oddities import LONG_ID, SCRIPT, payments, tables


def selected(api):
    return set(api.post("/rows", json={"selected": True, "limit": 500}).json()["ids"])


def test_groups_and_links_are_those_of_the_workspace(api, workspace):
    groups = workspace.anomaly_groups()
    listed = api.get("/anomalies/groups").json()["items"]
    assert [(one["size"], one["rule"]) for one in listed] == groups["size", "rule"].rows()
    assert [one["id"] for one in api.get("/anomalies/groups/1").json()["members"]] == list(groups["ids"][0])
    api.post("/anomalies/groups/1/select")
    assert selected(api) == set(groups["ids"][0])
    assert pl.read_csv(api.post("/anomalies/groups/export").content).height == groups["size"].sum()
    assert api.get(f"/anomalies/groups/{10**30}").status_code == 404
    links = api.get("/anomalies/links", params={"top": 5}).json()["items"]
    assert [
        (one["source"]["id"], one["target"]["id"], one["values"][0][1], one["rule"]) for one in links
    ] == workspace.link_anomalies(5)["source", "target", "sum paid", "rule"].rows()


def test_a_part_of_a_date_has_its_own_histogram():
    random = np.random.default_rng(0)
    days, hours = random.integers(0, 300, 2000).tolist(), [*random.integers(9, 17, 1999).tolist(), 3]
    frame = pl.DataFrame(
        {"at": [datetime(2024, 1, 1) + timedelta(d, hours=h) for d, h in zip(days, hours, strict=True)]}
    )
    (rule,) = Detector(random_state=0).fit(frame).explain(frame.tail(1))
    (drawn,) = histograms(frame, 1999, rule)
    assert (drawn.column, drawn.value) == ("hour of at", 3)
    assert drawn.bins.rule_span[0] <= drawn.bins.row_at < drawn.bins.rule_span[1] < 0.5


def test_the_graph_has_every_link_of_an_opened_row(api):
    links = tables()[1]
    openings = [{"id": "007", "count": 5}]
    for _ in range(3):
        graph = api.post("/graph", json={"openings": openings}).json()
        ids, opened = [node["id"] for node in graph["nodes"]], [one["id"] for one in openings]
        drawn = []
        for tie in graph["ties"]:
            ends = ids[tie["first"]], ids[tie["second"]]
            drawn += [ends] * tie["forward"] + [ends[::-1]] * tie["backward"]
        pairs = links["source", "target"].rows()
        assert sorted(drawn) == sorted(pair for pair in pairs if {*pair} <= {*ids} and {*pair} & {*opened})
        around = {end for pair in pairs if "007" in pair for end in pair}
        assert graph["nodes"][0]["hidden"] == len(around - {*ids})
        openings.append({"id": ids[-1], "count": 100})
    rest = api.get("/links", params={"id": "007", "direction": "out", "offset": 4}).json()
    assert [link["id"] for link in rest] == links.filter(source="007")["target"][4:].to_list()


def test_entities_of_a_log(api, odd):
    log = payments()
    workspace, own = Workspace.create(odd, log, id="payment", discard_appended=True), log.filter(card="c7")
    ranked = api.get("/entities", params={"kind": "card"}).json()
    assert [one["id"] for one in ranked["items"]] == workspace.entities("card")["id"].to_list()
    card = {"kind": "card", "id": "c7"}
    entity = api.get("/entity", params=card).json()
    assert (entity["events"], entity["total"]) == (own.height, pytest.approx(own["amount"].sum()))
    marks = sorted(entity["marks"], key=lambda mark: mark["x"])
    assert [(int(mark["id"]), mark["value"]) for mark in marks] == own["payment", "amount"].rows()
    assert api.get("/entity/events", params=card).json()["ids"] == [mark["id"] for mark in marks]

    # Shops are numbered like the payments, and shop 3 is not payment 3.
    shop = {"kind": "shop_id", "id": str(log["shop_id"][3])}
    assert {**shop, "column": "shop_id"} in api.get("/row", params={"id": 3}).json()["entities"]
    graph = api.post("/graph", json={"openings": [{"id": "3", "count": 9}, {**shop, "count": 500}]}).json()
    expected = log.filter(shop_id=int(shop["id"]))["payment"].cast(str)
    assert {node["id"] for node in graph["nodes"] if node["row"]} == set(expected)
    pattern = "MATCH p = (a {payment: 3})-[:shop_id]->(s) RETURN p, s"
    status = api.post("/searches", json={"pattern": pattern}).json()
    while status["state"] == "running":
        status = api.get("/searches/last").json()
    ((path, end),) = [line["cells"] for line in api.get(f"/searches/{status['id']}/matches").json()]
    assert (path["parts"], end["parts"]) == ([{"kind": None, "id": "3"}, " → ", shop], [shop])
    api.post(f"/searches/{status['id']}/select")
    assert selected(api) == {"3"}

    reason = api.get("/anomalies/explanation", params={"id": log.height - 1}).json()
    (rule,) = workspace.explain(log.height - 1)
    assert reason["statements"] and reason["matches"] == workspace.frame().filter(rule.to_polars()).height


def test_duplicates_come_side_by_side(api, odd):
    rows = tables()[0].drop("serial")
    copies = pl.concat([rows[7]] * 6).with_columns(account=pl.format("copy {}", pl.int_range(6)))
    workspace = Workspace.create(odd, pl.concat([rows, copies]), id="account")
    expected = workspace.duplicates()
    assert api.get("/duplicates").json()["marked"] == expected.height
    pages = [api.get("/duplicates/1", params={"offset": offset}).json() for offset in (0, 4)]
    assert [[one["id"] for one in page["records"]] for page in pages] == [
        ["r7", "copy 0", "copy 1", "copy 2", "copy 3"],
        ["r7", "copy 4", "copy 5"],
    ]
    assert {one["name"]: one["values"] for one in pages[1]["columns"]}["amount"] == [rows["amount"][7]] * 3
    exported = pl.read_csv(api.post("/duplicates/export").content)
    assert exported["group", "account"].rows() == expected["group", "id"].rows()


def test_saved_queries_outlast_a_rebuild_and_are_never_overwritten_unasked(api, odd, workspace):
    query = {"name": SCRIPT, "pattern": f"MATCH (a {{account: '{LONG_ID}'}}) // é", "induced": True}
    assert api.post("/queries", json=query).is_success
    workspace.refit()
    assert api.get("/queries").json() == [query]
    for name, text in [(SCRIPT, "MATCH (b)"), (" ", "MATCH (b)"), ("unfinished", "MATCH (")]:
        with pytest.raises(InputError):
            workspace.save_query(name, text)
    with pytest.raises(InputError, match="part of the workspace"):
        workspace.export(odd / "queries.json")
    workspace.save_query(SCRIPT, "MATCH (b)", replace=True)
    assert workspace.saved_queries() == {SCRIPT: ("MATCH (b)", False)}
    api.post("/queries/delete", json={"name": SCRIPT})
    assert workspace.saved_queries() == {}


def test_the_file_of_saved_queries(odd, workspace):
    stored = {"queries_format": 1, "queries": [{"name": "all", "text": "MATCH (a)", "induced": False}]}
    (odd / "queries.json").write_text(json.dumps(stored))
    assert workspace.saved_queries() == {"all": ("MATCH (a)", False)}
    for text, message in [(json.dumps(stored | {"queries_format": 2}), "Upgrade"), ("[", "damaged")]:
        (odd / "queries.json").write_text(text)
        with pytest.raises(InputError, match=message):
            workspace.save_query("other", "MATCH (b)")
        assert (odd / "queries.json").read_text() == text
