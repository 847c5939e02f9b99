"""The two ends of edges as entities: `-` is nobody, and user 2 is not merchant 2."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from starlace import progress
from starlace.errors import InputError
from starlace.events.entities import without_blanks
from starlace.graphs.tabular import EdgeTable
from starlace.tables.columns import usual_column
from starlace.tables.meanings import are_different_things
from starlace.tables.text import sample
from starlace.workspace.store.keys import whole_numbers

_MANY = 50
_TELLING = 5  # edges from an id to itself. Where chance would give so many, none shows one set of nodes.


def without_blank_ends(edges: EdgeTable, ids: pl.Series | None) -> EdgeTable:
    """An end such as `-` or `NULL` is missing, unless a row has that id."""
    if edges.nodes is not None:
        return edges
    frame, ends = edges.table.frame, []
    for end in (frame[edges.source], frame[edges.target]):
        tidy = without_blanks(end)
        if ids is not None and tidy.null_count() > end.null_count():
            tidy = end.zip_with(end.is_in(ids.cast(pl.String).implode()).fill_null(False), tidy)
        ends.append(tidy)
    return _with_ends(edges, ends)


def kinds_of_ends(edges: EdgeTable, entities: Mapping[str, str | None]) -> list[str]:
    """The kinds of the sources and of the targets, where they are different things; and else nothing."""
    ends = edges.source, edges.target
    asked = {usual_column([name], ends): kind for name, kind in entities.items()}
    kinds = [asked.get(end) or end for end in ends]
    differ = kinds[0] != kinds[1] if any(map(asked.get, ends)) else are_different_things(*ends)
    unnamed = ends == ("column_1", "column_2") and not any(map(asked.get, ends))
    if differ is None or unnamed:
        differ = _numbered_apart(edges.table.frame[ends[0]], edges.table.frame[ends[1]], unnamed)
    return kinds if differ else []


def _numbered_apart(sources: pl.Series, targets: pl.Series, unnamed: bool) -> bool:
    """Whether two ends have their own numbers. Those that meet as two numberings would by chance are refused.

    Other ids, such as names, mean the same wherever they stand. So do those of `unnamed` ends, unless one's
    stop well short of the other's and they meet in edges from an id to itself, as users and items do.
    """
    if any(whole_numbers(without_blanks(sample(end)).drop_nulls()).has_nulls() for end in (sources, targets)):
        return False
    first, second = (whole_numbers(end).drop_nulls().alias("id").value_counts() for end in (sources, targets))
    both = first.join(second, "id")
    if both.is_empty():
        return not unnamed
    if _are_one_set(first["id"], second["id"], both.height):
        return False
    loops = (both["count"].to_numpy() * 1.0) @ both["count_right"].to_numpy() / len(sources)
    found = int((sources == targets).sum())
    shorter, longer = sorted(ids["id"].to_numpy().max() for ids in (first, second))
    if unnamed and (found < max(_TELLING, loops / 3) or shorter > 0.8 * longer):
        return False
    if loops >= _TELLING and not found:
        return False
    one, other = sources.name, targets.name
    raise InputError(
        f"The id {both['id'].min()!r} is in both {one} and {other}, and may or may not be one thing. If it"
        f" is, add --entity {one}=node --entity {other}=node; if not, --entity {one}=a --entity {other}=b,"
        " with any two names (entities= in Python)."
    )


def _are_one_set(first: pl.Series, second: pl.Series, shared: int) -> bool:
    """Whether many numbers end alike, or they share far more than any two sets as dense would."""
    ends: list[Any] = [first.min(), second.min(), first.max(), second.max()]
    low, high = max(ends[:2]), min(ends[2:])
    if min(len(first), len(second)) >= _MANY and high - low > 0.95 * (max(ends) - min(ends)):
        return True
    one, other = (int(ids.is_between(low, high).sum()) / (high - low + 1) for ids in (first, second))
    expected = one * other * (high - low + 1)
    return shared > expected + 4 * (expected * (1 - one) * (1 - other)) ** 0.5 + 0.5


def prefixes_for(edges: EdgeTable, kinds: Sequence[str]) -> list[str]:
    """What to put before the ids of each end, if they would otherwise collide."""
    frame = edges.table.frame
    if not kinds or (shared := _shared(frame[edges.source], frame[edges.target])) is None:
        return []
    progress.notice(
        f"{edges.source} and {edges.target} name different things by the same ids, so the rows are called"
        f" {kinds[0]}:{shared} and {kinds[1]}:{shared}. To merge them, give both one kind with --entity."
    )
    return [f"{kind}:" for kind in kinds]


def check_ids_apart(edges: EdgeTable, kinds: Sequence[str], ids: pl.Series) -> None:
    """Where the rows come from a table, ids that collide cannot be told apart."""
    frame = without_blank_ends(edges, ids).table.frame if kinds else edges.table.frame
    if kinds and (shared := _shared(frame[edges.source], frame[edges.target])) is not None:
        raise InputError(
            f"{shared!r} is both a {edges.source} and a {edges.target}, but an id names one row of the table."
            " Give the two their own ids or, if they are the same things, say so with"
            f" --entity {edges.source}=row --entity {edges.target}=row."
        )


def prefixed(edges: EdgeTable, prefixes: Sequence[str]) -> EdgeTable:
    if not prefixes:
        return edges
    ends = (edges.table.frame[end] for end in (edges.source, edges.target))
    return _with_ends(
        edges, [(prefix + end).alias(end.name) for prefix, end in zip(prefixes, ends, strict=True)]
    )


def check_apart(kinds: Sequence[str], links: pl.DataFrame, ids: pl.Series) -> None:
    """Refuse added links that make one row both kinds of thing."""
    if kinds and (row := _shared(links[:, 0], links[:, 1])) is not None:
        raise InputError(
            f"These edges would make {ids[row]!r} both a {kinds[0]} and a {kinds[1]}. Build again from"
            " all the edges, which keeps the two apart."
        )


def _shared(first: pl.Series, second: pl.Series) -> Any:
    return next(iter(first.filter(first.is_in(second.implode())).head(1)), None)


def _with_ends(edges: EdgeTable, ends: list[pl.Series]) -> EdgeTable:
    return edges._replace(table=edges.table._replace(frame=edges.table.frame.with_columns(ends)))
