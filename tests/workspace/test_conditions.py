from datetime import datetime

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from starlace import InputError, Workspace
from starlace.workspace.conditions import rows_meeting
from starlace.workspace.store import neighbors

ROWS = pl.DataFrame(
    {
        "x": [1.0, 2.0, 6.0],
        "day": [datetime(2024, 1, 1), datetime(2024, 1, 2), datetime(2024, 1, 3, 12)],
        "date": [datetime(2023, 1, 1), datetime(2024, 1, 1), None],
        "note": ["it's; (SELECT 1)", "2024-01-02", None],
        "select": [True, False, True],
        'größe "cm"': [1, 2, 3],
    }
)


def meeting(condition):
    return rows_meeting(condition, lambda names: ROWS).arg_true().to_list()


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("day > '2024-01-02'", [2]),
        ("'2024-01-02' >= day", [0, 1]),
        ("day < '2024-01-03 11:00' AND x > 1", [1]),
        ("day BETWEEN '2024-01-02' AND '2024-02-01'", [1, 2]),
        ("day IN ('2024-01-01', '2024-01-02')", [0, 1]),
        ("day > DATE '2024-01-02' - INTERVAL '1 day'", [1, 2]),
        ("date > '2023-06-01'", [1]),
        ("EXTRACT(day FROM day) = 3", [2]),
        ("note = '2024-01-02'", [1]),
        ("note = 'it''s; (SELECT 1)'", [0]),
        ("upper(note) LIKE 'IT%' or note is null", [0, 2]),
        ("note IS DISTINCT FROM '2024-01-02'", [0, 2]),
        ("x > avg(x) -- above the mean", [2]),
        ("x>=-1e1 AND x<>2 AND CAST(x AS INT)%2=0", [2]),
        ("CASE WHEN x < 2 THEN true ELSE x::text = '6.0' END", [0, 2]),
        ("select AND x NOT IN (1, 2)", [2]),
        ('"größe ""cm""" = 2', [1]),
        (pl.col("x") > 1, [1, 2]),
        ("select = 'Yes'", [0, 2]),
        ("select IN ('nein') OR select <> 1", [1]),
        ("(x > 1) = select", [2]),
        ("day - date > INTERVAL '5 days'", [0]),
        ("CASE WHEN x < 2 THEN select ELSE x > 5 END", [0, 2]),
    ],
)
def test_conditions_on_columns(condition, rows):
    assert meeting(condition) == rows


@pytest.mark.parametrize(
    "condition",
    [
        "x IN (SELECT secret FROM read_csv('FILE'))",
        "x IN (SELECT nope FROM read_csv('FILE'))",
        "x IN (/**/sElEcT(secret)FROM read_csv('FILE'))",
        "x IN (FROM read_csv('FILE'))",
        "x = (WITH t AS (SELECT * FROM read_csv('FILE')) SELECT max(secret) FROM t)",
        "EXISTS (SELECT 1 FROM read_csv('FILE'))",
        "day > '2024-01-02' FROM read_csv('FILE') --",
        "day > '2024-01-02'; SELECT * FROM read_csv('FILE')",
        "x IN (SELECT x FROM self)",
        "x IN (VALUES (1))",
        "note = 'open",
        "",
    ],
)
def test_nothing_but_a_condition_is_taken(tmp_path, condition):
    (tmp_path / "other.csv").write_text("secret,hidden\n1,2\n")
    with pytest.raises(InputError, match="Cannot use the filter") as caught:
        meeting(condition.replace("FILE", str(tmp_path / "other.csv")))
    assert "hidden" not in str(caught.value)


def test_a_date_in_another_spelling_is_explained():
    with pytest.raises(InputError, match="Write a date as '2024-01-02'"):
        meeting("day > '2/1/2024'")


@pytest.mark.parametrize(
    ("condition", "advice"),
    [
        ("day >= 2024", "a time with a number"),
        ("x > 1 AND NOT 2024-01-02 <= day", "a time with a number"),
        ("day BETWEEN 2023 AND 2024 AND date > '2023-06-01'", "a time with a number"),
        ("day - date > 5", "INTERVAL"),
        ("1 < x < 5", "Write a range"),
        ("0 < x <= 1", "Write a range"),
        ("select = 'maybe'", "true or false"),
        ("note = NULL", "IS NULL"),
    ],
)
def test_what_would_pass_all_rows_or_none_is_refused(condition, advice):
    with pytest.raises(InputError, match=advice):
        meeting(condition)


@pytest.mark.filterwarnings("ignore:A false-alarm rate")
def test_categories_and_truths_are_found_as_the_table_spelt_them(tmp_path):
    rows = pl.DataFrame({"paid": ["Yes", "No", "No"] * 4, "team": ["IT", "HR", "hr"] * 4, "n": 0.5})
    edges = pl.DataFrame({"source": [0, 1, 2], "target": [1, 2, 0], "late": ["ja", "nein", "ja"]})
    workspace = Workspace.create(tmp_path, rows, edges)
    for test, count in [("paid = 'No'", 8), ("team = 'it'", 4), ("team = 'hr'", 8), ("team = 'Ops'", 0)]:
        assert workspace.anomalies(99, where=test).height == count
        assert workspace.count(f"MATCH (a) WHERE a.{test}").value == count
        assert workspace.query(f"MATCH (a) WHERE a.{test} RETURN count(*)").item() == count
    assert workspace.link_anomalies(where="late = 'ja'").height == 2
    assert workspace.count("MATCH (a)-[x {late: 'ja'}]->(b)").value == 2


def test_numbered_shops_are_in_the_order_of_numbers(tmp_path):
    rows = pl.DataFrame({"shop_id": [9, 10, 2] * 50, "amount": [n / 7 for n in range(150)]})
    rows.write_csv(tmp_path / "rows.csv")
    workspace = Workspace.create(tmp_path / "w", tmp_path / "rows.csv")
    workspace.append(pl.DataFrame({"shop_id": [11], "amount": 900.5}))
    assert workspace.frame()["shop_id"].to_list() == [*rows["shop_id"], 11]
    assert workspace.query("MATCH (a) RETURN max(a.shop_id)").item() == 11
    for test, count in [("shop_id > 9", 51), ("shop_id = '9'", 50), ("shop_id = 9", 50)]:
        assert workspace.anomalies(999, where=test).height == count
        assert workspace.count(f"MATCH (a) WHERE a.{test}").value == count
    (rule,) = workspace.explain(150)
    assert workspace.frame().filter(rule.to_polars())["id"].to_list() == [150]
    workspace.append(pl.DataFrame({"shop_id": ["web"], "amount": 1.5}))
    assert workspace.frame()["shop_id"][-2:].to_list() == ["11", "web"]
    assert Workspace.create(tmp_path / "text", rows.cast({"shop_id": pl.String})).row(0)["shop_id"] == "9"


@pytest.mark.parametrize("metric", ["l2", "cosine", "ip"])
def test_a_small_table_is_scanned_with_the_result_of_its_index(tmp_path, monkeypatch, metric):
    workspace = Workspace.create(tmp_path, np.random.default_rng(0).normal(size=(200, 5)), metric=metric)
    scanned = [workspace.similar(7, 8, where) for where in (None, "id > 150", "id < 0")]
    monkeypatch.setattr(neighbors, "_SMALL", 0)
    for found, where in zip(scanned, (None, "id > 150", "id < 0"), strict=True):
        assert_frame_equal(found, workspace.similar(7, 8, where), abs_tol=1e-5)
