"""The variables and values of a pandas or Polars frame."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from starlace.anomalies.dates import date_variables, grows, open_ended, part_of
from starlace.anomalies.drift import with_drift
from starlace.anomalies.variables import UNSEEN, Layout, Rows, Variable, array_rows, canonical
from starlace.errors import InputError
from starlace.tables.columns import says_time
from starlace.tables.encoding.encoder import Encoder
from starlace.tables.frames import as_frame
from starlace.tables.kinds import Kind
from starlace.tables.table import Table, type_frame, warn_left_out
from starlace.tables.text import places_in

_MOST_TIMED = 20_000  # rows that show whether a column moves on with time


def learn_frame(
    source: Any, kinds: Mapping[str, Kind | str] | None, times: np.ndarray | None = None
) -> tuple[Layout, Rows]:
    """Choose the variables of a training frame. Ids are left out, with a warning.

    `times` are the rows' times, where no column holds them.
    """
    frame = as_frame(source)
    table = type_frame(frame, kinds=kinds)
    # Nested records are flattened, and then the columns no longer correspond.
    sources = (
        table.frame
        if any(dtype == pl.Struct for dtype in frame.dtypes) or frame.width != table.frame.width
        else frame
    )
    variables = [
        variable._replace(source=cells.name)
        for column, cells in zip(table.frame, sources, strict=True)
        for variable in _variables(column, table.kinds[column.name], cells)
    ]
    dates = {v: _numeric(table.frame[v.column], v).astype(float) for v in variables if v.kind == Kind.DATE}
    variables = [variable for variable in variables if variable.kind != Kind.DATE]
    variables = _drifting(variables, table.frame, [*dates.values()] if times is None else [times])
    variables += date_variables(dates)
    variables.sort(key=lambda variable: table.frame.get_column_index(variable.column))
    texts = _text_encoder(table)
    for name, span in (texts.spans if texts else {}).items():
        variables += _positions(name, span.stop - span.start)
    if not variables:
        raise InputError(
            f"None of the columns ({', '.join(table.frame.columns)}) holds numbers, categories, dates or "
            "text. Name a column's kind with kinds={column: 'category'}."
        )
    warn_left_out(table, {variable.column for variable in variables})
    layout = Layout(variables, table.schema, texts)
    return layout, typed_rows(table.frame, layout)


def frame_rows(source: Any, layout: Layout) -> Rows:
    """The rows of a later frame. Columns go by name, or by position if the training table was an array."""
    if layout.schema is not None:
        return typed_rows(type_frame(source, like=layout.schema).frame, layout)
    frame = as_frame(source)
    for name, dtype in frame.schema.items():
        if not (dtype.is_numeric() or dtype in (pl.Boolean, pl.Null)):
            raise InputError(
                f"Column {name!r} holds {dtype}, but the training table was an array of numbers."
            )
    return array_rows(frame.cast(pl.Float64).to_numpy(), layout)


def _variables(column: pl.Series, kind: Kind, cells: pl.Series) -> list[Variable]:
    """`column` is what `cells` were read as."""
    if kind == Kind.NUMBER:
        number = Variable(column.name, kind, parsed=not cells.dtype.is_numeric())
        values = column.to_numpy()
        values = values[np.isfinite(values)]
        return [open_ended(number, values.astype(float)) if grows(column.name, values) else number]
    if kind == Kind.DATE:
        return [Variable(column.name, kind, parsed=cells.dtype not in (pl.Date, pl.Datetime))]
    if kind == Kind.CATEGORY:
        counts = column.drop_nulls().alias("value").value_counts()
        commonest = counts.sort("count", "value", descending=[True, False])["value"]
        return [Variable(column.name, kind, categories=tuple(commonest), spellings=_spellings(column, cells))]
    if isinstance(column.dtype, pl.Array):
        return _positions(column.name, column.dtype.size)
    return []


def _drifting(variables: list[Variable], frame: pl.DataFrame, clocks: list[np.ndarray]) -> list[Variable]:
    """Open the variables that move on with the latest of the `clocks`, or else of the columns of epochs."""
    epochs = (v for v in variables if v.usual_from is not None and says_time(v.column))
    clocks = clocks or [_numeric(frame[v.column], v) for v in epochs]
    if not (clocks := [times for times in clocks if np.isfinite(times).any()]):
        return variables
    times = max(clocks, key=np.nanmedian)
    timed = np.flatnonzero(np.isfinite(times))
    # Ties are shuffled: within one day, a file is often sorted by something else.
    timed = np.random.default_rng(0).permutation(timed)[:_MOST_TIMED]
    timed = timed[np.argsort(times[timed], kind="stable")]
    return [
        v if v.embedding else with_drift(v, canonical(_numeric(frame[v.column][timed], v))) for v in variables
    ]


def _positions(name: str, size: int) -> list[Variable]:
    return [Variable(name, Kind.NUMBER, item, embedding=name) for item in range(size)]


def _text_encoder(table: Table) -> Encoder | None:
    kinds = {name: kind for name, kind in table.kinds.items() if kind == Kind.TEXT}
    encoder = Encoder.fit(pl.DataFrame([table.frame[name] for name in kinds]), kinds) if kinds else None
    return encoder.anonymous() if encoder and encoder.columns else None


def _spellings(column: pl.Series, cells: pl.Series) -> tuple[tuple[str, str | bool | None], ...]:
    """Every spelling of each category that is ever spelled otherwise, as yes is for true."""
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary, pl.Duration):
        return ()
    pairs = pl.DataFrame({"cell": cells.cast(pl.String), "value": column}).drop_nulls("cell").unique()
    differs = pl.col("cell").ne_missing(pl.col("value").cast(pl.String)).any().over("value")
    return tuple(pairs.filter(differs).sort("cell").rows())


def typed_rows(frame: pl.DataFrame, layout: Layout) -> Rows:
    """The rows of a frame whose columns have been read as their kinds."""
    encoded = layout.texts.transform(frame) if layout.texts else np.empty(0)
    spans = layout.texts.spans if layout.texts else {}

    def numeric(variable: Variable) -> np.ndarray:
        if variable.column in spans:
            return encoded[:, spans[variable.column]]
        if not isinstance(variable.item, str):
            return _numeric(frame[variable.column], variable)
        since = None if variable.since is None else frame[variable.since].to_physical().to_numpy()
        return part_of(variable, frame[variable.column].to_physical().to_numpy(), since)

    columns = [numeric(v) for v in layout.variables if not (isinstance(v.item, int) and v.item)]

    def values(rows: slice | np.ndarray) -> np.ndarray:
        return canonical(np.column_stack([column[rows] for column in columns]))

    return Rows(frame.height, values, lambda row, variable: frame[variable.column][row])


def _numeric(column: pl.Series, variable: Variable) -> np.ndarray:
    """A column as NumPy numbers, without a copy where Polars can. A vector column gives all its positions."""
    if variable.kind == Kind.CATEGORY:
        known = pl.Series(variable.categories).cast(pl.String)
        codes = places_in(column.cast(pl.String), known).cast(pl.Float64)
        return np.where(column.is_null().to_numpy(), np.nan, codes.fill_null(UNSEEN).to_numpy())
    return (column.to_physical() if variable.kind == Kind.DATE else column).to_numpy()
