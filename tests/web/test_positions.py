import os

import numpy as np
import pytest
from scipy.spatial import cKDTree

from starlace import Workspace
from starlace.web import positions
from starlace.web.positions import Layouts, principal_plane, sample
from tests.web.serving import laid_out


@pytest.fixture
def clusters(tmp_path):
    """Twelve clusters along twelve axes, which no flat view keeps apart."""
    groups = np.arange(600) % 12
    vectors = 8 * np.eye(12)[groups] + np.random.default_rng(0).normal(size=(600, 12))
    return Workspace.create(tmp_path / "clusters", vectors.astype(np.float32)), groups


def purity(positions, groups):
    return (groups[cKDTree(positions).query(positions, 6)[1][:, 1:]] == groups[:, None]).mean()


def test_a_sample_is_laid_out_by_its_neighbours_and_stored(clusters, monkeypatch):
    workspace, groups = clusters
    monkeypatch.setattr(positions, "MAX_POINTS", 300)
    first = laid_out(workspace)
    assert len(set(first.rows)) == 300
    assert purity(first.progress.positions, groups[first.rows]) > 0.98
    assert purity(principal_plane(workspace.vectors), groups) < 0.8
    monkeypatch.setattr(positions, "principal_plane", None)
    again = laid_out(Workspace.open(workspace.path))
    assert np.array_equal(again.progress.positions, first.progress.positions)


def test_a_failed_layout_leaves_a_rough_map_and_a_message(clusters, monkeypatch, tmp_path):
    (tmp_path / "openTSNE.py").write_text("raise ImportError('broken on purpose')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    failed = Layouts(clusters[0]).current()
    failed.finished.wait()
    assert "broken on purpose" in failed.progress.error
    assert failed.progress.positions.shape == (600, 2)
    assert failed.progress.share < 1


def test_the_sample_never_changes():
    assert sample(1000, 5).tolist() == [11, 269, 850, 855, 921]


@pytest.mark.parametrize("vectors", [np.zeros((30, 4)), np.ones((1, 1)), np.arange(30.0)[:, None]])
def test_flat_data_gets_distinct_finite_positions(vectors):
    positions = principal_plane(vectors.astype(np.float32))
    assert np.isfinite(positions).all()
    assert np.unique(positions, axis=0).shape == (len(vectors), 2)
