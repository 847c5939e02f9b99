"""`starlace duplicates`."""

from typing import Annotated

import typer

from starlace.cli.options import Folder, OutputFormat, Shown, Threads
from starlace.cli.output import Format, show, with_columns


def duplicates(
    folder: Folder,
    within: Annotated[
        float | None,
        typer.Option(min=0, metavar="DISTANCE", help="How near rows must be; 0 lists only exact copies."),
    ] = None,
    shown: Shown = None,
    threads: Threads = None,
    format: OutputFormat = Format.TABLE,
) -> None:
    """List groups of rows that are copies or near copies."""
    from starlace.workspace import Workspace

    workspace = Workspace.open(folder, threads=threads)
    show(with_columns(workspace.duplicates(within), workspace, shown), format)
