"""`starlace export`."""

from pathlib import Path
from typing import Annotated

import typer

from starlace import progress
from starlace.cli.options import Folder, Where
from starlace.tables.columns import counted


def export(
    folder: Folder,
    file: Annotated[Path, typer.Argument(help="A .csv, .tsv, .parquet, .jsonl or .xlsx file to write.")],
    where: Where = None,
    rules: Annotated[bool, typer.Option("--rules", help="Add each row's rule.")] = False,
    links: Annotated[
        bool, typer.Option("--links", help="Add sheets of the rows' links, or entities, to an .xlsx file.")
    ] = False,
) -> None:
    """Write rows and their results to a file. Those are the anomaly score, flag, labels and confidence."""
    from starlace.workspace import Workspace

    written = Workspace.open(folder).export(file, where=where, rules=rules, links=links)
    progress.notice(f"Wrote {counted(written, 'row')} to {file}.")
