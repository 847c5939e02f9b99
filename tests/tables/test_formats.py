"""Frames, Parquet, Excel, JSON, ARFF, compressed files and vector files."""

import bz2
import gzip
import io
import lzma
import subprocess
import sys
import zipfile
from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from xlsxwriter import Workbook

from starlace import InputError
from starlace.tables import as_frame, is_frame, read_table, read_vectors
from starlace.tables.importing import records

TEXT = b"id,n\n007,1.5\n008,2\n"


def zipped(data):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", data)
    return buffer.getvalue()


def workbook(**sheets):
    buffer = io.BytesIO()
    with Workbook(buffer, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for place, row in enumerate(rows):
                sheet.write_row(place, 0, row)
    return buffer.getvalue()


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zipped])
def test_compressed_files(read, pack):
    assert read(pack(TEXT), "table.csv.gz").frame.rows() == [("007", 1.5), ("008", 2.0)]
    with pytest.raises(InputError, match="cannot be unpacked"):
        read(pack(TEXT)[:-12], "table.csv.gz")


def test_pandas_frames():
    frame = pd.DataFrame(
        {
            "user_id": [1.0, 2.0, np.nan],
            7: pd.array([1, None, 3], "Int64"),
            "word": pd.array(["a", None, "a"], "string"),
            "level": pd.Categorical(["1", "2", None]),
            "at": pd.to_datetime(["2024-01-01 01:00", None, None]).tz_localize("Europe/Paris"),
            "day": [date(2024, 1, 2), None, None],
            "wait": pd.to_timedelta([90, None, 1], unit="s"),
            "mixed": [1.5, "n/a", 2],
            "money": [Decimal("1.25"), None, Decimal("2")],
            "huge": [10**20, 1, 10**40],
            "half": np.array([0.5, np.inf, 1], np.float16),
            "embedding": [np.array([1, 2]), [3.0, 4.0], None],
        }
    )
    table = read_table(frame)
    assert table.frame.row(0) == (
        *("1", 1, "a", "1", datetime(2024, 1, 1), datetime(2024, 1, 2)),
        *(90.0, 1.5, 1.25, str(10**20), 0.5, [1.0, 2.0]),
    )
    assert table.frame.null_count().row(0) == (1, 1, 1, 1, 2, 2, 1, 1, 1, 0, 1, 1)
    assert (table.kinds["level"], table.kinds["embedding"]) == ("category", "vector")


def test_a_pandas_categorical_of_numbers_is_a_category():
    table = read_table(pd.DataFrame({"shift": pd.Categorical([1, 2, None, 2])}))
    assert (table.kinds["shift"], table.frame["shift"].to_list()) == ("category", ["1", "2", None, "2"])


def test_pandas_needs_no_pyarrow():
    code = (
        "import sys; sys.modules['pyarrow'] = None; import pandas; from starlace.tables import as_frame;"
        "assert as_frame(pandas.DataFrame({'a': ['x', None]})).rows() == [('x',), (None,)]"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_frames_keep_every_row_and_are_not_changed():
    frame = pl.DataFrame({"a": ["x", None, "Total"], "b": [1.0, float("inf"), 1.0]})
    assert read_table(frame.lazy()).frame["b"].to_list() == [1.0, None, 1.0]
    assert len(read_table(frame).frame) == 3
    assert frame["b"][1] == float("inf")
    assert as_frame(pd.DataFrame([[1, 2]], columns=["a", "a"])).columns == ["a", "a_2"]
    assert is_frame(frame) and is_frame(pd.DataFrame()) and not is_frame(np.eye(2))


def test_parquet(read, tmp_path):
    columns = {
        "big": pl.Series([2**64 - 1, 2**64 - 2], dtype=pl.UInt64),
        "place": [{"city": "Rome"}, {"city": "Oslo"}],
        "tags": [["a", "b"], []],
        "wait": [timedelta(minutes=1), None],
        "v": [[1.0, 2.0], [3.0, 4.0]],
    }
    pl.DataFrame(columns).write_parquet(path := tmp_path / "a [1].parquet")
    assert read_table(path).frame.row(0) == (str(2**64 - 1), "Rome", '["a", "b"]', 60.0, [1.0, 2.0])
    assert read_vectors(path).tolist() == columns["v"]
    with pytest.raises(InputError, match="damaged"):
        read(path.read_bytes()[:-9], "cut.parquet")


def test_parquet_from_another_writer(tmp_path):
    frame = pd.DataFrame({f"c{number}": np.arange(40) / 8 for number in range(20)})
    frame.assign(word=b"x").to_parquet(path := tmp_path / "a.pq", row_group_size=2, write_page_index=True)
    assert read_table(path).frame.row(-1) == (*[39 / 8] * 20, "x")


def test_excel(read):
    rows = [
        ["Payments"],
        [],
        [None, "id", "tiny", "plain", "typed", "day", "ok"],
        [None, "007", 1.25e-12, 1.234, "1.234,5", datetime(2024, 2, 1), True],
        [None, 8, "#DIV/0!", 2.345, "2.000", datetime(2024, 3, 1), False],
    ]
    data = workbook(Notes=[["Read me"]], Data=rows)
    table = read(data, "book.xlsx")
    assert table.frame.rows() == [
        ("007", 1.25e-12, 1.234, 1234.5, datetime(2024, 2, 1), True),
        ("8", None, 2.345, 2000.0, datetime(2024, 3, 1), False),
    ]
    assert "'Data'" in table.notes[0]
    for sheet in ["notes", "1"]:
        assert read(data, "book.xlsx", sheet=sheet).frame.columns == ["Read me"]
    for content, options, cause in [
        (data, {"sheet": "x"}, "'Notes', 'Data'"),
        (workbook(A=[]), {}, "is empty"),
    ]:
        with pytest.raises(InputError, match=cause):
            read(content, "book.xlsx", **options)
    with pytest.raises(InputError, match="cannot be"):
        read(data[:-100], "book.xlsx")


LINES = [
    '{"id": 12345678901234567890, "n": 1, "at": {"x": "a"}}',
    '{"n": "n/a", "id": 2}',
    '{"n": 2.5, "late": true}',
]


@pytest.mark.parametrize("text", ["\n \n".join(LINES), "\r\n".join(LINES), f"[{','.join(LINES)}]"])
@pytest.mark.parametrize("batch", [1, 100])
def test_json(read, monkeypatch, text, batch):
    monkeypatch.setattr(records, "_BATCH", batch)
    assert read(text, "table.jsonl").frame.to_dict(as_series=False) == {
        "id": ["12345678901234567890", "2", None],
        "n": [1.0, None, 2.5],
        "at.x": ["a", None, None],
        "late": [None, None, True],
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": 1}\n{"a": ', "line 2"),
        ("[1, 2]", "not an object"),
        ('{"n": 2, "data": [{"a": 1}, {"a": 2}]}', "holds a table"),
        ('{"a": {"0": 1, "1": 2}, "b": {"0": 3, "1": 4}}', "holds a table"),
        ("[" * 10**5, "too deep"),
    ],
)
def test_bad_json(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text, "table.json")


