"""`starlace demo`."""

import os
import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from starlace.cli.output import plain


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the tables and the workspace go.")] = Path(
        "starlace-demo"
    ),
) -> None:
    """Try Starlace on Python's own modules. It finds similar ones, patterns, anomalies and labels."""
    from starlace.cli.demo import screen
    from starlace.cli.demo.stdlib import write_tables
    from starlace.storage.atomic import local_path
    from starlace.workspace import Workspace

    modules, imports, folder = out / "modules.csv", out / "imports.csv", out / "workspace"
    local_path(out).mkdir(parents=True, exist_ok=True)
    write_tables(modules, imports)
    workspace = Workspace.create(
        folder,
        modules,
        imports,
        "module",
        ignore=["package"],
        source="importer",
        target="imported",
        text_model="words",
    )
    screen.show_answers(workspace)

    program = _program()
    print(f"\nTry next, on the workspace built from {plain(str(modules))} and {imports.name}:")
    for command, *arguments in [
        ["similar", "json.decoder"],
        ["anomalies"],
        ["match", "MATCH (a)-->(b)-->(a) WHERE a.lines > 1000"],
        ["label"],
        ["serve"],
    ]:
        print(" ", plain(shlex.join([*program, command, str(folder), *arguments])))


def _program() -> list[str]:
    """How to call this installation from the current folder, whether or not it is on the PATH."""
    script = shutil.which("starlace", path=Path(sys.executable).parent)
    if script is None:
        return [sys.executable, "-m", "starlace"]
    return [
        "starlace" if script == shutil.which("starlace") else min(script, os.path.relpath(script), key=len)
    ]
