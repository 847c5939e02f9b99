"""Progress bars and notices on standard error."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from starlace import progress
from starlace.cli.output import plain

if TYPE_CHECKING:
    from rich.progress import Progress

_PATIENCE = 0.5  # seconds that work may take before it gets a bar


class TerminalReporter(progress.Reporter):
    """Draws a bar for each long task while it runs. Off a terminal, it writes only the notices."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._said_compiling = False
        self._drawn = 0

    @contextmanager
    def task(self, label: str, total: int | None) -> Iterator[progress.Advance]:
        done, bar = 0, None

        def advance(amount: int) -> None:
            nonlocal done
            with self._lock:
                done += amount
                if bar is not None:
                    self._bars.update(bar, completed=done)

        def draw() -> None:
            nonlocal bar
            with self._lock:
                if not timer.finished.is_set() and self._bars.console.is_interactive:
                    bar = self._bars.add_task(plain(label), total=total, completed=done)
                    self._drawn += 1
                    self._bars.start()

        timer = threading.Timer(_PATIENCE, draw)
        timer.daemon = True
        timer.start()
        try:
            yield advance
        finally:
            with self._lock:
                timer.cancel()
                if bar is not None:
                    self._bars.remove_task(bar)
                    self._drawn -= 1
                    if not self._drawn:
                        self._bars.stop()

    def notice(self, text: str) -> None:
        with self._lock:
            if self._drawn:
                self._bars.console.out(plain(text, keep="\n"), highlight=False)
            else:
                print(plain(text, keep="\n"), file=sys.stderr)

    def warn(self, text: str) -> None:
        self.notice(text)

    def compiling(self, name: str) -> None:
        with self._lock:
            if not self._said_compiling:
                self._said_compiling = True
                self.notice("Compiling for this processor. Later runs will reuse the result.")

    @cached_property
    def _bars(self) -> "Progress":
        """Made on first use, since a quick command need not import Rich."""
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

        return Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
