from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from starlace import Detector, InputError
from starlace.anomalies import calibration
from tests.anomalies import oracle
from tests.anomalies.data import gaussian, payments
from tests.anomalies.generators import GENERATORS


def flagged(detector, X):
    return (detector.predict(X) == -1).mean()


@given(st.lists(st.integers(0, 20), min_size=1, max_size=60), st.floats(0.001, 0.999))
def test_the_threshold_agrees_with_p_values(null, rate):
    null, scores = np.sort(np.array(null, float)), np.arange(-1, 22, 0.5)
    p_values = calibration.p_values(null, scores)
    assert p_values.tolist() == [oracle.p_value(null, score) for score in scores]
    assert ((scores > calibration.threshold(null, rate)) == (p_values <= rate)).all()
    assert (p_values.min() <= rate) == (len(null) >= calibration.rows_needed(rate))


@pytest.mark.parametrize("assume_clean", [False, True])
def test_p_values_of_new_normal_rows_are_uniform(assume_clean):
    p_values = Detector(assume_clean=assume_clean).fit(gaussian(4000, 6)).p_values(gaussian(8000, 6, seed=1))
    for level in (0.01, 0.05, 0.2, 0.5):
        assert (p_values <= level).mean() == pytest.approx(level, rel=0.15, abs=0.005)


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: rng.normal(size=(3000, 5)),
        lambda rng: rng.random((3000, 2)),
        lambda rng: rng.lognormal(size=(3000, 8)),
        lambda rng: rng.standard_t(3, (3000, 4)),
        lambda rng: rng.poisson(2, (3000, 1)),
        lambda rng: rng.poisson(2, (3000, 3)),
        lambda rng: rng.normal(size=(3000, 5)) + 8 * (rng.random((3000, 1)) < 0.12),
        lambda rng: np.column_stack([rng.normal(size=(3000, 3)), rng.random(3000) < 0.04]),
        lambda rng: pl.DataFrame(
            {"x": rng.normal(size=3000), "kind": rng.choice(list("abcd"), 3000, p=[0.6, 0.3, 0.06, 0.04])}
        ),
        lambda rng: payments(3000),
    ],
    ids=["normal", "flat", "skewed", "heavy", "count", "counts", "minority", "flag", "category", "mixed"],
)
def test_data_without_anomalies_has_about_the_rate_flagged(make):
    X = make(np.random.default_rng(0))
    assert 0.003 <= flagged(Detector().fit(X), X) <= 0.02


@pytest.mark.parametrize("kind", GENERATORS)
@settings(max_examples=3)
@given(st.integers(0, 1000), st.sampled_from([30, 120, 400, 1500]), st.booleans())
def test_the_rate_holds_for_fresh_rows_and_for_the_training_rows(kind, seed, rows, assume_clean):
    X, fresh = GENERATORS[kind](np.random.default_rng(seed), rows + 1500), 1500
    p_values = Detector(0.05, assume_clean, seed).fit(X[:rows]).p_values(X)
    for rate in (0.01, 0.05, 0.2):
        # The share beyond a sample's quantile follows a beta law, and the fresh rows are a sample too.
        allowed = int(rate * (rows + 1))
        share = stats.beta.ppf(0.9995, allowed, rows + 1 - allowed) if allowed else 0
        assert (p_values[rows:] <= rate).sum() <= stats.binom.ppf(0.99, fresh, share)
        assert (p_values[:rows] <= rate).sum() <= allowed


@pytest.mark.parametrize(
    "kind", ["rare flags", "heavy tails", "many counts", "small group", "categories", "text"]
)
def test_over_many_small_tables_the_mean_rate_is_the_one_asked(kind):
    tables = [GENERATORS[kind](np.random.default_rng(seed), 700) for seed in range(10)]
    assert np.mean([flagged(Detector(0.1).fit(X[:200]), X[200:]) for X in tables]) < 0.125


def test_a_stricter_half_does_not_alone_judge_fresh_rows():
    train, fresh = gaussian(400, 3), gaussian(50, 3, seed=1)
    scorer = Detector().fit(train)._model.scorer
    first, second = (replace(scorer, halves=[half], members=[]).scores(fresh) for half in scorer.halves)
    assert np.isclose(scorer.scores(fresh), (first + second) / 2).mean() > 0.9  # a few pass for members
    assert not np.isclose(first, second).all()


def test_a_large_table_calibrates_one_half_by_itself(tmp_path):
    X, fresh = gaussian(60_000, 1).round(2), gaussian(60_000, 1, seed=1).round(2)
    Detector(0.05).fit(X).save(tmp_path / "detector")
    detector = Detector.load(tmp_path / "detector")
    assert len(detector._model.scorer.members) == 1
    assert 0.04 < flagged(detector, fresh) < 0.055


def test_a_row_is_not_vouched_for_by_its_own_copy():
    tables = [np.random.default_rng(seed).integers(5, size=(450, 8)).repeat(2, axis=0) for seed in range(5)]
    tables = [pl.DataFrame(np.array([*"abcde"])[X]) for X in tables]
    assert np.mean([flagged(Detector(0.2).fit(X[:300]), X[300:]) for X in tables]) < 0.24


def test_confirmed_anomalies_do_not_use_up_the_rate():
    X = np.vstack([gaussian(2850, 6), 5 + gaussian(150, 6, seed=1) / 4])
    confirmed = np.arange(3000) >= 2850
    assert flagged(Detector().fit(X), X) == 0.01
    detector = Detector().fit(X, confirmed=confirmed)
    assert flagged(detector, X[confirmed]) == 1
    assert flagged(detector, gaussian(5000, 6, seed=2)) < 0.016
    with pytest.raises(InputError, match="True or False for each of the 3,000 rows"):
        Detector().fit(X, confirmed=[3, 5])


@pytest.mark.parametrize("rows", [100, 150])
def test_a_training_row_does_not_count_against_itself(rows):
    X = gaussian(rows, 3)
    X[7, 1] = 900
    assert Detector().fit_predict(X)[7] == -1


def test_too_few_rows_are_ranked_but_not_flagged():
    X = np.vstack([gaussian(97, 3), [[9, 9, 9]]])
    with pytest.warns(UserWarning, match="1% needs 99 rows, and there are 98"):
        detector = Detector().fit(X)
    assert detector.score_samples(X).argmin() == 97
    assert flagged(detector, np.vstack([X, 1e9 * X])) == 0
    assert np.isfinite(detector.decision_function(X)).all()
    assert flagged(Detector().fit(gaussian(99, 3)), [[9, 9, 9]]) == 1


def test_a_tiny_rate_is_calibrated_on_more_rows_than_are_kept():
    assert flagged(Detector(1e-5).fit(gaussian(110_000, 2)), [[9, 9], [0, 0]]) == 0.5
