"""Adding and removing rows."""

import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from starlace import Index, InputError, progress
from tests.neighbors import oracle
from tests.neighbors.oracle import cloud

QUERIES = cloud(200, seed=1)


def live_recall(index, queries=QUERIES, **options):
    found, _ = index.search(queries, **options)
    assert np.isin(found, index.ids).all()
    return oracle.recall(index.vectors, queries, np.searchsorted(index.ids, found), index.metric)


def saved_size(index, folder):
    index.save(folder / "index")
    return (folder / "index").stat().st_size


@given(
    st.lists(st.tuples(st.booleans(), st.sets(st.integers(0, 12))), max_size=8), st.sampled_from([int, str])
)
def test_any_history_matches_a_dictionary(history, kind):
    index, model = Index.build(np.empty((0, 2))), {}
    random = np.random.default_rng(0)
    for adding, keys in history:
        ids = [kind(key) for key in sorted(keys) if (kind(key) in model) != adding]
        if adding:
            vectors = random.random((len(ids), 2), np.float32)
            index.add(vectors, ids)
            model |= dict(zip(ids, vectors.tolist(), strict=True))
        else:
            index.remove(ids)
            model = {key: vector for key, vector in model.items() if key not in ids}
        assert index.ids.tolist() == list(model)
        assert index.vectors.tolist() == index.vectors_of(list(model)).tolist() == list(model.values())
        assert index.search([0, 0], 20)[0].tolist() == sorted(model, key=lambda key: np.hypot(*model[key]))
        assert [kind(key) in index for key in range(13)] == [kind(key) in model for key in range(13)]


def test_default_ids_count_on_from_the_highest_ever():
    index = Index.build(cloud(3), ids=[5, 40, 7])
    index.remove(40)
    assert pickle.loads(pickle.dumps(index)).add(cloud(2)).tolist() == [41, 42]


@pytest.mark.parametrize("metric", ["l2", "ip"])
def test_rows_added_one_at_a_time_are_found_at_once(metric):
    index = Index.build(cloud(6000), metric)
    for vector in cloud(120, seed=2):
        vector *= 40 / np.linalg.norm(vector)  # long enough to have the largest product with itself
        new = index.add(vector)
        assert index.search(vector, 1, recall=0.99)[0] == new
    assert live_recall(index) >= 0.93


def test_an_index_grows_from_nothing_into_a_graph():
    index = Index.build(np.empty((0, 24)))
    for seed in range(2, 11):
        index.add(cloud(1500, seed=seed))
        assert live_recall(index) >= 0.93
    assert "graph" in repr(index)


@pytest.mark.parametrize("count", [600, 3000])
@pytest.mark.parametrize("where", ["shifted", "far", "other axes"])
def test_added_rows_that_lie_elsewhere(where, count):
    index, new = Index.build(cloud(7000, 160)), cloud(count + 200, 160, seed=2)
    new = {"shifted": new + 8, "far": new + 5000, "other axes": np.roll(new, 1, axis=1) + 3}[where]
    for batch in np.array_split(new[200:], 3):
        index.add(batch)
    assert live_recall(index, new[:200]) >= 0.93
    assert live_recall(index, cloud(200, 160, seed=3)) >= 0.93


def test_a_few_added_rows_of_a_harder_kind():
    index, random = Index.build(cloud(7000, latent=4)), np.random.default_rng(0)
    index.calibrate(cloud(200, seed=1, latent=4))
    for _ in range(6):
        index.add(2 * random.standard_normal((150, 24)))
        assert live_recall(index, 2 * random.standard_normal((200, 24))) >= 0.93


def test_most_rows_removed(tmp_path):
    index = Index.build(cloud(20_000))
    before = saved_size(index, tmp_path)
    for batch in np.array_split(np.random.default_rng(0).permutation(20_000)[:19_000], 7):
        index.remove(batch)
        assert live_recall(index) >= 0.93
    assert saved_size(index, tmp_path) < before / 15


