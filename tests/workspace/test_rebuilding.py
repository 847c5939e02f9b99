"""Nothing that the user gave is lost, changed or moved: cells, ids, labels, appended rows."""

import shutil
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from starlace import InputError, Workspace
from tests.workspace.data import animals, chases

pytestmark = pytest.mark.filterwarnings("ignore:A false-alarm rate", "ignore:The new rows come without")

LABELS = {0.25: "a", 1.25: "b", 2.25: "c"}


def sales(size=40):
    """The rows of `keys-1.zip`, whose first three were given `LABELS` by release 0.1.0."""
    return pl.DataFrame(
        {
            "amount": np.arange(size) + 0.25,
            "paid": [["yes", "no"][row % 2] for row in range(size)],
            "channel": [["web", "Web", "web", "shop"][row % 4] for row in range(size)],
            "day": [f"2024-01-{row % 28 + 1:02}" for row in range(size)],
        }
    )


def others(size=60):
    """Rows that change how `paid` and `channel` are read."""
    return sales(size).with_columns(pl.col("amount") + 100, paid=pl.lit("partly"), channel=pl.lit("Web"))


@pytest.fixture
def build(tmp_path):
    def build(rows, *arguments, folder="workspace", **options):
        rows.write_csv(tmp_path / "rows.csv")
        return Workspace.create(tmp_path / folder, tmp_path / "rows.csv", *arguments, **options)

    return build


def taught(workspace):
    workspace.teach(workspace.frame()[workspace.names.id][:3], list(LABELS.values()))
    return workspace


def labels(workspace):
    return dict(workspace.frame(["amount", "label"]).drop_nulls().iter_rows())


def test_cells_come_back_as_typed_and_spellings_stay_one_category(build, tmp_path):
    rows = sales().with_columns(size=pl.Series(["pending", *map(str, range(10, 49))]))
    workspace = build(rows)
    assert workspace.frame()["channel"].equals(rows["channel"])
    assert set(workspace.frame(view="parsed")["channel"]) == {"web", "shop"}
    assert workspace.frame(["paid", "size"]).rows()[:2] == [(True, None), (False, 10)]
    workspace.export(tmp_path / "export.csv")
    exported = pl.read_csv(tmp_path / "export.csv", infer_schema=False)
    assert exported["paid", "channel", "size"].equals(rows["paid", "channel", "size"])


def test_a_condition_takes_any_spelling_of_a_category(build):
    workspace = build(sales())
    for spelling in ("web", "Web"):
        assert workspace.count(f"MATCH (a) WHERE a.channel = '{spelling}'").value == 30
        assert workspace.anomalies(40, where=f"channel IN ('{spelling}')").height == 30
    assert workspace.anomalies(40, where=pl.col("channel") == "Web").height == 10


@pytest.mark.parametrize(("column", "cell"), [("paid", "partly"), ("amount", "pending"), ("day", "soon")])
def test_an_appended_value_of_another_kind_is_kept(build, tmp_path, column, cell):
    workspace = build(sales())
    before = workspace.row(0)["amount"]
    workspace.append(sales(1).with_columns(pl.lit(cell).alias(column)))
    for step in (workspace.refit, lambda: workspace.append(sales(2)), workspace.refit):
        workspace.export(tmp_path / "export.csv")
        assert pl.read_csv(tmp_path / "export.csv", infer_schema=False)[column][40] == cell
        assert (workspace.frame()[column][40], workspace.row(40)[column]) == (cell, cell)
        assert workspace.row(0)["amount"] == before
        step()
    assert workspace.frame(view="parsed")[column][40] == (cell if column == "paid" else None)


def test_an_appended_link_keeps_a_value_of_another_kind(linked):
    linked.append(edges=chases()[:2].with_columns(minutes=pl.lit("long")))
    linked.refit()
    assert linked.links()["minutes"][499:].to_list() == [str(chases()["minutes"][499]), "long", "long"]
    assert Workspace.create(linked.path, animals(), linked.links()).link_count == 502


