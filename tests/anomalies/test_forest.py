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
    shapes = [Shape(4, draw(st.integers(1, 40)), draw(st.integers(1, 8))), Shape(4, 4, 1)]
    prints = fingerprints(values)
    return grow_forest(views, prints, np.arange(rows), shapes, rng, 1), views, prints


def voters(forest, row_print):
    masks = forest.abstaining[forest.grown_from == row_print].tolist() or [0]
    return [tree for tree in range(len(forest.roots)) if not masks[0] >> tree & 1]


@given(forests())
def test_scores_match_a_plain_walk(case):
    forest, views, prints = case
    expected = [
        oracle.forest_score(forest, views[:, row], voters(forest, prints[row])) for row in range(len(prints))
    ]
    np.testing.assert_allclose(forest_scores(forest, views, prints), expected, rtol=1e-5)
    np.testing.assert_allclose(feature_weights(forest, views, prints).sum(axis=1), expected, rtol=1e-5)


@given(forests())
def test_a_tree_abstains_only_on_rows_inside_its_boxes(case):
    forest, views, prints = case
    for row, row_print in enumerate(prints):
        abstaining = set(range(8)) - set(voters(forest, row_print))
        assert oracle.forest_score(forest, views[:, row], abstaining) == 0
        if len(prints) > 1 and (prints == row_print).sum() == 1:
            assert len(abstaining) <= 4


@given(forests())
def test_the_boxes_of_a_tree_are_apart(case):
    forest = case[0]
    for start, stop in zip(forest.roots, [*forest.roots[1:], None], strict=True):
        boxes = forest.nodes.boxes[forest.nodes.axis[start:stop][forest.nodes.child[start:stop] == 0]]
        assert (oracle.overlap(boxes[:, None], boxes[None]) >= 0).sum() == len(boxes)


def test_fingerprints_tell_rows_apart():
    grid = np.stack(np.meshgrid(*[np.arange(-10.0, 10)] * 3), axis=-1).reshape(-1, 3)
    assert len(np.unique(fingerprints(grid))) == len(grid)
