from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from starlace.events.finding import find_log
from starlace.events.times import DAY, HOUR, MINUTE, WEEK, Clock
from starlace.tables import read_table
from starlace.tables.meanings import are_different_things
from tests.events.data import START

SIZE = 600
RNG = np.random.default_rng(0)
SECONDS = RNG.integers(30 * 86_400, size=SIZE)
MOMENTS = [START + timedelta(seconds=int(second)) for second in SECONDS]
DAYS = [moment.date() for moment in MOMENTS]
MONEY = RNG.lognormal(3, 1, SIZE).round(2)


def codes(prefix, count):
    return [f"{prefix}{n}" for n in RNG.integers(count, size=SIZE)]


def words(count):
    return [f"{chr(97 + n % 26)}{chr(97 + n // 26)}ton" for n in RNG.integers(count, size=SIZE)]


def found(columns, **options):
    table = read_table(pl.DataFrame(columns))
    return find_log(table.frame, table.kinds, **options)


@pytest.mark.parametrize(
    ("columns", "windows"),
    [
        ({"when": MOMENTS}, [HOUR, DAY, WEEK]),
        ({"ts": 1_700_000_000 + SECONDS}, [HOUR, DAY, WEEK]),
        ({"eventTime": 1_700_000_000_000 + 30 * SECONDS}, [MINUTE, HOUR, 6 * HOUR]),
        ({"step": SECONDS // 3600}, [1, 10, 100]),
        ({"Stime": 1_700_000_000 + SECONDS}, [HOUR, DAY, WEEK]),
        ({"date": DAYS}, [DAY, WEEK]),
        ({"date": DAYS, "time": [f"{moment:%H:%M:%S}" for moment in MOMENTS]}, [HOUR, DAY, WEEK]),
    ],
)
def test_kinds_of_time(columns, windows):
    log = found({"signup_time": MOMENTS[::-1], **columns, "user": codes("u", 90), "response_time": MONEY})
    assert (log.clock.columns, log.windows) == (list(columns), windows)


@pytest.mark.parametrize(
    ("columns", "entities"),
    [
        (
            {"cc_num": RNG.integers(5000, size=SIZE), "card_type": words(9), "failed_login": SECONDS % 9},
            ["cc_num"],
        ),
        ({"user_id": np.arange(SIZE), "ip_address": codes("10.0.0.", 200)}, ["ip_address"]),
        ({"kunde": codes("K", 90), "filiale": codes("F", 40), "plz": codes("0", 99)}, ["kunde", "filiale"]),
        (
            {"id.orig_h": codes("::", 20), "id.orig_p": SECONDS % 999, "id.resp_h": codes("::", 50)}
            | {"id.resp_p": SECONDS % 40, "orig_pkts": SECONDS % 50, "resp_pkts": SECONDS % 70},
            ["id.orig_h", "id.resp_h", "id.resp_p"],
        ),
    ],
)
def test_entities(columns, entities):
    assert list(found({"time": MOMENTS, **columns}).entities) == entities


@pytest.mark.parametrize("format", ["%H:%M:%S", "%I:%M:%S %p"])
def test_a_time_of_day_beside_the_date(format):
    rows = pl.DataFrame({"date": DAYS, "time": [f"{moment:{format}}" for moment in MOMENTS]})
    times = Clock("date", 1e6, "time").read(rows.cast({"date": pl.Datetime("us")}))
    assert np.array_equal(times - times.min(), SECONDS - SECONDS.min())


@pytest.mark.parametrize(
    ("source", "target", "differ"),
    [
        ("userId", "movieId", True),
        ("author_id", "paper_id", True),
        ("order_id", "product_id", True),
        ("user_id", "friend_id", False),
        ("from_page", "to_page", False),
        ("source", "target", False),
    ],
)
def test_ends_of_different_things(source, target, differ):
    assert are_different_things(source, target) == differ


def test_two_sides_are_of_one_kind():
    log = found({"step": SECONDS, "nameOrig": codes("C", 99), "nameDest": codes("C", 99), "amount": MONEY})
    assert log.entities == {"nameOrig": "party", "nameDest": "party"} and log.amount == "amount"
    log = found({"ts": MOMENTS, "a": codes("", 9), "b": codes("", 9)}, entities={"a": "x", "b": None})
    assert log.entities == {"a": "x", "b": "b"}


@pytest.mark.parametrize(
    "columns",
    [
        {"customer_id": np.arange(SIZE), "created_at": MOMENTS, "store_id": codes("S", 40)},
        {"id": np.arange(SIZE), "created": MOMENTS, "source": words(12), "city": words(90)},
        {"id": np.arange(SIZE), "name": codes("Ann ", 10**9), "created": MOMENTS, "store_id": codes("S", 40)},
        {"PassengerId": np.arange(SIZE), "date": DAYS, "Ticket": codes("T", 400), "Cabin": codes("C", 99)},
        {"hire_date": DAYS, "manager_id": codes("E", 50), "department_id": codes("D", 40)},
        {"date": DAYS, "zip": codes("0", 99), "model": codes("X", 60), "price": MONEY},
        {"user_id": codes("u", 50), "amount": MONEY},
        {"id": np.arange(SIZE), "email": codes("a@b.c", 2000), "created_at": MOMENTS, "balance": MONEY},
        {"user_id": codes("u", 50), "month": SECONDS % 12, "day": SECONDS % 28},
        {
            "Name": codes("Ann Lee, Mrs. Bo ", 10**9),
            "at": MOMENTS,
            "Ticket": codes("T", 400),
            "Cabin": codes("C", 99),
        },
    ],
)
def test_an_ordinary_table_is_no_log(columns):
    assert found(columns) is None
