"""Recall on a graph, against exact search, on data that breaks other indexes."""

import numpy as np
import pytest

from starlace import Index
from tests.neighbors import oracle
from tests.neighbors.oracle import cloud

ROWS, QUERIES = 8000, 300


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def clusters(count, dimensions, apart, total=ROWS + QUERIES):
    members = np.random.default_rng(1).integers(count, size=total)
    return apart * normal(count, dimensions, seed=2)[members] + normal(total, dimensions), members


def scaled(rows, where, factor):
    rows[where] *= factor
    return rows


def near_copies():
    rows = cloud(ROWS + QUERIES)
    copied = np.random.default_rng(1).random(len(rows)) < 0.3
    rows[copied] = rows[np.flatnonzero(copied) % 5] + 1e-3 * normal(copied.sum(), rows.shape[1])
    return rows


TOTAL = ROWS + QUERIES
HARD = {
    "far from the origin": lambda: cloud(TOTAL) + np.float32(1e4),
    "farther than float32 can tell": lambda: cloud(TOTAL).astype(np.float64) + 1e9,
    "one huge column": lambda: scaled(cloud(TOTAL), np.s_[:, 3], 5000),
    "one huge row": lambda: scaled(cloud(TOTAL), 1000, 1e5),
    "one dimension": lambda: normal(TOTAL, 1),
    "two dimensions": lambda: normal(TOTAL, 2),
    "three dimensions": lambda: normal(TOTAL, 3),
    "no structure": lambda: normal(TOTAL, 100),
    "wide": lambda: cloud(TOTAL, 300),
    "many small clusters": lambda: clusters(200, 32, 20)[0],
    "near copies": near_copies,
    "zeros and ones": lambda: normal(TOTAL, 40) > 1,
    "tiny values": lambda: cloud(TOTAL) * 1e-9,
    "vast values": lambda: cloud(TOTAL) * 1e14,
}


@pytest.mark.parametrize("name", HARD)
def test_recall_holds(name):
    data = HARD[name]()
    queries, rows = data[:QUERIES], data[QUERIES:]
    index = Index.build(rows)
    assert oracle.recall(rows, queries, index.search(queries)[0]) >= 0.93
    assert oracle.recall(rows, queries, index.search(queries, recall=0.99)[0]) >= 0.97


@pytest.mark.parametrize("metric", ["l2", "cosine", "ip"])
def test_recall_is_what_was_asked_for_any_k(metric):
    rows, queries = cloud(ROWS, 48, latent=32), cloud(1000, 48, seed=1, latent=32)
    index, table = Index.build(rows, metric), oracle.distances(rows, queries, metric)
    for k, spare in [(1, 0.03), (5, 0.02), (10, 0.02), (50, 0.05), (200, 0.05)]:  # a pool is never under k
        for wanted in (0.95, 0.99):
            assert -0.02 <= oracle.recall_in(table, index.search(queries, k, wanted)[0]) - wanted <= spare


@pytest.mark.parametrize("apart", [10, 10_000])
def test_recall_holds_in_every_cluster(apart):
    data, members = clusters(10, 24, apart, ROWS + 1000)
    queries, rows = data[:1000], data[1000:]
    found, _ = Index.build(rows).search(queries)
    for cluster in range(10):
        inside = members[:1000] == cluster
        assert oracle.recall(rows, queries[inside], found[inside]) >= 0.92


@pytest.mark.parametrize(
    ("width", "spans", "sizes"),
    [(64, [2, 4, 8, 16, 48], [3000] * 5), (96, [8, 64], [38_000, 2000])],
    ids=["equal sizes", "a small hard one"],
)
def test_recall_holds_in_clusters_that_fill_more_dimensions_than_others(width, spans, sizes):
    groups = [
        normal(size + 200, span, seed=span) @ np.linalg.qr(normal(width, span))[0].T
        + 10 * normal(width, seed=span)
        for span, size in zip(spans, sizes, strict=True)
    ]
    rows = np.vstack([group[200:] for group in groups])
    index = Index.build(rows)
    for queries in (group[:200] for group in groups):
        assert oracle.recall(rows, queries, index.search(queries)[0]) >= 0.93


