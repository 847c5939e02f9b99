"""The ranked anomalies, alone, in groups and among the links, and the reason for any row's score."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from starlace.tables import Kind
from starlace.web.api.common import Brief, Download, Format, Here, Tab, briefs
from starlace.web.api.listings import Listing, Offset, Top, numbered
from starlace.web.histograms import Histogram, histogram, histograms
from starlace.web.scales import as_its_kind
from starlace.web.values import Cell, cell
from starlace.workspace import Workspace

router = APIRouter(prefix="/anomalies", tags=["anomalies"])

_MEMBERS = 50
_FAR_TEXT = 2000  # characters


class Anomaly(Brief):
    score: float = Field(description="Higher is worse.")
    rule: str


class Far(BaseModel):
    """A text or a vector that lies far from all others."""

    column: str
    statement: str
    value: Cell
    nearest_value: Cell


class Explanation(Anomaly):
    rank: int
    statements: list[str] = Field(description="What the conditions say of an event's history, in words.")
    conditions: list[str] = Field(description="Empty where no short rule sets the row apart.")
    matches: int = Field(description="The rows that meet the conditions, of `out_of`.")
    out_of: int
    distances: list[Far] = Field(description="The reason, where it is no rule but text or a vector.")
    nearest: Brief | None = Field(description="In that case, the nearest row that is not flagged.")
    histograms: list[Histogram] = Field(description="Of what the rule tests or, failing that, of the scores.")


class Group(BaseModel):
    group: int
    size: int
    flagged: int
    score: float = Field(description="Of its worst row.")
    rule: str


class Member(Brief):
    score: float


class Members(Group):
    members: list[Member] = Field(description=f"Up to {_MEMBERS}, worst first.")


class ScoredLink(BaseModel):
    source: Brief
    target: Brief
    values: list[tuple[str, Cell]]
    score: float
    flagged: bool
    rule: str


@router.get("")
def ranked(here: Here, top: Top = 50) -> Listing[Anomaly]:
    workspace = here.workspace
    found, (flags,) = workspace.anomalies(top), workspace.frame([workspace.names.anomaly_flag])
    described = zip(briefs(workspace, found["id"]), found["score"], found["rule"], strict=True)
    items = [Anomaly(**brief, score=score, rule=rule) for brief, score, rule in described]
    return Listing(total=len(flags), marked=int(flags.sum()), items=items)


@router.post("/export", response_class=Download)
def export_anomalies(here: Here, top: Top = 50, format: Format = "csv") -> Download:
    return Download.of(here.workspace.anomalies(top), format)


@router.get("/explanation")
def explanation(here: Here, id: str) -> Explanation:
    workspace, names, kinds = here.workspace, here.workspace.names, here.workspace.columns
    (rule,), (brief,) = workspace.explain([id]), briefs(workspace, [id])
    shown = [name for name in rule.columns if kinds.get(name) not in (None, Kind.TEXT, Kind.VECTOR)]
    frame = workspace.frame([names.id, names.anomaly_score, *shown], view="parsed")
    frame = frame.with_columns(as_its_kind(frame[name], kinds[name]) for name in shown)
    row = (frame[names.id].cast(str) == brief["id"]).arg_true()[0]
    scores = frame[names.anomaly_score]
    own, nearest = (
        workspace.row(id),
        {} if rule.short or rule.nearest is None else workspace.row(rule.nearest),
    )
    return Explanation(
        **brief,
        score=scores[row],
        rule=str(rule),
        rank=int((scores > scores[row]).sum() + (scores[:row] == scores[row]).sum()) + 1,
        statements=getattr(rule, "statements", []),
        conditions=[str(condition) for condition in rule.conditions if rule.short],
        matches=rule.matches,
        out_of=rule.out_of,
        distances=[
            Far(
                column=far.column,
                statement=str(far),
                value=cell(own.get(far.column), _FAR_TEXT),
                nearest_value=cell(nearest.get(far.column), _FAR_TEXT),
            )
            for far in rule.distances
            if not rule.short
        ],
        nearest=Brief(**briefs(workspace, [rule.nearest])[0]) if nearest else None,
        histograms=histograms(frame, row, rule) or [histogram(scores, row, [])],
    )


@router.get("/groups")
def groups(here: Here, top: Top = 50) -> Listing[Group]:
    found = here.kept(Workspace.anomaly_groups)
    items = [Group(**group) for group in found.head(top).drop("ids").iter_rows(named=True)]
    return Listing(total=found.height, marked=int(found["size"].sum()), items=items)


@router.get("/groups/{number}")
def group(here: Here, number: int, offset: Offset = 0) -> Members:
    workspace, found = here.workspace, numbered(here.kept(Workspace.anomaly_groups), number)
    ids = found["ids"][0].slice(offset, _MEMBERS)
    (scores,) = workspace.frame([workspace.names.anomaly_score], ids)
    members = [Member(**one, score=score) for one, score in zip(briefs(workspace, ids), scores, strict=True)]
    return Members(**found.drop("ids").row(0, named=True), members=members)


@router.post("/groups/{number}/select", status_code=204)
def select_group(here: Here, tab: Tab, number: int) -> None:
    ids = numbered(here.kept(Workspace.anomaly_groups), number)["ids"][0]
    here.selections.set(tab, ids, f"in group {number:,} of the anomalies")


@router.post("/groups/export", response_class=Download)
def export_groups(here: Here, format: Format = "csv") -> Download:
    found = here.kept(Workspace.anomaly_groups)
    return Download.of(found.drop("examples").explode("ids").rename({"ids": "id"}), format)


@router.get("/links")
def links(here: Here, top: Top = 50) -> Listing[ScoredLink]:
    workspace = here.workspace
    found = workspace.link_anomalies(top)
    sources, targets = (briefs(workspace, end) for end in found[:, :2])
    items = [
        ScoredLink(
            source=Brief(**source),
            target=Brief(**target),
            values=[(name, cell(value, 200)) for name, value in zip(found.columns[2:], own, strict=False)],
            score=score,
            flagged=flagged,
            rule=rule,
        )
        for source, target, (_, _, *own, score, flagged, rule) in zip(
            sources, targets, found.iter_rows(), strict=True
        )
    ]
    return Listing(total=workspace.link_count, marked=None, items=items)


@router.post("/links/export", response_class=Download)
def export_links(here: Here, top: Top = 50, format: Format = "csv") -> Download:
    return Download.of(here.workspace.link_anomalies(top), format)
