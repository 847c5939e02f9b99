import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from sklearn.utils.estimator_checks import parametrize_with_checks

from benchmarks.negative_selection import SHAPES, measure_shape
from starlace import InputError
from starlace.anomalies import PTRNSA, PTSRNSA, VDetector, plot_detectors
from tests.anomalies import oracle

radii = st.floats(0.005, 0.3)
box_methods = st.sampled_from([PTRNSA, PTSRNSA])


@st.composite
def self_rows(draw, dimensions=(1, 2, 3, 4, 7)):
    """Rows in the unit cube. Rounded ones line up with each other and with the partitions."""
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    rows = rng.random((draw(st.integers(1, 30)), draw(st.sampled_from(dimensions))))
    return (rows * 8).round() / 8 if draw(st.booleans()) else rows


def never_flags_self(estimator):
    reason = "it expects training rows to be flagged, and no detector touches self"
    return dict.fromkeys(["check_outliers_train", "check_outliers_fit_predict"], reason)


@parametrize_with_checks(
    [method(max_detectors=20) for method in (PTRNSA, PTSRNSA, VDetector)],
    expected_failed_checks=never_flags_self,
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.kernels
@given(box_methods, self_rows(), radii | st.just(0.125))
def test_boxes_touch_no_self_and_do_not_overlap(method, rows, radius):
    fitted = method(radius, max_detectors=150, bounds=(0, 1)).fit(rows)
    boxes, cubes = fitted.detectors_, np.stack([rows - radius, rows + radius], axis=1)
    assert len(boxes) <= 150
    assert ((boxes >= 0) & (boxes <= 1)).all()
    assert (oracle.overlap(boxes[:, None], cubes[None]) < 0).all()
    assert ((oracle.overlap(boxes[:, None], boxes[None]) > 0) == np.eye(len(boxes))).all()
    points = np.random.default_rng(0).random((200, 1, rows.shape[1]))
    inside = ((boxes[:, 0] <= points) & (points <= boxes[:, 1])).all(axis=2).any(axis=1)
    assert ((fitted.predict(points[:, 0]) == -1) == inside).all()


@given(box_methods, self_rows(dimensions=(1, 2)), radii)
def test_boxes_cover_all_that_is_two_min_radii_from_self(method, rows, radius):
    fitted = method(radius, min_radius=1 / 64, bounds=(0, 1)).fit(rows)
    points = np.random.default_rng(0).random((500, rows.shape[1]))
    clear = np.abs(points[:, None] - rows).max(axis=2).min(axis=1) > radius + 2 / 64
    assert fitted.complete_
    assert (fitted.predict(points)[clear] == -1).all()


@pytest.mark.kernels
@given(self_rows(), radii)
def test_spheres_reach_up_to_self_and_no_farther(rows, radius):
    fitted = VDetector(radius, 0.9, max_detectors=50, bounds=(0, 1)).fit(rows)
    centres, sizes = fitted.detectors_[:, 0], fitted.detectors_[:, 1, 0]
    gaps = np.linalg.norm(centres[:, None] - rows, axis=2).min(axis=1) - sizes - radius
    assert ((gaps > 0) & (gaps < 1e-6)).all()
    points = np.random.default_rng(0).random((200, rows.shape[1]))
    inside = (np.linalg.norm(points[:, None] - centres, axis=2) <= sizes).any(axis=1)
    assert ((fitted.predict(points) == -1) == inside).all()


def test_v_detector_reaches_its_coverage():
    rng = np.random.default_rng(0)
    rows, points = rng.random((60, 2)), rng.random((5000, 2))
    non_self = points[np.linalg.norm(points[:, None] - rows, axis=2).min(axis=1) > 0.05]
    assert (VDetector(coverage=0.97, bounds=(0, 1)).fit(rows).predict(non_self) == -1).mean() > 0.955


def test_one_self_square_in_a_corner_needs_two_spread_detectors():
    fitted = PTSRNSA(0.1, bounds=(0, 1)).fit([[0.1, 0.1]])
    assert len(fitted.detectors_) == 2
    assert np.prod(np.diff(fitted.detectors_, axis=1), axis=2).sum() == pytest.approx(1 - 0.2**2)


@pytest.mark.parametrize("shape", SHAPES)
def test_spreading_at_least_halves_the_detectors_for_equal_coverage(shape):
    partitioned, spread, _ = measure_shape(shape, seed=0)
    assert spread[1] >= partitioned[1]
    assert spread[0] <= partitioned[0] / 2


@pytest.mark.parametrize("method", [PTRNSA, PTSRNSA, VDetector])
def test_any_units_and_many_dimensions_work_under_the_budget(method):
    rng = np.random.default_rng(0)
    rows = 1000 + rng.normal(size=(100, 30)) * np.logspace(-2, 2, 30)
    fitted = method(max_detectors=5).fit(rows)
    assert len(fitted.detectors_) == 5
    assert not fitted.complete_
    assert (fitted.predict(rows) == 1).all()
    assert (fitted.predict(rows * 2) == -1).all()


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (PTSRNSA(self_radius=0), "self_radius"),
        (PTSRNSA(min_radius=-1), "min_radius"),
        (PTRNSA(max_detectors=0), "max_detectors"),
        (PTRNSA(bounds=(0, [1, 2, 3])), "bounds must be"),
        (PTRNSA(bounds=(1, 0)), "each low under its high"),
        (PTRNSA(bounds=(0, 0.5)), "Row 1 has 0.75 in column 0"),
        (VDetector(coverage=1), "coverage"),
    ],
)
def test_bad_options_are_named(estimator, message):
    with pytest.raises(InputError, match=message):
        estimator.fit([[0.25, 0.25], [0.75, 0.25]])


@pytest.mark.parametrize("method", [PTSRNSA, VDetector])
def test_the_plot_shows_every_self_row_and_detector(method):
    rows = np.random.default_rng(0).random((20, 2))
    fitted = method(max_detectors=30).fit(rows)
    ax = plot_detectors(fitted, rows, Figure().subplots())
    assert [len(collection.get_paths()) for collection in ax.collections] == [20, 30]
    with pytest.raises(InputError, match="2 columns"):
        plot_detectors(method().fit(rows[:, :1]))
