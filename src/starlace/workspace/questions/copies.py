"""Finds the duplicates among a generation's rows, and those of a second table if there is one."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from starlace.duplicates.distances import near_pairs
from starlace.duplicates.found import DIFFERENT, EQUAL, GAP, Found
from starlace.duplicates.roles import Role, can_identify, roles_of, tidy
from starlace.errors import InputError
from starlace.tables import Kind
from starlace.tables.columns import listing
from starlace.workspace.store.generation import Arrays, Generation
from starlace.workspace.store.neighbors import euclidean, euclidean_neighbors, nearest_rows

_METHOD = "2"  # raise it when the method changes, so that stored results are made again


class Copies(NamedTuple):
    found: Found
    compared: pl.DataFrame  # the columns that were compared: the generation's rows, then the second table's
    other: pl.DataFrame | None  # the second table


def find_copies(generation: Generation, within: float | None, against: Any, threads: int | None) -> Copies:
    recipe = generation.recipe
    kinds = {name: kind for name, kind in recipe.kinds.items() if name not in recipe.spare}
    if within is not None or Kind.VECTOR in kinds.values():
        return _by_distance(generation, within, against, threads)
    cells = pl.DataFrame([tidy(column) for column in generation.columns(kinds)])
    roles = roles_of(cells, kinds, recipe.names.id)
    cells = pl.DataFrame([cells[name] for name in roles])
    # A log names the same entities again and again, and two events of one entity are no duplicates.
    entities = recipe.log.entities if recipe.log else {}
    identified = can_identify(cells, {name: role for name, role in roles.items() if name not in entities})
    if not (identified or entities):
        return _by_distance(generation, None, against, threads)

    def find(cells: pl.DataFrame) -> Found:
        from starlace.duplicates.linkage import equal_rows, link

        shared = {name: roles[name] for name in cells.columns}
        return link(cells, shared, recipe.seed, threads) if identified else equal_rows(cells)

    if against is None:
        return Copies(
            Found(**generation.cached("records", lambda: find(cells)._asdict(), _METHOD)), cells, None
        )
    other = _read_like(generation, against)
    needed = [name for name, role in roles.items() if role != Role.DETAIL or name in entities]
    if not set(needed) & set(other.columns):
        raise InputError(f"The second table has none of the columns {listing(needed)}. Rename its columns.")
    cells = pl.DataFrame([pl.concat([cells[name], tidy(other[name])]) for name in roles if name in other])
    return Copies(find(cells), cells, other)


def _read_like(generation: Generation, table: Any) -> pl.DataFrame:
    """A second table, which may lack any of the columns."""
    from starlace.workspace.building.sources import load_table

    schema = generation.recipe.schema
    if schema is None:
        return load_table(table).frame
    optional = {name: entry | {"spare": True} for name, entry in schema["columns"].items()}
    return load_table(table, like=schema | {"columns": optional}, lenient=True).frame


def _by_distance(generation: Generation, within: float | None, against: Any, threads: int | None) -> Copies:
    """By the rows' own columns, since two records of one thing differ in links."""
    from starlace.duplicates.groups import chains
    from starlace.kernels.copies import merge_copies
    from starlace.tables import Encoder
    from starlace.workspace.building.additions import trial_rows

    recipe, own = generation.recipe, generation.recipe.own_features
    other = None if against is None else trial_rows(generation, against, None)
    compared = pl.DataFrame(generation.columns(own))
    reusable = not (own and recipe.derived)
    if reusable:
        encoder, vectors = generation.encoder, generation.vectors
    else:
        encoder = Encoder.fit(compared, own, seed=recipe.seed)
        vectors = encoder.transform(compared)
    if other is not None:
        added = encoder.transform(other, threads=threads)
        if reusable and recipe.metric == "cosine":
            added = added / np.maximum(np.linalg.norm(added, axis=1, keepdims=True), 1e-30)
        vectors = np.concatenate([vectors, added])
        compared = pl.concat([compared, pl.DataFrame([other[name] for name in own])], how="vertical_relaxed")
    record_of, firsts = merge_copies(vectors, threads)
    distinct = vectors if len(firsts) == len(vectors) else vectors[firsts]

    def search() -> Arrays:
        if reusable and other is None and distinct is vectors:
            return euclidean(generation, nearest_rows(generation, threads))
        return euclidean_neighbors(distinct, recipe.seed, threads)

    nearest = generation.cached("duplicates", search) if other is None else search()
    pairs, scores = near_pairs(distinct, nearest["rows"], nearest["distances"], within)
    levels = levels_of(compared, firsts[pairs])
    return Copies(Found(record_of, chains(pairs, len(firsts)), pairs, scores, levels), compared, other)


def levels_of(cells: pl.DataFrame, pairs: np.ndarray) -> np.ndarray:
    """[pair, column]: whether the rows' cells are equal, different or missing."""
    levels = np.empty((len(pairs), cells.width), np.int8)
    for at, column in enumerate(cells):
        equal = column[pairs[:, 0]] == column[pairs[:, 1]]
        levels[:, at] = equal.replace_strict({True: EQUAL, False: DIFFERENT, None: GAP}, return_dtype=pl.Int8)
    return levels


def row_pairs(copies: Copies, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pairs as rows, with their scores and levels. The second table's rows start at `size`.

    In one table a record's first row stands for it, and is paired with each of its copies. Across two, each
    row is paired with every row that it matches.
    """
    found = copies.found
    records, firsts = len(found.groups), np.unique(found.record_of, return_index=True)[1]
    repeated = np.flatnonzero(np.bincount(found.record_of) > 1)
    pairs = np.concatenate([found.pairs, np.column_stack([repeated, repeated])])
    scores = np.concatenate([found.scores, np.ones(len(repeated))])
    levels = np.concatenate([found.levels, levels_of(copies.compared, firsts[pairs[len(found.pairs) :]])])
    links = pl.DataFrame(pairs.astype(np.int64), ["a", "b"], orient="row").with_row_index("pair")
    rows = pl.DataFrame({"record": found.record_of.astype(np.int64)}).with_row_index("row")
    if copies.other is None:
        left = pl.DataFrame({"record": np.arange(records), "row": firsts})
        right = rows
    else:
        left, right = rows[:size], rows[size:]
        links = pl.concat([links, links.filter(pl.col("a") != pl.col("b")).select("pair", a="b", b="a")])
    joined = links.join(left, left_on="a", right_on="record").join(right, left_on="b", right_on="record")
    at, ends = joined["pair"].to_numpy(), joined.select("row", "row_right").to_numpy().astype(np.int64)
    if copies.other is None:
        kept = (ends[:, 1] == firsts[pairs[at, 1]]) != (at >= len(found.pairs))
        at, ends = at[kept], ends[kept]
    return ends, scores[at], levels[at]
