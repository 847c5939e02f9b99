"""`Workspace`, the one public class here. It finds the current snapshot and hands each call on."""

import re
import threading
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from starlace.errors import InputError
from starlace.storage.atomic import StrPath
from starlace.tables import Kind
from starlace.workspace.building import scores
from starlace.workspace.labels import recording
from starlace.workspace.labels.answers import State
from starlace.workspace.questions import queries
from starlace.workspace.questions.queries import Where
from starlace.workspace.snapshot import Snapshot
from starlace.workspace.store.folder import Folder
from starlace.workspace.store.generation import Generation
from starlace.workspace.store.journal import Action, Journal
from starlace.workspace.store.neighbors import as_matrix, duplicate_groups
from starlace.workspace.store.recipe import SOURCE, TARGET, Names, Recipe, Source

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

    from starlace.anomalies import Rule
    from starlace.graphs import Graph
    from starlace.labeling import Audit
    from starlace.matching import Count
    from starlace.matching.pattern import Pattern
    from starlace.workspace.questions.found import Found


class Workspace:
    """A table, its links, the models fitted to them and its labels, kept in a folder.

    Threads may share one object, and processes one folder: each call sees the latest build and every answer
    so far. Frames are Polars frames. Ids are text, or row numbers where the table has no id column.
    """

    def __init__(self, path: StrPath, threads: int | None = None) -> None:
        self._folder, self._threads = Folder(path), threads
        self._journal = Journal(self._folder.labels)
        self._lock = threading.Lock()
        self._snapshot: Snapshot | None = None
        self._steps: list[int] = []  # those recorded through this object

    @classmethod
    def open(cls, path: StrPath, *, threads: int | None = None) -> Self:
        workspace = cls(path, threads)
        workspace._now()
        return workspace

    @classmethod
    def create(
        cls,
        path: StrPath,
        table: Any = None,
        edges: Any = None,
        id: str | None = None,
        *,
        label: str | None = None,
        ignore: Iterable[str] = (),
        kinds: Mapping[str, Kind | str] | None = None,
        directed: bool = True,
        source: str | None = None,
        target: str | None = None,
        metric: str = "l2",
        false_alarm_rate: float = 0.01,
        threads: int | None = None,
        seed: int = 0,
        **reading: Any,
    ) -> Self:
        """Build from files or frames, in a new folder or over an earlier build, whose labels are kept.

        `label` names a column of known labels. It and the columns in `ignore` are kept but never encoded.
        `source` and `target` name the ends of the edges. `reading` goes to `starlace.tables.read_table`.
        """
        from starlace.workspace.building.sources import Request, read_source

        workspace = cls(path, threads)
        workspace._folder.check_target()
        ignored = recording.as_list(ignore)
        request = Request(
            id, label, ignored, kinds or {}, directed, source, target, metric, false_alarm_rate, seed, reading
        )
        workspace._build([read_source(table, edges, request)].pop)  # read first: bad input leaves no folder
        return workspace

    def refit(self) -> None:
        """Build again from the workspace's own rows and links, the appended ones included."""
        self._build(lambda: self._now().generation.source())

    def append(self, table: Any = None, edges: Any = None) -> None:
        """Add rows, edges or both. The models that exist encode, index and score them."""
        from starlace.workspace.building.additions import write_appended

        with self._folder.writing() as path:
            write_appended(path, self._now().generation, table, edges, self._threads)
            self._snapshot = None

    # What it holds

    def __len__(self) -> int:
        return self._now().generation.size

    def __repr__(self) -> str:
        return f"<Workspace at {self._folder.shown}>"

    @property
    def path(self) -> Path:
        return self._folder.path

    @property
    def version(self) -> tuple[int, int]:
        """Two numbers. The first grows with each build or append, and the second with each answer or undo."""
        now = self._now()
        return now.generation.number, now.answers.current().revision

    @property
    def recipe(self) -> Recipe:
        """What the build decided. Its fields are not part of the documented API."""
        return self._now().recipe

    @property
    def names(self) -> Names:
        return self.recipe.names

    @property
    def columns(self) -> dict[str, Kind]:
        """The table's columns, the link features and the results, each with its kind."""
        return self.recipe.columns

    def frame(self, columns: Iterable[str] | None = None, ids: Any = None) -> pl.DataFrame:
        """The named columns, or all, of the rows with these ids, or of all."""
        now = self._now()
        rows = None if ids is None else now.generation.rows_of(recording.as_list(ids))
        return now.frame(None if columns is None else recording.as_list(columns), rows)

    def row(self, id: Any) -> dict[str, Any]:
        return self.frame(ids=[id]).row(0, named=True)

    @property
    def link_count(self) -> int:
        return self._now().generation.link_count

    @property
    def link_columns(self) -> dict[str, pl.DataType]:
        """The edges' own columns."""
        return dict(list(self._now().generation.link_columns.items())[2:])

    @property
    def directed(self) -> bool:
        return self.recipe.directed

    @property
    def vectors(self) -> np.ndarray:
        """The encoded rows, in the order of `frame()`."""
        vectors = self._now().generation.vectors.view()
        vectors.flags.writeable = False
        return vectors

    def links(self, id: Any = None) -> pl.DataFrame:
        """All links, or those that touch one row: `source`, `target` and the edges' own columns."""
        now = self._now()
        links = now.generation.links()
        links = pl.DataFrame(schema={SOURCE: pl.Int32, TARGET: pl.Int32}) if links is None else links
        if id is not None:
            (row,) = now.generation.rows_of([id])
            links = links.filter((links[SOURCE] == row) | (links[TARGET] == row))
        return now.with_ids(links)

    def export(self, path: StrPath, ids: Any = None) -> None:
        """Write `frame()` to a file, in the format that its name ends with."""
        from starlace.tables import write_table

        self._folder.check_outside(path)
        write_table(self.frame(ids=ids), path)

    def cached(self, name: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """Keep an array that follows from the rows, such as a layout, until the next build or append."""
        if not re.fullmatch(r"[a-z0-9_-]{1,64}", name):
            raise InputError(f"A cache name is made of a to z, digits, - and _; got {name!r}.")
        return self._now().generation.cached(f"user-{name}", lambda: {"array": compute()})["array"]

    # Similar rows

    def similar(self, id: Any, k: int = 10, where: Where = None) -> pl.DataFrame:
        """The `id` and `distance` of the k nearest other rows that meet a SQL or Polars condition."""
        return queries.similar(self._now(), id, k, where)

    def search(self, table: Any, k: int = 10, where: Where = None) -> pl.DataFrame:
        """The `query`, `id` and `distance` of the k nearest rows to each of some new rows or vectors."""
        return queries.search(self._now(), table, k, where)

    def neighbor_graph(self) -> "csr_matrix":
        """The distances from each row to its 12 nearest, with rows in the order of `frame()`."""
        return as_matrix(self._now().nearest())

    def duplicates(self, within: float | None = None) -> pl.DataFrame:
        """The `group`, `size` and `id` of each row that has a copy or a near copy."""
        if within is not None and not within >= 0:
            raise InputError(f"within must be a distance from 0 up; got {within!r}.")
        return duplicate_groups(self._now().generation, within, self._threads)

    # Anomalies

    def anomalies(self, top: int | None = 20, where: Where = None) -> pl.DataFrame:
        """The `id`, `score`, `rule` and `flagged` of the worst rows; with `top=None`, of the flagged."""
        return queries.anomalies(self._now(), top, where)

    def explain(self, ids: Any) -> "list[Rule]":
        now = self._now()
        rows = now.generation.rows_of(recording.as_list(ids))
        return scores.explain(now.generation, now.frame(now.recipe.features, rows))

    def score(self, table: Any = None, edges: Any = None) -> pl.DataFrame:
        """Each new row's score, rule if flagged, nearest row and predicted label. Nothing is stored."""
        return queries.score(self._now(), table, edges)

    # Patterns

    def count(self, pattern: "str | Pattern | Graph", *, unique: bool = True, **options: Any) -> "Count":
        """Count a pattern's occurrences. The options are `Matcher.count`'s, `cancel` among them."""
        return self._now().patterns.count(pattern, unique=unique, **{"threads": self._threads, **options})

    def match(self, pattern: "str | Pattern | Graph", *, unique: bool = True, **options: Any) -> "Found":
        return self._now().patterns.find(pattern, unique=unique, **{"threads": self._threads, **options})

    # Labels

    def suggest(self, n: int = 1, *, audit: bool = False) -> list[Any]:
        """The ids of the rows to label next, or for an audit of rows drawn at random."""
        now = self._now()
        with now.predictions.labeler() as labeler:
            rows = (labeler.suggest_audit if audit else labeler.suggest)(n)
        return now.generation.ids[rows].to_list()

    def teach(self, ids: Any, labels: Any, *, audit: bool = False) -> None:
        """Give or correct labels. They are on disk when this returns. Audit answers only test the model."""
        self._record(ids, Action.AUDIT if audit else Action.TEACH, labels)

    def skip(self, ids: Any) -> None:
        """Stop suggesting these rows."""
        self._record(ids, Action.SKIP)

    def forget(self, ids: Any) -> None:
        """Take away these rows' labels or skips."""
        self._record(ids, Action.FORGET)

    def undo(self, *, batches: bool = True) -> list[Any]:
        """Take back the last step, and return its ids. This object's steps go before anybody else's.

        Without `batches`, a step of several answers, such as an import, is refused.
        """
        step = self._journal.undo(self._steps, batches)
        history = recording.history(self._now())
        return history.filter(history["step"] == (step or 0))["id"].to_list()

    def import_labels(self, table: Any) -> int:
        """Teach a file or frame of ids and labels as one step, and return how many labels it changed."""
        from starlace.workspace.labels.imports import import_labels

        step, changed = import_labels(self._now(), self._journal, table)
        self._steps += [step] if step else []
        return changed

    @property
    def classes(self) -> list[str]:
        return recording.classes(self._now())

    def labels(self) -> pl.DataFrame:
        """Every given label, with its `origin`: table, teach, audit, or gone where its row is no more."""
        return recording.labels_table(self._now())

    def history(self) -> pl.DataFrame:
        return recording.history(self._now())

    def accuracy(self) -> "Audit | None":
        """How many audited rows the model gets right, with a 95% interval; None before any audit."""
        now = self._now()
        if not (now.answers.current().states == State.AUDITED).any():
            return None
        with now.predictions.labeler() as labeler:
            return labeler.audit()

    def _record(self, ids: Any, action: Action, labels: Any = None) -> None:
        if step := recording.record(self._now(), self._journal, ids, action, labels):
            self._steps.append(step)

    def _build(self, read: Callable[[], Source]) -> None:
        from starlace.workspace.building.fitting import prepare, write_generation

        with self._folder.writing() as path:
            self._journal.create()
            write_generation(path, read, self._threads)
            self._snapshot = None
        prepare(self._now())

    def _now(self) -> Snapshot:
        with self._lock:
            snapshot = self._snapshot
            if snapshot is None or snapshot.generation.number != self._folder.current():
                generation = Generation(self._folder.pin())
                snapshot = self._snapshot = Snapshot(generation, self._journal, self._threads)
            return snapshot
