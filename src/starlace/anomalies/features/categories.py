"""Categories and gaps as features: an indicator for each common one, and how rare a row's category is."""

from typing import NamedTuple

import numpy as np

from starlace.anomalies.variables import UNSEEN

COMMON_SHARE = 0.025  # a category this common gets an indicator
INDICATOR_SIZE = 2.0  # in standard deviations


class Categories(NamedTuple):
    indicator_variables: np.ndarray
    indicator_values: np.ndarray  # what sets each indicator: a category, or NaN
    rarity_variables: np.ndarray
    rarity_starts: np.ndarray  # where each variable's part of `rarities` starts
    rarities: np.ndarray  # for a missing value, for an unseen one, and then for each category


def learn_categories(counts: dict[int, np.ndarray], gappy: np.ndarray, rows: int) -> Categories:
    """`counts` holds each category variable's counts, and `gappy` the variables that are missing at times."""
    indicators, rarities = [(int(variable), np.nan) for variable in gappy], []
    for variable, count in counts.items():
        indicators += [
            (variable, code) for code in np.flatnonzero(count >= max(2, COMMON_SHARE * rows)).tolist()
        ]
        rarities.append(np.log(rows / np.maximum([rows - count.sum(), 0, *count], 1)))
    indicators.sort(key=lambda indicator: indicator[0])
    return Categories(
        np.array([variable for variable, _ in indicators], np.int64),
        np.array([value for _, value in indicators], np.float64),
        np.array(list(counts), np.int64),
        np.cumsum([0, *map(len, rarities)])[:-1],
        np.concatenate([np.empty(0), *rarities]),
    )


def category_features(categories: Categories, values: np.ndarray) -> np.ndarray:
    """[row, feature]: the indicators, then the rarities."""
    tested, wanted = values[:, categories.indicator_variables], categories.indicator_values
    indicated = (tested == wanted) | (np.isnan(tested) & np.isnan(wanted))
    codes = np.nan_to_num(values[:, categories.rarity_variables], nan=UNSEEN - 1).astype(np.intp)
    return np.hstack([indicated * INDICATOR_SIZE, categories.rarities[categories.rarity_starts + 2 + codes]])