ARFF = """% A comment
@RELATION test
@attribute 'net size' REAL
@attribute class {1, 2, 'a, b'}
@attribute note string
@data
1.5, 2, 'it\\'s 5%' % another
?, 'a, b', "?"
{2 'x, 1 y'}
"""


def test_arff(read):
    table = read(ARFF, "table.arff")
    assert table.frame.rows() == [(1.5, "2", "it's 5%"), (None, "a, b", "?"), (0.0, "1", "x, 1 y")]
    assert table.frame.columns[0] == "net size"
    with pytest.raises(InputError, match="line 10"):
        read(ARFF + "1,2\n", "table.arff")


def test_arff_rows_may_be_spaced(read):
    head = "@attribute name string\n@attribute size real\n@attribute kind {a,b}\n@data\n"
    table = read(head + "ann  1.5  a\n'bo, b'\t?\tb % a comment\ncy 2 a\n", "table.arff")
    assert table.frame.rows() == [("ann", 1.5, "a"), ("bo, b", None, "b"), ("cy", 2, "a")]


@pytest.mark.parametrize(("suffix", "dtype"), [(".fvecs", "<f4"), (".bvecs", "u1"), (".ivecs", "<i4")])
def test_vecs_files(tmp_path, suffix, dtype):
    vectors = np.arange(12).reshape(4, 3).astype(dtype)
    data = b"".join((3).to_bytes(4, "little") + row.tobytes() for row in vectors)
    (path := tmp_path / f"a{suffix}").write_bytes(data)
    assert np.array_equal(read_vectors(path), vectors)
    assert read_table(path).frame["vector"].to_list() == vectors.tolist()
    for number, damaged in enumerate(
        [data[:-1], b"", data[: len(data) // 2] + b"\7" + data[len(data) // 2 + 1 :]]
    ):
        (path := tmp_path / f"{number}{suffix}").write_bytes(damaged)
        with pytest.raises(InputError):
            read_vectors(path)


def test_npy_files(tmp_path):
    vectors = np.asfortranarray(np.arange(6.0).reshape(2, 3))
    np.save(path := tmp_path / "a.npy", vectors)
    assert np.array_equal(read_vectors(path), vectors)
    (tmp_path / "cut.npy").write_bytes(path.read_bytes()[:-8])
    np.save(tmp_path / "pickled.npy", np.array([{}]))
    np.save(tmp_path / "cube.npy", np.zeros((2, 2, 2)))
    np.save(tmp_path / "nan.npy", [[1.0], [np.nan]])
    for name, cause in [("cut", "whole"), ("pickled", "numbers"), ("cube", "shape"), ("nan", "row 2")]:
        with pytest.raises(InputError, match=cause):
            read_table(tmp_path / f"{name}.npy")


def test_a_vector_of_another_length_is_refused():
    with pytest.raises(InputError, match="row 2, has 1 numbers where 2"):
        read_table(pl.DataFrame({"v": [[1, 2], [3], [4, 5]]}))


def test_number_columns_serve_as_vectors(tmp_path):
    (path := tmp_path / "queries.csv").write_text("id,x,y\na,1,2.5\nb,3,4\n")
    assert read_vectors(path).tolist() == [[1, 2.5], [3, 4]]