@pytest.mark.parametrize("shift", [0, 3])
def test_inner_product_with_very_uneven_norms(shift):
    rows = (cloud(ROWS) + shift) * np.exp(2 * normal(ROWS, 1))
    rows[5] = 0
    queries = cloud(QUERIES, seed=1) + shift
    assert oracle.recall(rows, queries, Index.build(rows, "ip").search(queries)[0], "ip") >= 0.93


def test_vectors_copied_hundreds_of_times():
    rows = cloud(ROWS)
    rows[np.random.default_rng(0).permutation(ROWS)[:2500]] = np.repeat(cloud(5, seed=2), 500, axis=0)
    queries = np.vstack([cloud(QUERIES, seed=1), cloud(5, seed=2)])
    index = Index.build(rows)
    found, distances = index.search(queries, 20)
    assert oracle.recall(rows, queries, found) >= 0.93
    assert not distances[-5:].any()
    neighbours = index.knn_graph(10).indices.reshape(ROWS, 10)
    assert (neighbours != np.arange(ROWS)[:, None]).all()


@pytest.mark.parametrize("distinct", [1, 3, 40])
def test_only_a_few_distinct_vectors(distinct):
    rows, queries = cloud(distinct)[np.arange(ROWS) % distinct], cloud(20, seed=1)
    assert oracle.recall(rows, queries, Index.build(rows).search(queries)[0]) == 1


@pytest.mark.parametrize("dimensions", [8, 100])
def test_far_outliers_are_found_by_their_own_vectors(dimensions):
    rows = cloud(ROWS, dimensions, latent=40)
    outliers = np.arange(0, ROWS, 200)
    rows[outliers] = normal(len(outliers), dimensions) * np.geomspace(30, 1e5, len(outliers))[:, None]
    found, distances = Index.build(rows).search(rows[outliers], 1)
    assert found[:, 0].tolist() == outliers.tolist()
    assert not distances.any()


@pytest.fixture(scope="module")
def large():
    rows = cloud(30_000)
    return rows, Index.build(rows)


@pytest.mark.parametrize("share", [0.001, 0.05, 0.3, 0.9])
def test_random_filter(large, share):
    rows, index = large
    allowed, queries = np.flatnonzero(np.random.default_rng(0).random(len(rows)) < share), cloud(200, seed=1)
    found, _ = index.search(queries, only=allowed)
    assert np.isin(found, allowed).all()
    assert oracle.recall(rows[allowed], queries, np.searchsorted(allowed, found)) >= 0.93


def test_filter_that_passes_only_far_rows(large):
    rows, index = large
    queries = cloud(1000, seed=1)
    queries, allowed = queries[queries[:, 0] < -2], np.flatnonzero(rows[:, 0] > 0)
    found, _ = index.search(queries, only=allowed)
    assert np.isin(found, allowed).all()
    assert oracle.recall(rows[allowed], queries, np.searchsorted(allowed, found)) >= 0.93


def test_radius_search_on_a_graph(large):
    rows, index = large
    queries = cloud(100, seed=1)
    table = oracle.distances(rows, queries)
    radius = np.quantile(table, 0.003)
    found, distances = index.search_radius(queries, radius)
    assert max(map(len, found)) > 128
    assert all(np.allclose(table[query, ids], distances[query]) for query, ids in enumerate(found))
    assert np.concatenate(distances).max() <= radius * (1 + 1e-6)
    assert sum(map(len, found)) >= 0.93 * np.count_nonzero(table <= radius)


def test_knn_graph_of_a_graph_index(large):
    rows, index = large
    graph, sample = index.knn_graph(12), np.arange(0, len(rows), 100)
    found = np.column_stack([sample, graph.indices.reshape(-1, 12)[sample]])
    assert oracle.recall(rows, rows[sample], found) >= 0.94
    assert (np.diff(graph.data.reshape(-1, 12)) >= 0).all()


def test_a_larger_pool_finds_more_and_recall_1_finds_all(large):
    rows, index = large
    queries = cloud(200, seed=1)
    small, big = (oracle.recall(rows, queries, index.search(queries, pool=pool)[0]) for pool in (1, 100))
    assert 0.5 < small < big
    assert oracle.recall(rows, queries, index.search(queries, recall=1)[0]) == 1
