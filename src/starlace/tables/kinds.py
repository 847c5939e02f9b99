"""What a column can be taken as."""

from enum import StrEnum


class Kind(StrEnum):
    NUMBER = "number"  # Int64 or Float64
    CATEGORY = "category"  # String or Boolean
    DATE = "date"  # Datetime("us") without a zone; zoned times are moved to UTC
    TEXT = "text"  # String
    VECTOR = "vector"  # Array(Float32, width)
    ID = "id"  # String, as typed; never a feature
