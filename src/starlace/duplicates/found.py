"""What a search for duplicates gives. A stored result can be read without loading the kernels."""

from typing import NamedTuple

import numpy as np

# The levels of agreement. CLOSE allows typos, another order of words, and swapped columns. In PART one cell
# has all the words of the other. In OVERLAP they share telling words, and each has its own.
EQUAL, CLOSE, PART, OVERLAP, DIFFERENT, GAP = range(6)
LEVELS = 6


class Found(NamedTuple):
    """Rows with equal cells are one record. The rest is about records."""

    record_of: np.ndarray  # for each row; records are in the order of their first rows
    groups: np.ndarray
    pairs: np.ndarray  # [pair, 2], each within a group
    scores: np.ndarray
    levels: np.ndarray  # [pair, column]: a level of agreement
