import io
import shutil

import numpy as np
import polars as pl
import pytest

from starlace import Workspace
from starlace.web.finding import find
from tests.web.oddities import IDS, LARGE, LONG_ID, MARKUP_COLUMN, OUTLIER, tables

pytestmark = pytest.mark.filterwarnings("ignore:A false-alarm rate")


def found(api, **query):
    return api.post("/rows", json={"limit": 500, **query}).json()["ids"]


def test_summary(api):
    summary = api.get("/workspace").json()
    assert (summary["rows"], summary["links"], summary["directed"]) == (300, 3600, True)
    assert (summary["names"]["id"], summary["caption"]) == ("account", "owner")
    assert {"name": MARKUP_COLUMN, "kind": "category", "description": None} in summary["columns"]


def test_a_row_has_its_values_similar_rows_and_links(api, workspace):
    links = tables()[1]
    for id in IDS[:5]:
        row = api.get("/row", params={"id": id}).json()
        assert row["id"] == row["values"][0] == id
        assert [near["id"] for near in row["similar"]] == workspace.similar(id, 8)["id"].to_list()
        leaving, arriving = row["links"]
        expected = links.filter(source=id)["target", "sum paid"].rows()
        assert [(link["id"], link["values"][0]) for link in leaving["first"]] == expected
        assert arriving["total"] == links.filter(pl.col("source") != id, target=id).height


def test_whole_numbers_that_javascript_would_round_are_text(api):
    page = api.post("/rows", json={"columns": ["account", "serial", "age"], "offset": 1, "limit": 1}).json()
    assert page["rows"] == [[LONG_ID, str(LARGE + 2), 31]]


def test_search_and_sort(api):
    rows = tables()[0]
    assert found(api, search="SOUTH") == IDS[1::3]
    assert found(api, search=" south   r10 ") == ["r10", "r100", "r103", "r106", "r109"]
    assert found(api, search="b?c=") == ["a/b?c=d&e#f"]
    assert found(api, search="250000") == [OUTLIER]
    assert found(api, search="(") == found(api, search="false") == []
    by_age = rows.sort("age", descending=True, nulls_last=True, maintain_order=True)
    assert found(api, sort="age", descending=True) == by_age["account"].to_list()


def test_an_export_has_the_rows_that_are_shown(api):
    api.post(
        "/selection", json={"generation": api.get("/version").json()["generation"], "points": [*range(30)]}
    )
    query = {"search": "south", "sort": "amount", "selected": True}
    exported = pl.read_csv(api.post("/rows/export", json=query).content, infer_schema=False)
    assert exported["account"].to_list() == found(api, **query)
    assert sorted(exported["account"]) == sorted(IDS[1:30:3])
    assert "'=1+1" in exported["owner"]
    for format, read in [("parquet", pl.read_parquet), ("jsonl", pl.read_ndjson), ("xlsx", pl.read_excel)]:
        response = api.post("/rows/export", params={"format": format}, json=query)
        assert read(io.BytesIO(response.content))["account"].to_list() == found(api, **query)


def test_search_ignores_accents_and_reads_booleans_and_quoted_phrases():
    cities = ["São Paulo", "Sa\u0303o Tomé", "Łódź", "Paulo Sao", "MÜNCHEN Straße", None]
    frame = pl.DataFrame({"id": range(6), "city": cities, "open": [True, False, None, True, False, False]})
    for search, rows in {
        "sao paulo": [0, 3],
        '"SÃO paulo"': [0],
        "são tome": [1],
        "lodz": [2],
        "munchen strasse": [4],
        "true": [0, 3],
        "No sao": [1],
    }.items():
        assert find(frame, "id", search).to_list() == rows, search


def test_search_by_meaning_keeps_to_the_selection(api, odd):
    texts = [
        f"I have {what} my {thing} again today" for what in ("lost", "sold") for thing in ("card", "bike")
    ]
    table = pl.DataFrame({"note": [f"{text}, case {n}" for n, text in enumerate(texts * 10)]})
    workspace = Workspace.create(odd, table, kinds={"note": "text"}, text_model="words")
    query = {"search": "lost cards", "by_meaning": True}
    nearest = workspace.search_text("lost cards", 100)
    page = api.post("/rows", json=query).json()
    assert page["ids"] == nearest["id"].cast(str).to_list()
    assert page["distances"] == nearest["distance"].to_list()
    api.post("/selection", json={"ids": ["2", "4"]})
    assert found(api, **query, selected=True) == ["4", "2"]


def test_a_selection_belongs_to_its_tab_and_follows_its_rows(api, odd):
    table = pl.DataFrame({"x": np.random.default_rng(0).normal(size=12)})
    workspace = Workspace.create(odd, table[:10])
    api.post("/selection", json={"ids": ["1", "8", "no such"], "title": "by hand"})
    assert api.get("/selection", headers={"X-Tab": "other"}).json() is None
    workspace.append(table[10:])
    kept = {"title": "by hand", "count": 2, "labelled": 0, "lost": 0, "points": [1, 8]}
    assert api.get("/selection").json() == kept
    Workspace.create(odd, table[[0, 1, 3, 4, 5, 6, 7, 8, 9, 10, 11, 2]])  # 8 is now another row's number
    assert api.get("/selection").json() == {**kept, "count": 1, "lost": 1, "points": [1]}


