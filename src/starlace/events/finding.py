"""Decides whether a table is a log, and which columns are its entities and its amount."""

from collections.abc import Collection, Mapping, Sequence

import polars as pl

from starlace.errors import InputError
from starlace.events.entities import entity_ids, overlap
from starlace.events.log import Log
from starlace.events.times import DAY, Clock, choose_windows, find_clock, has_time_of_day, holds_times
from starlace.tables import meanings
from starlace.tables.kinds import Kind
from starlace.tables.text import sample

FEW_VALUES = 32  # a column with no more is a fair category
_MOST_ENTITIES = 6  # that are found; any number may be asked for
_FEWEST_EVENTS = 50
_FEWEST_ACTORS = 5
_REPEATS = 0.02  # the share of a column's ids that must repeat an earlier one
_MOSTLY_UNIQUE = 0.75


def find_log(
    rows: pl.DataFrame,
    kinds: Mapping[str, Kind],
    time: str | None = None,
    entities: Mapping[str, str | None] | None = None,
    fixed: Collection[str] = (),
) -> Log | None:
    """The log that a table holds, or None if it is an ordinary table.

    Args:
        rows: The table.
        kinds: The kind of each column that may play a part.
        time: The time column, if the user named one.
        entities: The entity columns, if the user named them, each with its kind or None.
        fixed: Columns that must not be taken for entities unasked.
    """
    asked = time is not None or entities is not None
    if not asked and rows.height < _FEWEST_EVENTS:
        return None
    clock = find_clock(rows, [name for name in kinds if name not in (entities or ())], time)
    if clock is None:
        if asked:
            raise InputError(
                "Entities need a time, and no column was found to hold one. Name it with --time."
            )
        return None
    times = clock.read(rows)
    fine = has_time_of_day(clock, times)
    if entities is None:
        free = {name: kinds[name] for name in kinds if name not in (*clock.columns, *fixed)}
        entities = dict.fromkeys(_find_entities(rows, free, clock, fine, asked))
    if not entities:
        if asked:
            raise InputError("No column was found whose ids recur. Name the entities with --entity.")
        return None
    pairs = meanings.sides(list(entities))
    shared = {name: kind for *pair, kind in pairs for name in pair}
    chosen = {name: kind or shared.get(name, name) for name, kind in entities.items()}
    flows = [(start, end) for start, end, _ in pairs if chosen[start] == chosen[end]]
    flows = [(start, end) for start, end in flows if overlap(rows[start], rows[end])]
    windows = choose_windows(clock, times)
    amount = find_amount(rows, [name for name in kinds if name not in (*clock.columns, *chosen)])
    return Log.plan(clock, chosen, amount, windows, flows, hours=fine and windows[-1] >= DAY)


def find_amount(rows: pl.DataFrame, free: Sequence[str]) -> str | None:
    """The number column that is named as an amount, or else the only one that could be."""
    numbers = [name for name in free if rows[name].dtype.is_numeric() and not holds_times(rows[name])]
    numbers = [name for name in numbers if 2 * rows[name].count() > rows.height] or numbers
    fractions = [name for name in numbers if rows[name].dtype.is_float() and (rows[name] >= 0).all()]
    return meanings.amount_among(numbers) or (fractions[0] if len(fractions) == 1 else None)


def _find_entities(
    rows: pl.DataFrame, kinds: Mapping[str, Kind], clock: Clock, fine: bool, asked: bool
) -> list[str]:
    """Columns named for an actor, and then others of codes that recur. None, if the rows are no events."""
    paired = {name for *pair, kind in meanings.sides(list(kinds)) if kind == meanings.PARTY for name in pair}
    actors, codes, subjects, uniqueness = [], [], [], {}
    for name, kind in kinds.items():
        is_name = kind == Kind.TEXT and meanings.says_subject(name)
        if not (is_name or _may_hold_ids(rows[name], kind, name in paired or meanings.says_id(name))):
            continue
        ids = entity_ids(rows[name]).drop_nulls()
        distinct, some = ids.n_unique(), sample(ids)
        coded = kind != Kind.CATEGORY or 2 * some.str.contains(r"[\d@]").sum() > len(some)
        named = meanings.family(name) or (name in paired and (coded or distinct > FEW_VALUES))
        uniqueness[name] = distinct / max(len(ids), 1)
        if uniqueness[name] > 1 - _REPEATS:
            subjects += [name] if meanings.says_subject(name) and 2 * len(ids) > rows.height else []
        elif named and distinct >= _FEWEST_ACTORS:
            actors.append(name)
        elif distinct > FEW_VALUES and coded and not (is_name or meanings.says_no_entity(name)):
            codes.append(name)
    if all(meanings.family(name) == "person" and uniqueness[name] > _MOSTLY_UNIQUE for name in actors):
        subjects += actors  # a list of people, some of whom were entered twice
    if not (asked or _are_events(actors, codes, subjects, clock, fine)):
        return []
    found = actors[:_MOST_ENTITIES]
    for name in codes:
        if len(found) < _MOST_ENTITIES and not any(
            _are_one_to_one(rows[name], rows[other]) for other in found
        ):
            found.append(name)
    return found


def _are_one_to_one(first: pl.Series, second: pl.Series) -> bool:
    """As a customer's id and street are. Their histories would count one piece of evidence twice."""
    return first.n_unique() == second.n_unique() == pl.DataFrame([first, second]).n_unique()


def _may_hold_ids(column: pl.Series, kind: Kind, named: bool) -> bool:
    if kind == Kind.NUMBER:
        return named and bool((column == column.floor()).all())
    return kind in (Kind.ID, Kind.CATEGORY) and column.dtype != pl.Boolean


def _are_events(actors: list[str], codes: list[str], subjects: list[str], clock: Clock, fine: bool) -> bool:
    """`subjects` name an actor once each, as in a table of customers, which is no log for having a date."""
    if subjects:
        return fine and any(meanings.family(name) in ("card", "device", "host") for name in actors)
    if any(meanings.family(name) not in ("merchant", "product") for name in actors):
        return True
    if fine or meanings.says_event(clock.column):
        return bool(actors) or len(codes) > 1
    return meanings.says_step(clock.column) and len(actors + codes) > 1
