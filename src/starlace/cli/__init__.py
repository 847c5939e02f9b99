"""The `starlace` command: it parses, calls and shows.

Commands import the engines inside their bodies, so that `starlace --help` loads none of them.
"""

import io
import sys
from collections.abc import Sequence
from typing import NoReturn

from starlace.cli import interrupt


def main() -> NoReturn:
    """Run the command line as a process."""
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
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Run one command in this process and return its exit status."""
    from starlace.cli.app import invoke

    return invoke(arguments)
