"""Zeek's logs, whose comment lines declare the columns."""

import re

import polars as pl

from starlace.errors import InputError
from starlace.tables.importing.cells import Cells
from starlace.tables.importing.delimited import uneven_row
from starlace.tables.kinds import Kind
from starlace.tables.text import clean_frame, distinct_names


def read_zeek(origin: str, text: bytes) -> Cells:
    lines = pl.Series(text.decode().replace("\r\n", "\n").split("\n"))
    mark = re.sub(r"\\x([0-9a-f]{2})", lambda code: chr(int(code[1], 16)), lines[0].partition(" ")[2])
    comments = lines.filter(lines.str.starts_with("#")).unique().str.split(mark).to_list()
    stated = {key: values for key, *values in comments}
    if sum(key == "#fields" for key, *_ in comments) != 1:
        raise InputError(f"{origin} must have one #fields line. Give each kind of Zeek log its own file.")
    names, rows = distinct_names(stated["#fields"]), lines.str.contains("^[^#]").arg_true()
    cells = lines.gather(rows).str.split(mark)
    if len(odd := (cells.list.len() != len(names)).arg_true()):
        raise uneven_row(origin, rows[odd[0]] + 1, len(cells[odd[0]]), len(names))
    empty = [*stated.get("#unset_field", "-"), *stated.get("#empty_field", [])]
    frame = pl.DataFrame({name: cells.list.get(at).replace(empty, None) for at, name in enumerate(names)})
    types = dict(zip(names, stated.get("#types", []), strict=False))
    times = pl.col([name for name in types if types[name] == "time"]).cast(pl.Float64, strict=False)
    frame = frame.with_columns((times * 1e6).round().cast(pl.Int64, strict=False).cast(pl.Datetime("us")))
    return Cells(
        clean_frame(frame), declared={name: Kind.CATEGORY for name in types if types[name] == "enum"}
    )
