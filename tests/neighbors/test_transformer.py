import numpy as np
import pytest
from sklearn.cluster import DBSCAN
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import KNeighborsClassifier, KNeighborsTransformer
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from starlace.neighbors import NeighborsTransformer
from tests.neighbors.oracle import cloud


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_contract():
    check_estimator(NeighborsTransformer())


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_same_graph_as_scikit_learn(mode, metric):
    rows, options = cloud(80).astype(np.float64), {"mode": mode, "metric": metric, "n_neighbors": 4}
    for queries in (rows, cloud(9, seed=1)):
        ours, theirs = (
            kind(**options).fit(rows).transform(queries)
            for kind in (NeighborsTransformer, KNeighborsTransformer)
        )
        assert ours.shape == theirs.shape
        assert ours.indices.tolist() == theirs.indices.tolist()
        np.testing.assert_allclose(ours.data, theirs.data, atol=1e-5)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("zeros", [[], [0, 7, 8], range(12)], ids=["none", "some", "all"])
def test_kneighbors_as_scikit_learn_with_rows_of_zeros(metric, zeros):
    rows = cloud(12).astype(np.float64)
    rows[list(zeros)] = 0
    ours, theirs = (kind(metric=metric).fit(rows) for kind in (NeighborsTransformer, KNeighborsTransformer))
    for queries in (None, np.vstack([cloud(3, seed=1), rows])):
        distances, found = ours.kneighbors(queries, 9)
        np.testing.assert_allclose(distances, theirs.kneighbors(queries, 9)[0], atol=1e-5)
        table = pairwise_distances(rows.copy() if queries is None else queries, rows, metric=metric)
        np.testing.assert_allclose(distances, np.take_along_axis(table, found, axis=1), atol=1e-5)
    assert (ours.kneighbors(return_distance=False) != np.arange(12)[:, None]).all()


def test_a_random_state_and_no_rows():
    transformer = NeighborsTransformer(random_state=np.random.RandomState(0)).fit(cloud(20))
    assert transformer.transform(cloud(0)).shape == (0, 20)


@pytest.mark.filterwarnings("error")
def test_in_pipelines():
    rows, queries = cloud(300), cloud(50, seed=1)
    labels = rows[:, 0] > 0
    classifier = make_pipeline(NeighborsTransformer(n_jobs=-1), KNeighborsClassifier(metric="precomputed"))
    expected = KNeighborsClassifier().fit(rows, labels).predict(queries)
    assert np.array_equal(classifier.fit(rows, labels).predict(queries), expected)
    clusters = make_pipeline(NeighborsTransformer(n_neighbors=100), DBSCAN(12, metric="precomputed"))
    assert np.array_equal(clusters.fit_predict(rows), DBSCAN(12).fit_predict(rows))
