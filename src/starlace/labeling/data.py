"""The caller's table and links as arrays, with what a file needs to recognise them again."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import xxhash

from starlace.errors import InputError
from starlace.kernels.pool import single_blas
from starlace.labeling.inputs import as_entities, as_links, as_times, as_vectors, as_widths
from starlace.storage.arrays import Stored
from starlace.tables.kinds import Kind, is_frame

if TYPE_CHECKING:
    from starlace.tables.table import Table

_ENCODER = "encoder."


class Data(NamedTuple):
    vectors: np.ndarray
    widths: list[int]  # the dimensions of each column
    links: np.ndarray | None
    entities: np.ndarray  # a row a row, and a column an entity column
    encoder: Any  # a tables.Encoder, if the table came as a frame
    schema: dict[str, Any] | None
    times: np.ndarray | None = None

    @classmethod
    def read(
        cls, X: Any, edges: Any, entities: Any, widths: Any, seed: int, stored: Stored | None = None
    ) -> Self:
        """With `stored`, a frame is encoded as it was then."""
        if not is_frame(X):
            vectors = as_vectors(X)
            total, width = vectors.shape
            return cls(
                vectors,
                as_widths(widths, width),
                as_links(edges, total),
                as_entities(entities, total),
                None,
                None,
            )
        if widths is not None:
            raise InputError("widths is for arrays. A frame's columns are known already, so leave it out.")

        from starlace.tables.encoding.encoder import Encoder
        from starlace.tables.table import type_frame, warn_left_out

        schema = stored.settings["schema"] if stored else None
        table = type_frame(X, like=schema)
        if stored and schema:
            encoder = Encoder.from_state(stored.arrays, stored.settings["encoder"], _ENCODER)
        else:
            encoder = Encoder.fit(table.frame, table.kinds, seed=seed)
            warn_left_out(table, encoder.columns)
        vectors = as_vectors(encoder.transform(table.frame))
        links = as_links(edges, len(vectors), _id_columns(X, table))
        return cls(
            vectors, widths_of(encoder), links, as_entities(entities, len(vectors)), encoder, table.schema
        )

    def timed(self, times: Any) -> Self:
        return self._replace(times=as_times(times, len(self.vectors)))

    def state(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        arrays, settings = ({}, None) if self.encoder is None else self.encoder.state(_ENCODER)
        shape = {"columns": self.vectors.shape[1], "widths": self.widths, "entities": self.entities.shape[1]}
        shape["timed"] = self.times is not None
        return {"marks": self._marks(), **arrays}, {**shape, "schema": self.schema, "encoder": settings}

    def link_digest(self) -> str | None:
        return None if self.links is None else xxhash.xxh3_64_hexdigest(np.ascontiguousarray(self.links).data)

    def check_starts_with(self, arrays: Mapping[str, np.ndarray], settings: Mapping[str, Any]) -> None:
        """Answers are kept by row number, so the saved table must be the start of this one."""
        marks, remedy = arrays["marks"], "Pass the table that it was saved with; rows may only be appended."
        if len(self.vectors) < len(marks) or self.vectors.shape[1] != settings["columns"]:
            saved = (len(marks), settings["columns"])
            raise InputError(f"X has shape {self.vectors.shape}, but the labeler had {saved}. {remedy}")
        if (count := settings.get("entities", 0)) and self.entities.shape[1] != count:
            raise InputError(f"The labeler had {count} entity columns. Pass them as `entities` again.")
        if settings.get("timed") and self.times is None:
            raise InputError("The labeler had the rows' times. Pass them as `times` again.")
        now = self._marks()[: len(marks)]
        changed = np.flatnonzero(np.abs(now[:, 0] - marks[:, 0]) > 1e-5 * marks[:, 1])
        if len(changed):
            raise InputError(f"Row {changed[0]} of X is not the row that the labeler had. {remedy}")

    def _marks(self) -> np.ndarray:
        """Two weighted sums a row, of its values and of their sizes. Unlike a hash, they survive rounding."""
        width = self.vectors.shape[1]
        weights = ((1 + np.arange(1, width + 1) * 0.6180339887 % 1) / (2 * width)).astype(np.float32)
        blocks = np.array_split(self.vectors, 1 + self.vectors.size // 2**18)
        with single_blas():
            return np.concatenate([np.column_stack([x @ weights, np.abs(x) @ weights]) for x in blocks])


def widths_of(encoder: Any) -> list[int]:
    """The dimensions of each column that an `Encoder` uses."""
    return [span.stop - span.start for span in encoder.spans.values()] or [encoder.width]


def _id_columns(X: Any, table: "Table") -> Iterator[np.ndarray]:
    """The columns, as text, that a graph's nodes may be named after. A named pandas index comes first."""
    from starlace.tables.frames import as_frame, as_text, simplified, with_index
    from starlace.tables.values.inference import may_name_rows

    indexed, levels = with_index(X)
    columns = [simplified(column) for name in levels for column in as_frame(indexed.filter([name]))]
    columns += [table.frame[name] for name, kind in table.kinds.items() if kind == Kind.ID]
    columns += [column for column in table.frame if column.dtype.is_integer() and may_name_rows(column.name)]
    yield from (as_text(column).to_numpy() for column in columns)
