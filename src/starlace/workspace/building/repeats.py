"""Notices rows and links that are being added for the second time."""

import numpy as np
import polars as pl

from starlace import progress
from starlace.errors import InputError
from starlace.events.log import Log
from starlace.workspace.building.logs import places_among
from starlace.workspace.store.generation import Generation


def check(generation: Generation, rows: pl.DataFrame, links: pl.DataFrame | None) -> None:
    """Refuse a repeat. `rows` and `links` are the workspace's with the new ones after them."""
    recipe = generation.recipe
    if recipe.numbered:  # ids are checked as such
        _check("rows", rows[list(recipe.content)], generation.size, recipe.row_batches, recipe.log)
    if links is not None and recipe.links:
        _check("links", links, generation.link_count, recipe.link_batches, recipe.links.log)


def _check(what: str, both: pl.DataFrame, known: int, batches: list[int], log: Log | None) -> None:
    """A row may have copies, so it takes a whole earlier file to show a repeat. Events have their times."""
    old, new = both.head(known), both.slice(known)
    if not new.height or not new.width:
        return
    sizes = [known - sum(batches), *batches]
    if log and log.clock:
        repeats = places_among(old, new).count()
    else:
        alike = (
            old.slice(end - size, size)
            for size, end in zip(sizes, np.cumsum(sizes), strict=True)
            if size == new.height
        )
        repeats = new.height * any(not places_among(batch, new).has_nulls() for batch in alike)
    counts = f"{repeats:,} of these {new.height:,}" if repeats < new.height else f"these {repeats:,}"
    if 2 * repeats > new.height:
        raise InputError(
            f"The workspace already has {counts} {what}. To add them again, use --allow-repeats"
            " (allow_repeats=True)."
        )
    if repeats:
        progress.warn(f"The workspace already had {counts} {what}, and now has them twice.")
