"""CSV, TSV and the like: find the separator and split the text into a grid of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import polars as pl

from starlace.errors import InputError
from starlace.tables import limits
from starlace.tables.columns import counted
from starlace.tables.importing.cells import Cells
from starlace.tables.importing.headers import find_layout, looks_like_value, table_in
from starlace.tables.text import FORMULA, clean

_SEPARATORS = "\x01\t;|,"  # rarest in ordinary text first, which settles ties
_NO_SEPARATOR = "\x1f"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_LINE_END = re.compile(rb"\r\n?|\n")
_HEAD_ROWS = 200
_HEAD_BYTES = 1 << 22
_SNIFF_CHARS = 1 << 16
_BATCH_CELLS = 1_000_000


def read_delimited(
    origin: str, text: bytes, suffix: str, separator: str | None, header: bool | None
) -> Cells:
    """Read UTF-8 text whose cells are divided by one character."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_BYTES))
    if stated := re.match(rb'"?sep=([ -~\t])"?[,;\t]*(\r\n|\r|\n)', text, re.IGNORECASE):
        separator, text = separator or stated[1].decode(), text[stated.end() :]
    start = text[:_HEAD_BYTES].decode(errors="ignore")
    if "\0" in start[:2] or start[:1000].count("\0") > len(start[:1000]) // 3:
        raise InputError(f"{origin} is binary, not a text table. If it is UTF-16, name its --encoding.")
    separator = _checked(separator) if separator else _find_separator(origin, start, suffix)
    dialect = {"delimiter": separator, **_quoting(text, start, separator)}
    if "escapechar" in dialect:  # any other backslash stands for itself, as in \N or C:\temp
        text = re.sub(rf"""(\\[\\"'\r\n{re.escape(separator)}])|(\\)""".encode(), rb"\1\2\2", text)
    head = _head(start, **dialect)
    limits.check_shape(origin, text.count(b"\n"), max(map(len, head), default=1))
    grid, lengths = _split(origin, text, dialect, head)
    grid = pl.DataFrame([_unguarded(clean(column)) for column in grid])
    if separator == " ":  # the words of a comment would pass for column names
        grid = grid.select(pl.when(~pl.nth(0).str.contains("^[#%]")).then(pl.all()))
    layout = find_layout(origin, grid, header)
    cells, places = table_in(grid, layout)
    # The header, or else most rows, say how many cells a row has. Only empty cells at the end may differ.
    top = layout.start if layout.header is None else layout.header
    width = lengths.gather(places).mode().sort()[0] if layout.header is None else lengths[top]
    last = max(place for place, column in enumerate(grid.slice(top), 1) if column.count())
    odd = grid.select(pl.any_horizontal(lengths < min(width, last), pl.nth(range(width, last)).is_not_null()))
    if len(rows := places.filter(odd.to_series().gather(places))):
        raise uneven_row(origin, rows[0] + 1, lengths[rows[0]], width)
    frame = cells.frame.select(pl.all().replace("\\N", None)) if b"\\" in text else cells.frame  # SQL's NULL
    return cells._replace(frame=frame, separator=separator)


def uneven_row(origin: str, row: int, cells: int, width: int) -> InputError:
    remedy = "Put quotes around cells that hold the separator, add the missing column name"
    return InputError(
        f"{origin}, row {row:,}, has {counted(cells, 'cell')} where {width:,} are expected. "
        f"{remedy if cells > width else 'Complete or remove that line'}, or name the separator (--separator)."
    )


def _checked(separator: str) -> str:
    separator = _SEPARATOR_NAMES.get(separator.lower(), separator)
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise InputError(f"The separator must be one ASCII character, or 'tab'; got {separator!r}.")
    return separator


def _head(start: str, delimiter: str, **quoting: Any) -> list[list[str]]:
    reader = csv.reader(io.StringIO(start, newline=""), delimiter=delimiter, skipinitialspace=True, **quoting)
    return list(islice(reader, _HEAD_ROWS))


