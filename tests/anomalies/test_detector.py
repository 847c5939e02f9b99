import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from starlace import Detector, InputError
from tests.anomalies.data import gaussian, payments

pytestmark = pytest.mark.filterwarnings("ignore:A false-alarm rate", "error::RuntimeWarning")
both_modes = pytest.mark.parametrize("assume_clean", [False, True])


@parametrize_with_checks([Detector()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@both_modes
def test_a_row_scores_the_same_alone_and_in_a_batch(assume_clean):
    frame = pl.concat([payments(500), payments(30, seed=1)])
    detector = Detector(assume_clean=assume_clean).fit(frame[:500])
    assert [detector.score_samples(frame[row])[0] for row in range(470, 530)] == list(
        detector.score_samples(frame)[470:]
    )


def test_threads_change_nothing_and_seeds_do():
    X = gaussian(9000, 20)
    one, four = (Detector(threads=threads).fit(X).score_samples(X) for threads in (1, 4))
    assert (one == four).all()
    assert (one != Detector(random_state=1).fit(X).score_samples(X)).any()


@both_modes
def test_training_rows_score_like_new_ones(assume_clean):
    X = gaussian(1500, 10)
    detector = Detector(assume_clean=assume_clean).fit(X)
    assert detector.score_samples(X).mean() == pytest.approx(
        detector.score_samples(gaussian(3000, 10, 1)).mean(), rel=0.04
    )


@both_modes
@pytest.mark.parametrize("columns", [3, 300])
def test_a_change_in_a_constant_column_is_anomalous(assume_clean, columns):
    X = gaussian(400, columns)
    X[:, 1] = 5
    new = np.zeros((3, columns))
    new[:, 1] = 5, 5.001, 500
    detector = Detector(assume_clean=assume_clean).fit(X)
    assert detector.predict(new).tolist() == [1, -1, -1]
    assert (np.diff(detector.score_samples(new)) < 0).all()


@both_modes
def test_equal_rows_are_normal_and_any_other_is_not(assume_clean):
    detector = Detector(assume_clean=assume_clean).fit(np.full((200, 3), 7.0))
    assert detector.predict([[7, 7, 7], [7, 7.1, 7], [7, 7, np.nan]]).tolist() == [1, -1, -1]


@both_modes
def test_farther_out_is_worse(assume_clean):
    new = np.zeros((6, 4))
    new[:, 2] = 0, 4, 10, 1e6, 1e12, 1e300
    scores = Detector(assume_clean=assume_clean).fit(gaussian(500, 4)).score_samples(new)
    assert np.isfinite(scores).all()
    assert (np.diff(scores) < 0).all()


@pytest.mark.parametrize(("scale", "shift"), [(1e-200, 0), (1e300, 0), (1, 1e12)])
def test_units_do_not_matter(scale, shift):
    X = gaussian(500, 3).round(3)
    X[0, 0] = 8
    moved = X * [scale, 1, 1] + [shift, 0, 0]
    detector = Detector().fit(moved)
    assert np.corrcoef(detector.score_samples(moved), Detector().fit(X).score_samples(X))[0, 1] > 0.98
    assert detector.explain(moved[:1])[0].matches == 1


def test_a_sentinel_does_not_hide_other_anomalies_in_its_column():
    X = gaussian(2000, 5)
    X[:3, 0], X[3:6, 0] = 999_999, 12
    assert (Detector().fit_predict(X)[:6] == -1).all()


def test_columns_that_disagree_are_anomalous():
    X = gaussian(2000, 15)
    X[:, 1] = 3 * X[:, 0] + X[:, 1] / 10
    X[0, :2] = 1, -3
    detector = Detector().fit(X)
    assert detector.score_samples(X).argmin() == 0
    assert set(detector.explain(X[:1])[0].columns) == {"x0", "x1"}


@both_modes
def test_a_row_copied_thousands_of_times_is_normal(assume_clean):
    X = np.vstack([gaussian(40_000, 3), np.full((2000, 3), 9.0)])
    assert Detector(assume_clean=assume_clean).fit(X).p_values(X[-1:])[0] > 0.5


def test_the_copied_row_of_mammography_is_normal(shared_data):
    X = np.load(shared_data / "anomalies" / "mammography.npz")["X"]
    rows, copies = np.unique(X, axis=0, return_counts=True)
    assert copies.max() > 3000
    assert Detector().fit(X).p_values(rows[[copies.argmax()]])[0] > 0.5


def test_raw_nsl_kdd_ranks_as_well_as_isolation_forest(shared_data):
    table = pl.read_csv(shared_data / "anomalies" / "nsl_kdd_train20.csv.gz")
    table = pl.concat([table.filter(label="normal"), table.filter(pl.col("label") != "normal").head(269)])
    y, frame = table["label"] == "normal", table.drop("label", "difficulty")
    numbers = frame.to_dummies(["protocol_type", "service", "flag"]).to_numpy()
    peer = roc_auc_score(y, IsolationForest(random_state=0).fit(numbers).score_samples(numbers))
    assert roc_auc_score(y, Detector().fit(frame).score_samples(frame)) > peer - 0.01


@pytest.mark.parametrize("rows", [1, 2, 3, 20])
def test_tiny_tables_fit_and_explain(rows):
    frame = payments(rows)
    detector = Detector().fit(frame)
    assert np.isfinite(detector.score_samples(payments(30))).all()
    assert all(str(rule) for rule in detector.explain(payments(30)))


def test_frames_go_by_column_name_in_pandas_and_polars():
    frame = payments(300).with_columns(receipt=pl.format("R-{}", pl.int_range(300)))
    detector = Detector().fit(frame)
    assert detector.columns_ == payments(1).columns
    assert detector.feature_names_in_.tolist() == frame.columns
    scores = detector.score_samples(frame)
    in_pandas = pd.DataFrame(frame.to_dict(as_series=False)).astype({"channel": "category"})
    assert (Detector().fit(in_pandas).score_samples(in_pandas) == scores).all()
    assert (
        detector.score_samples(frame.select(reversed(detector.columns_)).with_columns(new=1)) == scores
    ).all()
    assert (pickle.loads(pickle.dumps(detector)).score_samples(frame) == scores).all()
    assert detector.score_samples(frame[:0]).shape == (0,)


def test_arrays_of_any_layout_and_number_frames_agree():
    X = gaussian(300, 3).astype(np.float32)
    scores = Detector().fit(X).score_samples(X)
    frozen = np.asfortranarray(X, float)
    frozen.flags.writeable = False
    for fitted, scored in [(frozen, X.tolist()), (pd.DataFrame(X), X), (X, pl.DataFrame(X))]:
        assert (Detector().fit(fitted).score_samples(scored) == scores).all()


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: Detector(5).fit(gaussian(9, 2)), "such as 0.01 for 1%; got 5"),
        (lambda: Detector().fit(payments(9)[:0]), "no rows"),
        (lambda: Detector().fit(gaussian(9, 2), kinds={"x0": "category"}), "X is an array"),
        (lambda: Detector().fit(payments(9)["amount"]), "X is a Series"),
        (lambda: Detector().fit(pl.DataFrame({"id": [f"a{n}" for n in range(50)]})), "None of the columns"),
        (lambda: Detector().fit(payments(9)).predict(payments(9).drop("amount")), "amount"),
        (lambda: Detector().fit(payments(9)).predict(gaussian(9, 6)), "'channel' held a category"),
        (lambda: Detector().fit(gaussian(9, 6)).predict(payments(9)), "'channel' holds String"),
        (lambda: Detector().fit(gaussian(9, 2)).predict(gaussian(9, 3)), "3 features"),
    ],
)
def test_bad_input_is_named(act, message):
    with pytest.raises(InputError, match=message):
        act()


def test_a_wide_table_fits_in_little_memory():
    X = gaussian(2100, 1500)
    tracemalloc.start()
    Detector(assume_clean=True).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400e6
