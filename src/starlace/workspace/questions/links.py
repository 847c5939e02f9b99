"""Which links are anomalous, and why?"""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from starlace.errors import InputError
from starlace.tables.columns import no_such_column
from starlace.workspace.conditions import rows_meeting
from starlace.workspace.core import Core, whole
from starlace.workspace.snapshot import Snapshot, Where
from starlace.workspace.store.cells import with_cells
from starlace.workspace.store.recipe import free_name

if TYPE_CHECKING:
    from starlace.workspace.building.link_scores import LinkScores


class LinkAnomalies(Core):
    """The methods of `Workspace` that score links as events."""

    def link_anomalies(self, top: int | None = 20, where: Where = None) -> pl.DataFrame:
        """The most anomalous links, worst first.

        Args:
            top: How many to give. None gives those that are flagged.
            where: A condition on the links' ends, columns, history features or `anomaly_score`.

        Returns:
            Each link's `source`, `target` and own columns, then its `score`, `flagged` and `rule`.
        """
        now = self._now()
        scored = now.kept(link_scores)
        scores, flags = scored.columns([scored.score_name, scored.flag_name])
        links = np.arange(len(scores)) if where is None else _links_where(now, where)
        count = int(flags[links].sum()) if top is None else whole("top", top, 0)
        links = links[np.argsort(-scores.to_numpy()[links], kind="stable")[:count]]
        return scored_links(now, links, ruled=np.ones(len(links), bool))

    def score_links(self, edges: Any, table: Any = None) -> pl.DataFrame:
        """Score new links without storing them. They get the history that they would have once added.

        Args:
            edges: The new links, as a file or a frame.
            table: New rows that they name, if the workspace's rows come from a table.

        Returns:
            The columns of `link_anomalies`, in the links' own order. Only flagged links have a rule.
        """
        from starlace.workspace.building.additions import trial_links

        now = self._now()
        scored = now.kept(link_scores)
        rows, links, first = trial_links(now.generation, table, edges)
        ids, new = rows[now.recipe.names.id], links.slice(first)
        return _beside(
            new.with_columns(ids[end].alias(end.name) for end in new[:, :2]), scored.of_new(links, first)
        )


def link_scores(now: Snapshot) -> "LinkScores":
    """For `Snapshot.kept`."""
    from starlace.workspace.building.link_scores import LinkScores

    return LinkScores(now.generation, now.threads)


def scored_links(now: Snapshot, links: np.ndarray, ruled: np.ndarray | None = None) -> pl.DataFrame:
    """Stored links with their results. Those that are `ruled`, or else those that are flagged, get a rule."""
    scored, stored = now.kept(link_scores), now.generation.links()
    assert stored is not None
    scores, flags = (column[links] for column in scored.columns([scored.score_name, scored.flag_name]))
    places = np.flatnonzero(flags.to_numpy() if ruled is None else ruled)
    rules = pl.repeat(None, len(links), dtype=pl.String, eager=True).scatter(
        places, scored.rules(links[places])
    )
    shown = now.with_ids(with_cells(stored, now.recipe.link_misfits)[links])
    return _beside(shown, pl.DataFrame({"score": scores, "flagged": flags, "rule": rules}))


def _beside(links: pl.DataFrame, results: pl.DataFrame) -> pl.DataFrame:
    return links.hstack([column.alias(free_name(column.name, links.columns)) for column in results])


def _links_where(now: Snapshot, condition: str | pl.Expr) -> np.ndarray:
    scored, stored = now.kept(link_scores), now.generation.links()
    assert stored is not None
    links = now.with_ids(stored)

    def read(names: list[str]) -> pl.DataFrame:
        if unknown := [name for name in names if name not in links and name not in scored.names]:
            raise InputError(no_such_column(unknown[0], [*links.columns, *scored.names]))
        return links.hstack(scored.columns(name for name in scored.names if name in names))

    return rows_meeting(condition, read).arg_true().to_numpy().astype(np.int64)
