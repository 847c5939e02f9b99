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
    text: Annotated[
        list[str] | None,
        typer.Option(metavar="PHRASE", help="Words to search for, in place of ID. Repeatable."),
    ] = None,
    where: Where = None,
    shown: Shown = None,
    threads: Threads = None,
    format: OutputFormat = Format.TABLE,
) -> None:
    """List similar rows. They are the nearest to one row, to a phrase, or to each row of a file."""
    if (id is not None) + (queries is not None) + bool(text) != 1:
        raise InputError("Give either the id of a row, --text PHRASE or --queries FILE.")
    from starlace.tables.columns import find_column
    from starlace.workspace import Workspace

    workspace = Workspace.open(folder, threads=threads)
    texts = list(workspace.text_models)
    shown = [find_column(name, workspace.columns) for name in shown or ()]
    others = [name for name in shown if name not in texts]
    if text:
        found, shown = workspace.search_text(text, k, where), others
    else:
        found = workspace.search(queries, k, where) if id is None else workspace.similar(id, k, where)
        shown = others + texts if format == Format.TABLE else shown  # a person wants to read the rows
    show(with_columns(found, workspace, shown), format)
