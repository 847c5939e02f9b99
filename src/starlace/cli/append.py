"""`starlace append`."""

from typing import Annotated

import typer

from starlace import progress
from starlace.cli.build import summary
from starlace.cli.options import Edges, Folder, NewRows, Threads


def append(
    folder: Folder,
    table: NewRows = None,
    edges: Edges = None,
    allow_repeats: Annotated[
        bool, typer.Option("--allow-repeats", help="Add them even if they have been added already.")
    ] = False,
    threads: Threads = None,
) -> None:
    """Add rows or edges to a workspace. Its models and labels are kept."""
    from starlace.workspace import Workspace

    workspace = Workspace.open(folder, threads=threads)
    workspace.append(table, edges, allow_repeats=allow_repeats)
    progress.notice(f"{folder} now has {summary(workspace)}.")
