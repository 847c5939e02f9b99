"""What other programs export: Arrow, folders of parts, Zeek logs, worksheets and refused formats."""

import gzip
import io
import pickle
import sqlite3
import zipfile
from contextlib import closing
from datetime import datetime, time, timedelta
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet
from xlsxwriter import Workbook

from starlace import InputError
from starlace.tables import read_table

BOXES = pl.DataFrame({"colour": ["red", "blue", "red"], "width": [1.5, 2.5, None]})


@pytest.mark.parametrize("compression", ["uncompressed", "zstd"])
@pytest.mark.parametrize("write", [pl.DataFrame.write_ipc, pl.DataFrame.write_ipc_stream])
def test_arrow(read, write, compression):
    data = write(BOXES, None, compression=compression).getvalue()
    assert read(data, "boxes").frame.equals(BOXES)
    assert read(gzip.compress(data), "boxes.arrow.gz").frame.equals(BOXES)
    with pytest.raises(InputError, match="damaged"):
        read(data[:-40], "boxes.arrow")


def test_a_folder_of_parts(tmp_path):
    for number, shop in [(10, "a%20b"), (2, "a%20b"), (1, "007"), (3, "__HIVE_DEFAULT_PARTITION__")]:
        (folder := tmp_path / f"shop={shop}").mkdir(exist_ok=True)
        late = {"late": 0.5} if number == 10 else {}
        pl.DataFrame({"size": number, **late}).write_parquet(folder / f"part.{number}.parquet")
    for name in ["_SUCCESS", ".part.1.parquet.crc"]:
        (tmp_path / name).write_text("x")
    rows = [(1, "007", None), (3, None, None), (2, "a b", None), (10, "a b", 0.5)]
    assert read_table(tmp_path).frame.rows() == rows


@pytest.mark.parametrize(
    ("name", "cause"),
    [("z.csv", "z.csv"), ("z.parquet", "other columns"), ("_delta_log", "Delta")],
)
def test_folders_that_are_not_one_table(tmp_path, name, cause):
    with pytest.raises(InputError, match="without Parquet"):
        read_table(tmp_path)
    BOXES.write_parquet(tmp_path / "a.parquet")
    other = pl.DataFrame({"depth": [1]})
    (other.write_csv if name.endswith("csv") else other.write_parquet)(tmp_path / name)
    with pytest.raises(InputError, match=cause):
        read_table(tmp_path)


@pytest.mark.parametrize("index", [pd.RangeIndex(5, 8), pd.Index([7, 3, 4]), pd.Index(["x", "y", "z"])])
@pytest.mark.parametrize("name", [None, "box"])
def test_a_saved_pandas_index_is_read_as_the_frame_has_it(tmp_path, index, name):
    frame = pd.DataFrame({"width": [1.5, 2.5, 4]}, index.rename(name))
    frame.to_parquet(path := tmp_path / "a.parquet")
    table = read_table(path)
    assert table.kinds == ({"box": "id"} if name else {}) | {"width": "number"}
    assert table.frame.equals(read_table(frame).frame)


def test_pandas_extension_types(tmp_path):
    pd.DataFrame({"band": pd.interval_range(0, 2)}).to_parquet(tmp_path / "a.parquet")
    assert read_table(tmp_path / "a.parquet").frame.rows() == [(0, 1), (1, 2)]


def test_spark_dates(tmp_path):
    days = [datetime(9999, 12, 31), datetime(1, 1, 1), datetime(2024, 1, 2, 3, 4)]
    parquet.write_table(pa.table({"to": days}), tmp_path / "a.parquet", use_deprecated_int96_timestamps=True)
    assert read_table(tmp_path / "a.parquet").frame["to"].to_list() == days


ZEEK = (
    "#separator \\x09\n#empty_field\t(empty)\n#unset_field\t-\n#fields\tts\tproto\tagent\tbytes\n"
    "#types\ttime\tenum\tstring\tcount\n"
    '1709283600.250000\ttcp\t"x, y\t10\n1709283601.000001\tudp\t(empty)\t-\n'
    "#close\t2024-03-01-10-00-00\n"
)


