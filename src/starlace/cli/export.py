"""`starlace export`."""

from pathlib import Path
from typing import Annotated

import typer

from starlace import progress
from starlace.cli.options import Folder
from starlace.cli.output import counted


def export(
    folder: Folder,
    file: Annotated[Path, typer.Argument(help="A .csv, .tsv, .parquet, .jsonl or .xlsx file to write.")],
) -> None:
    """Write every row with its anomaly score, flag, label, predicted label and confidence."""
    from starlace.workspace import Workspace

    workspace = Workspace.open(folder)
    workspace.export(file)
    progress.notice(f"Wrote {counted(len(workspace), 'row')} to {file}.")
