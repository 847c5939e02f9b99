"""Which classes are there, and how well does the model know them?"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import polars as pl

from starlace.errors import InputError
from starlace.workspace.core import whole
from starlace.workspace.labels import names, recording
from starlace.workspace.labels.answers import State
from starlace.workspace.questions import reports
from starlace.workspace.questions.labeling import Labeling, checked
from starlace.workspace.store.exports import PREDICTION
from starlace.workspace.store.recipe import free_name

if TYPE_CHECKING:
    from starlace.labeling import Audit
    from starlace.labeling.classifier import Classifier


class Classes(Labeling):
    """The methods of `Workspace` that look after the classes and report on the model."""

    @property
    def classes(self) -> list[str]:
        """The labels in use: the table's in order of name, and then the others in order of first use."""
        answers = self._now().answers
        return recording.classes(answers, answers.current())

    def class_keys(self, more: Any = ()) -> dict[str, str]:
        """What to type for each class. A class keeps its key for good, in every terminal and tab.

        A key is a digit or a small letter other than a, n, q, s and u. Once those have run out, it is a
        capital and one more character. A class such as `0` or `b` gets that very key, if it is still free.

        Args:
            more: Classes to give a key to before their first use.

        Returns:
            The key of each of `more` and of `classes`.
        """
        answers = self._now().answers
        given = answers.current()
        wanted = [*map(recording.label_text, recording.as_list(more)), *recording.classes(answers, given)]
        return names.class_keys(self._journal, list(dict.fromkeys(wanted)), given.renames, given.revision)

    def near_classes(self, name: Any, more: Any = ()) -> list[str]:
        """The classes that a new name may be a slip for. Ask about them before it becomes a class.

        Args:
            name: The name as typed.
            more: Names that count as classes although they are not in use yet.

        Returns:
            The classes, nearest first. It is empty if `name` is a class.
        """
        text = recording.label_text(name)
        known = dict.fromkeys([*self.classes, *map(recording.label_text, recording.as_list(more))])
        return [] if text in known else names.near_misses(text, known)

    def rename_class(self, old: Any, new: Any, *, merge: bool = False, who: str | None = None) -> int:
        """Give a class another name, in the answers and in the table's labels, as a step that can be undone.

        Args:
            old: The class.
            new: Its new name.
            merge: Whether `new` may be a class already, which the rows of `old` then join.
            who: Who does it.

        Returns:
            How many rows have the class.
        """
        answers = self._now().answers
        given, old, new = answers.current(), recording.label_text(old), recording.label_text(new)
        known = recording.classes(answers, given)
        if old not in known:
            near = "".join(f" Did you mean {name!r}?" for name in names.near_misses(old, known)[:1])
            raise InputError(f"There is no class {old!r}.{near}")
        if new == old:
            raise InputError(f"The class is called {new!r} already.")
        if new in known and not merge:
            raise InputError(f"{new!r} is a class already. To make the two one, merge (--merge, merge=True).")
        self._made(self._journal.rename(old, new, new in known, checked(who)), who)
        return int((given.labels == old).sum())

    def probabilities(self, ids: Any = None) -> pl.DataFrame:
        """The chance of each class. A row with a given label has 1 for it.

        Args:
            ids: The rows to give; by default, all.

        Returns:
            `id`, and then a column for each of `classes`, once something has been taught.
        """
        now = self._now()
        rows = now.rows_of(ids)
        columns = reports.probabilities(now, rows)
        spare = free_name("id", [column.name for column in columns])
        found = (now.generation.ids if rows is None else now.generation.ids[rows]).alias("id")
        return pl.DataFrame([found, *(each.alias(spare) if each.name == "id" else each for each in columns)])

    def likely_classes(self, id: Any) -> list[str]:
        """All `classes`, with the likeliest for one row first.

        Args:
            id: The row.
        """
        now = self._now()
        chances = {each.name: each[0] for each in reports.probabilities(now, now.generation.rows_of([id]))}
        return sorted(self.classes, key=lambda name: -chances.get(name, 0))

    def suspect_labels(self, top: int | None = 20, *, exact: bool = True) -> pl.DataFrame:
        """The given labels that are likeliest to be wrong. Audited rows are left out.

        Args:
            top: How many to give at most; None for all.
            exact: If not, give the ranking that a review goes by. It is quicker, and up to one label in 500
                may have changed since it was made.

        Returns:
            `id`, `label`, `suggested_label` and a `score` from 0 to 1, worst first.
        """
        now = self._now()
        found = now.kept(reports.Suspects).ranked(now.answers.current(), exact)
        found = found if top is None else found.head(whole("top", top, 0))
        return found.select(now.generation.ids[found["row"]].alias("id"), pl.exclude("row"))

    def classifier(self) -> "Classifier":
        """The model as it is now, as a scikit-learn classifier that saves and loads without the workspace.

        It takes frames with the columns that the models read. Where the workspace has links, their
        features are among those, as in `frame()`; `score` works them out from new edges.
        """
        now = self._now()
        with now.predictions.labeler() as labeler:
            return labeler.classifier(now.generation.encoder)

    def results(self, columns: Iterable[str] | None = None, ids: Any = None) -> pl.DataFrame:
        """`frame(view="typed")`, then the audit if there is one, and then each class's probability.

        Args:
            columns: The columns of `frame()` to give; by default, all.
            ids: The rows to give; by default, all.
        """
        now = self._now()
        rows = now.rows_of(ids)
        frame = now.frame(None if columns is None else recording.as_list(columns), rows, "typed")
        return reports.with_results(frame, now, rows)

    def accuracy(self) -> "Audit | None":
        """How many audited rows the model gets right, with a 95% interval; None before any audit."""
        now = self._now()
        if not (now.answers.current().states == State.AUDITED).any():
            return None
        with now.predictions.labeler() as labeler:
            return labeler.audit()

    def audit_misses(self) -> pl.DataFrame:
        """The audited rows that `accuracy` counts as wrong.

        Returns:
            `id`, `label`, `audit_guess` (what the model said when the row was audited) and
            `audit_prediction` (what it says now).
        """
        now = self._now()
        audit = reports.audit(now, now.answers.current())
        misses = audit.filter(pl.col("label").ne_missing(pl.col(PREDICTION)))
        return misses.select(now.generation.ids[misses["row"]].alias("id"), pl.exclude("row"))
