import json

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from starlace import Workspace
from starlace.cli.app import app
from tests.anomalies.data import gaussian, payments, sentences


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Four rows far out, and 120 that stand apart but are six times as many as may be flagged."""
    points = gaussian(2000, 4)
    points[:4, 0] = -60
    points[4:124, 2] += 15
    path = tmp_path_factory.mktemp("findings")
    Workspace.create(path, pl.DataFrame(points, ["a", "b", "c", "d"]))
    return path


def test_like_anomalies_come_once_and_a_large_group_comes_whole(folder):
    workspace = Workspace.open(folder)
    groups = workspace.anomaly_groups()
    assert groups.select("group", "size", "flagged").rows() == [(1, 4, 4), (2, 120, 16)]
    for rule, ids, examples in groups.select("rule", "ids", "examples").rows():
        assert sorted(ids) == workspace.frame().sql(f"SELECT id FROM self WHERE {rule}")["id"].to_list()
        assert examples == ids[:3]
    assert workspace.anomaly_groups(1).equals(groups[:1])
    assert workspace.anomaly_groups(where="id >= 100")["size"].to_list() == [24]
    assert workspace.anomaly_groups(where="id < 0").schema == groups.schema


def test_the_command_lists_groups(folder):
    def run(*options):
        return CliRunner().invoke(app, ["anomalies", str(folder), "--groups", *options]).stdout.splitlines()

    assert run()[0].split() == ["group", "size", "flagged", "score", "examples", "rule"]
    assert [len(group["ids"]) for group in json.loads("".join(run("--format", "json")))] == [4, 120]


def test_every_flagged_row_is_in_one_group_and_no_other_of_a_plain_table(tmp_path):
    workspace = Workspace.create(tmp_path, payments(3000))
    assert sorted(workspace.anomaly_groups()["ids"].explode()) == sorted(workspace.anomalies(None)["id"])


def test_rare_values_of_one_column_are_one_finding(tmp_path):
    kinds = [f"rare {n}" for n in range(8)] + ["web", "shop"] * 496
    table = pl.DataFrame({"x": np.random.default_rng(0).random(1000), "via": kinds})
    size, rule = Workspace.create(tmp_path, table).anomaly_groups().select("size", "rule").row(0)
    assert size == 8
    assert rule.startswith('via in ("rare')


def test_an_odd_text_comes_with_its_nearest_ordinary_row(tmp_path):
    notes = [*sentences(298), "please block my card today", "zebras graze quietly, block my card today"]
    workspace = Workspace.create(tmp_path, payments(300).select("items", note=pl.Series(notes)))
    (rule,) = workspace.explain(299)
    assert workspace.row(299)["anomaly_flag"]
    assert "block my card" in notes[rule.nearest]
    assert str(rule).endswith(f"; nearest ordinary row: {rule.nearest}")
    assert not rule.estimated
    new = workspace.score(pl.DataFrame({"items": [3], "note": ["who won the world cup in brazil"]}))
    assert "nearest ordinary row" in new["rule"][0]


def test_hubs_are_one_finding(tmp_path, shared_data):
    routes = shared_data / "linked" / "air_routes"
    workspace = Workspace.create(tmp_path, routes / "airports.csv", routes / "routes.csv")
    assert workspace.frame()["anomaly_flag"].mean() <= 0.01
    assert (
        sum(bool({"FRA", "CDG", "AMS"} & set(ids)) for ids in workspace.anomaly_groups()["ids"].to_list())
        == 1
    )
