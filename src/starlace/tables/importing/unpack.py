"""A file's bytes, decompressed within the limits, and bytes as text."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, Any

from starlace.errors import InputError
from starlace.tables import limits

PACKED_SUFFIXES = (".gz", ".bz2", ".xz", ".zip")
DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)

_OPENERS: dict[tuple[bytes, ...], Any] = {
    (b"\x1f\x8b",): gzip.open,
    tuple(b"BZh%d1AY&SY" % level for level in range(1, 10)): bz2.open,
    (b"\xfd7zXZ",): lzma.open,
}
_MARKS: dict[str, Any] = {
    "utf-8-sig": b"\xef\xbb\xbf",
    "utf-32": (b"\xff\xfe\0\0", b"\0\0\xfe\xff"),
    "utf-16": (b"\xff\xfe", b"\xfe\xff"),
}
_OTHER_FORMATS = {
    "a PDF document": rb"%PDF-",
    "a database (SQLite, DuckDB or Access)": rb"SQLite format 3|.{8}DUCK.\0|.{4}Standard (Jet|ACE) DB",
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP|BM....\0\0",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "an HDF5, MATLAB, Avro or ORC file": rb"\x89HDF|MATLAB \d\.\d MAT|Obj\x01|ORC[\0-\x08\x11]",
    "an R, SPSS, Stata or SAS file": rb"(RDX\d\n)?X\n\0|\$FL[23]@|<stata_dta>|\0{12}\xc2\xea",
    "a packet capture": rb"\xd4\xc3\xb2\xa1|\xa1\xb2\xc3\xd4|\n\r\r\n....M<",
    "a tar, 7z, RAR or Zstandard archive": rb".{257}ustar[\0 ]|7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd",
}
_BLOCK = 1 << 22


def unpacked(origin: str, data: bytes, most: int = -1) -> bytes:
    """The content of a gzip, bzip2 or xz file, or of a zip archive of one file. Other data is unchanged.

    With `most`, only so many bytes are unpacked.
    """

    def read(stream: IO[bytes]) -> bytes:
        with stream:
            return stream.read(most) if most >= 0 else b"".join(blocks(origin, stream, len(data)))

    try:
        for magic, opener in _OPENERS.items():
            if data.startswith(magic):
                return read(opener(io.BytesIO(data)))
        if data.startswith(b"PK\x03\x04"):
            archive = zipfile.ZipFile(io.BytesIO(data))
            files = [
                name for name in archive.namelist() if not name.startswith("__MACOSX") and name[-1] != "/"
            ]
            if len(files) == 1:
                return read(archive.open(files[0]))
    except DAMAGE as error:
        raise InputError(f"{origin} cannot be unpacked ({error}). Copy or download it again.") from None
    return data


def blocks(origin: str, stream: IO[bytes], packed: int) -> Iterator[bytes]:
    """Read a decompressing stream, stopping as soon as it passes the limit."""
    size = 0
    with stream:
        while block := stream.read(_BLOCK):
            size += len(block)
            limits.check_unpacked(origin, packed, size)
            yield block


def as_utf8(origin: str, data: bytes, encoding: str | None) -> bytes:
    """Text in UTF-8 without a byte-order mark."""
    for name, start in _OTHER_FORMATS.items():
        if re.match(start, data, re.DOTALL):
            raise other_format(origin, name)
    encoding = next((name for name, mark in _MARKS.items() if data.startswith(mark)), encoding or "utf-8")
    try:
        return data if encoding == "utf-8" and data.isascii() else data.decode(encoding).encode()
    except LookupError:
        raise InputError(f"{encoding!r} is not an encoding. Give --encoding a name such as cp1252.") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        what = " is a binary file, or" if b"\0" in data[:4096] else f", line {line:,},"
        raise InputError(
            f"{origin}{what} is not text in {encoding.removesuffix('-sig')}. "
            "Save it as UTF-8 text, or name its encoding, as in --encoding cp1252."
        ) from None


def other_format(origin: str, name: str) -> InputError:
    return InputError(f"{origin} is {name}, which is not read as a table. Export it as CSV or Parquet.")
