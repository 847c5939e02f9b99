"""Where each row lies on the map. The layout is computed once a build, in the background."""

import io
import logging
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
import polars as pl

from starlace.errors import InputError
from starlace.kernels.pool import single_blas
from starlace.web import tsne
from starlace.workspace import Workspace
from starlace.workspace.store.cells import View

MAX_POINTS = 100_000
_FEW = 20  # rows; t-SNE makes no sense of fewer
_NEIGHBORS = 12
_AXIS_ROWS = 5_000  # enough to find the principal axes


class Progress(NamedTuple):
    positions: np.ndarray | None = None  # the latest, one line a point
    share: float = 0.0  # of the work; 1 once the positions are final
    error: str | None = None


class _StoppedError(Exception):
    pass


class Layout:
    """One generation's map. Point `i` is row `rows[i]`."""

    def __init__(self, workspace: Workspace, generation: int) -> None:
        self.generation = generation
        ids = workspace.frame([workspace.names.id]).to_series()
        self.rows = sample(len(ids), MAX_POINTS)
        self.ids: list[str] = ids[self.rows].cast(pl.String).to_list()
        self._sampled = len(self.rows) < len(ids)
        self.progress = Progress()
        self.finished = threading.Event()
        self._workspace = workspace
        self._stopped = False
        threading.Thread(target=self._run, daemon=True).start()

    def frame(self, columns: list[str] | None = None, view: View = "parsed") -> pl.DataFrame:
        """One row a point."""
        return self._workspace.frame(columns, self.ids if self._sampled else None, view=view)

    def points_of(self, ids: pl.Series) -> list[int]:
        """The points of those of these rows that are on the map."""
        return pl.Series(self.ids).is_in(ids.cast(pl.String).implode()).arg_true().to_list()

    def stop(self) -> None:
        self._stopped = True

    def _run(self) -> None:
        try:
            self.progress = Progress(self._workspace.cached(f"map-{len(self.rows)}", self._compute), 1.0)
        except (InputError, OSError, _StoppedError) as error:
            self.progress = self.progress._replace(error=str(error))
        except Exception:
            logging.getLogger(__name__).exception("The map could not be laid out.")
            self.progress = self.progress._replace(error="The layout failed. The terminal has the details.")
        self.finished.set()

    def _compute(self) -> np.ndarray:
        vectors = self._workspace.vectors[self.rows] if self._sampled else self._workspace.vectors
        positions = principal_plane(vectors)
        self.progress = Progress(positions)
        if len(positions) < _FEW:
            return positions
        if not find_spec("openTSNE"):
            raise InputError("These are principal components. For a clearer map, 'pip install openTSNE'.")
        if self._sampled:  # few of a row's neighbours in the whole table are in the sample
            from starlace.neighbors import Index

            graph = Index.build(vectors).knn_graph(_NEIGHBORS)
        else:
            graph = self._workspace.neighbor_graph()
        neighbors = graph.indices.reshape(len(positions), -1)
        for number, later in enumerate(_tsne_rounds(positions, neighbors), 1):
            if self._stopped:
                raise _StoppedError("The layout was stopped.")
            self.progress = Progress(later, number / (tsne.ROUNDS + 1))
        return later


class Layouts:
    """Keeps the layout of the workspace's current generation."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._lock = threading.Lock()
        self._layout: Layout | None = None

    def current(self) -> Layout:
        with self._lock:
            generation = self._workspace.version[0]
            if self._layout is None or self._layout.generation != generation:
                self.close()
                self._layout = Layout(self._workspace, generation)
            return self._layout

    def close(self) -> None:
        if self._layout:
            self._layout.stop()


def sample(size: int, most: int) -> np.ndarray:
    """All row numbers, or `most` of them at random. Stored layouts count on getting the same ones again."""
    if size <= most:
        return np.arange(size)
    return np.sort(np.argsort(np.random.PCG64(0).random_raw(size))[:most])  # a stream that NumPy keeps fixed


def principal_plane(vectors: np.ndarray) -> np.ndarray:
    """The first two principal components, shaken a little so that no two rows coincide."""
    random = np.random.default_rng(0)
    some = vectors[sample(len(vectors), _AXIS_ROWS)].astype(np.float64)
    center = some.mean(axis=0)
    some -= center
    axes = random.normal(size=(vectors.shape[1], 2))
    with single_blas():
        for _ in range(12):
            axes = np.linalg.qr(some.T @ (some @ axes))[0]
        plane = np.pad(vectors @ axes.astype(np.float32) - center @ axes, [(0, 0), (0, 2 - axes.shape[1])])
    spread = np.quantile(np.abs(plane), 0.9) or np.abs(plane).max() or 1.0
    plane = np.arcsinh(plane / spread)  # or one far outlier would squeeze the rest into a dot
    return (plane + random.normal(0, 0.005, plane.shape)).astype(np.float32)


def _tsne_rounds(start: np.ndarray, neighbors: np.ndarray) -> Iterator[np.ndarray]:
    given = io.BytesIO()
    np.savez(given, start=start.astype(np.float64), neighbors=neighbors)
    command = [sys.executable, "-P", "-m", tsne.__name__]  # -P: import nothing from the user's folder
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors) as worker,
    ):
        assert worker.stdin and worker.stdout
        try:
            with suppress(BrokenPipeError), worker.stdin:
                worker.stdin.write(given.getbuffer())
            for _ in range(tsne.ROUNDS):
                block = worker.stdout.read(start.nbytes)
                if len(block) < start.nbytes:
                    errors.seek(0)
                    said = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
                    raise ChildProcessError(f"The layout stopped early. {said}")
                yield np.frombuffer(block, np.float32).reshape(start.shape)
        finally:
            worker.kill()
