import numpy as np
import polars as pl
import pytest

from starlace.events.entities import Entities
from starlace.events.finding import find_log
from starlace.events.history import measure_history
from starlace.events.scoring import EventScorer
from starlace.tables import Kind

KINDS = {"ts": Kind.NUMBER, "user": Kind.NUMBER, "merchant": Kind.NUMBER, "amount": Kind.NUMBER}


def clean_log(days, users, size=24_000):
    rng = np.random.default_rng(0)
    columns = {
        "ts": 1.7e9 + np.sort(rng.uniform(0, 1.2 * days * 86_400, size)),
        "user": rng.integers(users, size=size),
        "merchant": (300 * rng.random(size) ** 3).astype(int),
        "amount": rng.lognormal(3, 1, size),
    }
    return pl.DataFrame(columns), rng.random(size)


def fitted(rows, own, known):
    log = find_log(rows[:known], KINDS)
    events = rows.hstack(measure_history(log, rows, Entities.of(rows, log.entities).codes))
    return EventScorer.fit(log, events[:known], own[:known], 0.01), events


@pytest.mark.parametrize("users", [200, 20_000])
@pytest.mark.parametrize("days", [0.2, 1, 3, 9, 18, 30])
def test_the_false_alarm_rate_holds_tomorrow(days, users):
    rows, own = clean_log(days, users)
    scorer, events = fitted(rows, own, 20_000)
    flagged = scorer.scores(events, own) > scorer.threshold
    assert 0.004 < flagged[:20_000].mean() <= 0.01 and flagged[20_000:].mean() < 0.017


@pytest.mark.parametrize("growth", [1, 0.6])
def test_a_busy_shop_sets_no_records_as_traffic_drifts(growth):
    rows, own = clean_log(30, 200, 6000)
    shop = np.random.default_rng(1).zipf(1.5, 6000) % 200
    rows = rows.with_columns(merchant=shop, ts=1.7e9 + 3e6 * ((pl.col("ts") - 1.7e9) / 3e6) ** growth)
    scorer, events = fitted(rows, own, 4500)
    assert (scorer.scores(events, own) > scorer.threshold)[4500:].mean() < 0.015


def test_one_strong_signal_outweighs_many_weak_ones(tmp_path):
    rows, own = clean_log(30, 2000)
    rows[23_000, "amount"] = 1e6
    scorer, events = fitted(rows, own, 20_000)
    scores = scorer.scores(events, own)
    assert scores.argmax() == 23_000
    scorer.save(tmp_path / "scorer")
    assert np.array_equal(EventScorer.load(tmp_path / "scorer", scorer.log).scores(events, own), scores)
