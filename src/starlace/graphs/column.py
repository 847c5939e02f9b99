"""One attribute of all nodes or of all edges, as arrays that a kernel can read."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from starlace.errors import InputError

Kind = Literal["number", "text", "date", "boolean"]

_INT64 = np.iinfo(np.int64)
_DATE = "datetime64[us]"
_DTYPES = {"number": ("int64", "float64"), "text": ("int32",), "date": (_DATE,), "boolean": ("bool",)}


@dataclass(frozen=True, eq=False)
class Column:
    """Values of one kind. Where `missing` is true, the entry of `values` means nothing (text has -1 there).

    | `kind`  | `values`                                                                |
    | ------- | ----------------------------------------------------------------------- |
    | number  | int64 or float64                                                        |
    | text    | int32 codes into `names`, which is sorted, so codes compare as texts do |
    | date    | `datetime64[us]`, in UTC where a time zone was given                    |
    | boolean | bool                                                                    |

    Lists are held as their text, which is all that a kernel can test, and whole in `lists`, for queries.
    Values of several kinds are held as their text too, and marked as `mixed`.
    """

    kind: Kind
    values: np.ndarray
    missing: np.ndarray
    names: tuple[str, ...] = ()
    lists: np.ndarray | None = None
    mixed: bool = False

    def __post_init__(self) -> None:
        fits = self.values.dtype in _DTYPES.get(self.kind, ()) and self.missing.dtype == bool
        if not fits or self.values.ndim != 1 or self.values.shape != self.missing.shape:
            raise InputError(f"These arrays are not a column of kind {self.kind!r}. Use Column.of.")
        if (
            self.kind == "text"
            and len(self)
            and not -1 <= self.values.min() <= self.values.max() < len(self.names)
        ):
            raise InputError(f"A text column has codes outside its {len(self.names):,} names.")

    @classmethod
    def of(cls, values: Any) -> "Column":
        """Make a column of any values. None, NaN and NaT are missing.

        Args:
            values: An array, a list, or a pandas or Polars series.
        """
        if isinstance(values, Column):
            return values
        if type(values).__module__.startswith("polars"):
            return _from_polars(values)
        if hasattr(values, "isna") and not isinstance(values.dtype, np.dtype):
            values = values.to_numpy(object, na_value=None)
        array = np.asarray(values) if hasattr(values, "dtype") else np.fromiter(values, object)
        if array.ndim != 1:
            raise InputError(f"An attribute needs one value a node or an edge; got the shape {array.shape}.")
        return _from_array(array)

    @classmethod
    def from_codes(cls, codes: np.ndarray, names: Any) -> "Column":
        """Make a column of text.

        Args:
            codes: Positions in `names`; -1 is missing.
            names: The texts.
        """
        distinct = sorted(set(names))
        position = {name: code for code, name in enumerate(distinct)}
        recoded = np.array([*(position[name] for name in names), -1], np.int32)[codes]
        return cls("text", recoded, recoded < 0, tuple(distinct))

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: np.ndarray) -> "Column":
        """A column of some of the values.

        Args:
            rows: Their positions.
        """
        lists = None if self.lists is None else self.lists[rows]
        return replace(self, values=self.values[rows], missing=self.missing[rows], lists=lists)

    def to_list(self) -> list[Any]:
        """Python values: int, float, str, datetime or bool, and None where missing."""
        pairs = zip(self.values.tolist(), self.missing.tolist(), strict=True)
        if self.kind == "text":
            return [None if missing else self.names[code] for code, missing in pairs]
        return [None if missing else value for value, missing in pairs]

    def as_text(self) -> "Column":
        """The same values by name, as labels are kept: 3, 3.0 and "3" all become "3"."""
        if self.kind == "text":
            return self
        distinct, inverse = np.unique(self.values[~self.missing], return_inverse=True)
        codes = np.full(len(self), -1)
        codes[~self.missing] = inverse
        return Column.from_codes(codes, [name_of(value) for value in distinct.tolist()])


def record_columns(records: Sequence[dict[Any, Any]]) -> dict[str, Column]:
    """A column for each key of the records."""
    keys = dict.fromkeys(key for record in records for key in record)
    return {str(key): Column.of([record.get(key) for record in records]) for key in keys}


def name_of(value: Any) -> str:
    """How a value is spelt as a label, an edge type or an id."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _from_array(array: np.ndarray) -> Column:
    none = np.zeros(len(array), bool)
    match array.dtype.kind:
        case "b":
            return Column("boolean", np.ascontiguousarray(array), none)
        case "i" | "u" if array.max(initial=0) <= _INT64.max:
            return Column("number", np.ascontiguousarray(array, np.int64), none)
        case "f" | "u":
            return Column("number", np.ascontiguousarray(array, np.float64), np.isnan(array))
        case "M":
            return Column("date", np.ascontiguousarray(array, _DATE), np.isnat(array))
    return _from_objects(array.tolist())


def _from_objects(objects: list[Any]) -> Column:
    missing = np.fromiter((item is None or _is_nan(item) for item in objects), bool, len(objects))
    present = [item for item, absent in zip(objects, missing.tolist(), strict=True) if not absent]
    types = set(map(type, present))

    def all_are(*classes: type) -> bool:
        return all(issubclass(found, classes) for found in types)

    def spread(values: list[Any], dtype: Any) -> np.ndarray:
        array = np.zeros(len(objects), dtype)
        array[~missing] = values
        return array

    if types and all_are(bool, np.bool_):
        return Column("boolean", spread(present, bool), missing)
    if all_are(Integral) and all(_INT64.min <= item <= _INT64.max for item in present):
        return Column("number", spread(present, np.int64), missing)
    if all_are(Real, Decimal):
        return Column("number", spread(present, np.float64), missing)
    if all_are(datetime.date, np.datetime64):
        return Column("date", spread([_in_utc(item) for item in present], _DATE), missing)
    seen: dict[str, int] = {}
    codes = spread([seen.setdefault(name_of(item), len(seen)) for item in present], np.int32)
    text = Column.from_codes(np.where(missing, -1, codes), list(seen))
    if all_are(list):
        return replace(text, lists=np.fromiter(objects, object))
    return replace(text, mixed=len(types) > 1 and not all_are(str))


def _is_nan(item: Any) -> bool:
    return isinstance(item, float | np.floating | datetime.date | np.datetime64) and item != item


def _in_utc(moment: Any) -> Any:
    return moment.astimezone(datetime.UTC).replace(tzinfo=None) if getattr(moment, "tzinfo", None) else moment


def _from_polars(series: Any) -> Column:
    import polars as pl

    from starlace.tables.forks import check_not_forked
    from starlace.tables.text import places_in

    check_not_forked()
    dtype, missing = series.dtype, series.is_null().to_numpy(writable=True)
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        text = series.cast(pl.String)
        names = text.drop_nulls().unique().sort()
        codes = places_in(text, names).fill_null(-1)
        return Column("text", codes.to_numpy(writable=True), missing, tuple(names.to_list()))
    if dtype == pl.Boolean:
        return Column("boolean", series.fill_null(False).to_numpy(writable=True), missing)
    if dtype.is_integer() and (whole := series.cast(pl.Int64, strict=False)).null_count() == missing.sum():
        return Column("number", whole.fill_null(0).to_numpy(writable=True), missing)
    if dtype.is_numeric():
        return _from_array(series.cast(pl.Float64).to_numpy(writable=True))
    if dtype in (pl.Date, pl.Datetime):
        return _from_array(series.to_numpy(writable=True))
    return _from_objects(series.to_list())
