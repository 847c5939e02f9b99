"""Giving each column a kind and the type of that kind. No row is added, dropped or moved."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

import polars as pl

from starlace import progress
from starlace.errors import InputError, NewerFormatError
from starlace.tables.columns import Names, chosen, listing, quoted, respelled, usual_column
from starlace.tables.frames import as_frame, as_text, check_cells, plain_columns
from starlace.tables.kinds import Kind
from starlace.tables.values.conversion import Conventions, Converted, Entry, convert, parse
from starlace.tables.values.inference import NAMES, Verdict, infer

SCHEMA_VERSION = 2
_ASKED = "as asked"

Kinds = Mapping[str, Kind | str] | Callable[[list[str]], Mapping[str, Kind | str]]  # or picked by the header


class Table(NamedTuple):
    """Rows with a kind for each column.

    Attributes:
        frame: The rows. Each column has the type of its kind, and what is missing is null.
        kinds: The kind of each column.
        notes: What was skipped, merged or taken as missing, for the user to see.
        schema: Plain JSON data. `read_table(..., like=schema)` reads more rows the same way.
        reasons: A few words on why each column has its kind.
        typed: The columns of `frame` before kinds were applied: text as it was typed, less its padding, or
            the values that a frame or a Parquet file stored.
        index: The columns that were a named pandas index.
        stored_text: The columns that are text in a source that could have held numbers, such as a frame.
        ignored: The columns that were left out, as in `typed`.
    """

    frame: pl.DataFrame
    kinds: dict[str, Kind]
    notes: list[str]
    schema: dict[str, Any]
    reasons: dict[str, str]
    typed: pl.DataFrame = pl.DataFrame()
    index: tuple[str, ...] = ()  # type: ignore[assignment]
    stored_text: tuple[str, ...] = ()
    ignored: pl.DataFrame = pl.DataFrame()


class Clues(NamedTuple):
    """What is known of the columns besides their cells."""

    declared: Mapping[str, Kind]  # kinds that the source itself states
    index: tuple[str, ...] = ()  # type: ignore[assignment]
    separator: str | None = None
    decimal: str | None = None
    order: str | None = None  # "day" or "month"
    guess: bool = False  # whether whole numbers may turn out to be codes or dates, as in a file
    lenient: bool = False  # whether a column may have no cell that fits its kind


def type_frame(
    frame: Any, kinds: Mapping[str, Kind | str] | None = None, like: Mapping[str, Any] | None = None
) -> Table:
    """A pandas or Polars frame as the engines take it, trusting its rows, its types and `kinds`."""
    columns, declared = plain_columns("The table", as_frame(frame))
    check_cells("The table", columns)
    return type_columns(columns, Clues(declared), kinds, like=like)


def warn_left_out(table: Table, used: Collection[str]) -> None:
    """Name the columns that an engine does not use, apart from those that the caller said were ids."""
    causes: dict[str, list[str]] = {}
    for name, kind in table.kinds.items():
        if name in used or (kind, table.reasons[name]) == (Kind.ID, _ASKED):
            continue
        cause = table.reasons[name] if kind == Kind.ID else "free text" if kind == Kind.TEXT else "one value"
        causes.setdefault(cause, []).append(name)
    if causes:
        columns = "; ".join(f"{listing(names)} ({cause})" for cause, names in causes.items())
        progress.warn(
            f"Columns left out: {columns}. Drop them from the frame, or make one count by giving it another "
            "kind or a categorical type."
        )


def type_columns(
    frame: pl.DataFrame,
    clues: Clues,
    kinds: Kinds | None = None,
    ids: Names = (),
    ignore: Names = (),
    spare: Names = (),
    like: Mapping[str, Any] | None = None,
) -> Table:
    """Type plain columns. The options are those of `read_table`."""
    if like:
        frame = _named_like(frame, like)
    kinds = kinds(frame.columns) if callable(kinds) else kinds
    given = {name: _kind(name, kind) for name, kind in (kinds or {}).items()}
    given |= dict.fromkeys(chosen(ids, frame.columns), Kind.ID)
    ignored, spared = chosen(ignore, frame.columns), chosen(spare, frame.columns)
    frame = respelled(frame, [*given, *ignored, *([] if like else spared)], spared)
    header, notes = frame.columns, []
    if like:
        wanted, known = {*like["columns"], *given, *spared}, {*like["header"], *ignored}
        if new := [name for name in header if name not in wanted and name not in known]:
            notes.append(f"Left out what the first table did not have: {listing(new)}.")
        ignored += [name for name in header if name not in wanted]
    columns = frame.to_dict()
    dropped = pl.DataFrame({name: columns.pop(name) for name in dict.fromkeys(ignored)})
    frame = pl.DataFrame(columns) if ignored else frame
    index = tuple(filter(None, (usual_column([name], frame.columns) for name in clues.index)))
    table = _typed(frame, clues._replace(index=index), given, set(spared), like["columns"] if like else {})
    return table._replace(
        notes=notes + table.notes, schema={**table.schema, "header": header}, ignored=dropped
    )


def _named_like(frame: pl.DataFrame, like: Mapping[str, Any]) -> pl.DataFrame:
    """The columns under the first table's names, and in its order. New ones come last."""
    if like["version"] > SCHEMA_VERSION:
        raise NewerFormatError("These column kinds were stored by a later release. Upgrade Starlace.")
    needed = [
        name for name, entry in like["columns"].items() if entry["kind"] != Kind.ID and "spare" not in entry
    ]
    columns = respelled(frame, needed, like["header"]).to_dict()
    return pl.DataFrame({name: columns[name] for name in like["header"] if name in columns} | columns)


