"""The `starlace` command: it parses, calls and shows.

Commands import the engines inside their bodies, so that `starlace --help` loads none of them.
"""

import gc
import io
import sys
from collections.abc import Sequence
from typing import NoReturn

from starlace.cli import interrupt


def main() -> NoReturn:
    """Run the command line as a process."""
    gc.set_threshold(500_000)  # imports make nearly that many objects, and hardly any garbage
    interrupt.watch()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        status = interrupt.STATUS
    if status == interrupt.STATUS:
        interrupt.leave()
    gc.freeze()  # spares the collection at exit
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Run one command in this process and return its exit status."""
    from starlace.cli.app import invoke

    return invoke(arguments)
