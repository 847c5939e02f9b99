"""A shard on a worker, and the merging of shards' answers."""

import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from starlace.cluster.folder import ShardFile, check_file
from starlace.neighbors import Index

_MEMORY = 1.25  # times the file's size, with scratch space
_TEXT_ID = 150  # bytes of a string, and of its place in a table


class Shard:
    """A shard file and, once it has been needed, its index.

    It pickles as no more than the file's name. So when Dask moves it to another worker, or spills it from a
    full one, no vectors are copied, and its next search reads the file.
    """

    def __init__(self, folder: Path, file: ShardFile, text_ids: bool) -> None:
        self._folder, self._file, self._text_ids = folder, file, text_ids
        self._index: Index | None = None
        self._loading = threading.Lock()

    @property
    def index(self) -> Index:
        with self._loading:
            if self._index is None:
                check_file(self._folder, self._file)
                self._index = Index.load(self._folder / self._file.name)
            return self._index

    def __reduce__(self) -> Any:
        return Shard, (self._folder, self._file, self._text_ids)

    def __sizeof__(self) -> int:
        return int(_MEMORY * self._file.size) + _TEXT_ID * self._file.rows * self._text_ids


class Answer(NamedTuple):
    """What one shard found for some of a batch of queries."""

    queries: np.ndarray  # their numbers in the batch
    ids: np.ndarray
    distances: np.ndarray


def open_shard(folder: Path, file: ShardFile, text_ids: bool, preload: bool) -> Shard:
    shard = Shard(folder, file, text_ids)
    if preload:
        _ = shard.index
    return shard


def search_shard(shard: Shard, asked: tuple[np.ndarray, np.ndarray], **options: Any) -> Answer:
    """`asked` holds the queries' numbers and vectors. The options are those of `Index.search`."""
    return Answer(asked[0], *shard.index.search(asked[1], **options))


def merge(answers: Iterable[Answer], count: int, k: int, dtype: Any) -> tuple[np.ndarray, np.ndarray]:
    """The ids and distances of the `k` best for each of `count` queries, filled up with infinite distances.

    A tie goes to the lower integer id, or to the text id of the earlier answer.
    """
    ids, distances = np.zeros((count, k), dtype), np.full((count, k), np.inf, np.float32)
    for queries, new_ids, new_distances in answers:
        keys, lengths = np.hstack([ids[queries], new_ids]), np.hstack([distances[queries], new_distances])
        best = np.lexsort([lengths] if keys.dtype == object else [keys, lengths])[:, :k]
        ids[queries] = np.take_along_axis(keys, best, axis=1)
        distances[queries] = np.take_along_axis(lengths, best, axis=1)
    return ids, distances
