"""Anomaly detection: the default `Detector`, and the negative selection methods that it grew from."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from starlace.anomalies.detector import Detector
    from starlace.anomalies.rules import Condition, Rule

__all__ = ["Condition", "Detector", "Rule"]

# These are imported on first use, so that reading a stored model loads no scikit-learn.
_HOMES = {
    "Condition": "rules",
    "Detector": "detector",
    "Rule": "rules",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'starlace.anomalies' has no attribute {name!r}")
    return getattr(import_module(f"starlace.anomalies.{_HOMES[name]}"), name)
