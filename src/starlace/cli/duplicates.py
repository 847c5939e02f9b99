"""`starlace duplicates`."""

from pathlib import Path
from typing import Annotated

import typer

from starlace import progress
from starlace.cli.options import Folder, OutputFormat, Shown, Threads
from starlace.cli.output import Format, show, with_columns
from starlace.tables.columns import counted


def duplicates(
    folder: Folder,
    pairs: Annotated[
        bool, typer.Option("--pairs", help="List pairs, each with a score and the columns that agree.")
    ] = False,
    against: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Pair this table's rows with the workspace's.")
    ] = None,
    within: Annotated[
        float | None,
        typer.Option(
            min=0, metavar="DISTANCE", help="Join rows this near instead; 0 joins those with equal features."
        ),
    ] = None,
    shown: Shown = None,
    threads: Threads = None,
    format: OutputFormat = Format.TABLE,
) -> None:
    """List the rows that describe one thing. It goes by names, addresses and codes, or by near copies."""
    import polars as pl

    from starlace.workspace import Workspace

    workspace = Workspace.open(folder, threads=threads)
    if pairs or against:
        found = workspace.duplicate_pairs(within, against=against, columns=shown or ())
        joined = pl.col("agree", "similar", "differ").list.join(", ")
        show(found if format == Format.JSON else found.with_columns(joined), format)
        progress.notice(f"Found {counted(found.height, 'pair')}.")
        return
    found = workspace.duplicates(within)
    show(with_columns(found, workspace, shown), format)
    groups = f"{counted(found['group'].n_unique(), 'group')}. --pairs gives scores and the columns that agree"
    progress.notice(f"Found {groups if found.height else 'no duplicates'}.")
