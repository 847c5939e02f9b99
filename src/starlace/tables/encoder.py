"""Rows as vectors."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import polars as pl

from starlace.tables.kinds import Kind
from starlace.tables.reader import read_table


class Encoder:
    def __init__(self, blocks: list[dict[str, Any]]) -> None:
        self._blocks = blocks

    @classmethod
    def fit(cls, frame: Any, kinds: Mapping[str, Kind | str] | None = None, *, seed: int = 0) -> Self:
        table = read_table(frame, kinds=kinds)
        blocks: list[dict[str, Any]] = []
        for name in kinds or table.kinds:
            column = table.frame[name].drop_nulls()
            if table.kinds[name] in (Kind.NUMBER, Kind.DATE) and column.n_unique() > 1:
                values = column.cast(pl.Float64).to_numpy()
                median = np.median(values)
                deviation = np.median(np.abs(values - median)[values != median])
                values = np.arcsinh((values - median) / deviation)
                blocks.append({"name": name, "scale": [median, deviation, values.mean(), values.std()]})
            elif table.kinds[name] == Kind.CATEGORY:
                counts = column.alias("value").value_counts().sort("count", "value", descending=True)
                blocks.append({"name": name, "values": counts["value"].head(32).to_list()})
        return cls(blocks)

    @property
    def columns(self) -> list[str]:
        return [block["name"] for block in self._blocks]

    def transform(self, frame: Any) -> np.ndarray:
        typed, parts = read_table(frame).frame, []
        for block in self._blocks:
            column = typed[block["name"]]
            if "scale" in block:
                median, deviation, mean, spread = block["scale"]
                parts.append(
                    (np.arcsinh((column.cast(pl.Float64).to_numpy() - median) / deviation) - mean) / spread
                )
            else:
                parts += [column.cast(pl.String).eq_missing(value).to_numpy() for value in block["values"]]
        return np.nan_to_num(np.column_stack(parts).astype(np.float32))

    def state(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        return {}, {"blocks": self._blocks}

    @classmethod
    def from_state(cls, arrays: Mapping[str, np.ndarray], settings: Mapping[str, Any]) -> Self:
        return cls(settings["blocks"])
