"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from starlace.cli.output import Format

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A workspace folder.", show_default=False)]
OutputFormat = Annotated[Format, typer.Option("--format", case_sensitive=False, help="How to write results.")]
Threads = Annotated[int | None, typer.Option(min=1, help="Threads to use. All cores by default.")]
Edges = Annotated[Path | None, typer.Option(metavar="FILE", help="A table of edges between the rows.")]
Where = Annotated[
    str | None,
    typer.Option(
        metavar="CONDITION", help="Only rows that meet this, such as \"country = 'FR' AND age > 40\"."
    ),
]
Shown = Annotated[
    list[str] | None, typer.Option("--show", metavar="COLUMN", help="Add a column. Repeatable.")
]
NewRows = Annotated[Path | None, typer.Argument(help="New rows, with the columns of the first ones.")]
