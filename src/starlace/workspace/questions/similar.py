"""Which rows are like this one?"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from starlace.errors import InputError
from starlace.workspace.core import Core, whole
from starlace.workspace.labels.recording import as_list
from starlace.workspace.snapshot import Snapshot, Where
from starlace.workspace.store.neighbors import as_matrix, distances_from, small_vectors
from starlace.workspace.store.recipe import free_name

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


_RECALL = 0.99  # a person reads these lists, and one query is quick at any recall


class SimilarRows(Core):
    """The methods of `Workspace` that find similar rows."""

    @property
    def text_models(self) -> dict[str, str]:
        """What encodes each text column: "words", or a pretrained model's name or folder."""
        return self._now().generation.encoder.text_models

    def similar(self, id: Any, k: int = 10, where: Where = None) -> pl.DataFrame:
        """The `id` and `distance` of the other rows most like one row, nearest first.

        Args:
            id: The row's id.
            k: How many rows to find.
            where: Only rows that meet this: a SQL condition such as `"age > 40"`, or a Polars expression.
        """
        snapshot = self._now()
        generation = snapshot.generation
        own, count = generation.rows_of([id]), whole("k", k, 1) + 1
        if (vectors := small_vectors(generation)) is None:
            (rows,), (distances,) = nearest_to(snapshot, generation.index.vectors_of(own), count, where)
        else:
            every, rows = distances_from(vectors, own[0], snapshot.recipe.metric), snapshot.rows_where(where)
            distances = every[rows := rows[np.argsort(every[rows], kind="stable")[:count]]]
        others = np.flatnonzero(rows != own[0])[:k]
        return pl.DataFrame({"id": generation.ids[rows[others]], "distance": distances[others]})

    def search(self, table: Any, k: int = 10, where: Where = None) -> pl.DataFrame:
        """The `query`, `id` and `distance` of the rows most like each of some new rows.

        Args:
            table: A file or frame with the workspace's columns, or an array of vectors.
            k: How many rows to find for each.
            where: Only rows that meet this: a SQL condition such as `"age > 40"`, or a Polars expression.
        """
        from starlace.workspace.building.additions import trial_rows

        snapshot = self._now()
        generation, recipe = snapshot.generation, snapshot.recipe
        given = trial_rows(generation, table, None)
        vectors = generation.encoder.transform(given, threads=snapshot.threads)
        rows, distances = nearest_to(snapshot, vectors, whole("k", k, 1), where)
        names = pl.int_range(given.height, eager=True) if recipe.numbered else given[recipe.names.id]
        return pl.DataFrame(
            {
                "query": names[np.arange(given.height).repeat(rows.shape[1])],
                "id": generation.ids[rows.ravel()],
                "distance": distances.ravel(),
            }
        )

    def search_text(self, phrases: str | Iterable[str], k: int = 10, where: Where = None) -> pl.DataFrame:
        """The rows whose text is nearest to each phrase. Columns of other kinds play no part.

        Args:
            phrases: One phrase, or several. A warning names any in which no word is known.
            k: The most rows to give for each.
            where: A SQL or Polars condition that the rows must meet.

        Returns:
            The `query`, the row's `id`, its cosine `distance`, and its text columns; nearest first.
        """
        from starlace.tables.encoding.search import Texts, search

        phrases = as_list(phrases)
        for phrase in phrases:
            if not isinstance(phrase, str) or not phrase.strip():
                raise InputError(f"A phrase to search for must be some words; got {phrase!r}.")
        asked = pl.Series([phrase.encode(errors="replace").decode() for phrase in phrases], dtype=pl.String)
        snapshot = self._now()
        generation, encoder = snapshot.generation, snapshot.generation.encoder
        columns = [
            Texts(block, generation.column(block.column), generation.vectors[:, encoder.spans[block.column]])
            for block in encoder.text_blocks()
        ]
        if not columns:
            raise InputError(
                "This workspace has no text column to search. To make a column one, build with"
                " --kind COLUMN=text (kinds= in Python)."
            )
        hits = search(columns, asked, whole("k", k, 1), None if where is None else snapshot.rows_where(where))
        found = pl.DataFrame(
            {"query": asked[hits["phrase"]], "id": generation.ids[hits["row"]], "distance": hits["distance"]}
        )
        for text in snapshot.frame(list(encoder.text_models), hits["row"].to_numpy(), "shown"):
            found = found.with_columns(text.alias(free_name(text.name, found.columns)))
        return found

    def neighbor_graph(self) -> "csr_matrix":
        """The distances from each row to its 12 nearest, with rows in the order of `frame()`."""
        return as_matrix(self._now().nearest())


def nearest_to(
    snapshot: Snapshot, vectors: np.ndarray, k: int, where: Where
) -> tuple[np.ndarray, np.ndarray]:
    only = None if where is None else snapshot.rows_where(where)
    return snapshot.generation.index.search(vectors, k, _RECALL, only=only, threads=snapshot.threads)
