"""`starlace labels`."""

from pathlib import Path
from typing import Annotated

import typer

from starlace import progress
from starlace.cli.options import Folder, OutputFormat
from starlace.cli.output import Format, counted, show
from starlace.errors import InputError


def labels(
    folder: Folder,
    incoming: Annotated[
        Path | None, typer.Option("--import", metavar="FILE", help="Teach a table of ids and labels.")
    ] = None,
    outgoing: Annotated[
        Path | None, typer.Option("--export", metavar="FILE", help="Write to a file, such as labels.csv.")
    ] = None,
    history: Annotated[bool, typer.Option("--history", help="Every answer ever given, in order.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the last step, such as an import.")] = False,
    format: OutputFormat = Format.TABLE,
) -> None:
    """List the given labels, or move them in or out as a file."""
    if bool(incoming) + undo + bool(outgoing or history) > 1:
        raise InputError("--import and --undo each go alone.")
    from starlace.tables import write_table
    from starlace.workspace import Workspace
    from starlace.workspace.store.folder import Folder as Files

    workspace = Workspace.open(folder)
    if undo:
        progress.notice(f"Took back the answers for {counted(len(workspace.undo()), 'row')}.")
        return
    if incoming:
        progress.notice(f"Saved {counted(workspace.import_labels(incoming), 'new or changed label')}.")
        return
    table = workspace.history() if history else workspace.labels()
    if outgoing:
        Files(folder).check_outside(outgoing)
        write_table(table, outgoing)
        progress.notice(f"Wrote {counted(table.height, 'answer' if history else 'label')} to {outgoing}.")
    else:
        show(table, format)