def test_zeek_logs(read):
    rows = [
        (datetime(2024, 3, 1, 9, 0, 0, 250_000), "tcp", '"x, y', 10),
        (datetime(2024, 3, 1, 9, 0, 1, 1), "udp", None, None),
    ]
    assert read(ZEEK, "conn.log").frame.rows() == rows
    assert read(gzip.compress(ZEEK.encode() * 2), "conn.log.gz").frame.rows() == rows * 2
    with pytest.raises(InputError, match="row 9, has 2 cells where 4"):
        read(ZEEK + "1709283602.0\ttc", "conn.log")
    with pytest.raises(InputError, match="one #fields line"):
        read(ZEEK + ZEEK.replace("agent", "query"), "all.log")


@pytest.mark.parametrize(
    ("pattern", "cell", "meant"),
    [
        ('"yy-MM-dd"', "24-01-02", datetime(2024, 1, 2)),
        ("dd/MM/yyyy", "02/01/2024", datetime(2024, 1, 2)),
        ("yyyyDDD", "2024033", datetime(2024, 2, 2)),
        ("'d MMM yyyy hh:mm a'", "'2 Jan 2024 03:04 PM'", datetime(2024, 1, 2, 15, 4)),
        (
            "\"yyyy-MM-dd'T'HH:mm:ss.SSSZ\"",
            "2024-01-02T03:04:05.250+0100",
            datetime(2024, 1, 2, 2, 4, 5, 250_000),
        ),
        ("", "2024-01-02T03:04:05", datetime(2024, 1, 2, 3, 4, 5)),
    ],
)
def test_arff_dates(read, pattern, cell, meant):
    text = f"@relation r\n@attribute at DATE {pattern}\n@attribute x real\n@data\n{cell},1\n?,2\n"
    assert read(text, "a.arff").frame["at"].to_list() == [meant, None]
    if pattern:
        with pytest.raises(InputError, match="'at' is declared as"):
            read(text + "soon,3\n", "a.arff")


def sheet_of(rows, merged=(), formats=None, formulas=()):
    buffer = io.BytesIO()
    with Workbook(buffer) as book:
        book.add_worksheet("Cover").write_formula("A1", "=1+1")
        sheet = book.add_worksheet("Data")
        for cells in merged:
            sheet.merge_range(cells, "")
        for number, row in enumerate(rows, 1):  # from B2, so that places on the sheet and in the table differ
            for place, cell in enumerate(row):
                sheet.write(
                    number, place + 1, cell, book.add_format({"num_format": (formats or {}).get(place, "")})
                )
        for cell, value in formulas:
            sheet.write_formula(cell, "=B3*2", None, value)
    return buffer.getvalue()


def test_merged_cells(read):
    rows = [
        ["Sales by shop"],
        ["region", "shop", "Sales"],
        [None, None, "spring", "autumn"],
        ["north", "a", 1.5, 2.5],
        [None, "b", 3.5],
        ["south", "c", 4.5, None],
        [None, "d", 5.5, 6.5],
        ["Source: the shops"],
    ]
    frame = read(
        sheet_of(rows, ["B2:E2", "B3:B4", "C3:C4", "D3:E3", "B5:B6", "D6:E6", "B7:B8", "B9:E9"])
    ).frame
    assert frame.to_dict(as_series=False) == {
        "region": ["north", "north", "south", "south"],
        "shop": list("abcd"),
        "spring": [1.5, 3.5, 4.5, 5.5],
        "autumn": [2.5, 3.5, None, 6.5],
    }


def test_times_of_day_and_durations(read):
    rows = [["clock", "took"], [time(10, 30), timedelta(hours=30)], [time(0, 0, 5), timedelta(minutes=1)]]
    frame = read(sheet_of(rows, formats={0: "hh:mm:ss", 1: "[h]:mm"})).frame
    assert frame.rows() == [("10:30:00", 108_000), ("00:00:05", 60)]


