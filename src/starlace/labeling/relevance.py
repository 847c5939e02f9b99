"""Learning from the labels which columns matter, by automatic relevance determination.

A linear model is fitted to the labels, each column is stretched by the size of its slopes beside the others',
and that is repeated. A column that few labels speak of keeps nearly the weight that it had.
"""

from typing import NamedTuple, Self

import numpy as np

from starlace.labeling.ridge import ridge_slopes
from starlace.labeling.views import Projected, tamed_sample

_WIDEST = 1024  # past this, a table that is all one column is seen through its principal components
_RAREST = 0.05  # a flag that fewer rows have splits off no cluster worth the name
_ROUNDS = 3
_RIDGE = 0.5
_DOUBT = 3.0  # slopes' worth of belief that all columns matter alike


class Columns(NamedTuple):
    """The table's values, and which of their dimensions belong together."""

    view: Projected
    column: np.ndarray  # of each dimension
    variances: np.ndarray  # of each dimension of the view; they sum to 1
    coded: float  # the share of the variance in dimensions that take just two values

    @classmethod
    def of(cls, own: Projected, widths: list[int], seed: int) -> Self:
        sample = tamed_sample(own.vectors, seed)
        variances = sample.var(axis=0)
        some = own.vectors[:: 1 + len(own.vectors) // 1000]
        low, high = ((some == end).mean(axis=0) for end in (some.min(axis=0), some.max(axis=0)))
        binary = np.isclose(low + high, 1) & (np.minimum(low, high) >= _RAREST)
        total = variances.sum() or 1
        if len(widths) == 1 and widths[0] > _WIDEST:
            variances = np.square((sample[:1000] - own.centre) @ own.axes).mean(axis=0)
            return cls(
                own, np.zeros(len(variances), int), variances, 0.0
            )  # 0/1 there is a word, not a category
        view = Projected(own.vectors, own.centre.astype(np.float32), np.full(len(variances), total**-0.5))
        return cls(
            view,
            np.repeat(np.arange(len(widths)), widths),
            variances / total,
            variances[binary].sum() / total,
        )

    def weighted(self, rows: np.ndarray, targets: np.ndarray) -> Self:
        """The same, with each column stretched by how much it says of these rows' classes."""
        if not self.column[-1] or targets.shape[1] < 2 or not self.variances.any():
            return self
        points = self.view[rows].astype(np.float64)
        points, targets = points - points.mean(axis=0), targets - targets.mean(axis=0)
        weights = np.ones(len(self.column))
        for _ in range(_ROUNDS):
            slopes, settled = ridge_slopes(points * np.sqrt(weights), targets, _RIDGE)
            evidence = (targets.shape[1] - 1) * np.bincount(self.column, settled) + 1e-9
            sizes = np.bincount(self.column, np.square(slopes).sum(axis=1) * weights) + 1e-9
            ratios = sizes / evidence / (sizes.sum() / evidence.sum())
            weights = (ratios ** (evidence / (evidence + _DOUBT)))[self.column]
            weights /= weights @ self.variances
        view = self.view._replace(axes=self.view.axes * np.sqrt(weights))
        return self._replace(view=view, variances=self.variances * weights)
