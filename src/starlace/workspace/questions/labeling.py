"""Which rows should I label, and what are the rest?"""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from starlace.errors import InputError
from starlace.workspace.core import Core, whole
from starlace.workspace.labels import recording
from starlace.workspace.labels.answers import Purpose
from starlace.workspace.questions import asking
from starlace.workspace.snapshot import Snapshot
from starlace.workspace.store.journal import Action


class HitRate(NamedTuple):
    """How well the search for a class has paid.

    Attributes:
        rate: `hits` over `asked`.
        hits: How many of the answered rows had the class.
        asked: How many rows the search brought that were then answered.
    """

    rate: float
    hits: int
    asked: int


class Labeling(Core):
    """The methods of `Workspace` that ask for labels, record them and take them back.

    Several people can label at once. Each passes any text of their own as `who`, such as a name or the id of
    a tab, and is then asked other rows than the rest, and takes back only their own steps.
    """

    def suggest(
        self,
        n: int = 1,
        *,
        audit: bool = False,
        find: Any = None,
        review: bool = False,
        who: str | None = None,
    ) -> list[Any]:
        """The rows to ask about next: by default, those that teach the model the most.

        Args:
            n: How many, if so many are left.
            audit: Draw rows at random, to measure the accuracy.
            find: Bring the rows likeliest to have this class. Until it has an example, bring the anomalies.
            review: Bring the `suspect_labels` that no review has answered or skipped yet.
            who: Who asks. The rows are kept from other askers for ten minutes, or until `who` asks again.

        Returns:
            Their ids.
        """
        if audit + review + (find is not None) > 1:
            raise InputError("Choose one of audit, find and review.")
        now, count = self._now(), whole("n", n, 0)
        given, sought = now.answers.current(), None if find is None else recording.label_text(find)
        if sought and who is None:
            recording.mention_near_misses([sought], recording.classes(now.answers, given))
        if audit or review:
            choose = partial(asking.to_audit if audit else asking.to_review, now, count)
        else:
            choose = partial(asking.to_teach, now, count, sought)
        purpose = Purpose(sought, review or None, given.revision)
        return now.generation.ids[asking.offer(now, choose, purpose, checked(who))].to_list()

    def release(self, who: str) -> None:
        """Let others be asked about the rows that were suggested to somebody who has stopped.

        Args:
            who: As given to `suggest`.
        """
        with suppress(OSError):  # a read-only workspace holds nothing
            self._journal.hold([], checked(who) or "")

    def teach(self, ids: Any, labels: Any, *, audit: bool = False, who: str | None = None) -> dict[Any, str]:
        """Give or correct labels, as one step. They are on disk when this returns.

        Args:
            ids: One row or any number of them.
            labels: One for each row, or one for all.
            audit: These answer an audit: they test the model and do not train it. A row that has been
                audited stays in the audit either way, until you `forget` it.
            who: Who answers.

        Returns:
            The earlier label of each of these rows that had one, by id.
        """
        now = self._now()
        rows = now.generation.rows_of(recording.as_list(ids))
        texts = recording.label_texts(labels, len(rows))
        guesses = None
        if audit:  # for a row that has a label, the prediction would be that label
            is_open = now.answers.current().labels[rows].is_null()
            guesses = now.predictions.of(rows)[0].set(~is_open, None).to_list()
        step = self._record(now, rows, Action.AUDIT if audit else Action.TEACH, who, texts, guesses)
        if step is None:
            return {}
        earlier = zip(now.generation.ids[rows], now.answers.before(step).labels[rows], strict=True)
        return {id: label for id, label in earlier if label is not None}

    def skip(self, ids: Any, *, who: str | None = None) -> None:
        """Stop suggesting these rows.

        Args:
            ids: One row or any number of them.
            who: Who answers.
        """
        now = self._now()
        self._record(now, now.generation.rows_of(recording.as_list(ids)), Action.SKIP, who)

    def forget(self, ids: Any, *, who: str | None = None) -> None:
        """Take away these rows' labels or skips.

        Args:
            ids: One row or any number of them.
            who: Who answers.
        """
        now = self._now()
        self._record(now, now.generation.rows_of(recording.as_list(ids)), Action.FORGET, who)

    def undo(self, *, batches: bool = True, who: str | None = None, anyone: bool = False) -> list[Any]:
        """Take back one's own last step: a call that gave answers, or renamed or merged a class.

        Args:
            batches: Whether a step of several answers, such as an import, may go. If not, it is refused.
            who: Whose step. By default it is one of this object's. If the object has made none, it is the
                last that was made without `who`.
            anyone: Take back the last step, whoever made it.

        Returns:
            The ids of the rows that the step had answered or changed. It is empty if there was no step.
        """
        now = self._now()
        step = self._journal.undo(checked(who), self._steps if who is None else [], anyone, batches)
        if step is None:
            return []
        given = now.answers.current()
        rows = given.log.filter(pl.col("step") == step)["row"]
        if old := next((rename.old for rename in given.renames if rename.step == step), None):
            rows = (given.labels == old).arg_true()
        elif who is not None and len(rows) == 1 and rows[0] is not None:  # they will want to answer it again
            self._journal.hold([now.generation.own_keys[rows[0]]], who, besides=True)
        return now.generation.ids.gather(rows).to_list()

    def import_labels(self, table: Any, *, who: str | None = None) -> int:
        """Teach many labels as one step. Rows that the table marks as audited join the audit.

        Args:
            table: A file or frame with ids and labels, such as `labels()` or an export.
            who: Who answers.

        Returns:
            How many labels it changed.
        """
        from starlace.workspace.labels.imports import import_labels

        step, changed = import_labels(self._now().answers, table, checked(who))
        self._made(step, who)
        return changed

    def labels(self) -> pl.DataFrame:
        """Every given label, with its `origin`: table, teach, audit, or gone where its row is no more.

        Once there is an audit, `audit_guess` has what the model had said when each row was audited.
        """
        return recording.labels_table(self._now().answers)

    def history(self) -> pl.DataFrame:
        """Every answer as it was given, and every change of name, with `who` and whether `undone`."""
        return recording.history(self._now().answers)

    def hit_rate(self, find: Any) -> HitRate | None:
        """How well the search for a class has paid so far, over all who took part.

        Args:
            find: The class, as given to `suggest`.

        Returns:
            The share, the hits and the number of rows answered; None before the first answer.
        """
        given, name = self._now().answers.current(), recording.label_text(find)
        asked = given.standing.filter(pl.col("sought") == name).drop_nulls("row").unique(["keying", "key"])
        labels = given.labels[asked["row"]].drop_nulls()
        hits = int((labels == name).sum())
        return HitRate(hits / len(labels), hits, len(labels)) if len(labels) else None

    def _record(
        self,
        now: Snapshot,
        rows: np.ndarray,
        action: Action,
        who: str | None,
        *said: Sequence[str | None] | None,
    ) -> int | None:
        return self._made(recording.commit(now.answers, rows, [action] * len(rows), checked(who), *said), who)

    def _made(self, step: int | None, who: str | None) -> int | None:
        if step is not None and who is None:
            self._steps.append(step)
        return step


def checked(who: str | None) -> str | None:
    if who is not None and not (isinstance(who, str) and who.isprintable() and 0 < len(who) <= 200):
        raise InputError(f"who is a name of 1 to 200 characters, such as 'ann'; got {who!r}.")
    return who
