"""How a column of each kind becomes a block of a row's vector.

Two rows that differ in a column are about √2 apart in its block, whatever its kind and the width of
the block. That is the usual distance between z-scores, between one-hot codes and between unit vectors.
"""

import hashlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from starlace.errors import InputError
from starlace.tables.encoding.words import TextModel, embed_text, fit_text
from starlace.tables.text import quoted

_ONE_HOT = 32  # categories that each get a dimension, if there are no more
_COMMON = 16  # otherwise this many do, and the others share as many again
_GAP = 1.0  # what a missing number adds to the distance from a present one
_LARGEST = 1e300  # keeps differences of numbers finite


class Block(NamedTuple):
    """`settings` are JSON-able, and always have `column`, `method` and `width`."""

    settings: dict[str, Any]
    weights: np.ndarray | None = None


def fit_numbers(column: pl.Series) -> Block | None:
    """z-scores of asinh((x - median) / median non-zero deviation), and a 0/1 for gaps if there are any."""
    values = _floats(column.drop_nulls())
    if not len(values):
        return None
    values.sort()  # so that the order of rows changes no rounding
    median = float(np.median(values))
    deviations = np.abs(values[values != median] - median)
    if not (len(deviations) or column.has_nulls()):
        return None
    deviation = float(np.median(deviations)) if len(deviations) else max(abs(median), 1.0)
    tamed = _tamed(values, median, deviation)
    scale = {"median": median, "deviation": deviation, "mean": tamed.mean(), "spread": tamed.std() or 1.0}
    return _block(column, "numbers", 1 + column.has_nulls(), **{key: float(x) for key, x in scale.items()})


def fit_categories(column: pl.Series) -> Block | None:
    """A 0/1 for each category, a gap being one. Among many, the rarer ones get hashed unit vectors."""
    counts = column.cast(pl.String).fill_null("").alias("value").value_counts()
    values = counts.sort("count", "value", descending=[True, False])["value"]
    if len(values) < 2:
        return None
    if len(values) <= _ONE_HOT:
        return _block(column, "categories", len(values), values=values.to_list())
    return _block(column, "categories", 2 * _COMMON, values=values.head(_COMMON).to_list())


def fit_words(column: pl.Series, width: int, seed: int) -> Block | None:
    if column.n_unique() < 2 or (model := fit_text(column, width, seed)) is None:
        return None
    block = _block(
        column, "words", model.weights.shape[1], tokens=model.tokens.to_list(), trigrams=model.trigrams
    )
    return block._replace(weights=model.weights)


def fit_vectors(column: pl.Series, variance: float | None) -> Block:
    """Vectors centred and scaled to this total variance; with None, as they are."""
    width: int = column.dtype.size  # type: ignore[attr-defined]
    some = column.drop_nulls()
    if variance is None or some.is_empty():
        return _block(column, "vectors", width)
    vectors = some.gather_every(1 + len(some) * width // 10_000_000).to_numpy().astype(np.float64)
    scale = np.sqrt(min(variance, width) / (vectors.var(axis=0).sum() or 1.0))
    return _block(column, "vectors", width, scale=float(scale))._replace(weights=vectors.mean(axis=0))


def fill(block: Block, column: pl.Series, out: np.ndarray, start: int) -> None:
    """Encode rows into `out`, which holds zeros. `start` is the number of rows before them, for messages."""
    method = block.settings["method"]
    if method == "numbers":
        _fill_numbers(block.settings, column, out)
    elif method == "categories":
        _fill_categories(block.settings["values"], column.cast(pl.String).fill_null(""), out)
    elif method == "words":
        _fill_words(block, column, out)
    elif block.weights is not None:
        out[:] = np.nan_to_num((column.to_numpy() - block.weights) * block.settings["scale"])
    elif column.has_nulls():
        row = start + column.is_null().arg_true()[0] + 1
        raise InputError(f"Column {quoted(column.name)}, row {row:,}, has no vector. Fill or remove the row.")
    else:
        out[:] = column.to_numpy()


def _block(column: pl.Series, method: str, width: int, **settings: Any) -> Block:
    return Block({"column": column.name, "method": method, "width": width, **settings})


def _floats(column: pl.Series) -> np.ndarray:
    return np.clip(column.cast(pl.Float64).to_numpy(), -_LARGEST, _LARGEST)


def _tamed(values: np.ndarray, median: float, deviation: float) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.arcsinh(np.clip((values - median) / deviation, -_LARGEST, _LARGEST))


def _fill_numbers(scale: dict[str, Any], column: pl.Series, out: np.ndarray) -> None:
    scores = (_tamed(_floats(column), scale["median"], scale["deviation"]) - scale["mean"]) / scale["spread"]
    gaps = np.isnan(scores)
    out[:, 0] = np.where(gaps, 0, scores)
    out[:, 1:] = _GAP * gaps[:, None]


def _fill_categories(common: list[str], cells: pl.Series, out: np.ndarray) -> None:
    places = cells.replace_strict(common, range(len(common)), default=-1, return_dtype=pl.Int32).to_numpy()
    known = places >= 0
    out[known.nonzero()[0], places[known]] = 1
    if out.shape[1] > len(common):
        _fill_hashed(cells, ~known, out[:, len(common) :])


def _fill_words(block: Block, cells: pl.Series, out: np.ndarray) -> None:
    assert block.weights is not None
    tokens = pl.Series(block.settings["tokens"], dtype=pl.String)
    out[:] = embed_text(cells, TextModel(tokens, block.weights, block.settings["trigrams"]))
    # Left at zero, a text of unknown words would be nearer to every other than they are to each other.
    _fill_hashed(cells.fill_null(""), np.count_nonzero(out, axis=1) == 0, out)


def _fill_hashed(cells: pl.Series, chosen: np.ndarray, out: np.ndarray) -> None:
    if chosen.any():
        cells = cells.filter(chosen)
        out[chosen] = _unit_vectors(cells.unique().sort().to_list(), out.shape[1])[
            cells.rank("dense").to_numpy() - 1
        ]


def _unit_vectors(values: Iterable[str], width: int) -> np.ndarray:
    """A direction that depends on the value alone, so that new values need no table."""
    digests = b"".join(hashlib.shake_128(value.encode()).digest(width) for value in values)
    vectors = np.frombuffer(digests, np.uint8).reshape(-1, width) - np.float32(127.5)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
