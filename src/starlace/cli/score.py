"""`starlace score`."""

from typing import Annotated

import typer

from starlace import progress
from starlace.cli.options import Edges, Folder, NewRows, OutputFormat, Threads
from starlace.cli.output import Format, show
from starlace.errors import InputError
from starlace.tables.columns import counted


def score(
    folder: Folder,
    table: NewRows = None,
    edges: Edges = None,
    links: Annotated[bool, typer.Option("--links", help="Score the new links instead of the rows.")] = False,
    threads: Threads = None,
    format: OutputFormat = Format.TABLE,
) -> None:
    """Score new rows without adding them. Each gets an anomaly score and a predicted label."""
    from starlace.workspace import Workspace

    workspace = Workspace.open(folder, threads=threads)
    if links:
        if edges is None:
            raise InputError("--links scores new links. Give them with --edges FILE.")
        show(workspace.score_links(edges, table), format)
        return
    scored = workspace.score(table, edges)
    show(scored.drop("rule").hstack([scored["rule"]]), format)  # the long column goes last
    flagged, new = scored["flagged"].sum(), counted(int(scored["new_alert"].sum()), "new alert")
    progress.notice(f"Flagged {flagged:,} of {counted(scored.height, 'row')}: {new}.")
