"""One generation's files. Each is read when first needed, so that a query loads no more than it uses."""

import io
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
import xxhash

from starlace.errors import DamagedFileError, InputError
from starlace.graphs.column import name_of
from starlace.storage.arrays import read_arrays, write_arrays
from starlace.storage.atomic import replacing
from starlace.workspace.store.folder import Pinned
from starlace.workspace.store.journal import Keying
from starlace.workspace.store.keys import as_text, row_keys
from starlace.workspace.store.recipe import SOURCE, Recipe, Source

if TYPE_CHECKING:
    from starlace.anomalies.model import Model
    from starlace.neighbors import Index
    from starlace.tables import Encoder

PLAN = "plan.safetensors"
ROWS = "rows.parquet"
LINKS = "links.parquet"
KEYS = "keys.parquet"
ENCODER = "encoder.safetensors"
INDEX = "index.safetensors"
DETECTOR = "detector.safetensors"
_VERSION = 1

Arrays = dict[str, np.ndarray]


def write_tables(path: Path, recipe: Recipe, rows: pl.DataFrame, links: pl.DataFrame | None) -> None:
    """Write the rows (with their link features and scores), the links, the keys and the plan."""
    keys = (
        None
        if recipe.keying.by == "id"
        else row_keys(rows[list(recipe.keying.columns)], recipe.keying).to_frame()
    )
    checksums = {}
    for name, frame in [(ROWS, rows), (LINKS, links), (KEYS, keys)]:
        if frame is not None:
            buffer = io.BytesIO()  # Polars would report a full disk as a malformed file
            frame.write_parquet(buffer, compression="lz4")
            with replacing(path / name) as file:
                file.write(buffer.getbuffer())
            checksums[name] = _checksum(path / name)
    settings = {"plan": recipe.to_json(), "rows": rows.height, "checksums": checksums}
    write_arrays(path / PLAN, "plan", _VERSION, {}, settings)


def write_encoder(path: Path, encoder: "Encoder") -> None:
    write_arrays(path / ENCODER, "encoder", _VERSION, *encoder.state())


class Generation:
    def __init__(self, pinned: Pinned) -> None:
        self._pinned = pinned
        self.path, self.number = pinned.path, pinned.number
        settings = read_arrays(self.path / PLAN, "plan", _VERSION).settings
        self.recipe = Recipe.from_json(settings["plan"])
        self.size: int = settings["rows"]
        self._unchecked: dict[str, str] = settings["checksums"]
        self._columns: dict[tuple[str, str], pl.Series] = {}
        self._reading = threading.Lock()

    def columns(self, names: Iterable[str]) -> list[pl.Series]:
        """Columns of the table, link features and anomaly results."""
        return self._read(ROWS, list(names))

    def column(self, name: str) -> pl.Series:
        return self.columns([name])[0]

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
        return Source(self.recipe, pl.DataFrame(self.columns(self.recipe.kinds)), self.links())

    @property
    def own_keys(self) -> pl.Series:
        """The key under which each row's answers are recorded."""
        return self.ids.alias("key") if self.recipe.keying.by == "id" else self._read(KEYS, ["key"])[0]

    def keys(self, keying: Keying) -> pl.Series | None:
        """Each row's key under this keying or an earlier one, or None if its columns have gone."""
        if keying == self.recipe.keying:
            return self.own_keys
        own = list(self.recipe.kinds)
        if self.recipe.numbered and keying.by == "id":
            own.remove(self.recipe.names.id)  # row numbers must not pass for the ids that the table once had
        spelt = {name.casefold(): name for name in own} | {name: name for name in own}
        found = [spelt.get(name) or spelt.get(name.casefold()) for name in keying.columns]
        if None in found:
            return None
        return row_keys(pl.DataFrame(self.columns(filter(None, found))), keying)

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
        wanted = as_text(ids).cast(self.ids.dtype, strict=False)
        rows = self.ids.is_in(wanted.implode()).arg_true()
        return wanted.replace_strict(self.ids[rows], rows, default=None, return_dtype=pl.Int64)

    @cached_property
    def encoder(self) -> "Encoder":
        from starlace.tables import Encoder

        return Encoder.from_state(*read_arrays(self.path / ENCODER, "encoder", _VERSION)[:2])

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

    def cached(self, name: str, compute: Callable[[], Arrays], stamp: str = "") -> Arrays:
        """Arrays that can be made again. A writable folder keeps them until `stamp` changes."""
        path = self.cache_path(name)
        with suppress(OSError, InputError):
            stored = read_arrays(path, "cache", _VERSION, mmap=True)
            if stored.settings["stamp"] == stamp:
                return stored.arrays
        arrays = compute()
        with suppress(OSError):
            write_arrays(path, "cache", _VERSION, arrays, {"stamp": stamp})
        return arrays

    def cache_path(self, name: str) -> Path:
        return self.path / f"cache-{name}.safetensors"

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
    checksum = xxhash.xxh3_64()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum.update(block)
    return checksum.hexdigest()
