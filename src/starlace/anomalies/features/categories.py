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


def learn_categories(
    counts: dict[int, np.ndarray], cycles: dict[int, np.ndarray], gappy: np.ndarray, rows: int
) -> Categories:
    """`counts` holds each category variable's counts, and `gappy` the variables that are missing at times.

    `cycles` holds the counts of hours and weekdays. They get no indicators, which would be mostly noise.
    """
    indicators = [(int(variable), np.nan) for variable in gappy]
    rarities = [_rarities(count, rows - count.sum()) for count in counts.values()]
    rarities += [_rarities(count, count.max()) for count in cycles.values()]
    for variable, count in counts.items():
        indicators += [
            (variable, code) for code in np.flatnonzero(count >= max(2, COMMON_SHARE * rows)).tolist()
        ]
    indicators.sort(key=lambda indicator: indicator[0])
    return Categories(
        np.array([variable for variable, _ in indicators], np.int64),
        np.array([value for _, value in indicators], np.float64),
        np.array([*counts, *cycles], np.int64),
        np.cumsum([0, *map(len, rarities)])[:-1],
        np.concatenate([np.empty(0), *rarities]),
    )


def _rarities(count: np.ndarray, missing: int) -> np.ndarray:
    """Minus the logarithm of the share of rows that are left if no category may have more than this one.

    So a rare value counts for little in a column that has many, and categories of equal size for nothing.
    """
    sizes = np.sort(np.append(count, missing))
    limits = np.maximum([missing, 0, *count], 1)
    smaller = np.searchsorted(sizes, limits)
    return np.log(sizes.sum() / (np.append(0, sizes.cumsum())[smaller] + limits * (len(sizes) - smaller)))


def category_features(categories: Categories, values: np.ndarray) -> np.ndarray:
    """[row, feature]: the indicators, then the rarities."""
    tested, wanted = values[:, categories.indicator_variables], categories.indicator_values
    indicated = (tested == wanted) | (np.isnan(tested) & np.isnan(wanted))
    codes = np.nan_to_num(values[:, categories.rarity_variables], nan=UNSEEN - 1).astype(np.intp)
    return np.hstack([indicated * INDICATOR_SIZE, categories.rarities[categories.rarity_starts + 2 + codes]])
