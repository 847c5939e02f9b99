"""Text as vectors: TF-IDF of its tokens, reduced by a truncated SVD."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from starlace.kernels.pool import single_blas
from starlace.tables.text import UNSPACED

_WORD = rf"[{UNSPACED}]|[\w--[{UNSPACED}]]+"
_LONGEST = 20_000  # characters of a cell that count
_MOST_TEXTS = 20_000  # that the model is fitted to
_MOST_TOKENS = 20_000
_SHORT = 4  # words a cell, below which spelling says more than words do


class TextModel(NamedTuple):
    tokens: pl.Series
    weights: np.ndarray  # a row a token: its singular vectors' entries times its inverse document frequency
    trigrams: bool  # whether the tokens are runs of three characters instead of words


def fit_text(cells: pl.Series, width: int, seed: int) -> TextModel | None:
    """None if the column has no tokens."""
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    texts = cells.drop_nulls().unique().sort()  # so that the order of rows changes nothing
    if len(texts) > _MOST_TEXTS:
        texts = texts.gather(np.random.default_rng(seed).choice(len(texts), _MOST_TEXTS, replace=False))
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
        _, sizes, directions = randomized_svd(matrix, min(width, *matrix.shape), n_iter=4, random_state=seed)
    weights = directions[sizes > 1e-4 * sizes[0]].T * idf[:, None]
    return TextModel(counts["token"], np.ascontiguousarray(weights, np.float32), trigrams)


def embed_text(cells: pl.Series, model: TextModel) -> np.ndarray:
    """Unit vectors, or zeros where a cell has no known token."""
    vectors = _frequencies(cells, model.tokens, model.trigrams) @ model.weights
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.divide(vectors, lengths, out=np.zeros_like(vectors), where=lengths > 1e-4)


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
