"""Takes a table as a log of events, and measures each event's history."""

from collections.abc import Iterable

import polars as pl

from starlace import progress
from starlace.errors import InputError
from starlace.events.entities import Entities
from starlace.events.finding import FEW_VALUES, find_log
from starlace.events.log import Log
from starlace.events.times import holds_times
from starlace.tables import Kind, Table, read_table
from starlace.tables.columns import counted, find_column, says_time
from starlace.tables.meanings import says_calendar
from starlace.workspace.building.request import Request
from starlace.workspace.building.roles import id_fault
from starlace.workspace.store.generation import Generation
from starlace.workspace.store.keys import id_text, whole_if_all, whole_numbers
from starlace.workspace.store.recipe import Recipe


def as_log(read: Table, request: Request, label: str | None, linked: bool) -> tuple[Table, Log | None]:
    """The table's log if it is one, and the table with its time as a number or date and its entities as ids.

    The rows that edges join are things, so they are a log only if the request names ids that recur.
    """

    def spelt(names: Iterable[str | None]) -> list[str]:
        return [find_column(name, read.kinds) for name in names if name]

    time, entities = request.time and find_column(request.time, read.kinds), request.entities
    if entities:
        entities = dict(zip(spelt(entities), entities.values(), strict=True))
        entities = {name: kind for name, kind in entities.items() if not linked or id_fault(read.frame[name])}
    if not entities and (linked or not request.log or entities is not None):
        return read, None
    parts = [*spelt([request.id, label, time]), *(entities or ())]
    if twice := [name for name in (time, *(entities or ())) if parts.count(name or "") > 1]:
        raise InputError(f"Column {twice[0]!r} can be only one of the id, the label, the time and an entity.")
    spare, fixed = spelt([label, *request.ignore]), spelt([request.id, *request.kinds])
    ids = [name for name, kind in read.kinds.items() if kind == Kind.ID and name not in fixed]
    hidden = {
        name: kind
        for name in ids
        if (name == time or says_time(name)) and (kind := _kind_of_time(read, name))
    }
    timed = _retyped(read, hidden, "times")
    kinds = {name: kind for name, kind in timed.kinds.items() if name not in spare}
    log = find_log(timed.frame, kinds, time, entities, [name for name in fixed if kinds.get(name) != Kind.ID])
    if log is None or log.clock is None:
        return read, None
    read = _retyped(read, {name: hidden[name] for name in log.clock.columns if name in hidden}, "times")
    read = read._replace(index=tuple(name for name in read.index if name not in log.columns))
    codes = [name for name in log.entities if read.kinds[name] not in (Kind.ID, Kind.CATEGORY)]
    read = _retyped(read, dict.fromkeys(codes, Kind.ID), "ids that recur")
    numbered = [name for name in codes if name not in read.stored_text]
    read = read._replace(frame=read.frame.with_columns(whole_if_all(read.frame[name]) for name in numbered))
    stale = [feature.name for feature in log.history if feature.name in read.kinds]
    if 2 * len(stale) > len(log.history):  # the table is an export, whose history is measured afresh
        read = _without(read, [feature.name for feature in log.features if feature.name in read.kinds])
    warn_of_untimed(log, read.frame)
    return read, log.beside(read.kinds)


def unencoded(log: Log, rows: pl.DataFrame) -> list[str]:
    """The columns that reach the models only through history: times, and entities of many values.

    Dates stay if there are several, since the gap from a sign-up to a payment tells much.
    """
    dates = [column.name for column in rows if column.dtype == pl.Datetime]
    timed = [column.name for column in rows if holds_times(column) and not says_calendar(column.name)]
    timed += log.clock.columns if log.clock else []
    many = [name for name in log.entities if rows[name].n_unique() > FEW_VALUES]
    return [name for name in dict.fromkeys(timed + many) if len(dates) < 2 or name not in dates]


def history_of(rows: pl.DataFrame, recipe: Recipe, threads: int | None) -> list[pl.Series]:
    if recipe.log is None:
        return []
    from starlace.events.history import measure_history

    return measure_history(recipe.log, rows, Entities.of(rows, recipe.log.entities).codes, threads)


def history_of_new(generation: Generation, new: pl.DataFrame, threads: int | None) -> list[pl.Series]:
    """The history that these events would have once added. One that is there already counts once."""
    if (log := generation.recipe.log) is None:
        return []
    past = without_rows(pl.DataFrame(generation.columns(log.columns)), known_rows(generation, new))
    rows = pl.concat([past, new[log.columns]], how="vertical_relaxed")
    return [column.slice(past.height) for column in history_of(rows, generation.recipe, threads)]


def known_rows(generation: Generation, new: pl.DataFrame) -> pl.Series:
    """The stored row that each of these is, or null. Events with no id go by time, entities and amount."""
    recipe = generation.recipe
    if recipe.log is None or not recipe.numbered:
        return generation.find(new[recipe.names.id])
    return places_among(pl.DataFrame(generation.columns(recipe.log.columns)), new)


def places_among(old: pl.DataFrame, new: pl.DataFrame) -> pl.Series:
    """The place in `old` of each new row, going by the columns of `old`, or null. Each copy needs its own."""
    both = pl.concat([old, new[old.columns]], how="vertical_relaxed")
    keys = pl.DataFrame({"key": both.hash_rows()})
    before, after = (
        part.with_columns(copy=pl.int_range(pl.len()).over("key"))
        for part in (keys.head(old.height).with_row_index("place"), keys.slice(old.height))
    )
    found = after.join(before, ["key", "copy"], "left", maintain_order="left")
    return found["place"].cast(pl.Int64)


def without_rows(frame: pl.DataFrame, places: pl.Series) -> pl.DataFrame:
    return frame.filter(~pl.int_range(frame.height, eager=True).is_in(places.implode()))


def warn_of_untimed(log: Log | None, events: pl.DataFrame) -> None:
    if log and log.clock and (count := events[log.clock.column].null_count()):
        progress.warn(
            f"Column {log.clock.column!r} has no time for {counted(count, 'event')}, so no history."
        )


def _without(read: Table, names: list[str]) -> Table:
    return read._replace(
        frame=read.frame.drop(names),
        typed=read.typed.drop(names),
        kinds={name: kind for name, kind in read.kinds.items() if name not in names},
        schema=read.schema | {"columns": {n: e for n, e in read.schema["columns"].items() if n not in names}},
    )


def _kind_of_time(read: Table, name: str) -> Kind | None:
    """What a column of ids would be as a time: steps look like row numbers, and an index may hold dates."""
    if read.typed[name].dtype == pl.Datetime:
        return Kind.DATE
    cells = id_text(read.frame[name]).drop_nulls()
    return Kind.NUMBER if len(cells) and not whole_numbers(cells).has_nulls() else None


def _retyped(read: Table, kinds: dict[str, Kind], reason: str) -> Table:
    if not kinds:
        return read
    again = read_table(read.typed[list(kinds)], kinds=kinds)
    return read._replace(
        frame=read.frame.with_columns(again.frame),
        kinds=read.kinds | again.kinds,
        reasons=read.reasons | dict.fromkeys(kinds, reason),
        schema=read.schema | {"columns": read.schema["columns"] | again.schema["columns"]},
    )
