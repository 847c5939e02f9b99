"""PAL behind the interface of a method."""

from collections.abc import Mapping
from functools import cached_property
from typing import Self

import numpy as np

from starlace.errors import InputError
from starlace.kernels.copies import first_of_each, merge_copies
from starlace.labeling.answers import Taught
from starlace.labeling.pal.options import PAL
from starlace.labeling.pal.rounds import play
from starlace.labeling.pal.tree import Tree, chunk_for, grow_tree, ranking, similarity

MAX_ROWS = 20_000  # distinct ones, since all pairs are compared


class Published:
    linked = False

    def __init__(self, vectors: np.ndarray, nodes: np.ndarray, ranked: np.ndarray, tree: Tree) -> None:
        """`ranked` has one row a node, by falling PageRank. The first are the tree's representatives."""
        self.vectors, self.nodes, self.ranked, self.tree = vectors, nodes, ranked, tree
        self.ranks = np.argsort(nodes[ranked])[nodes]  # of each row

    @classmethod
    def build(cls, vectors: np.ndarray, options: PAL, seed: int, threads: int | None) -> Self:
        nodes, firsts = merge_copies(vectors, threads)
        if len(firsts) > MAX_ROWS:
            raise InputError(
                f"PAL compares all pairs, and takes up to {MAX_ROWS:,} distinct rows; X has {len(firsts):,}. "
                "Use the default method."
            )
        ranked = firsts[ranking(vectors[firsts].astype(np.float64), options, seed, threads)]
        representatives = ranked[: int(np.ceil(options.top * len(ranked)))]
        return cls(vectors, nodes, ranked, grow_tree(vectors[representatives].astype(np.float64), threads))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], vectors: np.ndarray) -> Self:
        return cls(vectors, arrays["nodes"], arrays["ranked"], Tree(*(arrays[name] for name in Tree._fields)))

    def arrays(self) -> dict[str, np.ndarray]:
        return {"nodes": self.nodes, "ranked": self.ranked, **self.tree._asdict()}

    def fit(self, taught: Taught) -> "PublishedFit":
        return PublishedFit(self, taught)


class PublishedFit:
    def __init__(self, method: Published, taught: Taught) -> None:
        self._method, self._size = method, len(method.tree.parents)
        self._counts = np.zeros((len(method.ranked), taught.classes), np.float32)  # by rank, over copies
        np.add.at(self._counts, (method.ranks[taught.rows], taught.codes), 1)
        leading = self._counts[: self._size]
        self._answers = np.full(self._size, -1)
        if taught.classes:
            self._answers = np.where(leading.any(axis=1), leading.argmax(axis=1), -1)

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        """The shares of the votes that decided the nearest classified row (R)."""
        points, shares = self._classified
        parts = np.array_split(rows, 1 + len(rows) // chunk_for(points))
        return shares[
            np.concatenate([similarity(self._method.vectors[p], points).argmax(axis=1) for p in parts])
        ]

    def suggest(self, count: int, askable: np.ndarray, skipped: np.ndarray) -> np.ndarray:
        """What the rounds ask, and once they have classified every representative, other rows by rank."""
        method = self._method
        row_at = np.full(len(method.ranked), -1)
        askable = np.sort(askable)[::-1]
        row_at[method.ranks[askable]] = askable
        questions = play(
            method.tree, self._answers, self._counts.shape[1], row_at[: self._size] >= 0, count
        ).questions
        ranks = np.concatenate([np.array(questions, np.int64), np.flatnonzero(row_at >= 0)])
        return row_at[ranks[first_of_each(ranks)][:count]]

    def find(self, code: int, count: int, askable: np.ndarray, skipped: np.ndarray) -> np.ndarray:
        rows = askable[first_of_each(self._method.nodes[askable])]
        return rows[np.argsort(-self.probabilities(rows)[:, code], kind="stable")[:count]]

    @cached_property
    def _classified(self) -> tuple[np.ndarray, np.ndarray]:
        method, votes = self._method, self._counts.copy()
        outcome = play(method.tree, self._answers, votes.shape[1], np.ones(self._size, bool), 0)
        unanswered = np.flatnonzero(self._answers < 0)
        votes[unanswered] = outcome.votes[unanswered]
        decided = votes.any(axis=1)
        shares = votes[decided] / votes[decided].sum(axis=1, keepdims=True, dtype=np.float64)
        return method.vectors[method.ranked[decided]].astype(np.float64), shares