def test_labels_survive_a_round_trip_through_pandas(build, tmp_path):
    workspace = taught(build(sales().with_columns(zip=pl.lit("00123"), cover=pl.lit("None"))))
    pd.read_csv(tmp_path / "rows.csv").to_csv(tmp_path / "again.csv")
    assert labels(Workspace.create(workspace.path, tmp_path / "again.csv")) == LABELS


def test_other_rows_move_no_key(build):
    keys = taught(build(sales())).labels()["key"]
    grown = pl.concat([sales(), others()])
    assert labels(build(grown)) == LABELS
    assert taught(build(grown[grown.columns[::-1]], folder="other")).labels()["key"].equals(keys)


@pytest.mark.parametrize(
    "saved",
    [
        {"day": pl.col("day").str.to_date(), "paid": pl.col("paid") == "yes"},
        {"day": pl.col("day").str.to_date().dt.to_string("%d %b %Y")},
        {"amount": pl.col("amount").cast(pl.String).str.replace(r"\.", ",") + "0"},
    ],
)
def test_labels_survive_another_way_of_saving(build, saved):
    workspace = taught(build(sales()))
    Workspace.create(workspace.path, sales().with_columns(**saved).reverse())
    assert labels(workspace) == LABELS
    assert labels(build(sales())) == LABELS


@pytest.mark.parametrize(
    ("name", "numbers", "place"),
    [
        ("No.", np.arange(1, 41), 0),
        ("#", np.arange(40) * 2, 0),
        ("Unnamed: 0", np.arange(40)[::-1] * 3, 0),
        ("", np.arange(40) % 25, 0),
        ("Zeile", np.roll(np.arange(40), 7), 0),
        ("position", np.arange(40), 4),
        ("record", np.arange(40) + 1001, 0),
    ],
)
def test_a_counter_is_neither_id_nor_key_nor_feature(build, name, numbers, place):
    workspace = taught(build(sales().insert_column(place, pl.Series(name, numbers))))
    assert workspace.recipe.numbered
    assert list(workspace.recipe.features) == sales().columns
    workspace.append(others(2))
    rows = pl.concat([sales(), others(2)]).reverse()
    assert labels(build(rows.insert_column(place, pl.Series(name, range(42))))) == LABELS


def test_a_counter_is_the_id_where_it_is_asked_for_or_edges_name_it(build):
    rows = sales().with_row_index("No.", 1)
    assert build(rows, id="no").row(1)["amount"] == 0.25
    edges = pl.DataFrame({"source": range(1, 40), "target": range(2, 41)})
    assert build(rows, edges, folder="linked").links().equals(edges)


def test_years_in_a_row_are_no_counter(build):
    assert "year" in build(sales().with_row_index("year", 1950)).recipe.features


@pytest.mark.parametrize(
    ("numbers", "is_counter"),
    [
        ([n for n in range(1, 61) if n % 3], True),
        ([n for n in range(1, 61) if n % 3][::-1], True),
        ([n for n in range(1951, 2011) if n % 3], False),
        ([n for n in range(18, 78) if n % 3], False),
        (range(0, 80, 2), False),
        ([n**2 for n in range(40)], False),
    ],
)
def test_a_counter_with_gaps_under_any_name_is_no_feature(build, numbers, is_counter):
    for place in (0, 2):
        workspace = build(sales().insert_column(place, pl.Series("Satz", numbers)))
        assert workspace.recipe.numbered and ("Satz" not in workspace.recipe.features) == is_counter


@pytest.mark.parametrize("start", [1, 4711])
def test_a_running_id_keeps_labels_through_edits_and_through_a_new_numbering(build, start):
    workspace = taught(build(sales().with_row_index("id", start)))
    edited = sales().with_columns(channel=pl.lit("post")).with_row_index("id", start)
    assert labels(build(edited.reverse())) == LABELS
    for rows in (edited.reverse(), edited.reverse(), edited):
        assert labels(build(rows.drop("id").with_row_index("id", start))) == LABELS
    assert workspace.row(start)["amount"] == 0.25


