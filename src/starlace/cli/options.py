"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from starlace.cli.output import Format

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A workspace folder.", show_default=False)]
OutputFormat = Annotated[Format, typer.Option("--format", case_sensitive=False, help="How to write results.")]
Threads = Annotated[int | None, typer.Option(min=1, help="Threads to use. All cores by default.")]
Edges = Annotated[Path | None, typer.Option(metavar="FILE", help="A table of edges, or a graph file.")]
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
Undirected = Annotated[bool, typer.Option("--undirected", help="The edges have no direction.")]

PatternText = Annotated[str, typer.Argument(help="Cypher text, a .cypher file of it, or a graph file.")]
Limit = Annotated[int | None, typer.Option(min=1, help="Stop after this many.")]
Timeout = Annotated[float | None, typer.Option(min=0, metavar="SECONDS", help="Stop after this long.")]
Induced = Annotated[bool, typer.Option("--induced", help="Allow no further edges among a match's nodes.")]
Mappings = Annotated[bool, typer.Option("--mappings", help="Count every ordering: a triangle as 6, not 1.")]
Unique = Annotated[
    bool, typer.Option("--unique", help="In a query, take each occurrence once, with distinct nodes.")
]
Parameters = Annotated[
    list[str] | None,
    typer.Option(
        "--param", metavar="NAME=VALUE", help="The value of $NAME: 12, true, [1, 2] or text. Repeatable."
    ),
]
Nodes = Annotated[Path | None, typer.Option(metavar="FILE", help="The nodes of an edge table.")]
