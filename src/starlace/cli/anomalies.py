"""`starlace anomalies`."""

from typing import Annotated

import typer

from starlace import progress
from starlace.cli.options import Folder, OutputFormat, Shown, Where
from starlace.cli.output import Format, counted, show, with_columns


def anomalies(
    folder: Folder,
    top: Annotated[int, typer.Option(min=0, help="How many rows to list.")] = 20,
    flagged: Annotated[bool, typer.Option("--flagged", help="List every flagged row instead.")] = False,
    where: Where = None,
    shown: Shown = None,
    format: OutputFormat = Format.TABLE,
) -> None:
    """List the most anomalous rows, each with a rule that sets it apart."""
    from starlace.workspace import Workspace

    workspace = Workspace.open(folder)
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
