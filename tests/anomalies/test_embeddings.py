import re
from itertools import product

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.stats import gmean
from sklearn.metrics import roc_auc_score

from starlace import Detector
from starlace.anomalies.forest import fingerprints
from starlace.anomalies.offsets import squared_offsets
from starlace.anomalies.peers import learn_peers
from tests.anomalies.data import gaussian, payments, sentences


def topics(rows=600, strays=12, width=160):
    """Unit vectors around 20 topics, and then some around none."""
    rng = np.random.default_rng(0)
    centres = np.vstack([gaussian(20, width, 1)[rng.integers(20, size=rows)], gaussian(strays, width, 2)])
    vectors = centres + rng.normal(size=centres.shape)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True), np.arange(rows + strays) >= rows


def peers_of(values, most):
    halves = np.arange(len(values)) % 2 == np.arange(2)[:, None]
    return learn_peers(lambda _, rows: values[rows].astype(np.float32), fingerprints(values), halves, most)


@given(st.integers(0, 1000), st.integers(12, 80), st.integers(1, 5))
def test_offsets_add_up_to_the_geometric_mean_of_three_distances(seed, rows, width):
    values = gaussian(rows + 10, width, seed)
    peers, prints, expected = peers_of(values[:rows], 20)[0], fingerprints(values), []
    damping = np.eye(width) - peers.axes.T @ peers.axes
    for point, tag in zip(values, prints % 256, strict=True):
        others = peers.means[(peers.owners != tag).all(axis=1)]
        near = others[np.argsort(cdist([point], others)[0])[:2]]
        gaps = point - near[0], damping @ (point - near.mean(axis=0)), damping @ (point - peers.middle)
        expected.append(gmean(np.square(gaps).sum(axis=1) + peers.floor))
    found = squared_offsets(peers, values.astype(np.float32), prints)
    np.testing.assert_allclose(found.sum(axis=1), expected, rtol=1e-3)


def test_a_centre_knows_its_rows_and_the_axes_are_those_of_one_half():
    values = gaussian(300, 6) * [9, 3, 1, 1, 1, 1]
    values[1::2] = values[1::2, ::-1]
    first, second = peers_of(values, 100)
    assert [np.abs(peers.axes[0]).argmax() for peers in (first, second)] == [0, 5]
    tags = fingerprints(values) % 256
    for mean, owners in zip(first.means, first.owners, strict=True):
        choices = product(*(values[tags == owner] for owner in owners))
        assert any(np.allclose(np.mean(rows, axis=0), mean, atol=1e-4) for rows in choices)


def test_a_small_step_off_the_usual_axes_outweighs_a_long_one_along_them():
    vectors = gaussian(620, 8) @ gaussian(8, 64, seed=1) + 0.05 * gaussian(620, 64, seed=2)
    vectors[600:] += 0.4 * gaussian(20, 64, seed=3)
    table, odd = pl.DataFrame({"e": vectors}), np.arange(620) >= 600
    nearest = np.sort(cdist(vectors, vectors))[:, 1:11].mean(axis=1)
    assert (
        roc_auc_score(odd, nearest)
        < 0.8
        < 0.95
        < roc_auc_score(odd, -Detector().fit(table).score_samples(table))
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


@pytest.mark.parametrize("wild", [50, 1e300])
def test_one_wild_cell_among_plain_columns_is_still_named(wild):
    vectors, _ = topics()
    vectors[3, 17] = wild
    assert Detector().fit(vectors).explain(vectors[3:4])[0].columns == ("x17",)


@pytest.mark.parametrize("factor", [0, 0.3, 3])
def test_a_vector_of_an_odd_length_is_flagged(factor):
    vectors = topics(strays=0)[0]
    vectors[5] *= factor
    assert Detector().fit_predict(pl.DataFrame({"e": vectors}))[5] == -1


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


def test_lone_normal_connections_do_not_crowd_out_attacks_in_a_narrow_log(shared_data):
    table = pl.read_csv(shared_data / "anomalies" / "nsl_kdd_train20.csv.gz")
    attack = pl.col("label") != "normal"
    table = table.filter(~attack | (attack.cum_sum() <= 60))
    columns = [*table.columns[:6], "logged_in", "count", "srv_count", "serror_rate", "dst_host_count"]
    flagged = Detector().fit_predict(table[columns]) == -1
    assert table.filter(flagged).select(attack.sum()).item() > 25