def test_whole_number_ids_join_back_without_a_cast(build, tmp_path):
    rows = sales().with_columns(order_id=pl.int_range(40) * 7 + 100)
    edges = pl.DataFrame({"source": rows["order_id"][1:], "target": rows["order_id"][:-1]})
    workspace = build(rows, edges)
    workspace.teach([100, "107"], ["a", "b"])
    workspace.append(sales(1).with_columns(order_id=5))
    results = [workspace.similar(100), workspace.anomalies(), workspace.labels(), workspace.history()]
    results += [workspace.score(rows[:2]), workspace.match("MATCH (id)-->(b) WHERE b.id = '100'").frame()]
    assert [(result["id"].dtype, result.is_empty()) for result in results] == [(pl.Int64, False)] * 6
    assert workspace.links().equals(edges)
    assert Workspace.create(tmp_path / "edges", edges=edges).frame()["id"].dtype == pl.Int64
    assert (
        Workspace.create(tmp_path / "text", rows.cast({"order_id": pl.String})).row(100)["order_id"] == "100"
    )
    workspace.append(sales(1).with_columns(order_id=pl.lit("05")))
    assert (workspace.row("05")["order_id"], workspace.row(100)["label"]) == ("05", "a")


def test_a_named_pandas_index_is_the_id(tmp_path):
    frame = pd.DataFrame(sales().to_dict(as_series=False), pd.Index(range(40, 0, -1), name="No."))
    workspace = Workspace.create(tmp_path, frame.assign(id=[f"u{row}" for row in range(40)]))
    assert (workspace.names.id, workspace.row(40)["amount"]) == ("No.", 0.25)


@pytest.mark.parametrize("columns", [["name", "x", "y"], ["x", "y"]])
def test_a_build_may_not_drop_appended_rows(build, columns):
    rows, more = animals()[columns], pl.concat([animals(1, first=300), animals(1)])[columns]
    more = more.with_columns(name=pl.Series(["n1", "n2"]))[columns]
    workspace = build(rows)
    workspace.append(more)
    workspace.refit()
    with pytest.raises(InputError, match=r"drop 2 appended rows.*refit.*--discard-appended"):
        build(rows)
    assert len(workspace) == len(build(pl.concat([more, rows]))) == 152
    workspace.append(animals(1, first=400)[columns])
    assert len(build(rows, discard_appended=True)) == len(build(rows)) == 150


def test_a_build_may_not_drop_appended_links(linked):
    linked.append(edges=chases()[:3])
    for edges in (chases(), None):
        with pytest.raises(InputError, match="drop 3 appended links"):
            Workspace.create(linked.path, animals(), edges)
    edges = pl.concat([chases(), chases()[:3]]).reverse()
    assert Workspace.create(linked.path, animals().reverse(), edges).link_count == 503


@pytest.mark.parametrize(
    ("folder", "counter"), [("counter", "No."), ("id", "id"), ("index", ""), ("content", None)]
)
def test_labels_of_format_1_apply_after_a_rebuild(build, tmp_path, folder, counter):
    shutil.unpack_archive(Path(__file__).with_name("keys-1.zip"), tmp_path)
    workspace = Workspace.open(tmp_path / folder)
    assert labels(workspace) == LABELS
    workspace.refit()
    rows = pl.concat([sales(), others()]).reverse()
    for table in (rows, rows[:-3], rows):
        table = table if counter is None else table.with_row_index(counter, 1)
        with warnings.catch_warnings(action="ignore"):
            assert labels(build(table, folder=folder)) == (LABELS if table.height == 100 else {})


def test_rows_appended_in_format_1_are_not_dropped(build, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("appended-1.zip"), tmp_path)
    for _ in range(2):
        with pytest.raises(InputError, match="may have been appended"):
            build(sales(), folder="appended")
        Workspace.open(tmp_path / "appended").refit()
    stored = others(2).with_columns(paid=pl.lit(None, pl.String))  # 0.1.0 did not keep "partly"
    assert len(build(pl.concat([stored, sales()]), folder="appended")) == 42
    assert len(build(sales(), folder="appended")) == 40


def test_a_label_file_of_format_1_is_imported(build, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("keys-1.zip"), tmp_path)
    workspace = build(sales().reverse())
    assert (workspace.import_labels(tmp_path / "labels.csv"), labels(workspace)) == (3, LABELS)
