"""The rows that each tab has selected. They are kept here by id, so they outlast a reload and an append."""

import threading
from typing import NamedTuple

import polars as pl

from starlace.workspace import Workspace

_TABS = 64  # whose selections are kept


class Selected(NamedTuple):
    title: str  # where the rows came from
    ids: pl.Series  # of the workspace's own type, in its order
    generation: int
    contents: pl.Series  # for each row, what shows that its id still means it
    lost: int = 0  # rows that went in a rebuild


class Selections:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._lock = threading.Lock()
        self._of_tab: dict[str, Selected] = {}

    def set(self, tab: str, ids: pl.Series, title: str) -> None:
        """Replace a tab's selection. Ids that are no row's are left out, and no ids clear it."""
        selected = self._among(ids, title)
        with self._lock:
            self._of_tab.pop(tab, None)
            if len(selected.ids):
                self._of_tab[tab] = selected
            if len(self._of_tab) > _TABS:
                del self._of_tab[next(iter(self._of_tab))]

    def get(self, tab: str) -> Selected | None:
        """It has no ids if a rebuild has taken all its rows."""
        with self._lock:
            old = self._of_tab.get(tab)
            if old and old.generation != self._workspace.version[0]:
                new = self._among(old.ids, old.title)
                same = new.contents.is_in(old.contents.implode())
                lost = len(old.ids) - int(same.sum())
                self._of_tab[tab] = new._replace(
                    ids=new.ids.filter(same), contents=new.contents.filter(same), lost=lost
                )
            return self._of_tab.get(tab)

    def _among(self, wanted: pl.Series, title: str) -> Selected:
        workspace = self._workspace
        generation, recipe = workspace.version[0], workspace.recipe
        # A rebuild may give a row's number to another row, so there the cells must agree too.
        own = [name for name in recipe.kinds if recipe.numbered and name != recipe.names.label]
        frame = workspace.frame([recipe.names.id, *own])
        frame = frame.filter(frame.to_series().cast(pl.String).is_in(wanted.cast(pl.String).implode()))
        return Selected(title, frame.to_series(), generation, frame.hash_rows())
