"""What a build decided about its input. It is stored with each generation, as JSON."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import polars as pl

from starlace.errors import InputError
from starlace.events.links import peaks
from starlace.events.log import Log
from starlace.graphs.features import describe
from starlace.tables import Kind
from starlace.tables.columns import usual_column
from starlace.workspace.store.cells import Cells
from starlace.workspace.store.journal import By, Keying
from starlace.workspace.store.keys import whole_if_all

MOST_CLASSES = 1_000  # the labeler's limit, checked here before anything is stored
SOURCE, TARGET = "source", "target"  # the columns of the links that hold row numbers


class Names(NamedTuple):
    """What the id and the result columns are called. They differ from these where the table has the name."""

    id: str = "id"
    anomaly_score: str = "anomaly_score"
    anomaly_flag: str = "anomaly_flag"
    label: str = "label"
    predicted_label: str = "predicted_label"
    confidence: str = "confidence"


@dataclass(frozen=True)
class LinkRecipe:
    directed: bool
    source: str | None  # as the user named them, if at all
    target: str | None
    schema: dict[str, Any]  # how to read more edges
    averaged: list[str]  # the columns that get a mean over each row's linked rows
    log: Log | None = None  # the links as events; a workspace of format 1 has none
    ignored: list[str] = field(default_factory=list)
    times: list[str] = field(default_factory=list)  # the columns of dates, epochs or steps
    kinds: list[str] = field(default_factory=list)  # of sources and of targets, if they are different things
    prefixes: list[str] = field(default_factory=list)  # put before the ids of each, where those collided


@dataclass(frozen=True)
class Recipe:
    names: Names
    kinds: dict[str, Kind]  # the table's columns, the id among them
    reasons: dict[str, str]  # why they have those kinds
    schema: dict[str, Any] | None  # how to read more rows; None where the edges gave the rows
    numbered: bool  # whether the ids are row numbers
    keying: Keying
    label: str | None  # the table's column of known labels
    ignored: list[str]
    links: LinkRecipe | None
    metric: str
    false_alarm_rate: float
    seed: int
    link_features: list[str] = field(default_factory=list)
    counters: list[str] = field(default_factory=list)  # the columns that hold positions, so make no keys
    mixed: list[str] = field(default_factory=list)  # those to which a value of another kind was appended
    link_misfits: list[tuple[str, int, str]] = field(default_factory=list)  # column, link and appended cell
    appended_rows: int = 0  # so many of the last rows are in no table that was built from
    appended_links: int = 0
    appended_uncounted: bool = False  # format 1 kept no count, so those before them may be appended too
    row_batches: list[int] = field(default_factory=list)  # how many rows each append added
    link_batches: list[int] = field(default_factory=list)
    log: Log | None = None  # the rows as events
    unencoded: list[str] = field(default_factory=list)  # a log's columns that count only through its history
    text_model: str = "words"  # as asked for; the encoder has what each column got
    confirmed: list[int] = field(default_factory=list)  # the rows that the user knows to be anomalous
    stored_text: list[str] = field(default_factory=list)  # as `Table.stored_text`

    @property
    def content(self) -> tuple[str, ...]:
        """The columns that say which row this is, where no id does."""
        left_out = {self.names.id, *self.spare}
        return tuple(sorted((name for name in self.kinds if name not in left_out), key=str.casefold))

    def own_column(self, name: str) -> str | None:
        """What the table calls a column of an earlier build, if it has it. It has no row numbers."""
        own = [own for own in self.kinds if not (self.numbered and own == self.names.id)]
        with suppress(InputError):  # several are spelt nearly so
            return usual_column([name], own)
        return None

    def as_ids(self, ids: pl.Series, columns: Collection[str]) -> pl.Series:
        """Text from these columns as whole numbers, unless that loses something or the source had text."""
        return whole_if_all(ids) if set(columns).isdisjoint(self.stored_text) else ids

    @property
    def directed(self) -> bool:
        return self.links is None or self.links.directed

    @property
    def own_features(self) -> dict[str, Kind]:
        return {name: kind for name, kind in self.kinds.items() if kind != Kind.ID and name not in self.spare}

    @property
    def spare(self) -> list[str]:
        """The columns that are kept and never encoded, whatever their kind."""
        return [*self.ignored, *([self.label] if self.label else [])]

    @property
    def features(self) -> dict[str, Kind]:
        own = {name: kind for name, kind in self.own_features.items() if name not in self.unencoded}
        return own | dict.fromkeys(self.derived, Kind.NUMBER)

    @property
    def derived(self) -> list[str]:
        """The features that are not the table's: those of the links, then those of a log."""
        return [*self.link_features, *(feature.name for feature in (self.log.features if self.log else ()))]

    @property
    def descriptions(self) -> dict[str, str]:
        """What each of the derived features means."""
        timed = peaks(self.links.log, self.directed) if self.links and self.links.log else {}
        plain = {name: re.sub("^(starlace_)+", "", name) for name in self.link_features}
        found = {name: timed[own][1] if own in timed else describe(own) for name, own in plain.items()}
        return found | ({f.name: self.log.description(f) for f in self.log.features} if self.log else {})

    @property
    def scored(self) -> dict[str, Kind]:
        """The features that the detector reads. A log's history is scored apart, if there are others."""
        history = {feature.name for feature in (self.log.history if self.log else ())}
        return {name: kind for name, kind in self.features.items() if name not in history} or self.features

    @property
    def columns(self) -> dict[str, Kind]:
        """Every column that a user sees, in order."""
        names = self.names
        return {
            **{name: kind for name, kind in self.kinds.items() if name != names.label},
            **dict.fromkeys(self.derived, Kind.NUMBER),
            names.anomaly_score: Kind.NUMBER,
            names.anomaly_flag: Kind.CATEGORY,
            names.label: Kind.CATEGORY,
            names.predicted_label: Kind.CATEGORY,
            names.confidence: Kind.NUMBER,
        }

    def to_json(self) -> dict[str, Any]:
        return {**asdict(self), "names": self.names._asdict(), "keying": self.keying._asdict()}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Recipe":
        typed = {
            "names": Names(**fields["names"]),
            "kinds": {name: Kind(kind) for name, kind in fields["kinds"].items()},
            "keying": Keying(By(fields["keying"]["by"]), tuple(fields["keying"]["columns"])),
            "links": fields["links"] and LinkRecipe(**fields["links"] | _log(fields["links"])),
            **_log(fields),
        }
        return cls(**{**fields, **typed})


def _log(fields: dict[str, Any]) -> dict[str, Any]:
    return {"log": Log.from_json(fields["log"])} if fields.get("log") else {}


class Source(NamedTuple):
    """A table and its links, ready to be built from."""

    recipe: Recipe
    rows: pl.DataFrame  # the columns of `recipe.kinds`
    links: pl.DataFrame | None  # SOURCE, TARGET and the edges' own columns
    cells: Cells

    def typed(self, name: str) -> pl.Series:
        return self.cells[name] if name in self.cells else self.rows[name]


def free_name(name: str, taken: Collection[str]) -> str:
    """A name for one of our columns. Letter case does not count, since spreadsheets and SQL ignore it."""
    folded = {other.casefold() for other in taken}
    while name.casefold() in folded:
        name = f"starlace_{name}"
    return name


def check_classes(labels: pl.Series) -> None:
    if (count := labels.drop_nulls().n_unique()) > MOST_CLASSES:
        raise InputError(f"That makes {count:,} different labels; the limit is {MOST_CLASSES:,}. Merge some.")
