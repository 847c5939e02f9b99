"""What `Labeler` needs of a method."""

from typing import Protocol

import numpy as np

from starlace.labeling.answers import Taught


class Fit(Protocol):
    """A method that has seen some labels."""

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        """One column a taught class, if any. What a row lacks of 1 is the chance of a class not yet seen."""

    def suggest(self, count: int, askable: np.ndarray, skipped: np.ndarray) -> np.ndarray:
        """Up to `count` of the rows `askable`, which are in random order, and no two of them copies."""

    def find(self, code: int, count: int, askable: np.ndarray, skipped: np.ndarray) -> np.ndarray:
        """The same, but those likeliest to be of one taught class."""


class Method(Protocol):
    """A method's set-up over one table, which does not depend on any label."""

    @property
    def nodes(self) -> np.ndarray:
        """For each row, a number that it shares with its copies alone."""

    @property
    def linked(self) -> bool:
        """Whether links can tell copies apart."""

    def arrays(self) -> dict[str, np.ndarray]:
        """All that a file must hold to restore the set-up."""

    def fit(self, taught: Taught) -> Fit: ...
