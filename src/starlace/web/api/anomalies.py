"""The ranked anomalies, and the reason for any row's score."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from starlace.web.api.common import Brief, Download, Format, Here, briefs
from starlace.web.histograms import Histogram, histograms

router = APIRouter(prefix="/anomalies", tags=["anomalies"])

Top = Annotated[int, Query(ge=1, le=2000)]


class Anomaly(Brief):
    score: float = Field(description="Higher is worse.")
    rule: str


class Explanation(Anomaly):
    rank: int
    conditions: list[str] = Field(description="Empty where no short rule sets the row apart.")
    matches: int = Field(description="The rows that meet the conditions, of `out_of`.")
    out_of: int
    histograms: list[Histogram] = Field(description="Of the rule's columns or, failing those, of the scores.")


@router.get("")
def ranked(here: Here, top: Top = 50) -> list[Anomaly]:
    found = here.workspace.anomalies(top)
    described = zip(briefs(here.workspace, found["id"]), found["score"], found["rule"], strict=True)
    return [Anomaly(**brief, score=score, rule=rule) for brief, score, rule in described]


@router.get("/explanation")
def explanation(here: Here, id: str) -> Explanation:
    workspace, names = here.workspace, here.workspace.names
    (rule,), (brief,) = workspace.explain([id]), briefs(workspace, [id])
    # A table of nothing but text is scored in its encoded form, which is no column of the workspace.
    shown = [name for name in rule.columns if name in workspace.columns]
    frame = workspace.frame([names.id, names.anomaly_score, *shown], view="parsed")
    row = (frame[names.id].cast(str) == brief["id"]).arg_true()[0]
    scores = frame[names.anomaly_score]
    drawn = [found for name in shown for found in histograms(frame[name], row, rule.conditions, rule.short)]
    return Explanation(
        **brief,
        score=scores[row],
        rule=str(rule),
        rank=int((scores > scores[row]).sum() + (scores[:row] == scores[row]).sum()) + 1,
        conditions=[str(condition) for condition in rule.conditions if rule.short],
        matches=rule.matches,
        out_of=rule.out_of,
        histograms=drawn or histograms(scores, row, [], False),
    )


@router.post("/export", response_class=Download)
def export_anomalies(here: Here, top: Top = 50, format: Format = "csv") -> Download:
    return Download.of(here.workspace.anomalies(top), format)
