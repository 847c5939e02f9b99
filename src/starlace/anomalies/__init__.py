"""Anomaly detection: the default `Detector`, and the negative selection methods that it grew from."""

from typing import TYPE_CHECKING

from starlace import lazy

if TYPE_CHECKING:
    from starlace.anomalies.detector import Detector
    from starlace.anomalies.published.plot import plot_detectors
    from starlace.anomalies.published.selection import PTRNSA, PTSRNSA, VDetector
    from starlace.anomalies.rules import Condition, Distance, Rule

__all__ = ["PTRNSA", "PTSRNSA", "Condition", "Detector", "Distance", "Rule", "VDetector", "plot_detectors"]

# These are imported on first use, so that reading a stored model loads no scikit-learn.
__getattr__ = lazy.exports(
    __name__,
    Condition="rules",
    Detector="detector",
    Distance="rules",
    PTRNSA="published.selection",
    PTSRNSA="published.selection",
    Rule="rules",
    VDetector="published.selection",
    plot_detectors="published.plot",
)
