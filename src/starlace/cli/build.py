"""`starlace build`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from starlace import progress
from starlace.cli.options import Edges, OutputFormat, Threads
from starlace.cli.output import Format, show
from starlace.errors import InputError
from starlace.tables import Kind
from starlace.tables.columns import counted

if TYPE_CHECKING:
    from starlace.workspace import Workspace


def _option(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


def build(
    table: Annotated[
        Path | None,
        typer.Argument(help="A table, vectors or a graph file; or a workspace, to refit its models."),
    ] = None,
    out: Annotated[Path | None, _option("DIR", "The workspace to make or to build again.")] = None,
    edges: Edges = None,
    id: Annotated[str | None, _option("COLUMN", "The column that names each row.")] = None,
    label: Annotated[str | None, _option("COLUMN", "A column of known labels.")] = None,
    ignore: Annotated[
        list[str] | None, _option("COLUMN", "Keep a column out of the models. Repeatable.")
    ] = None,
    kind: Annotated[
        list[str] | None, _option("COLUMN=KIND", f"One of {', '.join(Kind)}. Repeatable.")
    ] = None,
    time: Annotated[str | None, _option("COLUMN", "The time of a log's events, or of the edges.")] = None,
    entity: Annotated[
        list[str] | None,
        _option("COLUMN[=KIND]", "Ids that recur in a log. Columns of one kind share their ids. Repeatable."),
    ] = None,
    no_log: Annotated[
        bool, typer.Option("--no-log", help="Take no table or edges for an event log.")
    ] = False,
    source: Annotated[str | None, _option("COLUMN", "Where the edges start.")] = None,
    target: Annotated[str | None, _option("COLUMN", "Where the edges end.")] = None,
    directed: Annotated[
        bool | None,
        typer.Option("--directed/--undirected", help="By default as the file says, or else directed."),
    ] = None,
    text_model: Annotated[
        str | None, _option("MODEL", "For free text: auto (the default), words, a hub name or a folder.")
    ] = None,
    metric: Annotated[
        Literal["l2", "cosine", "ip"], typer.Option(case_sensitive=False, help="The distance between rows.")
    ] = "l2",
    false_alarm_rate: Annotated[float, typer.Option(help="The share of normal rows to flag.")] = 0.01,
    confirmed: Annotated[
        str | None, _option("CONDITION", "In a refit: known anomalies, to be flagged on top of that share.")
    ] = None,
    separator: Annotated[str | None, _option("TEXT", "What stands between cells.")] = None,
    decimal: Annotated[str | None, _option("MARK", "The decimal mark: . or ,")] = None,
    day_first: Annotated[
        bool | None, typer.Option("--day-first/--month-first", help="How to read 01/02/2024.")
    ] = None,
    encoding: Annotated[str | None, _option("NAME", "The text encoding, such as cp1252.")] = None,
    sheet: Annotated[str | None, _option("NAME", "The sheet of an Excel file.")] = None,
    header: Annotated[
        bool | None, typer.Option("--header/--no-header", help="Whether columns are named.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Equal seeds give equal results.")] = 0,
    discard_appended: Annotated[
        bool, typer.Option("--discard-appended", help="Build even if appended rows or links are dropped.")
    ] = False,
    threads: Threads = None,
    format: OutputFormat = Format.TABLE,
    *,
    context: typer.Context,
) -> None:
    """Make a workspace from a table and its links. Labels of an earlier build are kept."""
    from starlace.workspace import Workspace

    if table is not None and table.is_dir():
        _check_refit(context, table, out)
        workspace, out = Workspace.open(table, threads=threads), table
        workspace.refit(text_model=text_model, confirmed=confirmed)
    elif confirmed is not None:
        raise InputError("--confirmed is for a refit. Build first, then run starlace build DIR --confirmed.")
    elif out is None:
        raise InputError("Say where the workspace should go, with --out DIR.")
    else:
        reading = {"separator": separator, "decimal": decimal, "day_first": day_first}
        reading |= {"encoding": encoding, "sheet": sheet, "header": header}
        workspace = Workspace.create(
            out,
            table,
            edges,
            id,
            label=label,
            ignore=ignore or (),
            kinds=dict(map(_column_and_kind, kind or ())),
            time=time,
            entities=dict(map(_column_and_entity, entity)) if entity else None,
            log=not no_log,
            directed=directed,
            source=source,
            target=target,
            text_model="auto" if text_model is None else text_model,
            metric=metric,
            false_alarm_rate=false_alarm_rate,
            threads=threads,
            seed=seed,
            discard_appended=discard_appended,
            **{name: value for name, value in reading.items() if value is not None},
        )
    _show_decisions(workspace, format)
    progress.notice(f"Built {out}: {summary(workspace)}.")


def summary(workspace: "Workspace") -> str:
    names = workspace.names
    results = workspace.frame([names.anomaly_flag, names.label])
    parts = [counted(len(workspace), "row")]
    if links := workspace.recipe.links:
        parts.append(counted(workspace.link_count, "link" if links.directed else "undirected link"))
    parts.append(f"{results[names.anomaly_flag].sum():,} flagged as anomalous")
    return ", ".join([*parts, f"{results[names.label].count():,} labelled"])


def _check_refit(context: typer.Context, folder: Path, out: Path | None) -> None:
    given = {
        parameter.name
        for parameter in context.command.params
        if parameter.name and context.params[parameter.name] not in (parameter.default, (), [])
    }
    if given - {"table", "out", "threads", "format", "text_model", "confirmed"} or (
        out and out.resolve() != folder.resolve()
    ):
        raise InputError(
            f"{folder} is a folder. A workspace is refitted in place, with the options that it was built"
            " with; to change them, build from the table."
        )


def _column_and_kind(text: str) -> tuple[str, Kind]:
    column, _, kind = text.rpartition("=")
    if not column or kind.strip().lower() not in list(Kind):
        raise InputError(f"--kind takes COLUMN=KIND, where KIND is one of {', '.join(Kind)}; got {text!r}.")
    return column, Kind(kind.strip().lower())


def _column_and_entity(text: str) -> tuple[str, str | None]:
    column, _, kind = text.rpartition("=") if "=" in text else (text, "", "")
    return column, kind.strip() or None


def _show_decisions(workspace: "Workspace", format: Format) -> None:
    import polars as pl

    recipe = workspace.recipe
    uses = dict.fromkeys(recipe.kinds, "kept, not a feature") | dict.fromkeys(recipe.features, "feature")
    uses |= {name: f"feature, by {model}" for name, model in workspace.text_models.items()}
    uses |= dict.fromkeys(recipe.link_features, "link feature")
    reasons = recipe.reasons | recipe.descriptions
    if (log := recipe.log) and log.clock:
        uses |= dict.fromkeys(log.clock.columns, "the time")
        uses |= {name: "entity" if name == kind else f"entity: {kind}" for name, kind in log.entities.items()}
        uses |= {log.amount: "feature, and the amount"} if log.amount else {}
        uses |= {feature.name: "history feature" for feature in log.features}
    if format == Format.TABLE and log:  # they are too many to read, and follow one pattern
        uses = {name: use for name, use in uses.items() if use != "history feature"}
    uses[recipe.names.id] = "the id: row numbers from 0" if recipe.numbered else "the id"
    if recipe.label:
        uses[recipe.label] = "known labels"
    kinds = recipe.kinds | recipe.features
    lines = [(name, kinds[name].value, use, reasons.get(name)) for name, use in uses.items()]
    show(
        pl.DataFrame(lines, dict.fromkeys(["column", "kind", "use", "why"], pl.String), orient="row"), format
    )
    _show_logs(workspace)
    for usual, name in recipe.names._asdict().items():
        if usual != "id" and name.casefold() != usual:
            progress.notice(f"The table has a column {usual!r}, so the result is called {name!r}.")


def _show_logs(workspace: "Workspace") -> None:
    log, links = workspace.recipe.log, workspace.recipe.links
    if log and log.clock:
        windows = ", ".join(map(log.clock.window_name, log.windows))
        progress.notice(
            f"This is a log, with the time {log.clock.column} and the entities {', '.join(log.entities)}."
            f" Each event has {len(log.features)} history features, over the last {windows}."
            " --time, --entity and --no-log change that."
        )
    if links and links.log and links.log.clock:
        progress.notice(f"The links' time is {links.log.clock.column}. --time and --no-log change that.")
