"""The public class: it keeps the answers, and asks a method for the rest."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from starlace.errors import InputError
from starlace.kernels.pool import run_chunks, single_blas, thread_count
from starlace.labeling.answers import AUDITED, OPEN, SKIPPED, TAUGHT, Answers, read_labels
from starlace.labeling.audit import Audit, clopper_pearson
from starlace.labeling.calibration import UNRIVALLED, summing_to_one
from starlace.labeling.data import Data
from starlace.labeling.default import DefaultFit
from starlace.labeling.files import Saved, build_method, read_labeler, write_labeler
from starlace.labeling.finding import with_hints
from starlace.labeling.inputs import as_count, as_neighbors, as_row_list
from starlace.labeling.method import Fit, Method
from starlace.labeling.pal import PAL
from starlace.labeling.suspects import Suspects, judge
from starlace.storage.atomic import StrPath

if TYPE_CHECKING:
    from starlace.labeling.classifier import Classifier

_CHUNK = 4096


class Labeler:
    """Suggests which rows to label, and predicts the label of every other row.

    Results depend on the table, the seed and the current answers, never on the order of the answers.

    Args:
        X: An array, used as it is and not copied, or a pandas or Polars frame.
        edges: Links between the rows: a `Graph`, a sparse matrix, or pairs of row numbers.
        method: "pagerank", or the published algorithm: "pal" or `PAL(...)`.
        seed: Seeds every random choice.
        labels: Those already known, one entry a row, blank where there is none.
        entities: Whole numbers that name each row's user, card or the like, a column for each; -1 is none.
            Sharing one with a labelled row is evidence.
        times: When each row happened, as numbers or NumPy dates. With 2,000 labels or more, the model is
            then tuned to predict later rows from earlier ones.
        widths: For an array, how many of its dimensions each column of the table takes.
            By default each of up to 64 dimensions is a column, and more are one embedding.
        neighbors: The neighbour graph from `Index.knn_graph(12)`, if you have it, which saves building it.
        threads: How many threads to use; by default, one a core.

    Examples:
        >>> labeler = Labeler([[0.0], [0.1], [0.2], [5.0], [5.1], [5.2]])
        >>> labeler.teach([0, 5], ["low", "high"])
        >>> labeler.predict().tolist()
        ['low', 'low', 'low', 'high', 'high', 'high']
    """

    def __init__(
        self,
        X: Any,
        edges: Any = None,
        method: str | PAL = "pagerank",
        seed: int = 0,
        *,
        labels: Any = None,
        entities: Any = None,
        times: Any = None,
        widths: Any = None,
        neighbors: Any = None,
        threads: int | None = None,
    ) -> None:
        if not isinstance(method, PAL) and method not in ("pagerank", "pal"):
            raise InputError(f'method must be "pagerank" or "pal"; got {method!r}.')
        pal = method if isinstance(method, PAL) else PAL() if method == "pal" else None
        seed, threads = as_count(seed, "seed"), thread_count(threads)
        data = Data.read(X, edges, entities, widths, seed).timed(times)
        total = len(data.vectors)
        answers = Answers(total)
        if labels is not None:
            names, positions = read_labels(labels, total)
            answers.set(np.flatnonzero(positions >= 0), TAUGHT, names, positions[positions >= 0])
        built = build_method(data, pal, as_neighbors(neighbors, total), seed, threads)
        self._start(Saved(data, data.link_digest(), pal, seed, built, answers), threads)

    def suggest(self, n: int = 1, *, find: Any = None, busy: Any = None, hints: Any = None) -> np.ndarray:
        """The rows best asked about next.

        Args:
            n: How many. There are fewer once they run out.
            find: A label. The rows are then those likeliest to have it, and a few that seek new kinds of it.
            busy: Rows that somebody else is being asked about. They are left out, as if skipped.
            hints: Rows to try first, in order, while no taught row has the label `find`.

        Returns:
            Row numbers.
        """
        count, is_open = as_count(n, "n"), self._answers.states == OPEN
        busy = as_row_list([] if busy is None else busy, len(self), "busy")
        code = None if find is None else self._taught_code(find)
        is_open[busy] = False
        askable = self._askable(is_open, copies=code is not None)
        if not (count := min(count, len(askable))):
            return np.empty(0, np.int64)
        skipped, fit = np.union1d(np.flatnonzero(self._answers.states == SKIPPED), busy), self._fit[0]
        with single_blas():
            if code is not None:
                return fit.find(code, count, askable, skipped).astype(np.int64)
            rows = fit.suggest(count, askable, skipped).astype(np.int64)
        if find is None or hints is None:
            return rows
        hints = as_row_list(hints, len(self), "hints")
        return with_hints(rows, hints, askable, self._method.nodes, int((~is_open).sum()))

    def teach(self, rows: Any, labels: Any, *, audit: bool = False) -> None:
        """Give any rows their labels, or correct them.

        Args:
            rows: Row numbers.
            labels: One for each row, or one for all.
            audit: Whether these answer `suggest_audit`, and so test the predictions and do not train them.
                An audited row stays in the audit either way, until you `forget` it.
        """
        rows = as_row_list(rows, len(self))
        names, positions = read_labels(labels, len(rows))
        if (positions < 0).any():
            raise InputError(
                f"Row {rows[positions.argmin()]} has a blank label. Use skip() or forget() for it."
            )
        audited = audit | (self._answers.states[rows] == AUDITED)
        self._answers.set(rows, np.where(audited, AUDITED, TAUGHT), names, positions)
        self._changed()

    def skip(self, rows: Any) -> None:
        """Leave these rows without a label, and suggest neither them nor their copies.

        Args:
            rows: Row numbers, counting from 0.
        """
        self._answers.clear(as_row_list(rows, len(self)), SKIPPED)
        self._changed()

    def forget(self, rows: Any) -> None:
        """Drop whatever was said of these rows: a label, an audit answer or a skip.

        Args:
            rows: Row numbers, counting from 0.
        """
        self._answers.clear(as_row_list(rows, len(self)), OPEN)
        self._changed()

    @property
    def classes(self) -> np.ndarray:
        """The labels in use, sorted."""
        return self._answers.classes()

    @property
    def labels(self) -> dict[int, Any]:
        """Each row that has been given a label, audited ones included, with that label."""
        rows = np.flatnonzero(self._answers.codes >= 0)
        return dict(zip(rows.tolist(), self.classes[self._answers.codes[rows]].tolist(), strict=True))

    def predict(self, rows: Any = None) -> np.ndarray:
        """The label of each of `rows`, by default all: the one given, or else the likeliest.

        Before there is any label, each is None.

        Args:
            rows: Row numbers, counting from 0.
        """
        if not self._answers.names:
            return np.full(len(self._rows(rows)), None)
        return self.classes[self._best(rows)[0]]

    def predict_proba(self, rows: Any = None) -> np.ndarray:
        """The probability of each class. That of a class not yet seen is shared among the taught ones.

        Args:
            rows: Row numbers; by default, all.

        Returns:
            A row for each of `rows` that sums to 1, and a column for each of `classes`.
        """
        return np.concatenate(self._in_chunks(partial(self._probabilities, whole=True), self._rows(rows)))

    def confidence(self, rows: Any = None) -> np.ndarray:
        """The estimated chance that each prediction is right, allowing for classes not yet seen.

        Args:
            rows: Row numbers; by default, all.

        Returns:
            One number a row. It is 1 for a label that was given.
        """
        if not self._answers.names:
            return np.zeros(len(self._rows(rows)))
        return self._best(rows)[1].copy()

    def guess(self, rows: Any = None) -> np.ndarray:
        """What the model says of rows, whatever label they were given. The audit is judged by this.

        Args:
            rows: Row numbers; by default, all.

        Returns:
            One label a row, or None for each before any row is taught.
        """
        (fit, present), rows = self._fit, self._rows(rows)
        if not len(present):
            return np.full(len(rows), None)
        codes = self._in_chunks(lambda part: fit.probabilities(part).argmax(axis=1), rows)
        return self.classes[present[np.concatenate(codes)]]

    def suspect_labels(self, top: int | None = 20) -> Suspects:
        """The taught labels that are likeliest wrong, judged by predicting each from all the others.

        Args:
            top: How many to return; None for all. There are none until two classes are taught.

        Returns:
            Their rows, given and suggested labels, and scores, the most suspect first.
        """
        count, present = None if top is None else as_count(top, "top"), self._fit[1]
        blend = self._default("suspect_labels").blend
        if blend is None or len(present) < 2:
            return Suspects(np.empty(0, np.int64), self.classes[:0], self.classes[:0], np.empty(0))
        rows, codes, _ = blend.panel.taught
        with single_blas():
            parts = self._in_chunks(judge(blend), np.arange(len(rows)))
        rivals, scores = map(np.concatenate, zip(*parts, strict=True))
        worst, classes = np.lexsort((rows, -scores))[:count], self.classes[present]
        return Suspects(rows[worst], classes[codes[worst]], classes[rivals[worst]], scores[worst])

    def classifier(self, encoder: Any = None) -> "Classifier":
        """The current model, for rows that are not in the table. Later answers do not change it.

        Args:
            encoder: The `Encoder` that made the array `X`, so that the classifier takes frames.

        Returns:
            A fitted scikit-learn classifier, which saves and loads without the table.
        """
        from starlace.labeling.classifier import Classifier

        fit = self._default("classifier")
        if fit.blend is None:
            raise InputError("There is no label to learn from yet. Teach some rows first.")
        with single_blas():
            model = fit.portable
        classifier = Classifier(self._saved.seed, self._threads)
        return classifier._holding(model, self.classes[self._fit[1]], encoder or self._saved.data.encoder)

    def suggest_audit(self, n: int = 1) -> np.ndarray:
        """Rows drawn at random from those not yet asked about. Answer with `teach(..., audit=True)`.

        Args:
            n: How many rows to draw.
        """
        order = self._audit_order
        return order[(self._answers.states == OPEN)[order]][: as_count(n, "n")]

    def audit(self, level: float = 0.95) -> Audit:
        """How accurate the current predictions are, judged by the audit answers so far.

        Args:
            level: The least chance that the interval holds the true accuracy.
        """
        rows = np.flatnonzero(self._answers.states == AUDITED)
        correct = int((self.guess(rows) == self.classes[self._answers.codes[rows]]).sum())
        return clopper_pearson(correct, len(rows), level)

    def save(self, path: StrPath) -> None:
        """Write the set-up and the answers, but not the table, to one file, atomically.

        Args:
            path: The file to write. One that is there is replaced only when the new one is whole.
        """
        write_labeler(path, self._saved)

    @classmethod
    def load(
        cls,
        path: StrPath,
        X: Any,
        edges: Any = None,
        *,
        entities: Any = None,
        times: Any = None,
        neighbors: Any = None,
        threads: int | None = None,
    ) -> Self:
        """Resume from a file. If rows were appended or links changed, set up again and keep the answers.

        Args:
            path: A file that `save` wrote.
            X: The same table, to which rows may have been appended.
            edges: Its links, if they have changed or rows were appended.
            entities: Its entities, if it had any. The file does not hold them.
            times: Its times, likewise.
            neighbors: The neighbour graph of a table that has grown, if you have it.
            threads: How many threads to use; by default, one a core.

        Returns:
            The labeler, with all its answers.
        """
        labeler, threads = cls.__new__(cls), thread_count(threads)
        labeler._start(read_labeler(path, X, edges, entities, times, neighbors, threads), threads)
        return labeler

    def __len__(self) -> int:
        return len(self._answers.states)

    def __repr__(self) -> str:
        given = np.count_nonzero(self._answers.codes >= 0)
        return f"<Labeler: {len(self):,} rows, {given:,} labels, {len(self._answers.names):,} classes>"

    def _start(self, saved: Saved, threads: int) -> None:
        self._saved, self._threads = saved, threads
        self._answers: Answers = saved.answers
        self._method: Method = saved.method

    def _changed(self) -> None:
        for name in ("_fit", "_best_of_all"):
            vars(self).pop(name, None)

    @cached_property
    def _fit(self) -> tuple[Fit, np.ndarray]:
        """The method's fit to the taught rows, and which of `classes` those have."""
        taught, present = self._answers.taught(self._order)
        with single_blas():
            return self._method.fit(taught), present

    @cached_property
    def _order(self) -> np.ndarray:
        return np.random.default_rng([self._saved.seed, 10]).permutation(len(self))

    @cached_property
    def _audit_order(self) -> np.ndarray:
        """Sorting random keys, unlike shuffling, keeps the old rows' order when rows are appended."""
        return np.argsort(np.random.default_rng([self._saved.seed, 11]).random(len(self)))

    def _default(self, call: str) -> DefaultFit:
        if not isinstance(fit := self._fit[0], DefaultFit):
            raise InputError(f"{call}() needs the default method. PAL has no model beyond the table's rows.")
        return fit

    def _taught_code(self, label: Any) -> int | None:
        """The method's number for a class, or None if no taught row has it."""
        names, _ = read_labels([label], 1)
        if not names:
            raise InputError("find must be a label, and not blank.")
        known = self._answers.names
        if known and isinstance(names[0], str) != isinstance(known[0], str):
            raise InputError(f"find is {label!r}, but the labels look like {known[0]!r}. Match them.")
        taught = [known[place] for place in self._fit[1]]
        return taught.index(names[0]) if names[0] in taught else None

    def _askable(self, is_open: np.ndarray, copies: bool) -> np.ndarray:
        """The open rows, shuffled, of which no copy has been asked about.

        Where links tell copies apart, they are included if `copies` is set or nothing else is left.
        """
        nodes, spent = self._method.nodes, np.zeros(len(self), bool)
        spent[nodes[~is_open]] = True
        askable = ~spent[nodes]
        if self._method.linked and (copies or not askable.any()):
            askable = is_open
        return self._order[askable[self._order]]

    def _rows(self, rows: Any) -> np.ndarray:
        return np.arange(len(self)) if rows is None else as_row_list(rows, len(self))

    def _in_chunks(self, work: Callable[[np.ndarray], Any], rows: np.ndarray) -> list[Any]:
        """The results of `work` on parts of `rows`: at least one, so that they can be concatenated."""
        self._fit  # noqa: B018 - fitted once, before the threads need it
        label = "Predicting labels" if len(rows) > 16 * _CHUNK else None
        with single_blas():
            return run_chunks(lambda a, b: work(rows[a:b]), len(rows) or 1, _CHUNK, self._threads, label)

    def _probabilities(self, rows: np.ndarray, whole: bool = False) -> np.ndarray:
        """Unless `whole`, what a row lacks of 1 is the chance of a class not yet seen."""
        fit, present = self._fit
        chances = np.zeros((len(rows), len(self._answers.names)))
        if len(present):
            found = fit.probabilities(rows)
            chances[:, present] = summing_to_one(found) if whole else found
        else:
            chances += 1 / max(chances.shape[1], 1)
        codes = self._answers.codes[rows]
        chances[codes >= 0] = codes[codes >= 0, None] == np.arange(chances.shape[1])
        return chances

    def _best(self, rows: Any) -> tuple[np.ndarray, np.ndarray]:
        return self._best_of_all if rows is None else self._best_of(self._rows(rows))

    @cached_property
    def _best_of_all(self) -> tuple[np.ndarray, np.ndarray]:
        return self._best_of(self._rows(None))

    def _best_of(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's likeliest class and the confidence in it, without ever holding all the probabilities."""

        def work(part: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            chances = self._probabilities(part)
            return chances.argmax(axis=1), chances.max(axis=1)

        codes, confidence = map(np.concatenate, zip(*self._in_chunks(work, rows), strict=True))
        fit, present = self._fit
        if not len(present) or (len(present) == 1 and not isinstance(fit, DefaultFit)):
            confidence[self._answers.codes[rows] < 0] = UNRIVALLED if len(present) else 0
        return codes, confidence
