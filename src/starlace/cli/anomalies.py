"""`starlace anomalies`."""

from typing import TYPE_CHECKING, Annotated

import typer

from starlace import progress
from starlace.cli.options import Folder, OutputFormat, Shown, Where
from starlace.cli.output import Format, counted, show, with_columns
from starlace.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from starlace.workspace import Workspace


def anomalies(
    folder: Folder,
    top: Annotated[int, typer.Option(min=0, help="How many rows to list.")] = 20,
    flagged: Annotated[bool, typer.Option("--flagged", help="List every flagged row instead.")] = False,
    per: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="List entities instead, each with its worst event.")
    ] = None,
    links: Annotated[bool, typer.Option("--links", help="List links instead.")] = False,
    where: Where = None,
    shown: Shown = None,
    format: OutputFormat = Format.TABLE,
) -> None:
    """List the most anomalous rows, each with a rule that sets it apart."""
    from starlace.workspace import Workspace

    workspace = Workspace.open(folder)
    if links:
        if per or shown:
            raise InputError(
                "--links lists links with all their columns, so it takes neither --per nor --show."
            )
        show(workspace.link_anomalies(None if flagged else top, where), format)
        return
    if per:
        show(_entities(workspace, per, None if flagged else top, where, shown), format)
        return
    found = workspace.anomalies(None if flagged else top, where)
    listed = with_columns(found.drop("flagged"), workspace, shown)
    show(listed.drop("rule").hstack([found["rule"]]), format)  # the long column goes last
    total = int(workspace.frame([workspace.names.anomaly_flag]).to_series().sum())
    rate = f"{100 * workspace.recipe.false_alarm_rate:g}%"
    text = f"Flagged at a false-alarm rate of {rate}: {total:,} of {counted(len(workspace), 'row')}."
    if normal := found.height - int(found["flagged"].sum()):
        text += (
            f" Not flagged: {'any' if normal == found.height else f'the last {normal:,}'} of those listed."
        )
    progress.notice(text)


def _entities(
    workspace: "Workspace", kind: str, top: int | None, where: str | None, shown: list[str] | None
) -> "pl.DataFrame":
    """The worst entities, or all with a flagged event, each with its worst event's rule and columns."""
    import polars as pl

    found = workspace.entities(kind, top, where)
    found = found.filter(found["flagged"] > 0) if top is None else found
    worst = found["worst_event"]
    rules = pl.Series("rule", list(map(str, workspace.explain(worst))), pl.String)
    listed = with_columns(found.with_columns(id=worst), workspace, shown)
    return listed.with_columns(found["id"]).hstack([rules])
