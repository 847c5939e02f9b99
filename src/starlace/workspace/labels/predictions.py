"""A `Labeler` kept in step with a workspace's answers."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
import xxhash

from starlace.errors import InputError
from starlace.tables.text import places_in
from starlace.workspace.labels.answers import Answers, Given, State
from starlace.workspace.store.generation import Arrays, Generation
from starlace.workspace.store.neighbors import as_matrix, euclidean, nearest_rows
from starlace.workspace.store.recipe import SOURCE, TARGET

if TYPE_CHECKING:
    from starlace.labeling import Classifier, Labeler

_CACHE = "labeler-2"


class Predictions:
    def __init__(self, generation: Generation, answers: Answers, threads: int | None) -> None:
        self._generation, self._answers, self._threads = generation, answers, threads
        self._lock = threading.RLock()
        self._labeler: Labeler | None = None
        self._told: Given | None = None
        self._all: tuple[int, list[pl.Series]] | None = None
        self._new: tuple[int, Classifier] | None = None

    @contextmanager
    def labeler(self, given: Given | None = None) -> Iterator["Labeler"]:
        """The labeler, knowing every answer so far, for this thread alone."""
        with self._lock:
            if self._labeler is None:
                self._labeler = load_labeler(self._generation, self._threads)
            given = given or self._answers.current()
            _tell(self._labeler, given, self._told)
            self._told = given
            yield self._labeler

    def of(self, rows: np.ndarray) -> list[pl.Series]:
        """The predicted label and the confidence of a few rows."""
        given = self._answers.current()
        if not (given.states == State.TAUGHT).any():
            return self._unknown(len(rows))
        with self.labeler(given) as labeler:
            return self._columns(labeler, rows)

    def of_all(self, given: Given) -> list[pl.Series]:
        """The same for every row. They are kept on disk, so that the next command need not infer them."""
        if not (given.states == State.TAUGHT).any():
            return self._unknown(self._generation.size)
        if (known := self._all) and known[0] == given.revision:
            return known[1]
        classes = given.labels.drop_nulls().unique().sort()

        def compute() -> Arrays:
            with self.labeler(given) as labeler:
                labels, confidence = self._columns(labeler, None)
            return {"classes": _codes(labels, classes), "confidence": confidence.to_numpy()}

        found = self._generation.cached("predictions-2", compute, _stamp(given))
        columns = self._named(classes[found["classes"]], found["confidence"])
        self._all = given.revision, columns
        return columns

    def of_new(self, vectors: np.ndarray, entities: np.ndarray | None = None) -> list[pl.Series]:
        """The same for rows that are not in the table."""
        given = self._answers.current()
        if not len(vectors) or not (given.states == State.TAUGHT).any():
            return self._unknown(len(vectors))
        if not (known := self._new) or known[0] != given.revision:
            known = self._new = given.revision, self._classifier(given)
        labels, confidence = known[1].predict_with_confidence(vectors, entities)
        return self._named(labels.tolist(), confidence)

    def _classifier(self, given: Given) -> "Classifier":
        """It is kept on disk, so that the next command needs no labeler."""
        from starlace.labeling import Classifier

        path = self._generation.cache_path(f"classifier-{_stamp(given)}")
        with suppress(OSError, InputError):
            return Classifier.load(path, threads=self._threads)
        with self.labeler(given) as labeler:
            classifier = labeler.classifier()
        with suppress(OSError):
            for outdated in path.parent.glob(self._generation.cache_path("classifier-*").name):
                outdated.unlink()
            classifier.save(path)
        return classifier

    def _columns(self, labeler: "Labeler", rows: np.ndarray | None) -> list[pl.Series]:
        return self._named(labeler.predict(rows).tolist(), labeler.confidence(rows))

    def _unknown(self, size: int) -> list[pl.Series]:
        return [column.extend_constant(None, size) for column in self._named([], [])]

    def _named(self, labels: Iterable[str], confidence: Iterable[float]) -> list[pl.Series]:
        names = self._generation.recipe.names
        return [
            pl.Series(names.predicted_label, labels, pl.String),
            pl.Series(names.confidence, confidence, pl.Float64),
        ]


def load_labeler(generation: Generation, threads: int | None) -> "Labeler":
    """A labeler that has been taught nothing. Its set-up is kept on disk."""
    from starlace.labeling import Labeler
    from starlace.labeling.data import widths_of

    path, entities, times = generation.cache_path(_CACHE), generation.entity_codes, generation.times
    if generation.recipe.log and times is None:  # its history took the rows' order for time, too
        times = np.arange(generation.size)
    with suppress(OSError, InputError):
        return Labeler.load(path, generation.vectors, entities=entities, times=times, threads=threads)
    links = generation.links([SOURCE, TARGET])
    edges = None if links is None else links.to_numpy()
    neighbors = as_matrix(euclidean(generation, nearest_rows(generation, threads)))
    labeler = Labeler(
        generation.vectors,
        edges,
        seed=generation.recipe.seed,
        widths=widths_of(generation.encoder),
        neighbors=neighbors,
        entities=entities,
        times=times,
        threads=threads,
    )
    with suppress(OSError):
        labeler.save(path)
    return labeler


def _tell(labeler: "Labeler", given: Given, told: Given | None) -> None:
    """Pass on what has changed since `told`."""
    if told is None:
        changed = np.flatnonzero(given.states)
    else:
        changed = np.flatnonzero(
            (given.states != told.states) | given.labels.ne_missing(told.labels).to_numpy()
        )
        if len(changed):  # forgetting nothing would still fit the model again
            labeler.forget(changed)
    for state in map(State, np.unique(given.states[changed])):
        rows = changed[given.states[changed] == state]
        if state == State.SKIPPED:
            labeler.skip(rows)
        elif state != State.OPEN:
            labeler.teach(rows, given.labels[rows].to_list(), audit=state == State.AUDITED)


def _stamp(given: Given) -> str:
    classes = given.labels.drop_nulls().unique().sort()
    answers = given.states.tobytes() + _codes(given.labels, classes).tobytes()
    return xxhash.xxh3_128_hexdigest(answers + repr(classes.to_list()).encode())


def _codes(labels: pl.Series, classes: pl.Series) -> np.ndarray:
    return places_in(labels, classes).fill_null(-1).to_numpy()
