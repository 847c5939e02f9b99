"""Which rows describe one thing?"""

from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from starlace.duplicates.found import CLOSE, DIFFERENT, EQUAL, OVERLAP, PART
from starlace.errors import InputError
from starlace.tables.columns import find_column
from starlace.workspace.core import Core
from starlace.workspace.labels.recording import as_list
from starlace.workspace.store.recipe import free_name


class Duplicates(Core):
    """The methods of `Workspace` that find duplicates."""

    def duplicates(self, within: float | None = None) -> pl.DataFrame:
        """The groups of rows that describe one thing.

        Rows are compared by what identifies them, such as names, addresses and codes. A table with none of
        these gets its copies and near copies, by the distance between rows.

        Args:
            within: Join rows by chains of distances up to this instead. 0 joins rows with equal features.

        Returns:
            The `group`, its `size` and the `id` of each row that has a duplicate, largest group first.
        """
        from starlace.workspace.questions.copies import find_copies

        generation = self._now().generation
        found = find_copies(generation, _checked(within), None, self._threads).found
        rows = _numbered(found.groups[found.record_of]).drop_nulls().sort("group", maintain_order=True)
        return rows.select("group", "size", id=generation.ids[rows["row"]])

    def duplicate_pairs(
        self, within: float | None = None, *, against: Any = None, columns: Iterable[str] = ()
    ) -> pl.DataFrame:
        """The pairs of rows that describe one thing, with the evidence.

        Args:
            within: As in `duplicates`.
            against: A second table, as a file or a frame. The pairs then join its rows to the workspace's.
            columns: Columns to give for both rows, such as `name` and `other_name`.

        Returns:
            Each pair's `group`, which is that of `duplicates` unless there is a second table; the `id` and
            the `other` id, or the second table's row number from 0 if it has no ids; a `score` from 0.5 to
            1; and lists of the columns that `agree`, that are `similar`, and that `differ`. A column with a
            gap is in no list.
        """
        from starlace.workspace.questions.copies import find_copies, row_pairs

        snapshot = self._now()
        generation, recipe = snapshot.generation, snapshot.recipe
        shown = [find_column(name, recipe.columns) for name in as_list(columns)]
        copies = find_copies(generation, _checked(within), against, self._threads)
        ends, scores, levels = row_pairs(copies, generation.size)
        id = recipe.names.id
        own = snapshot.frame([id, *shown], ends[:, 0], "shown")
        if copies.other is None:
            others = snapshot.frame([id, *shown], ends[:, 1], "shown")
        else:
            numbers = pl.Series(id, ends[:, 1] - generation.size)
            others = copies.other[numbers]
            others = others.with_columns(numbers) if recipe.numbered or id not in others else others
        groups = _numbered(copies.found.groups[copies.found.record_of])["group"][ends[:, 0]]
        result = pl.DataFrame({"group": groups, "id": own[id], "other": others[id], "score": scores})
        for name, kinds in {
            "agree": [EQUAL],
            "similar": [CLOSE, PART],
            "differ": [OVERLAP, DIFFERENT],
        }.items():
            result = result.with_columns(_listed(copies.compared.columns, np.isin(levels, kinds)).alias(name))
        for name in shown:
            for frame, title in ((own, name), (others, f"other_{name}")):
                if name in frame:
                    result = result.with_columns(frame[name].alias(free_name(title, result.columns)))
        order = np.lexsort((ends[:, 1], ends[:, 0], -scores, groups.to_numpy()))
        return result[order].with_columns(pl.col("group").rle_id().cast(pl.Int64) + 1)


def _checked(within: float | None) -> float | None:
    if within is not None and not (isinstance(within, Real) and within >= 0):
        raise InputError(f"within must be a distance from 0 up; got {within!r}.")
    return within


def _numbered(groups: np.ndarray) -> pl.DataFrame:
    """Each row's `group`, numbered from 1 by size and null if it is alone, and that group's `size`."""
    sizes = np.bincount(groups)
    ranks = np.argsort(np.argsort(-sizes, kind="stable")) + 1
    rows = pl.DataFrame({"group": ranks[groups], "size": sizes[groups]}).with_row_index("row")
    return rows.with_columns(pl.when(pl.col("size") > 1).then("group"))


def _listed(names: list[str], marked: np.ndarray) -> pl.Series:
    """For each line of a mask, the names that it marks."""
    patterns, of_line = np.unique(marked, axis=0, return_inverse=True)
    lists = [[names[at] for at in np.flatnonzero(pattern)] for pattern in patterns]
    return pl.Series(lists, dtype=pl.List(pl.String))[of_line]
