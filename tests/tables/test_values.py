"""Numbers, dates, booleans and categories in their many spellings."""

from datetime import datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from starlace import InputError
from starlace.tables import read_table


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "+2", "-3"], [1, 2, -3]),
        (["1.0", "2.0", "1e3"], [1, 2, 1000]),
        (["1,234.5", "12,345,678", "1,000"], [1234.5, 12345678, 1000]),
        (["1.234,5", "1.000", "0,5"], [1234.5, 1000, 0.5]),
        (["1'234.50", "12,34,567.5"], [1234.5, 1234567.5]),
        (["$1,200", "-$3.50", "$-4", "($5)", "6"], [1200, -3.5, -4, -5, 6]),
        (["1 200,50 €", "3 €", "4,25-"], [1200.5, 3, -4.25]),
        (["USD 5", "USD 6.5"], [5, 6.5]),
        (["12.5%", "3 %"], [12.5, 3]),
        (["5 kg", "6.5kg"], [5, 6.5]),
        (["1 day", "2 days"], [1, 2]),
        (["−1.5", "１２"], [-1.5, 12]),
        (["1.5", "n/a", "#DIV/0!", "NULL", "-", "NaN", "inf", ""], [1.5, *[None] * 7]),
        (["9007199254740993", "n/a", "1", "2"], [2**53 + 1, None, 1, 2]),
        (["1", "2", "about 3", "4", "5"], [1, 2, None, 4, 5]),
        (["1", "2", "3%", "4", "5"], [1, 2, None, 4, 5]),
    ],
)
def test_numbers(read_column, cells, values):
    table = read_column(cells)
    assert (table.kinds["x"], table.frame["x"].to_list()) == ("number", values)


def test_an_unread_cell_is_quoted_in_a_note(read_column):
    assert "'about 3' in row 3" in read_column(["1", "n/a", "about 3", "4", "5", "6"]).notes[0]


@pytest.mark.parametrize(
    "cells",
    [
        ["5 kg", "300 g", "2 kg", "50 g"],
        ["2XL", "3XL"],
        ["$5", "€6", "$7", "€8"],
        ["192.168.100.200", "172.116.254.101"],
        ["1.2.10", "1.3.11", "2.0.12"],
        ["1", "2", "3", "4+"] * 8,
    ],
)
def test_lookalikes_are_kept_as_typed(read_column, cells):
    assert read_column(cells).frame["x"].to_list() == cells


def test_three_digits_after_a_mark(read, read_column):
    assert read_column(["1.234", "5"]).frame["x"][0] == 1.234
    assert read_column(["1,234", "5"]).frame["x"][0] == 1234
    for cell in ["1.234", "1,234"]:
        with pytest.raises(InputError, match=r"Column 'x'.*--decimal"):
            read_column([cell, "5"], ";")
    assert read_column(["1.234", "5"], ";", decimal=",").frame["x"][0] == 1234
    assert read_column(["1,234", "5"], ";", decimal=",").frame["x"][0] == 1.234
    assert read("a;b\n1.234;0,5\n5;1\n").frame["a"][0] == 1234
    assert read("a;b\n1.234;0.5\n5;1\n").frame["a"][0] == 1.234
    with pytest.raises(InputError, match="--decimal"):
        read_column(["1.5", "1,5", "1,234"])


@given(
    st.lists(st.integers(-(10**12), 10**12), min_size=1, max_size=5),
    st.sampled_from([",.", ".,", " ,", "'."]),
)
def test_grouped_amounts(cents, marks):
    cells = [f"{amount / 100:,.2f}".translate(str.maketrans(",.", marks)) for amount in cents]
    assert read_table(pl.DataFrame({"x": cells})).frame["x"].to_list() == [amount / 100 for amount in cents]


@pytest.mark.parametrize(
    "cell",
    [
        *["2024-01-31", "2024/1/31", "31/01/2024", "1/31/2024", "31.01.2024", "31-01-24", "31 Jan 2024"],
        *[
            "31-JAN-24",
            "31. Januar 2024",
            "31 janv. 2024",
            "January 31st, 2024",
            "Wed, 31 Jan 2024",
            "2024年1月31日",
            "31Jan2024",
            "31. 1. 2024",
        ],
    ],
)
def test_dates(read_column, cell):
    assert read_column([cell, "n/a"]).frame["x"].to_list() == [datetime(2024, 1, 31), None]


@pytest.mark.parametrize(
    "cell",
    [
        *["2024-01-31 13:05", "2024-01-31T13:05:00.000Z", "1/31/2024 1:05 PM", "2024-01-31 08:05:00-05:00"],
        *[
            "2024-02-01T00:05:00+1100",
            "31/Jan/2024:14:05:00 +0100",
            "2024-01-31 05:05 PST",
            "2024-01-31 13:05 UTC",
        ],
    ],
)
def test_times_are_moved_to_utc(read_column, cell):
    assert read_column([cell]).frame["x"][0] == datetime(2024, 1, 31, 13, 5)


