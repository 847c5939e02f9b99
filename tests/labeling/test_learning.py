"""What the labels teach beyond clusters: columns, entities, wrong labels, and how sure to be."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from starlace import InputError, Labeler
from starlace.labeling import experts
from starlace.labeling.answers import Taught
from starlace.labeling.calibration import novelty
from starlace.labeling.forest import Forest
from starlace.labeling.ridge import ridge_slopes
from starlace.labeling.selection import Variance
from starlace.labeling.views import gaussian
from tests.labeling.oracle import answer, blobs

seeds = st.integers(0, 10**6)


def embedded(classes, count, noise, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=count)
    X = rng.normal(size=(classes, 48))[y] + noise * rng.normal(size=(count, 48))
    return X / np.linalg.norm(X, axis=1, keepdims=True), y


@pytest.mark.parametrize("sample", [500, 150])
def test_unrelated_columns_do_not_drown_an_embedding(tmp_path, monkeypatch, sample):
    monkeypatch.setattr("starlace.labeling.lens._SAMPLE", sample)
    text, y = embedded(8, 500, 1.2)
    X = np.hstack([np.random.default_rng(1).normal(size=(500, 3)), text])
    labeler = Labeler(X, widths=[1, 1, 1, 48])
    answer(labeler, y, 24, batch=2)
    assert (labeler.predict() == y).mean() > 0.95
    labeler.save(tmp_path / "labeler")
    np.testing.assert_array_equal(
        Labeler.load(tmp_path / "labeler", X).predict_proba(), labeler.predict_proba()
    )


def test_categories_that_mean_nothing_make_no_clusters():
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(900, 3))
    y = numbers.sum(axis=1) + rng.normal(size=900) > 0
    labeler = Labeler(
        np.hstack([numbers, *np.eye(3)[rng.integers(3, size=(4, 900))]]), widths=[1] * 3 + [3] * 4
    )
    answer(labeler, y, 40, batch=5)
    assert roc_auc_score(y, labeler.predict_proba()[:, 1]) > roc_auc_score(y, numbers.sum(axis=1)) - 0.06


@pytest.mark.parametrize("known", [150, 2400])
def test_sharing_an_entity_is_evidence(tmp_path, known):
    rng = np.random.default_rng(0)
    X, entities = rng.normal(size=(3000, 2)), rng.integers(-1, 40, size=(3000, 2))
    y = entities[:, 1] % 8 == 0
    labeler = Labeler(X, entities=entities)
    labeler.teach(np.arange(known), y[:known])
    assert roc_auc_score(y[known:], labeler.predict_proba()[known:, 1]) > 0.95
    assert roc_auc_score(y, labeler.classifier().predict_proba(X[::-1], entities)[:, 1]) > 0.95
    labeler.save(tmp_path / "labeler")
    with pytest.raises(InputError, match="2 entity columns"):
        Labeler.load(tmp_path / "labeler", X)


def test_a_log_is_judged_by_its_times_and_not_by_its_order(tmp_path):
    """A burst shares an entity and a label, which fills in the past but says nothing of the future."""
    rng = np.random.default_rng(0)
    steps = rng.permutation(3000)
    bursts, times = steps // 10, np.datetime64("2024-01-01") + steps
    y = rng.random(300)[bursts] < 0.3
    X, past = rng.normal(size=(3000, 2)) + y[:, None], np.flatnonzero(steps < 2400)
    times[past[:5]] = np.datetime64("NaT")
    labeler, future = Labeler(X, entities=bursts, times=times), np.flatnonzero(steps >= 2400)
    labeler.teach(past, y[past])
    assert roc_auc_score(y[future], labeler.predict_proba(future)[:, 1]) > roc_auc_score(y, X.sum(1)) - 0.04
    assert abs(labeler.confidence(future).mean() - (labeler.predict(future) == y[future]).mean()) < 0.08
    labeler.save(tmp_path / "labeler")
    loaded = Labeler.load(tmp_path / "labeler", X, entities=bursts, times=times)
    np.testing.assert_array_equal(loaded.predict_proba(future), labeler.predict_proba(future))
    with pytest.raises(InputError, match="`times` again"):
        Labeler.load(tmp_path / "labeler", X, entities=bursts)
    with pytest.raises(InputError, match="times must be"):
        Labeler(X, times=times.astype(str))


@pytest.mark.parametrize("count", [100, 1500])
def test_flipped_labels_are_the_suspects(count):
    X, y = blobs([500, 500, 500], gap=6)
    flipped, labeler = np.arange(0, count, 10), Labeler(X)
    assert not len(labeler.suspect_labels().rows)
    labeler.teach(np.arange(count), y[:count])
    labeler.teach(flipped, (y[flipped] + 1) % 3)
    rows, labels, suggested, scores = labeler.suspect_labels(len(flipped))
    assert np.isin(rows, flipped).mean() >= 0.9
    assert (suggested == y[rows]).mean() >= 0.9
    assert labels.tolist() == [labeler.labels[row] for row in rows]
    assert (np.diff(scores) <= 0).all()


def test_confidence_allows_for_classes_not_yet_seen():
    X, y = embedded(40, 1200, 1.8)
    labeler = Labeler(X)
    answer(labeler, y, 10, batch=10)
    rest = np.delete(np.arange(1200), list(labeler.labels))
    assert labeler.confidence(rest).mean() < np.isin(y, labeler.classes).mean()
    np.testing.assert_allclose(labeler.predict_proba().sum(axis=1), 1)
    answer(labeler, y, 70, batch=10)
    rest = np.delete(np.arange(1200), list(labeler.labels))
    assert abs(labeler.confidence(rest).mean() - (labeler.predict(rest) == y[rest]).mean()) < 0.08


@pytest.mark.parametrize(("classes", "low", "high"), [(10, 0.9, 1), (20, 0.3, 0.55)])
def test_ten_lone_labels_are_trusted_only_if_no_cluster_lacks_one(classes, low, high):
    X, y = embedded(classes, 800, 1.2)
    labeler = Labeler(X)
    rest = np.delete(np.arange(800), answer(labeler, y, 10))
    assert len(labeler.classes) == 10
    assert low < labeler.confidence(rest).mean() < high


def test_many_labels_of_many_classes_are_as_sure_as_they_are_right():
    rng = np.random.default_rng(0)
    y = rng.integers(300, size=2000)
    labeler = Labeler(1.1 * rng.normal(size=(300, 24))[y] + rng.normal(size=(2000, 24)))
    labeler.teach(np.arange(1400), y[:1400])
    rest = np.arange(1400, 2000)
    assert abs(labeler.confidence(rest).mean() - (labeler.predict(rest) == y[rest]).mean()) < 0.08


def test_suggestions_that_all_get_one_label_make_it_likely():
    X = np.random.default_rng(0).normal(size=(1000, 5))
    labeler = Labeler(X)
    rest = np.delete(np.arange(1000), answer(labeler, np.zeros(1000), 15))
    np.testing.assert_allclose(labeler.confidence(rest), 15 / 16)


@given(seeds, st.integers(1, 4))
def test_novelty_compares_what_a_new_label_would_cover_with_what_one_does(seed, count):
    points = np.random.default_rng(seed).normal(size=(12 + count, 2))
    rows, labels = points[count:], points[:count]

    def covered(rows, labels):
        return gaussian(rows, labels, 1).max(axis=1, initial=0).sum()

    others = [np.delete(rows, row, axis=0) for row in range(12)]
    gains = [
        covered(rest, np.vstack([labels, row])) - covered(rest, labels)
        for row, rest in zip(rows, others, strict=True)
    ]
    losses = [covered(rows, labels) - covered(rows, np.delete(labels, at, axis=0)) for at in range(count)]
    found = novelty(gaussian(rows, labels, 1), gaussian(rows, rows, 1))
    assert found == pytest.approx(np.log((np.mean(gains) + 1e-4) / (np.mean(losses) + 1e-4)), abs=0.02)


@pytest.mark.parametrize(
    "options", [{"widths": [1, 2]}, {"widths": [4, 0]}, {"entities": ["a"] * 9}, {"entities": [1]}]
)
def test_bad_widths_and_entities_are_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        Labeler(np.eye(9)[:, :4], **options)


@pytest.mark.kernels
@settings(max_examples=20)
@given(seeds, st.integers(1, 60))
def test_the_forest_votes_as_its_trees_say(seed, count):
    rng = np.random.default_rng(seed)
    points, codes = rng.integers(4, size=(count, 3)).astype(np.float32), rng.integers(3, size=count)
    forest, bags = Forest.grow(points, codes, np.ones(3), seed)
    assert forest.is_whole(3, 3)

    def leaf(point, node):
        while forest.dimensions[node] >= 0:
            node = forest.children[node] + (point[forest.dimensions[node]] > forest.cuts[node])
        return node

    leaves = np.array([[leaf(point, root) for root in forest.roots] for point in points])
    named = forest.children[leaves]
    votes = (np.eye(3)[named] * ~bags[:, :, None]).sum(axis=1)
    np.testing.assert_allclose(
        forest.votes(points, 3, bags), votes / np.maximum(votes.sum(axis=1), 1)[:, None], atol=1e-6
    )
    # Each leaf names the class of a bagged row that reaches it.
    assert set(leaves[bags & (named == codes[:, None])]) == set(np.flatnonzero(forest.dimensions < 0))


@given(seeds, st.integers(2, 12))
def test_ridge_slopes_in_either_form(seed, count):
    points, targets = np.random.default_rng(seed).normal(size=(2, count, 6))
    inverse = np.linalg.inv(points.T @ points + 0.5 * np.eye(6))
    slopes, settled = ridge_slopes(points, targets, 0.5)
    np.testing.assert_allclose(slopes, inverse @ points.T @ targets, atol=1e-3)
    np.testing.assert_allclose(settled, np.diag(inverse @ points.T @ points), atol=1e-3)


@given(seeds)
def test_an_entity_votes_with_its_other_labels(seed):
    rng = np.random.default_rng(seed)
    entities, taught = rng.integers(-1, 6, size=30), Taught(np.arange(20), np.arange(20) % 3, 3)
    shared = (entities[:, None] == entities[:20]) & (entities[:20] >= 0) & ~np.eye(30, 20, dtype=bool)
    expert = experts.entity_expert(entities, taught)
    np.testing.assert_allclose(
        np.vstack([expert.held_out(taught.rows), expert.scores(np.arange(20, 30))]),
        shared @ np.eye(3)[taught.codes] / (shared.sum(axis=1, keepdims=True) + 1),
        atol=1e-6,
    )


@given(seeds)
def test_variance_gains_are_the_fall_in_variance(seed):
    candidates, targets, asked = np.random.default_rng(seed).random((3, 7, 2), np.float32)

    def variance(known):
        reach = gaussian(targets, known, 2)
        return -np.trace(reach @ np.linalg.solve(gaussian(known, known, 2) + np.eye(len(known)), reach.T))

    found = Variance(candidates, targets, asked, np.ones(7, np.float32), 2)
    found.add(0)
    found.add(1)
    known = np.vstack([asked, candidates[:2]])
    expected = [variance(known) - variance(np.vstack([known, point])) for point in candidates[2:]]
    np.testing.assert_allclose(found.gains()[2:], expected, atol=1e-3)
