"""What the encoding of every column kind has in common.

Two rows that differ in a column are about √2 apart in its block, whatever its kind and the width of
the block. That is the usual distance between z-scores, between one-hot codes and between unit vectors.
"""

import hashlib
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import polars as pl

LONGEST_TEXT = 20_000  # characters of a cell that count


class Setting(NamedTuple):
    """What a block may know of the table around its column."""

    seed: int
    blocks: int  # of the kinds that were fitted before this one
    columns: int  # of this kind
    later: int  # columns of the kinds still to be fitted
    text_model: str


@dataclass(frozen=True)
class Block(ABC):
    """How one column becomes `width` dimensions of a row's vector. All fields but `weights` are JSON-able."""

    method: ClassVar[str]  # its name in a file
    column: str
    width: int
    weights: np.ndarray | None = field(default=None, kw_only=True)

    @classmethod
    @abstractmethod
    def fit(cls, column: pl.Series, setting: Setting) -> Self | None:
        """None if the column cannot tell rows apart."""

    @abstractmethod
    def fill(self, cells: pl.Series, out: np.ndarray, start: int) -> None:
        """Encode rows into `out`, which holds zeros. `start` counts the rows before them, for messages."""

    def settings(self) -> dict[str, Any]:
        names = [field.name for field in fields(self) if field.name != "weights"]
        return {"method": self.method} | {name: getattr(self, name) for name in names}


@dataclass(frozen=True)
class TextBlock(Block):
    """Texts as unit vectors."""

    @abstractmethod
    def phrases(self, phrases: pl.Series) -> np.ndarray:
        """The vectors of phrases to search for, and zeros where nothing in one can be read."""

    def knows(self, words: pl.Series) -> pl.Series:
        """Which words mean something to the block even if no row has them."""
        return pl.repeat(False, len(words), eager=True)


def fill_hashed(cells: pl.Series, chosen: np.ndarray, out: np.ndarray) -> None:
    """Give the chosen rows a direction that depends on the value alone, so that new values need no table."""
    if chosen.any():
        cells, width = cells.filter(chosen), out.shape[1]
        digests = b"".join(hashlib.shake_128(value.encode()).digest(width) for value in cells.unique().sort())
        vectors = np.frombuffer(digests, np.uint8).reshape(-1, width) - np.float32(127.5)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        out[chosen] = vectors[cells.rank("dense").to_numpy() - 1]
