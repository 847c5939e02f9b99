"""`starlace serve`."""

import sys
import threading
import webbrowser
from importlib.util import find_spec
from typing import Annotated

import typer

from starlace.cli.options import Folder
from starlace.cli.output import plain
from starlace.cli.reporter import TerminalReporter
from starlace.errors import InputError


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
    """Explore, label, explain and match in a browser."""
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise InputError("The page needs the 'web' extra. In Starlace's source folder: pip install '.[web]'")
    from starlace.workspace import Workspace

    workspace = Workspace.open(folder)
    from starlace.web.server import Server

    server = Server(workspace, folder.resolve().name, port)
    print(f"Serving {plain(str(folder))}. Keep this address to yourself; Ctrl-C stops.", file=sys.stderr)
    print(server.url, flush=True)
    if not no_browser:  # in a thread, since some browsers return only when they are closed
        threading.Thread(target=webbrowser.open, args=(server.ticket_url,), daemon=True).start()
    server.run(TerminalReporter())
