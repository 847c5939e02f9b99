"""`starlace labels`."""

from pathlib import Path
from typing import Annotated

import typer

from starlace import progress
from starlace.cli.options import Folder, OutputFormat
from starlace.cli.output import Format, show
from starlace.errors import InputError
from starlace.tables.columns import counted


def labels(
    folder: Folder,
    incoming: Annotated[
        Path | None, typer.Option("--import", metavar="FILE", help="Teach a table of ids and labels.")
    ] = None,
    outgoing: Annotated[
        Path | None, typer.Option("--export", metavar="FILE", help="Write to a file, such as labels.csv.")
    ] = None,
    history: Annotated[bool, typer.Option("--history", help="Every answer ever given, in order.")] = False,
    suspects: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="The N labels that are likeliest to be wrong.")
    ] = None,
    misses: Annotated[
        bool, typer.Option("--misses", help="The audited rows that the model gets wrong.")
    ] = False,
    rename: Annotated[tuple[str, str] | None, typer.Option(metavar="OLD NEW", help="Rename a class.")] = None,
    merge: Annotated[
        tuple[str, str] | None, typer.Option(metavar="CLASS INTO", help="Make two classes one.")
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the last step, whoever made it.")] = False,
    format: OutputFormat = Format.TABLE,
) -> None:
    """List, import or export the given labels. It also renames and merges classes."""
    lists = history + misses + (suspects is not None)
    if sum(map(bool, [incoming, undo, rename, merge])) + (lists or bool(outgoing)) > 1:
        raise InputError(
            "--import, --undo, --rename and --merge each go alone, and --history, --suspects and --misses"
            " only with --export."
        )
    from starlace.tables import write_table
    from starlace.workspace import Workspace
    from starlace.workspace.store.folder import Folder as Files

    workspace = Workspace.open(folder)
    if undo:
        progress.notice(f"Took back the answers for {counted(len(workspace.undo(anyone=True)), 'row')}.")
        return
    if names := rename or merge:
        if merge and merge[1].strip() not in workspace.classes:
            raise InputError(f"There is no class {merge[1]!r} to merge into. For a new name, use --rename.")
        count = workspace.rename_class(*names, merge=bool(merge))
        progress.notice(f"{names[0]!r} is now {names[1]!r}, in {counted(count, 'row')}.")
        return
    if incoming:
        progress.notice(f"Saved {counted(workspace.import_labels(incoming), 'new or changed label')}.")
        return
    if suspects is not None:
        table = workspace.suspect_labels(suspects)
    else:
        table = workspace.history() if history else workspace.audit_misses() if misses else workspace.labels()
    if outgoing:
        Files(folder).check_outside(outgoing)
        write_table(table, outgoing)
        progress.notice(f"Wrote {counted(table.height, 'answer' if history else 'label')} to {outgoing}.")
    else:
        show(table, format)
