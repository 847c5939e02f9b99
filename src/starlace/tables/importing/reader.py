"""A file or frame as a typed table."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from starlace.errors import InputError, NewerFormatError
from starlace.storage.atomic import StrPath
from starlace.tables.columns import Names, chosen, listing, named_like, respelled
from starlace.tables.frames import as_text
from starlace.tables.importing.sources import FileOptions, read_cells, unreadable
from starlace.tables.kinds import Kind
from starlace.tables.text import Cells, quoted
from starlace.tables.values.conversion import Conventions, Converted, Entry, convert, parse
from starlace.tables.values.inference import NAMES, Verdict, infer
from starlace.tables.values.vectors import VECTOR_SUFFIXES, read_vector_file

SCHEMA_VERSION = 1


class Table(NamedTuple):
    frame: pl.DataFrame  # each column has the type of its kind; what is missing is null
    kinds: dict[str, Kind]
    notes: list[str]  # what was skipped, merged or taken as missing, for the user to see
    schema: dict[str, Any]  # JSON-able; `read_table(..., like=schema)` reads more rows the same way
    reasons: dict[str, str]  # a few words on why each column has its kind


class _Wishes(NamedTuple):
    kinds: Mapping[str, Kind]
    spare: set[str]
    earlier: Mapping[str, Entry]
    decimal: str | None
    order: str | None  # "day" or "month"


def read_table(
    source: Any,
    *,
    kinds: Mapping[str, Kind | str] | None = None,
    ids: Names = (),
    ignore: Names = (),
    spare: Names = (),
    like: Mapping[str, Any] | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
    header: bool | None = None,
) -> Table:
    """Read a file, or a pandas or Polars frame, and give each column a kind.

    `kinds` overrides what is inferred, `ids` are kept as typed, and `ignore` are left out. `spare` columns
    are carried along without being features: they stay as typed if they cannot be read, and later rows may
    lack them. A column may be named in any letter case, and takes the spelling used here.

    `like` is the `schema` of an earlier table, whose columns, kinds and spellings then hold. The other
    options settle what a file leaves in doubt.
    """
    if decimal not in (None, ".", ","):
        raise InputError(f"The decimal mark must be '.' or ','; got {decimal!r}.")
    if like and like["version"] > SCHEMA_VERSION:
        raise NewerFormatError("These column kinds were stored by a later release. Upgrade Starlace.")
    cells = read_cells(source, FileOptions(encoding, separator, sheet, header))
    frame = named_like(cells, like) if like else cells.frame
    given = {name: _kind(name, kind) for name, kind in (kinds or {}).items()}
    given |= dict.fromkeys(chosen(ids, frame.columns), Kind.ID)
    ignored, spared = chosen(ignore, frame.columns), chosen(spare, frame.columns)
    frame = respelled(frame, [*given, *ignored, *([] if like else spared)], spared)
    names, notes = frame.columns, cells.notes
    if like:
        wanted, known = {*like["columns"], *given, *spared}, {*like["header"], *ignored}
        if new := [name for name in names if name not in wanted and name not in known]:
            notes += (f"Left out what the first table did not have: {listing(new)}.",)
        ignored += [name for name in names if name not in wanted]
    if dropped := set(ignored):
        frame = pl.DataFrame({column.name: column for column in frame if column.name not in dropped})
    order = None if day_first is None else "day" if day_first else "month"
    wishes = _Wishes(given, set(spared), like["columns"] if like else {}, decimal, order)
    return _typed(cells._replace(frame=frame, notes=notes), wishes, names)


def infer_kinds(frame: Any) -> dict[str, Kind]:
    return read_table(frame).kinds


def read_vectors(path: StrPath, column: str | None = None) -> np.ndarray:
    """A matrix from a .npy, .fvecs, .bvecs or .ivecs file, or a table's vector or number columns."""
    if Path(path).suffix.lower() in VECTOR_SUFFIXES:
        try:
            return read_vector_file(Path(path))
        except OSError as error:
            raise unreadable(Path(path), error) from None
    table = read_table(path, kinds={column: Kind.VECTOR} if column else None)
    names = [column] if column else [name for name, kind in table.kinds.items() if kind == Kind.VECTOR]
    if len(names) > 1:
        raise InputError(f"{path} has several vector columns ({listing(names)}). Name one.")
    chosen = names or [name for name, kind in table.kinds.items() if kind == Kind.NUMBER]
    if not chosen:
        raise InputError(f"{path} has neither a vector column nor number columns.")
    for name in chosen:
        if len(gaps := table.frame[name].is_null().arg_true()):
            raise InputError(
                f"{path}, column {quoted(name)}, row {gaps[0] + 1:,}, is empty. Fill or remove it."
            )
    return table.frame[names[0]].to_numpy() if names else table.frame[chosen].to_numpy(order="c")


def _kind(name: str, kind: Kind | str) -> Kind:
    try:
        return Kind(str(kind).strip().lower())
    except ValueError:
        raise InputError(f"Column {quoted(name)}: {kind!r} is not a kind. Use {', '.join(Kind)}.") from None


def _typed(cells: Cells, wishes: _Wishes, header: list[str]) -> Table:
    # All columns are judged before any is converted, since one may settle what another leaves open.
    verdicts = _verdicts(cells, wishes)
    shown = frozenset(parsed.shown for _, _, parsed in verdicts.values() if parsed and parsed.shown)
    columns, entries, notes = {}, {}, list(cells.notes)
    for name, column in cells.frame.to_dict().items():
        kind, _, parsed = verdicts[name]
        earlier = wishes.earlier.get(name, {})
        earlier = earlier if earlier.get("kind") == kind else {}
        conventions = Conventions(
            wishes.order if kind == Kind.DATE else wishes.decimal, shown, cells.separator
        )
        try:
            converted = convert(column, kind, parsed, earlier, conventions, exact=name in cells.declared)
        except InputError:
            if name not in wishes.spare or name in wishes.kinds or earlier:
                raise
            verdicts[name] = Verdict(Kind.ID, f"kept as typed, being unclear as a {kind}")
            converted = Converted(as_text(column), {}, [])
        columns[name], entries[name] = (
            converted.values,
            {"kind": verdicts[name].kind.value, **converted.entry},
        )
        if name in wishes.spare or "spare" in earlier:
            entries[name]["spare"] = True
        notes += converted.notes
    return Table(
        pl.DataFrame(columns),
        {name: verdict.kind for name, verdict in verdicts.items()},
        notes,
        {"version": SCHEMA_VERSION, "columns": entries, "header": header},
        {name: verdict.reason for name, verdict in verdicts.items()},
    )


def _verdicts(cells: Cells, wishes: _Wishes) -> dict[str, Verdict]:
    stated = {name: (kind, "declared in the source") for name, kind in cells.declared.items()}
    stated |= {name: (Kind(entry["kind"]), "as in the first table") for name, entry in wishes.earlier.items()}
    stated |= {name: (kind, "as asked") for name, kind in wishes.kinds.items()}
    verdicts = {}
    for place, column in enumerate(cells.frame):
        if column.name in stated:
            kind, reason = stated[column.name]
            verdicts[column.name] = Verdict(kind, reason, parse(column, kind))
        else:
            verdicts[column.name] = infer(column, first=place == 0 and cells.frame.width > 1)
    used = {name: verdict for name, verdict in verdicts.items() if name not in wishes.spare}
    if all(verdict.kind == Kind.ID for verdict in used.values()):
        names = [name for name, verdict in used.items() if verdict.reason == NAMES]
        verdicts |= dict.fromkeys(names, Verdict(Kind.TEXT, "names, and nothing else to compare rows by"))
    return verdicts
