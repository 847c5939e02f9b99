import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from starlace import Detector
from starlace.errors import DamagedFileError, NewerFormatError
from starlace.storage.arrays import read_arrays, write_arrays
from tests.anomalies.data import gaussian, orders, payments


@pytest.fixture
def path(tmp_path):
    Detector().fit(gaussian(200, 3)).save(tmp_path / "detector")
    return tmp_path / "detector"


@pytest.mark.parametrize(
    "table",
    [gaussian(200, 3), np.ones((200, 1)), payments(200), payments(200).cast(pl.String)],
    ids=["array", "constant", "frame", "text"],
)
def test_a_loaded_detector_gives_the_same_answers(table, tmp_path):
    detector = Detector(0.05, assume_clean=True, random_state=3).fit(table[:150])
    detector.save(tmp_path / "detector")
    loaded = Detector.load(tmp_path / "detector")
    assert loaded.get_params() == detector.get_params()
    for method in ("decision_function", "p_values"):
        assert (getattr(loaded, method)(table) == getattr(detector, method)(table)).all()
    assert {rule.estimated for rule in detector.explain(table[140:160])} == {False}
    assert {rule.estimated for rule in loaded.explain(table[140:160])} == {True}


def test_a_file_of_format_1_still_gives_its_answers():
    detector, rows = (
        Detector.load(Path(__file__).with_name("detector-1.safetensors")),
        orders(42)[[3, 20, 40, 41]],
    )
    assert detector.score_samples(rows) == pytest.approx([-2.26049, -0.50114, -1.16427, -3.48117], abs=1e-4)
    assert detector.predict(rows).tolist() == [-1, 1, 1, -1]
    assert [str(rule) for rule in detector.explain(rows[[0, 3]])] == ["gross is missing", "fee > 1"]


def test_a_file_cut_short_is_refused(path):
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(DamagedFileError):
        Detector.load(path)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("nodes.child", lambda child: child * 1000),
        ("nodes.child", lambda child: -child),
        ("nodes.axis", lambda axis: axis + 8),
        ("nodes.boxes", lambda boxes: boxes[:, :, :2]),
        ("nodes.cut", lambda cut: cut[:5]),
        ("roots", lambda roots: roots - 1),
    ],
)
def test_trees_that_point_outside_their_arrays_are_refused(path, name, change):
    arrays, settings, version = read_arrays(path, "detector", 2)
    write_arrays(path, "detector", version, arrays | {name: change(arrays[name])}, settings)
    with pytest.raises(DamagedFileError, match="not a whole detector"):
        Detector.load(path)


def test_a_later_format_asks_for_an_upgrade(path):
    write_arrays(path, "detector", 3, *read_arrays(path, "detector", 2)[:2])
    with pytest.raises(NewerFormatError):
        Detector.load(path)


def test_a_stored_model_is_read_without_scikit_learn(path):
    code = "import sys; from starlace.anomalies import files; files.read_model(sys.argv[1])"
    code += "; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, path], text=True).split()
    assert not {"sklearn", "polars"} & set(modules)
