import numpy as np
import polars as pl
import pytest

from starlace import InputError, Workspace


def test_confirmed_anomalies_are_flagged_on_top_of_the_rate_and_stay_confirmed(tmp_path):
    values = np.random.default_rng(0).normal(size=(700, 4))
    values[:30] = values[:30] / 4 + 6
    workspace = Workspace.create(tmp_path / "w", pl.DataFrame(values[:600]))

    def flags():
        return workspace.frame()["anomaly_flag"]

    assert flags().sum() == 6
    workspace.teach(list(range(30)), "fraud")
    workspace.refit(confirmed="label = 'fraud'")
    assert (flags()[:30].sum(), flags()[30:].sum()) == (30, 5)
    workspace.append(pl.DataFrame(values[600:]))
    Workspace.open(tmp_path / "w").refit()
    assert (flags()[:30].sum(), flags()[30:].sum()) == (30, 6)
    with pytest.raises(InputError, match="none is normal"):
        workspace.refit(confirmed="column_0 > -99")
    workspace.refit(confirmed="false")
    assert flags().sum() == 7
