"""The work files of a build. A piece is one block of the source with its rows sorted by region.

So a shard is made from one slice of each piece. A piece also lists a hash of each id, in order, so that a
task can look for repeated ids in one slice of the hashes.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import xxhash

from starlace.cluster.sources import Block
from starlace.errors import InputError
from starlace.storage.arrays import read_arrays, write_arrays

_KIND = "piece"
_VERSION = 1
_MIX = np.uint64(0x9E3779B97F4A7C15)  # odd, so different integers keep different hashes


def digest(block: Block) -> str:
    hashed = xxhash.xxh3_128(f"{block.vectors.dtype} {block.vectors.shape} {block.ids.dtype}".encode())
    hashed.update(block.vectors.data)
    hashed.update(_hashes(block.ids).data)
    return hashed.hexdigest()


def write_piece(path: Path, block: Block, regions: np.ndarray, count: int) -> None:
    order = np.argsort(regions, kind="stable")
    ids = block.ids[order]
    hashes = _hashes(ids)
    hashed_rows = np.argsort(hashes)
    arrays = {"vectors": block.vectors[order], "rows": order, "sizes": np.bincount(regions, minlength=count)}
    arrays |= {"hashes": hashes[hashed_rows], "hashed_rows": hashed_rows}
    if ids.dtype == object:
        encoded = [*_encoded(ids)]
        arrays["id_text"] = np.frombuffer(b"".join(encoded), np.uint8)
        arrays["id_starts"] = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    else:
        arrays["ids"] = ids
    write_arrays(path, _KIND, _VERSION, arrays, {})


def region_sizes(path: Path, verify: bool) -> np.ndarray:
    return _mapped(path, verify)["sizes"].copy()


def gather(paths: Sequence[Path], starts: np.ndarray, stops: np.ndarray, width: int, dtype: str) -> Block:
    """A slice of each piece, as vectors of this width and type."""
    vectors = np.empty(((stops - starts).sum(), width), dtype)
    ids, done = [], 0
    for piece in np.flatnonzero(starts < stops).tolist():
        arrays, start, stop = _mapped(paths[piece]), starts[piece], stops[piece]
        vectors[done : done + stop - start] = arrays["vectors"][start:stop]
        ids.append(_ids(arrays, start, stop))
        done += stop - start
    return Block(vectors, np.concatenate(ids))


def check_ids(paths: Sequence[Path], firsts: np.ndarray, share: int, shares: int) -> None:
    """Refuse a repeat among the ids whose hashes fall in one share. `firsts` are the pieces' first rows."""
    low, high = np.uint64((share << 64) // shares), np.uint64((share + 1 << 64) // shares - 1)

    def between(arrays: dict[str, np.ndarray], low: np.uint64, high: np.uint64) -> slice:
        return slice(arrays["hashes"].searchsorted(low), arrays["hashes"].searchsorted(high, "right"))

    hashes = np.concatenate(
        [arrays["hashes"][between(arrays, low, high)].copy() for arrays in map(_mapped, paths)]
    )
    hashes.sort()
    for repeated in np.unique(hashes[1:][hashes[1:] == hashes[:-1]]):  # different texts may share a hash
        seen: dict[object, int] = {}
        for arrays, first in zip(map(_mapped, paths), firsts, strict=True):
            places = arrays["hashed_rows"][between(arrays, repeated, repeated)]
            for place in places[np.argsort(arrays["rows"][places])]:
                key, row = _ids(arrays, place, place + 1).item(), int(first + arrays["rows"][place])
                if seen.setdefault(key, row) != row:
                    raise InputError(
                        f"Row {row} of the source repeats the id {key!r} of row {seen[key]}. Ids must differ."
                    )


def _mapped(path: Path, verify: bool = False) -> dict[str, np.ndarray]:
    return read_arrays(path, _KIND, _VERSION, mmap=True, verify=verify).arrays


def _ids(arrays: dict[str, np.ndarray], start: int, stop: int) -> np.ndarray:
    if "ids" in arrays:
        return arrays["ids"][start:stop].copy()
    starts = arrays["id_starts"][start : stop + 1]
    text, spans = arrays["id_text"][starts[0] : starts[-1]].tobytes(), pairwise((starts - starts[0]).tolist())
    return np.array([text[first:last].decode(errors="surrogatepass") for first, last in spans], object)


def _hashes(ids: np.ndarray) -> np.ndarray:
    if ids.dtype == object:
        return np.fromiter(map(xxhash.xxh3_64_intdigest, _encoded(ids)), np.uint64, len(ids))
    return ids.view(np.uint64) * _MIX


def _encoded(ids: Iterable[str]) -> Iterator[bytes]:
    return (key.encode(errors="surrogatepass") for key in ids)
