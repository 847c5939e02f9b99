"""An index in each released format must open, whole. The archives are never made again."""

import shutil
from pathlib import Path

import numpy as np

from starlace import Index
from tests.neighbors import oracle


def test_format_1_opens_whole(tmp_path):
    """It has a graph on codes over three copies of 2,100 generated rows, less one, and an unlinked row."""
    shutil.unpack_archive(Path(__file__).with_name("index-1.zip"), tmp_path)
    index = Index.load(tmp_path / "index")
    ids, rows = index.ids.tolist(), index.vectors
    assert ids == [*(f"row {row}" for row in range(6300) if row != 7), "new"]
    assert index.search(rows[0] + 50, 1)[0].tolist() == ["new"]
    assert set(index.search(rows[3], 3)[0]) == {"row 3", "row 2103", "row 4203"}
    queries = rows[:100] + 0.3
    found = [[ids.index(id) for id in answers] for answers in index.search(queries)[0]]
    assert oracle.recall(rows, queries, np.array(found)) >= 0.93
    index.calibrate()
    index.save(tmp_path / "again")
    again = Index.load(tmp_path / "again")
    assert (again.ids.tolist(), again.vectors.tolist()) == (ids, rows.tolist())
    assert set(again.search(rows[2106], 2)[0]) == {"row 2107", "row 4207"}
