import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from starlace import Workspace
from tests.workspace.data import ODD, animals, chases, given


def objects(starlace, *arguments):
    return json.loads(starlace(*arguments, "--format", "json")[0])


def test_from_files_to_an_export(starlace):
    animals().write_csv("animals.csv")
    chases().write_csv("chases.csv")
    animals(3, first=300).write_csv("new.csv", separator=";", decimal_comma=True)
    decided = objects(
        starlace, "build", "animals.csv", "--edges", "chases.csv", "--out", "zoo", "--ignore", "y"
    )
    uses = {line["column"]: (line["kind"], line["use"]) for line in decided}
    assert uses["name"] == ("id", "the id") and uses["home"] == ("category", "feature")
    assert uses["y"] == ("number", "kept, not a feature") and uses["out_degree"] == ("number", "link feature")
    workspace = Workspace.open("zoo")
    similar = objects(starlace, "similar", "zoo", "r000", "-k", 3)
    assert [list(line) for line in similar] == [["id", "distance"]] * 3
    assert [line["id"] for line in similar] == workspace.similar("r000", 3)["id"].to_list()
    filtered = objects(starlace, "similar", "zoo", "r000", "--where", "home = 'wood'", "--show", "home")
    assert {line["home"] for line in filtered} == {"wood"}
    worst = objects(starlace, "anomalies", "zoo", "--top", 2)
    assert [list(line) for line in worst] == [["id", "score", "rule"]] * 2 and worst[0]["id"] == ODD
    assert [line["id"] for line in objects(starlace, "score", "zoo", "new.csv")] == ["r300", "r301", "r302"]
    assert objects(starlace, "duplicates", "zoo", "--within", 0) == []
    assert "153 rows, 500 links" in starlace("append", "zoo", "new.csv")[1]
    assert "153 rows, 500 links" in starlace("build", "zoo")[1]
    starlace("export", "zoo", "all.parquet")
    assert pl.read_parquet("all.parquet").equals(workspace.frame())


@pytest.mark.parametrize("suffix", ["npy", "fvecs", "bvecs", "parquet"])
def test_vector_files(starlace, suffix):
    vectors = np.random.default_rng(0).integers(256, size=(105, 8))
    for name, part in [("rows", vectors[:100]), ("queries", vectors[100:])]:
        path = f"{name}.{suffix}"
        if suffix == "npy":
            np.save(path, part)
        elif suffix == "parquet":
            pl.DataFrame({f"{name}_embedding": part.astype(float).tolist()}).write_parquet(path)
        else:
            values = part.astype("<f4" if suffix == "fvecs" else "u1").view("u1")
            np.hstack([np.full((len(part), 1), 8, "<i4").view("u1"), values]).tofile(path)
    starlace("build", f"rows.{suffix}", "--out", "index")
    found = objects(starlace, "similar", "index", "--queries", f"queries.{suffix}", "-k", 1)
    distances = np.linalg.norm(vectors[100:, None] - vectors[:100], axis=2)
    assert [(line["query"], line["id"]) for line in found] == list(enumerate(distances.argmin(axis=1)))
    assert [line["distance"] for line in found] == pytest.approx(distances.min(axis=1), rel=1e-5)


