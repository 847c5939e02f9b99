"""Servers for the tests: in a thread, or as the command that users run."""

import subprocess
import sys
import threading
from contextlib import contextmanager

from starlace import Workspace, progress
from starlace.web.positions import Layouts
from starlace.web.server import Server


@contextmanager
def serving(folder):
    server = Server(Workspace.open(folder), folder.name)
    thread = threading.Thread(target=server.run, args=(progress.Reporter(),), daemon=True)
    thread.start()
    try:
        yield server
    finally:
        server.stop()
        thread.join()


@contextmanager
def command(folder, *options, env=None):
    """Give the process and the address that it prints, and kill it at the end."""
    arguments = [sys.executable, "-m", "starlace", "serve", folder, *options]
    with subprocess.Popen(
        arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=env
    ) as process:
        try:
            url = process.stdout.readline().strip()
            assert url, process.stderr.read()
            yield process, url
        finally:
            process.kill()


def laid_out(workspace):
    layout = Layouts(workspace).current()
    layout.finished.wait()
    assert layout.progress.error is None
    return layout
