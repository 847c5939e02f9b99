"""pandas and Polars frames as Polars frames, and stored types as the few that Starlace uses."""

import json
from typing import Any

import numpy as np
import polars as pl

from starlace.errors import InputError
from starlace.tables import limits
from starlace.tables.columns import quoted
from starlace.tables.forks import check_not_forked
from starlace.tables.kinds import Kind, is_frame
from starlace.tables.text import clean_frame, distinct_names
from starlace.tables.values.dates import DATETIME


def as_frame(frame: Any) -> pl.DataFrame:
    """A Polars frame with the same rows. pandas needs no pyarrow; its index is left out.

    Args:
        frame: A pandas or Polars frame, which may be lazy.
    """
    check_not_forked()
    if isinstance(frame, pl.LazyFrame):
        return frame.collect()
    if isinstance(frame, pl.DataFrame):
        return frame
    if not is_frame(frame):
        raise InputError(f"Expected a pandas or Polars frame, got {type(frame).__name__}.")
    names = distinct_names(
        "_".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame
    )
    return pl.DataFrame(
        [_from_pandas(name, column) for name, (_, column) in zip(names, frame.items(), strict=True)]
    )


def with_index(frame: Any) -> tuple[Any, tuple[str, ...]]:
    """A pandas frame with the named levels of its index as its first columns, and their names."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame) or not is_frame(frame):
        return frame, ()
    levels = [place for place, name in enumerate(frame.index.names) if name is not None and name not in frame]
    named = tuple(str(name) for name in frame.index.names if name is not None)
    return frame.reset_index(levels, allow_duplicates=True) if levels else frame, named


def plain_columns(origin: str, frame: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, Kind]]:
    """Every row, in flat columns of the simple types, and the kinds that the stored types declare."""
    frame = flattened(pl.DataFrame(dict(zip(distinct_names(frame.columns), frame, strict=True))))
    limits.check_shape(origin, 0, frame.width)
    declared = {
        name: Kind.CATEGORY for name, dtype in frame.schema.items() if dtype in (pl.Categorical, pl.Enum)
    }
    return clean_frame(pl.DataFrame({column.name: simplified(column) for column in frame})), declared


def check_cells(origin: str, frame: pl.DataFrame) -> None:
    for column in frame:
        if column.dtype == pl.String and len(rows := (column.str.len_bytes() > limits.CELL_BYTES).arg_true()):
            raise limits.cell_too_large(f"{origin}, column {quoted(column.name)}, row {rows[0] + 1:,},")


def flattened(frame: pl.DataFrame) -> pl.DataFrame:
    """Give each field of a nested record a column, such as `address.city`."""
    if not any(isinstance(dtype, pl.Struct) for dtype in frame.dtypes):
        return frame
    columns: list[pl.Series] = []
    for column in frame:
        if isinstance(column.dtype, pl.Struct):
            columns += [field.alias(f"{column.name}.{field.name}") for field in column.struct.unnest()]
        else:
            columns.append(column)
    names = distinct_names(column.name for column in columns)
    return flattened(pl.DataFrame(dict(zip(names, columns, strict=True))))


def simplified(column: pl.Series) -> pl.Series:
    """A column as Int64, Float64, Boolean, Datetime, String or lists of numbers."""
    dtype = column.dtype
    if dtype in (pl.String, pl.Int64, pl.Float64, pl.Boolean):
        return column
    if dtype.is_integer() or (isinstance(dtype, pl.Decimal) and not dtype.scale):
        whole = column.cast(pl.Int64, strict=False)
        return whole if whole.null_count() == column.null_count() else column.cast(pl.String)
    if dtype.is_numeric():
        return column.cast(pl.Float64)
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        return column.dt.convert_time_zone("UTC").dt.replace_time_zone(None).cast(DATETIME)
    if dtype in (pl.Date, pl.Datetime):
        return column.cast(DATETIME)
    if dtype in (pl.Time, pl.Duration):
        return column.cast(pl.Duration("us")).cast(pl.Int64) / 1e6
    if isinstance(dtype, pl.List | pl.Array) and dtype.inner.is_numeric():
        return column
    if dtype == pl.Binary:
        try:
            return column.cast(pl.String)
        except pl.exceptions.PolarsError:
            return column.bin.encode("hex")
    if dtype.is_nested() or dtype == pl.Object:
        return pl.Series(column.name, [_spelled(value) for value in column.to_list()], pl.String)
    return column.cast(pl.String)


def as_text(column: pl.Series) -> pl.Series:
    """A simplified column as someone would type it: 7 for 7.0, a day without its midnight, [1.5, 2.0]."""
    if column.dtype == pl.Float64:
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if column.dtype == pl.Datetime:
        days_only = (column.dt.truncate("1d") == column).all()
        return column.dt.to_string("%Y-%m-%d" if days_only else "%Y-%m-%d %H:%M:%S%.f")
    if column.dtype.is_nested():
        return ("[" + column.cast(pl.List(pl.String)).list.join(", ") + "]").alias(column.name)
    return column.cast(pl.String)


def _from_pandas(name: str, column: Any) -> pl.Series:
    if getattr(column.dtype, "tz", None) is not None:
        column = column.dt.tz_convert(None)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufmM":
        values = column.to_numpy()
        if values.dtype.kind in "mM":
            values = values.astype(f"{values.dtype.kind}8[us]")
        return pl.Series(name, values, nan_to_null=True)
    values = column.astype(object).to_numpy(copy=True)
    values[column.isna().to_numpy()] = None
    series = from_objects(name, values.tolist())
    return as_text(simplified(series)).cast(pl.Categorical) if column.dtype.name == "category" else series


def from_objects(name: str, values: list[Any]) -> pl.Series:
    """Python values as one column: of their own type if they share one, and otherwise as text."""
    types = set(map(type, values)) - {type(None)}
    try:
        if types and types <= {list, tuple, np.ndarray}:
            return _lists_of_numbers(name, values)
        if len(types) == 1:
            return pl.Series(name, values)
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        pass  # Polars has no type for these, so they are read as the text that they print as
    return pl.Series(name, [_spelled(value) for value in values], pl.String)


def _lists_of_numbers(name: str, values: list[Any]) -> pl.Series:
    arrays = [None if value is None else np.asarray(value) for value in values]
    if any(array is not None and (array.ndim != 1 or array.dtype.kind not in "iuf") for array in arrays):
        raise TypeError("not lists of numbers")
    if all(array is not None and array.shape == np.shape(values[0]) and array.size for array in arrays):
        matrix = np.array(arrays)
        inner = pl.Float32 if matrix.dtype == np.float32 else pl.Float64
        return pl.Series(name, matrix).cast(pl.List(inner))
    lists = [None if array is None else pl.Series(array.astype(np.float64)) for array in arrays]
    return pl.Series(name, lists, pl.List(pl.Float64))


def _spelled(value: Any) -> str | None:
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False, default=str)
    return None if value is None else str(value).encode(errors="replace").decode()  # as for half an emoji