def test_match_on_a_workspace_and_on_graph_files(starlace, linked, tmp_path):
    cycle = "MATCH (a)-->(b)-->(c)-->(a)"
    total = linked.count(cycle).value
    chases().write_csv("chases.csv")
    (tmp_path / "cycle.cypher").write_text(cycle)
    (tmp_path / "cycle.csv").write_text("source,target\na,b\nb,c\nc,a\n")
    for data in ("linked", "chases.csv"):
        for pattern in (cycle, "cycle.cypher", "cycle.csv"):
            assert starlace("match", data, pattern, "--count")[0] == f"{total}\n"
        assert len(objects(starlace, "match", data, cycle)) == total
    assert starlace("match", "linked", cycle, "--count", "--method", "ssmgnn")[0] == f"{total}\n"
    assert objects(starlace, "match", "linked", cycle, "--count", "--mappings") == [
        {"count": 3 * total, "complete": True}
    ]
    out, err = starlace("match", "linked", cycle, "--count", "--limit", 2)
    assert out == "at least 2\n" and "may be more" in err
    (tmp_path / "data.graph").write_text("t 3 3\nv 0 1 2\nv 1 1 2\nv 2 2 2\ne 0 1\ne 1 2\ne 0 2\n")
    (tmp_path / "query.graph").write_text("t 2 1\nv 0 1 1\nv 1 2 1\ne 0 1\n")
    assert starlace("match", "data.graph", "query.graph", "--count")[0] == "2\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["frobnicate"], "No such command"),
        (["similar", "plain", "r000", "-k", "0"], "-k"),
        (["similar", "plain"], "either the id"),
        (["similar", "plain", "\x1b[2J\udcff"], "No row has the id"),
        (["anomalies", "nowhere"], "no workspace at nowhere"),
        (["build", "missing.csv", "--out", "new"], "missing.csv"),
        (["build", "missing.csv"], "--out"),
        (["build", "missing.csv", "--out", "."], "not a workspace"),
        (["build", "missing.csv", "--out", "new", "--kind", "x=colour"], "COLUMN=KIND"),
        (["build", "plain", "--ignore", "x"], "refitted in place"),
        (["match", "plain", "MATCH (a)-->"], "^"),
        (["match", "plain", "query.graph"], "neither a file nor a pattern"),
        (["export", "plain", "nowhere/all.csv"], "nowhere/all.csv"),
        (["export", "plain", "all.doc"], ".parquet"),
        (["export", "plain", "plain/generation-1/rows.parquet"], "part of the workspace"),
        (["labels", "plain", "--export", "plain/starlace.json"], "part of the workspace"),
    ],
)
def test_a_mistake_gets_one_message_and_status_2(starlace, plain, arguments, message):
    out, err = starlace(*arguments, status=2)
    assert out == "" and err.startswith("Error: ") and message in err and "\x1b" not in err


def test_labels_out_and_in(starlace, plain, linked, tmp_path):
    plain.teach(["r000", "r001"], ["=cmd()", "dog"])
    starlace("labels", "plain", "--export", "labels.csv")
    assert "'=cmd()" in (tmp_path / "labels.csv").read_text()
    assert "2 new or changed labels" in starlace("labels", "linked", "--import", "labels.csv")[1]
    assert given(linked) == given(plain)
    assert [line["step"] for line in objects(starlace, "labels", "linked", "--history")] == [1, 1]
    assert "nothing to undo" in starlace("label", "linked", typed="u\n")[0]
    assert given(linked) == given(plain)
    starlace("labels", "linked", "--undo")
    assert given(linked) == {}


def test_air_routes(starlace, shared_data):
    folder = shared_data / "linked" / "air_routes"
    starlace(
        "build", folder / "airports.csv", "--edges", folder / "routes.csv", "--id", "code", "--out", "air"
    )
    hubs = objects(starlace, "similar", "air", "SIN", "--show", "out_degree")
    assert np.median([line["out_degree"] for line in hubs]) > 100
    columns = Workspace.open("air").columns
    assert all(
        any(name in line["rule"] for name in columns) for line in objects(starlace, "anomalies", "air")
    )
    starlace("label", "air", typed="hub\n")
    assert [line["label"] for line in objects(starlace, "labels", "air")] == ["hub"]
    far = "MATCH (a)-[x]->(b)-[y]->(c)-[z]->(a) WHERE x.miles > 7000 AND y.miles > 7000 AND z.miles > 7000"
    assert starlace("match", "air", far, "--count")[0] == "48\n"


def test_match_answers_queries(starlace, linked):
    Path("pay.csv").write_text("source,target,amount\n007,bob,5\n007,bob,7\nbob,007,1\n")
    text = "MATCH (a {id: $who})-[x]->(b) WHERE x.amount > $least RETURN b, collect(x.amount) AS all"
    given = ["--param", "who=007", "--param", "least=1"]
    (row,) = objects(starlace, "match", "pay.csv", text, *given)
    assert (row["b"], sorted(row["all"])) == ("bob", [5, 7])
    nested = "MATCH p = ({id: 'bob'})-->() RETURN p, range(1, 4) AS n, duration('PT1H') AS t"
    assert "{nodes: [bob, 007], edges: [2]}  [1, 2, 3, 4]" in starlace("match", "pay.csv", nested)[0]
    assert "bob" in starlace("match", "pay.csv", nested, "--format", "csv")[0]
    ring = "MATCH (a)-->(b)-->(c)-->(a)"
    occurrences = linked.count(ring).value
    for options, rows in [([], 3 * occurrences), (["--unique"], occurrences)]:
        text = "MATCH (a)-->(b)-->(c)-->(a) RETURN DISTINCT a, b, c"
        text = text if options else text.replace("RETURN", "WHERE a <> b <> c <> a RETURN")
        assert starlace("match", "linked", text, "--count", *options)[0] == f"{rows}\n"
