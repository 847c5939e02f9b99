"""A file's bytes, decompressed within the limits, and bytes as text."""

import bz2
import gzip
import io
import lzma
import math
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, Any

from charset_normalizer import from_bytes

from starlace.errors import InputError
from starlace.tables import limits

PACKED_SUFFIXES = (".gz", ".bz2", ".xz", ".zip")
DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)

_OPENERS: dict[tuple[bytes, ...], Any] = {
    (b"\x1f\x8b",): gzip.open,
    tuple(b"BZh%d1AY&SY" % level for level in range(1, 10)): bz2.open,
    (b"\xfd7zXZ",): lzma.open,
}
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_BLOCK = 1 << 22


def unpacked(origin: str, data: bytes) -> bytes:
    """The content of a gzip, bzip2 or xz file, or of a zip archive of one file. Other data is unchanged."""
    try:
        for magic, opener in _OPENERS.items():
            if data.startswith(magic):
                return b"".join(blocks(origin, opener(io.BytesIO(data)), len(data)))
        if data.startswith(b"PK\x03\x04"):
            archive = zipfile.ZipFile(io.BytesIO(data))
            files = [
                name for name in archive.namelist() if not name.startswith("__MACOSX") and name[-1] != "/"
            ]
            if len(files) == 1:
                return b"".join(blocks(origin, archive.open(files[0]), len(data)))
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


def as_utf8(origin: str, data: bytes, encoding: str | None) -> tuple[bytes, tuple[str, ...]]:
    """Text in UTF-8 without a byte-order mark, and a note if its encoding was a guess."""
    # The library's scores suit prose: on a price list they prefer "Â£5" to "£5". A one-byte probe turns them
    # off, which leaves the first of these encodings that decodes the whole file.
    match = from_bytes(
        data,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=[encoding] if encoding else _ENCODINGS,
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise InputError(
            f"{origin} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. "
            "Save it as UTF-8, or name its encoding (--encoding)."
        )
    guessed = match.encoding == "cp1252" and not encoding
    note = f"{origin} is not UTF-8 and was read as Windows-1252. If letters look wrong, give --encoding."
    return str(match).removeprefix("\ufeff").encode(), (note,) if guessed else ()
