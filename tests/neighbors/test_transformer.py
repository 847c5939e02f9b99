import numpy as np
import pytest
from sklearn.cluster import DBSCAN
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


@pytest.mark.filterwarnings("error")
def test_in_pipelines():
    rows, queries = cloud(300), cloud(50, seed=1)
    labels = rows[:, 0] > 0
    classifier = make_pipeline(NeighborsTransformer(n_jobs=-1), KNeighborsClassifier(metric="precomputed"))
    expected = KNeighborsClassifier().fit(rows, labels).predict(queries)
    assert np.array_equal(classifier.fit(rows, labels).predict(queries), expected)
    clusters = make_pipeline(NeighborsTransformer(n_neighbors=100), DBSCAN(12, metric="precomputed"))
    assert np.array_equal(clusters.fit_predict(rows), DBSCAN(12).fit_predict(rows))
