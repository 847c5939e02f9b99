"""Shows a row beside its nearest rows, for a person to label."""

import shutil
from typing import TYPE_CHECKING, Any

from rich.cells import set_cell_size

from starlace.cli.output import cell
from starlace.tables import Kind

if TYPE_CHECKING:
    from starlace.workspace import Workspace

_NEIGHBORS = 3
_FEWEST_LINES = 12
_OTHER_LINES = 10  # the heading, the labels, the guess and the keys
_LONGEST_TEXT = 1_000
_WHOLE = 20  # characters of a cell that are worth more than another neighbour
_LONG = (Kind.TEXT, Kind.VECTOR)


def print_question(workspace: "Workspace", id: Any, blind: bool, reviewing: bool) -> str | None:
    """Print the row, and return the model's guess. An audit is `blind`: it shows no guess and no labels."""
    recipe, screen = workspace.recipe, shutil.get_terminal_size()
    names = recipe.names
    near = workspace.similar(id, _NEIGHBORS)
    own = [name for name in recipe.kinds if name not in (names.id, recipe.label)]
    own = (own + recipe.derived)[: max(_FEWEST_LINES, screen.lines - _OTHER_LINES)]
    rows = workspace.frame([names.id, *own, *([] if blind else [names.label])], [id, *near["id"]])
    lines = [[column.name, *column.to_list()] for column in rows]
    lines.insert(1, ["distance", None, *(round(distance, 2) for distance in near["distance"])])
    lines.insert(0, ["", "AUDIT" if blind else "THIS ROW", *["similar"] * near.height])
    first = min(max(len(cell(line[0])) for line in lines), screen.columns // 2)
    # Names, times and codes often differ only at their ends. Show fewer neighbours rather than cut those off.
    needed = max(len(cell(value, _WHOLE)) for name, value, *_ in lines if recipe.kinds.get(name) not in _LONG)
    count = min(rows.height, max(2, (screen.columns - first) // (needed + 2)))
    width = max(8, min(40, (screen.columns - first) // count - 2))
    print()
    for name, *values in lines:
        cells = [set_cell_size(cell(value, width), width) for value in values[:count]]
        print("  ".join([set_cell_size(cell(name, max(first, 1)), first), *cells]).rstrip())
    if hidden := len(recipe.kinds) - 1 - bool(recipe.label) + len(recipe.derived) - len(own):
        print(f"… and {hidden:,} more columns")
    for name in own:
        if recipe.kinds.get(name) == Kind.TEXT and cell(rows[name][0]) != cell(rows[name][0], width):
            print(f"{cell(name)}: {cell(rows[name][0], _LONGEST_TEXT)}")
    if blind:
        return None
    if reviewing:
        for _, label, other, score in workspace.suspect_labels(None, exact=False).filter(id=id).iter_rows():
            print(f"Labelled {cell(label)}, but it looks like {cell(other)} (suspicion {score:.0%})")
            return str(other)
        return None
    guess, confidence = workspace.frame([names.predicted_label, names.confidence], [id]).row(0)
    if guess is not None:
        print(f"Guess: {cell(guess)} (confidence {confidence:.0%})")
    return guess
