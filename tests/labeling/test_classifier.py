"""The model for new rows."""

import numpy as np
import polars as pl
import pytest
from sklearn.model_selection import cross_val_score

from starlace import InputError, Labeler
from starlace.errors import DamagedFileError
from starlace.labeling import Classifier
from starlace.storage.arrays import read_arrays, write_arrays
from tests.labeling.oracle import answer, blobs

X, Y = blobs([300, 300, 300], gap=3)
NAMES = np.array(["é", "b", "c"])[Y]


@pytest.mark.parametrize("edges", [None, [(0, 1), (1, 2)]])
def test_it_is_the_model_that_was_taught(edges):
    labeler = Labeler(X[:600], edges)
    asked = answer(labeler, NAMES, 30, batch=5)
    classifier, rest = labeler.classifier(), np.delete(np.arange(600), asked)
    np.testing.assert_allclose(classifier.predict_proba(X[rest]), labeler.predict_proba(rest), atol=1e-3)
    np.testing.assert_allclose(
        classifier.predict_with_confidence(X[rest])[1], labeler.confidence(rest), atol=1e-3
    )
    assert classifier.score(X[600:], NAMES[600:]) > (labeler.predict(rest) == NAMES[rest]).mean() - 0.04


@pytest.mark.parametrize("form", [np.asarray, pl.DataFrame])
def test_it_saves_and_loads_without_the_table(tmp_path, form):
    users = np.arange(900) % 50
    classifier = Labeler(form(X[:600]), labels=NAMES[:600], entities=users[:600]).classifier()
    classifier.save(tmp_path / "model")
    loaded, new = Classifier.load(tmp_path / "model"), form(X[600:])
    np.testing.assert_array_equal(
        loaded.predict_proba(new, users[600:]), classifier.predict_proba(new, users[600:])
    )
    assert loaded.predict(new).tolist() == classifier.predict(new, np.full(300, -1)).tolist()


def test_a_list_of_known_cases_is_no_certainty():
    labeler = Labeler(X)
    labeler.teach(np.flatnonzero(Y == 0)[:20], "a")
    other = np.flatnonzero(Y == 1)[:1]
    assert labeler.classifier().predict_with_confidence(X[other])[1] == labeler.confidence(other) == 0.5


def test_it_works_with_scikit_learn():
    assert cross_val_score(Classifier(), X[:300], Y[:300], cv=2).mean() > 0.8


def test_arrays_that_do_not_fit_together_are_refused(tmp_path):
    Classifier().fit(X[:60], Y[:60]).save(path := tmp_path / "model")
    arrays, settings, version = read_arrays(path, "classifier", 1)
    changes = [
        {name: arrays[name] + 10**6} for name in ("forest.roots", "forest.dimensions", "forest.children")
    ]
    changes += [{name: arrays[name][:-1]} for name in ("centre", "shares", "anchors.0.logits")]
    for change in changes:
        write_arrays(path, "classifier", version, arrays | change, settings)
        with pytest.raises(DamagedFileError):
            Classifier.load(path)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Labeler(X[:9]).classifier(), "no label"),
        (lambda: Labeler(X[:9], method="pal", labels=Y[:9]).classifier(), "default method"),
        (lambda: Classifier().fit(X[:9], Y[:9]).predict(X[:, :2]), "2 columns, but the table had 4"),
        (lambda: Classifier().fit(X[:9], Y[:9]).predict(X, Y), "entities has 1 columns"),
        (lambda: Classifier().fit(pl.DataFrame(X[:9]), Y[:9]).predict(X), "was a frame"),
    ],
)
def test_bad_calls_are_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
