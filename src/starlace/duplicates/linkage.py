"""Finding duplicates by what identifies a record."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from scipy.special import expit

from starlace.duplicates import mixture
from starlace.duplicates.candidates import candidate_pairs, distinct_pairs
from starlace.duplicates.comparison import Compared, chance_levels, compare
from starlace.duplicates.found import Found
from starlace.duplicates.groups import agreed_groups, chains, pairs_within
from starlace.duplicates.records import as_records
from starlace.duplicates.roles import Role


def link(cells: pl.DataFrame, roles: Mapping[str, Role], seed: int = 0, threads: int | None = None) -> Found:
    """The duplicates among tidy rows."""
    telling = [cells[name].is_not_null().to_numpy() for name, role in roles.items() if role != Role.DETAIL]
    record_of, firsts = _merge_copies(cells, np.any(telling, axis=0))  # equal details alone prove nothing
    if len(firsts) < 2:
        return equal_rows(cells)
    records, size = as_records(cells[firsts], roles), len(firsts)
    chances = chance_levels(records, seed, threads)
    pairs = candidate_pairs(records, seed, threads)
    compared = compare(records, pairs, chances, threads, "Comparing records")
    notable = compared.surprise > np.log(size)
    pairs, compared = pairs[notable], Compared(*(part[notable] for part in compared))
    model = mixture.fit(compared, records.is_name, chances, size)
    pairs = pairs[model.log_odds(compared) > 0]
    pairs = distinct_pairs(np.concatenate([pairs, pairs_within(chains(pairs, size), seed)]), size)
    compared = compare(records, pairs, chances, threads)
    log_odds = model.log_odds(compared)
    groups = agreed_groups(pairs, log_odds, size)
    kept = (log_odds > 0) & (groups[pairs[:, 0]] == groups[pairs[:, 1]])
    return Found(record_of, groups, pairs[kept], expit(log_odds[kept]), compared.levels[kept])


def equal_rows(cells: pl.DataFrame) -> Found:
    """Only the rows that are equal in every tidy cell."""
    record_of, firsts = _merge_copies(cells, np.ones(cells.height, bool))
    no_pairs, no_levels = np.zeros((0, 2), np.int64), np.zeros((0, cells.width), np.int8)
    return Found(record_of, np.arange(len(firsts)), no_pairs, np.zeros(0), no_levels)


def _merge_copies(cells: pl.DataFrame, may_merge: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's record, and each record's first row."""
    rows = pl.DataFrame({"cells": cells.to_struct()}).with_row_index("row")
    first = rows.select(pl.col("row").first().over("cells")).to_series().to_numpy()
    firsts, record_of = np.unique(np.where(may_merge, first, rows["row"]), return_inverse=True)
    return record_of, firsts