def _find_separator(origin: str, start: str, suffix: str) -> str:
    """The character that divides the most rows into one number of cells."""
    heads = {separator: _content(_head(start, separator)) for separator in _SEPARATORS}
    best = max(heads, key=lambda separator: _agreement(heads[separator]))
    if _agreement(heads[best]) >= 0.5:
        return best
    in_first_row = [separator for separator, rows in heads.items() if rows and len(rows[0]) > 1]
    if in_first_row:
        return max(in_first_row, key=lambda separator: len(heads[separator][0]))
    # Spaces divide cells in edge lists and numeric dumps, but not in a list of names.
    rows = [[cell for cell in row if cell] for row in _content(_head(start, " "))]
    numeric = all(looks_like_value(cell) == "number" for row in rows[1:] for cell in row)
    if _agreement(rows) > 0.9 and (numeric or suffix not in (".csv", ".tsv", ".log")):
        return " "
    lines = ["".join(row) for row in heads[","]]
    if suffix == ".log" or (len(lines) > 1 and all(re.search(r"\S(  +|::|[~^])\S", line) for line in lines)):
        raise InputError(
            f"{origin} has no usual separator that splits its lines alike, as in a free-form log or columns "
            "aligned by spaces. Name the separator (--separator), or convert it to CSV."
        )
    return _NO_SEPARATOR if lines else ","


def _quoting(text: bytes, start: str, separator: str) -> dict[str, str]:
    """Options for the csv module, if the text has single quotes or backslash escapes."""
    mark, lines = re.escape(separator), start[:_SNIFF_CHARS].splitlines(keepends=True)[:_HEAD_ROWS]
    single = sum(bool(re.search(rf"(^|{mark} ?)'[^']*'({mark}|\s*$)", line)) for line in lines)
    escapes = re.finditer(rf"""\\["'{mark}].*\n?""".encode(), text if b"\\" in text else b"")
    escaped = b"".join(text[text.rfind(b"\n", 0, at.start()) + 1 : at.end()] for at in islice(escapes, 20))
    sample = "".join(lines[:-1] or lines) + escaped[:_SNIFF_CHARS].decode(errors="ignore")
    with suppress(csv.Error):  # a path may end in a backslash, and a cell may be a quotation
        rows = csv.reader(io.StringIO(sample, newline=""), delimiter=separator, strict=True)
        if not (single or escaped) or (
            2 * single < len(lines) and len({len(row) for row in rows if row}) == 1
        ):
            return {}
    import clevercsv  # takes a tenth of a second

    sample = re.sub(r"\b'\b", "", sample)  # it would take an apostrophe in a title for a quote
    found = clevercsv.Detector().detect(sample, delimiters=[separator], method="consistency")
    marks = {"quotechar": "'" if single else None, "escapechar": "\\" if escaped else None}
    return {name: mark for name, mark in marks.items() if found and mark and getattr(found, name) == mark}


def _content(rows: list[list[str]]) -> list[list[str]]:
    filled = [row for row in rows if "".join(row).strip(_SEPARATORS + " ")]
    return [row for row in filled if not row[0].startswith(("#", "%", "```"))] or filled


def _agreement(rows: list[list[str]]) -> float:
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths.values()) / len(rows) if widths else 0.0


def _split(origin: str, text: bytes, dialect: Any, head: list[list[str]]) -> tuple[pl.DataFrame, pl.Series]:
    """The grid, and the number of cells in each of its rows."""
    widest = max([1, *map(len, head)])
    width = Counter(len(row) for row in head if row).most_common(1)[0][0] if any(head) else 1
    # Titles and comments make a few rows irregular. The rest need not wait on their account.
    irregular = max((place + 1 for place, row in enumerate(head) if len(row) != width), default=0)
    breaks = sum(len(_LINE_END.findall(cell.encode())) for row in head[:irregular] for cell in row)
    ends = [0, *(end.end() for end in islice(_LINE_END.finditer(text), irregular + breaks))]
    plain = len(dialect) == 1 and len(ends) > irregular + breaks
    rest = _split_regular(text[ends[-1] :], dialect["delimiter"], width) if plain else None
    top, lengths = _split_irregular(origin, text if rest is None else text[: ends[-1]], dialect, widest)
    grid = top if rest is None else pl.concat([top, rest], how="diagonal")
    return grid, lengths.extend_constant(width, len(grid) - len(top))