def _kind(name: str, kind: Kind | str) -> Kind:
    try:
        return Kind(str(kind).strip().lower())
    except ValueError:
        raise InputError(f"Column {quoted(name)}: {kind!r} is not a kind. Use {', '.join(Kind)}.") from None


def _typed(
    frame: pl.DataFrame, clues: Clues, given: Mapping[str, Kind], spare: set[str], first: Mapping[str, Entry]
) -> Table:
    stated = {name: (kind, "declared in the source") for name, kind in clues.declared.items()}
    stated |= dict.fromkeys(clues.index, (Kind.ID, "the frame's index"))
    stated |= {name: (Kind(entry["kind"]), "as in the first table") for name, entry in first.items()}
    stated |= {name: (kind, _ASKED) for name, kind in given.items()}
    # All columns are judged before any is converted, since one may settle what another leaves open.
    verdicts = _verdicts(frame, stated, spare, clues.guess)
    shown = frozenset(parsed.shown for _, _, parsed in verdicts.values() if parsed and parsed.shown)
    columns, entries, notes = {}, {}, []
    for name, column in frame.to_dict().items():
        kind, _, parsed = verdicts[name]
        earlier = first.get(name, {})
        earlier = earlier if earlier.get("kind") == kind else {}
        conventions = Conventions(
            clues.order if kind == Kind.DATE else clues.decimal, shown, clues.separator, clues.lenient
        )
        try:
            converted = convert(column, kind, parsed, earlier, conventions, exact=name in clues.declared)
        except InputError:
            if name not in spare or name in given or earlier:
                raise
            verdicts[name] = Verdict(Kind.ID, f"kept as typed, being unclear as a {kind}")
            converted = Converted(as_text(column), {}, [])
        columns[name] = converted.values
        entries[name] = {"kind": verdicts[name].kind.value, **converted.entry}
        if name in spare or "spare" in earlier:
            entries[name]["spare"] = True
        notes += converted.notes
    return Table(
        pl.DataFrame(columns),
        {name: verdict.kind for name, verdict in verdicts.items()},
        notes,
        {"version": SCHEMA_VERSION, "columns": entries},
        {name: verdict.reason for name, verdict in verdicts.items()},
        frame,
        clues.index,
    )


def _verdicts(
    frame: pl.DataFrame, stated: Mapping[str, tuple[Kind, str]], spare: set[str], guess: bool
) -> dict[str, Verdict]:
    verdicts = {}
    for place, column in enumerate(frame):
        if column.name in stated:
            kind, reason = stated[column.name]
            verdicts[column.name] = Verdict(kind, reason, parse(column, kind))
        else:
            verdicts[column.name] = infer(column, first=place == 0 and frame.width > 1, guess=guess)
    used = {name: verdict for name, verdict in verdicts.items() if name not in spare}
    if all(verdict.kind == Kind.ID for verdict in used.values()):
        names = [name for name, verdict in used.items() if verdict.reason == NAMES]
        verdicts |= dict.fromkeys(names, Verdict(Kind.TEXT, "names, and nothing else to compare rows by"))
    return verdicts
