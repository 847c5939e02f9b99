"""Text as vectors: TF-IDF of its tokens, reduced by a truncated SVD."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from starlace.kernels.pool import single_blas
from starlace.tables.encoding.block import Block, Setting, fill_hashed
from starlace.tables.text import UNSPACED

_WORD = rf"[{UNSPACED}]|[\w--[{UNSPACED}]]+"
_LONGEST = 20_000  # characters of a cell that count
_MOST_TEXTS = 20_000  # that the model is fitted to
_MOST_TOKENS = 20_000
_SHORT = 4  # words a cell, below which spelling says more than words do
_WIDTH = 32
_LONE_WIDTH = 128  # where text is all there is


@dataclass(frozen=True)
class TextBlock(Block):
    """Unit vectors. `weights` has a row a token: its singular vectors' entries times its idf."""

    method = "words"
    tokens: list[str]
    trigrams: bool  # whether the tokens are runs of three characters instead of words

    @classmethod
    def fit(cls, column: pl.Series, setting: Setting) -> Self | None:
        from sklearn.preprocessing import normalize
        from sklearn.utils.extmath import randomized_svd

        if column.n_unique() < 2:
            return None
        width = _WIDTH if setting.blocks or setting.later or setting.columns > 2 else _LONE_WIDTH
        texts = column.drop_nulls().unique().sort()  # so that the order of rows changes nothing
        if len(texts) > _MOST_TEXTS:
            texts = texts.gather(
                np.random.default_rng(setting.seed).choice(len(texts), _MOST_TEXTS, replace=False)
            )
        trigrams = texts.str.head(_LONGEST).str.count_matches(_WORD).sum() < _SHORT * len(texts)
        counts = _tokens(texts, trigrams).unique()["token"].value_counts()
        counts = counts.sort("count", "token", descending=[True, False]).head(_MOST_TOKENS)
        if counts.is_empty():
            return None
        idf = np.log((1 + len(texts)) / (1 + counts["count"].to_numpy())) + 1
        matrix = normalize(
            _frequencies(texts, counts["token"], trigrams).multiply(idf.astype(np.float32)).tocsr()
        )
        with single_blas():
            _, sizes, directions = randomized_svd(
                matrix, min(width, *matrix.shape), n_iter=4, random_state=setting.seed
            )
        weights = directions[sizes > 1e-4 * sizes[0]].T * idf[:, None]
        weights = np.ascontiguousarray(weights, np.float32)
        return cls(column.name, weights.shape[1], counts["token"].to_list(), trigrams, weights=weights)

    def fill(self, cells: pl.Series, out: np.ndarray, start: int) -> None:
        vectors = _frequencies(cells, pl.Series(self.tokens, dtype=pl.String), self.trigrams) @ self.weights
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        out[:] = np.divide(vectors, lengths, out=np.zeros_like(vectors), where=lengths > 1e-4)
        # Left at zero, a text of unknown words would be nearer to every other than they are to each other.
        fill_hashed(cells.fill_null(""), np.count_nonzero(out, axis=1) == 0, out)


def _tokens(cells: pl.Series, trigrams: bool) -> pl.DataFrame:
    """A row and a token for each occurrence."""
    tokens = pl.col("text").str.head(_LONGEST).str.normalize("NFKC").str.to_lowercase().str.extract_all(_WORD)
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
