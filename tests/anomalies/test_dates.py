from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from starlace import Detector
from tests.anomalies import oracle
from tests.anomalies.generators import batches


def shipments(rows, start=datetime(2024, 1, 1), seed=0):
    """Ten weeks of orders in office hours, each sent up to four days later."""
    rng = np.random.default_rng(seed)
    days = 7 * rng.integers(10, size=rows) + rng.integers(5, size=rows) + rng.uniform(9, 17, rows) / 24
    ordered = [start + timedelta(day) for day in days]
    sent = [time + timedelta(day) for time, day in zip(ordered, rng.uniform(0.5, 4, rows), strict=True)]
    return pl.DataFrame({"ordered": ordered, "sent": sent, "amount": rng.normal(50, 5, rows)})


@pytest.fixture(scope="module")
def detector():
    return Detector().fit(shipments(2000))


@pytest.mark.parametrize("weeks", [10, 52, 5200])
def test_later_dates_are_no_anomaly(detector, weeks):
    later = shipments(2000, datetime(2024, 1, 1) + timedelta(weeks=weeks), seed=1)
    assert (detector.predict(later) == -1).mean() < 0.02


@pytest.mark.parametrize("step", ["1s", "1m", "10m", "1d"])
def test_a_cycle_seen_once_says_nothing(step):
    start, rng = datetime(2024, 1, 1), np.random.default_rng(0)
    times = pl.select(
        pl.lit(start).dt.offset_by(pl.format("{}" + step[-1], pl.int_range(6000) * int(step[:-1])))
    )
    table = pl.DataFrame({"time": times.to_series(), "x": rng.normal(size=6000)})
    assert (Detector().fit(table[:1000]).predict(table[1000:]) == -1).mean() < 0.02


@pytest.mark.parametrize(
    ("ordered", "days", "text"),
    [
        (datetime(2024, 6, 4, 3), 2, "hour of ordered = 3"),
        (datetime(2024, 6, 2, 11), 2, 'weekday of ordered = "Sunday"'),
        (datetime(2024, 6, 4, 11), 63, "days from ordered to sent > 20"),
        (datetime(2024, 6, 4, 11), -6, "days from ordered to sent < -2"),
    ],
)
def test_hours_weekdays_and_gaps_are_scored_and_named(detector, ordered, days, text):
    row = pl.DataFrame({"ordered": [ordered], "sent": [ordered + timedelta(days)], "amount": [50.0]})
    (rule,) = detector.explain(row)
    assert (detector.predict(row)[0], str(rule)) == (-1, text)
    table = pl.concat([shipments(200), row])
    assert [oracle.meets(rule.conditions[0], record) for record in table.rows(named=True)] == [0] * 200 + [1]
    assert table.filter(rule.to_polars()).equals(row)
    assert table.sql(f"SELECT * FROM self WHERE {rule.to_sql()}").equals(row)


def test_parts_of_dates_that_were_text_are_tested_on_the_text():
    table = shipments(600).with_columns(pl.col("ordered", "sent").dt.strftime("%Y-%m-%d %H:%M"))
    table[7, "sent"] = "2024-07-30 10:00"
    (rule,) = Detector().fit(table).explain(table[7])
    assert table.filter(rule.to_polars()).equals(table[7])


@pytest.mark.parametrize("stray", [date(1900, 1, 1), date(9999, 12, 31)])
@pytest.mark.parametrize("count", [1, 5])
def test_a_stray_date_among_the_fitted_rows_stands_out(stray, count):
    rng = np.random.default_rng(0)
    days = [stray] * count + [date(2024, 1, 1) + timedelta(int(day)) for day in rng.integers(300, size=1000)]
    table = pl.DataFrame({"day": days, "x": rng.normal(size=len(days)), "y": rng.normal(size=len(days))})
    detector = Detector().fit(table)
    assert set(np.argsort(detector.score_samples(table))[:count]) == set(range(count))
    assert detector.explain(table[0])[0].columns == ("day",)
    assert (detector.predict(table.with_columns(day=date(2030, 5, 6))) == -1).mean() < 0.02


def test_later_epochs_are_usual_in_any_order_and_a_zero_is_not():
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"ts": rng.uniform(1.70e12, 1.71e12, 500), "x": rng.normal(size=500)})
    detector, new = Detector().fit(table), pl.DataFrame({"ts": [1.8e12, 0], "x": [0.0, 0.0]})
    assert detector.predict(new).tolist() == [1, -1]
    assert detector.explain(new[1])[0].columns == ("ts",)


@pytest.mark.parametrize("clock", ["date", "epoch"])
@pytest.mark.parametrize("rows", [410, 700])
def test_later_batches_and_meter_readings_are_no_anomaly(clock, rows):
    table = batches(np.random.default_rng(0), 1500)
    table[5, "batch"], table[6, "weight"] = "typo", 9
    if clock == "epoch":
        table = table.select(pl.exclude("made"), timestamp=pl.col("made").dt.epoch("s"))
    detector = Detector(0.05).fit(table[:rows].sample(fraction=1, shuffle=True, seed=0))
    assert (detector.predict(table[rows:]) == -1).mean() < 0.075
    assert detector.predict(table[[5, 6]]).tolist() == [-1, -1]


def test_a_new_category_stands_out_where_the_others_stay():
    table = shipments(600).with_columns(via=pl.Series(["air", "sea", "rail"] * 200)).sort("via")
    assert Detector().fit(table).predict(table[0].with_columns(via=pl.lit("mule"))) == -1


def test_a_table_sorted_by_a_measure_still_flags_a_larger_one():
    rng = np.random.default_rng(0)
    for values in (rng.normal(1e5, 1e4, 500).round(), rng.lognormal(10, 1, 500).round(), rng.random(500)):
        table = pl.DataFrame({"size": np.sort(values), "x": rng.normal(size=500)})
        assert Detector().fit(table).predict(pl.DataFrame({"size": [1e7], "x": [0.0]})) == -1
