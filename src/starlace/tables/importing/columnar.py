"""Parquet and Arrow: one file, or a folder of parts."""

import io
import json
import re
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote

import numpy as np
import polars as pl
import pyarrow as pa
from pyarrow import feather, parquet

from starlace.errors import InputError
from starlace.tables import limits
from starlace.tables.columns import quoted
from starlace.tables.text import distinct_names

_DAMAGE = (pa.ArrowException, pl.exceptions.PolarsError, pl.exceptions.PanicException)
_FRAME_STARTS = [0x184D2204, 0xFD2FB528]  # of LZ4 and Zstandard
_UNNAMED = re.compile(r"__(index_level_\d+|null_dask_index)__")

Stored = tuple[pl.DataFrame, tuple[str, ...]]  # the columns, and the names of those that were a pandas index


def read_columnar(origin: str, file: BinaryIO) -> Stored:
    try:
        frame, metadata = _read(origin, file)
        index = []
        for level in json.loads((metadata or {}).get(b"pandas", "{}")).get("index_columns", []):
            if isinstance(level, dict):  # evenly spaced numbers are stored as a range
                numbers = range(level["start"], level["stop"], level["step"])
                if level["name"] and str(level["name"]) not in frame and len(numbers) == len(frame):
                    index.append(pl.Series(str(level["name"]), numbers))
            elif level in frame:
                index.append(frame.drop_in_place(level))
    except InputError:
        raise
    except (OSError, ValueError, *_DAMAGE) as error:
        raise InputError(f"{origin} is damaged or is not Parquet or Arrow ({quoted(error)}).") from None
    named = [level for level in index if not _UNNAMED.fullmatch(level.name)]
    return pl.DataFrame([c.ext.storage() for c in (*named, *frame)]), tuple(level.name for level in named)


def _read(origin: str, file: BinaryIO) -> tuple[pl.DataFrame, dict[bytes, bytes] | None]:
    start, size = file.read(4), file.seek(0, io.SEEK_END)
    file.seek(0)
    if start == b"PAR1":
        footer = parquet.read_metadata(file)
        groups = map(footer.row_group, range(footer.num_row_groups))
        chunks = [group.column(number) for group in groups for number in range(group.num_columns)]
        unpacked = sum(max(chunk.total_uncompressed_size, 8 * chunk.num_values) for chunk in chunks)
        limits.check_unpacked(origin, size, unpacked, columnar=True)
        limits.check_shape(origin, footer.num_rows, footer.num_columns)
        file.seek(0)
        if all(chunk.physical_type != "INT96" for chunk in chunks):
            return pl.read_parquet(file), footer.metadata
        # Spark's dates run to the year 9999, which Polars' nanoseconds do not reach.
        table = parquet.ParquetFile(file, coerce_int96_timestamp_unit="us").read()
    else:
        limits.check_unpacked(origin, size, _unpacked_buffers(file), columnar=True)
        table = pa.ipc.open_stream(file).read_all() if start == b"\xff" * 4 else feather.read_table(file)
        limits.check_shape(origin, table.num_rows, table.num_columns)
        table.validate(full=True)  # Arrow's readers trust the offsets in a file
    return pl.DataFrame(table.rename_columns(distinct_names(table.column_names))), table.schema.metadata


def _unpacked_buffers(file: BinaryIO) -> int:
    """Arrow puts a compressed buffer's true size in the 8 bytes before it, and its reader has no limit."""
    total, last = 0, b""
    while block := file.read(1 << 24):
        words = np.frombuffer(last + block[: len(block) // 8 * 8], "<i8")
        sizes = words[:-1][np.isin(words[1:] & 0xFFFFFFFF, _FRAME_STARTS)]
        total += int(sizes[(sizes > 0) & (sizes < 1 << 40)].sum())  # the others are data that looks so
        last = block[-8:]
    file.seek(0)
    return total


def read_parts(folder: Path) -> Stored:
    """A folder as Spark, Dask or Hive write it. Subfolders such as `year=2024` become columns."""
    if any((folder / log).exists() for log in ("_delta_log", ".hoodie")):  # their parts include deleted rows
        raise InputError(f"{folder} is a Delta or Hudi table. Read it with that library, and pass the frame.")
    paths = [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]
    paths = [path for path in paths if not any(re.fullmatch(r"[._][^=]*", name) for name in path.parts)]
    if not paths:
        raise InputError(f"{folder} is a folder without Parquet or Arrow files. Name one file.")
    frames: list[pl.DataFrame] = []
    for path in sorted(paths, key=lambda path: re.sub(r"\d+", lambda run: run[0].zfill(20), str(path))):
        with (folder / path).open("rb") as file:
            frame, index = read_columnar(f"{folder} is a folder of parts, but {path}", file)
        for name, parted, value in (unquote(name).partition("=") for name in path.parent.parts):
            if parted and name not in frame:
                frame = frame.with_columns(
                    pl.lit(value).replace("__HIVE_DEFAULT_PARTITION__", None).alias(name)
                )
        frames.append(frame)
        if not (
            frame.schema.keys() <= frames[0].schema.keys() or frame.schema.keys() >= frames[0].schema.keys()
        ):
            raise InputError(f"{folder / path} has other columns than the first part. Name one file.")
    try:
        return pl.concat(frames, how="diagonal_relaxed"), index
    except pl.exceptions.PolarsError as error:
        raise InputError(f"The parts of {folder} differ in their types ({quoted(error)}).") from None
