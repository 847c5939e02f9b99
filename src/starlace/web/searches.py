"""Pattern searches. Each has a thread of its own, so that a slow one holds up no request."""

import itertools
import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from enum import StrEnum
from typing import Any

import polars as pl

from starlace import progress
from starlace.cypher.parsing import parse
from starlace.cypher.shapes import limit_of
from starlace.errors import InputError
from starlace.web.drawing import Drawing, spelt_out, with_drawing
from starlace.workspace import Workspace

MAX_SECONDS = 300
MAX_KEPT = 10_000  # matches; the rest are only counted
_REMEMBERED = 8  # searches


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
        self.id = id
        self.cancel, self.finished = threading.Event(), threading.Event()
        self.state = State.RUNNING
        self.count, self.noun = 0, "row"
        self.matches = pl.DataFrame()  # with any ids that only the drawing needs as last columns
        self.shown = pl.DataFrame()  # without those
        self.drawing: Drawing | None = None
        self.error: Exception | None = None
        self.notices: list[str] = []
        self.compiling = False
        self._workspace, self._text, self._induced, self._seconds = workspace, text, induced, seconds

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
        workspace, statement = self._workspace, parse(self._text)
        asked = spelt_out(statement) if statement.is_shape else statement
        drawn, drawing, added = with_drawing(asked, workspace.directed, workspace.names.id)
        options: dict[str, Any] = {
            "induced": self._induced,
            "cancel": self.cancel,
            "unique": statement.is_shape,
        }
        found = workspace.match(drawn, limit=MAX_KEPT, timeout=self._seconds, **options)
        start = time.monotonic()
        matches = found.frame()
        self.drawing, self.noun = drawing, "occurrence" if statement.is_shape else "row"
        self.shown, self.count = matches[:, : matches.width - added], matches.height
        self.matches = matches.with_columns(  # device 7 must not open row 7
            (f"{kind}:" + matches[name].cast(pl.String)).alias(name)
            for name, kind in found.entities.items()
            if name in matches
        )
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
    """The last few searches, of which only the newest may run."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._lock = threading.RLock()
        self._ids = itertools.count(1)
        self._recent: deque[Search] = deque(maxlen=_REMEMBERED)

    def start(self, text: str, induced: bool, seconds: float) -> Search:
        with self._lock:
            self.close()
            search = Search(next(self._ids), self._workspace, text, induced, seconds)
            self._recent.append(search)
        search.start()
        return search

    def get(self, id: int) -> Search | None:
        with self._lock:
            return next((search for search in self._recent if search.id == id), None)

    def close(self) -> None:
        with self._lock:
            for search in self._recent:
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
