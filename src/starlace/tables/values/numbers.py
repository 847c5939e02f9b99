"""Numbers as people write them: 1,234.5, 1.234,5, 1 234,5, $12, 12%, (12), 12 kg."""

import numpy as np
import polars as pl

from starlace.tables.text import Parsed, is_missing, sample

_CURRENCY = r"(?:US|[ACRS]|AU|CA|HK|NZ)?\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|kr\.?|zł"
_UNIT = (
    r"%|‰|°[CF]?|[kmµμnc]?[gm][23]?|[mcd]?[lL]|t|lbs?|oz|ft|in|mi|[mµμn]?s|sec|min|h|hrs?|[kMG]?(?:Wh?|Hz|B|Pa)|m?V"
    r"|bar|kcal|px|pcs|mph|rpm|ppm|\pL{1,4}/\pL{1,3}"
)
_SPELLED = (
    rf"^(?<open>\()?(?<sign>[-+])? ?(?<before>{_CURRENCY})? ?(?<inner>[-(])?"
    r"(?<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?)(?<exponent>[eE][-+]?[0-9]+)?"
    rf"(?: ?(?<after>{_CURRENCY}|{_UNIT})| (?<word>\pL{{1,8}}?)s?)?(?<minus>-)?(?<close>\))?$"
)
_WITH_POINT = r"^(\d+|[1-9]\d{0,2}([, ']\d{3})+|[1-9]\d?(,\d\d)+,\d{3})?(\.\d+)?$"
_WITH_COMMA = r"^(\d+|[1-9]\d{0,2}([. ']\d{3})+)?(,\d+)?$"
_DECIMALS_OR_THOUSANDS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_IP_ADDRESS = r"^((25[0-5]|2[0-4]\d|1?\d?\d)\.){3}(25[0-5]|2[0-4]\d|1?\d?\d)$"
_MONTH = r"^(0[1-9]|1[0-2])\.(19|20)\d\d$"
_MAGNITUDES = {"k": 3, "K": 3, "M": 6, "B": 9, "bn": 9}
_DURATION = r"^(?:(?<days>[0-9]+) days?,? )?"
_DURATION += r"(?:(?<hours>[0-9]+):)?(?<minutes>[0-9]+):(?<seconds>[0-5][0-9](?:\.[0-9]+)?)$"
_EXACT = 2**53


def parse_numbers(cells: pl.Series, *, insist: bool = False) -> Parsed | None:
    """Read text as numbers, null where it is none. Unless `insist`, give up at once on a column of words."""
    if not (insist or _mostly_numbers(sample(cells))):
        return None
    whole = cells.cast(pl.Int64, strict=False)
    if whole.null_count() == cells.null_count():
        return Parsed({".": whole})
    plain, odd, marks = _plain(cells)
    if not odd.any():
        return Parsed({".": _tidy(plain, whole)}, _only(marks), mixed=len(marks) == 2)
    spelled, unit = _in_one_unit(_spelled(cells.filter(odd)), int(plain.count()))
    point, comma = spelled["."], spelled[","]
    marks |= {
        mark for mark, other in (".,", ",.") if (spelled[mark].is_not_null() & spelled[other].is_null()).any()
    }
    if not marks and unit in ("$", "£"):
        marks = {"."}
    # A cell that only one convention can read is read by that one, whichever is chosen for the rest.
    choices = {".": point.fill_null(comma), ",": comma.fill_null(point)}
    doubtful = cells.filter(odd).filter(point != comma)
    readings = {
        mark: _tidy(plain.clone().scatter(odd.arg_true(), choices[mark]), whole)
        for mark in (".," if len(doubtful) else ".")
    }
    return Parsed(readings, _only(marks), next(iter(doubtful), None), unit, mixed=len(marks) == 2)


def _only(marks: set[str]) -> str | None:
    return min(marks) if len(marks) == 1 else None


def _plain(cells: pl.Series) -> tuple[pl.Series, pl.Series, set[str]]:
    """The quick cases, such as 1.5 and 1,5: their values, which cells are odd, and the marks seen."""
    has = {mark: cells.str.contains(mark, literal=True) for mark in ".,"}
    pointed = cells.str.replace(",", ".", literal=True) if has[","].any() else cells
    values = pointed.cast(pl.Float64, strict=False)
    odd = cells.is_not_null() & (values.is_null() | cells.str.contains(_DECIMALS_OR_THOUSANDS))
    return values, odd, {mark for mark in ".," if (has[mark] & ~odd).any()}


def parse_durations(cells: pl.Series) -> Parsed | None:
    """1:02:03 as 3,723 and 2:03 as 123, if most cells are spelt so."""
    if 2 * (some := sample(cells)).str.contains(_DURATION).sum() <= len(some):
        return None
    parts = cells.str.extract_groups(_DURATION).struct.unnest().cast(pl.Float64, strict=False)
    hours = pl.col("days").fill_null(0) * 24 + pl.col("hours").fill_null(0)
    length = (hours * 60 + pl.col("minutes")) * 60 + pl.col("seconds")
    values = parts.select(length.alias(cells.name)).to_series()
    return Parsed({".": _tidy(values, values.cast(pl.Int64).clear(len(values)))})


