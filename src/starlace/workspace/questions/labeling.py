"""Which rows should I label, and what are the rest?"""

from typing import TYPE_CHECKING, Any

import polars as pl

from starlace.workspace.core import Core
from starlace.workspace.labels import recording
from starlace.workspace.labels.answers import State
from starlace.workspace.store.journal import Action

if TYPE_CHECKING:
    from starlace.labeling import Audit


class Labeling(Core):
    """The methods of `Workspace` that ask for labels, record them and report on them."""

    def suggest(self, n: int = 1, *, audit: bool = False) -> list[Any]:
        """The ids of the rows to label next, or for an audit of rows drawn at random."""
        now = self._now()
        with now.predictions.labeler() as labeler:
            rows = (labeler.suggest_audit if audit else labeler.suggest)(n)
        return now.generation.ids[rows].to_list()

    def teach(self, ids: Any, labels: Any, *, audit: bool = False) -> None:
        """Give or correct labels. They are on disk when this returns. Audit answers only test the model."""
        self._record(ids, Action.AUDIT if audit else Action.TEACH, labels)

    def skip(self, ids: Any) -> None:
        """Stop suggesting these rows."""
        self._record(ids, Action.SKIP)

    def forget(self, ids: Any) -> None:
        """Take away these rows' labels or skips."""
        self._record(ids, Action.FORGET)

    def undo(self, *, batches: bool = True) -> list[Any]:
        """Take back the last step, and return its ids. This object's steps go before anybody else's.

        Without `batches`, a step of several answers, such as an import, is refused.
        """
        answers = self._now().answers
        step = answers.journal.undo(self._steps, batches)
        history = recording.history(answers)
        return history.filter(history["step"] == (step or 0))["id"].to_list()

    def import_labels(self, table: Any) -> int:
        """Teach a file or frame of ids and labels as one step, and return how many labels it changed."""
        from starlace.workspace.labels.imports import import_labels

        step, changed = import_labels(self._now().answers, table)
        self._steps += [step] if step else []
        return changed

    @property
    def classes(self) -> list[str]:
        return recording.classes(self._now().answers)

    def labels(self) -> pl.DataFrame:
        """Every given label, with its `origin`: table, teach, audit, or gone where its row is no more."""
        return recording.labels_table(self._now().answers)

    def history(self) -> pl.DataFrame:
        return recording.history(self._now().answers)

    def accuracy(self) -> "Audit | None":
        """How many audited rows the model gets right, with a 95% interval; None before any audit."""
        now = self._now()
        if not (now.answers.current().states == State.AUDITED).any():
            return None
        with now.predictions.labeler() as labeler:
            return labeler.audit()

    def _record(self, ids: Any, action: Action, labels: Any = None) -> None:
        if step := recording.record(self._now().answers, ids, action, labels):
            self._steps.append(step)
