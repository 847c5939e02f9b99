import pickle

import numpy as np
import polars as pl
import pytest

from starlace import InputError, Labeler
from starlace.errors import DamagedFileError
from starlace.labeling import PAL, neighborhood, representatives
from starlace.labeling.setup import Setup
from starlace.storage.arrays import read_arrays, write_arrays
from tests.labeling.oracle import answer, blobs

X, Y = blobs([200, 200], gap=3)
EDGES = np.random.default_rng(0).integers(400, size=(900, 2))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "labeler"


def results(labeler):
    return (
        labeler.predict_proba(),
        labeler.suggest(5),
        labeler.suggest_audit(5),
        labeler.audit(),
        labeler.labels,
    )


@pytest.mark.parametrize("method", ["pagerank", PAL(top=0.3)])
@pytest.mark.parametrize(("table", "edges"), [(X, None), (pl.DataFrame(X), EDGES)])
def test_a_saved_labeler_resumes_without_setting_up(path, monkeypatch, method, table, edges):
    labeler = Labeler(table, edges, method, seed=3)
    answer(labeler, np.array(["é", "b"])[Y], 10)
    labeler.skip(labeler.suggest())
    labeler.teach(labeler.suggest_audit(3), "b", audit=True)
    labeler.save(path)
    monkeypatch.setattr(Setup, "build", None)
    for loaded in (
        Labeler.load(path, table, edges),
        Labeler.load(path, table),
        pickle.loads(pickle.dumps(labeler)),
    ):
        np.testing.assert_equal(results(loaded), results(labeler))


@pytest.mark.parametrize("method", ["pagerank", "pal"])
@pytest.mark.parametrize("form", [np.asarray, pl.DataFrame])
def test_appended_rows_of_a_new_class_are_asked_about(path, monkeypatch, method, form):
    monkeypatch.setattr(representatives, "MAX_CELLS", 100)
    monkeypatch.setattr(neighborhood, "_EXACT", 100)
    labeler = Labeler(form(X), method=method)
    answer(labeler, Y, 10)
    labeler.save(path)
    grown, y = np.vstack([X, X[:5], X[:40] / 4 - 30]), np.r_[Y, Y[:5], [2] * 40]
    loaded = Labeler.load(path, form(grown))
    assert loaded.labels == labeler.labels
    answer(loaded, y, 10)
    assert (loaded.predict()[405:] == 2).all()


def test_changed_links_are_read_again(path):
    labels = [*Y[:20], *[None] * 380]
    Labeler(X, EDGES, labels=labels).save(path)
    np.testing.assert_equal(
        results(Labeler.load(path, X, EDGES[:99])), results(Labeler(X, EDGES[:99], labels=labels))
    )
    with pytest.raises(InputError, match="edges too"):
        Labeler.load(path, np.vstack([X, X + 1]))


@pytest.mark.parametrize(
    ("table", "message"),
    [(X[:-1], r"shape \(399, 4\)"), (X[:, :3], "shape"), (X[[*range(7), 8, 7, *range(9, 400)]], "Row 7")],
)
def test_another_table_is_refused(path, table, message):
    Labeler(X).save(path)
    with pytest.raises(InputError, match=message):
        Labeler.load(path, table)


def test_a_damaged_file_is_refused(path):
    Labeler(X).save(path)
    arrays, settings, version = read_arrays(path, "labeler", 2)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(DamagedFileError):
        Labeler.load(path, X)
    for name in ("nodes", "neighbors", "near_cells", "codes"):
        write_arrays(path, "labeler", version, {**arrays, name: arrays[name] + 500}, settings)
        with pytest.raises(DamagedFileError):
            Labeler.load(path, X)
    del arrays["kernel"]
    write_arrays(path, "labeler", version, arrays, settings)
    with pytest.raises(DamagedFileError):
        Labeler.load(path, X)
