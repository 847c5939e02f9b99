"""The public face of nearest-neighbour search."""

import math
import threading
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from starlace.errors import DamagedFileError, InputError, NewerFormatError
from starlace.kernels.pool import thread_count
from starlace.neighbors import files
from starlace.neighbors.calibration import without_self
from starlace.neighbors.contents import Contents
from starlace.neighbors.inputs import Intake, first_vectors
from starlace.neighbors.options import checked_options, checked_recall, whole_number
from starlace.neighbors.rows import Rows, read_ids
from starlace.storage.arrays import read_arrays, write_arrays
from starlace.storage.atomic import StrPath

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

_FIRST_RADIUS_K = 32
_RADIUS_ANSWERS = 1 << 22  # candidate answers held at a time


class Index:
    """Finds the rows nearest to a query. Make one with `Index.build` or `Index.load`.

    Any number of threads may search it, also while another adds or removes rows.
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
        candidates: int | None = None,
        degree: int | None = None,
        navigating: int = 64,
        angle: float = 60.0,
    ) -> Self:
        """Index the rows of an array, which is copied, or of a pandas or Polars frame, which is encoded.

        `metric` is "l2", "cosine" or "ip". `ids` are integers or strings, by default the row numbers.
        `candidates`, `degree`, `navigating` and `angle` are the SSG paper's l, r, s and α (in degrees). By
        default the first two follow how hard the data is to search.
        """
        options = checked_options(candidates, degree, navigating, angle, seed)
        intake, converted = first_vectors(vectors, metric, seed, thread_count(threads))
        empty = Rows.of(converted[:0], np.zeros(0, np.int64))
        rows = Rows.of(converted, empty.new_ids(ids, len(converted)))
        return cls(intake, Contents(empty, None, metric == "ip", options).holding(rows, threads))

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
        """The ids and distances of each query's `k` nearest rows, nearest first; 1-D for a 1-D query.

        On average a share `recall` of them are the true nearest; `recall=1` searches exactly. `pool` sets the
        search's effort by hand instead. `only` lists the ids that may be returned. With fewer than `k` rows
        to choose from, there are fewer columns.
        """
        contents, intake = self._contents, self._intake
        k, recall = whole_number("k", k), checked_recall(recall)
        pool = None if pool is None else whole_number("pool", pool)
        threads = None if threads is None else whole_number("threads", threads)
        vectors, single = intake.read(queries, "queries", threads)
        allowed = None if only is None else _allowed(contents.rows, only)
        found, scores = contents.nearest(vectors, k, recall, pool, allowed, threads)
        ids, distances = contents.rows.ids[found], intake.distances(scores)
        return (ids[0], distances[0]) if single else (ids, distances)

    def search_radius(
        self, queries: Any, radius: float, recall: float = 0.95, only: Any = None, threads: int | None = None
    ) -> tuple[Any, Any]:
        """The ids and distances of the rows at most `radius` from each query, nearest first.

        Each is a list with an array for each query or, for a 1-D query, that array.
        """
        contents, recall = self._contents, checked_recall(recall)
        if not isinstance(radius, Real) or math.isnan(radius):
            raise InputError(f"radius must be a number; got {radius!r}.")
        vectors, single = self._intake.read(queries, "queries", threads)
        allowed = None if only is None else _allowed(contents.rows, only)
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
        """Add rows and return their ids, which by default count on from the highest so far."""
        converted, _ = self._intake.read(vectors, "vectors", thread_count(threads))
        with self._writing:
            new_ids = self._contents.rows.new_ids(ids, len(converted))
            if len(converted):
                rows = self._contents.rows.added(converted, new_ids)
                self._contents = self._contents.holding(rows, threads)
                rows.publish(len(converted))
        return new_ids

    def remove(self, ids: Any, threads: int | None = None) -> None:
        """Remove the rows with these ids. If one is not in the index, none is removed."""
        with self._writing:
            rows = self._contents.rows
            removed = rows.require(read_ids(ids))
            if len(removed):
                self._contents = self._contents.holding(rows.without(removed), thread_count(threads))

    @property
    def metric(self) -> str:
        return self._intake.metric

    @property
    def dimensions(self) -> int:
        return self._intake.dimensions

    @property
    def ids(self) -> np.ndarray:
        """The ids, in the order that the rows were added."""
        rows = self._contents.rows
        return _read_only(rows.ids[rows.live] if len(rows.alive) else rows.ids)

    @property
    def vectors(self) -> np.ndarray:
        """The vectors in the order of `ids`: of length 1 under cosine, and encoded if from a frame."""
        rows = self._contents.rows
        return _read_only(self._intake.restore(rows.vectors[rows.live] if len(rows.alive) else rows.vectors))

    def vectors_of(self, ids: Any) -> np.ndarray:
        """The rows of `vectors` that have these ids."""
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
        """Write one file, which replaces any at `path` only once it is whole."""
        write_arrays(path, files.KIND, files.VERSION, *files.pack(self._intake, self._contents))

    @classmethod
    def load(cls, path: StrPath, mmap: bool = False, verify: bool = True) -> Self:
        """Read a saved index. `mmap` maps the file into memory, and `verify=False` skips its checksum."""
        stored = read_arrays(path, files.KIND, files.VERSION, mmap=mmap, verify=verify)
        try:
            return cls(*files.unpack(stored.arrays, stored.settings))
        except NewerFormatError:
            raise
        except (KeyError, TypeError, ValueError):
            raise DamagedFileError(
                f"{path} is damaged: its parts do not fit together. Build it again."
            ) from None

    def __getstate__(self) -> tuple[Any, ...]:
        return files.VERSION, *files.pack(self._intake, self._contents)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        if state[0] > files.VERSION:
            raise NewerFormatError("This index was pickled by a later release. Upgrade Starlace.")
        Index.__init__(self, *files.unpack(*state[1:]))


def _allowed(rows: Rows, only: Any) -> np.ndarray:
    """A mask of the live rows with these ids. Ids that the index lacks are passed over."""
    places, mask = rows.find(read_ids(only)), np.zeros(len(rows.ids), bool)
    mask[places[places >= 0]] = True
    return mask


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view
