"""The demo's four answers, on one screen."""

import platform
from collections.abc import Iterable

import numpy as np
import polars as pl
from rich.console import Console

from starlace import progress
from starlace.labeling import Labeler
from starlace.workspace import Workspace

_MODULES = ["asyncio.tasks", "encodings.cp1252", "argparse"]
_ANSWERS = 40
_RANDOM_DRAWS = 5
_CYCLE = "MATCH (a)-->(b)-->(c)-->(a)"


def show_answers(workspace: Workspace) -> None:
    with progress.task("Answering the four questions"):
        answers = {
            "Which modules are alike?": _similar(workspace),
            "Which should be labelled, and what are the rest?": _labelling(workspace),
            "Which are anomalous, and why?": _anomalies(workspace),
            "Where do imports run in a circle?": _cycles(workspace),
        }
    console = Console(markup=False, highlight=False, soft_wrap=True)
    console.print(
        f"The standard library of Python {platform.python_version()}:"
        f" {len(workspace):,} modules, linked by {workspace.link_count:,} imports"
    )
    for question, lines in answers.items():
        console.print(f"\n{question}", style="bold")
        for line in lines:
            console.print(f"  {line}")


def _similar(workspace: Workspace) -> list[str]:
    return _aligned((module, ", ".join(workspace.similar(module, 3)["id"])) for module in _MODULES)


def _labelling(workspace: Workspace) -> list[str]:
    """Each module's package plays the person who answers. The models never see that column."""
    table = workspace.frame(["module", "package", workspace.names.label])
    packages = table["package"].to_numpy()
    ends = pl.col("source", "target").replace_strict(table["module"], range(len(table)))
    labeler = Labeler(workspace.vectors, workspace.links().select(ends).to_numpy())

    def accuracy(asked: np.ndarray) -> float:
        labeler.forget(list(labeler.labels))
        labeler.teach(asked, packages[asked])
        return float(np.delete(labeler.predict() == packages, asked).mean())

    for _ in range(_ANSWERS):
        row = labeler.suggest(1)
        labeler.teach(row, packages[row])
    suggested = np.array(list(labeler.labels))
    rng = np.random.default_rng(0)
    draws = [rng.choice(len(table), _ANSWERS, replace=False) for _ in range(_RANDOM_DRAWS)]

    # The answers are kept for the commands that follow, but never in place of a label that a user gave.
    new = table[suggested].filter(pl.col(workspace.names.label).is_null())
    workspace.teach(new["module"].to_list(), new["package"].to_list())
    return [
        f"Told the package of {_ANSWERS} modules, it predicts the package of all the others:",
        f"{accuracy(suggested):.0%} right with the modules that it asked for,"
        f" {np.mean([accuracy(draw) for draw in draws]):.0%} with random picks",
    ]


def _anomalies(workspace: Workspace) -> list[str]:
    return _aligned(workspace.anomalies(4).select("id", "rule").iter_rows())


def _cycles(workspace: Workspace) -> list[str]:
    cycles = sorted(workspace.match(_CYCLE).frame().rows())
    examples = cycles[:: len(cycles) // 3 + 1]
    return [
        f"{_CYCLE} occurs {len(cycles):,} times, among them:",
        *(" -> ".join([*cycle, cycle[0]]) for cycle in examples),
    ]


def _aligned(pairs: Iterable[tuple[str, str]]) -> list[str]:
    listed = dict(pairs)
    width = max(map(len, listed))
    return [f"{module:{width}}  {text}" for module, text in listed.items()]
