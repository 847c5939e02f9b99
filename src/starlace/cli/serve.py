"""`starlace serve`."""

import sys
from typing import Annotated

import typer

from starlace.cli.options import Folder
from starlace.cli.output import plain
from starlace.cli.reporter import TerminalReporter


def serve(
    folder: Folder,
    port: Annotated[
        int,
        typer.Option(
            min=0, max=65535, show_default=False, help="The port on 127.0.0.1. A free one by default."
        ),
    ] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Open a workspace in your browser. Explore, label, explain and match there."""
    from starlace.web.page import listening, open_browser

    server = listening(folder, port)
    print(f"Serving {plain(str(folder))}. Keep this address to yourself; Ctrl-C stops.", file=sys.stderr)
    print(server.url, flush=True)
    if not no_browser:
        open_browser(server)
    server.run(TerminalReporter())
