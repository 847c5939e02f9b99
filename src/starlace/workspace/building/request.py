"""The options of a build."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from starlace.errors import InputError
from starlace.tables import Kind
from starlace.tables.columns import usual_column


@dataclass(frozen=True)
class Request:
    """The arguments of `Workspace.create`."""

    id: str | None
    label: str | None
    ignore: list[str]
    kinds: Mapping[str, Kind | str]
    directed: bool | None
    source: str | None
    target: str | None
    metric: str
    false_alarm_rate: float
    seed: int
    reading: Mapping[str, Any] = field(default_factory=dict)
    text_model: str = "words"
    time: str | None = None
    entities: Mapping[str, str | None] | None = None  # each column's kind, if it was given one
    log: bool = True

    def __post_init__(self) -> None:
        if self.metric not in ("l2", "cosine", "ip"):
            raise InputError(f"metric must be 'l2', 'cosine' or 'ip'; got {self.metric!r}.")
        if not 0 < self.false_alarm_rate < 1:
            raise InputError(
                f"The false-alarm rate lies between 0 and 1, such as 0.01; got {self.false_alarm_rate}."
            )
        if not self.log and (self.time or self.entities):
            raise InputError(
                "--no-log (log=False) leaves no use for --time or --entity. Drop one or the other."
            )

    def among(self, columns: Collection[str]) -> "Request":
        """Just the options that name one of these columns."""
        own = {name: found for name in self.named if (found := usual_column([name], columns))}
        return replace(
            self,
            ignore=[own[name] for name in self.ignore if name in own],
            kinds={name: kind for name, kind in self.kinds.items() if name in own},
            time=own.get(self.time or ""),
            entities={own[name]: kind for name, kind in (self.entities or {}).items() if name in own} or None,
        )

    @property
    def named(self) -> list[str]:
        """The columns that may be the table's or the edges'."""
        return [*self.ignore, *self.kinds, *(self.entities or ()), *([self.time] if self.time else [])]
