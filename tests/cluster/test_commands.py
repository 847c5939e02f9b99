import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from starlace.cli import run
from tests.cluster.oracle import clumps, distances

SCRIPT = """
import numpy as np, psutil
from starlace.cluster import ShardedIndex

rows = np.random.default_rng(0).normal(size=(300, 4))
print(ShardedIndex.build(rows, "index", shards=3).search(rows[5], k=1)[0])
print({found.laddr.ip for found in psutil.Process().net_connections()}, psutil.Process().children())
"""


@pytest.fixture
def command(client, capsys):
    def command(*arguments):
        status = run(["cluster", *map(str, arguments), "--scheduler", client.scheduler.address])
        return status, *capsys.readouterr()

    return command


def test_build_and_search(command, tmp_path):
    rows, queries = clumps(500, 3)
    pl.DataFrame({"key": [f"{row:03}" for row in range(500)], "v": rows}).write_parquet(
        tmp_path / "a.parquet"
    )
    np.save(tmp_path / "q.npy", queries)
    index = tmp_path / "index"
    status, _, said = command("build", tmp_path / "a.parquet", "--out", index, "--id", "key", "--shards", 4)
    assert (status, "500 rows in 4 shards" in said) == (0, True)
    search = ["search", index, "--queries", tmp_path / "q.npy", "-k", 2, "--recall", 1, "--format", "json"]
    nearest = distances(rows, queries).argsort()[:, :2]
    assert [(row["query"], row["id"]) for row in json.loads(command(*search)[1])] == [
        (query, f"{row:03}") for query in range(3) for row in nearest[query]
    ]
    next(index.glob("*/shard-00002*")).unlink()
    status, shown, said = command(*search)
    assert (status, shown, "shard-00002.starlace is missing" in said) == (2, "", True)


def test_count(command, tmp_path):
    (tmp_path / "edges.csv").write_text("source,target\na,b\nb,c\nc,a\nc,d\n")
    count = ["count", tmp_path / "edges.csv", "MATCH (a)-->(b)-->(c)-->(a)"]
    assert command(*count)[:2] == (0, "1\n")
    assert command(*count, "--mappings")[:2] == (0, "3\n")
    assert command(*count, "--mappings", "--limit", 2)[:2] == (0, "at least 2\n")


def test_without_the_extra(monkeypatch, capsys):
    monkeypatch.delitem(sys.modules, "starlace.cluster")
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert run(["cluster", "count", "edges.csv", "MATCH (a)"]) == 2
    assert "'cluster' extra" in capsys.readouterr().err


def test_the_default_cluster_from_a_plain_script(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "[5]\n{'127.0.0.1'} []\n", "")
