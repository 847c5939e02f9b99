"""The public face of nearest-neighbour search."""

import math
import os
import threading
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from starlace.errors import DamagedFileError, InputError, NewerFormatError
from starlace.kernels.pool import thread_count
from starlace.neighbors import files
from starlace.neighbors.build import calibrated
from starlace.neighbors.contents import Contents
from starlace.neighbors.inputs import Intake, first_vectors
from starlace.neighbors.options import checked_options, checked_recall, whole_number
from starlace.neighbors.probes import sample_of_queries, without_self
from starlace.neighbors.rows import Rows, read_ids
from starlace.neighbors.single import shortcut
from starlace.storage.arrays import read_arrays, write_arrays
from starlace.storage.atomic import StrPath, local_path

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

_SHORTCUTS = 256
_FIRST_RADIUS_K = 32
_RADIUS_ANSWERS = 1 << 22  # candidate answers held at a time


class Index:
    """Finds the rows nearest to a query. Make one with `Index.build` or `Index.load`.

    Any number of threads may search it, also while another adds or removes rows.

    Examples:
        >>> index = Index.build([[0, 0], [3, 4], [9, 9]], ids=["a", "b", "c"])
        >>> ids, distances = index.search([0, 4], k=2)
        >>> ids.tolist(), distances.tolist()
        (['b', 'a'], [3.0, 4.0])
    """

    def __init__(self, intake: Intake, contents: Contents) -> None:
        self._intake, self._contents = intake, contents
        self._writing = threading.Lock()

    @classmethod
    def build(
        cls,
        vectors: Any,
        metric: str = "l2",
        ids: Any = None,
        threads: int | None = None,
        seed: int = 0,
        *,
        path: StrPath | None = None,
        candidates: int | None = None,
        degree: int | None = None,
        navigating: int = 64,
        angle: float = 60.0,
    ) -> Self:
        """Index the rows of an array or of a data frame.

        Args:
            vectors: A 2-D array, which is copied: bytes and float16 as they are, and other numbers as
                float32. Or a pandas or Polars frame, which is encoded.
            metric: "l2", "cosine" or "ip" (the inner product).
            ids: Integers or strings, one for each row. By default, the row numbers.
            threads: How many to use. By default, one for each core.
            seed: Equal seeds give equal indexes, at any number of threads.
            path: A file to build the index in. The vectors are then read in blocks and stay on disk, so
                they may be a mapped file that is larger than memory.
            candidates: The SSG paper's l: near rows weighed for a row's edges. By default it suits the data.
            degree: The paper's r: the most edges from one row. By default it suits the data.
            navigating: The paper's s: how many points searches start from.
            angle: The paper's α: the least angle between two edges of a row, in degrees.

        Returns:
            The index. With `path`, it is saved there and mapped from there.
        """
        options = checked_options(candidates, degree, navigating, angle, seed)
        folder = None if path is None else _folder_of(path)
        if path is not None and (folder is None or Path(path).is_dir()):
            raise InputError(
                f"{path} cannot be written. Name a file in a folder that exists and is writable."
            )
        intake, stored = first_vectors(vectors, metric, seed, thread_count(threads), folder, path is not None)
        empty = Rows.of(stored.taken(np.arange(0)), np.zeros(0, np.int64))
        rows = Rows.of(stored, empty.new_ids(ids, len(stored)))
        index = cls(intake, Contents(empty, None, metric == "ip", options).holding(rows, threads))
        if path is None:
            return index
        index.save(path)
        return cls.load(path, mmap=True, verify=False)

    def search(
        self,
        queries: Any,
        k: int = 10,
        recall: float = 0.95,
        only: Any = None,
        threads: int | None = None,
        *,
        pool: int | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Find the nearest rows to each query.

        Args:
            queries: One vector, or an array or frame with one in each row.
            k: How many rows to find. With fewer to choose from, there are fewer columns.
            recall: The share of the true nearest to find, on average over queries. 1 searches exactly.
            only: The ids that may be returned. Those that the index lacks are ignored.
            threads: How many to use. By default, one for each core.
            pool: Sets the search's effort by hand, in place of `recall`: how many near rows a usual
                search follows the links of.

        Returns:
            Ids and distances, nearest first: two arrays with a row for each query, or 1-D for a 1-D query.
        """
        contents, intake = self._contents, self._intake
        options, direct = (k, recall, pool, threads), only is None and type(queries) is np.ndarray
        try:
            if direct and (answer := contents.shortcuts[options](queries)):
                return answer
        except (KeyError, TypeError):  # options that are new, or are not even numbers
            pass
        k, recall = whole_number("k", k), checked_recall(recall)
        pool = None if pool is None else whole_number("pool", pool)
        threads = None if threads is None else whole_number("threads", threads)
        vectors, single = intake.read(queries, "queries", threads)
        allowed = None if only is None else contents.rows.among(only)
        found, scores = contents.nearest(vectors, k, recall, pool, allowed, threads)
        if (
            direct
            and len(vectors) == 1
            and options not in contents.shortcuts
            and len(contents.shortcuts) < _SHORTCUTS
        ):
            contents.shortcuts[options] = shortcut(intake, contents, k, recall, pool)
        ids, distances = contents.rows.ids[found], intake.distances(scores)
        return (ids[0], distances[0]) if single else (ids, distances)

    def calibrate(self, queries: Any = None, threads: int | None = None) -> None:
        """Measure recall on a sample of real queries, and search only as long as such queries need.

        A build allows for queries that are unlike the rows, so easier ones get more recall than they ask for,
        and take longer than they need. The measurement is saved with the index, and holds until `add` or
        `remove` builds the graph again.

        Args:
            queries: At least 100 typical queries, of which up to 1,000 are used. With `None`, go back to the
                build's own stand-ins.
            threads: How many to use. By default, one for each core.
        """
        threads = thread_count(threads)
        sample = (
            None if queries is None else sample_of_queries(self._intake.read(queries, "queries", threads)[0])
        )
        with self._writing:
            contents = self._contents
            if contents.graph is not None:
                graph = calibrated(contents.graph, sample, contents.options.seed, threads)
                self._contents = replace(contents, graph=graph)

    def search_radius(
        self, queries: Any, radius: float, recall: float = 0.95, only: Any = None, threads: int | None = None
    ) -> tuple[Any, Any]:
        """The ids and distances of the rows at most `radius` from each query, nearest first.

        Args:
            queries: One vector, or an array or frame with one in each row.
            radius: The greatest distance, by the index's metric.
            recall: The share of those rows to find, on average. 1 searches exactly.
            only: The ids that may be returned. Those that the index lacks are ignored.
            threads: How many threads to use. By default, one for each core.

        Returns:
            Ids and distances. Each is a list with an array for each query or, for a 1-D query, that array.
        """
        contents, recall = self._contents, checked_recall(recall)
        if not isinstance(radius, Real) or math.isnan(radius):
            raise InputError(f"radius must be a number; got {radius!r}.")
        vectors, single = self._intake.read(queries, "queries", threads)
        allowed = None if only is None else contents.rows.among(only)
        ids: list[Any] = [None] * len(vectors)
        distances: list[Any] = [None] * len(vectors)
        k, waiting = _FIRST_RADIUS_K, np.arange(len(vectors))
        while len(waiting):
            for batch in np.array_split(waiting, min(len(waiting) * k // _RADIUS_ANSWERS + 1, len(waiting))):
                found, scores = contents.nearest(vectors[batch], k, recall, None, allowed, threads)
                for query, rows, lengths in zip(batch, found, self._intake.distances(scores), strict=True):
                    inside = lengths <= np.float32(radius)
                    if np.count_nonzero(inside) < k:
                        ids[query], distances[query] = contents.rows.ids[rows[inside]], lengths[inside]
            k, waiting = 4 * k, np.array([query for query in waiting if ids[query] is None], int)
        return (ids[0], distances[0]) if single else (ids, distances)

    def knn_graph(self, k: int, recall: float = 0.95, threads: int | None = None) -> "csr_matrix":
        """The distances from each row to its `k` nearest other rows, as a sparse matrix over `ids`.

        A row's entries are stored nearest first, and distances of zero are stored too.

        Args:
            k: How many neighbours each row gets.
            recall: The share of the true nearest to find, on average. 1 searches exactly.
            threads: How many threads to use. By default, one for each core.
        """
        from scipy.sparse import csr_matrix

        contents, k, recall = self._contents, whole_number("k", k), checked_recall(recall)
        live = contents.rows.live
        if not len(live):
            return csr_matrix((0, 0), dtype=np.float32)
        found, scores = without_self(*contents.neighbours_of_all(k + 1, recall, threads), live)
        columns = np.searchsorted(live, found) if len(contents.rows.alive) else found
        starts = np.arange(len(live) + 1) * found.shape[1]
        return csr_matrix((self._intake.distances(scores).ravel(), columns.ravel(), starts), (len(live),) * 2)

    def add(self, vectors: Any, ids: Any = None, threads: int | None = None) -> np.ndarray:
        """Add rows. Other threads may search meanwhile.

        Args:
            vectors: One vector, or an array or frame with one in each row. If the index holds bytes or
                float16 and these do not fit, all of it becomes float32.
            ids: An id for each row. By default they count on from the highest so far.
            threads: How many to use. By default, one for each core.

        Returns:
            The new rows' ids.
        """
        with self._writing:
            converted = self._intake.read_rows(vectors, self._contents.rows.vectors, thread_count(threads))
            new_ids = self._contents.rows.new_ids(ids, len(converted))
            if len(converted):
                rows = self._contents.rows.added(converted, new_ids)
                self._contents = self._contents.holding(rows, threads)
                rows.publish(len(converted))
        return new_ids

    def remove(self, ids: Any, threads: int | None = None) -> None:
        """Remove the rows with these ids. If one is not in the index, none is removed.

        Args:
            ids: One id or several.
            threads: How many threads to use. By default, one for each core.
        """
        with self._writing:
            rows = self._contents.rows
            removed = rows.require(read_ids(ids))
            if len(removed):
                self._contents = self._contents.holding(rows.without(removed), thread_count(threads))

    @property
    def metric(self) -> str:
        """How distance is measured: "l2", "cosine" or "ip"."""
        return self._intake.metric

    @property
    def dimensions(self) -> int:
        """How many numbers each vector has."""
        return self._intake.dimensions

    @property
    def ids(self) -> np.ndarray:
        """The ids, in the order that the rows were added."""
        rows = self._contents.rows
        return _read_only(rows.ids[rows.live] if len(rows.alive) else rows.ids)

    @property
    def vectors(self) -> np.ndarray:
        """The vectors as floats, in the order of `ids`: of length 1 under cosine, and a frame's encoded."""
        rows = self._contents.rows
        return _read_only(self._intake.restore(rows.vectors[rows.live if len(rows.alive) else slice(None)]))

    def vectors_of(self, ids: Any) -> np.ndarray:
        """The rows of `vectors` that have these ids.

        Args:
            ids: Ids that the index holds.
        """
        rows = self._contents.rows
        return self._intake.restore(rows.vectors[rows.require(read_ids(ids))])

    def __len__(self) -> int:
        return self._contents.rows.count

    def __contains__(self, key: Any) -> bool:
        try:
            return bool(self._contents.rows.find(read_ids([key]))[0] >= 0)
        except InputError:
            return False

    def __repr__(self) -> str:
        graph = self._contents.graph
        method = "exact" if graph is None else graph.describe()
        return f"<Index of {len(self):,} × {self.dimensions}, {self.metric}, {method}>"

    def save(self, path: StrPath) -> None:
        """Write the index to one file, which holds nothing of the rows that were removed.

        Args:
            path: The file. One that is there is replaced only once the new one is whole.
        """
        write_arrays(path, files.KIND, files.VERSION, *self._packed())

    @classmethod
    def load(cls, path: StrPath, mmap: bool = False, verify: bool = True) -> Self:
        """Read a saved index.

        Args:
            path: The file.
            mmap: Map the file instead of reading it, so that it may be larger than memory and processes share
                it. Changes to the index reach the file only through `save`.
            verify: Check the file's checksum, which reads every byte.

        Returns:
            The index.
        """
        stored = read_arrays(path, files.KIND, files.VERSION, mmap=mmap, verify=verify, frozen=True)
        try:
            return cls(*files.unpack(*stored, _folder_of(path) if mmap else None))
        except NewerFormatError:
            raise
        except (KeyError, TypeError, ValueError):
            raise DamagedFileError(
                f"{path} is damaged: its parts do not fit together. Build it again."
            ) from None

    def __getstate__(self) -> tuple[Any, ...]:
        return files.VERSION, *self._packed()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        if state[0] > files.VERSION:
            raise NewerFormatError("This index was pickled by a later release. Upgrade Starlace.")
        Index.__init__(self, *files.unpack(state[1], state[2], state[0]))

    def _packed(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        contents = self._contents
        if len(contents.rows.alive):
            with self._writing:
                contents = self._contents = self._contents.purged()
        return files.pack(self._intake, contents)


def _folder_of(path: StrPath) -> Path | None:
    """The folder of a file, if work files can be put there."""
    folder = local_path(path).resolve().parent
    return folder if folder.is_dir() and os.access(folder, os.W_OK) else None


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view
