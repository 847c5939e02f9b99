import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score

from starlace import Detector
from starlace.anomalies.centres import learn_centres
from starlace.anomalies.forest import fingerprints
from starlace.anomalies.offsets import squared_offsets
from tests.anomalies.data import gaussian, payments, sentences


def topics(rows=600, strays=12, width=160):
    """Unit vectors around 20 topics, and then some around none."""
    rng = np.random.default_rng(0)
    centres = np.vstack([gaussian(20, width, 1)[rng.integers(20, size=rows)], gaussian(strays, width, 2)])
    vectors = centres + rng.normal(size=centres.shape)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True), np.arange(rows + strays) >= rows


@given(
    st.integers(0, 1000), st.integers(1, 60), st.integers(1, 5), st.integers(0, 2), st.sampled_from([0, 0.7])
)
def test_offsets_add_up_to_the_distance_from_the_nearest_centres_and_their_flat(
    seed, rows, width, digits, share
):
    values = gaussian(rows, width, seed).round(digits) + 0.0
    centres = learn_centres(values.astype(np.float32), fingerprints(values), 20, 0.5)
    points = gaussian(20, width, seed + 1).astype(np.float32)
    means, slack = centres
    expected = []
    for point, squares in zip(points, cdist(points, means, "sqeuclidean") + slack, strict=True):
        near = np.argsort(squares, kind="stable")[:12]
        gaps = means[near].astype(float) - point
        ridges = 0.4 * slack[near] + 0.1 * slack.mean() + 1e-3 * squares[near]
        flat = 1 / np.linalg.inv(gaps @ gaps.T + np.diag(ridges)).sum()
        expected.append(share * flat + (1 - share) * squares[near[:2]].mean())
    np.testing.assert_allclose(
        squared_offsets(centres, points, share).sum(axis=1), expected, rtol=1e-3, atol=1e-5
    )


@pytest.mark.parametrize("form", ["column", "beside others", "array"])
def test_stray_vectors_are_found_and_no_position_is_cited(form):
    vectors, odd = topics()
    frames = {"column": pl.DataFrame({"e": vectors}), "beside others": payments(612).with_columns(e=vectors)}
    table = frames.get(form, vectors)
    detector = Detector().fit(table)
    scores = detector.score_samples(table)
    assert roc_auc_score(odd, -scores) > 0.99
    assert [detector.score_samples(table[row : row + 1])[0] for row in range(595, 605)] == [*scores[595:605]]
    for rule in detector.explain(table[600:]):
        assert not rule.conditions
        assert re.fullmatch(
            r"(e|x0\.\.x159) is 1\.\d+ times the usual distance from the nearest rows", str(rule)
        )


def test_a_row_of_categories_scores_the_same_alone_and_in_a_batch():
    table = pl.DataFrame(np.random.default_rng(0).choice([*"abc"], (600, 6)))
    detector = Detector().fit(table)
    assert [detector.score_samples(table[row])[0] for row in range(40)] == [
        *detector.score_samples(table)[:40]
    ]


def test_one_wild_cell_among_plain_columns_is_still_named():
    vectors, _ = topics()
    vectors[3, 17] = 50
    assert Detector().fit(vectors).explain(vectors[3:4])[0].columns == ("x17",)


def test_a_first_missing_vector_is_flagged():
    table = pl.DataFrame({"x": gaussian(300, 1)[:, 0], "e": gaussian(300, 8, seed=1)})
    detector, row = Detector().fit(table), table[0].with_columns(e=pl.lit(None, table["e"].dtype))
    assert (detector.predict(row)[0], str(detector.explain(row)[0])) == (-1, "e is missing")


def test_text_counts_beside_other_columns():
    table = payments(500).with_columns(note=pl.Series([*sentences(499), "who won the world cup in brazil"]))
    table[3, "amount"] = 1e5
    detector = Detector().fit(table)
    assert set(np.argsort(detector.score_samples(table))[:2]) == {3, 499}
    assert [rule.columns for rule in detector.explain(table[[3, 499]])] == [("amount",), ("note",)]


def test_rare_values_of_one_category_do_not_crowd_out_the_rest(shared_data):
    table = pl.read_csv(shared_data / "tables" / "adult.csv").drop("id", "truth")
    detector = Detector().fit(table)
    rules = detector.explain(table.filter(detector.predict(table) == -1))
    assert np.mean(["native_country" in rule.columns for rule in rules]) < 1 / 3
