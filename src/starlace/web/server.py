"""Runs the application on a loopback port."""

import socket
from contextlib import closing
from importlib import import_module

import uvicorn

from starlace import progress
from starlace.errors import InputError
from starlace.web.api.common import Served
from starlace.web.app import create_app
from starlace.web.guards import Keys
from starlace.web.positions import Layouts
from starlace.web.searches import NoticeRelay, Searches
from starlace.web.selections import Selections
from starlace.workspace import Workspace

_HOST = "127.0.0.1"
# The workspace imports these on first use. Requests would do so at once, and threads that import the same
# package with cycles in it can meet a half-made module.
_ENGINES = ["neighbors", "labeling", "anomalies.files", "cypher.matcher"]


class Server:
    """Listens from the start, so that its address can be opened before `run` is called."""

    def __init__(self, workspace: Workspace, name: str, port: int = 0) -> None:
        try:
            self._socket = socket.create_server((_HOST, port))
        except (OSError, OverflowError) as error:
            raise InputError(
                f"Port {port} is in use, or not open to you. Name another, or leave the port out."
            ) from error
        # asyncio sets this only on sockets of its own making. Without it, each response waits 40 ms.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.address = f"http://{_HOST}:{self._socket.getsockname()[1]}"
        self.keys = Keys()
        # A browser sends no part of a URL after the #, so these stay out of logs and referrers.
        self.url = f"{self.address}/#token={self.keys.token}"
        self.ticket_url = f"{self.address}/#ticket={self.keys.ticket}"
        self.frame_url = f"{self.address}/?frame={self.keys.frame}#token={self.keys.token}"
        self._served = Served(workspace, name, Layouts(workspace), Searches(workspace), Selections(workspace))
        config = uvicorn.Config(
            create_app(self._served, self.keys),
            ws="none",
            log_config=None,  # warnings and failures still reach standard error
            access_log=False,  # URLs hold row ids
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        self._uvicorn = uvicorn.Server(config)
        for engine in _ENGINES:  # here, since `run` may have a thread of its own
            import_module(f"starlace.{engine}")

    def run(self, reporter: progress.Reporter) -> None:
        """Serve until `stop` or a signal. Notices that the page does not show go to `reporter`."""
        with (
            self._socket,
            closing(self._served.layouts),
            closing(self._served.searches),
            progress.reporting(NoticeRelay(reporter)),
        ):
            self._uvicorn.run([self._socket])

    def stop(self) -> None:
        self._uvicorn.should_exit = True
