"""A labeler in each released format must load, and answer as it did. The archives are never made again."""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from starlace import Labeler


@pytest.mark.parametrize("name", ["default", "pal", "frame"])
def test_format_1_answers_as_it_did(tmp_path, name):
    """It holds 90 generated rows in three classes, three labelers, and what release 0.1.0 said with each."""
    shutil.unpack_archive(Path(__file__).with_name("labeler-1.zip"), tmp_path)
    rows = (
        pl.read_parquet(tmp_path / "frame.parquet") if name == "frame" else np.load(tmp_path / "vectors.npy")
    )
    said = json.loads((tmp_path / "answers.json").read_text())[name]
    labeler = Labeler.load(tmp_path / f"{name}.labeler", rows)
    assert labeler.labels == dict(said["labels"])
    assert labeler.predict().tolist() == said["predict"]
    if name == "pal":  # the default method has improved since, so it asks and doubts differently
        assert labeler.suggest(3).tolist() == said["suggest"]
        np.testing.assert_allclose(labeler.confidence(), said["confidence"], atol=1e-3)
    assert len(set(labeler.suggest(3)) - set(labeler.labels)) == 3
