"""Pattern searches. Each has a thread of its own, so that a slow one holds up no request."""

import itertools
import logging
import threading
import time
from collections.abc import Callable
from enum import StrEnum
from typing import Any

from starlace import progress
from starlace.cypher.parsing import parse
from starlace.cypher.shapes import limit_of
from starlace.errors import InputError
from starlace.web.drawing import spelt_out, with_drawing
from starlace.web.results import Result
from starlace.workspace import Workspace

MAX_SECONDS = 300
MAX_KEPT = 10_000  # matches; the rest are only counted
_TABS = 16  # whose last searches are kept


class State(StrEnum):
    RUNNING = "running"
    COMPLETE = "complete"
    LIMIT = "limit"
    TIMEOUT = "timeout"
    CANCELLED = "cancelled"
    FAILED = "failed"


class Search(threading.Thread):
    def __init__(self, id: int, workspace: Workspace, text: str, induced: bool, seconds: float) -> None:
        super().__init__(daemon=True)
        self.id, self.text, self.induced = id, text, induced
        self.begun = time.monotonic()
        self.generation, self._revision = workspace.version
        self._follows_labels = False
        self.cancel, self.finished = threading.Event(), threading.Event()
        self.state = State.RUNNING
        self.count, self.noun = 0, "row"
        self.result: Result | None = None
        self.error: Exception | None = None
        self.notices: list[str] = []
        self.compiling = False
        self._workspace, self._seconds = workspace, seconds

    @property
    def is_stale(self) -> bool:
        """Whether it read labels or predictions, and there has been an answer since it began."""
        return self._follows_labels and self._workspace.version[1] != self._revision

    def run(self) -> None:
        try:
            self.state = self._search()
        except (InputError, OSError) as error:
            self.error, self.state = error, State.FAILED
        except Exception:
            logging.getLogger(__name__).exception("A search failed.")
            self.error = RuntimeError("The search failed. The terminal that runs Starlace has the details.")
            self.state = State.FAILED
        self.finished.set()

    def _search(self) -> State:
        workspace, statement = self._workspace, parse(self.text)
        asked = spelt_out(statement) if statement.is_shape else statement
        drawn, drawing = with_drawing(asked, workspace.directed, workspace.names.id)
        options: Any = {"induced": self.induced, "cancel": self.cancel, "unique": statement.is_shape}
        found = workspace.match(drawn, limit=MAX_KEPT, timeout=self._seconds, **options)
        start = time.monotonic()
        self.result = Result(workspace, drawn, found, drawing)
        self.count, self.noun = self.result.size, "occurrence" if statement.is_shape else "row"
        self._follows_labels = found.follows_labels
        complete = found.complete
        if self.count == MAX_KEPT and not complete:
            spent = 0 if self.compiling else time.monotonic() - start
            total = workspace.count(statement, timeout=max(self._seconds - spent, 0), **options)
            self.count, complete = max(self.count, total.value), total.complete
        if self.count == limit_of(statement):
            return State.LIMIT
        if complete:
            return State.COMPLETE
        return State.CANCELLED if self.cancel.is_set() else State.TIMEOUT


class Searches:
    """Each tab's last search."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._lock = threading.Lock()
        self._ids = itertools.count(1)
        self._of_tab: dict[str, Search] = {}

    def start(self, tab: str, text: str, induced: bool, seconds: float) -> Search:
        """This cancels the tab's search before."""
        with self._lock:
            search = Search(next(self._ids), self._workspace, text, induced, seconds)
            self._drop(tab)
            self._of_tab[tab] = search
            if len(self._of_tab) > _TABS:
                self._drop(
                    min(self._of_tab, key=lambda other: self._of_tab[other].is_alive() or other == tab)
                )
        search.start()
        return search

    def get(self, tab: str) -> Search | None:
        """None after a build or an append, since its ids may then mean other rows."""
        with self._lock:
            if tab in self._of_tab and self._of_tab[tab].generation != self._workspace.version[0]:
                self._drop(tab)
            return self._of_tab.get(tab)

    def close(self) -> None:
        with self._lock:
            for tab in list(self._of_tab):
                self._drop(tab)

    def _drop(self, tab: str) -> None:
        if search := self._of_tab.pop(tab, None):
            search.cancel.set()


class NoticeRelay(progress.Reporter):
    """Gives a search the notices and warnings that arise in its thread, and passes on all others."""

    def __init__(self, others: progress.Reporter) -> None:
        self._others = others

    def notice(self, text: str) -> None:
        self._say(text, self._others.notice)

    def warn(self, text: str) -> None:
        self._say(text, self._others.warn)

    def _say(self, text: str, otherwise: Callable[[str], None]) -> None:
        search = threading.current_thread()
        if not isinstance(search, Search):
            otherwise(text)
        elif text not in search.notices:
            search.notices.append(text)

    def compiling(self, name: str) -> None:
        search = threading.current_thread()
        if isinstance(search, Search):
            search.compiling = True
        self._others.compiling(name)
