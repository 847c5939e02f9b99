import numpy as np
import polars as pl
import pytest

from starlace import Index, InputError
from starlace.cluster import ShardedIndex
from tests.cluster import oracle
from tests.cluster.support import a_worker_dies


@pytest.mark.parametrize("metric", ["l2", "cosine", "ip"])
def test_recall_is_what_was_asked_for_any_k(client, tmp_path, metric):
    rows, queries = oracle.clumps(16_000, 1000, seed=1)
    index = ShardedIndex.build(rows, tmp_path, client, metric=metric, shards=12)
    table = oracle.distances(rows, queries, metric)
    for k, count in [(1, 1000), (10, 1000), (100, 500), (400, 300), (3000, 30)]:
        for recall in (0.8, 0.95, 0.99):
            ids, distances = index.search(queries[:count], k, recall)
            assert ids.shape == (count, k)
            assert oracle.recall(ids, table[:count]) >= recall - 0.02, (k, recall)
            np.testing.assert_allclose(distances, np.take_along_axis(table[:count], ids, 1), atol=1e-4)
    between = rows[:1200].reshape(300, 4, -1).mean(axis=1)
    assert oracle.recall(index.search(between)[0], oracle.distances(rows, between, metric)) >= 0.93
    index.calibrate(queries[500:])
    assert 0.93 <= oracle.recall(index.search(queries[:500])[0], table[:500]) < 0.99
    assert index.visits(queries).mean() < 4


def test_new_items_among_rows_with_near_copies(client, tmp_path):
    random = np.random.default_rng(0)
    queries, items = np.split(random.standard_normal((1000, 16)), [300])
    rows = items.repeat(12, axis=0) + 0.01 * random.standard_normal((8400, 16))
    index = ShardedIndex.build(rows, tmp_path, client, shards=8)
    assert oracle.recall(index.search(queries)[0], oracle.distances(rows, queries)) >= 0.93


def test_shards_with_graphs(client, tmp_path):
    rows, queries = oracle.clumps(24_000, 500, dimensions=24)
    index = ShardedIndex.build(rows, tmp_path, client, shards=3, degree=8)
    table = oracle.distances(rows, queries)
    assert all("graph" in repr(Index.load(shard)) for shard in index.shards)
    assert oracle.recall(index.search(queries)[0], table) >= 0.93
    low, high = (oracle.recall(index.search(queries, pool=pool)[0], table) for pool in (10, 300))
    assert low < high


def test_exact_search_is_that_of_one_index(client, built):
    path, rows, queries = built
    sharded, whole = ShardedIndex.open(path, client), Index.build(rows[:5000])
    only = np.arange(5000)
    for asked in (
        queries[:50],
        queries[0],
        queries[:0],
        queries[:3].tolist(),
        queries[:3].astype(np.float16),
    ):
        for mine, theirs in zip(sharded.search(asked, 7, 1, only), whole.search(asked, 7, 1), strict=True):
            np.testing.assert_array_equal(mine, theirs, strict=True)
    ids, _ = sharded.search(queries[:2], k=20_000)
    assert np.sort(ids).tolist() == [list(range(12_000))] * 2
    assert (len(sharded), sharded.dimensions, sharded.metric, len(sharded.shards)) == (12_000, 12, "l2", 8)


def test_only_rows_that_are_few_or_far(client, built):
    path, rows, queries = built
    index, table = ShardedIndex.open(path, client), oracle.distances(rows, queries[:1])
    far = table[0].argsort()[-300:]
    assert index.search(queries[0], only=far)[0].tolist() == far[:10].tolist()
    assert sorted(index.search(queries[0], only=[5, 11_000, 99_999])[0]) == [5, 11_000]
    assert index.search(queries[:4], only=[])[0].shape == (4, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"queries": np.zeros((2, 5))}, "5 values"),
        ({"queries": np.r_[np.zeros((3, 12)), np.full((1, 12), np.nan)]}, "Row 3 .* NaN"),
        ({"k": 0}, "k must"),
        ({"recall": 95}, "recall must"),
        ({"pool": 0}, "pool must"),
        ({"only": ["a"]}, "ids are integers"),
    ],
)
def test_bad_searches(client, built, options, message):
    with pytest.raises(InputError, match=message):
        ShardedIndex.open(built[0], client, preload=False).search(**{"queries": built[2], **options})


