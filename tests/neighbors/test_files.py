"""Saving, loading and pickling."""

import copy
import pickle

import numpy as np
import polars as pl
import pytest

from starlace import Index
from starlace.errors import DamagedFileError, NewerFormatError
from starlace.storage.arrays import read_arrays, write_arrays
from tests.neighbors import oracle
from tests.neighbors.oracle import cloud

QUERIES = cloud(30, 160, seed=1)


@pytest.fixture(scope="module")
def changed():
    """A graph with text ids, removed rows, and rows that are not linked in yet."""
    index = Index.build(cloud(5500, 160), "cosine", ["", "é\0", "\ud800", *map(str, range(5497))])
    index.remove(["7", "8"])
    index.add(QUERIES[:2], ["8", "new"])
    return index


def same_answers(one, other, queries):
    assert one.ids.tolist() == other.ids.tolist()
    for ours, theirs in zip(one.search(queries), other.search(queries), strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("mmap", [False, True])
def test_a_loaded_index_answers_and_changes_as_the_first_did(changed, tmp_path, mmap):
    path, twin = tmp_path / "index", copy.copy(changed)
    changed.save(path)
    saved, loaded = path.read_bytes(), Index.load(path, mmap=mmap)
    same_answers(changed, loaded, QUERIES)
    for index in (twin, loaded):
        index.add(cloud(100, 160, seed=2), [f"more {row}" for row in range(100)])
        index.remove(["new"])
    same_answers(twin, loaded, QUERIES)
    assert "new" in changed
    assert path.read_bytes() == saved
    loaded.save(path)
    same_answers(Index.load(path), loaded, QUERIES)


@pytest.mark.parametrize("metric", ["l2", "ip"])
def test_nothing_of_a_removed_row_is_saved(metric, tmp_path):
    rows, queries = cloud(7000), cloud(300, seed=1)
    rows[[10, 20, 30, 6999]] = rows[5]
    index = Index.build(rows[:6990], metric, [f"<{row}>" for row in range(6990)])
    index.add(rows[6990:], [f"<{row}>" for row in range(6990, 7000)])
    index.save(tmp_path / "index")
    before = read_arrays(tmp_path / "index", "index", 2).arrays
    region = np.flatnonzero(rows[:, 0] > np.quantile(rows[:, 0], 0.9))
    gone = np.setdiff1d([*region, *before["rows"][before["navigating"]], 6995], [5, 10, 20, 30, 6999])
    index.remove([f"<{row}>" for row in [*gone, 5, 20]])
    index.save(tmp_path / "index")
    codes = before["codes"][np.isin(before["rows"], gone)]
    for data in ((tmp_path / "index").read_bytes(), pickle.dumps(index)):
        assert not any(trace.tobytes() in data for trace in [*rows[gone[::5]], rows[6995], *codes[::5]])
        assert not any(f"<{row}>".encode() in data for row in [*gone[::5], 5, 20])

    loaded, after = Index.load(tmp_path / "index"), read_arrays(tmp_path / "index", "index", 2).arrays
    left = np.delete(np.arange(7000), [*gone, 5, 20])
    assert loaded.ids.tolist() == [f"<{row}>" for row in left]
    assert len(oracle.reachable(after["edges"], after["navigating"].tolist())) == len(after["edges"])
    found = np.searchsorted(left, np.char.strip(loaded.search(queries)[0].astype(str), "<>").astype(int))
    assert oracle.recall(rows[left], queries, found, metric) >= 0.93
    if metric == "l2":
        assert loaded.search(rows[5], 3)[0].tolist() == ["<10>", "<30>", "<6999>"]


def test_pickling(changed):
    same_answers(changed, pickle.loads(pickle.dumps(changed)), QUERIES)
    buffers = []
    data = pickle.dumps(changed, 5, buffer_callback=buffers.append)
    same_answers(changed, pickle.loads(data, buffers=[bytes(buffer) for buffer in buffers]), QUERIES)


@pytest.mark.parametrize(
    "rows",
    [
        np.empty((0, 3)),
        cloud(9).astype(np.float64) + 1e9,
        cloud(5100, 2),
        pl.DataFrame({"size": [1.0, 2.0, 4.0], "colour": ["red", "blue", "red"]}),
    ],
    ids=["empty", "with an origin", "without codes", "frame"],
)
def test_other_kinds_of_index_save_and_load(rows, tmp_path):
    index = Index.build(rows)
    index.save(tmp_path / "index")
    same_answers(index, Index.load(tmp_path / "index"), rows[:5])


def test_cut_or_altered_files_are_refused(changed, tmp_path):
    path = tmp_path / "index"
    changed.save(path)
    whole = path.read_bytes()
    for place in np.geomspace(1, len(whole), 12).astype(int) - 1:
        for data in (whole[:place], whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :]):
            path.write_bytes(data)
            with pytest.raises(DamagedFileError):
                Index.load(path)


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("edges", lambda edges: edges + 1),
        ("edges", lambda edges: edges[:, :5]),
        ("navigating", lambda nodes: nodes + 10**6),
        ("navigating", lambda nodes: nodes[:0]),
        ("rows", lambda rows: rows + 50),
        ("copies", lambda copies: copies + 1),
        ("codes", lambda codes: codes[:-1]),
        ("codes", lambda codes: codes[:, :0]),
        ("axes", lambda axes: np.ones((2000, 192), np.uint8)),
        ("center", lambda center: center[:3]),
        ("scales", lambda scales: np.ones(9)),
        ("vectors", lambda vectors: vectors.astype(np.float16)),
    ],
)
def test_arrays_that_do_not_fit_are_refused_even_under_a_good_checksum(changed, tmp_path, name, spoil):
    path = tmp_path / "index"
    changed.save(path)
    arrays, settings, version = read_arrays(path, "index", 2)
    write_arrays(path, "index", version, arrays | {name: spoil(arrays[name])}, settings)
    with pytest.raises(DamagedFileError, match="do not fit"):
        Index.load(path)


def test_a_later_format_is_refused(tmp_path):
    write_arrays(tmp_path / "index", "index", 3, {}, {})
    with pytest.raises(NewerFormatError):
        Index.load(tmp_path / "index")
