"""`starlace.serve`: the page, started from Python."""

import threading
import webbrowser
from html import escape
from importlib.util import find_spec
from typing import TYPE_CHECKING, Self

from starlace import progress
from starlace.errors import InputError
from starlace.storage.atomic import StrPath

if TYPE_CHECKING:
    from starlace.web.server import Server
    from starlace.workspace import Workspace


class Page:
    """A running page. A notebook shows it in the cell, and a `with` block stops it at its end.

    Attributes:
        url: The address to open. It holds the token, so keep it to yourself.
    """

    def __init__(self, server: "Server", height: int) -> None:
        self.url = server.url
        self._server, self._height = server, height
        self._thread = threading.Thread(target=server.run, args=(progress.current(),), daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Stop serving, and free the port."""
        self._server.stop()
        self._thread.join()

    def wait(self) -> None:
        """Keep a script running until Ctrl-C, since the page ends with its process."""
        try:
            while self._thread.is_alive():
                self._thread.join(0.5)  # on Windows, Ctrl-C does not end a wait without a limit
        except KeyboardInterrupt:
            self.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"<Page at {self.url}>" if self._thread.is_alive() else "<Page, stopped>"

    def _repr_html_(self) -> str | None:
        if not self._thread.is_alive():
            return None
        return (
            f'<iframe src="{escape(self._server.frame_url)}" title="Starlace" width="100%"'
            f' height="{self._height:d}" style="border: 1px solid #8886"></iframe>'
            f'<a href="{escape(self.url)}" target="_blank" rel="noreferrer">Open in a tab of its own</a>'
        )


def serve(
    workspace: "Workspace | StrPath", *, port: int = 0, browser: bool = False, height: int = 680
) -> Page:
    """Start the page in the background, with the token and the checks of `starlace serve`.

    It needs the `web` extra.

    Args:
        workspace: A workspace, or its folder.
        port: The port on 127.0.0.1; by default, a free one.
        browser: Whether to open the page in a browser.
        height: Of the page in a notebook's cell, in pixels.

    Returns:
        The page, at once. Leave it as the last value of a notebook's cell, or open its `url`.
    """
    server = listening(workspace, port)
    if browser:
        open_browser(server)
    return Page(server, int(height))


def listening(workspace: "Workspace | StrPath", port: int) -> "Server":
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise InputError("The page needs the 'web' extra. In Starlace's source folder: pip install '.[web]'")
    from starlace.workspace import Workspace

    opened = workspace if isinstance(workspace, Workspace) else Workspace.open(workspace)
    from starlace.web.server import Server

    return Server(opened, opened.path.resolve().name, port)


def open_browser(server: "Server") -> None:
    """In a thread, since some browsers return only when they are closed."""
    threading.Thread(target=webbrowser.open, args=(server.ticket_url,), daemon=True).start()
