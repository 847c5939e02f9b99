import sqlite3
from contextlib import closing
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from starlace import Detector
from starlace.anomalies.rounding import microseconds, round_date, round_number
from tests.anomalies import oracle
from tests.anomalies.data import gaussian, payment, payments


@pytest.fixture(scope="module")
def detector():
    return Detector().fit(payments())


def rows_by_polars(rule, frame):
    return frame.select(rule.to_polars()).to_series().arg_true().to_list()


def rows_by_sql(rule, frame):
    names = ", ".join('"' + name.replace('"', '""') + '"' for name in frame.columns)
    rows = [
        [str(cell).removesuffix(" 00:00:00") if isinstance(cell, date) else cell for cell in row]
        for row in frame.rows()
    ]
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE t ({names})")
        database.executemany(f"INSERT INTO t VALUES ({', '.join('?' * frame.width)})", rows)
        return [row for (row,) in database.execute(f"SELECT rowid - 1 FROM t WHERE {rule.to_sql()}")]


@pytest.mark.parametrize(
    ("changes", "text"),
    [
        ({"amount": 91_234.56}, "amount > 4000"),
        ({"items": 40}, "items > 20"),
        ({"channel": "fax"}, 'channel = "fax"'),
        ({"channel": None}, "channel is missing"),
        ({"amount": None}, "amount is missing"),
        ({"paid": datetime(1999, 3, 4)}, "paid < 2019-01-01"),
    ],
)
def test_an_odd_cell_is_flagged_and_named(detector, changes, text):
    assert detector.predict(payment(**changes))[0] == -1
    (rule,) = detector.explain(payment(**changes))
    assert (str(rule), rule.columns, rule.matches, rule.out_of) == (text, tuple(changes), 0, 1000)


def test_rules_hold_and_every_form_selects_the_rows_counted(detector):
    frame = payments()
    records, normal = frame.rows(named=True), detector.predict(frame) == 1
    chosen = np.argsort(detector.score_samples(frame))[[*range(25), *range(25, 1000, 65)]]
    for row, rule in zip(chosen, detector.explain(frame[chosen]), strict=True):
        met = [
            n
            for n, record in enumerate(records)
            if all(oracle.meets(test, record) for test in rule.conditions)
        ]
        assert row in met
        assert len(rule.conditions) <= 3
        assert (rule.matches, rule.normal_matches) == (len(met), normal[met].sum())
        assert rule.short == (rule.normal_matches - normal[row] == 0)
        assert rows_by_polars(rule, frame) == met
        if not any(condition.item for condition in rule.conditions):  # SQLite has no EXTRACT
            assert rows_by_sql(rule, frame) == met


@given(st.integers(0, 10_000), st.integers(1, 4), st.integers(0, 3), st.sampled_from([1e-7, 1, 1e9]))
def test_rounding_keeps_a_rule_true(seed, columns, digits, unit):
    rng = np.random.default_rng(seed)
    X = rng.standard_t(2, (120, columns)).round(digits) * unit
    X[rng.random(X.shape) < 0.03] = np.nan
    detector, frame = Detector(0.05).fit(X), pl.DataFrame(X, [f"x{n}" for n in range(columns)], orient="row")
    chosen = np.argsort(detector.score_samples(X))[[0, 1, 2, 5, 60]]
    for row, rule in zip(chosen, detector.explain(X[chosen]), strict=True):
        if rule.conditions:
            met = rows_by_polars(rule, frame)
            assert row in met
            assert len(met) == rule.matches


def test_a_row_odd_only_in_combination_gets_two_conditions():
    frame = payments().with_columns(amount=pl.col("amount") * pl.when(channel="shop").then(30).otherwise(1))
    (rule,) = Detector().fit(frame).explain(payment(channel="web", amount=1700.0))
    assert {(condition.column, condition.op) for condition in rule.conditions} == {
        ("amount", ">"),
        ("channel", "="),
    }


