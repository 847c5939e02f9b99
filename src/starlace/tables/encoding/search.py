"""The rows whose text is nearest to a phrase."""

from collections.abc import Iterator
from difflib import get_close_matches
from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl

from starlace import progress
from starlace.kernels.pool import single_blas
from starlace.tables.encoding.block import TextBlock
from starlace.tables.encoding.terms import TermBlock, plain, words_of

_SHORTLIST = 1_000  # rows, beyond those asked for, that the built-in encoding ranks by their exact TF-IDF
_MOST_COSINES = 1 << 24  # held at once
_CLOSE = 0.8  # how much of two words must match, for one to be a misspelling of the other
_HIT = pl.Schema({"phrase": pl.Int64, "row": pl.Int64, "cosine": pl.Float32})


class Texts(NamedTuple):
    """A text column, with its block and its part of the rows' vectors."""

    block: TextBlock
    cells: pl.Series
    vectors: np.ndarray


def search(columns: list[Texts], phrases: pl.Series, k: int, only: np.ndarray | None) -> pl.DataFrame:
    """The `phrase` (its place), `row` and cosine `distance` of each hit. A row's nearest column counts."""
    hits = pl.concat(
        [_HIT.to_frame(), *(hit for column in columns for hit in _hits(column, phrases, k, only))]
    )
    hits = hits.sort("phrase", "cosine", "row", descending=[False, True, False])
    hits = hits.unique(["phrase", "row"], keep="first", maintain_order=True)
    hits = hits.filter(pl.int_range(pl.len()).over("phrase") < k)
    if unknown := _unknown(columns, phrases, hits):
        pairs = hits.select("phrase", "row").iter_rows()
        kept = [n not in unknown or _misspells(phrases[n], columns, row) for n, row in pairs]
        hits = hits.filter(pl.Series(kept, dtype=pl.Boolean))
        named = ", ".join(repr(phrase[:80]) for phrase in phrases[sorted(unknown)[:5]])
        others = f" or {len(unknown) - 5:,} more" if len(unknown) > 5 else ""
        progress.warn(f"No word is known in {named}{others}, so only a close spelling can match.")
    return hits.select("phrase", "row", distance=(1 - pl.col("cosine")).clip(0))


def _hits(column: Texts, phrases: pl.Series, k: int, only: np.ndarray | None) -> Iterator[pl.DataFrame]:
    """Scan the column's own dimensions, which the index of whole rows cannot do."""
    block, cells, vectors = column
    rows = cells.is_not_null().arg_true().to_numpy()
    rows = rows if only is None else np.intersect1d(rows, only)
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[rows]  # under cosine, the index scales rows
    texts = plain(cells[rows]) if isinstance(block, TermBlock) else cells
    step = max(_MOST_COSINES // len(cells), 1)
    for start in range(0, len(phrases), step):
        wanted = block.phrases(phrases.slice(start, step))
        read = start + np.flatnonzero(wanted.any(axis=1))
        if not (len(read) and len(rows)):
            continue
        with single_blas():
            listed, cosines = rows, (wanted[read - start] @ vectors.T)[:, rows] / lengths
        if isinstance(block, TermBlock):
            # The vectors are too coarse to rank by, and may miss a rare word in a long table.
            chosen = np.zeros(len(rows), bool)
            chosen[_best(cosines, k + _SHORTLIST)] = True
            if rare := block.rare_words(phrases[read]).to_list():
                chosen |= texts.str.contains_any(rare).to_numpy()
            listed = rows[chosen]
            cosines = (block.tfidf(phrases[read]) @ block.tfidf(cells[listed]).T).toarray()
            cosines[cosines == 0] = -np.inf  # a row that shares nothing with the phrase is no hit
        best = _best(cosines, k)
        found = read.repeat(best.shape[1]), listed[best].ravel(), np.take_along_axis(cosines, best, 1).ravel()
        yield pl.DataFrame(list(found), _HIT).filter(pl.col("cosine").is_finite())


def _best(cosines: np.ndarray, k: int) -> np.ndarray:
    return np.argpartition(-cosines, min(k, cosines.shape[1]) - 1, axis=1)[:, :k]


def _unknown(columns: list[Texts], phrases: pl.Series, hits: pl.DataFrame) -> set[int]:
    """The phrases of which no word is in the table, nor in a model's vocabulary."""
    left = pl.DataFrame({"words": words_of(phrases)}).with_row_index("phrase")
    for rows, column in product((hits["row"].unique(), slice(None)), columns):  # the hits mostly settle it
        if len(words := left["words"].explode().drop_nulls().unique()):
            seen = words_of(column.cells[rows].unique()).explode().drop_nulls()
            known = words.filter(words.is_in(seen.implode()) | column.block.knows(words))
            left = left.filter(~pl.col("words").list.eval(pl.element().is_in(known.implode())).list.any())
    return set(left["phrase"])


def _misspells(phrase: str, columns: list[Texts], row: int) -> bool:
    asked, *texts = words_of(pl.Series([phrase, *(column.cells[row] for column in columns)])).to_list()
    return any(get_close_matches(word, text, 1, _CLOSE) for word, text in product(asked, texts))
