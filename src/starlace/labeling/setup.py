"""All that the default method works out before it sees a label."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from starlace.labeling.data import Data
from starlace.labeling.lens import Lens
from starlace.labeling.links import LINK_VIEWS, link_views
from starlace.labeling.relevance import Columns

_WIDE = 32  # a column with more dimensions than this is a text or an embedding
_MOST_WIDE = 2


class Setup(NamedTuple):
    lenses: list[Lens]  # over all columns, and then over each wide one alone, which the others could drown
    spans: list[slice]  # the dimensions that each lens sees
    link_views: dict[str, np.ndarray]
    columns: Columns
    entities: np.ndarray
    times: np.ndarray | None
    seed: int

    @classmethod
    def build(cls, data: Data, known: Any, seed: int, threads: int | None) -> Self:
        """`known` is a neighbour graph over all columns, as `Lens.build` takes it."""
        lenses = [Lens.build(data.vectors, known, seed, threads)]
        lenses += [Lens.sampled(data.vectors[:, span], seed, threads) for span in spans_of(data.widths)[1:]]
        views = {} if data.links is None else link_views(data.vectors, data.links, seed, threads)
        return cls._of(data, lenses, views, seed)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], data: Data, seed: int) -> Self:
        """A lens that the file lacks, as format 1 lacks all but the first, is built."""
        lenses = [
            Lens.from_arrays(part, data.vectors[:, span])
            if (part := lens_arrays(arrays, number))
            else Lens.sampled(data.vectors[:, span], seed, None)
            for number, span in enumerate(spans_of(data.widths))
        ]
        return cls._of(data, lenses, {name: arrays[name] for name in LINK_VIEWS if name in arrays}, seed)

    @classmethod
    def _of(cls, data: Data, lenses: list[Lens], views: dict[str, np.ndarray], seed: int) -> Self:
        columns = Columns.of(lenses[0].own, data.widths, seed)
        return cls(lenses, spans_of(data.widths), views, columns, data.entities, data.times, seed)

    def arrays(self) -> dict[str, np.ndarray]:
        return self.link_views | {
            _prefix(number) + name: array
            for number, lens in enumerate(self.lenses)
            for name, array in lens.arrays().items()
        }

    @property
    def whole(self) -> Lens:
        return self.lenses[0]


def spans_of(widths: list[int]) -> list[slice]:
    """The dimensions of all columns together, and of each wide column that has others beside it."""
    ends = np.cumsum(widths).tolist()
    wide = [
        slice(end - width, end) for end, width in zip(ends, widths, strict=True) if _WIDE < width < ends[-1]
    ]
    return [slice(0, ends[-1]), *wide[:_MOST_WIDE]]


def lens_arrays(arrays: Mapping[str, np.ndarray], number: int) -> dict[str, np.ndarray]:
    prefix = _prefix(number)
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def _prefix(number: int) -> str:
    return f"lens{number}." if number else ""
