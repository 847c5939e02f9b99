"""Rows as vectors whose Euclidean distances say how alike the rows are."""

from collections.abc import Mapping
from functools import cached_property
from itertools import accumulate, islice
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from starlace import progress
from starlace.errors import DamagedFileError, InputError, NewerFormatError
from starlace.kernels.pool import run_chunks
from starlace.storage.arrays import read_arrays, write_arrays
from starlace.storage.atomic import StrPath
from starlace.tables.encoding.block import Block, Setting, TextBlock
from starlace.tables.encoding.categories import CategoryBlock
from starlace.tables.encoding.numbers import NumberBlock
from starlace.tables.encoding.pretrained.block import WORDS, ModelBlock, model_name
from starlace.tables.encoding.terms import TermBlock
from starlace.tables.encoding.vectors import VectorBlock
from starlace.tables.encoding.words import WordBlock
from starlace.tables.frames import as_frame
from starlace.tables.kinds import Kind
from starlace.tables.table import Table, type_frame, warn_left_out

_VERSION = 2
_CHUNK_ROWS = 32_768
# In the order in which they are fitted, and lie in a vector. A column gets the first block that takes it.
_BLOCKS: dict[tuple[Kind, ...], tuple[type[Block], ...]] = {
    (Kind.NUMBER, Kind.DATE): (NumberBlock,),
    (Kind.CATEGORY,): (CategoryBlock,),
    (Kind.TEXT,): (ModelBlock, TermBlock, WordBlock),
    (Kind.VECTOR,): (VectorBlock,),
}
_METHODS = {block.method: block for blocks in _BLOCKS.values() for block in blocks}


class Earlier(NamedTuple):
    """Rows that another encoder has encoded. Where the model is the same, their texts need no new run."""

    encoder: "Encoder"
    frame: pl.DataFrame
    vectors: np.ndarray
    scaled: bool  # whether each row's vector has been scaled since

    def embedded(self, block: ModelBlock) -> tuple[pl.Series, np.ndarray] | None:
        if block not in self.encoder._blocks:
            return None
        vectors = self.vectors[:, self.encoder.spans[block.column]]
        if self.scaled:
            vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        return self.frame[block.column], vectors


