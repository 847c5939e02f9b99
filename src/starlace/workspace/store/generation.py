"""One generation's files. Each is read when first needed, so that a query loads no more than it uses."""

import hashlib
import io
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
import xxhash

from starlace.errors import DamagedFileError, InputError
from starlace.events.entities import Entities
from starlace.graphs.column import name_of
from starlace.storage.arrays import read_arrays, write_arrays
from starlace.storage.atomic import CAN_REPLACE_OPEN, replacing
from starlace.storage.folders import Pin
from starlace.tables.values.categories import Case, merge_spellings
from starlace.workspace.store.folder import number_of
from starlace.workspace.store.journal import By, Keying
from starlace.workspace.store.keys import id_text, row_keys, whole_numbers
from starlace.workspace.store.recipe import SOURCE, Recipe, Source

if TYPE_CHECKING:
    from starlace.anomalies.model import Model
    from starlace.events.scoring import EventScorer
    from starlace.neighbors import Index
    from starlace.tables import Encoder

PLAN = "plan.safetensors"
ROWS = "rows.parquet"
LINKS = "links.parquet"
CELLS = "cells.parquet"
KEYS = "keys.parquet"
ENCODER = "encoder.safetensors"
INDEX = "index.safetensors"
DETECTOR = "detector.safetensors"
EVENT_SCORER = "events.safetensors"
_VERSION = 1
_PLAN_VERSION = 2

Arrays = dict[str, np.ndarray]


def write_tables(path: Path, source: Source) -> None:
    """Write the rows (with their link features and scores), their cells, the links, the keys and the plan."""
    recipe, rows, links, cells = source
    by, named = recipe.keying
    column = source.typed if by == By.CELLS else rows.get_column
    keys = None if by == By.ID else row_keys(map(column, named), by).to_frame()
    checksums = {}
    frames = {ROWS: rows, CELLS: pl.DataFrame(cells) if cells else None, LINKS: links, KEYS: keys}
    for name, frame in frames.items():
        if frame is not None:
            buffer = io.BytesIO()  # Polars would report a full disk as a malformed file
            frame.write_parquet(buffer, compression="lz4")
            with replacing(path / name) as file:
                file.write(buffer.getbuffer())
            checksums[name] = _checksum(path / name)
    settings = {"plan": recipe.to_json(), "rows": rows.height, "cells": list(cells), "checksums": checksums}
    write_arrays(path / PLAN, "plan", _PLAN_VERSION, {}, settings)


