"""Categories: one value for all the spellings of a word, and booleans in their many spellings."""

from collections.abc import Sequence
from enum import StrEnum

import polars as pl

from starlace.errors import InputError
from starlace.tables import limits
from starlace.tables.columns import counted, quoted
from starlace.tables.text import MISSING, commonest

_TRUE = {"true", "t", "yes", "y", "wahr", "ja", "vrai", "oui", "verdadero", "sí", "si", "sim", "是"}
_FALSE = {"false", "f", "no", "n", "falsch", "nein", "nee", "faux", "non", "falso", "não", "否"}
_TRUTH = dict.fromkeys([*_TRUE, "1", "1.0"], True) | dict.fromkeys([*_FALSE, "0", "0.0"], False)
_MOST_SPELLINGS = 40
_FEW_LETTERS = 4
# A word in neither lower, upper nor title case, or a unit whose case tells milli from mega or bit from byte.
_ODD_CASE = (
    r"\p{Ll}\p{Lu}|\p{Lu}{2}\p{Ll}"
    r"|(?:^|\PL)(?:M(?:W|Wh|Hz|Pa|V|A|J|N|Ω|Sv|Bq|g)|m[gms]|[kKMGT][bB](?:ps)?)(?:$|\PL)"
)


class Case(StrEnum):
    """What letter case says in a column."""

    IGNORED = "ignored"
    WORDS = "words"  # nothing, except between two odd spellings, such as ShAdR and ShAdr
    CODES = "codes"  # it tells values apart


def are_booleans(cells: pl.Series) -> bool:
    """Whether the words say yes and no. A short word alone could be a code: NO for Norway."""
    if cells.head(1000).n_unique() > _MOST_SPELLINGS:
        return False
    words = set(_folded(cells.drop_nulls().unique())) - MISSING
    if not words <= _TRUTH.keys() or not words & (_TRUE | _FALSE) or words == {"si", "no"}:
        return False
    return len({_TRUTH[word] for word in words}) == 2 or words <= {"true", "false"}


def truth_of(word: str) -> bool | None:
    return _TRUTH.get(word.strip().lower())


def parse_booleans(cells: pl.Series) -> pl.Series:
    spellings = cells.drop_nulls().unique()
    truth = _folded(spellings).replace_strict(_TRUTH, default=None, return_dtype=pl.Boolean)
    return cells.replace_strict(spellings, truth, default=None, return_dtype=pl.Boolean)


def case_of(cells: pl.Series) -> Case:
    """A word is written in lower, upper or title case, or its own way (PayPal). Two odd ways mean codes."""
    values = cells.drop_nulls().unique()
    odd = _tidied(values.filter(values.str.contains(_ODD_CASE))).unique()
    return Case.WORDS if odd.str.to_lowercase().is_unique().all() else Case.CODES


def merge_spellings(
    cells: pl.Series, known: Sequence[str], exact: bool, case: Case = Case.IGNORED
) -> tuple[pl.Series, list[str], list[str]]:
    """Give values that differ only in letter case, spacing or a final period their commonest spelling.

    A spelling in `known` comes first. With `exact`, nothing is merged. Returns the column, its distinct
    values from the commonest down, and notes.
    """
    values = commonest(cells)["value"].alias("cell")
    if len(values) > limits.CATEGORIES:
        raise InputError(
            f"Column {quoted(cells.name)} has {len(values):,} categories; the limit is "
            f"{limits.CATEGORIES:,}. Take it as text or as an id (--kind), or ignore it."
        )
    if exact or set(known).issuperset(values):
        return cells, values.to_list(), []
    earlier = pl.Series("cell", known, pl.String)
    spellings = pl.concat([earlier, values]).unique(maintain_order=True)
    keys = _tidied(spellings) if case == Case.CODES else _folded(spellings)
    # In a large alphabet of one-letter codes, "a" and "A" are meant to differ.
    if keys.is_unique().all() or (keys.n_unique() > _FEW_LETTERS and (keys.str.len_chars() == 1).all()):
        return cells, values.to_list(), []
    usual = (
        pl.when(pl.col("cell").is_in(earlier.implode())).then("cell").otherwise(pl.first("cell").over("key"))
    )
    pairs = pl.DataFrame({"cell": spellings, "key": keys}).select("cell", usual=usual)
    changed = pairs.filter(pl.col("cell") != pl.col("usual"))
    if case == Case.WORDS:
        odd = changed["cell"].str.contains(_ODD_CASE) & changed["usual"].str.contains(_ODD_CASE)
        changed = changed.filter(~odd | (_tidied(changed["cell"]) == _tidied(changed["usual"])))
    notes = [
        f"Column {quoted(cells.name)}: merged {counted(len(changed), 'spelling')}, "
        f"such as {quoted(rare)} into {quoted(common)}."
        for rare, common in changed.head(1).rows()
    ]
    merged = cells.replace(changed["cell"], changed["usual"])
    return merged, merge_spellings(merged, (), exact=True)[1], notes


def _folded(cells: pl.Series) -> pl.Series:
    return _tidied(cells).str.to_lowercase()


def _tidied(cells: pl.Series) -> pl.Series:
    return cells.str.normalize("NFKC").str.replace_all(r"\s+", " ").str.replace(r"(\pL\pL)\.$", "$1")
