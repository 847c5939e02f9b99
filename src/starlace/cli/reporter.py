"""Progress bars and notices on standard error."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, Task, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

from starlace import progress
from starlace.cli.output import plain

_PATIENCE = 0.5  # seconds that work may take before it gets a bar


class _SlowTasks(Progress):
    def get_renderables(self) -> Iterator[Table]:
        if slow := [task for task in self.tasks if _is_slow(task)]:
            yield self.make_tasks_table(slow)


def _is_slow(task: Task) -> bool:
    return (task.elapsed or 0) >= _PATIENCE


class TerminalReporter(progress.Reporter):
    """Draws a bar for each long task while it runs. Off a terminal, it writes only the notices."""

    def __init__(self, console: Console | None = None) -> None:
        self._console = console or Console(stderr=True)
        self._lock = threading.RLock()
        self._said_compiling = False
        self._bars = _SlowTasks(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeElapsedColumn(),
            console=self._console,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
            get_time=time.monotonic,
            disable=not self._console.is_interactive,
        )
        self._drawing = False

    @contextmanager
    def task(self, label: str, total: int | None) -> Iterator[progress.Advance]:
        with self._lock:
            task = self._bars.add_task(plain(label), total=total)
        timer = threading.Timer(_PATIENCE, self._start_drawing)
        timer.daemon = True
        timer.start()
        try:
            yield lambda amount: self._bars.advance(task, amount)
        finally:
            timer.cancel()
            with self._lock:
                self._bars.remove_task(task)
                if self._drawing and not self._bars.tasks:
                    self._drawing = False
                    self._bars.stop()

    def notice(self, text: str) -> None:
        self._console.out(plain(text, keep="\n"), highlight=False)

    def warn(self, text: str) -> None:
        self.notice(text)

    def compiling(self, name: str) -> None:
        with self._lock:
            if not self._said_compiling:
                self._said_compiling = True
                self.notice("Compiling for this processor. Later runs will reuse the result.")

    def _start_drawing(self) -> None:
        with self._lock:
            if self._bars.tasks and not self._bars.disable:
                self._drawing = True
                self._bars.start()
