"""Tables as files that are safe to open in a spreadsheet, and that read back the same."""

import gzip
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from starlace.errors import InputError
from starlace.storage.atomic import StrPath, replacing
from starlace.tables.columns import quoted
from starlace.tables.frames import as_frame, as_text, flattened, simplified
from starlace.tables.text import FORMULA

FORMATS = ("csv", "tsv", "parquet", "jsonl", "json", "xlsx")

_SYNONYMS = {"ndjson": "jsonl", "pq": "parquet", "tab": "tsv"}
_NEGATIVE = r"^-([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"
_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL = 1_048_575, 16_384, 32_767
_SHEET_INTEGER = 10**15  # Excel keeps 15 digits


def write_table(frame: Any, path: StrPath, format: str | None = None) -> None:
    """Write a frame to a file. One that is there is replaced only when the new one is whole.

    Args:
        frame: A pandas or Polars frame.
        path: The file, whose ending gives the format. A further .gz compresses it.
        format: "csv", "tsv", "parquet", "jsonl", "json" or "xlsx", in place of the ending.
    """
    name = Path(path).name.lower()
    format = _checked(format or name.removesuffix(".gz").rpartition(".")[2])
    # Polars would report a full disk as its own error, so it writes to memory.
    data = table_bytes(frame, format)
    with replacing(path) as file:
        file.write(gzip.compress(data, compresslevel=6, mtime=0) if name.endswith(".gz") else data)


def write_sheets(sheets: Mapping[str, pl.DataFrame], path: StrPath) -> None:
    """Write frames atomically as one .xlsx workbook.

    Args:
        sheets: A frame for each sheet, by the sheet's name.
        path: The file.
    """
    data = _workbook(sheets)
    with replacing(path) as file:
        file.write(data)


def table_bytes(frame: Any, format: str) -> bytes:
    """What `write_table` would write, for a download or for standard output.

    Args:
        frame: A pandas or Polars frame.
        format: As for `write_table`.
    """
    frame, format, file = as_frame(frame), _checked(format), io.BytesIO()
    if format == "xlsx":
        return _workbook({"Sheet1": frame})
    if format in ("csv", "tsv"):
        _write_delimited(flattened(frame), file, "," if format == "csv" else "\t")
    else:
        {"parquet": frame.write_parquet, "jsonl": frame.write_ndjson, "json": frame.write_json}[format](file)
    return file.getvalue()


def _checked(format: str) -> str:
    name = _SYNONYMS.get(format.lower(), format.lower())
    if name not in FORMATS:
        raise InputError(f"Cannot write {quoted(format)} files. Use one of .{', .'.join(FORMATS)}.")
    return name


def _guarded(cells: pl.Series) -> pl.Series:
    """Put an apostrophe before what a spreadsheet would run. The reader takes it off again."""
    risky = cells.str.contains(rf"^(?:{FORMULA}|[\t\r])") & ~cells.str.contains(_NEGATIVE)
    return ("'" + cells).zip_with(risky, cells) if risky.any() else cells


def _write_delimited(frame: pl.DataFrame, file: BinaryIO, separator: str) -> None:
    columns = {}
    for name, column in zip(_guarded(pl.Series(frame.columns, dtype=pl.String)), frame, strict=True):
        columns[name] = column if column.dtype.is_numeric() else _guarded(as_text(simplified(column)))
    # With one column, quotes keep a semicolon or a space in its cells from looking like the separator.
    pl.DataFrame(columns).write_csv(
        file, separator=separator, quote_style="non_numeric" if frame.width == 1 else None
    )


def _workbook(sheets: Mapping[str, pl.DataFrame]) -> bytes:
    from xlsxwriter import Workbook

    sheets = {name: flattened(frame) for name, frame in sheets.items()}
    if any(len(frame) > _SHEET_ROWS or frame.width > _SHEET_COLUMNS for frame in sheets.values()):
        raise InputError(
            f"A worksheet holds {_SHEET_ROWS:,} rows of {_SHEET_COLUMNS:,} columns. Write CSV instead."
        )
    cells = {name: [_for_sheet(simplified(column)) for column in sheets[name]] for name in sheets}
    buffer = io.BytesIO()
    with Workbook(buffer, {"in_memory": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}) as workbook:
        for name, columns in cells.items():
            _fill(workbook.add_worksheet(name), columns)
    return buffer.getvalue()


def _fill(sheet: Any, columns: list[pl.Series]) -> None:
    sheet.freeze_panes(1, 0)
    # Each type has its own call, since `write` would take "=1+1" for a formula and an address for a link.
    writers = {
        pl.String: sheet.write_string,
        pl.Boolean: sheet.write_boolean,
        pl.Datetime: sheet.write_datetime,
    }
    for place, column in enumerate(columns):
        sheet.write_string(0, place, column.name)
        sheet.set_column(place, place, 19 if column.dtype == pl.Datetime else 12)
        write = writers.get(column.dtype.base_type(), sheet.write_number)
        for row, value in enumerate(column, 1):
            if value is not None:
                write(row, place, value)


def _for_sheet(column: pl.Series) -> pl.Series:
    """Turn into text what Excel's own types would alter."""
    if column.dtype == pl.Float64:
        column = column.fill_nan(None)
        return as_text(column) if column.is_infinite().any() else column
    if column.dtype == pl.Int64 and column.is_between(-_SHEET_INTEGER, _SHEET_INTEGER).all():
        return column
    if column.dtype == pl.Boolean or (column.dtype == pl.Datetime and (column.dt.year() > 1900).all()):
        return column
    cells = as_text(column)
    if len(rows := (cells.str.len_chars() > _SHEET_CELL).arg_true()):
        raise InputError(
            f"Column {quoted(column.name)}, row {rows[0] + 1:,}, has more than the {_SHEET_CELL:,} "
            "characters that a worksheet cell holds. Write CSV or Parquet instead."
        )
    return cells
