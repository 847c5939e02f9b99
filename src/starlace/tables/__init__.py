"""Reading and writing files, column kinds, and encoding rows as vectors."""

from typing import TYPE_CHECKING

from starlace import lazy
from starlace.tables import forks as forks  # watches for forks from now on
from starlace.tables.kinds import Kind, is_frame

if TYPE_CHECKING:
    from starlace.tables.encoding.encoder import Encoder
    from starlace.tables.frames import as_frame
    from starlace.tables.importing.reader import infer_kinds, read_table, read_vectors
    from starlace.tables.table import Table
    from starlace.tables.writer import table_bytes, write_table

__all__ = [
    "Encoder",
    "Kind",
    "Table",
    "as_frame",
    "infer_kinds",
    "is_frame",
    "read_table",
    "read_vectors",
    "table_bytes",
    "write_table",
]

# These are imported on first use, so that an engine given an array loads no Polars.
__getattr__ = lazy.exports(
    __name__,
    Encoder="encoding.encoder",
    Table="table",
    as_frame="frames",
    infer_kinds="importing.reader",
    read_table="importing.reader",
    read_vectors="importing.reader",
    table_bytes="writer",
    write_table="writer",
)