class Encoder:
    """Encodes any later rows as it did the ones that it was fitted to. Make one with `Encoder.fit`."""

    def __init__(self, schema: Mapping[str, Any], blocks: list[Block]) -> None:
        self._schema = schema
        self._blocks = blocks

    @classmethod
    def fit(
        cls,
        frame: Any,
        kinds: Mapping[str, Kind | str] | None = None,
        *,
        seed: int = 0,
        text_model: StrPath = WORDS,
    ) -> Self:
        """Learn how to encode each column.

        Args:
            frame: A pandas or Polars frame.
            kinds: The columns to use, and the kind of each; ids are never used. Without it, kinds go by
                the columns' types and values, and a warning names each column that is left out.
            seed: Seeds the built-in encoding of text.
            text_model: What encodes text: "words" for the built-in encoding, a sentence model's name on the
                Hugging Face Hub or its folder, or "auto" for a small English model where that is installed
                and suits the column, and else "words".

        Returns:
            The fitted encoder.
        """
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
        blocks = _fit_blocks(table.frame, features, seed, model_name(text_model))
        used = [block.column for block in blocks]
        if kinds is None:
            warn_left_out(table, used)
        columns = {name: table.schema["columns"][name] for name in used}
        return cls({**table.schema, "columns": columns, "header": used}, blocks)

    @property
    def columns(self) -> list[str]:
        """The columns that shape the vectors: all but ids and constants."""
        return list(self._schema["columns"])

    @property
    def width(self) -> int:
        """The length of each vector. Where all rows were equal it is 1, and every vector is zero."""
        return sum(block.width for block in self._blocks) or 1

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Which part of a vector each column fills."""
        ends = accumulate(block.width for block in self._blocks)
        return {
            block.column: slice(end - block.width, end) for block, end in zip(self._blocks, ends, strict=True)
        }

    @property
    def text_models(self) -> dict[str, str]:
        """What encodes each text column: "words", or a model's name or folder."""
        return {
            block.column: block.name if isinstance(block, ModelBlock) else WORDS
            for block in self.text_blocks()
        }

    def anonymous(self) -> Self:
        """An encoder like this one that keeps no term of fewer than five texts, and gives no text away."""
        return type(self)(
            self._schema, [b.anonymous() if isinstance(b, TermBlock) else b for b in self._blocks]
        )

    def transform(
        self, frame: Any, *, threads: int | None = None, earlier: Earlier | None = None
    ) -> np.ndarray:
        """Encode rows. A row's vector does not depend on the rows beside it.

        Args:
            frame: A pandas or Polars frame with the encoder's columns.
            threads: How many to use; by default, one a core.
            earlier: Rows whose embeddings are reused. A workspace passes those of its last build.

        Returns:
            One float32 vector a row.
        """
        frame = as_frame(frame)
        vectors = np.zeros((len(frame), self.width), np.float32)
        columns = _noted(type_frame(_only(frame, self.columns), like=self._schema)).frame.to_dict()
        quick = [block for block in self._blocks if not isinstance(block, ModelBlock)]

        def fill(start: int, stop: int) -> None:
            for block in quick:
                block.fill(
                    columns[block.column][start:stop], vectors[start:stop, self.spans[block.column]], start
                )

        run_chunks(
            fill, len(frame), _CHUNK_ROWS, threads, "Encoding rows" if len(frame) > _CHUNK_ROWS else None
        )
        for block in self._blocks:
            if isinstance(block, ModelBlock):  # the whole column at once, so that no text is embedded twice
                known = None if earlier is None else earlier.embedded(block)
                block.embed(columns[block.column], vectors[:, self.spans[block.column]], threads, known)
        return vectors

    def text_blocks(self) -> list[TextBlock]:
        """For the workspace's search by phrase; not part of the documented API."""
        return [block for block in self._blocks if isinstance(block, TextBlock)]

    def state(self, prefix: str = "") -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """The encoder in two parts, to store inside another file.

        Args:
            prefix: Put before the name of each array.

        Returns:
            Named arrays, and JSON-able settings.
        """
        weights = {f"{prefix}block_{n}": block.weights for n, block in enumerate(self._blocks)}
        arrays = {name: array for name, array in weights.items() if array is not None}
        blocks = [block.settings() for block in self._blocks]
        return arrays, {"version": _VERSION, "schema": self._schema, "blocks": blocks}

    @classmethod
    def from_state(
        cls, arrays: Mapping[str, np.ndarray], settings: Mapping[str, Any], prefix: str = ""
    ) -> Self:
        """The encoder that `state` described.

        Args:
            arrays: Its arrays, which may be among others.
            settings: Its settings.
            prefix: The one that `state` was given.

        Returns:
            An encoder that gives the same vectors.
        """
        try:
            if settings["version"] > _VERSION:
                raise NewerFormatError("This encoder was stored by a later release. Upgrade Starlace.")
            blocks = [
                _METHODS[fields.pop("method")](**fields, weights=arrays.get(f"{prefix}block_{n}"))
                for n, fields in enumerate(map(dict, settings["blocks"]))
            ]
            return cls(settings["schema"], blocks)
        except (KeyError, TypeError):
            raise DamagedFileError("The stored encoder is incomplete. Fit it again.") from None

    def save(self, path: StrPath) -> None:
        """Write the encoder to one file.

        Args:
            path: The file to write. One that is there is replaced only when the new one is whole.
        """
        write_arrays(path, "encoder", _VERSION, *self.state())

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Read an encoder that `save` wrote.

        Args:
            path: The file to read.
        """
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


def _fit_blocks(frame: pl.DataFrame, kinds: Mapping[str, Kind], seed: int, text_model: str) -> list[Block]:
    blocks: list[Block] = []
    later = len(kinds)
    for its_kinds, choices in _BLOCKS.items():
        names = [name for name, kind in kinds.items() if kind in its_kinds]
        later -= len(names)
        setting = Setting(seed, len(blocks), len(names), later, text_model)
        for name in names:
            blocks += islice(filter(None, (choice.fit(frame[name], setting) for choice in choices)), 1)
    return blocks
