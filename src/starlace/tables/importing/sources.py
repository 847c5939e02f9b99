"""Which reader a file or frame goes to."""

import io
import os
import re
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import polars as pl

from starlace.errors import InputError
from starlace.tables import is_frame
from starlace.tables.frames import as_frame, check_cells, plain_columns
from starlace.tables.importing.cells import Cells
from starlace.tables.importing.parquet import MAGIC, read_parquet
from starlace.tables.values.vectors import VECTOR_SUFFIXES, read_vector_file

_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_RECORDS = re.compile(rb'\s*(\[\s*)?\{\s*"')
_ARFF = re.compile(rb"(\s*+%[^\r\n]*+)*+\s*@relation\s", re.IGNORECASE)


class FileOptions(NamedTuple):
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    header: bool | None = None


def read_cells(source: Any, options: FileOptions) -> Cells:
    if is_frame(source):
        origin, cells = "The table", _stored("The table", as_frame(source))
    elif isinstance(source, str | os.PathLike):
        origin, cells = os.fspath(source), _read_file(Path(source), options)
    else:
        raise InputError(f"Expected a path, or a pandas or Polars frame; got {type(source).__name__}.")
    check_cells(origin, cells.frame)
    return cells


def unreadable(path: Path, error: OSError) -> InputError:
    return InputError(f"Cannot read {path}: {error.strerror or error}.")


def _read_file(path: Path, options: FileOptions) -> Cells:
    try:
        if path.suffix.lower() in VECTOR_SUFFIXES:
            vectors = np.ascontiguousarray(read_vector_file(path), np.float32)
            return Cells(pl.Series("vector", vectors).to_frame())
        with path.open("rb") as file:
            if path.suffix.lower() == ".parquet":  # straight from the disk, since embeddings can be large
                return _stored(str(path), read_parquet(str(path), file))
            return _read_content(path, file, options)
    except OSError as error:
        raise unreadable(path, error) from None


def _read_content(path: Path, file: BinaryIO, options: FileOptions) -> Cells:
    """Go by the content, since names mislead: many an .xls is text, and many a .csv has tabs."""
    # Imported here, since frames need none of the file formats.
    from starlace.tables.importing import arff, delimited, records, unpack

    origin = str(path)
    data = unpack.unpacked(origin, file.read())
    suffixes = [suffix for suffix in map(str.lower, path.suffixes) if suffix not in unpack.PACKED_SUFFIXES]
    suffix = suffixes[-1] if suffixes else ""
    if not data:
        raise InputError(f"{origin} is empty.")
    if data[:4] == data[-4:] == MAGIC:
        return _stored(origin, read_parquet(origin, io.BytesIO(data)))
    if data.startswith(_WORKBOOK):
        from starlace.tables.importing.excel import read_excel

        return read_excel(origin, data, options.sheet, options.header)
    data, notes = unpack.as_utf8(origin, data, options.encoding)
    if suffix == ".arff" or _ARFF.match(data):
        cells = arff.read_arff(origin, data)
    elif suffix in (".json", ".jsonl", ".ndjson") or _RECORDS.match(data):
        cells = records.read_records(origin, data)
    elif re.match(rb"\s*<(!doctype|html|\?xml|table)", data, re.IGNORECASE):
        raise InputError(f"{origin} is a web page or XML, not a table. Export it as CSV or .xlsx.")
    else:
        cells = delimited.read_delimited(origin, data, suffix, options.separator, options.header)
    return cells._replace(notes=notes + cells.notes)


def _stored(origin: str, frame: pl.DataFrame) -> Cells:
    """Columns that come with types. Every row is kept."""
    frame, declared = plain_columns(origin, frame)
    return Cells(frame, declared=declared)
