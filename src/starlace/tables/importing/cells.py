"""What every file format is read into, before its columns are given kinds."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

import polars as pl

from starlace.tables.kinds import Kind


class Cells(NamedTuple):
    frame: pl.DataFrame  # named columns: cleaned text, or the types that the format stores
    notes: tuple[str, ...] = ()
    declared: Mapping[str, Kind] = MappingProxyType({})  # kinds that the file itself states
    separator: str | None = None
    named: bool = True  # False where the file has no header
    has_types: bool = False  # whether the format tells numbers from text
    index_columns: tuple[str, ...] = ()  # the columns that were saved as a named pandas index
