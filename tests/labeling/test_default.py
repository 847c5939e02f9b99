"""What the default method achieves, on tables made to need it."""

import numpy as np
import polars as pl
import pytest
from scipy import sparse

from starlace import Graph, Index, Labeler
from starlace.labeling import neighborhood, representatives
from tests.labeling.oracle import answer, blobs


@pytest.fixture
def few_cells(monkeypatch):
    """Makes a small table take the path of a large one."""
    monkeypatch.setattr(representatives, "MAX_CELLS", 200)


def accuracy(labeler, y):
    return np.delete(labeler.predict() == y, list(labeler.labels)).mean()


def communities(count=600, seed=0):
    """Rows whose values are noise, and whose links mostly stay inside their class."""
    rng = np.random.default_rng(seed)
    y, pairs = np.arange(count) % 3, rng.integers(count, size=(12 * count, 2))
    return (
        rng.normal(size=(count, 5)),
        y,
        pairs[(y[pairs[:, 0]] == y[pairs[:, 1]]) | (rng.random(len(pairs)) < 0.03)],
    )


def test_a_first_batch_reaches_every_group():
    X, y = blobs([300, 200, 100, 50, 30, 20])
    assert len(set(y[Labeler(X).suggest(6)])) == 6


@pytest.mark.kernels
def test_labels_follow_the_graph_round_two_rings(few_cells):
    rng = np.random.default_rng(0)
    y, angles = np.arange(3000) % 2, rng.uniform(0, 2 * np.pi, 3000)
    X = (1 + y[:, None]) * np.column_stack([np.cos(angles), np.sin(angles)]) + rng.normal(0, 0.07, (3000, 2))
    labeler = Labeler(X)
    answer(labeler, y, 20)
    assert accuracy(labeler, y) > 0.99


def test_a_linear_border_among_many_columns_goes_to_the_linear_model():
    X = np.random.default_rng(0).normal(size=(1000, 30))
    y = X[:, :3].sum(axis=1) > 0
    labeler = Labeler(X)
    answer(labeler, y, 120, batch=5)
    assert accuracy(labeler, y) > 0.88  # the nearest of as many labels gets about 0.65


def test_a_small_far_class_in_a_large_table_is_found(few_cells):
    X, y = blobs([2000, 1900, 3], gap=40)
    labeler = Labeler(X)
    answer(labeler, y, 15)
    assert accuracy(labeler, y) == 1


@pytest.mark.parametrize("max_cells", [2000, 20])
def test_a_graph_in_many_pieces_takes_the_nearest_labels(monkeypatch, max_cells):
    monkeypatch.setattr(representatives, "MAX_CELLS", max_cells)
    X, piece = blobs([15] * 40, gap=50)
    X[piece >= 20, 0] += 5000
    labeler = Labeler(X)
    labeler.teach([np.argmax(piece == 3), np.argmax(piece == 30)], [False, True])
    assert (labeler.predict() == (piece >= 20)).all()


@pytest.mark.parametrize(
    ("scale", "shift", "outlier"), [(1e-12, 0, 0), (1e12, 0, 0), (1, 1e5, 0), (1, 0, 1e9)]
)
def test_scale_offset_and_outliers_do_no_harm(few_cells, scale, shift, outlier):
    X, y = blobs([200, 200, 200])
    X[0, 1] += outlier
    labeler = Labeler(X * scale + shift, [(0, 1), (0, 2)])
    answer(labeler, y, 30, batch=3)
    assert accuracy(labeler, y) > 0.99


def test_wide_sparse_rows():
    rng = np.random.default_rng(0)
    y = np.arange(300) % 3
    labeler = Labeler(
        sparse.csr_array(rng.random((300, 450)) < np.where(np.arange(450) % 3 == y[:, None], 0.2, 0.01))
    )
    answer(labeler, y, 15)
    assert accuracy(labeler, y) > 0.95