def test_csv_has_the_mark_that_excel_needs(api):
    assert api.post("/rows/export", json={}).content.startswith(b"\xef\xbb\xbfaccount,")


def test_anomalies_come_ranked_and_explained(api, workspace):
    ranked = api.get("/anomalies", params={"top": 10}).json()["items"]
    assert [(a["id"], a["score"], a["rule"], a["flagged"]) for a in ranked] == workspace.anomalies(10).rows()
    for rank, anomaly in enumerate(ranked, 1):
        reason = api.get("/anomalies/explanation", params={"id": anomaly["id"]}).json()
        assert (reason["rank"], reason["rule"]) == (rank, anomaly["rule"])
        assert [h["column"] for h in reason["histograms"]] == list(
            workspace.explain([anomaly["id"]])[0].columns
        )
    (histogram,) = api.get("/anomalies/explanation", params={"id": OUTLIER}).json()["histograms"]
    assert (histogram["column"], histogram["value"], histogram["bins"]["row_at"]) == ("amount", 250_000, 1)
    assert sum(histogram["bins"]["counts"]) == 300


def test_every_column_colours_the_map(api, workspace):
    assert api.get("/map/points").json()["ids"] == IDS
    for column in workspace.columns:
        assert len(api.get("/map/colors", params={"column": column}).json()["codes"]) == 300
    regions = api.get("/map/colors", params={"column": MARKUP_COLUMN}).json()
    assert [regions["categories"][code] for code in regions["codes"]] == tables()[0][MARKUP_COLUMN].to_list()
    workspace.teach(["007", LONG_ID], ["z", "a"])
    predicted = api.get("/map/colors", params={"column": "predicted_label"}).json()
    assert (predicted["categories"], predicted["labelled"], predicted["codes"][:2]) == (
        ["z", "a"],
        [0, 1],
        [0, 1],
    )


@pytest.mark.parametrize("deleted", [False, True])
def test_the_map_follows_a_rebuild_and_what_was_shown_before_is_refused(api, odd, deleted):
    old = api.get("/map/points").json()["generation"]
    if deleted:
        shutil.rmtree(odd)
    new, _ = Workspace.create(odd, tables()[0].head(10).drop("serial"), id="account").version
    assert api.get("/map/points").json() == {"generation": new, "rows": 10, "ids": IDS[:10]}
    while (positions := api.get("/map/positions").json())["progress"] < 1:
        assert positions["error"] is None
    assert len(np.unique(np.reshape(positions["xy"], (10, 2)), axis=0)) == 10
    assert api.post("/selection", json={"generation": old, "points": [0]}).status_code == 409
    assert api.post("/labels/teach", json={"id": "007", "label": "a", "generation": old}).status_code == 409
    api.post("/selection", json={"generation": new, "points": [1]})
    exported = api.post("/map/export", json={"selected": True})
    assert pl.read_csv(exported.content, infer_schema=False)["account", "map_x"].drop_nulls()[0, 0] == LONG_ID


def test_mistakes_get_a_message(api):
    for response, status, words in [
        (api.get("/row", params={"id": "7"}), 400, "No row has the id '7'"),
        (api.get("/map/colors", params={"column": "amont"}), 400, "Did you mean 'amount'"),
        (api.post("/rows", json={"sort": "nothing"}), 400, "no column 'nothing'"),
        (api.post("/rows", json={"limit": 10**6}), 422, "limit"),
        (api.post("/labels/teach", json={"id": "007", "label": " "}), 400, "label"),
        (api.get("/searches/99"), 404, "Run it again"),
    ]:
        assert (response.status_code, words in response.json()["message"]) == (status, True), response.text


def test_a_full_disk_is_never_taken_for_a_saved_label(api, monkeypatch):
    def fail(*arguments, **options):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Workspace, "teach", fail)
    response = api.post("/labels/teach", json={"id": "007", "label": "a"})
    assert response.status_code == 500
    assert "No space left" in response.json()["message"]


@pytest.mark.parametrize("rows", [1, 12])
def test_every_route_answers_for_a_few_bare_vectors(api, odd, rows):
    Workspace.create(odd, np.random.default_rng(0).normal(size=(rows, 5)).astype(np.float32))
    for path in [
        "/workspace",
        "/row?id=0",
        "/anomalies",
        "/anomalies/explanation?id=0",
        "/anomalies/groups",
        "/duplicates",
        "/examples",
        "/labels/next",
    ]:
        assert api.get(path).status_code == 200, path
    assert api.post("/rows", json={"search": "0"}).json()["ids"][0] == "0"
    assert api.get("/map/colors", params={"column": "vector"}).status_code == 400
    while (positions := api.get("/map/positions").json())["progress"] < 1:
        assert positions["error"] is None
