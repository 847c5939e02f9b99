"""`starlace label`."""

from typing import Annotated

import typer

from starlace.cli.options import Folder, Threads
from starlace.errors import InputError


def label(
    folder: Folder,
    classes: Annotated[
        list[str] | None, typer.Option("--class", metavar="NAME", help="Give a class a key now. Repeatable.")
    ] = None,
    find: Annotated[
        str | None, typer.Option(metavar="CLASS", help="Ask about the rows likeliest to have this class.")
    ] = None,
    review: Annotated[
        bool, typer.Option("--review", help="Ask again about the labels likeliest to be wrong.")
    ] = False,
    audit: Annotated[
        bool, typer.Option("--audit", help="Ask about random rows, to measure accuracy.")
    ] = False,
    threads: Threads = None,
) -> None:
    """Label rows in the terminal. It asks about those that teach the most, and one key answers."""
    if (find is not None) + review + audit > 1:
        raise InputError("--find, --review and --audit each go alone.")
    from starlace.cli.interview import Interview
    from starlace.workspace import Workspace

    Interview(Workspace.open(folder, threads=threads), classes or [], find, review, audit).run()