def test_rows_far_from_the_origin(client, tmp_path):
    rows, queries = (1e9 + points.astype(np.float64) for points in oracle.clumps(4000, 300))
    index = ShardedIndex.build(rows, tmp_path, client, shards=6)
    assert oracle.recall(index.search(queries)[0], oracle.distances(rows, queries)) >= 0.93
    assert index.visits(queries).mean() < 3


def test_copies_neither_swell_a_shard_nor_spoil_recall(client, tmp_path):
    rows, queries = oracle.clumps(4000, 500)
    rows = np.concatenate([rows, rows[:1].repeat(8000, axis=0), rows])
    index = ShardedIndex.build(rows, tmp_path, client, shards=8)
    assert max(len(Index.load(shard)) for shard in index.shards) <= 1.5 * len(rows) / 8
    for k in (1, 10):
        assert oracle.recall(index.search(queries, k)[0], oracle.distances(rows, queries)) >= 0.93
    ids, distances = index.search(rows[0], 8002)
    assert len(set(ids)) == 8002
    assert not distances.any()


def _loaded(dask_worker):
    """The place in memory of each loaded shard."""
    return {
        key: id(shard._index) for key, shard in dask_worker.data.items() if getattr(shard, "_index", None)
    }


def test_shards_stay_loaded_and_are_shared_out(client, built):
    before = {key for shards in client.run(_loaded).values() for key in shards}

    def loaded():
        found = client.run(_loaded).values()
        return [{key: place for key, place in shards.items() if key not in before} for shards in found]

    with ShardedIndex.open(built[0], client) as index:
        first = loaded()
        index.search(built[2])
        assert all(was.items() <= now.items() for was, now in zip(first, loaded(), strict=True))
    assert sum(map(len, first)) == 8
    assert all(first)
    with pytest.raises(InputError, match="closed"):
        index.search(built[2])


def _spill(dask_worker):
    while dask_worker.data.fast:
        dask_worker.data.evict()
    return [
        size for key, size in dask_worker.data.slow.data.weight_by_key.items() if "open_shard" in str(key)
    ]


def test_a_spilled_shard_is_read_from_its_own_file(client, built):
    index = ShardedIndex.open(built[0], client)
    expected = index.search(built[2])
    spilled = [size for sizes in client.run(_spill).values() for size in sizes]
    assert len(spilled) >= 8
    assert all(size.disk < size.memory / 10 for size in spilled)
    np.testing.assert_array_equal(index.search(built[2]), expected)


def test_a_worker_dies_in_a_search(client, built, tmp_path):
    index = ShardedIndex.open(built[0], client)
    expected = index.search(built[2])
    with a_worker_dies(client, "starlace.neighbors.Index.search", tmp_path):
        np.testing.assert_array_equal(index.search(built[2]), expected)
    np.testing.assert_array_equal(index.search(built[2]), expected)


@pytest.mark.parametrize("text", [False, True])
def test_knn_graph(client, tmp_path, text):
    rows, _ = oracle.clumps(3000, 0)
    rows[:20] = rows[0]
    ids = [f"row {row}" for row in range(3000)] if text else None
    index = ShardedIndex.build(rows, tmp_path / "index", client, ids=ids, shards=5)
    index.knn_graph(6, tmp_path / "graph")
    edges = pl.read_parquet(tmp_path / "graph")
    if text:
        edges = edges.with_columns(pl.col("source", "target").str.strip_prefix("row ").cast(int))
    sources, targets, distances = (
        column.to_numpy().reshape(3000, 6) for column in edges.sort("source", maintain_order=True)
    )
    table = oracle.distances(rows, rows)
    np.fill_diagonal(table, np.inf)
    assert (sources == np.arange(3000)[:, None]).all()
    assert oracle.recall(targets, table) >= 0.93
    np.testing.assert_allclose(distances, table[sources, targets], atol=1e-4)
    assert (np.diff(distances) >= 0).all()
    with pytest.raises(InputError, match="exists"):
        index.knn_graph(6, tmp_path / "graph")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["graph", "index"]


@pytest.mark.parametrize("count", [1, 2, 50])
def test_tiny_sources(client, tmp_path, count):
    rows, queries = oracle.clumps(count, 5)
    index = ShardedIndex.build(rows, tmp_path / "index", client, shards=4)
    np.testing.assert_array_equal(index.search(queries), Index.build(rows).search(queries))
    index.knn_graph(3, tmp_path / "graph")
    assert pl.read_parquet(tmp_path / "graph").height == count * min(3, count - 1)
