import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from starlace import Labeler
from starlace.labeling.audit import clopper_pearson
from tests.labeling.oracle import answer, blobs

X, Y = blobs([150, 150], gap=1.5)


@given(st.integers(0, 50), st.integers(0, 50), st.sampled_from([0.8, 0.95]))
def test_the_interval_agrees_with_scipy(correct, wrong, level):
    audit = clopper_pearson(correct, correct + wrong, level)
    expected = binomtest(correct, correct + wrong).proportion_ci(level) if audit.asked else (0, 1)
    np.testing.assert_allclose([audit.low, audit.high], expected, atol=1e-8)


def test_audit_answers_test_and_do_not_train():
    labeler = Labeler(X)
    assert np.isnan(labeler.audit().accuracy)
    taught = answer(labeler, Y, 10)
    before = labeler.predict()
    rows = labeler.suggest_audit(40)
    assert len(set(rows) - set(taught)) == 40
    labeler.teach(rows[:25], Y[rows[:25]], audit=True)
    assert (labeler.suggest_audit(15) == rows[25:]).all()
    labeler.teach(rows[25:], Y[rows[25:]], audit=True)

    assert labeler.audit()[3:] == ((before == Y)[rows].sum(), 40)
    before[rows] = Y[rows]
    assert (labeler.predict() == before).all()
    assert not set(rows) & set(labeler.suggest(300))
    labeler.teach(rows[0], Y[rows[0]])
    assert labeler.audit().asked == 40
    labeler.forget(rows[0])
    assert labeler.audit().asked == 39


def test_a_class_seen_only_in_the_audit_is_an_error_of_the_model():
    labeler = Labeler(X)
    labeler.teach(0, "a", audit=True)
    assert labeler.audit()[3:] == (0, 1)
    labeler.teach([1, 2], ["b", "c"])
    assert labeler.audit()[3:] == (0, 1)
    assert labeler.classes.tolist() == ["a", "b", "c"]
    assert labeler.predict_proba()[:, 0].tolist() == [1] + [0] * 299


def test_the_interval_covers_the_true_accuracy():
    covered = []
    for seed in range(40):
        labeler = Labeler(X, seed=seed)
        taught = answer(labeler, Y, 10, batch=5)
        truth = np.delete(labeler.predict() == Y, taught).mean()
        rows = labeler.suggest_audit(30)
        labeler.teach(rows, Y[rows], audit=True)
        audit = labeler.audit()
        covered.append(audit.low <= truth <= audit.high)
    assert sum(covered) >= 37
