import numpy as np
import polars as pl
import pytest

from starlace import InputError, Workspace
from starlace.tables import Encoder
from tests.workspace.data import ODD, animals, chases, given, kind_of


def test_similar_rows_are_the_nearest_others(plain):
    vectors = Encoder.fit(animals().drop("name")).transform(animals())
    distances = np.linalg.norm(vectors[:, None] - vectors, axis=2)
    found = plain.similar("r004", 5)
    assert found["id"].to_list() == [f"r{row:03}" for row in distances[4].argsort()[1:6]]
    np.testing.assert_allclose(found["distance"], np.sort(distances[4])[1:6], rtol=1e-4)
    assert plain.similar("r004", 1000).height == 149
    np.testing.assert_allclose(
        plain.neighbor_graph().data.reshape(150, 12), np.sort(distances)[:, 1:13], rtol=1e-4
    )


def test_a_filter_tests_any_column(plain):
    plain.teach(["r000", "r001", "r002"], ["cat", "dog", "fox"])
    everyone = plain.similar("r000", 149)
    foxes = everyone.filter(pl.Series([kind_of(id) == "fox" for id in everyone["id"]])).head(4)
    for where in ("home = 'wood'", "predicted_label = 'fox' AND x < 99", pl.col("home") == "wood"):
        assert plain.similar("r000", 4, where).equals(foxes)
    assert plain.similar("r000", where="x > 1000").is_empty()
    assert {kind_of(id) for id in plain.anomalies(5, "home = 'wood'")["id"]} == {"fox"}


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("hom = 'x'", "Did you mean 'home'"),
        ("x +", "Cannot use"),
        ("x + 1", "true or false"),
        ("home > 3", "Cannot use"),
    ],
)
def test_a_bad_filter_is_explained(plain, where, message):
    with pytest.raises(InputError, match=message):
        plain.similar("r000", where=where)


def test_an_unknown_id_is_explained(plain):
    with pytest.raises(InputError, match=r"No row has the id 'R1'.*look like 'r000'"):
        plain.similar("R1")


def test_anomalies_come_worst_first_with_true_rules(plain):
    found = plain.anomalies(5)
    assert found["score"].is_sorted(descending=True)
    assert (found["id"][0], found["flagged"][0]) == (ODD, True)
    (rule,) = plain.explain([ODD])
    assert str(rule) == found["rule"][0]
    assert animals().filter(rule.to_polars())["name"].to_list() == [ODD]
    assert set(plain.anomalies(None)["id"]) == set(plain.frame().filter("anomaly_flag")["name"])


def test_near_copies_are_grouped_by_their_own_columns_whatever_their_links(tmp_path):
    table = animals()
    copies = pl.concat([table[3]] * 30 + [table[5].with_columns(pl.col("x") + 0.001)])
    table = pl.concat([table, copies.with_columns(name=pl.Series([f"c{n}" for n in range(31)]))])
    workspace = Workspace.create(tmp_path, table, chases(), "name")
    groups = [set(group["id"]) for group in workspace.duplicates().partition_by("group")]
    assert groups[0] == {"r003", *(f"c{n}" for n in range(30))}
    assert {"r005", "c30"} in groups
    assert sum(map(len, groups)) < 45
    assert set(workspace.duplicates(0)["id"]) == groups[0]


def test_new_rows_are_scored_and_nothing_is_stored(plain):
    plain.teach(["r000", "r001", "r002"], ["cat", "dog", "fox"])
    before = plain.version
    new = animals(6, seed=5, first=300).with_columns(weight=pl.Series([50, 50, 50, 50, 50, 5000]))
    scored = plain.score(new)
    assert scored["predicted_label"][:5].to_list() == [kind_of(id) for id in new["name"][:5]]
    assert [kind_of(id) for id in scored["nearest"][:5]] == [kind_of(id) for id in new["name"][:5]]
    assert scored["flagged"][5] and "weight >" in scored["rule"][5]
    assert plain.score(new.drop("name")).drop("id").equals(scored.drop("id"))
    assert plain.version == before


