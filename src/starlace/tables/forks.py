"""Refusing to use Polars in a forked process, where it would wait for ever on threads that are gone."""

import os
import re
import sys
from pathlib import Path

_THREADS = re.compile(r"polars-\d|async-executor")  # how Polars names its workers
_running = _lost = False


def check_not_forked() -> None:
    """Call before Polars is given any work."""
    if _lost:
        raise RuntimeError(
            "This process was forked after Polars had started its threads, so work on a table would hang. "
            'Start processes with multiprocessing.get_context("spawn"), or fork before using a table.'
        )


def _before_fork() -> None:
    global _running
    _running = "polars" in sys.modules and _has_threads()


def _has_threads() -> bool:
    try:
        return any(_THREADS.match((task / "comm").read_text()) for task in Path("/proc/self/task").iterdir())
    except (OSError, ValueError):
        return True  # the system does not list them, or one has just ended


def _in_child() -> None:
    global _lost
    _lost = _lost or _running


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
