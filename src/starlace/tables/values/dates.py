"""Dates and times as people write them. Times with a zone are moved to UTC."""

import re
from datetime import date

import polars as pl

from starlace.errors import InputError
from starlace.tables.columns import quoted, words_of
from starlace.tables.text import Parsed, is_missing, sample

DATETIME = pl.Datetime("us")
STAMPS = 19000101_000000, 21001231_235959  # a date and a time, run together

_STAMP = "%Y%m%d%H%M%S"
_MONTH_NAMES = (
    "january february march april may june july august september october november december",
    "januar februar märz april mai juni juli august september oktober november dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
)
_MONTHS = {
    name[:size]: number
    for names in _MONTH_NAMES
    for number, name in enumerate(names.split(), 1)
    for size in (3, 4, len(name))
    if name[:size] != "jui"
}
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
_ZONE_HOURS |= {"est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = (
    r"(?:(?:t|,? |:| at )(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d)(?:[.,](?<fraction>\d+))?)?"
    rf" ?(?<half>[ap]m)? ?(?<zone>{'|'.join(_ZONE_HOURS)})?"
    r"(?:(?<sign>[-+])(?<zone_hour>\d\d?):?(?<zone_minute>\d\d)?)?)?"
)
_YEAR = r"(?<year>\d{4}|\d\d)"
_ORDINAL = r"(?<day>\d\d?)(?:st|nd|rd|th|\.)?"
_EITHER_ORDER = rf"(?<day>\d\d?)(?:[-/]|\. ?)(?<month>\d\d?)(?:[-/]|\. ?){_YEAR}"
_FORMS = (
    r"(?<year>\d{4})[-/.年](?<month>\d\d?)[-/.月](?<day>\d\d?)日?",
    _EITHER_ORDER,
    rf"{_ORDINAL}[-/ ]?(?<month>[a-zäéû]{{3,10}})\.?,?[-/ ]?{_YEAR}",
    rf"(?<month>[a-zäéû]{{3,10}})\.?[-/ ]{_ORDINAL},?[-/ ]{_YEAR}",
    r"(?<year>(?:19|20)\d\d)-(?<month>\d\d)(?<day>)",
    r"(?<month>[a-zäéû]{3,10})[- ](?<year>\d{4})(?<day>)",
    r"(?<month>0?[1-9]|1[0-2])[-/.](?<year>(?:19|20)\d\d)(?<day>)",
)
# Other spellings, each with how it reads in one of those forms.
_RESPELT = {
    r" \([a-z ]+\)$| uhr$": "",  # JavaScript names the zone
    r"^((?:19|20)\d\d)(\d\d)(\d\d)t?(\d\d)(\d\d)(\d\d)": "$1-$2-$3 $4:$5:$6",
    r" (\d\d?)\.(\d\d)\.(\d\d)\b": " $1:$2:$3",  # Oracle, and Finnish
    r"([a-z]) +(\d\d?) (\d\d:\d\d:\d\d(?: \S+)?) (\d{4})$": "$1 $2 $4 $3",  # C's ctime
}
_BIRTH = {"birth", "birthday", "birthdate", "born", "dob", "geburtsdatum", "naissance", "nacimiento"}
_VERSION = r"^\d\.\d+\.\d\d$|^\d+\.\d\.\d\d$"  # 1.2.10
_ISO = {"%Y-%m-%d": ""} | {
    f"%Y-%m-%d{mark}%H:%M:%S{fraction}": rf"{mark}\d\d:\d\d:\d\d{digits}"
    for fraction, digits in (("", ""), ("%.f", r"(\.\d+)?"))  # the second is eight times slower to read
    for mark in " T"
}


def parse_dates(cells: pl.Series, *, insist: bool = False) -> Parsed | None:
    """Read text as dates, null where it is none. Unless `insist`, give up at once if few look like it."""
    some = sample(cells)
    if not insist:
        some = some.filter(~is_missing(some))
        shaped = _respelt(some).str.contains("|".join(_whole(form, named=False) for form in _FORMS))
        if 2 * (shaped & ~some.str.contains(_VERSION)).sum() <= len(some):
            return None
    for layout, time in _ISO.items():
        if some.str.contains(rf"^\d{{4}}-\d\d-\d\d{time}$").all():
            values = cells.str.to_datetime(layout, time_unit="us", strict=False, cache=False)
            if values.null_count() == cells.null_count() and cells.str.contains(r"^\d{4}-").all():
                return Parsed({"day": values})
    return _parse_spelled(cells)