class Generation:
    def __init__(self, pinned: Pin) -> None:
        self._pinned = pinned
        self.path, self.number = pinned.path, number_of(pinned.path)
        settings = read_arrays(self.path / PLAN, "plan", _PLAN_VERSION).settings
        self.recipe = Recipe.from_json(settings["plan"])
        if "appended_rows" not in settings["plan"] and self.number > 1:
            self.recipe = replace(self.recipe, appended_uncounted=True)
        self.size: int = settings["rows"]
        self._typed: list[str] = settings.get("cells", [])
        self._unchecked: dict[str, str] = settings["checksums"]
        self._columns: dict[tuple[str, str], pl.Series] = {}
        self._reading = threading.Lock()

    def columns(self, names: Iterable[str]) -> list[pl.Series]:
        """Columns of the table, link features and anomaly results."""
        return self._read(ROWS, list(names))

    def column(self, name: str) -> pl.Series:
        return self.columns([name])[0]

    def cells(self, name: str) -> pl.Series | None:
        """A column's cells as the table had them, unless its values spell them."""
        return self._read(CELLS, [name])[0] if name in self._typed else None

    def spelt(self, name: str, text: str) -> str:
        """A category under the spelling that the models read, as if a new row had brought it."""
        entry = (self.recipe.schema or {}).get("columns", {}).get(name, {})
        if entry.get("exact", True) or text in entry["values"] or self.row_columns[name] != pl.String:
            return text
        known, case = self.column(name).drop_nulls().unique().sort(), Case(entry.get("case", Case.IGNORED))
        return merge_spellings(pl.Series([text]), known.to_list(), False, case)[0].item()

    @property
    def ids(self) -> pl.Series:
        return self.column(self.recipe.names.id)

    @cached_property
    def row_columns(self) -> dict[str, pl.DataType]:
        return dict(pl.read_parquet_schema(self._checked(ROWS)))

    @cached_property
    def link_columns(self) -> dict[str, pl.DataType]:
        return dict(pl.read_parquet_schema(self._checked(LINKS))) if self.recipe.links else {}

    @property
    def link_count(self) -> int:
        return len(self._read(LINKS, [SOURCE])[0]) if self.recipe.links else 0

    def links(self, names: Iterable[str] | None = None) -> pl.DataFrame | None:
        if self.recipe.links is None:
            return None
        return pl.DataFrame(self._read(LINKS, list(self.link_columns if names is None else names)))

    def source(self) -> Source:
        cells = dict(zip(self._typed, self._read(CELLS, self._typed), strict=True))
        return Source(self.recipe, pl.DataFrame(self.columns(self.recipe.kinds)), self.links(), cells)

    @cached_property
    def own_keys(self) -> pl.Series:
        """The key under which each row's answers are recorded."""
        by_id = self.recipe.keying.by == By.ID
        return self.ids.cast(pl.String).alias("key") if by_id else self._read(KEYS, ["key"])[0]

    def keys(self, keying: Keying) -> pl.Series | None:
        """Each row's key under this keying or an earlier one, or None if its columns have gone."""
        if keying == self.recipe.keying:
            return self.own_keys
        recipe, found = self.recipe, []
        for name in keying.columns:
            own = recipe.own_column(name)
            if keying.by == By.ID and own in recipe.counters:
                return None  # positions must not pass for the ids that the table once had
            if own is None and (keying.by == By.ID or name != recipe.names.id):
                return None
            cells = self.cells(own or name) if keying.by in (By.ID, By.CELLS) else None
            found.append(self.column(own or name) if cells is None else cells)
        return row_keys(found, keying.by)

    def rows_of(self, ids: Sequence[Any]) -> np.ndarray:
        """The row numbers of ids, which may be given as text or as numbers."""
        asked = pl.Series([name_of(id).encode(errors="replace").decode() for id in ids], dtype=pl.String)
        rows = self.find(asked)
        if rows.has_nulls():
            hint = f"Ids are in column {self.recipe.names.id!r}, and look like {self.ids[0]!r}"
            hint = f"Ids are row numbers from 0 to {self.size - 1}" if self.recipe.numbered else hint
            raise InputError(f"No row has the id {asked.filter(rows.is_null())[0]!r}. {hint}.")
        return rows.to_numpy().astype(np.int64)

    def find(self, ids: pl.Series) -> pl.Series:
        """The row number of each id, or null."""
        wanted = id_text(ids) if self.ids.dtype == pl.String else whole_numbers(id_text(ids))
        rows = self.ids.is_in(wanted.implode()).arg_true()
        return wanted.replace_strict(self.ids[rows], rows, default=None, return_dtype=pl.Int64)

    @cached_property
    def encoder(self) -> "Encoder":
        from starlace.tables import Encoder

        return Encoder.load(self.path / ENCODER)

    @cached_property
    def index(self) -> "Index":
        """The rows' vectors, under their row numbers."""
        from starlace.neighbors import Index

        return Index.load(self.path / INDEX, mmap=True)

    @cached_property
    def vectors(self) -> np.ndarray:
        return vectors_in_order(self.index)

    @cached_property
    def detector(self) -> "Model":
        from starlace.anomalies.files import read_model

        return read_model(self.path / DETECTOR)[0]

    @cached_property
    def exact_detector(self) -> "Model":
        """The detector, with its rules tested on the workspace's rows. Its file holds none."""
        return self.detector_among(~self.column(self.recipe.names.anomaly_flag).to_numpy())

    def detector_among(self, normal: np.ndarray) -> "Model":
        """The same, with rules that shut out the rows marked as normal."""
        return self.detector.tested_on(lambda names: pl.DataFrame(self.columns(names)), normal)

    @cached_property
    def event_scorer(self) -> "EventScorer | None":
        """For a log, what joins the detector's score with an event's history."""
        if self.recipe.log is None:
            return None
        from starlace.events.scoring import EventScorer

        return EventScorer.load(self.path / EVENT_SCORER, self.recipe.log)

    @property
    def threshold(self) -> float:
        """Rows with a higher anomaly score are flagged."""
        return (self.event_scorer or self.detector).threshold

    @cached_property
    def entities(self) -> Entities:
        """A log's entities; an ordinary table has none."""
        kinds = self.recipe.log.entities if self.recipe.log else {}
        return Entities.of(pl.DataFrame(self.columns(kinds)), kinds)

    @cached_property
    def entity_types(self) -> dict[str, pl.DataType]:
        """Whether each kind's ids are given as text or as whole numbers."""
        kinds = self.recipe.log.entities if self.recipe.log else {}
        return {
            kind: self.recipe.as_ids(ids, [name for name in kinds if kinds[name] == kind]).dtype
            for kind, ids in self.entities.ids.items()
        }

    @cached_property
    def entity_codes(self) -> np.ndarray | None:
        """[row, entity column]: a number for each entity, which an append keeps, or -1 for none."""
        return np.column_stack(list(self.entities.codes.values())) if self.recipe.log else None

    def entity_codes_of(self, rows: pl.DataFrame) -> np.ndarray | None:
        """The same for other rows, where an entity that is not known is -1."""
        log = self.recipe.log
        return np.column_stack(list(self.entities.codes_of(rows, log.entities).values())) if log else None

    @cached_property
    def times(self) -> np.ndarray | None:
        """Each event's time, in seconds or steps."""
        clock = self.recipe.log and self.recipe.log.clock
        return clock.read(pl.DataFrame(self.columns(clock.columns))) if clock else None

    def cached(self, name: str, compute: Callable[[], Arrays], stamp: str = "") -> Arrays:
        """Arrays that can be made again. A writable folder keeps them until `stamp` changes."""
        path = self.cache_path(name)
        with suppress(OSError, InputError):
            stored = read_arrays(path, "cache", _VERSION, mmap=CAN_REPLACE_OPEN)
            if stored.settings["stamp"] == stamp:
                return stored.arrays
        arrays = compute()
        with suppress(OSError):
            write_arrays(path, "cache", _VERSION, arrays, {"stamp": stamp})
        return arrays

    def cache_path(self, name: str) -> Path:
        return self.path / f"cache-{name}.safetensors"

    def check(self) -> None:
        """Raise now if a table is damaged."""
        for file in list(self._unchecked):
            self._checked(file)

    def _read(self, file: str, names: list[str]) -> list[pl.Series]:
        with self._reading:
            if missing := [name for name in dict.fromkeys(names) if (file, name) not in self._columns]:
                path = self._checked(file)
                positions = {name: at for at, name in enumerate(pl.read_parquet_schema(path))}
                wanted = pl.nth([positions[name] for name in missing])  # a name could pass for a pattern
                for column in pl.scan_parquet(path, glob=False).select(wanted).collect():
                    self._columns[file, column.name] = column.rechunk()
            return [self._columns[file, name] for name in names]

    def _checked(self, file: str) -> Path:
        path = self.path / file
        if (expected := self._unchecked.get(file)) and _checksum(path) != expected:
            raise DamagedFileError(f"{path} is damaged. Build the workspace again; its labels are kept.")
        self._unchecked.pop(file, None)
        return path


def vectors_in_order(index: "Index") -> np.ndarray:
    """The vectors by row number. An append moves the rows that it changes to the end of the index."""
    rows = np.arange(len(index))
    return index.vectors if np.array_equal(index.ids, rows) else index.vectors_of(rows)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()