def test_links_are_used_where_they_help():
    X, y, pairs = communities()
    labeler = Labeler(X, pairs)
    answer(labeler, y, 30, batch=3)
    assert accuracy(labeler, y) > 0.9


def test_links_are_ignored_where_they_do_not():
    X, y = blobs([200, 200, 200], gap=6)
    labeler = Labeler(X, communities()[2])
    answer(labeler, y, 30, batch=3)
    assert accuracy(labeler, y) > 0.97


def test_links_alone_can_tell_copies_apart():
    _, y, pairs = communities()
    labeler = Labeler(np.ones((600, 1)), pairs)
    assert len(labeler.suggest(5)) == 1
    answer(labeler, y, 15)
    assert accuracy(labeler, y) > 0.9


def test_every_form_of_edges_gives_the_same():
    X, y, pairs = communities(150)
    names = np.array([f"n{row:03}" for row in range(150)])
    frame = pl.DataFrame(X).with_columns(id=names)
    matrix = sparse.coo_array((np.ones(len(pairs)), pairs.T), (150, 150))
    labels = [*y[:10], *[None] * 140]
    forms = [pairs, pairs[:, ::-1].tolist(), matrix, Graph(150, *pairs.T), Graph.from_edges(names[pairs])]
    first, *others = (Labeler(frame, edges, labels=labels).predict_proba() for edges in forms)
    for chances in others:
        np.testing.assert_array_equal(chances, first)


def test_thousands_of_labels_see_finer_than_the_cells(few_cells):
    rng = np.random.default_rng(0)
    X = rng.random((4000, 2))
    y = (X * 8).astype(int).sum(axis=1) % 2
    y[np.argsort(np.square(X - 0.3).sum(axis=1))[:12]] = 2
    labeler = Labeler(X, labels=np.where(np.arange(4000) < 3000, y, np.nan))
    assert accuracy(labeler, y) > 0.88
    assert (labeler.predict()[y == 2] == 2).mean() > 0.8
    doubtful = labeler.suggest(50)
    assert (labeler.predict(doubtful) == y[doubtful]).mean() < 0.8


def test_confidence_is_about_the_chance_of_being_right():
    X, y = blobs([500, 500, 500], gap=2)
    labeler = Labeler(X)
    answer(labeler, y, 150, batch=10)
    right, confidence = labeler.predict() == y, labeler.confidence()
    assert abs(right.mean() - confidence.mean()) < 0.08
    assert right[confidence > 0.8].mean() > right[confidence < 0.6].mean() + 0.2


def test_a_huge_batch_has_no_repeats(few_cells):
    X, _ = blobs([800, 800])
    assert sorted(Labeler(np.vstack([X, X])).suggest(5000) % 1600) == list(range(1600))


def test_a_given_graph_and_the_thread_count_change_nothing(few_cells, monkeypatch):
    monkeypatch.setattr(neighborhood, "_EXACT", 100)
    X, y = blobs([400, 400], gap=3)
    labels = [*y[:30], *[None] * 770]
    own = Labeler(X, labels=labels, threads=1)
    graph = Index.build(X).knn_graph(15)
    monkeypatch.setattr(Index, "build", None)
    given = Labeler(X, labels=labels, neighbors=graph, threads=3)
    np.testing.assert_array_equal(given.predict_proba(), own.predict_proba())
    np.testing.assert_array_equal(given.suggest(10), own.suggest(10))


def test_tolokers_copies_with_conflicting_labels(shared_data):
    frame = pl.read_csv(shared_data / "linked/tolokers/nodes.tsv", separator="\t")
    table, y = frame.drop("id", "banned"), frame["banned"].to_numpy()
    labeler = Labeler(table)
    asked = answer(labeler, y, 200, batch=50)
    assert table[asked].n_unique() == 200
    labeler.teach(np.arange(5000), y[:5000])
    assert accuracy(labeler, y) > 0.76
    assert table[labeler.suggest(100)].n_unique() == 100
