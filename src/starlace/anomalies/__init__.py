"""Anomaly detection: the default `Detector`, and the negative selection methods that it grew from."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from starlace.anomalies.detector import Detector
    from starlace.anomalies.plot import plot_detectors
    from starlace.anomalies.rules import Condition, Rule
    from starlace.anomalies.selection import PTRNSA, PTSRNSA, VDetector

__all__ = ["PTRNSA", "PTSRNSA", "Condition", "Detector", "Rule", "VDetector", "plot_detectors"]

# These are imported on first use, so that reading a stored model loads no scikit-learn.
_HOMES = {
    "Condition": "rules",
    "Detector": "detector",
    "PTRNSA": "selection",
    "PTSRNSA": "selection",
    "Rule": "rules",
    "VDetector": "selection",
    "plot_detectors": "plot",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'starlace.anomalies' has no attribute {name!r}")
    return getattr(import_module(f"starlace.anomalies.{_HOMES[name]}"), name)
