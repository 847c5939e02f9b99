import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist, pdist

from starlace import Detector
from starlace.anomalies.features.scaling import features
from starlace.anomalies.files import read_model
from starlace.errors import DamagedFileError, NewerFormatError
from starlace.storage.arrays import read_arrays, write_arrays
from tests.anomalies.data import gaussian, orders, payment, payments, sentences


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


def wide(rows):
    return pl.DataFrame({"x": gaussian(rows, 1)[:, 0], "e": gaussian(rows, 40, seed=1)})


def test_vectors_and_text_are_scored_alike_after_loading(tmp_path):
    table = wide(240).with_columns(note=pl.Series(sentences(240)))
    detector = Detector().fit(table[:200])
    detector.save(tmp_path / "detector")
    assert (Detector.load(tmp_path / "detector").score_samples(table) == detector.score_samples(table)).all()
    assert b"refund" not in (tmp_path / "detector").read_bytes()


@pytest.mark.parametrize("assume_clean", [False, True])
def test_no_row_can_be_read_from_a_file_or_a_pickle(tmp_path, assume_clean):
    rows = np.random.default_rng(0).lognormal(10, 1, (200, 8))
    detector = Detector(assume_clean=assume_clean).fit(rows)
    detector.save(tmp_path / "detector")
    for data in ((tmp_path / "detector").read_bytes(), pickle.dumps(detector)):
        assert np.mean([value.tobytes() in data for value in rows.flat]) < 0.02  # the medians

    # Nor does any stored point come as near to a row as a quarter of the way to its nearest neighbour.
    model = read_model(tmp_path / "detector")[0]
    for half in model.scorer.halves:
        points = features(half.scaling, rows)[0]
        stand_ins = features(half.scaling, model.summary.stand_ins().values)[0]
        corners = half.forest.nodes.boxes.reshape(-1, points.shape[1])
        reach = np.sort(cdist(points, points))[:, 1]
        assert (cdist(points, np.vstack([stand_ins, corners])).min(axis=1) > reach / 4).mean() > 0.97


def test_a_centre_is_no_near_copy_of_a_vector():
    table = wide(400)
    vectors = table["e"].to_numpy()
    for half in Detector().fit(table)._model.scorer.halves:
        origin, (unit, _), _, peers = half.embeddings[0]
        assert cdist(vectors, peers.means * unit + origin).min() > 0.4 * pdist(vectors).min()


def test_a_file_knows_no_word_that_few_texts_have(tmp_path):
    def stored_terms(last):
        Detector().fit(pl.DataFrame({"note": [*sentences(400), last]})).save(tmp_path / "detector")
        (block,) = read_model(tmp_path / "detector")[0].layout.texts.text_blocks()
        assert block.weights.shape[1] == 1  # no directions, which would span the texts
        return block.terms

    assert stored_terms("zyxxy qwpvk jjuuz") == stored_terms("kvvok xuuxq")


def test_a_lone_vector_is_not_stored():
    table = wide(200).with_columns(e=pl.when(pl.int_range(200) < 2).then("e"))
    for half in Detector().fit(table, kinds={"e": "vector"})._model.scorer.halves:
        assert not half.embeddings[0].origin.any()
        assert not half.embeddings[0].peers.means.any()


def test_a_loaded_detector_estimates_its_counts(tmp_path):
    table = payments(3000)
    detector = Detector().fit(table)
    detector.save(tmp_path / "detector")
    loaded = Detector.load(tmp_path / "detector")
    rules = loaded.explain(table[np.argsort(detector.score_samples(table))[:30]])
    assert np.mean([rule.short for rule in rules]) > 0.7
    for rule in rules:
        assert rule.matches == pytest.approx(len(table.filter(rule.to_polars())), rel=0.3, abs=6)
    assert str(loaded.explain(payment(amount=9e4))[0]).startswith("amount > ")


def test_a_file_of_format_1_is_saved_again_without_its_rows(tmp_path):
    detector = Detector.load(Path(__file__).with_name("detector-1.safetensors"))
    detector.save(tmp_path / "detector")
    assert "kept" not in read_arrays(tmp_path / "detector", "detector", 2).arrays
    assert (Detector.load(tmp_path / "detector").p_values(orders(60)) == detector.p_values(orders(60))).all()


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
