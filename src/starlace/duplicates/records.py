"""Tidy rows as arrays that kernels can compare, with how common each cell and word is."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from starlace.duplicates.roles import Role

MOST_WORDS = 48  # of a longer cell, the rarest stand for the whole
_CROWDED = 3  # pairs a row that share a value, which is more than duplicates would explain


class Records(NamedTuple):
    """A value is a distinct cell. A string is a word, or a value without its spaces."""

    values: np.ndarray  # [row, column]: the value, or -1 for a gap
    shares: np.ndarray  # [row, column]: the share of the other rows that have the same, at least one row's
    squeezed: np.ndarray  # each value's string
    word_starts: np.ndarray
    words: np.ndarray  # each value's words, the rarest first
    letter_starts: np.ndarray
    letters: np.ndarray  # each string's code points
    counts: np.ndarray  # the cells that have each string as a word
    numeric: np.ndarray  # whether each string starts with a digit
    is_name: np.ndarray  # by column, as are the next two
    is_worded: np.ndarray
    is_detail: np.ndarray
    implied: np.ndarray  # [i, j]: how often rows that share a value in column i share one in the coarser j


def as_records(cells: pl.DataFrame, roles: Mapping[str, Role]) -> Records:
    is_name = np.array([roles[name] == Role.NAME for name in cells.columns])
    is_worded = is_name | [roles[name] == Role.WORDS for name in cells.columns]
    is_detail = np.array([roles[name] == Role.DETAIL for name in cells.columns])
    stacked = pl.concat(
        column.alias("cell") if worded else column.alias("cell").str.replace_all(" ", "", literal=True)
        for column, worded in zip(cells, is_worded, strict=True)
    )
    codes, texts = _numbered(stacked)
    values = codes.reshape(cells.width, -1).T.copy()
    split = texts.str.split(" ").list.unique(maintain_order=True)
    lengths = split.list.len().to_numpy().astype(np.int64)
    numbers, strings = _numbered(pl.concat([texts.str.replace_all(" ", "", literal=True), split.explode()]))
    squeezed, words = numbers[: len(texts)], numbers[len(texts) :]
    owners = np.arange(len(texts)).repeat(lengths)
    counts = np.bincount(words, np.bincount(codes[codes >= 0])[owners], len(strings)).astype(np.int32)
    words = words[np.lexsort((counts[words], owners))]
    kept = np.arange(len(words)) - _starts(lengths)[owners] < MOST_WORDS
    same = np.where(values >= 0, squeezed[values], -1)
    return Records(
        values,
        np.column_stack([_shares(column) for column in same.T]),
        squeezed,
        _starts(np.minimum(lengths, MOST_WORDS)),
        words[kept],
        _starts(strings.str.len_chars().to_numpy()),
        np.frombuffer(strings.str.join("").item().encode("utf-32-le"), np.uint32),
        counts,
        strings.str.contains(r"^\d").to_numpy(),
        is_name,
        is_worded,
        is_detail,
        _implied(same),
    )


def _numbered(texts: pl.Series) -> tuple[np.ndarray, pl.Series]:
    """A number for each text, or -1 for null, and the distinct texts."""
    distinct = texts.drop_nulls().unique(maintain_order=True)
    numbers = pl.int_range(len(distinct), dtype=pl.Int32, eager=True)
    return texts.replace_strict(distinct, numbers, default=-1, return_dtype=pl.Int32).to_numpy(), distinct


def _starts(lengths: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def _shares(column: np.ndarray) -> np.ndarray:
    others = np.bincount(column + 1)[column + 1] - 1
    return (np.maximum(others, 1) / max(np.count_nonzero(column >= 0), 2)).astype(np.float32)


def _implied(same: np.ndarray) -> np.ndarray:
    """A postcode implies its town, so to agree on both is no stranger than to agree on the postcode."""
    size, width = same.shape
    implied, crowds = np.zeros((width, width)), np.zeros(width)
    shuffled = np.random.default_rng(0).permutation(size)
    for at, column in enumerate(same.T):
        counts = np.bincount(column[column >= 0]).astype(float)
        crowds[at] = (counts * (counts - 1)).sum() / 2
        order = shuffled[np.argsort(column[shuffled], kind="stable")]
        places = np.flatnonzero((np.diff(column[order]) == 0) & (column[order[1:]] >= 0))
        places = places[:: len(places) // 5000 + 1]
        first, second = same[order[places]], same[order[places + 1]]
        both = (first >= 0) & (second >= 0)
        rates = (both & (first == second)).sum(axis=0) / (both.sum(axis=0) + 1)
        # Where few rows share a value, they may be duplicates, which agree on most columns.
        alike = np.median(rates) > 0.5 and crowds[at] < _CROWDED * size
        implied[at] = 0 if alike else np.where(rates > 0.5, rates, 0)
    rank = np.argsort(np.argsort(crowds, kind="stable"))
    return implied * (rank[:, None] < rank)
