"""Exports: rows with their results, and case files that also hold what the rows are linked to."""

from typing import Any

import numpy as np
import polars as pl

from starlace import progress
from starlace.errors import InputError
from starlace.storage.atomic import StrPath
from starlace.workspace.building import scores
from starlace.workspace.core import Core
from starlace.workspace.questions import reports
from starlace.workspace.questions.entities import in_time_order, memberships, summarized
from starlace.workspace.questions.links import scored_links
from starlace.workspace.snapshot import Snapshot, Where
from starlace.workspace.store.exports import RULE
from starlace.workspace.store.recipe import SOURCE, TARGET, free_name

_MOST_RELATED = 1_000  # an entity with more events, such as a large shop, relates none of them to a case


class Cases(Core):
    """The method of `Workspace` that writes rows to a file."""

    def export(
        self, path: StrPath, ids: Any = None, *, where: Where = None, rules: bool = False, links: bool = False
    ) -> int:
        """Write `results()` to a file.

        Args:
            path: The file. The end of its name gives the format.
            ids: The rows to write; by default, all.
            where: Write only those that meet this condition.
            rules: Add each row's rule, in a column `anomaly_rule`.
            links: Make the file, an .xlsx workbook, a case file. Further sheets hold the rows' links and the
                rows at their other ends; for a log, the events' entities and their other events.

        Returns:
            How many rows were chosen.
        """
        from starlace.tables.writer import write_sheets, write_table

        self._folder.check_outside(path)
        now = self._now()
        if links and not str(path).lower().endswith(".xlsx"):
            raise InputError(f"Links go on sheets of their own, so the file must end in .xlsx; got {path}.")
        if links and not (now.recipe.links or now.recipe.log):
            raise InputError("This workspace has neither links nor entities to export.")
        rows = now.rows_of(ids)
        if where is not None:
            passed = now.rows_where(where)
            rows = passed if rows is None else rows[np.isin(rows, passed)]
        frame = reports.with_results(now.frame(None, rows, "typed"), now, rows)
        rows = np.arange(frame.height) if rows is None else rows
        if rules:
            found = scores.explain_rows(now.generation, rows)
            frame = frame.hstack([pl.Series(free_name(RULE, frame.columns), map(str, found), pl.String)])
        if links:
            derived = now.recipe.derived  # a reader wants them last
            first = frame[[name for name in frame.columns if name not in derived] + derived]
            write_sheets({"rows": first, **_link_sheets(now, rows), **_entity_sheets(now, rows)}, path)
        else:
            write_table(frame, path)
        return frame.height


def _link_sheets(now: Snapshot, rows: np.ndarray) -> dict[str, pl.DataFrame]:
    if (links := now.generation.links([SOURCE, TARGET])) is None:
        return {}
    ends = links.to_numpy()
    touching = np.flatnonzero(np.isin(ends, rows).any(axis=1))
    return {
        "links": scored_links(now, touching),
        "linked rows": _plain(now, np.setdiff1d(ends[touching], rows)),
    }


def _entity_sheets(now: Snapshot, rows: np.ndarray) -> dict[str, pl.DataFrame]:
    if (log := now.recipe.log) is None:
        return {}
    entities, related = [], []
    for kind in dict.fromkeys(log.entities.values()):
        pairs = memberships(now, kind)
        pairs = pairs.filter(pl.col("row").is_in(rows).any().over("id"))
        found = summarized(now, pairs).cast({"id": pl.String})
        entities.append(found.select(pl.lit(kind).alias("kind"), pl.all()))
        related.append(pairs.filter(pl.len().over("id") <= _MOST_RELATED)["row"].to_numpy())
    listed = pl.concat(entities)
    if busy := int((listed["events"] > _MOST_RELATED).sum()):
        progress.notice(
            f"Related events leave out entities with over {_MOST_RELATED:,} events: {busy:,} here."
        )
    others = in_time_order(now, np.setdiff1d(np.concatenate(related), rows))
    return {"entities": listed, "related events": _plain(now, others)}


def _plain(now: Snapshot, rows: np.ndarray) -> pl.DataFrame:
    """Rows with their results, and without their derived features."""
    return now.frame([name for name in now.recipe.columns if name not in now.recipe.derived], rows, "typed")
