import numpy as np
import polars as pl
import pytest

from starlace import InputError, Workspace
from starlace.errors import DamagedFileError
from tests.workspace.data import ODD, animals, chases, given, kind_of


def test_the_id_is_found_by_the_edges_and_link_features_have_readable_names(tmp_path):
    table = animals().insert_column(0, pl.Series("id", [f"u{number}" for number in range(150)]))
    workspace = Workspace.create(tmp_path, table, chases())
    assert workspace.names.id == "name"
    out = chases().filter(source="r003")
    row = workspace.row("r003")
    assert (row["out_degree"], row["out_sum_minutes"]) == (out.height, out["minutes"].sum())
    assert workspace.links().equals(chases())
    assert workspace.links("r003").equals(
        chases().filter((pl.col("source") == "r003") | (pl.col("target") == "r003"))
    )


def test_ids_labels_and_ignored_columns_change_no_answer(plain, tmp_path):
    rng = np.random.default_rng(0)
    extra = {"Label": rng.integers(3, size=150), "noise": rng.normal(size=150), "index": np.arange(150)}
    workspace = Workspace.create(tmp_path / "more", animals().hstack(pl.DataFrame(extra)), ignore=["NOISE"])
    assert workspace.similar("r000").equals(plain.similar("r000"))
    assert workspace.anomalies().equals(plain.anomalies())
    assert list(given(workspace).values()) == [str(label) for label in extra["Label"]]
    assert workspace.frame("noise").to_series().to_list() == extra["noise"].tolist()


def test_the_users_columns_keep_their_names(tmp_path):
    clashing = {"id": "same", "confidence": 0.5, "Out_Degree": 3, "label": "x", "^x.*$": 2, "*": 4}
    table = animals().hstack([pl.Series(name, [value] * 150) for name, value in clashing.items()])
    workspace = Workspace.create(tmp_path, table, chases(), "name", label="home")
    row = workspace.row("r000")
    assert list(row.values())[5:11] == list(clashing.values())
    assert list(row)[5:9] == list(clashing)[:4]
    assert (row["starlace_label"], row["predicted_label"]) == ("house", "house")
    assert row["starlace_out_degree"] == chases().filter(source="r000").height
    assert workspace.names.confidence == "starlace_confidence"
    assert workspace.count("MATCH (a) WHERE a.confidence = 0.5 AND a.starlace_label = 'house'").value == 50


def test_an_edge_file_alone_is_enough(tmp_path):
    with pytest.warns(UserWarning, match="none is flagged"):
        workspace = Workspace.create(tmp_path, edges=chases(60), directed=False)
    assert sorted(workspace.frame("id").to_series()) == [f"r{number:03}" for number in range(60)]
    assert workspace.frame("degree").to_series().sum() == 1000
    assert workspace.similar("r001", 3).height == 3


def test_edges_with_unknown_ids_are_counted(tmp_path):
    edges = chases(160)
    lost = edges.filter((pl.col("source") >= "r150") | (pl.col("target") >= "r150")).height
    with pytest.warns(UserWarning, match=f"Left out {lost} of 500 edges.*names 'r15"):
        assert Workspace.create(tmp_path, animals(), edges, "name").link_count == 500 - lost


@pytest.mark.filterwarnings("ignore:A false-alarm rate")
@pytest.mark.parametrize("size", [1, 2, 5])
@pytest.mark.parametrize("columns", [["x", "home"], ["constant"]])
def test_tiny_tables_answer_everything(tmp_path, size, columns):
    workspace = Workspace.create(
        tmp_path, animals(size).with_columns(constant=1)[["name", *columns]], id="name"
    )
    assert workspace.similar("r000").height == size - 1
    assert workspace.anomalies()["flagged"].to_list() == [False] * size
    assert workspace.count("MATCH (a)-[:SIMILAR]->(b)").value == size * (size - 1)
    assert workspace.duplicates(0).height == (size if columns == ["constant"] and size > 1 else 0)
    workspace.teach(workspace.suggest(), "only")
    assert workspace.frame()["predicted_label"].to_list() == ["only"] * size


def test_a_table_of_text_alone(tmp_path):
    topics = ["my card was charged twice for order", "the parcel came late and wet on day"]
    table = pl.DataFrame({"review": [f"{topics[number % 2]} {number}" for number in range(120)]})
    workspace = Workspace.create(tmp_path, table)
    assert all(row % 2 for row in workspace.similar(1)["id"])
    assert workspace.anomalies(3)["rule"].str.contains(r"^review is [\d.]+ times the usual distance").all()