@given(
    st.lists(st.datetimes(datetime(1700, 1, 1), datetime(2300, 1, 1)), min_size=1, max_size=4),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S.%f", "%d/%m/%Y %H:%M:%S.%f", "%b %d, %Y %I:%M:%S.%f %p"]),
)
def test_dates_agree_with_strftime(moments, layout):
    frame = pl.DataFrame({"x": [moment.strftime(layout) for moment in moments]})
    assert read_table(frame, day_first=True).frame["x"].to_list() == moments


def test_day_and_month_that_cannot_be_told_apart(read, read_column):
    cells = ["01/02/2024", "03/04/2024"]
    with pytest.raises(InputError, match=r"Column 'x'.*'01/02/2024'.*--day-first"):
        read_column(cells)
    assert read_column(cells, day_first=True).frame["x"][0] == datetime(2024, 2, 1)
    assert read_column(cells, day_first=False).frame["x"][0] == datetime(2024, 1, 2)
    assert read_column([*cells, "13/04/2024"]).frame["x"][0] == datetime(2024, 2, 1)
    assert read("a,b\n01/02/2024,04/13/2024\n").frame["a"][0] == datetime(2024, 1, 2)
    with pytest.raises(InputError, match="day and month"):
        read_column([*cells, "13/04/2024", "04/13/2024"])


def test_two_digit_years_in_front_are_not_taken_for_days(read_column):
    with pytest.raises(InputError, match="year and day"):
        read_column([f"24-01-{day:02}" for day in range(1, 32)])


@pytest.mark.parametrize("cell", ["45322", "20240131", "1706659200", "1706659200000"])
def test_numbers_named_as_dates(read_column, cell):
    assert read_column([cell], kinds={"x": "date"}).frame["x"][0] == datetime(2024, 1, 31)


@pytest.mark.parametrize(
    "cells", [["true", "FALSE"], ["Yes", "no"], ["Y", "N"], ["WAHR", "FALSCH"], ["True", "0"]]
)
def test_booleans(read_column, cells):
    assert read_column([*cells, "n/a"]).frame["x"].to_list() == [True, False, None]


@pytest.mark.parametrize("cells", [["NO", "NA"], ["F", "M"], ["NO", "SI"], ["US", "NA", "None", "null"]])
def test_codes_are_neither_booleans_nor_missing(read_column, cells):
    assert read_column(cells).frame["x"].to_list() == cells


def test_spellings_of_a_category_are_merged(read_column):
    table = read_column(["Retail", "Retail", " retail ", "RETAIL.", "Ｒetail", "Trade"])
    assert table.frame["x"].to_list() == ["Retail"] * 5 + ["Trade"]
    assert "merged 3 spellings" in table.notes[0]


def test_case_is_kept_where_it_is_meant(read_column):
    assert read_column(list("aAbBcCdDeE") * 2).frame["x"].n_unique() == 10
    assert read_column(["mW", "MW"], ids=["x"]).frame["x"].n_unique() == 2
    assert read_table(pl.DataFrame({"x": ["mW", "MW"]}, {"x": pl.Categorical})).frame["x"].n_unique() == 2


@pytest.mark.parametrize(
    ("name", "cell", "value"),
    [
        ("x", "Mon Jan 15 07:08:09 2024", datetime(2024, 1, 15, 7, 8, 9)),
        ("x", "Fri Jan  5 07:08:09 +0100 2024", datetime(2024, 1, 5, 6, 8, 9)),
        ("x", "Mon Jan 15 2024 07:08:09 GMT+0100 (Central European Time)", datetime(2024, 1, 15, 6, 8, 9)),
        ("x", "20240115T070809Z", datetime(2024, 1, 15, 7, 8, 9)),
        ("x", "20240115070809", datetime(2024, 1, 15, 7, 8, 9)),
        ("x", "20241515070809", 20241515070809),
        ("x", "15.01.2024 07:08 Uhr", datetime(2024, 1, 15, 7, 8)),
        ("x", "15-JAN-24 07.08.09.000000 PM", datetime(2024, 1, 15, 19, 8, 9)),
        ("x", "04.2020", datetime(2020, 4, 1)),
        ("x", "4/2020", datetime(2020, 4, 1)),
        ("x", "11.2020", 11.202),
        ("Date of birth", "24/1/61", datetime(1961, 1, 24)),
        ("matures", "24/1/61", datetime(2061, 1, 24)),
        ("x", "37,-", 37),
        ("x", "1.2K", 1200),
        ("x", "$8.2B", 8_200_000_000),
        ("x", "12B", 12),
        ("x", "1 days 00:01:02", 86_462),
        ("EAN", "4258218594940", "4258218594940"),
    ],
)
def test_what_programs_and_people_write(name, cell, value):
    table = read_table(pl.DataFrame({name: [cell] * 6}))
    assert table.frame[name].to_list() == [value] * 6
    assert read_table(pl.DataFrame({name: [cell]}), like=table.schema).frame.item() == value


def test_the_largest_counts_are_not_lost_for_being_short():
    cells = pl.DataFrame(
        {"views": ["147"] * 30 + ["6.1K", "2M"], "zip": [2134] + [10001, 94110] * 15 + [60601]}
    )
    table = read_table(cells)
    assert table.frame["views"][-2:].to_list() == [6100, 2_000_000] and table.kinds["zip"] == "category"
