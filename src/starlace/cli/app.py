"""The list of commands, and what becomes of their errors."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from starlace import __version__, progress
from starlace.cli import cluster
from starlace.cli.output import plain
from starlace.cli.reporter import TerminalReporter
from starlace.errors import InputError

MISTAKE = 2
_COMMANDS = "demo build similar anomalies match label labels duplicates score append export serve"
_BROKEN_PIPE = 141  # as a shell reports SIGPIPE

app = typer.Typer(
    name="starlace",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

for name in _COMMANDS.split():  # each is the function of its name in the module of its name
    app.command()(getattr(import_module(f"starlace.cli.{name}"), name))
app.add_typer(cluster.app, name="cluster")


@app.callback(invoke_without_command=True)
def _starlace(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    """Similar rows, link patterns, anomalies and labels for an unlabelled table."""
    if version or context.invoked_subcommand is None:
        print(f"starlace {__version__}" if version else context.get_help())
        raise typer.Exit


def invoke(arguments: Sequence[str]) -> int:
    """Run a command. A user's mistake becomes one message and status 2."""
    command = typer.main.get_command(app)
    try:
        with progress.reporting(TerminalReporter()):
            with command.make_context("starlace", list(arguments)) as context:
                command.invoke(context)
            sys.stdout.flush()
    except typer.Exit as stop:
        return stop.exit_code
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes it again at exit
        return _BROKEN_PIPE
    except (InputError, OSError, MemoryError, typer.TyperException) as error:
        print("Error:", plain(_message(error), keep="\n"), file=sys.stderr)
        return MISTAKE
    return 0


def _message(error: Exception) -> str:
    if isinstance(error, typer.TyperException):
        context = getattr(error, "ctx", None)
        return f"{error.format_message()} See '{context.command_path if context else 'starlace'} --help'."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    if isinstance(error, MemoryError):
        return "There is not enough memory for this. Use fewer rows or columns, or a larger machine."
    return str(error)