def dates_from_numbers(values: pl.Series) -> pl.Series:
    """Numbers that are known to be dates: years, spreadsheet days, 20240131, or Unix time in any unit."""
    number = pl.first().cast(pl.Float64)
    typical = abs(values.to_frame().select(number.median()).item() or 0)
    if 1000 <= typical < 3000 or 1e7 <= typical < 3e7 or STAMPS[0] <= typical <= STAMPS[1]:
        digits = (number if typical > 3000 else number * 10_000 + 101).cast(pl.Int64, strict=False)
        stamps = (digits if typical > 3e7 else digits * 10**6).cast(pl.String)
        return (
            values.to_frame().select(stamps.str.to_datetime(_STAMP, time_unit="us", strict=False)).to_series()
        )
    if typical < 1e6:
        micros = ((number - 25_569) * 86_400_000).round() * 1000  # a spreadsheet's day 25,569 is 1970-01-01
    else:
        micros = number * next((size for size in (1e6, 1e3, 1.0) if typical * size < 1e17), 1e-3)
    in_range = pl.when(micros.is_between(-6e16, 2.5e17)).then(micros.cast(pl.Int64, strict=False))
    return values.to_frame().select(in_range.cast(DATETIME)).to_series()


def _respelt(cells: pl.Series) -> pl.Series:
    text = cells.str.normalize("NFKC").str.to_lowercase()
    for pattern, replacement in _RESPELT.items():
        if sample(text).str.contains(pattern).any():
            text = text.str.replace(pattern, replacement)
    return text


def _whole(form: str, named: bool = True) -> str:
    pattern = f"^{_WEEKDAY}{form}{_TIME}$".replace(r"\d", "[0-9]")
    return pattern if named else re.sub(r"\?<\w+>", "?:", pattern)


def _parse_spelled(cells: pl.Series) -> Parsed:
    """Read each distinct spelling once, by the first form that fits it."""
    left = cells.drop_nulls().unique(maintain_order=True).alias("cell").to_frame()
    left = left.with_columns(text=_respelt(left["cell"]))
    found, last = [], date.today().year % 100 if _BIRTH.intersection(words_of(cells.name)) else 68
    for form in _FORMS:
        parts = left.with_columns(pl.col("text").str.extract_groups(_whole(form))).unnest("text")
        fits = parts["year"].is_not_null()
        if form == _EITHER_ORDER:
            _refuse_years_in_front(cells.name, parts.filter(fits))
        usual = _moment("day", "month", last)
        swapped = _moment("month", "day", last) if form == _EITHER_ORDER else usual
        found.append(parts.filter(fits).select("cell", day=usual, month=swapped))
        left = left.filter(~fits)
        if left.is_empty():
            break
    read = pl.concat(found)
    proofs = {
        order: (read[order].is_not_null() & read[other].is_null()).sum()
        for order, other in (("day", "month"), ("month", "day"))
    }
    doubtful = read["cell"].filter(read["day"] != read["month"])
    # Where both orders are proved the column mixes them, and nothing says how to read its other cells.
    shown = [order for order, count in proofs.items() if count]
    rows = cells.alias("cell").to_frame().join(read, on="cell", how="left", maintain_order="left")
    readings = {"day": rows["day"].fill_null(rows["month"]).alias(cells.name)}
    if len(doubtful):
        readings["month"] = rows["month"].fill_null(rows["day"]).alias(cells.name)
    return Parsed(
        readings, shown[0] if len(shown) == 1 else None, next(iter(doubtful), None), mixed=len(shown) == 2
    )


def _refuse_years_in_front(name: str, parts: pl.DataFrame) -> None:
    """24-01-31 reads as a day in 2031. It gives itself away when its "years" run through a month's days."""
    years = parts["year"].cast(pl.Int32)
    if (
        years.is_between(1, 31).all()
        and years.n_unique() > 12
        and parts["day"].n_unique() < years.n_unique() / 2
    ):
        raise InputError(
            f"Column {quoted(name)}: year and day cannot be told apart in {quoted(parts['cell'][0])}. "
            "Write years with four digits."
        )


def _moment(day: str, month: str, last: int) -> pl.Expr:
    """The instant that a row of regular-expression groups spells; null if the calendar has none.

    Years of two digits above `last` are of the 1900s.
    """

    def number(group: str, default: int | None = 0) -> pl.Expr:
        value = pl.col(group).cast(pl.Int64, strict=False)
        return value if default is None else value.fill_null(default)

    year = number("year")
    year = year + pl.when(year >= 100).then(0).when(year > last).then(1900).otherwise(2000)
    month_number = number(month, None).fill_null(pl.col(month).replace_strict(_MONTHS, default=None))
    digits = (year * 10_000 + month_number * 100 + number(day, 1)).cast(pl.String).str.zfill(8)
    half = pl.col("half")
    hour = pl.when(half.is_null()).then(number("hour")).otherwise(number("hour") % 12 + 12 * (half == "pm"))
    east = (number("zone_hour") * 60 + number("zone_minute")) * pl.when(pl.col("sign") == "-").then(
        -1
    ).otherwise(1)
    east += pl.col("zone").replace_strict(_ZONE_HOURS, default=0, return_dtype=pl.Int64) * 60
    micros = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    time = pl.duration(
        minutes=hour * 60 + number("minute") - east, seconds=number("second"), microseconds=micros
    )
    valid = (number("hour") <= 24) & (number("minute") < 60) & (number("second") <= 60)
    return pl.when(valid).then(digits.str.to_datetime("%Y%m%d", time_unit="us", strict=False) + time)