def is_unit(cell: str) -> bool:
    return bool(pl.Series([cell]).str.normalize("NFKC").str.contains(f"^(?:{_CURRENCY}|{_UNIT})$").item())


def are_codes(cells: pl.Series) -> bool:
    """Whether a column of digits would lose something as numbers: 007, +4930123456, or 16 digits and more."""
    if not cells.str.contains(r"^(0\d|\d{16}|\+\d{8})").any():
        return False
    some = sample(cells)
    some = some.filter(~is_missing(some))
    if some.is_empty() or not some.str.contains(r"^\+?\d+$").all():
        return False
    if 2 * some.str.contains(r"^(\d{16}|\+\d{8})").sum() > len(some):
        return True
    padded = cells.str.contains(r"^0\d").sum()
    return padded > 0 and (padded >= 0.05 * cells.count() or some.str.len_bytes().n_unique() == 1)


def _mostly_numbers(some: pl.Series) -> bool:
    if some.str.contains(_MONTH).all() and some.str.starts_with("0").any():
        return False
    if 2 * some.cast(pl.Float64, strict=False).count() > len(some):
        return True
    some = some.filter(~is_missing(some))
    if some.str.contains(_IP_ADDRESS).all():
        return False
    spelled = _spelled(some)
    return 2 * spelled["."].fill_null(spelled[","]).count() > len(some)


def _spelled(cells: pl.Series) -> pl.DataFrame:
    """Each cell's value with a decimal point, its value with a decimal comma, and its unit."""
    text = cells.str.normalize("NFKC").str.replace_many({"−": "-", "–": "-", "’": "'"})
    parts = _in_full(text.str.replace(r"(\d)[.,]--?$", "$1")).str.extract_groups(_SPELLED).struct.unnest()
    digits, exponent = pl.col("digits"), pl.col("exponent").fill_null("")
    negative = pl.any_horizontal(
        pl.col("sign").eq_missing("-"), pl.col("inner", "minus", "close").is_not_null()
    )
    paired = (pl.col("open").is_not_null() | pl.col("inner").eq_missing("(")) == pl.col("close").is_not_null()

    def value(pattern: str, marks: dict[str, str]) -> pl.Expr:
        size = (digits.str.replace_many({" ": "", "'": "", **marks}) + exponent).cast(
            pl.Float64, strict=False
        )
        return pl.when(paired & digits.str.contains(pattern)).then(
            pl.when(negative).then(-size).otherwise(size)
        )

    return parts.select(
        value(_WITH_POINT, {",": ""}).alias("."),
        value(_WITH_COMMA, {".": "", ",": "."}).alias(","),
        unit=pl.concat_str("before", "after", "word", ignore_nulls=True),
    )


def _in_full(cells: pl.Series) -> pl.Series:
    """1.2K as 1.2e3. Without a K or a currency, 12B may be a flat and 6M half a year."""
    letters = set(cells.str.extract(r"\d(\pL+)$").drop_nulls().unique())
    if letters and letters <= _MAGNITUDES.keys() and cells.str.contains(r"\d[kK]$|^\p{Sc}").any():
        for letter in letters:
            cells = cells.str.replace(rf"(\d){letter}$", f"${{1}}e{_MAGNITUDES[letter]}")
    return cells


def _in_one_unit(spelled: pl.DataFrame, bare: int) -> tuple[pl.DataFrame, str]:
    """Keep the values in the column's commonest unit: 5 kg and 5 g are not one number."""
    units = spelled["unit"].filter(spelled["unit"] != "")
    if units.is_empty():
        return spelled, ""
    commonest = units.mode().sort().head(1)
    unit = commonest.item()
    # A currency sign is often left off, but a rare "5 kg" or "5%" among bare numbers is on another scale.
    bare += int(spelled.select(((pl.col("unit") == "") & pl.coalesce(".", ",").is_not_null()).sum()).item())
    if not commonest.str.contains(f"^(?:{_CURRENCY})$").item() and 2 * (units == unit).sum() <= bare:
        unit = ""
    return spelled.with_columns(pl.when(pl.col("unit").is_in(["", unit])).then(pl.col(".", ","))), unit


def _tidy(values: pl.Series, whole: pl.Series) -> pl.Series:
    """Null for NaN and infinity, and Int64 if all are whole. `whole` keeps long integers exact."""
    numbers = values.to_numpy()
    finite = np.isfinite(numbers)
    if finite.sum() < values.count():
        values = values.clone().scatter(np.flatnonzero(~finite), None)
    numbers = numbers[finite]
    if (numbers != np.floor(numbers)).any() or ((values.abs() >= _EXACT) & whole.is_null()).any():
        return values
    return whole.fill_null(values.cast(pl.Int64, strict=False))