def test_formulas_need_stored_values(read):
    rows = [["n", "twice"], [0], [2], [3]]
    computed = sheet_of(rows, formulas=[("C3", 0), ("C4", 4), ("C5", 6)])
    assert read(computed).frame["twice"].to_list() == [0, 4, 6]
    emptied = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(computed)) as old, zipfile.ZipFile(emptied, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"<v>4</v>", b"<v />"))
    for data in [emptied.getvalue(), sheet_of(rows, formulas=[("C4", 0), ("C5", 0)])]:
        with pytest.raises(InputError, match="formulas without stored values, as in C4"):
            read(data)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("%PDF-1.4\n1 0 obj\n", "PDF"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "an image"),
        (pickle.dumps([1, 2]), "pickle"),
        (bytes(range(256)), "binary"),
        ("<rows>\n<row a='1'/>\n</rows>", "XML"),
        ("-- a dump\nCREATE TABLE t (a, b);\nINSERT INTO t VALUES (1, 2);\n", "SQL dump"),
        ("rows:\n  - a: 1\n    b: 2\n", "YAML"),
        ("+1 1:0.5 3:1\n-1 2:0.25 3:1\n", "LIBSVM"),
        ('10.0.0.1 - - [10/Oct/2023:13:55:00 -0700] "GET / HTTP/1.0" 200 7\n' * 3, "web server's log"),
        ("#Software: IIS\n#Fields: date status\n2024-01-02 200\n2024-01-03 404\n", "web server's log"),
        ("day=2024-01-02 user=ann ok=true\n" * 3, "key=value"),
        ("graph [\n  node [ id 1 ]\n]\n", "a graph"),
        ("Jan 2 10:00 box started\nJan 2 10:01 box lost its only disk\n", "free-form log"),
    ],
)
def test_other_formats_are_named(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content, "data.log")


