"""A workspace in each released format must open, whole. The archives are never made again."""

import shutil
from pathlib import Path

from starlace import Workspace


def test_format_1_opens_whole(tmp_path):
    """It holds 120 generated accounts in two groups and 40 rings of three; the last balance is huge."""
    shutil.unpack_archive(Path(__file__).with_name("workspace-1.zip"), tmp_path)
    workspace = Workspace.open(tmp_path)
    assert (len(workspace), workspace.row("007")["region"]) == (120, "NA")
    assert dict(workspace.labels().select("id", "label").iter_rows()) == {"007": "low", "100": "high"}
    assert workspace.history().height == 4
    assert set(workspace.similar("031", 2)["id"]) == {"030", "032"}
    assert "119" in workspace.anomalies(3)["id"]
    assert workspace.count("MATCH (a)-[x]->(b)-->(c)-->(a) WHERE x.amount = 10").value == 120
    assert workspace.row("010")["predicted_label"] == "low"
