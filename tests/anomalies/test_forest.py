import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from starlace.anomalies.forest import Shape, feature_weights, fingerprints, forest_scores, grow_forest
from tests.anomalies import oracle

pytestmark = pytest.mark.kernels


@st.composite
def forests(draw):
    """A forest over rounded points, so that there are ties and copies."""
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    rows, width = draw(st.integers(1, 60)), draw(st.sampled_from([8, 24, 72]))
    values = rng.normal(size=(rows, width)).round(draw(st.integers(0, 2))) + 0.0
    values[:, draw(st.integers(1, width)) :] = 0
    views = np.stack([values, np.arcsinh(values)]).astype(np.float32)
    shapes = [Shape(4, draw(st.integers(3, 40)), draw(st.integers(1, 8))), Shape(4, 4, 1)]
    prints = fingerprints(values)
    return grow_forest(views, np.arange(rows), shapes, rng, 1), views, prints


@given(forests())
def test_scores_match_a_plain_walk(case):
    forest, views, prints = case
    expected = [oracle.forest_score(forest, views[:, row]) for row in range(len(prints))]
    np.testing.assert_allclose(forest_scores(forest, views, prints), expected, rtol=1e-5)
    np.testing.assert_allclose(feature_weights(forest, views, prints).sum(axis=1), expected, rtol=1e-5)


@given(forests())
def test_no_box_is_drawn_around_fewer_than_three_rows(case):
    forest, views, _ = case
    for tree, (start, stop) in enumerate(zip(forest.roots, [*forest.roots[1:], None], strict=True)):
        boxes = forest.nodes.boxes[forest.nodes.axis[start:stop][forest.nodes.child[start:stop] == 0]]
        points = views[tree % 2][:, None]
        inside = ((points >= boxes[:, 0]) & (points <= boxes[:, 1])).all(axis=2)
        assert inside.sum(axis=0).min() >= min(3, len(points))


def test_fingerprints_tell_rows_apart():
    grid = np.stack(np.meshgrid(*[np.arange(-10.0, 10)] * 3), axis=-1).reshape(-1, 3)
    assert len(np.unique(fingerprints(grid))) == len(grid)
