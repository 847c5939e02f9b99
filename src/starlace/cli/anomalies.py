"""`starlace anomalies`."""

from typing import TYPE_CHECKING, Annotated

import typer

from starlace import progress
from starlace.cli.options import Folder, OutputFormat, Shown, Where
from starlace.cli.output import Format, show, with_columns
from starlace.errors import InputError
from starlace.tables.columns import counted

if TYPE_CHECKING:
    import polars as pl

    from starlace.workspace import Workspace


def anomalies(
    folder: Folder,
    top: Annotated[int, typer.Option(min=0, help="How many rows to list.")] = 20,
    flagged: Annotated[bool, typer.Option("--flagged", help="List every flagged row instead.")] = False,
    groups: Annotated[
        bool, typer.Option("--groups", help="List each group of like anomalies once, with one rule.")
    ] = False,
    per: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="List entities instead, each with its worst event.")
    ] = None,
    links: Annotated[bool, typer.Option("--links", help="List links instead.")] = False,
    where: Where = None,
    shown: Shown = None,
    format: OutputFormat = Format.TABLE,
) -> None:
    """List the most unusual rows. Each comes with a rule that sets it apart."""
    from starlace.workspace import Workspace

    workspace = Workspace.open(folder)
    if groups:
        if per or links or shown:
            raise InputError("--groups lists groups of rows, so it takes none of --per, --links and --show.")
        show(_groups(workspace, None if flagged else top, where, format), format)
        return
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


def _groups(workspace: "Workspace", top: int | None, where: str | None, format: Format) -> "pl.DataFrame":
    """JSON has all of a group's ids, and the other formats its examples."""
    import polars as pl

    found = workspace.anomaly_groups(None, where)
    rows, flagged = counted(int(found["size"].sum()), "row"), int(found["flagged"].sum())
    rest = f" --top shows the first {top:,}." if top is not None and top < found.height else ""
    progress.notice(f"{counted(found.height, 'group')} of {rows} in all, {flagged:,} of them flagged.{rest}")
    if format == Format.JSON:
        return found[:top]
    examples = found["examples"].cast(pl.List(pl.String)).list.join(", ")
    return found.select("group", "size", "flagged", "score", examples, "rule")[:top]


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
