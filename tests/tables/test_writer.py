import csv
import io
import zipfile
from datetime import datetime

import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from starlace import InputError
from starlace.tables import read_table, table_bytes, write_table

FORMULAS = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", " =1", "＝1", "-1+1", "{=1}"]


@pytest.mark.parametrize("name", ["a.csv", "a.TSV", "a.csv.gz", "a.parquet", "a.jsonl", "a.json", "a.xlsx"])
def test_a_table_reads_back_the_same(tmp_path, name):
    frame = pl.DataFrame(
        {
            "id": ["007", "12345678901234567890", "=A1"],
            "=country": ["NA", None, "NA"],
            "amount": [-1.234, 1e-12, None],
            "count": [1, None, -(2**53) - 1],
            "ok": [True, False, None],
            "day": [datetime(2024, 1, 2), None, datetime(1850, 3, 4)],
            "at": [datetime(2024, 1, 2, 3, 4, 5, 250_000), None, None],
            "v": pl.Series([[0.1, -2], [3, 4], None], dtype=pl.Array(pl.Float32, 2)),
        }
    )
    write_table(frame, tmp_path / name)
    assert_frame_equal(read_table(tmp_path / name).frame, frame, check_exact=True)


def test_formulas_stay_text_and_negative_numbers_stay_numbers():
    frame = pl.DataFrame({"=head": FORMULAS[:-1], "n": -1.5, "typed": "-2e3"})
    frame = frame.with_columns(level=pl.col("=head").cast(pl.Categorical))
    header, *rows = csv.reader(io.StringIO(table_bytes(frame, "csv").decode()))
    assert header[0] == "'=head"
    assert rows == [["'" + cell, "-1.5", "-2e3", "'" + cell] for cell in FORMULAS[:-1]]


def test_a_workbook_has_no_formulas_or_links():
    data = table_bytes(pl.DataFrame({"=head": [*FORMULAS, "http://example.com"]}), "xlsx")
    sheet = zipfile.ZipFile(io.BytesIO(data)).read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet and b"hyperlink" not in sheet


odd = st.sampled_from(
    ["NA", "007", "Total", "# 1", "-5", "1,5", "null", "TRUE", "01/02/2024", "(a)", "-", "kg"]
)
cell = odd | st.text("a1 ,;|\t\n\"'=+-@#é", min_size=1, max_size=6).map(str.strip).filter(bool)


@given(
    st.lists(st.tuples(cell, cell), min_size=1, max_size=6), st.sampled_from(["csv", "tsv"]), st.booleans()
)
@example([("(a)", "(b)"), ("1", "2"), ("3", "4")], "csv", False)
@example([("x", "kg"), ("1", "2"), ("3", "4")], "csv", False)
@example([("1", "1"), ("2", "1"), ("Total", "2")], "csv", False)
@example([("a;b", "1"), ("c;d", "2")], "csv", True)
def test_ids_and_labels_read_back_the_same(tmp_path_factory, rows, format, alone):
    frame = pl.DataFrame(rows, ["id", "label"], orient="row").drop(["label"] if alone else [])
    write_table(frame, path := tmp_path_factory.mktemp("labels") / f"labels.{format}")
    assert_frame_equal(read_table(path, ids=frame.columns).frame, frame)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "a.xlsx").write_text("old")
    with pytest.raises(InputError, match="row 1"):
        write_table(pl.DataFrame({"note": ["a" * 40_000]}), path)
    with pytest.raises(InputError, match="Use one of"):
        write_table(pl.DataFrame({"n": [1]}), tmp_path / "a.doc")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
