"""Which reader a file or frame goes to."""

import io
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from starlace.errors import InputError
from starlace.tables import is_frame
from starlace.tables.frames import as_frame, check_cells, plain_columns
from starlace.tables.importing.cells import Cells
from starlace.tables.values.vectors import VECTOR_SUFFIXES, read_vector_file

_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_COLUMNAR = re.compile(rb"PAR1[\x00-\x08\x15\x19]|ARROW1\0|FEA1\0|\xff{4}")
_REMOTE = re.compile(r"[a-z][a-z0-9+.-]+:[/\\]", re.IGNORECASE)  # a Path keeps one of the two slashes
_OTHER_TEXT = {
    "a web page or XML": rb"\s*<(!doctype|!--|\?xml|html|table|\w[^<>,;\t]*>\s*<\w)",
    "an SQL dump": rb"(\s*+(--|/\*)[^\n]*+)*+\s*(create table|insert into|drop table|pragma|set \S+ ?=)\s.*;",
    "YAML": rb"(---\s+)?(\w+:\s*\n\s*)?- \w+: ",
    "in LIBSVM's format": rb"[-+.\d]+( \w+:[-+.\de]+)+ *\r?\n",
    "a web server's log": rb'\S+ \S+ \S+ \[\d\d/\w+/\d{4}:[^]\n]+\] "|#Software: .*?\n#Fields: ',
    "a log of key=value pairs": rb"(\w+=[^\s,;]+ ){2}\w+=",
    "an RTF document": rb"\{\\rtf",
    "a graph": rb"%%MatrixMarket|\*vertices\s|(creator[^\n]*)?\s*(di)?graph\s+(\w+\s+)?[\[{]",
}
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
    if _REMOTE.match(str(path)):
        return InputError(f"{path} is a remote address. Only local files are read, so download it first.")
    return InputError(f"Cannot read {path}: {error.strerror or error}.")


def _read_file(path: Path, options: FileOptions) -> Cells:
    try:
        if path.is_dir():
            from starlace.tables.importing.columnar import read_parts

            return _stored(str(path), *read_parts(path))
        if path.suffix.lower() in VECTOR_SUFFIXES:
            vectors = np.ascontiguousarray(read_vector_file(path), np.float32)
            return Cells(pl.Series("vector", vectors).to_frame())
        with path.open("rb") as file:
            return _read_content(path, file, options)
    except OSError as error:
        raise unreadable(path, error) from None


def _read_content(path: Path, file: io.BufferedReader, options: FileOptions) -> Cells:
    """Go by the content, since names mislead: many an .xls is text, and many a .csv has tabs."""
    # Imported here, since frames need none of the file formats.
    from starlace.tables.importing import arff, delimited, records, unpack, zeek

    origin = str(path)
    direct = file.seekable() and _COLUMNAR.match(file.peek(8))  # not held twice: embeddings can be large
    data = b"" if direct else unpack.unpacked(origin, file.read())
    suffixes = [suffix for suffix in map(str.lower, path.suffixes) if suffix not in unpack.PACKED_SUFFIXES]
    suffix = suffixes[-1] if suffixes else ""
    if direct or _COLUMNAR.match(data) or suffix == ".parquet":
        from starlace.tables.importing.columnar import read_columnar

        return _stored(origin, *read_columnar(origin, file if direct else io.BytesIO(data)))
    if data.startswith(_WORKBOOK):
        from starlace.tables.importing.excel import read_excel

        return read_excel(origin, data, options.sheet, options.header)
    data = unpack.as_utf8(origin, data, options.encoding)
    if data.startswith(b"#separator "):
        return zeek.read_zeek(origin, data)
    if suffix == ".arff" or _ARFF.match(data):
        return arff.read_arff(origin, data)
    if suffix in (".json", ".jsonl", ".ndjson") or _RECORDS.match(data):
        return records.read_records(origin, data)
    if suffix in (".yaml", ".yml", ".toml", ".ini", ".sql") and not options.separator:
        raise unpack.other_format(origin, suffix[1:].upper())
    for name, start in _OTHER_TEXT.items():
        if not options.separator and re.match(start, data[:10_000], re.IGNORECASE | re.DOTALL):
            raise unpack.other_format(origin, name)
    return delimited.read_delimited(origin, data, suffix, options.separator, options.header)


def _stored(origin: str, frame: pl.DataFrame, index: tuple[str, ...] = ()) -> Cells:
    """Columns that come with types. Every row is kept."""
    frame, declared = plain_columns(origin, frame)
    return Cells(frame, declared=declared, has_types=True, index_columns=index)
