"""The block of a text column that a pretrained model encodes, and the choice of that model."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from starlace import progress
from starlace.errors import InputError
from starlace.storage.atomic import StrPath
from starlace.tables.columns import counted, quoted
from starlace.tables.encoding.block import LONGEST_TEXT, Setting, TextBlock, fill_hashed
from starlace.tables.encoding.pretrained.files import Origin
from starlace.tables.encoding.pretrained.model import INSTALL, Model, is_installed, load
from starlace.tables.encoding.terms import WORD

AUTO, WORDS = "auto", "words"
DEFAULT = Origin("Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9")
_OTHER_LANGUAGES = (
    "For other languages, try --text-model sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2."
)
_SAMPLE = 500  # texts, by which a column is judged
_ENGLISH = 0.4  # the least share of an English text's longer words that are one token of the default model
_SPELLED = 0.8  # the least share of words that a model should be able to spell
_MANY = 100_000  # texts


def usable(text_model: StrPath) -> str:
    """`model_name`, once a model that was asked for by name has been seen to load."""
    if (name := model_name(text_model)) not in (AUTO, WORDS):
        _named(name)
    return name


def model_name(text_model: StrPath) -> str:
    """`text_model` as it can be stored: "auto", "words", a hub name, or a folder's full path."""
    if not isinstance(text_model, str | os.PathLike) or not str(text_model).strip():
        raise InputError(f"text_model must be 'auto', 'words', a hub name or a folder; got {text_model!r}.")
    if isinstance(text_model, str) and text_model.strip().lower() in (AUTO, WORDS):
        return text_model.strip().lower()
    name, path = os.fspath(text_model), Path(text_model).expanduser()
    on_hub = isinstance(text_model, str) and name[0].isalnum() and name.count("/") <= 1 and "\\" not in name
    return name if on_hub and not path.exists() else str(path.absolute())


@dataclass(frozen=True)
class ModelBlock(TextBlock):
    """The model's unit vectors. Only its identity is stored; it is loaded when a text needs it."""

    method = "model"
    name: str
    revision: str | None
    fingerprint: str

    @classmethod
    def fit(cls, column: pl.Series, setting: Setting) -> Self | None:
        """None where the built-in encoding should serve."""
        name = setting.text_model
        if name == AUTO:
            name = model_name(os.environ.get("STARLACE_TEXT_MODEL") or AUTO)
        if name == WORDS or column.n_unique() < 2:
            return None
        texts = column.drop_nulls().unique().sort()
        some = texts.gather_every(1 + len(texts) // _SAMPLE).str.head(500)
        words = some.str.extract_all(r"[\p{L}\p{M}]+").explode().drop_nulls().to_list()
        if name == AUTO:
            model = None if _are_names(some) else _default_for(column.name, words)
        else:
            model = _named(name)
            if not _reads(model, words):
                progress.warn(
                    f"The text model {name} knows few of the words in column {quoted(column.name)}."
                    f" {_OTHER_LANGUAGES}"
                )
        if model is None:
            return None
        if len(texts) > _MANY:
            progress.notice(f"Embedding {len(texts):,} texts takes a while; --text-model words is quicker.")
        return cls(column.name, model.width, *model.origin, model.fingerprint)

    def fill(self, cells: pl.Series, out: np.ndarray, start: int) -> None:
        self.embed(cells, out, None, None)

    def embed(
        self,
        cells: pl.Series,
        out: np.ndarray,
        threads: int | None,
        known: tuple[pl.Series, np.ndarray] | None,
    ) -> None:
        """Run the model once on each distinct text, unless `known` has it: texts, and their vectors."""
        cells = cells.fill_null("")
        waiting = np.ones(len(cells), bool)
        if known is not None:
            places = _places(cells, known[0].fill_null(""))
            waiting = places < 0
            out[~waiting] = known[1][places[~waiting]]
        if waiting.any():
            cells = cells.filter(waiting)
            texts = cells.unique(maintain_order=True)
            vectors = self._model.embed(texts.str.head(LONGEST_TEXT).to_list(), threads)
            unread = np.count_nonzero(vectors, axis=1) == 0
            if len(lost := texts.filter(texts.str.contains(r"\p{L}") & pl.Series(unread))):
                progress.warn(
                    f"The text model {self.name} cannot read {counted(len(lost), 'text')} of column"
                    f" {quoted(self.column)}, such as {lost[0][:40]!r}, and takes each as unlike the rest."
                    f" {_OTHER_LANGUAGES}"
                )
            fill_hashed(texts, unread, vectors)
            out[waiting] = vectors[_places(cells, texts)]

    def phrases(self, phrases: pl.Series) -> np.ndarray:
        return self._model.embed(phrases.str.head(LONGEST_TEXT).to_list(), phrases=True)

    def knows(self, words: pl.Series) -> pl.Series:
        pieces = pl.Series(self._model.pieces(words.to_list()))
        return (pieces > 0) & (pieces <= (words.str.len_chars() // 3).clip(1))  # gibberish takes more pieces

    @cached_property
    def _model(self) -> Model:
        stake = f"Column {quoted(self.column)} was encoded by"
        remedy = "or encode the rows again: starlace build DIR --text-model MODEL, or refit(text_model=...)."
        try:
            model = load(Origin(self.name, self.revision))
        except InputError as error:
            raise InputError(f"{error} {stake} it, so new text needs it too. Restore it, {remedy}") from None
        if model.fingerprint != self.fingerprint:
            raise InputError(
                f"{stake} the text model {self.name}, which has changed since, so new text cannot be"
                f" compared with it. Put the earlier files back, {remedy}"
            )
        return model


def _named(name: str) -> Model:
    return load(DEFAULT if name == DEFAULT.name else Origin(name))


def _are_names(texts: pl.Series) -> bool:
    """Names and codes are alike by their spelling. They have a word or two, or a few with capitals."""
    words = texts.str.extract_all(WORD).explode().drop_nulls()
    words = words.filter(words.str.contains(r"^\p{L}"))
    capitalised = words.str.contains(r"^\p{Lu}").sum()
    return len(words) < 2.5 * len(texts) or (len(words) < 6 * len(texts) and capitalised > 0.8 * len(words))


def _default_for(column: str, words: list[str]) -> Model | None:
    """The default model, where it is at hand and suits these words."""
    instead = f"Column {quoted(column)} is compared by its words, not their meaning."
    if not is_installed():
        progress.notice(f"{instead} A pretrained model does better: {INSTALL}, and build again.")
        return None
    try:
        model = load(DEFAULT)
    except InputError as error:
        progress.warn(f"{instead} {error} Or give --text-model a folder, or words.")
        return None
    if not _reads(model, words):
        progress.notice(
            f"{instead} The default model reads English, and knows few of these words. {_OTHER_LANGUAGES}"
        )
        return None
    return model


def _reads(model: Model, words: list[str]) -> bool:
    if model.origin.name != DEFAULT.name:
        return bool((model.pieces(words) > 0).sum() >= _SPELLED * len(words))
    longer = [word for word in words if len(word) > 3]  # it has most languages' shortest words
    return bool((model.pieces(longer) == 1).sum() >= _ENGLISH * len(longer))


def _places(cells: pl.Series, texts: pl.Series) -> np.ndarray:
    """Where each cell first stands among the texts, or -1."""
    firsts = texts.arg_unique()
    return cells.replace_strict(texts[firsts], firsts, default=-1, return_dtype=pl.Int64).to_numpy()
