"""Kinds, options, and reading more rows as the first were read."""

import json
import subprocess
import sys
from datetime import datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from starlace import InputError
from starlace.errors import NewerFormatError
from starlace.tables import infer_kinds, read_table

N = range(40)


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("x", [f"{n:03}" for n in N], "id"),
        ("x", [str(10**19 + n) for n in N], "id"),
        ("x", [f"+4930123456{n}" for n in N], "id"),
        ("x", [f"0{n % 3}139" for n in N], "category"),
        ("userId", [7 * n for n in N], "id"),
        ("nodeid", [7 * n for n in N], "id"),
        ("shop_id", [n % 4 for n in N], "category"),
        ("paid", [n % 4 for n in N], "number"),
        ("price", [7 * n for n in N], "number"),
        ("DueDate", [45300.5 + n for n in N], "date"),
        ("order_date", [20240101 + n % 28 for n in N], "date"),
        ("x", [f"Ann Lee{n}" for n in N], "id"),
        ("airport name", [f"The great old airport {n}" for n in N], "text"),
        ("x", [f"the parcel came {n} days late" for n in N], "text"),
        ("title", [f"red shoe{n}" for n in N], "text"),
        ("x", [f"包裹晚到了很多天而且坏了{n}" for n in N], "text"),
        ("x", ["paid by card at the till", "paid in cash at the door"] * 20, "category"),
        ("x", [f"[{n}, 0.5, -1e-3]" for n in N], "vector"),
        ("x", ["same"] * 40, "category"),
        ("x", [""] * 40, "category"),
    ],
)
def test_inferred_kinds(read_column, name, cells, kind):
    table = read_column(cells, name=name)
    assert table.kinds[name] == kind
    assert table.reasons[name]
    if kind == "id":
        assert table.frame[name].to_list() == list(map(str, cells))


def test_row_numbers_are_an_id_only_in_front():
    assert infer_kinds(pl.DataFrame({"a": N, "b": N})) == {"a": "id", "b": "number"}


def test_names_are_text_where_there_is_nothing_else():
    assert infer_kinds(pl.DataFrame({"firm": [f"Acme{n} Ltd" for n in N]})) == {"firm": "text"}


def test_options_name_columns_in_any_case(read):
    table = read("Code,Size,Junk\n1.50,2,x\n", ids=["code"], kinds={"SIZE": "Category"}, ignore=["junk"])
    assert table.frame.to_dicts() == [{"code": "1.50", "SIZE": "2"}]


def test_columns_can_be_chosen_from_the_header(read):
    assert read("a,b,c\n1,2,3\n", ids=lambda names: names[:2]).frame.row(0) == ("1", "2", 3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"ids": ["amont"]}, "Did you mean 'amount'"),
        ({"ignore": ["zzz"]}, "The columns are: 'city', 'amount'"),
        ({"kinds": {"city": "colour"}}, "not a kind"),
        ({"kinds": {"city": "number"}}, "'Rome' in row 1 is not a number"),
        ({"kinds": {"city": "date"}}, "not a date"),
        ({"kinds": {"amount": "vector"}, "decimal": ";"}, "decimal mark"),
    ],
)
def test_bad_options(read, options, cause):
    with pytest.raises(InputError, match=cause):
        read("city,amount\nRome,1\n", **options)


def test_bad_sources(tmp_path):
    for source in [tmp_path / "absent.csv", tmp_path / "absent.npy", tmp_path, [1, 2]]:
        with pytest.raises(InputError):
            read_table(source)


def test_a_spare_column_never_stops_the_reading(read):
    first = read("n,day\n1,01/02/2024\n", spare=["day"])
    assert first.frame["day"][0] == "01/02/2024"
    assert read("n\n2\n", like=read("n,m\n1,5\n", spare=["m"]).schema).frame.columns == ["n"]


FIRST = "id;zone;ok;price;day;junk\n1;North;yes;0,5 €;13/01/2024;x\n2;7;no;1.200 €;14/01/2024;y\n"


@pytest.fixture
def schema(read):
    return json.loads(json.dumps(read(FIRST, ignore=["junk"]).schema))


def test_new_rows_are_read_as_the_first_were(read, schema):
    table = read(
        "DAY;price;extra;ok;zone;junk\n01/02/2024;1.234;e;Y;NORTH;z\n02/02/2024;2;e;Y;7;z\n", like=schema
    )
    assert table.frame.row(0) == ("North", True, 1234.0, datetime(2024, 2, 1))
    assert table.frame.dtypes == [pl.String, pl.Boolean, pl.Float64, pl.Datetime("us")]
    assert "'extra'" in table.notes[0]


def test_a_new_answer_among_booleans_is_missing(read):
    assert read("ok\nmaybe\n", like=read("ok\nyes\nno\n").schema).frame["ok"].to_list() == [None]


def test_new_rows_without_a_header(read, schema):
    assert read("3;7;no;2;01/02/2024;z\n", like=schema).frame.row(0)[:2] == ("3", "7")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("zone;ok;day\n7;no;13/01/2024", "no column 'price'"),
        ("zone;ok;price;day\n7;no;$5;13/01/2024", "was in €"),
        ("zone;ok;price;day\n7;no;cheap;13/01/2024", "not a number"),
    ],
)
def test_new_rows_that_do_not_fit(read, schema, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text, like=schema)


def test_a_newer_schema_is_refused(read, schema):
    with pytest.raises(NewerFormatError):
        read(FIRST, like={**schema, "version": 3})


def test_reading_a_typed_frame_again_changes_nothing(read):
    table = read(FIRST)
    for options in [{"like": table.schema}, {"kinds": table.kinds}]:
        again = read_table(table.frame, **options)
        assert_frame_equal(again.frame, table.frame)
        assert again.notes == []


def test_the_package_imports_no_polars():
    code = "import sys; from starlace.tables import is_frame; is_frame(1); sys.exit('polars' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_public_files(shared_data):
    airports = read_table(shared_data / "linked/air_routes/airports.csv")
    assert "NA" in airports.frame["country"]
    assert [name for name, kind in airports.kinds.items() if kind == "id"] == ["code", "name", "city"]
    cells = read_table(
        shared_data / "linked/connectome/herm_full_edgelist.csv", ids=["Source", "Target"]
    ).frame
    assert pl.concat([cells["Source"], cells["Target"]]).n_unique() == 448
    for name in ["iris", "ecoli", "flame"]:
        arff = read_table(shared_data / f"labeling/arff/{name}.arff").frame
        plain = read_table(shared_data / f"labeling/{name}.csv.gz", kinds={"label": "category"}).frame
        assert arff.rows() == plain.rows()