def test_a_whole_region_removed():
    rows = cloud(8000)
    index = Index.build(rows)
    index.remove(np.flatnonzero(rows[:, 0] > np.quantile(rows[:, 0], 0.85)))
    index.add(cloud(30, seed=2) - 20)  # these wait outside the graph, and must not fill in for nearer rows
    assert live_recall(index, QUERIES[QUERIES[:, 0] > 2]) >= 0.93
    graph = index.knn_graph(3)
    assert np.allclose(
        np.linalg.norm(index.vectors - index.vectors[graph.indices[::3]], axis=1), graph.data[::3]
    )


def test_long_churn(tmp_path):
    index = Index.build(cloud(6000))
    before = saved_size(index, tmp_path)
    for turn in range(20):
        index.remove(index.ids[:400])
        index.add(cloud(400, seed=turn + 2))
        saved_size(index, tmp_path)
        assert live_recall(index) >= 0.93
    assert index.ids.tolist() == list(range(8000, 14_000))
    assert saved_size(index, tmp_path) < 1.4 * before


def test_removing_one_copy_leaves_the_others():
    rows = cloud(6000)
    rows[[10, 20, 30]] = rows[5]
    index = Index.build(rows)
    index.remove([5, 20])
    assert index.search(rows[5], 2)[0].tolist() == [10, 30]


def test_a_refused_change_leaves_the_index_as_it_was():
    index = Index.build(cloud(5), ids=list("abcde"))
    before, spoiled = pickle.dumps(index), cloud(3)
    spoiled[2, 1] = np.nan
    for change, message in [
        (lambda: index.add(spoiled, list("xyz")), "Row 2 .* NaN"),
        (lambda: index.add(cloud(3), list("xyx")), "Row 2 repeats the id 'x' of row 0"),
        (lambda: index.add(cloud(3), list("xcz")), "Row 1 has the id 'c'"),
        (lambda: index.add(cloud(3), [1, 2, 3]), "ids are text"),
        (lambda: index.add(cloud(3)), "need ids"),
        (lambda: index.add(cloud(3, 7), list("xyz")), "7 values, and the index has 24"),
        (lambda: index.remove(["a", "q"]), "no id 'q'"),
    ]:
        with pytest.raises(InputError, match=message):
            change()
        assert pickle.dumps(index) == before


def test_an_interrupted_add_leaves_the_index_as_it_was():
    class Interrupting(progress.Reporter):
        def task(self, label, total):
            if label == "Finding neighbours":
                raise KeyboardInterrupt
            return super().task(label, total)

    index, names = Index.build(cloud(6000), ids=np.arange(6000).astype(str)), [f"new {n}" for n in range(900)]
    before = pickle.dumps(index)
    with progress.reporting(Interrupting()), pytest.raises(KeyboardInterrupt):
        index.add(cloud(900, seed=2), names)
    assert pickle.dumps(index) == before
    index.add(cloud(900, seed=3), names[::-1])
    assert np.array_equal(index.vectors_of(names[::-1]), cloud(900, seed=3))


def test_searches_from_many_threads_during_changes():
    rows = cloud(6000)
    index = Index.build(rows)

    def change():
        for seed in range(2, 8):
            index.remove(index.add(cloud(300, seed=seed) + 100)[:250])

    with ThreadPoolExecutor(5) as threads:
        changing = threads.submit(change)
        results = list(threads.map(lambda _: index.search(QUERIES)[0], range(60)))
        changing.result()
    assert len(index) == 6300
    for found in {found.tobytes(): found for found in results}.values():
        assert oracle.recall(rows, QUERIES, found) >= 0.93


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_search_after_fork():
    index, context = Index.build(cloud(6000)), multiprocessing.get_context("fork")
    expected, answers = index.search(QUERIES)[0], context.SimpleQueue()
    child = context.Process(target=lambda: answers.put(index.search(QUERIES, threads=2)[0]))
    child.start()
    child.join()
    assert child.exitcode == 0
    assert np.array_equal(answers.get(), expected)
