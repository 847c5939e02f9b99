import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from starlace import Detector, InputError
from starlace.cluster import score_samples


def test_a_frame_scores_as_in_one_process(client):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "amount": random.lognormal(size=600),
            "shop": random.choice(["007", "b", "c"], 600),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(90, size=600), "D"),
        },
        index=np.arange(600) * 2,
    )
    frame.loc[:299, ["amount", "shop"]] = None  # the whole first partition
    detector = Detector().fit(frame)
    kept = (frame.index < 600) | (frame.index >= 900)  # the third partition is left empty
    lazy = dd.from_pandas(frame.assign(kept=kept), 4).query("kept").drop(columns="kept")
    scores = client.compute(score_samples(detector, lazy)).result()
    assert scores.index.equals(frame.index[kept])
    np.testing.assert_array_equal(scores, detector.score_samples(frame)[kept], strict=True)
    assert detector.threads is None


def test_an_array_scores_as_in_one_process(client):
    rows = np.random.default_rng(0).normal(size=(500, 5))
    detector = Detector().fit(rows)
    scores = client.compute(score_samples(detector, da.from_array(rows, (120, 2)))).result()
    np.testing.assert_array_equal(scores, detector.score_samples(rows), strict=True)
    with pytest.raises(InputError, match="Dask frame"):
        score_samples(detector, rows)
    with pytest.raises(ValueError, match="not fitted"):
        score_samples(Detector(), da.from_array(rows))
