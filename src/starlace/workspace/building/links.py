"""A workspace's links: a frame of row numbers and the edges' own columns."""

import numpy as np
import polars as pl

from starlace import progress
from starlace.events.links import node_peaks
from starlace.graphs import Graph, link_features
from starlace.graphs.ends import kept_edges
from starlace.graphs.tabular import EdgeTable
from starlace.workspace.store.cells import kept_cells, misfits
from starlace.workspace.store.recipe import SOURCE, TARGET, Recipe, free_name


def named_ids(edges: EdgeTable) -> pl.Series:
    """The ids that the edges name, sources first; or all the nodes of a graph file."""
    frame = edges.table.frame
    if edges.nodes is not None:
        return edges.nodes
    return pl.concat([frame[edges.source], frame[edges.target]]).drop_nulls().unique(maintain_order=True)


def place_edges(edges: EdgeTable, ids: pl.Series) -> pl.DataFrame:
    """Turn the edges' ids into row numbers. Edges that name unknown ids are counted and left out."""
    frame = edges.table.frame
    ends = [frame[edges.source], frame[edges.target]]
    source, target = _end_rows(edges, ids)
    columns = {SOURCE: source, TARGET: target}
    for column in frame:
        if column.name not in (edges.source, edges.target) and not column.dtype.is_nested():
            columns[f"{column.name}_value" if column.name in columns else column.name] = column
    unknown = np.stack([source.is_null().to_numpy(), target.is_null().to_numpy()])
    refusal = (
        f"two rows: {{}}, and the rows' ids look like {ids[0]!r}."
        " Name the id column with --id, and the ends with --source and --target."
    )
    return pl.DataFrame(columns)[kept_edges(unknown, lambda side, edge: ends[side][edge], refusal)]


def link_misfits(edges: EdgeTable, ids: pl.Series, first: int) -> list[tuple[str, int, str]]:
    """The column, link number and text of each cell that does not fit its kind. Links count from `first`."""
    source, target = _end_rows(edges, ids)
    placed = source.is_not_null() & target.is_not_null()
    values, found = edges.table.frame.filter(placed), []
    for name, cells in kept_cells(edges.table.typed.filter(placed), values).items():
        found += [(name, first + link, cells[link]) for link in misfits(cells, values[name]).arg_true()]
    return found


def _end_rows(edges: EdgeTable, ids: pl.Series) -> list[pl.Series]:
    known = ids.cast(pl.String).to_frame("id").with_columns(row=pl.int_range(len(ids), dtype=pl.Int32))
    ends = (edges.table.frame[end].to_frame("id") for end in (edges.source, edges.target))
    return [end.join(known, "id", "left", maintain_order="left")["row"] for end in ends]


def features_of(rows: pl.DataFrame, links: pl.DataFrame | None, recipe: Recipe) -> list[pl.Series]:
    """The link features of all rows, under the plan's names if it has them yet."""
    if links is None or recipe.links is None:
        return []
    left_out = [*recipe.links.ignored, *recipe.links.times]
    numbers = {c.name: c for c in links[:, 2:] if c.dtype.is_numeric() and c.name not in left_out}
    graph = Graph(
        rows.height,
        links[SOURCE].to_numpy(),
        links[TARGET].to_numpy(),
        directed=recipe.links.directed,
        edge_attributes=numbers,
    )
    with progress.task("Measuring links"):
        features = link_features(graph, {name: rows[name] for name in recipe.links.averaged})
        if recipe.links.log:
            features |= node_peaks(recipe.links.log, links, rows.height, recipe.links.directed)
    names = recipe.link_features or [free_name(name, recipe.kinds) for name in features]
    return [
        pl.Series(name, values, nan_to_null=True)
        for name, values in zip(names, features.values(), strict=True)
    ]
