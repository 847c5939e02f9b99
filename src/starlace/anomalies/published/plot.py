"""Draws a set of detectors. Needs Matplotlib, which the extra `plot` installs."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from starlace.anomalies.published.selection import NegativeSelection, VDetector
from starlace.errors import InputError


def plot_detectors(estimator: NegativeSelection, X: Any = None, ax: Any = None) -> Any:
    """Draw the detectors of a published method. It needs the extra `plot`.

    Args:
        estimator: A `PTSRNSA`, `PTRNSA` or `VDetector` that was fitted on two columns.
        X: Normal rows to draw too, each with its radius.
        ax: The Matplotlib axes to draw on. By default, new ones.

    Returns:
        The axes.
    """
    if not isinstance(estimator, NegativeSelection):
        raise InputError(f"plot_detectors draws a PTSRNSA, PTRNSA or VDetector; got {estimator!r}.")
    check_is_fitted(estimator)
    if estimator.n_features_in_ != 2:
        raise InputError(f"plot_detectors needs a fit on 2 columns; this one had {estimator.n_features_in_}.")
    try:
        from matplotlib import pyplot
        from matplotlib.collections import PatchCollection
        from matplotlib.patches import Ellipse, Rectangle
    except ImportError as error:
        raise ImportError("plot_detectors needs Matplotlib: install the 'plot' extra.") from error

    low, high = estimator.bounds_
    rows, radius = np.asarray(() if X is None else X, float), estimator.self_radius * (high - low)
    shapes: list[Any]
    selves: list[Any]
    if isinstance(estimator, VDetector):
        shapes = [Ellipse(centre, *2 * radii) for centre, radii in estimator.detectors_]
        selves = [Ellipse(row, *2 * radius) for row in rows]
    else:
        shapes = [Rectangle(start, *stop - start) for start, stop in estimator.detectors_]
        selves = [Rectangle(row - radius, *2 * radius) for row in rows]
    ax = pyplot.gca() if ax is None else ax
    ax.add_collection(PatchCollection(selves, facecolor="#334155", linewidth=0))
    ax.add_collection(PatchCollection(shapes, facecolor="#fdba7466", edgecolor="#c2410c", linewidth=0.5))
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    ax.set_title(f"{type(estimator).__name__}: {len(shapes):,} detectors")
    return ax
