"""pandas and Polars frames as Polars frames."""

from typing import Any

import polars as pl


def as_frame(frame: Any) -> pl.DataFrame:
    if isinstance(frame, pl.LazyFrame):
        return frame.collect()
    if isinstance(frame, pl.DataFrame):
        return frame
    return pl.from_pandas(frame.rename(columns=str))
