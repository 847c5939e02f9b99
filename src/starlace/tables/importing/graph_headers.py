"""The column names of Neo4j's and Gremlin's CSV files, such as `personId:ID`, `~label` and `size:int`."""

import re
from collections.abc import Collection

import polars as pl

from starlace.tables.importing.cells import Cells
from starlace.tables.kinds import Kind
from starlace.tables.text import distinct_names

_MARK = re.compile(r"~(id|from)|_labels|_start|.*:(ID|START_ID|LABEL)(\(.*\))?(\{.*\})?")
_TYPED = re.compile(
    r"(.*):(id|label|type|ignore|int|long|short|byte|float|double|bool|boolean|char|string|point|duration"
    r"|(local)?(date|time|datetime))(\(.*\))?(\[\])?(\{.*\})?",
    re.IGNORECASE,
)
_RESERVED = {"~id": "id", "_id": "id", "~label": "label", "_labels": "label", "_type": "type"}


def with_plain_names(cells: Cells, earlier: Collection[str]) -> Cells:
    """The columns under the names that queries use. The ends of edges keep theirs, and the id comes first.

    `earlier` is the header of a table that these rows will join. If it has the tools' names, so do they.
    """
    names = cells.frame.columns
    if not any(map(_MARK.fullmatch, names)) or any(
        name in _RESERVED or _TYPED.fullmatch(name) for name in earlier
    ):
        return cells
    found: list[tuple[str, str, pl.Series]] = []
    for column in cells.frame:
        typed = _TYPED.fullmatch(column.name)
        role = typed[2].lower() if typed else _RESERVED.get(column.name, "")
        name = (typed[1] or role) if typed else role or column.name
        if role in ("label", "type"):
            if column.name == "_labels":  # APOC writes two labels as :A:B
                column = column.cast(pl.String).str.strip_prefix(":").str.replace_all(":", ";")
            name, column = role, column.cast(pl.String).str.strip_prefix(":")
        if role != "ignore":
            found.append((role, name, column))
    found.sort(key=lambda entry: (entry[0] != "id", entry[0] not in ("label", "type")))
    names = distinct_names([name for _, name, _ in found])
    frame = pl.DataFrame({name: entry[2] for name, entry in zip(names, found, strict=True)})
    return cells._replace(frame=frame, declared={names[0]: Kind.ID} if found[0][0] == "id" else {})
