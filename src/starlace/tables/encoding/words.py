"""Text as encoders of format 1 have it: TF-IDF of its tokens, reduced by a truncated SVD."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from starlace.tables.encoding.block import LONGEST_TEXT, Setting, TextBlock, fill_hashed
from starlace.tables.encoding.terms import WORD


@dataclass(frozen=True)
class WordBlock(TextBlock):
    """Unit vectors. `weights` has a row a token: its singular vectors' entries times its idf."""

    method = "words"
    tokens: list[str]
    trigrams: bool  # whether the tokens are runs of three characters instead of words

    @classmethod
    def fit(cls, column: pl.Series, setting: Setting) -> None:
        """No new column is encoded this way."""

    def fill(self, cells: pl.Series, out: np.ndarray, start: int) -> None:
        out[:] = self.phrases(cells)
        fill_hashed(cells.fill_null(""), np.count_nonzero(out, axis=1) == 0, out)

    def phrases(self, phrases: pl.Series) -> np.ndarray:
        vectors = _frequencies(phrases, pl.Series(self.tokens, dtype=pl.String), self.trigrams) @ self.weights
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        return np.divide(vectors, lengths, out=np.zeros_like(vectors), where=lengths > 1e-4)


def _tokens(cells: pl.Series, trigrams: bool) -> pl.DataFrame:
    """A row and a token for each occurrence."""
    tokens = (
        pl.col("text").str.head(LONGEST_TEXT).str.normalize("NFKC").str.to_lowercase().str.extract_all(WORD)
    )
    if trigrams:
        spaced = " " + tokens.list.join(" ") + " "
        tokens = pl.concat_list(spaced.str.slice(shift).str.extract_all("...") for shift in range(3))
    return cells.to_frame("text").select(token=tokens).with_row_index("row").explode("token").drop_nulls()


def _frequencies(cells: pl.Series, known: pl.Series, trigrams: bool) -> Any:
    """A sparse matrix of 1 + log(count), with a row a cell and a column a known token."""
    from scipy.sparse import csr_array

    found = _tokens(cells, trigrams).join(known.to_frame("token").with_row_index("column"), on="token")
    places = found["row"].to_numpy().astype(np.int32), found["column"].to_numpy().astype(np.int32)
    matrix = csr_array((np.ones(len(found), np.float32), places), shape=(len(cells), len(known)))
    matrix.sum_duplicates()
    matrix.data = 1 + np.log(matrix.data)
    return matrix
