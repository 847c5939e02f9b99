"""Excel workbooks: check their true size, choose a sheet, and read it as a grid of text."""

import io
import re
import zipfile
from typing import Any, Literal

import fastexcel
import polars as pl

from starlace.errors import InputError
from starlace.tables import limits
from starlace.tables.importing.cells import Cells
from starlace.tables.importing.headers import find_layout, table_in
from starlace.tables.importing.unpack import DAMAGE, blocks
from starlace.tables.text import clean_frame, quoted

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Za-z]{1,9})(\d{1,12})["'][^>]*(?<!/)>""")


def read_excel(origin: str, data: bytes, sheet: str | None, header: bool | None) -> Cells:
    try:
        if data.startswith(b"PK"):
            _check_size(origin, data)
        workbook = fastexcel.read_excel(data)
        name, notes = _choose_sheet(origin, workbook, sheet)
        grid = _grid(workbook, name)
    except (*DAMAGE, fastexcel.FastExcelError) as error:
        reason = quoted(str(error).partition("\n")[0])
        raise InputError(
            f"{origin} cannot be read as a workbook ({reason}). Save it again, without a password."
        ) from None
    cells = table_in(grid, find_layout(f"{origin}, sheet {quoted(name)},", grid, header))
    return cells._replace(notes=notes + cells.notes)


def _check_size(origin: str, data: bytes) -> None:
    """The reader unpacks every part and fills the rectangle around a sheet's values, so measure both."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    if "xl/workbook.xml" not in archive.namelist():
        raise InputError(f"{origin} is neither an .xlsx workbook nor an archive of one file. Save it as one.")
    # zipfile stops at a part's stated size and then fails its checksum, so a false size is caught below.
    limits.check_unpacked(origin, len(data), sum(part.file_size for part in archive.infolist()))
    for part in archive.infolist():
        rows = columns = 0
        rest = b""
        for block in blocks(origin, archive.open(part), len(data)):
            if found := _FILLED_CELL.findall(rest + block):
                letters, numbers = map(set, zip(*found, strict=True))
                rows, columns = max(rows, *map(int, numbers)), max(columns, *map(_column_number, letters))
            rest = block[-1000:]
            if rows * columns > limits.SHEET_CELLS:
                raise InputError(
                    f"{origin} has a sheet that reaches row {rows:,} and column {columns:,}; the limit is "
                    f"{limits.SHEET_CELLS:,} cells. Delete stray cells far from the table, or save it as CSV."
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters.upper())))


def _choose_sheet(origin: str, workbook: Any, wanted: str | None) -> tuple[str, tuple[str, ...]]:
    """The sheet asked for, by name or number; otherwise the visible one with the most cells."""
    names: list[str] = workbook.sheet_names
    if wanted is not None:
        choices = {str(number): name for number, name in enumerate(names, 1)}
        choices |= {name.casefold(): name for name in names}
        if (name := choices.get(str(wanted).casefold())) is None:
            raise InputError(
                f"{origin} has no sheet {quoted(wanted)}. It has {', '.join(map(quoted, names))}."
            )
        return name, ()
    if len(names) == 1:
        return names[0], ()

    def size(name: str) -> tuple[bool, int]:
        sheet = workbook.load_sheet(name, header_row=None, n_rows=0)
        return sheet.visible == "visible", sheet.total_height * sheet.width

    name = max(names, key=size)
    return name, (f"Read {quoted(name)}, the largest of {len(names)} sheets. Choose another with --sheet.",)


def _grid(workbook: Any, name: str) -> pl.DataFrame:
    def load(dtype: Literal["string", "float", "boolean"]) -> pl.DataFrame:
        return workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()

    texts = load("string")
    if texts.is_empty():
        return pl.DataFrame({"0": [None]}, {"0": pl.String})
    # As text, numbers are rounded to nine decimals. Only number and boolean cells have a truth value.
    columns = zip(texts, load("float"), load("boolean"), strict=True)
    return clean_frame(
        pl.DataFrame([_exact(text, number, truth.is_not_null()) for text, number, truth in columns])
    )


def _exact(text: pl.Series, number: pl.Series, stored: pl.Series) -> pl.Series:
    rounded = (stored & (text.cast(pl.Float64, strict=False) != number)).fill_null(False)
    text = number.cast(pl.String).zip_with(rounded, text).alias(text.name)
    # A fourth decimal keeps a stored 1.234 from being taken for a thousand and more.
    return text.str.replace(r"^(-?[1-9]\d{0,2}\.\d{3})$", "${1}0").zip_with(stored, text)
