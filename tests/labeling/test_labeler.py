"""What both methods promise."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from starlace import Graph, InputError, Labeler
from starlace.labeling import PAL
from tests.labeling.oracle import answer, blobs

X, Y = blobs([60, 50, 40])


@pytest.fixture(params=["pagerank", "pal"])
def method(request):
    return request.param


def test_a_few_answers_label_separate_groups(method):
    labeler = Labeler(X, method=method)
    answer(labeler, Y, 15)
    assert labeler.classes.tolist() == [0, 1, 2]
    assert (labeler.predict() == Y).all()
    chances = labeler.predict_proba()
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert (chances.argmax(axis=1) == Y).all()
    np.testing.assert_allclose(labeler.confidence(), chances.max(axis=1))
    np.testing.assert_allclose(labeler.predict_proba([7, 3]), chances[[7, 3]], atol=1e-5)
    assert labeler.predict([]).shape == labeler.confidence([]).shape == (0,)


def test_no_labels_then_one_class_then_a_late_one(method):
    labeler = Labeler(X, method=method)
    assert labeler.predict().tolist() == [None] * len(X)
    assert labeler.predict_proba().shape == (len(X), 0)
    assert not labeler.confidence().any()

    labeler.teach(np.flatnonzero(Y == 1)[:5], "pear")
    assert set(labeler.predict()) == {"pear"}
    assert (labeler.confidence(np.flatnonzero(Y != 1)) < 1).all()
    assert len(labeler.suggest(3)) == 3

    labeler.teach(np.flatnonzero(Y == 0)[:5], "apple")
    assert labeler.classes.tolist() == ["apple", "pear"]
    assert (labeler.predict()[Y == 0] == "apple").mean() > 0.9
    assert (labeler.predict()[Y == 1] == "pear").mean() > 0.9


def test_any_row_can_be_taught_corrected_skipped_and_forgotten(method):
    labeler = Labeler(X, method=method)
    first = labeler.suggest(4)
    assert (labeler.suggest(4) == first).all()
    for row in range(len(X)):
        labeler.teach(row, "odd")
        assert labeler.predict(row).tolist() == ["odd"]
        labeler.forget(row)
    labeler.teach([5, 6], ["a", "b"])
    labeler.teach(5, "c")
    assert labeler.labels == {5: "c", 6: "b"}
    assert labeler.classes.tolist() == ["b", "c"]
    labeler.skip([6, *first])
    assert labeler.labels == {5: "c"}
    assert not {5, 6, *first} & set(labeler.suggest(len(X)))
    labeler.forget([5, 6, *first])
    assert (labeler.suggest(4) == first).all()


@settings(max_examples=15)
@given(
    st.sampled_from(["pagerank", "pal"]),
    st.lists(
        st.tuples(st.integers(0, 11), st.sampled_from(["a", "b", "c", "audit", "skip", "forget"])),
        max_size=20,
    ),
)
def test_results_depend_only_on_the_current_answers(method, history):
    def replay(steps):
        labeler = Labeler(X[:60], method=method)
        for row, action in steps:
            if action in ("skip", "forget"):
                getattr(labeler, action)(row)
            else:
                labeler.forget(row)
                labeler.teach(row, action, audit=action == "audit")
            labeler.suggest()
        return labeler.suggest(5), labeler.suggest_audit(5), labeler.predict_proba(), labeler.classes

    for long, short in zip(replay(history), replay(sorted(dict(history).items())), strict=True):
        np.testing.assert_array_equal(long, short)


def test_copies_are_asked_about_once_and_share_their_votes(method):
    rows = np.r_[np.arange(len(X)), np.zeros(300, int), np.ones(200, int)]
    labeler = Labeler(X[rows], method=method)
    assert sorted(rows[labeler.suggest(1000)]) == list(range(len(X)))
    asked = answer(labeler, Y[rows], 40, batch=8)
    assert len(set(rows[asked])) == 40

    copies = np.flatnonzero(rows == 0)
    labeler.forget(copies)
    labeler.teach(copies[:4], [7, 7, 7, 8])
    assert labeler.predict(copies).tolist() == [7, 7, 7, 8] + [7] * 297
    assert (labeler.confidence(copies[4:]) < 0.9).all()
    assert not set(copies) & set(labeler.suggest(1000))


@pytest.mark.parametrize("table", [[[1.0]], [[1.0], [2.0]], [[0.0], [-0.0], [0.0]], np.eye(5), X[:14]])
def test_tiny_tables_can_be_labelled_to_the_end(method, table):
    labeler = Labeler(table, [(0, len(table) - 1)] if len(table) == 5 else None, method)
    y = np.unique(table, axis=0, return_inverse=True)[1]
    assert len(answer(labeler, y, 100)) == y.max() + 1
    assert (labeler.predict() == y).all()


@pytest.mark.parametrize("blank", [None, np.nan, "", " ", pd.NA])
def test_labels_that_the_table_has_count(method, blank):
    labels = [f"c{label}" if row < 20 else blank for row, label in enumerate(Y)]
    labeler = Labeler(X, method=method, labels=labels)
    assert list(labeler.labels) == list(range(20))
    assert labeler.predict().tolist() == [f"c{label}" for label in Y]
    assert labeler.suggest(200).min() >= 20


@pytest.mark.parametrize(
    ("labels", "kind"),
    [
        ([True, False], "b"),
        (np.array([2.0, 1.0]), "i"),
        (pl.Series([0.5, 2]), "f"),
        (pd.Series(["a", "b"]), "O"),
    ],
)
def test_labels_keep_their_kind(labels, kind):
    labeler = Labeler(X)
    labeler.teach([0, 1], labels)
    assert labeler.predict().dtype.kind == kind
    assert labeler.predict([0, 1]).tolist() == list(labels)


@pytest.mark.parametrize("library", [pd, pl])
def test_frames_are_encoded(method, library):
    size = [None if row == 3 else float(value) for row, value in enumerate(X[:, 1])]
    frame = library.DataFrame(
        {"x": X[:, 0], "size": size, "colour": [("red", "green", "blue")[y] for y in Y]}
    )
    labeler = Labeler(frame, method=method)
    answer(labeler, Y, 20)
    assert (labeler.predict() == Y).mean() > 0.95


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Labeler(np.where(np.arange(150)[:, None] == 9, np.nan, X)), "Row 9, column 0"),
        (lambda: Labeler([[1e300]]), "too large"),
        (lambda: Labeler(X[:, 0]), "rows and columns"),
        (lambda: Labeler(X[:0]), "rows and columns"),
        (lambda: Labeler([["a"]]), "array of numbers"),
        (lambda: Labeler(sparse.eye_array(10**5)), "TruncatedSVD"),
        (lambda: Labeler(X, method="best"), "'best'"),
        (lambda: Labeler(X, seed=-1), "seed"),
        (lambda: Labeler(X, labels=[1, 2]), "150 rows but 2 labels"),
        (lambda: Labeler(np.zeros((1001, 1)), labels=range(1001)), "1,001 classes"),
        (lambda: Labeler(X, [(0, 150)]), "row 150"),
        (lambda: Labeler(X, [(0, 1, 2)]), "pairs"),
        (lambda: Labeler(X, sparse.eye_array(3)), "150 rows"),
        (lambda: Labeler(X, Graph(3, [0], [1])), "3 nodes"),
        (lambda: Labeler(X[:3], Graph([2, 0, 1], [0], [1])), "out of order"),
        (lambda: Labeler(X, neighbors=np.eye(150)), "knn_graph"),
        (lambda: Labeler(X, neighbors=-sparse.eye_array(150)), "from 0 up"),
        (lambda: Labeler(np.arange(20_001)[:, None], method="pal"), "20,000 distinct"),
        (lambda: PAL(top=0), "top"),
        (lambda: PAL(damping=1), "damping"),
    ],
)
def test_bad_set_up_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda labeler: labeler.teach([1, 150], ["a", "b"]), "row 150"),
        (lambda labeler: labeler.teach(-1, "a"), "row -1"),
        (lambda labeler: labeler.teach([1.5], ["a"]), "whole row numbers"),
        (lambda labeler: labeler.teach([1, 2], ["a"]), "2 rows but 1 labels"),
        (lambda labeler: labeler.teach([1, 2], ["a", None]), "Row 2 has a blank"),
        (lambda labeler: labeler.teach([1, 2], ["a", 3]), "all text or all numbers"),
        (lambda labeler: labeler.teach([1], [["a"]]), "flat list"),
        (lambda labeler: labeler.teach([1], [b"a"]), "text or a number"),
        (lambda labeler: labeler.skip(Y == 0), "whole row numbers"),
        (lambda labeler: labeler.predict([[1]]), "flat list"),
        (lambda labeler: labeler.suggest(-1), "whole number"),
        (lambda labeler: labeler.audit(95), "0.95"),
    ],
)
def test_a_bad_call_changes_nothing(call, message):
    labeler = Labeler(X, labels=["z"] + [None] * 149)
    with pytest.raises(InputError, match=message):
        call(labeler)
    assert labeler.labels == {0: "z"}
    assert labeler.classes.tolist() == ["z"]
    assert len(labeler.suggest(200)) == 149