def test_known_rows_score_as_they_did_at_the_build(linked):
    scored = linked.score(animals().reverse())
    assert scored["score"].reverse().to_list() == linked.frame()["anomaly_score"].to_list()
    assert scored["nearest"].to_list() == scored["id"].to_list()


def test_a_trial_scores_rows_as_an_append_would(linked):
    new = animals(2, first=300)
    with pytest.warns(UserWarning, match="without edges"):
        scored = linked.score(pl.concat([new, animals()[:1], new]))
        linked.append(new)
    stored = linked.frame("anomaly_score", ["r300", "r301", "r000", "r300", "r301"])
    assert scored["score"].to_list() == stored.to_series().to_list()


def test_appended_rows_use_the_old_models_and_keep_the_labels(plain):
    plain.teach(["r000", "r001", "r002"], ["cat", "dog", "fox"])
    new = animals(9, seed=5, first=300)
    before, scored = plain.frame(), plain.score(new)
    reader = Workspace.open(plain.path)
    plain.append(new)
    after = reader.frame()
    assert after["anomaly_score"].to_list() == [*before["anomaly_score"], *scored["score"]]
    assert after["predicted_label"][150:].to_list() == [kind_of(id) for id in new["name"]]
    assert "r300" in reader.similar(scored["nearest"][0], 20)["id"]
    assert len(given(reader)) == 3


def test_appended_edges_change_their_ends_and_a_refit_equals_a_fresh_build(linked, tmp_path):
    new = animals(3, seed=5, first=300)
    edges = pl.DataFrame(
        {"source": "r010", "target": ["r300", "r301"], "minutes": [5e4, 0.5], "type": "hunt"}
    )
    trial = linked.score(edges=edges.with_columns(target=pl.lit("r011")))
    assert trial["id"].to_list() == ["r010", "r011"] and trial["flagged"].all()
    linked.append(new, edges)
    assert linked.row("r010")["out_max_minutes"] == 5e4
    assert linked.row("r010")["anomaly_flag"]
    graph, ids = linked.neighbor_graph(), linked.frame()["name"]
    for row in (10, 11, 151):
        assert set(ids[graph[row].indices]) == set(linked.similar(ids[row], 12)["id"])
    linked.refit()
    all_edges = pl.concat([chases(), edges], how="vertical_relaxed")
    fresh = Workspace.create(tmp_path / "fresh", pl.concat([animals(), new]), all_edges, "name")
    assert linked.frame().equals(fresh.frame())


def test_a_workspace_of_edges_grows_by_edges(tmp_path):
    workspace = Workspace.create(tmp_path, edges=chases())
    size = len(workspace)
    workspace.append(edges=chases().head(1).with_columns(target=pl.lit("new")))
    assert (len(workspace), workspace.row("new")["in_degree"]) == (size + 1, 1)


def test_appended_rows_may_lack_the_label_column(tmp_path):
    workspace = Workspace.create(tmp_path, animals().drop("name"), label="home")
    workspace.append(animals(2, first=300).drop("name", "home"))
    assert workspace.frame(["id", "label", "predicted_label"]).rows()[-2:] == [
        (150, None, "house"),
        (151, None, "yard"),
    ]


@pytest.mark.parametrize(
    ("table", "edges", "message"),
    [
        (animals(3), None, "3 of the new rows have ids.*'r000'"),
        (animals(3, first=300).drop("x"), None, "no column .x."),
        (animals(3, first=300).drop("name"), None, "need ids"),
        (pl.concat([animals(1, first=300)] * 2), None, "both have 'r300'"),
        (None, chases(), "without edges"),
        (None, None, "nothing to add"),
    ],
)
def test_a_bad_append_changes_nothing(plain, table, edges, message):
    before = plain.version
    with pytest.raises(InputError, match=message):
        plain.append(table, edges)
    assert (plain.version, len(plain)) == (before, 150)


def test_a_cached_array_lasts_until_the_rows_change(plain):
    assert plain.cached("layout", lambda: np.arange(3)).tolist() == [0, 1, 2]
    assert Workspace.open(plain.path).cached("layout", lambda: np.arange(9)).tolist() == [0, 1, 2]
    plain.append(animals(1, first=300))
    assert plain.cached("layout", lambda: np.arange(2)).tolist() == [0, 1]