@pytest.mark.parametrize("metric", ["l2", "cosine", "ip"])
def test_vectors_are_used_as_they_are(tmp_path, metric):
    vectors = np.random.default_rng(0).normal(2, 3, (124, 6)).astype(np.float32)
    rows, queries = vectors[:120], vectors[120:]
    workspace = Workspace.create(tmp_path, rows, metric=metric)
    lengths = np.linalg.norm(vectors, axis=1)
    distances = {
        "l2": np.linalg.norm(queries[:, None] - rows, axis=2),
        "cosine": 1 - queries @ rows.T / np.outer(lengths[120:], lengths[:120]),
        "ip": -queries @ rows.T,
    }[metric]
    found = workspace.search(queries, 3)
    assert found["query"].to_list() == np.repeat(range(4), 3).tolist()
    assert found["id"].to_list() == distances.argsort()[:, :3].ravel().tolist()
    np.testing.assert_allclose(found["distance"], np.sort(distances)[:, :3].ravel(), atol=1e-4)
    workspace.teach(workspace.suggest(2), ["a", "b"])
    assert set(workspace.score(queries)["predicted_label"]) <= {"a", "b"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"id": "home"}, "rows 1 and 4 both have 'house'"),
        ({"id": "nmae"}, "Did you mean 'name'"),
        ({"id": "name", "label": "name"}, "cannot hold the labels"),
        ({"table": animals().clear()}, "no rows"),
        ({"table": None}, "nothing to build"),
        ({"id": "name", "ignore": ["x", "y", "weight", "home"]}, "No column is left"),
        ({"edges": pl.DataFrame({"source": ["p"], "target": ["q"]})}, "No edge joins two rows"),
        ({"metric": "manhattan"}, "manhattan"),
        ({"false_alarm_rate": 5}, "between 0 and 1"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        Workspace.create(tmp_path / "new", **{"table": animals(), **options})
    assert list(tmp_path.iterdir()) == []


def test_an_export_builds_again_without_its_results_as_features(plain, tmp_path):
    plain.teach(["r000", "r001"], ["cat", "dog"])
    plain.export(tmp_path / "export.csv")
    again = Workspace.create(tmp_path / "again", tmp_path / "export.csv")
    assert again.frame().equals(plain.frame())
    assert again.row("r003")["predicted_label"] == kind_of("r003")


def test_equal_seeds_give_equal_results_at_any_thread_count(linked, tmp_path):
    again = Workspace.create(tmp_path / "again", animals(), chases(), "name", threads=1)
    assert again.frame().equals(linked.frame())
    assert again.suggest(5) == linked.suggest(5)


@pytest.mark.parametrize("name", ["rows.parquet", "links.parquet", "plan.safetensors", "index.safetensors"])
def test_a_damaged_file_is_refused_and_a_rebuild_mends_it(linked, name):
    linked.teach("r000", "cat")
    (path,) = linked.path.glob(f"generation-*/{name}")
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    with pytest.raises(DamagedFileError):
        damaged = Workspace.open(linked.path)
        damaged.similar(ODD), damaged.links(), damaged.vectors
    assert given(Workspace.create(linked.path, animals(), chases())) == {"r000": "cat"}


def test_damaged_caches_are_made_again(plain):
    plain.teach(["r000", "r001"], ["cat", "dog"])
    before = plain.frame()
    for path in plain.path.glob("generation-*/cache-*"):
        path.write_bytes(path.read_bytes()[:-9])
    assert Workspace.open(plain.path).frame().equals(before)


@pytest.mark.parametrize(
    ("typed", "labels"),
    [
        (["yes", "No", "YES", ""], ["yes", "No", "yes", None]),
        (["1.0", "0.0", "1", "n/a"], ["1", "0", "1", None]),
        (["True", "False", "", ""], ["true", "false", None, None]),
        (["007", "7", "NA", "x"], ["007", "7", "NA", "x"]),
    ],
)
def test_a_label_column_keeps_its_words_with_one_spelling_a_class(tmp_path, typed, labels):
    animals(120).with_columns(label=pl.Series(typed * 30)).write_csv(tmp_path / "rows.csv")
    animals(4, first=300).with_columns(label=pl.Series(typed)).write_csv(tmp_path / "new.csv")
    workspace = Workspace.create(tmp_path / "workspace", tmp_path / "rows.csv")
    workspace.append(tmp_path / "new.csv")
    assert workspace.frame("label").to_series().to_list() == labels * 31
