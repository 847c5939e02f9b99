"""The names of the columns that an export adds to a table, and how to know them again."""

import re

IN_AUDIT, GUESS, PREDICTION = "in_audit", "audit_guess", "audit_prediction"
RULE = "anomaly_rule"
PROBABILITY = "label_probability_"  # and then the class
_ALWAYS = ("anomaly_score", "anomaly_flag", "predicted_label", "confidence")


def ours(name: str, columns: list[str]) -> str | None:
    """Our column of this name. Where the table had the name too, ours is the one with more prefixes."""
    found = [column for column in columns if re.fullmatch(f"(starlace_)*{name}", column, re.IGNORECASE)]
    return max(found, key=len, default=None)


def results_among(columns: list[str]) -> list[str]:
    """The columns that hold results, if these are the columns of an export."""
    if not all(ours(name, columns) for name in _ALWAYS):
        return []
    fixed = (ours(name, columns) for name in (*_ALWAYS, IN_AUDIT, GUESS, PREDICTION, RULE))
    return [*filter(None, fixed), *(name for name in columns if re.match(f"(starlace_)*{PROBABILITY}", name))]
