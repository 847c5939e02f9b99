"""Text cells: cleaning them, and what stands for a missing value."""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

# What stands for "no value" among numbers, dates and booleans. Among categories and ids these are kept.
MISSING = frozenset(
    r"""na n/a n.a. n/d nan -nan nat null none nil missing unknown <na> \n ? - -- --- – — . .. ...
    inf +inf -inf infinity -infinity #n/a #div/0! #value! #ref! #name? #num! #null! #spill! #calc! #error!
    #nv #wert! #zahl! #valeur! 0000-00-00""".split()  # noqa: SIM905
) | {"0000-00-00 00:00:00"}
# The start of a cell that a spreadsheet would run. The writer puts an apostrophe before it and the reader
# takes one off; matching earlier apostrophes too makes that reversible.
FORMULA = r"['\s]*[=+\-@＝＋－＠]"

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"  # scripts without spaces between words

_PADDING = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\0\x1a\u200b\ufeff"
_IS_MISSING = pl.first().str.to_lowercase().is_in(sorted(MISSING)).fill_null(True)
_SAMPLE = 1000


class Parsed(NamedTuple):
    """A text column read as numbers or dates, under both conventions where they differ."""

    readings: dict[str, pl.Series]  # by decimal mark, or by "day" and "month"; one if nothing is in doubt
    shown: str | None = None  # the convention that the column's own cells prove
    doubtful: str | None = None  # a cell that reads both ways
    unit: str = ""
    mixed: bool = False  # its cells prove both conventions

    @property
    def values(self) -> pl.Series:
        return self.readings.get(self.shown or "", next(iter(self.readings.values())))


def clean(cells: pl.Series) -> pl.Series:
    """Text without padding, with one spelling of accents and spaces, and null where empty."""
    untidy = cells.str.contains(r"^$|^[\s\x00\x1a]|[\s\x00\x1a]$|[^\x00-\x7f]")
    if not untidy.any():
        return cells
    rows = untidy.arg_true()
    text = pl.first().str.normalize("NFC").str.replace_all("[\u00a0\u202f]", " ").str.strip_chars(_PADDING)
    return cells.clone().scatter(
        rows, cells.gather(rows).to_frame().select(text.replace("", None)).to_series()
    )


def clean_frame(frame: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([clean(column) if column.dtype == pl.String else column for column in frame])


def is_missing(cells: pl.Series) -> pl.Series:
    return cells.to_frame().select(_IS_MISSING).to_series()


def sample(cells: pl.Series) -> pl.Series:
    """About a thousand filled cells from all over a column."""
    filled = cells.drop_nulls() if cells.has_nulls() else cells
    return filled.gather_every(len(filled) // _SAMPLE + 1) if len(filled) > _SAMPLE else filled


def distinct_names(names: Iterable[str | None]) -> list[str]:
    """Name nameless columns by position (`column_3`) and number repeats (`price_2`)."""
    wanted = [name or f"column_{place}" for place, name in enumerate(names, 1)]
    # Polars would take these for patterns that select other columns.
    wanted = [f"{name}_" if name == "*" or name[0] + name[-1] == "^$" else name for name in wanted]
    taken, result = set(wanted), []
    copies: dict[str, int] = {}
    for name in wanted:
        copies[name] = copies.get(name, 0) + 1
        if copies[name] > 1:
            while f"{name}_{copies[name]}" in taken:
                copies[name] += 1
            name = f"{name}_{copies[name]}"
            taken.add(name)
        result.append(name)
    return result


def without_point_zero(cells: pl.Series) -> pl.Series:
    """7.0 and 7,0 as 7. pandas and spreadsheets save whole numbers so."""
    if not (cells.str.ends_with(".0") | cells.str.ends_with(",0")).any():
        return cells
    return cells.str.replace(r"^(-?\d+)[.,]0$", "$1")


def places_in(cells: pl.Series, known: pl.Series | list[str]) -> pl.Series:
    """The place of each text among distinct `known` ones, or null."""
    return cells.cast(pl.Enum(known), strict=False).to_physical().cast(pl.Int32)


def commonest(cells: pl.Series) -> pl.DataFrame:
    """Each `value` as text, with its `count`, the commonest first."""
    counts = cells.cast(pl.String).drop_nulls().alias("value").value_counts()
    return counts.sort("count", "value", descending=[True, False])
