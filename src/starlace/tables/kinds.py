"""What a column can be taken as, and what counts as a frame. Loads no Polars."""

from enum import StrEnum


class Kind(StrEnum):
    """What a column is taken as: "number", "category", "date", "text", "vector" or "id"."""

    NUMBER = "number"  # Int64 or Float64
    CATEGORY = "category"  # String or Boolean
    DATE = "date"  # Datetime("us") without a zone; zoned times are moved to UTC
    TEXT = "text"  # String
    VECTOR = "vector"  # Array(Float32, width)
    ID = "id"  # String, as typed; never a feature


def is_frame(value: object) -> bool:
    """Whether this is a pandas or Polars frame. Imports neither.

    Args:
        value: Anything.
    """
    return any(
        cls.__name__ in ("DataFrame", "LazyFrame") and cls.__module__.split(".")[0] in ("pandas", "polars")
        for cls in type(value).__mro__
    )
