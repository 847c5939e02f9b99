"""The built-in encoding of text: TF-IDF of its words and their trigrams, in a few hundred dimensions.

A truncated SVD alone keeps the common terms and drops the rare ones, which are what sets a text apart. So a
vector has two parts: the text's leading singular directions, and a random projection of all that they
leave out. Distances then follow those between the whole TF-IDF vectors.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
import polars as pl

from starlace.kernels.pool import single_blas
from starlace.tables.encoding.block import LONGEST_TEXT, Setting, TextBlock, fill_hashed
from starlace.tables.text import UNSPACED, places_in

WORD = rf"[{UNSPACED}]|[\w--[{UNSPACED}]]+"  # in a script without spaces, one character
_RUN = rf"[{UNSPACED}]+|[\w--[{UNSPACED}]]+"
_ACCENT = r"[\u0300-\u036f]"
_HASHES = 1 << 20  # a term is known by its hash, so that one never seen before counts too
_MOST_TEXTS = 20_000  # that the model is fitted to
_MOST_CHARACTERS = 4_000_000  # that it is fitted to, or that are encoded at once
_MOST_TERMS = 16_000  # that the SVD is fitted to; the others count as rare
_WIDTH_ALONE = (128, 384)  # the least and the most, where the text is the only feature
_WIDTH_BESIDE = (64, 256)
_MOST_VALUES = 1 << 26  # in the vectors of all text columns; a longer table gets narrower ones
_REST = 0.65  # the weight of what the SVD leaves out: more finds strays better, less finds neighbours better
_RARE = 0.01  # the share of texts that a rare word is in, at most
_SHARED = 5  # texts, in which a term must be to stay in an anonymous block


@dataclass(frozen=True)
class TermBlock(TextBlock):
    """Unit vectors. `weights` has a row for each common term: its idf, then its singular vectors' entries."""

    method = "terms"
    terms: list[int]  # the hashes of the common terms
    rare: float  # the idf of any other

    @classmethod
    def fit(cls, column: pl.Series, setting: Setting) -> Self | None:
        from sklearn.feature_extraction.text import TfidfTransformer
        from sklearn.utils.extmath import randomized_svd

        if column.n_unique() < 2:
            return None
        texts = column.drop_nulls().unique().sort()  # so that the order of rows changes nothing
        texts = texts.gather(np.random.default_rng(setting.seed).permutation(len(texts))[:_MOST_TEXTS])
        texts = texts[_runs(texts)[0]]
        counts = _counts(texts)
        if not counts.nnz:
            return None
        tfidf = TfidfTransformer(sublinear_tf=True).fit(counts)
        seen = np.unique(counts.indices)
        terms = np.sort(seen[np.argsort(tfidf.idf_[seen], kind="stable")[:_MOST_TERMS]])
        matrix = tfidf.transform(counts)[:, terms]
        alone = not (setting.blocks or setting.later or setting.columns > 1)
        least, most = _WIDTH_ALONE if alone else _WIDTH_BESIDE
        width = max(min(most, _MOST_VALUES // len(column)) // setting.columns // 32 * 32, least)
        leading = min(width // 2, 128)
        with single_blas():
            _, sizes, directions = randomized_svd(
                matrix, min(leading, *matrix.shape), n_iter=3, random_state=setting.seed
            )
        weights = np.column_stack([tfidf.idf_[terms], directions[sizes > 1e-3 * sizes[0]].T])
        rare = float(np.log((1 + len(texts)) / 2) + 1)  # as if one text had it
        width = width - leading + weights.shape[1] - 1
        return cls(
            column.name, width, terms.tolist(), rare, weights=np.ascontiguousarray(weights, np.float32)
        )

    def anonymous(self) -> Self:
        """Only the weights of shared terms: that gives no fitted text away, and treats it as a new one.

        Fitted texts lie closer together along the singular directions than new ones do, so a sketch of twice
        the width takes their place.
        """
        assert self.weights is not None
        rare = self.rare - float(np.log(_SHARED / 2))  # as if one text too few had it
        shared = self.weights[:, 0] < rare - 1e-3
        terms, weights = np.compress(shared, self.terms).tolist(), self.weights[shared, :1]
        return replace(self, width=2 * self.width, terms=terms, rare=rare, weights=weights)

    def fill(self, cells: pl.Series, out: np.ndarray, start: int) -> None:
        for rows in _runs(cells):
            out[rows] = self.phrases(cells[rows])
        # Left at zero, a text without words would be nearer to every other than they are to each other.
        fill_hashed(cells.fill_null(""), np.count_nonzero(out, axis=1) == 0, out[:, self._leading :])

    def phrases(self, phrases: pl.Series) -> np.ndarray:
        from sklearn.preprocessing import normalize

        matrix = self.tfidf(phrases)
        vectors = matrix[:, self.terms] @ self._projection
        leading, rest = vectors[:, : self._leading], vectors[:, self._leading :]
        rest += self._sketch(matrix)
        # The length of what is left out is known exactly, so only its direction is left to chance.
        left = 1 - np.square(leading).sum(axis=1, keepdims=True)
        rest[:] = _REST * normalize(rest) * np.sqrt(np.where(left > 1e-4, left, 0))
        return normalize(vectors)

    def tfidf(self, texts: pl.Series) -> Any:
        """The whole TF-IDF vectors, as the unit rows of a sparse matrix."""
        return self._weighting.transform(_counts(texts))

    def rare_words(self, texts: pl.Series) -> pl.Series:
        """The distinct words of some texts that few of the fitted texts have."""
        words = words_of(texts).explode().drop_nulls().unique()
        counts = _counts(words)
        counts.data = self._weighting.idf_[counts.indices]
        return words.filter(counts.max(axis=1).toarray().ravel() >= min(1 - np.log(_RARE), self.rare - 1e-3))

    @property
    def _leading(self) -> int:
        assert self.weights is not None
        return self.weights.shape[1] - 1

    def _sketch(self, matrix: Any) -> np.ndarray:
        """A count sketch of each row: a term's hash picks a dimension and a sign."""
        from scipy.sparse import csr_array

        width = self.width - self._leading
        turn, places = np.divmod(matrix.indices, width)
        parts = np.where(turn % 2, matrix.data, -matrix.data), places, matrix.indptr
        return csr_array(parts, (matrix.shape[0], width)).toarray()

    @cached_property
    def _weighting(self) -> Any:
        from sklearn.feature_extraction.text import TfidfTransformer

        assert self.weights is not None
        weighting = TfidfTransformer(sublinear_tf=True)
        weighting.idf_ = np.full(_HASHES, self.rare, np.float32)
        weighting.idf_[self.terms] = self.weights[:, 0]
        return weighting

    @cached_property
    def _projection(self) -> np.ndarray:
        """Maps the common terms to the leading part, and to minus that part's share of the sketch."""
        from scipy.sparse import csr_array

        assert self.weights is not None
        directions, count = self.weights[:, 1:], len(self.terms)
        each = csr_array((np.ones(count, np.float32), self.terms, np.arange(count + 1)), (count, _HASHES))
        with single_blas():
            return np.hstack([directions, -directions @ (directions.T @ self._sketch(each))])


def plain(cells: pl.Series) -> pl.Series:
    """Texts in lower case and without accents."""
    apart = cells.fill_null("").str.head(LONGEST_TEXT).str.normalize("NFKD")
    return apart.str.replace_all(_ACCENT, "").str.normalize("NFC").str.to_lowercase()


def words_of(cells: pl.Series) -> pl.Series:
    return plain(cells).str.extract_all(WORD)


def _runs(cells: pl.Series) -> list[slice]:
    """Consecutive rows whose terms fit in memory together."""
    sizes = cells.str.len_chars().fill_null(0).clip(0, LONGEST_TEXT).cast(pl.Int64)
    ends = (sizes.cum_sum() // _MOST_CHARACTERS).unique_counts().cum_sum()
    return [slice(start, stop) for start, stop in pairwise([0, *ends])]


def _counts(cells: pl.Series) -> Any:
    """How often each text has each term. Each distinct word is cut into terms just once."""
    from scipy.sparse import csr_array
    from sklearn.feature_extraction.text import HashingVectorizer

    lists = plain(cells).str.extract_all(_RUN)
    sizes = lists.list.len().to_numpy()
    if not sizes.any():
        return csr_array((len(cells), _HASHES), dtype=np.float32)
    words = lists.filter(sizes > 0).explode()
    distinct = words.unique().sort()
    hasher = HashingVectorizer(
        analyzer=_terms, n_features=_HASHES, norm=None, alternate_sign=False, dtype=np.float32
    )
    terms = hasher.transform(zip(distinct, distinct.str.contains(f"[{UNSPACED}]"), strict=True))
    places = places_in(words, distinct).to_numpy(writable=True)
    parts = np.ones(len(words), np.float32), places, np.r_[0, sizes.cumsum()].astype(np.int32)
    counts = csr_array(parts, (len(cells), len(distinct))) @ terms
    counts.sort_indices()
    return counts


def _terms(run: tuple[str, bool]) -> list[str]:
    """A word and its trigrams; in a script without spaces, the characters and their pairs."""
    word, unspaced = run
    if unspaced:
        return [*word, *map("".join, pairwise(word))]
    spaced = f" {word} "
    return [word + "\0", *(spaced[at : at + 3] for at in range(len(word)))]
