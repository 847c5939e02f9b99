"""Vectors that are stored narrow, or left on disk."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from starlace import Index, InputError
from tests.neighbors.oracle import cloud

NARROW = {"uint8": lambda rows: 10 * rows + 128, "int8": lambda rows: 10 * rows, "float16": lambda rows: rows}


def narrow(rows, dtype):
    return NARROW[dtype](rows.clip(-12, 12)).astype(dtype)


def assert_same_answers(one, other, queries):
    np.testing.assert_array_equal(one.vectors, other.vectors, strict=True)
    np.testing.assert_array_equal(one.search(queries), other.search(queries))


@pytest.mark.kernels
def test_every_float16_is_read_exactly():
    values = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    rows = values[np.isfinite(values)].reshape(-1, 31)
    np.testing.assert_array_equal(Index.build(rows).vectors, rows.astype(np.float32))


@pytest.mark.kernels
@given(st.sampled_from([*NARROW]), st.sampled_from(["l2", "cosine", "ip"]), st.integers(8, 70))
def test_narrow_vectors_answer_as_float32_does(dtype, metric, dimensions):
    rows = narrow(cloud(23, dimensions), dtype)
    assert_same_answers(Index.build(rows, metric), Index.build(rows.astype(np.float32), metric), rows)


@pytest.mark.parametrize(
    ("dtype", "metric", "dimensions"), [("uint8", "l2", 200), ("float16", "cosine", 200), ("int8", "ip", 3)]
)
def test_narrow_graphs_are_small_and_change_as_float32_does(dtype, metric, dimensions, tmp_path):
    rows, queries = narrow(cloud(5600, dimensions), dtype), cloud(50, dimensions, seed=1)
    for name, given_rows in [("narrow", rows), ("wide", rows.astype(np.float32))]:
        index = Index.build(given_rows[:5500], metric)
        index.add(rows[5500:].tolist())
        index.remove([3, 5599])
        index.save(tmp_path / name)
    saving = (tmp_path / "wide").stat().st_size - (tmp_path / "narrow").stat().st_size
    assert saving > 0.95 * rows.size * (4 - rows.itemsize)
    small, large = (Index.load(tmp_path / name) for name in ("narrow", "wide"))
    assert_same_answers(small, large, queries)
    for index in (small, large):
        index.add(queries[:3])  # the narrow type cannot hold these
    assert_same_answers(small, large, queries)


@pytest.mark.parametrize("metric", ["l2", "cosine"])
def test_a_build_into_a_file_gives_the_same_index(metric, tmp_path):
    np.save(tmp_path / "rows.npy", cloud(8400, 512))
    rows, queries = np.load(tmp_path / "rows.npy", mmap_mode="r"), cloud(80, 512, seed=1)
    on_disk, in_memory = Index.build(rows, metric, path=tmp_path / "index"), Index.build(rows, metric)
    assert_same_answers(Index.load(tmp_path / "index"), in_memory, queries)
    in_memory.add(queries)
    in_memory.remove(7)
    in_memory.save(tmp_path / "other")
    tracemalloc.start()
    on_disk.add(queries)
    on_disk.remove(7)
    on_disk.save(tmp_path / "index")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes / 2
    assert (tmp_path / "index").read_bytes() == (tmp_path / "other").read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["index", "other", "rows.npy"]


def test_a_build_into_a_file_shares_nothing_with_its_caller(tmp_path):
    rows = cloud(9)
    index = Index.build(rows, path=tmp_path / "index")
    rows[:] = np.nan
    with pytest.raises(InputError, match="Row 0"):
        Index.build(rows, path=tmp_path / "index")
    assert index.vectors.tolist() == Index.load(tmp_path / "index").vectors.tolist() == cloud(9).tolist()
    for path in (tmp_path, tmp_path / "absent" / "index"):
        with pytest.raises(InputError, match="cannot be written"):
            Index.build(cloud(9), path=path)
