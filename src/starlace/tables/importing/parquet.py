"""Parquet files, measured by their footer before they are unpacked."""

import io
from typing import BinaryIO

import polars as pl

from starlace.errors import InputError
from starlace.tables import limits
from starlace.tables.text import quoted

MAGIC = b"PAR1"


def read_parquet(origin: str, file: BinaryIO) -> pl.DataFrame:
    damaged = f"{origin} is damaged or is not Parquet"
    try:
        rows, unpacked = _measure(file)
    except (OSError, ValueError, NotImplementedError):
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
    from pyarrow import parquet

    footer = parquet.read_metadata(file)
    groups = map(footer.row_group, range(footer.num_row_groups))
    chunks = (group.column(number) for group in groups for number in range(group.num_columns))
    return footer.num_rows, sum(max(chunk.total_uncompressed_size, 8 * chunk.num_values) for chunk in chunks)
