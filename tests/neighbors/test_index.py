"""The contract of `Index`: what it accepts, refuses and returns."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from starlace import Index, InputError
from starlace.neighbors import exact_search, kmeans
from tests.neighbors import oracle
from tests.neighbors.oracle import cloud

metrics = st.sampled_from(["l2", "cosine", "ip"])


@pytest.mark.kernels
@given(st.integers(1, 60), st.integers(1, 70), st.integers(1, 9), st.integers(1, 70), metrics)
def test_small_indexes_are_exact(count, dimensions, asked, k, metric):
    rows, queries = cloud(count, dimensions), cloud(asked, dimensions, seed=1)
    table = oracle.distances(rows, queries, metric)
    for found, distances in [
        Index.build(rows, metric).search(queries, k),
        exact_search(rows, queries, k, metric),
    ]:
        np.testing.assert_allclose(distances, np.sort(table)[:, :k], rtol=1e-4, atol=1e-4)
        np.testing.assert_allclose(distances, np.take_along_axis(table, found, axis=1), rtol=1e-4, atol=1e-4)


@given(st.integers(0, 30), st.integers(1, 35), metrics)
def test_knn_graph_is_sorted_and_has_no_self_edges(count, k, metric):
    rows = cloud(10)[np.arange(count) % 10]
    graph = Index.build(rows, metric).knn_graph(k)
    table = oracle.distances(rows, rows, metric) + np.diag(np.full(count, np.inf))
    assert graph.shape == (count, count)
    for row in range(count):
        span = slice(*graph.indptr[row : row + 2])
        np.testing.assert_allclose(graph.data[span], np.sort(table[row])[: min(k, count - 1)], atol=1e-3)
        np.testing.assert_allclose(graph.data[span], table[row, graph.indices[span]], atol=1e-3)


@given(st.integers(0, 12), st.sets(st.integers(-5, 250)) | st.none())
def test_radius_search_finds_every_row_inside(radius, only):
    rows = np.random.default_rng(0).integers(10, size=(200, 2))
    found, distances = Index.build(rows).search_radius(rows[:3], radius, only=only)
    for query, table in enumerate(oracle.distances(rows, rows[:3])):
        inside = [row for row in np.argsort(table, kind="stable") if table[row] <= radius]
        assert found[query].tolist() == [row for row in inside if only is None or row in only]
        np.testing.assert_allclose(distances[query], table[found[query]], rtol=1e-6)


@pytest.mark.parametrize("count", [0, 4, 5500])
def test_k_above_what_there_is(count):
    index, queries = Index.build(cloud(count)), cloud(2, seed=1)
    assert index.search(queries, 10**9)[0].shape == (2, count)
    assert index.search(queries, 5, only=[1, 3, 10**6])[1].shape == (2, min(count, 2))
    assert index.search(queries, 5, only=[])[0].shape == (2, 0)
    assert index.search(queries[:0])[0].shape == (0, min(count, 10))
    assert index.search(queries, pool=10**9)[0].shape == (2, min(count, 10))
    index.remove(index.ids[1:])
    assert index.search(queries, 5)[0].shape == (2, min(count, 1))


def read_only_map(array, folder):
    np.save(folder / "array.npy", array)
    return np.load(folder / "array.npy", mmap_mode="r")


@pytest.mark.parametrize(
    "form",
    [
        lambda array, _: array.astype(np.float64),
        lambda array, _: array.astype(np.float16),
        lambda array, _: array.astype(np.uint8),
        lambda array, _: array.astype(">f4"),
        lambda array, _: np.asfortranarray(array),
        lambda array, _: np.repeat(array, 2, axis=1)[:, ::2],
        lambda array, _: array.tolist(),
        read_only_map,
    ],
)
def test_any_form_of_array_gives_the_same_answers(form, tmp_path):
    rows = np.random.default_rng(0).integers(256, size=(50, 6)).astype(np.float32)
    expected, given = Index.build(rows).search(rows), form(rows, tmp_path)
    index = Index.build(given)
    np.testing.assert_array_equal(index.search(given), expected)
    np.testing.assert_array_equal(index.search(given[:1])[0], expected[0][:1])
    np.testing.assert_array_equal(index.search(given[7])[0], expected[0][7])
    np.testing.assert_array_equal(index.search(pd.DataFrame(rows).iloc[7])[0], expected[0][7])


def test_the_index_shares_no_memory_with_its_caller():
    rows, ids = cloud(5), np.arange(5)
    index = Index.build(rows, "cosine", ids)
    index.search(rows[0])
    assert np.array_equal(rows, cloud(5))
    rows[:], ids[:] = 1, 9
    assert index.search(cloud(5), 1)[0].ravel().tolist() == [0, 1, 2, 3, 4]
    with pytest.raises(ValueError, match="read-only"):
        index.vectors[0] = 0


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_are_encoded(frame):
    table = {"size": [1.0, 2.0, 900.0, 1000.0, 1.1], "colour": ["red", "blue", "red", "red", "red"]}
    index = Index.build(frame(table), ids=list("abcde"))
    assert index.search(frame(table), 2)[0][[0, 2]].tolist() == [["a", "e"], ["c", "d"]]
    assert index.search(pd.DataFrame(table).iloc[3], 1)[0].tolist() == ["d"]
    assert index.search([2.0, "blue"], 1)[0].tolist() == ["b"]
    with pytest.raises(InputError, match="built from a frame"):
        index.search([1, 2, 3])


def spoiled(value):
    rows = cloud(6).astype(np.float64)
    rows[4] = value
    return rows


@pytest.mark.parametrize(
    ("vectors", "options", "message"),
    [
        (spoiled(np.nan), {}, "Row 4 .* NaN or infinity"),
        (spoiled(-np.inf), {}, "Row 4 .* NaN or infinity"),
        (spoiled(1e100), {}, "Row 4 .* too long"),
        (spoiled(0), {"metric": "cosine"}, "Row 4 .* is zero"),
        (cloud(6) * 1e-25, {}, "too small"),
        ([[1, 2], [3, 4], [5]], {}, "row 2 has 1 values"),
        ([["a", "b"]], {}, "real numbers"),
        ([1, 2, 3], {}, "2-D"),
        (np.zeros((3, 0)), {}, "2-D"),
        (cloud(3), {"ids": [7, 8, 7]}, "Row 2 repeats the id 7"),
        (cloud(3), {"ids": [1, 2]}, "2 ids for 3 rows"),
        (cloud(3), {"ids": [1, "b", 3]}, "row 1 has 'b'"),
        (cloud(3), {"ids": [1.5, 2.5, 3.5]}, "row 0 has 1.5"),
        (cloud(3), {"ids": np.array([1, 2, 2**63], np.uint64)}, "row 2"),
        (cloud(3), {"metric": "manhattan"}, "'manhattan'"),
        (cloud(3), {"angle": 120}, "angle"),
        (cloud(3), {"degree": 0}, "degree"),
        (cloud(3), {"threads": 0}, "threads"),
        (cloud(3), {"seed": -1}, "seed"),
    ],
)
def test_bad_builds_are_refused(vectors, options, message):
    with pytest.raises(InputError, match=message):
        Index.build(vectors, **options)


@pytest.mark.parametrize(
    ("queries", "options", "message"),
    [
        (spoiled(np.nan), {}, "Row 4 of the queries"),
        (np.full(24, np.inf, np.float32), {}, "Row 0 of the queries"),
        (np.zeros(24, np.float32), {}, "is zero"),
        (cloud(2, 23), {}, "23 values"),
        (cloud(1), {"k": 0}, "k must"),
        (cloud(1), {"k": 2.5}, "k must"),
        (cloud(1), {"recall": 95}, "recall must"),
        (cloud(1), {"pool": -3}, "pool must"),
        (cloud(1), {"only": np.ones(6, bool)}, "Ids must"),
        (cloud(1), {"only": ["1"]}, "ids are integers"),
    ],
)
def test_bad_searches_are_refused(queries, options, message):
    with pytest.raises(InputError, match=message):
        Index.build(cloud(6), "cosine").search(queries, **options)


def test_kmeans_finds_separate_groups():
    centres = 100 * np.eye(6)
    rows = centres[np.arange(3000) % 6] + np.random.default_rng(0).standard_normal((3000, 6))
    for seed in range(5):
        centroids = kmeans(rows, 6, seed)
        assert oracle.distances(centroids, centres).min(axis=1).max() < 1
        assert np.array_equal(centroids, kmeans(rows, 6, seed, threads=1))


def test_searching_an_array_loads_no_heavy_library():
    code = "import sys, starlace; starlace.Index.build([[1.0]]).search([1.0]); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"sklearn", "polars", "pandas"} & set(loaded.split())