def test_without_a_short_rule_the_heaviest_columns_are_named():
    flags = np.random.default_rng(0).integers(2, size=(2000, 12))
    detector, row = Detector().fit(flags), flags[0]
    (rule,) = detector.explain([row])
    assert not rule.short
    assert str(rule) == f"no short rule; most unusual in {', '.join(rule.columns)}"
    assert len(rule.columns) == 3
    assert rule.normal_matches > 100


@pytest.mark.parametrize(
    "text", ["x'); DROP TABLE t; --", 'say "hi"', "*", "^a.*$", "a\\", "\x1b[2Jb", "größe"]
)
def test_names_and_values_stay_text(text):
    frame = pl.DataFrame({text: ["ab", "cd"] * 100 + [text], "abc": gaussian(201, 1)[:, 0]})
    (rule,) = Detector().fit(frame).explain(frame[200])
    assert rule.conditions[0][1:3] == ("=", text)
    assert rows_by_polars(rule, frame) == rows_by_sql(rule, frame) == [200]
    assert str(rule).isprintable()


@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        (lambda n: f"{1000 + n:,}.50", "98,765.00"),
        (lambda n: f"{n}.5", "n/a"),
        (lambda n: f"{13 + n % 15}/03/2024", "25/12/1980"),
        (lambda n: date(2024, 1, 1) + timedelta(n), date(1980, 1, 1)),
        (lambda n: timedelta(seconds=n), timedelta(days=3)),
        (lambda n: "no", "yes"),
        (lambda n: n / 2, float("inf")),
    ],
)
def test_the_expression_works_on_the_frame_as_it_was_given(usual, odd):
    frame = pl.DataFrame({"noise": gaussian(201, 1)[:, 0], "cell": [*map(usual, range(200)), odd]})
    (rule,) = Detector().fit(frame).explain(frame[200])
    assert rule.columns == ("cell",)
    assert rows_by_polars(rule, frame) == [200]


def test_a_zoned_time_is_compared_in_utc():
    frame = pl.concat([payments(), payment(paid=datetime(1999, 1, 1))])
    frame = frame.with_columns(pl.col("paid").dt.replace_time_zone("Asia/Tokyo"))
    assert rows_by_polars(Detector().fit(frame).explain(frame[1000])[0], frame) == [1000]


def test_a_category_is_exported_in_all_its_spellings():
    frame = pl.DataFrame({"x": gaussian(403, 1)[:, 0], "via": ["web", "shop"] * 200 + ["Fax", "Fax", "FAX"]})
    (rule,) = Detector().fit(frame).explain(frame[402])
    assert str(rule) == 'via = "Fax"'
    assert rows_by_polars(rule, frame) == rows_by_sql(rule, frame) == [400, 401, 402]


@given(
    st.floats(allow_nan=False, allow_infinity=False),
    st.floats(allow_nan=False, allow_infinity=False),
    st.booleans(),
)
def test_a_round_number_lies_in_the_gap(normal, odd, whole):
    normal, odd = (float(round(normal)), float(round(odd))) if whole else (normal, odd)
    assume(normal != odd)
    bound = round_number(normal, odd, normal / 2 + odd / 2, whole)
    assert normal <= bound < odd or odd < bound <= normal


@pytest.mark.parametrize(
    ("normal", "odd", "whole", "bound"),
    [
        (1, 2, True, 1),
        (1, 0, True, 1),
        (37_012, 38_764, True, 38_000),
        (0.1234, 0.1391, False, 0.13),
        (-3, 4, False, 0),
    ],
)
def test_a_round_number_has_few_digits(normal, odd, whole, bound):
    assert repr(round_number(float(normal), float(odd), (normal + odd) / 2, whole)) == repr(bound)


@given(st.datetimes(), st.datetimes())
def test_a_round_date_lies_in_the_gap(one, other):
    normal, odd = microseconds(one), microseconds(other)
    assume(normal != odd)
    bound = microseconds(round_date(normal, odd, (normal + odd) / 2))
    assert normal <= bound < odd or odd < bound <= normal
