"""Rows as vectors whose Euclidean distances say how alike the rows are."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import polars as pl

from starlace import progress
from starlace.errors import DamagedFileError, InputError, NewerFormatError
from starlace.storage.arrays import read_arrays, write_arrays
from starlace.storage.atomic import StrPath
from starlace.tables.encoding.blocks import Block, fill, fit_categories, fit_numbers, fit_vectors, fit_words
from starlace.tables.frames import as_frame
from starlace.tables.kinds import Kind
from starlace.tables.table import Table, type_frame

_VERSION = 1
_TEXT_WIDTH = 32
_LONE_TEXT_WIDTH = 128  # where text is all there is
_CHUNK_ROWS = 32_768


class Encoder:
    """Encodes any later rows as it did the ones that it was fitted to. Make one with `Encoder.fit`."""

    def __init__(self, schema: Mapping[str, Any], blocks: list[Block]) -> None:
        self._schema = schema
        self._blocks = blocks

    @classmethod
    def fit(cls, frame: Any, kinds: Mapping[str, Kind | str] | None = None, *, seed: int = 0) -> Self:
        """Fit to a pandas or Polars frame. With `kinds`, only those columns are used; ids never are."""
        frame = as_frame(frame)
        if kinds is not None:
            kinds = {name: kind for name, kind in kinds.items() if kind != Kind.ID}
            frame = _only(frame, list(kinds))
        table = _noted(type_frame(frame, kinds=kinds))
        features = {name: kind for name, kind in table.kinds.items() if kind != Kind.ID}
        if not features:
            raise InputError(
                "The table has only ids, so its rows cannot be compared. Give a column another kind."
            )
        if table.frame.is_empty():
            raise InputError("The table has no rows.")
        blocks = _fit_blocks(table.frame, features, seed)
        used = [block.settings["column"] for block in blocks]
        columns = {name: table.schema["columns"][name] for name in used}
        return cls({**table.schema, "columns": columns, "header": used}, blocks)

    @property
    def columns(self) -> list[str]:
        """The columns that shape the vectors: all but ids and constants."""
        return list(self._schema["columns"])

    @property
    def width(self) -> int:
        """The length of each vector. Where all rows were equal it is 1, and every vector is zero."""
        return sum(block.settings["width"] for block in self._blocks) or 1

    def transform(self, frame: Any) -> np.ndarray:
        """One float32 vector a row. A row's vector does not depend on the rows beside it."""
        frame = as_frame(frame)
        vectors = np.zeros((len(frame), self.width), np.float32)
        columns = _noted(type_frame(_only(frame, self.columns), like=self._schema)).frame.to_dict()
        with progress.task("Encoding rows" if len(frame) > _CHUNK_ROWS else None, len(frame)) as advance:
            for start in range(0, len(frame), _CHUNK_ROWS):
                rows, left = vectors[start : start + _CHUNK_ROWS], 0
                for block in self._blocks:
                    cells, width = columns[block.settings["column"]], block.settings["width"]
                    fill(block, cells.slice(start, _CHUNK_ROWS), rows[:, left : left + width], start)
                    left += width
                advance(len(rows))
        return vectors

    def state(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """Arrays and JSON-able settings, to store inside another file."""
        arrays = {
            f"block_{n}": block.weights for n, block in enumerate(self._blocks) if block.weights is not None
        }
        blocks = [block.settings for block in self._blocks]
        return arrays, {"version": _VERSION, "schema": self._schema, "blocks": blocks}

    @classmethod
    def from_state(cls, arrays: Mapping[str, np.ndarray], settings: Mapping[str, Any]) -> Self:
        try:
            if settings["version"] > _VERSION:
                raise NewerFormatError("This encoder was stored by a later release. Upgrade Starlace.")
            blocks = [Block(block, arrays.get(f"block_{n}")) for n, block in enumerate(settings["blocks"])]
            return cls(settings["schema"], blocks)
        except (KeyError, TypeError):
            raise DamagedFileError("The stored encoder is incomplete. Fit it again.") from None

    def save(self, path: StrPath) -> None:
        write_arrays(path, "encoder", _VERSION, *self.state())

    @classmethod
    def load(cls, path: StrPath) -> Self:
        stored = read_arrays(path, "encoder", _VERSION)
        return cls.from_state(stored.arrays, stored.settings)


def _only(frame: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """Spare the reader the other columns. If one is absent, the reader gets all, to match or report it."""
    columns = frame.to_dict()
    return pl.DataFrame({name: columns[name] for name in names}) if columns.keys() >= set(names) else frame


def _noted(table: Table) -> Table:
    for note in table.notes:
        progress.notice(note)
    return table


def _fit_blocks(frame: pl.DataFrame, kinds: Mapping[str, Kind], seed: int) -> list[Block]:
    def named(*wanted: Kind) -> list[pl.Series]:
        return [frame[name] for name, kind in kinds.items() if kind in wanted]

    blocks = list(filter(None, map(fit_numbers, named(Kind.NUMBER, Kind.DATE))))
    blocks += filter(None, map(fit_categories, named(Kind.CATEGORY)))
    texts, vectors = named(Kind.TEXT), named(Kind.VECTOR)
    width = _TEXT_WIDTH if blocks or vectors or len(texts) > 2 else _LONE_TEXT_WIDTH
    blocks += filter(None, (fit_words(column, width, seed) for column in texts))
    # An embedding sums up many features, so embeddings weigh as much as all other columns together.
    # One on its own is left as it is, so that distances are the user's own.
    variance = max(len(blocks) / len(vectors), 1) if vectors and len(blocks) + len(vectors) > 1 else None
    return blocks + [fit_vectors(column, variance) for column in vectors]
