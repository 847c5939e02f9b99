"""`starlace score`."""

from starlace.cli.options import Edges, Folder, NewRows, OutputFormat, Threads
from starlace.cli.output import Format, show


def score(
    folder: Folder,
    table: NewRows = None,
    edges: Edges = None,
    threads: Threads = None,
    format: OutputFormat = Format.TABLE,
) -> None:
    """Score new rows against a workspace, without adding them."""
    from starlace.workspace import Workspace

    scored = Workspace.open(folder, threads=threads).score(table, edges)
    show(scored.drop("rule").hstack([scored["rule"]]), format)  # the long column goes last
