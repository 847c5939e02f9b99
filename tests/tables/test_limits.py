import gzip
import io
import zipfile

import polars as pl
import pytest
from xlsxwriter import Workbook

from starlace import InputError
from starlace.tables import limits, read_table, table_bytes


def test_columns(read):
    names = [f"c{n}" for n in range(limits.COLUMNS + 1)]
    record = "{" + ",".join(f'"{name}": 1' for name in names) + "}"
    for content, name in [(",".join(names), "wide.csv"), (record, "wide.jsonl")]:
        with pytest.raises(InputError, match="50,001 columns"):
            read(content, name)


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_cell_size(read, format):
    frame = pl.DataFrame({"id": [1, 2], "note": ["a", "b" * (limits.CELL_BYTES + 1)]})
    with pytest.raises(InputError, match="more than 10,000,000 bytes"):
        read(table_bytes(frame, format), f"table.{format}")


def test_categories():
    frame = pl.DataFrame({"x": [f"c{n}" for n in range(limits.CATEGORIES + 1)] * 3, "y": 1.5})
    assert read_table(frame).kinds["x"] == "id"
    with pytest.raises(InputError, match="100,001 categories"):
        read_table(frame, kinds={"x": "category"})


def test_cells(read, monkeypatch):
    monkeypatch.setattr(limits, "CELLS", 99)
    with pytest.raises(InputError, match="99 cells"):
        read(table_bytes(pl.DataFrame({"x": range(100)}), "parquet"), "table.parquet")


def test_unpacked_size(read, monkeypatch):
    monkeypatch.setattr(limits, "ANY_RATIO_BYTES", 1 << 20)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", "")
        archive.writestr("xl/sharedStrings.xml", b" " * (8 << 20))
    for content, name in [
        (gzip.compress(b"0" * (8 << 20)), "table.csv.gz"),
        (buffer.getvalue(), "book.xlsx"),
    ]:
        with pytest.raises(InputError, match="unpacks to more than"):
            read(content, name)


@pytest.mark.parametrize("cells", [["x" * (1 << 22)], [[0] * (1 << 20)]])
def test_unpacked_size_of_parquet(read, monkeypatch, cells):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1 << 20)
    monkeypatch.setattr(limits, "PACKING_RATIO", 5)
    with pytest.raises(InputError, match="unpacks to more than"):
        read(table_bytes(pl.DataFrame({"x": cells}), "parquet"), "table.parquet")


@pytest.mark.parametrize("write", [pl.DataFrame.write_ipc, pl.DataFrame.write_ipc_stream])
@pytest.mark.parametrize("compression", ["lz4", "zstd"])
def test_unpacked_size_of_arrow(read, monkeypatch, write, compression):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1 << 20)
    monkeypatch.setattr(limits, "PACKING_RATIO", 5)
    small, large = (
        write(pl.DataFrame({"x": [1] * n}), None, compression=compression) for n in (10**5, 10**6)
    )
    assert read(small.getvalue(), "table.arrow").frame.height == 10**5
    with pytest.raises(InputError, match="unpacks to more than"):
        read(large.getvalue(), "table.arrow")


def test_a_stray_cell_in_the_far_corner_of_a_sheet(read):
    def book(corner):
        buffer = io.BytesIO()
        with Workbook(buffer) as workbook:
            sheet = workbook.add_worksheet()
            sheet.write_column(0, 0, ["n", 1, 2])
            sheet.write("XFD1048576", corner, workbook.add_format({"bold": True}))
        return buffer.getvalue()

    with pytest.raises(InputError, match="row 1,048,576 and column 16,384"):
        read(book("x"), "book.xlsx")
    assert read(book(None), "book.xlsx").frame.shape == (2, 1)  # a format alone takes no room
