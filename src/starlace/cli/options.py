"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from starlace.cli.output import Format

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A workspace folder.", show_default=False)]
OutputFormat = Annotated[Format, typer.Option("--format", case_sensitive=False, help="How to write results.")]
Threads = Annotated[int | None, typer.Option(min=1, help="Threads to use. All cores by default.")]