def test_a_database_is_named(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as database:
        database.execute("create table t (a)")
    with pytest.raises(InputError, match="SQLite"):
        read_table(tmp_path / "a.db")


@pytest.mark.parametrize("name", ["BMI", "PAR1", "ORC", "graph", "<5", "create table"])
def test_a_column_name_is_no_format(read, name):
    assert read(f"{name},n\n1,2\n3,4\n").frame.columns == [name, "n"]


@pytest.mark.parametrize(
    "path", ["s3://bucket/a.parquet", Path("https://example.invalid/a.csv"), "gs://b/a.npy"]
)
def test_remote_paths_are_refused(path):
    with pytest.raises(InputError, match="remote address"):
        read_table(path)


REPORT = [
    [(f"{team} {n}", 3 * n + len(team), n * 1.25) for n in range(1, 2 + 2 * place)]
    for place, team in enumerate(["Sales", "Marketing", "Support"])
]


@pytest.mark.parametrize("label", ["{} Total", "Subtotal", "Total {}:", "Summe {}", ""])
@pytest.mark.parametrize("on_top", [False, True])
def test_subtotals_are_no_rows(read, label, on_top):
    def total(name, rows):
        return f"{label.format(name)},,{sum(row[1] for row in rows)},{sum(row[2] for row in rows)}"

    lines, groups = [], REPORT[1:] * 2 + REPORT[:1] * bool(label)
    for name, rows in zip("ABCDE", groups, strict=False):
        lines += [*(f"{who},paid,{nights},{cost}" for who, nights, cost in rows), total(name, rows)]
    every = [row for rows in groups for row in rows]
    lines.insert(0 if on_top else len(lines), total("Grand", every))
    table = read("\n".join(["who,state,nights,cost", *lines]))
    assert table.frame["who", "nights", "cost"].rows() == every


@pytest.mark.parametrize(
    ("below", "kept"),
    [
        ("All products,45,90,4.5,18", 0),
        ("Sum,45,90,4.5,18\nMittelwert,5,10,.5,2\nMin,1,2,.1,2\nMax,9,18,.9,2\nStd. dev.,2.6,5.2,.3,0", 0),
        ("\nRegion,Share,,,\nNorth,0.4,,,\nSouth,0.6,,,", 0),
        ("North,4,,,\nSouth,6,,,", 2),
        ("Max,9,18,.9,2", 1),
        ("Pia,45,90,.3,2", 1),
    ],
)
def test_a_summary_below_the_table_is_no_data(read, below, kept):
    rows = "".join(f"p{n},{n},{2 * n},{n / 10},2\n" for n in range(1, 10))
    assert read(f"name,a,b,c,d\n{rows}{below}\n").frame.height == 9 + kept


def test_rows_that_only_look_like_totals_stay(read):
    tidy = [f"{town},{sex},{n}" for town in "ABCD" for sex, n in [("Male", 4), ("Female", 5), ("Total", 9)]]
    assert read("\n".join(["town,sex,people", *tidy])).frame.height == 12
    firms = [
        f"{name},,{n}" for n, name in enumerate(["Shell", "BP", "Total Energies", "Eni", "OMV", "Aral"], 3)
    ]
    assert read("\n".join(["firm,note,wells", *firms])).frame.height == 6
    assert read("firm,wells\nShell,3\nBP,4\nTotal Energies,7\nEni,1\nOMV,2\nAral,2\n").frame.height == 6


def test_a_surveys_questions_are_no_answers(read):
    top = (
        'Q1,Q2,Q3,Q4\nYour age?,Your score?,Visits?,Again?\n"{""a"":1}","{""b"":1}","{""c"":1}","{""d"":1}"\n'
    )
    assert read(top + "31,4,2,Yes\n45,5,1,No\n" * 3).frame.rows() == [(31, 4, 2, True), (45, 5, 1, False)] * 3


def test_mongodbs_types_and_lists_of_any_length(read):
    lines = [
        '{"_id":{"$oid":"65e1"},"at":{"$date":"2024-03-01T10:00:00Z"},"n":{"$numberLong":"7"},"by":null,"r":[1,2]}',
        '{"_id":{"$oid":"65f2"},"at":{"$date":{"$numberLong":"0"}},"n":2.5,"by":{"age":3},"r":[1,2,3]}',
        '{"_id":{"$oid":"65a3"},"at":null,"n":{"$numberDecimal":"1.5"},"by":{"age":4},"r":[4]}',
    ]
    table = read("\n".join(lines), "orders.jsonl")
    assert table.kinds["r"] == "category"
    assert table.frame.drop("r").to_dict(as_series=False) == {
        "_id": ["65e1", "65f2", "65a3"],
        "at": [datetime(2024, 3, 1, 10), datetime(1970, 1, 1), None],
        "n": [7, 2.5, 1.5],
        "by.age": [None, 3, 4],
    }


@pytest.mark.parametrize(
    ("name", "cells", "seconds"),
    [
        ("Call duration", ["1:02:03", "2:03", "n/a"], [3723, 123, None]),
        ("finish", ["24:10.5", "31:07"], [1450.5, 1867]),
        ("handled", [f"00:04:{n:02}" for n in range(30)], list(range(240, 270))),
        ("time", [f"00:04:{n:02}" for n in range(30)], None),
        ("opens", ["08:30", "17:45"], None),
    ],
)
def test_durations_are_numbers_and_times_of_day_are_not(read, name, cells, seconds):
    text = "\n".join([f"id,{name}", *(f"r{n},{cell}" for n, cell in enumerate(cells))])
    table = read(text)
    assert table.frame[name].to_list() == (seconds or cells)
    assert read(text, like=table.schema).frame.equals(table.frame)


def test_columns_may_be_named_for_every_fifth_year(read):
    assert read("item,1940,1945\nfood,22.2,44.5\nrent,10.5,15.5\n").frame.columns == ["item", "1940", "1945"]
