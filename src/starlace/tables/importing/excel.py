"""Excel workbooks: check their true size, choose a sheet, and read it as a grid of text."""

import io
import re
import zipfile
from datetime import timedelta
from typing import Any

import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from starlace.errors import InputError
from starlace.tables import limits
from starlace.tables.columns import listing, quoted
from starlace.tables.importing.cells import Cells
from starlace.tables.importing.headers import Layout, find_layout, table_in
from starlace.tables.importing.unpack import DAMAGE, blocks
from starlace.tables.text import clean_frame

_CELL = rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Za-z]{1,9})(\d{1,12})["']"""
_FILLED_CELL = re.compile(_CELL + rb"[^>]*(?<!/)>")
_FORMULA = re.compile(_CELL + rb"([^>]*)><f\b[^<]*(?:</f>)?(?:<v>([^<]*))?")


def read_excel(origin: str, data: bytes, sheet: str | None, header: bool | None) -> Cells:
    try:
        uncomputed = _scan(origin, data) if data.startswith(b"PK") else {}
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        name, notes = _choose_sheet(origin, workbook, sheet)
        page = workbook.get_sheet_by_name(name, load_merged_cells=True)
    except (*DAMAGE, CalamineError) as error:
        raise InputError(
            f"{origin} cannot be read as a workbook ({quoted(error)}). Save it again, without a password."
        ) from None
    origin, (top, left) = f"{origin}, sheet {quoted(name)},", page.start or (0, 0)
    rows = [list(map(_text, row)) for row in page.to_python()] or [[""]]
    merged = [(a - top, b - left, c - top, d - left) for (a, b), (c, d) in page.merged_cell_ranges]
    layout = find_layout(origin, _grid(rows), header)
    for first, _, last, _ in merged:
        if layout.header == first:  # the header has several rows, of which the last names most columns
            notes_above = tuple(note for note in layout.notes if layout.start > last + 1 or "above" in note)
            layout = Layout(min(last, len(rows) - 1), max(layout.start, last + 1), notes_above, layout.stated)
    for first, start, last, end in merged:  # only the first cell of a merged range holds its value
        if 0 <= first < len(rows) and 0 <= start < len(rows[0]):
            across = first >= layout.start and sum(map(bool, rows[first])) > 1  # not a title or a footnote
            for row in rows[first : last + 1]:
                for place in range(start, min(end + 1, len(row)) if across else start + 1):
                    row[place] = rows[first][start]
    cells, places = table_in(_grid(rows), layout)
    # The programs that leave formulas uncomputed number their sheets in order.
    formulas = uncomputed.get(f"xl/worksheets/sheet{workbook.sheet_names.index(name) + 1}.xml", {})
    if number := min(formulas.keys() & set(places + top + 1), default=0):
        raise InputError(
            f"{origin} has formulas without stored values, as in {formulas[number]}{number}. "
            "Open the workbook in a spreadsheet program, recalculate it and save it."
        )
    return cells._replace(notes=notes + cells.notes)


def _scan(origin: str, data: bytes) -> dict[str, dict[int, str]]:
    """Measure what the reader would unpack and fill. Gives each part's rows with uncomputed formulas."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    if "xl/workbook.xml" not in archive.namelist():
        raise InputError(f"{origin} is neither an .xlsx workbook nor an archive of one file. Save it as one.")
    # zipfile stops at a part's stated size and then fails its checksum, so a false size is caught below.
    limits.check_unpacked(origin, len(data), sum(part.file_size for part in archive.infolist()))
    stale, uncomputed = b"fullCalcOnLoad" in archive.read("xl/workbook.xml"), {}
    for part in archive.infolist():
        rows = columns = 0
        rest, formulas = b"", []
        for block in blocks(origin, archive.open(part), len(data)):
            if found := _FILLED_CELL.findall(rest + block):
                letters, numbers = map(set, zip(*found, strict=True))
                rows, columns = max(rows, *map(int, numbers)), max(columns, *map(_column_number, letters))
                whole = (rest + block).rpartition(b"</c>")[0]
                formulas += _FORMULA.findall(whole) if b"<f" in whole else []
            rest = block[-1000:]
            if rows * columns > limits.SHEET_CELLS:
                raise InputError(
                    f"{origin} has a sheet that reaches row {rows:,} and column {columns:,}; the limit is "
                    f"{limits.SHEET_CELLS:,} cells. Delete stray cells far from the table, or save it as CSV."
                )
        zeros = stale and all(value == b"0" for *_, value in formulas)  # as XlsxWriter stores any formula
        uncomputed[part.filename] = {
            int(row): name.decode()
            for name, row, form, value in formulas
            if zeros or not (value or b"str" in form)
        }
    return uncomputed


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters.upper())))


def _choose_sheet(origin: str, workbook: Any, wanted: str | None) -> tuple[str, tuple[str, ...]]:
    """The sheet asked for, by name or number; otherwise the visible one with the most cells."""
    names: list[str] = workbook.sheet_names
    if wanted is not None:
        choices = {str(number): name for number, name in enumerate(names, 1)}
        choices |= {name.casefold(): name for name in names}
        if (name := choices.get(str(wanted).casefold())) is None:
            raise InputError(f"{origin} has no sheet {quoted(wanted)}. It has {listing(names)}.")
        return name, ()
    if len(names) == 1:
        return names[0], ()

    def size(about: Any) -> tuple[bool, int]:
        sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=False)
        return about.visible == SheetVisibleEnum.Visible, sheet.height * sheet.width

    name = max(workbook.sheets_metadata, key=size).name
    return name, (f"Read {quoted(name)}, the largest of {len(names)} sheets. Choose another with --sheet.",)


def _grid(rows: list[list[str]]) -> pl.DataFrame:
    return clean_frame(pl.DataFrame(list(zip(*rows, strict=True)), orient="col"))


def _text(value: Any) -> str:
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if not isinstance(value, float):
        return str(value).lower() if isinstance(value, bool) else str(value)
    text = str(int(value)) if value.is_integer() else repr(value)
    # A fourth decimal keeps a stored 1.234 from being taken for a thousand and more.
    return text + "0" if text[-4:-3] == "." else text