def _split_regular(text: bytes, separator: str, width: int) -> pl.DataFrame | None:
    """Split with Polars. None if the text needs the slower, more tolerant parser."""
    mark, quotes = separator.encode(), b'"' in text
    padding = [b"  ", b"\n "] if separator == " " else [mark + b' "', b'\n "'] if quotes else []
    if text.startswith(b" ") or any(form in text for form in padding) or re.search(rb"\r(?!\n)", text):
        return None
    try:
        schema = {str(place): pl.String for place in range(width)}
        grid = pl.read_csv(text, has_header=False, separator=separator, schema=schema)
    except (pl.exceptions.PolarsError, OSError):
        return None
    # Polars pads short rows silently. They show in the count of separators, which only blank lines may lack.
    blank = grid.select((pl.nth(0).str.strip_chars().fill_null("") == "") & pl.nth(-1).is_null()).to_series()
    found = text.count(mark)
    if quotes:
        found -= sum(grid.select(pl.all().str.count_matches(separator, literal=True).sum()).row(0))
    return grid if found >= (len(grid) - blank.sum()) * (width - 1) else None


def _split_irregular(origin: str, text: bytes, dialect: Any, width: int) -> tuple[pl.DataFrame, pl.Series]:
    schema = {str(place): pl.String for place in range(width)}
    records, batches = _records(origin, text, dialect), [pl.DataFrame(schema=schema)]
    lengths: list[int] = []
    while rows := list(islice(records, _BATCH_CELLS // width)):
        for row in rows:
            lengths.append(len(row))
            if len(row) > width and "".join(row[width:]).strip():
                raise uneven_row(origin, len(lengths), len(row), width)
            row[width:] = [""] * (width - len(row))
        batches.append(pl.DataFrame(dict(zip(schema, zip(*rows, strict=True), strict=True)), schema=schema))
    return pl.concat(batches), pl.Series(lengths, dtype=pl.UInt32)


def _records(origin: str, text: bytes, dialect: Any) -> Iterator[list[str]]:
    latest = ""

    def lines() -> Iterator[str]:
        nonlocal latest
        for latest in io.TextIOWrapper(io.BytesIO(text), "utf-8", newline=""):  # noqa: UP028
            yield latest

    reader = csv.reader(lines(), skipinitialspace=True, strict=True, **dialect)
    while True:
        line = reader.line_num + 1
        try:
            yield next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if "field limit" in str(error):
                raise limits.cell_too_large(f"{origin}, line {line:,},") from None
            if reader.line_num > line or latest.count(reader.dialect.quotechar or '"') % 2:
                raise InputError(
                    f"{origin}, line {line:,}, opens a quote that is not closed. "
                    'Close it, and write a quote inside a quoted cell twice ("").'
                ) from None
            yield _loosely_quoted(latest, reader.dialect.delimiter, reader.dialect.quotechar or '"')


def _loosely_quoted(line: str, separator: str, quote: str) -> list[str]:
    """Cells such as `"Jaws" (1975)` and `"a "b" c"`, from which the csv module would drop quotes."""
    mark = re.escape(separator)
    inside = rf"(?:[^{quote}]|{quote}{quote})*+|[^{mark}]*"
    cell = rf" *(?:{quote}({inside}){quote} *|([^{mark}]*)){mark}"
    cells = re.findall(cell, line.rstrip("\r\n") + separator)
    return [quoted.replace(2 * quote, quote) or bare for quoted, bare in cells]


def _unguarded(cells: pl.Series) -> pl.Series:
    """Undo the two ways of making a spreadsheet keep text: ="007", and an apostrophe before a formula."""
    if not cells.str.contains("^['=]").any():
        return cells
    return cells.str.replace(f"""^="([^"]+)"$|^'({FORMULA})""", "${1}${2}")
