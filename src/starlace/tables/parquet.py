"""Parquet files, measured by their footer before they are unpacked."""

import io
from typing import Any, BinaryIO

import polars as pl

from starlace.errors import InputError
from starlace.tables import limits
from starlace.tables.cells import quoted

MAGIC = b"PAR1"

# Field numbers in the format's parquet.thrift.
_ROWS, _ROW_GROUPS = 3, 4  # of FileMetaData
_CHUNKS = 1  # of RowGroup
_METADATA = 3  # of ColumnChunk
_VALUES, _UNPACKED = 5, 6  # of ColumnMetaData


def read_parquet(origin: str, file: BinaryIO) -> pl.DataFrame:
    damaged = f"{origin} is damaged or is not Parquet"
    try:
        rows, unpacked = _measure(file)
    except (OSError, ValueError, LookupError, TypeError, OverflowError, RecursionError):
        raise InputError(f"{damaged}. Write it again.") from None
    limits.check_parquet(origin, file.seek(0, io.SEEK_END), unpacked)
    try:
        file.seek(0)
        scan = pl.scan_parquet(file)
        limits.check_shape(origin, rows, len(scan.collect_schema()))
        return scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"{damaged} ({quoted(error)}). Write it again.") from None


def _measure(file: BinaryIO) -> tuple[int, int]:
    """The number of rows, and about how many bytes they take in memory. Polars does not tell the second."""
    file.seek(-8, io.SEEK_END)
    size = int.from_bytes(file.read(4), "little")
    file.seek(-8 - size, io.SEEK_END)
    footer = _struct(io.BytesIO(file.read(size)))
    chunks = [chunk[_METADATA] for group in footer.get(_ROW_GROUPS, []) for chunk in group[_CHUNKS]]
    return footer[_ROWS], sum(max(chunk[_UNPACKED], 8 * chunk[_VALUES]) for chunk in chunks)


def _struct(stream: BinaryIO) -> dict[int, Any]:
    """A record in Thrift's compact protocol, by field number. Only integers, lists and records are kept."""
    fields, number = {}, 0
    while tag := stream.read(1)[0]:
        number = number + (tag >> 4) if tag >> 4 else _integer(stream)
        if tag & 15 > 2:  # types 1 and 2 are true and false, with no more bytes
            fields[number] = _value(stream, tag & 15)
    return fields


def _value(stream: BinaryIO, form: int) -> Any:
    if form in (4, 5, 6):
        return _integer(stream)
    if form == 12:
        return _struct(stream)
    if form in (9, 10):
        tag = stream.read(1)[0]
        return [_value(stream, tag & 15) for _ in range(tag >> 4 if tag >> 4 < 15 else _unsigned(stream))]
    size = (
        _unsigned(stream) if form == 8 else {1: 1, 2: 1, 3: 1, 7: 8}[form]
    )  # text; booleans, a byte, a double
    if len(stream.read(size)) < size:
        raise ValueError("the footer is cut short")
    return None


def _unsigned(stream: BinaryIO) -> int:
    value = 0
    for shift in range(0, 70, 7):
        byte = stream.read(1)[0]
        value |= (byte & 127) << shift
        if byte < 128:
            return value
    raise ValueError("an integer is too long")


def _integer(stream: BinaryIO) -> int:
    value = _unsigned(stream)
    return (value >> 1) ^ -(value & 1)
