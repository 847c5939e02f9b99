"""Anomaly detection: the default `Detector`, and the negative selection methods that it grew from."""

from typing import TYPE_CHECKING

from starlace import lazy

if TYPE_CHECKING:
    from starlace.anomalies.detector import Detector
    from starlace.anomalies.plot import plot_detectors
    from starlace.anomalies.rules import Condition, Rule
    from starlace.anomalies.selection import PTRNSA, PTSRNSA, VDetector

__all__ = ["PTRNSA", "PTSRNSA", "Condition", "Detector", "Rule", "VDetector", "plot_detectors"]

# These are imported on first use, so that reading a stored model loads no scikit-learn.
__getattr__ = lazy.exports(
    __name__,
    Condition="rules",
    Detector="detector",
    PTRNSA="selection",
    PTSRNSA="selection",
    Rule="rules",
    VDetector="selection",
    plot_detectors="plot",
)
