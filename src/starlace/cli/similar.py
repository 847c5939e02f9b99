"""`starlace similar`."""

from pathlib import Path
from typing import Annotated

import typer

from starlace.cli.options import Folder, OutputFormat, Shown, Threads, Where
from starlace.cli.output import Format, show, with_columns
from starlace.errors import InputError


def similar(
    folder: Folder,
    id: Annotated[str | None, typer.Argument(help="The id of a row.")] = None,
    k: Annotated[int, typer.Option("-k", min=1, help="How many rows to list.")] = 10,
    queries: Annotated[
        Path | None, typer.Option(metavar="FILE", help="New rows or vectors to search for, in place of ID.")
    ] = None,
    where: Where = None,
    shown: Shown = None,
    threads: Threads = None,
    format: OutputFormat = Format.TABLE,
) -> None:
    """List the rows most like one row, or like each row of a file."""
    if (id is None) == (queries is None):
        raise InputError("Give either the id of a row or --queries FILE.")
    from starlace.workspace import Workspace

    workspace = Workspace.open(folder, threads=threads)
    found = workspace.search(queries, k, where) if id is None else workspace.similar(id, k, where)
    show(with_columns(found, workspace, shown), format)
