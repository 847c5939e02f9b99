"""The part of `Workspace` that builds the folder, finds its current snapshot and reads its rows."""

import re
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, Self, get_args

import numpy as np
import polars as pl

from starlace import progress
from starlace.errors import InputError, NewerFormatError
from starlace.storage.atomic import StrPath
from starlace.tables import Kind
from starlace.tables.forks import check_not_forked
from starlace.workspace.labels import recording
from starlace.workspace.labels.predictions import load_labeler
from starlace.workspace.snapshot import Snapshot, Where
from starlace.workspace.store.cells import View, with_cells
from starlace.workspace.store.folder import Folder
from starlace.workspace.store.generation import Generation
from starlace.workspace.store.journal import Journal
from starlace.workspace.store.neighbors import small_vectors
from starlace.workspace.store.recipe import SOURCE, TARGET, Names, Recipe, Source


class Core:
    """Opens, builds and reads a workspace. The class of each question extends it."""

    def __init__(self, path: StrPath, threads: int | None = None) -> None:
        check_not_forked()
        self._folder, self._threads = Folder(path), threads
        self._journal = Journal(self._folder.labels)
        self._lock = threading.Lock()
        self._snapshot: Snapshot | None = None
        self._steps: list[int] = []  # those recorded through this object

    @classmethod
    def open(cls, path: StrPath, *, threads: int | None = None) -> Self:
        """Open a workspace that `create` or `starlace build` made.

        Args:
            path: Its folder.
            threads: How many threads to use. By default, one for each core.
        """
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
        directed: bool | None = None,
        source: str | None = None,
        target: str | None = None,
        time: str | None = None,
        entities: Iterable[str] | Mapping[str, str | None] | None = None,
        log: bool = True,
        text_model: StrPath = "auto",
        metric: str = "l2",
        false_alarm_rate: float = 0.01,
        threads: int | None = None,
        seed: int = 0,
        discard_appended: bool = False,
        **reading: Any,
    ) -> Self:
        """Build from files or frames, in a new folder or over an earlier build, whose labels are kept.

        Args:
            path: The workspace's folder.
            table: A file, a pandas or Polars frame, or a 2-D array of vectors.
            edges: The links between the rows: a table, or a graph file, whose nodes can be the rows.
            id: The column that names each row. By default it is found, or else rows are numbered.
            label: A column of known labels.
            ignore: Columns of the table or the edges that are kept but never encoded.
            kinds: A kind for each column of either whose kind should not be inferred.
            directed: Whether edges have a direction. By default as the file says, and else they have.
            source: The column where edges start.
            target: The column where edges end.
            time: The column that puts the events of a log, or the edges, in order. By default it is found.
            entities: A log's columns of ids that recur, such as users and cards. By default they are found.
                A mapping gives each a kind, and columns of one kind share their ids.
            log: False takes the table as an ordinary one, and the edges as having no time.
            text_model: What encodes free text: "words" for the built-in encoding, a sentence model's name
                on the Hugging Face Hub or its folder, or "auto" for a small English model where the extra
                `text` is installed and the model suits the column, and else "words".
            metric: The distance between rows: "l2", "cosine" or "ip".
            false_alarm_rate: The share of normal rows to flag.
            threads: How many to use; by default, one a core.
            seed: Equal seeds give equal results.
            discard_appended: Build even if rows or links that were appended are not in the new input.
            **reading: Options of `starlace.tables.read_table`, such as `separator`.

        Returns:
            The workspace, open.
        """
        from starlace.tables.encoding.pretrained.block import usable
        from starlace.workspace.building.rebuilding import successor
        from starlace.workspace.building.request import Request
        from starlace.workspace.building.sources import read_source
        from starlace.workspace.labels.imports import restore_audit

        workspace = cls(path, threads)
        workspace._folder.check_target()
        ignored = recording.as_list(ignore)
        if entities is not None and not isinstance(entities, Mapping):
            entities = dict.fromkeys(recording.as_list(entities))
        columns = id, label, ignored, kinds or {}, directed, source, target
        request = Request(
            *columns, metric, false_alarm_rate, seed, reading, usable(text_model), time, entities, log
        )
        *sources, results = read_source(table, edges, request)  # read first: bad input leaves no folder

        def read(old: Generation | None) -> Source:
            new = sources.pop()
            return new if old is None else successor(old, new, id is not None, discard_appended)

        workspace._build(read)
        restore_audit(workspace._now().answers, results)
        return workspace

    def refit(self, *, text_model: StrPath | None = None, confirmed: Where = None) -> None:
        """Build again from the workspace's own rows and links, the appended ones included.

        Args:
            text_model: What encodes free text from now on, as in `create`; by default, as before.
            confirmed: A condition for the rows known to be anomalous, such as `"label = 'fraud'"`. They are
                not learnt as normal, and are flagged on top of the false-alarm rate. By default, the same
                rows as before.
        """
        from starlace.tables.encoding.pretrained.block import usable
        from starlace.workspace.building.rebuilding import refitted

        def read(_: Generation | None) -> Source:
            now = self._now()
            source = refitted(now.generation.source())
            rows = source.recipe.confirmed if confirmed is None else now.rows_where(confirmed).tolist()
            if len(rows) == now.generation.size:
                raise InputError("Every row meets the condition for confirmed anomalies, so none is normal.")
            model = source.recipe.text_model if text_model is None else usable(text_model)
            return source._replace(recipe=replace(source.recipe, text_model=model, confirmed=rows))

        self._build(read)

    def append(self, table: Any = None, edges: Any = None, *, allow_repeats: bool = False) -> None:
        """Add rows, edges or both. The models that exist encode, index and score them.

        Args:
            table: The new rows, as a file or a frame.
            edges: The new links.
            allow_repeats: Add them even if the workspace has taken the same ones already.
        """
        from starlace.workspace.building.additions import write_appended

        with self._folder.writing() as path:
            write_appended(path, self._now().generation, table, edges, self._threads, allow_repeats)
            self._snapshot = None
        self._now()  # holding a generation is how a later deletion is noticed

    # What it holds

    def __len__(self) -> int:
        return self._now().generation.size

    def __repr__(self) -> str:
        return f"<Workspace at {self._folder.shown}>"

    @property
    def path(self) -> Path:
        """The workspace's folder."""
        return self._folder.path

    @property
    def version(self) -> tuple[int, int]:
        """Two numbers. The first grows with each build or append, and the second with each answer or undo.

        The first keeps growing when the workspace is deleted and built again.
        """
        now = self._now()
        return now.generation.number, now.answers.current().revision

    @property
    def recipe(self) -> Recipe:
        """What the build decided. Its fields are not part of the documented API."""
        return self._now().recipe

    @property
    def names(self) -> Names:
        """What the id and the result columns are called here, such as `names.anomaly_score`.

        A result has the prefix `starlace_` where the table has a column of its usual name.
        """
        return self.recipe.names

    @property
    def columns(self) -> dict[str, Kind]:
        """The table's columns, the link features and the results, each with its kind."""
        return self.recipe.columns

    @property
    def descriptions(self) -> dict[str, str]:
        """What each link feature and history feature means, in plain words, by its name."""
        return self.recipe.descriptions

    def frame(
        self, columns: Iterable[str] | None = None, ids: Any = None, *, view: View = "shown"
    ) -> pl.DataFrame:
        """The table with its link features and results.

        Args:
            columns: The columns to give; by default, all.
            ids: The rows to give; by default, all.
            view: "shown" gives text as the table had it, and numbers, dates and booleans in their types.
                "typed" also gives as text the columns of yes and no, and any with a cell that does not fit
                its kind. "parsed" gives what the models read, with one spelling for each category.

        Returns:
            A Polars frame.
        """
        if view not in get_args(View):
            raise InputError(f"view must be 'shown', 'typed' or 'parsed'; got {view!r}.")
        now = self._now()
        return now.frame(None if columns is None else recording.as_list(columns), now.rows_of(ids), view)

    def row(self, id: Any) -> dict[str, Any]:
        """One row of `frame()`, by column. A cell that fits its kind keeps its type, whatever the others.

        Args:
            id: The row's id.
        """
        row = self.frame(ids=[id]).row(0, named=True)
        if mixed := self.recipe.mixed:
            values = self.frame(mixed, [id], view="parsed").row(0, named=True)
            row |= {name: value for name, value in values.items() if value is not None}
        return row

    @property
    def link_count(self) -> int:
        """How many links there are."""
        return self._now().generation.link_count

    @property
    def link_columns(self) -> dict[str, pl.DataType]:
        """The edges' own columns."""
        return dict(list(self._now().generation.link_columns.items())[2:])

    @property
    def directed(self) -> bool:
        """Whether the links have a direction."""
        return self.recipe.directed

    @property
    def vectors(self) -> np.ndarray:
        """The encoded rows, in the order of `frame()`."""
        vectors = self._now().generation.vectors.view()
        vectors.flags.writeable = False
        return vectors

    def links(self, id: Any = None) -> pl.DataFrame:
        """The links, as a frame of `source`, `target` and the edges' own columns.

        Args:
            id: Only the links that touch this row. By default, all.
        """
        now = self._now()
        links = now.generation.links()
        links = pl.DataFrame(schema={SOURCE: pl.Int32, TARGET: pl.Int32}) if links is None else links
        links = with_cells(links, now.recipe.link_misfits)
        if id is not None:
            (row,) = now.generation.rows_of([id])
            links = links.filter((links[SOURCE] == row) | (links[TARGET] == row))
        return now.with_ids(links)

    def cached(self, name: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """Keep an array that follows from the rows, such as a layout, until the next build or append.

        Args:
            name: What to keep it under: up to 64 of a to z, digits, - and _.
            compute: Gives the array. It is called only if none is kept.
        """
        if not re.fullmatch(r"[a-z0-9_-]{1,64}", name):
            raise InputError(f"A cache name is made of a to z, digits, - and _; got {name!r}.")
        return self._now().generation.cached(f"user-{name}", lambda: {"array": compute()})["array"]

    def _build(self, read: Callable[[Generation | None], Source]) -> None:
        from starlace.workspace.building.fitting import write_generation
        from starlace.workspace.building.rebuilding import carry_answers

        with self._folder.writing() as path:
            self._journal.create()
            old = self._sound_generation()
            recipe = write_generation(path, lambda: read(old), self._threads, old)
            if old is not None:
                carry_answers(old, recipe, self._journal)
            old = None  # it pins its files
            self._snapshot = None
        _prepare(self._now())

    def _sound_generation(self) -> Generation | None:
        """The generation that a build replaces, unless there is none or the build is to mend it."""
        try:
            generation = Generation(self._folder.pin())
            generation.check()
        except NewerFormatError:
            raise
        except (InputError, OSError):
            return None
        return generation

    def _now(self) -> Snapshot:
        check_not_forked()
        with self._lock:
            snapshot = self._snapshot
            if snapshot is not None and snapshot.pinned.is_lost():  # this is another workspace now
                snapshot = self._snapshot = None
                self._steps.clear()
            if snapshot is None or snapshot.generation.number != self._folder.current():
                snapshot = self._snapshot = Snapshot(self._folder.pin(), self._journal, self._threads)
            return snapshot


def whole(name: str, value: Any, least: int) -> int:
    """An argument that counts something."""
    if not isinstance(value, Integral) or value < least:
        raise InputError(f"{name} must be a whole number from {least} up; got {value!r}.")
    return int(value)


def _prepare(snapshot: Snapshot) -> None:
    """Do now what the first questions would wait for, and report the labels without a row."""
    snapshot.nearest()
    small_vectors(snapshot.generation)
    load_labeler(snapshot.generation, snapshot.threads)
    if (orphans := snapshot.answers.current().orphans).height:
        progress.warn(
            f"Labels whose rows have gone: {orphans.height:,}, such as {orphans['label'][0]!r} for"
            f" {orphans['key'][0]!r}. They are kept, and apply again if the rows return."
        )
