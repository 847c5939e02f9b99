"""Recall on a graph, against exact search, on data that breaks other indexes."""

import numpy as np
import pytest

from starlace import Index, InputError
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
    asked = [(k, wanted) for k in (1, 5, 10, 50, 200) for wanted in (0.95, 0.99)]

    def surplus():
        return np.array([oracle.recall_in(table, index.search(queries, k, r)[0]) - r for k, r in asked])

    default = surplus()
    index.calibrate(cloud(1000, 48, seed=2, latent=32))
    assert min(default.min(), surplus().min()) >= -0.02
    assert surplus()[2:6].max() <= 0.03  # a pool is never under 8 or under k, so other k can get more


@pytest.mark.parametrize(("copies", "noise"), [(3, 0.01), (12, 0.3)])
def test_new_items_among_rows_with_near_copies(copies, noise):
    items = cloud(12_000 // copies + QUERIES, 40, latent=40) / 6
    rows = items[QUERIES:].repeat(copies, axis=0) + noise * normal(12_000, 40)
    assert oracle.recall(rows, items[:QUERIES], Index.build(rows).search(items[:QUERIES])[0]) >= 0.93


@pytest.mark.parametrize("metric", ["l2", "cosine", "ip"])
def test_queries_unlike_the_rows(metric):
    rows = clusters(80, 20, 2.5, 12_000)[0]
    index = Index.build(rows, metric)
    between = rows[: 3 * QUERIES].reshape(-1, 3, 20).mean(axis=1)
    for queries in (between, 2 * normal(QUERIES, 20, seed=5)):
        assert oracle.recall(rows, queries, index.search(queries)[0], metric) >= 0.93


def test_calibration_is_saved_and_can_be_undone(tmp_path):
    data = clusters(80, 20, 2.5, 12_000)[0]
    index, queries = Index.build(data[1000:]), data[:1000]

    def recall(index):
        return oracle.recall(data[1000:], queries[500:], index.search(queries[500:])[0])

    index.calibrate(queries[:500])
    index.save(tmp_path / "index")
    tight = recall(index)
    index.calibrate()
    assert 0.93 <= tight == recall(Index.load(tmp_path / "index")) < recall(index)
    with pytest.raises(InputError, match="at least 100 queries"):
        index.calibrate(queries[:5])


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


@pytest.mark.parametrize("form", [np.array, list])
def test_a_filter_that_is_changed_in_place(large, form):
    rows, index = large
    allowed = form([1, 2, 3])
    assert index.search(rows[1], 1, only=allowed)[0] == 1
    allowed[0] = 9
    assert sorted(index.search(rows[1], 5, only=allowed)[0]) == [2, 3, 9]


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


def test_one_query_a_call_is_answered_and_refused_as_in_a_batch(large):
    index, queries = large[1], np.round(cloud(6, seed=1))
    ids, distances = index.search(queries)
    for place, dtype in enumerate(["f4", "f4", "f8", "f2", "i1", ">f4"]):
        query = queries[place].astype(dtype)
        np.testing.assert_array_equal(index.search(query), [ids[place], distances[place]])
        np.testing.assert_array_equal(index.search(query[None]), [ids[[place]], distances[[place]]])
    for bad in (np.full(24, np.nan, "f4"), np.full(24, 1e300), np.ones(23), np.ones(24, complex)):
        with pytest.raises(InputError):
            index.search(bad)


@pytest.mark.parametrize(
    ("metric", "ids"), [("cosine", np.arange(6000) * 7), ("ip", [f"r{n}" for n in range(6000)])]
)
def test_one_query_a_call_with_other_metrics_and_ids_between_other_searches(metric, ids):
    index, queries = Index.build(cloud(6000), metric, ids), cloud(7, seed=1)
    queries.flags.writeable = False
    found, distances = index.search(queries)
    for place, query in enumerate(np.asfortranarray(queries)):
        for given in (query, queries[place]):
            one = index.search(given)
            assert (one[0].tolist(), one[1].tolist()) == (found[place].tolist(), distances[place].tolist())
        assert set(index.search(query, only=ids[::2], pool=10 + 20 * place)[0]) <= set(ids[::2])
    if metric == "cosine":
        with pytest.raises(InputError, match="is zero"):
            index.search(0 * queries[0])


def test_a_larger_pool_finds_more_and_recall_1_finds_all(large):
    rows, index = large
    queries = cloud(200, seed=1)
    small, big = (oracle.recall(rows, queries, index.search(queries, pool=pool)[0]) for pool in (1, 100))
    assert 0.5 < small < big
    assert oracle.recall(rows, queries, index.search(queries, recall=1)[0]) == 1
