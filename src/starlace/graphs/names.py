"""Which column is the source, the target, the id, the label or the type."""

import re
from collections.abc import Collection, Sequence

from starlace.errors import InputError
from starlace.tables.columns import find_column, folded, usual_column

LABELS = ("label", "labelv")
TYPES = ("type", "label", "labele")
IDS = ("id", "nodeid", "node")

_SOURCE_WORDS = {"source", "src", "from", "origin", "orig", "sender", "payer"}
_TARGET_WORDS = {"target", "tgt", "dst", "dest", "destination", "to", "receiver", "recipient", "payee"}
# The other words of a name: `source_node_id` surely holds nodes, and `valid_from` surely does not.
_NODE_WORDS = {"id", "node", "nodeid", "vertex", "key", "name", "account", "user", "code", "ip", "address"}
_TIME_WORDS = {"date", "time", "timestamp", "datetime", "valid", "effective", "year", "day"}
_RUN_TOGETHER = re.compile(f"^({'|'.join(_SOURCE_WORDS | _TARGET_WORDS)})({'|'.join(_NODE_WORDS)})$")
_NEO4J_ENDS = r"_start|.*:START_ID(\(.*\))?", r"_end|.*:END_ID(\(.*\))?"
_ROW_NAMES = re.compile(r"((edge|row|transaction|txn?)(id)?|id|index|unnamed0|column1|)")


def label_column(columns: Collection[str], asked: str | None, usual: Sequence[str]) -> list[str]:
    """The column of labels or types, if any. The first usual name is the default, and stands for them all."""
    found = asked and (usual_column(usual, columns) if asked == usual[0] else find_column(asked, columns))
    return [found] if found else []


def find_ends(columns: Sequence[str], source: str | None, target: str | None) -> tuple[str, str, bool]:
    """The source and target columns, and whether their names said so. Otherwise they are the first two."""
    if len(columns) < 2:
        raise InputError(
            f"Edges need a source and a target column, but the columns are: {', '.join(columns)}."
        )
    if source is not None or target is not None:
        source, target = source and find_column(source, columns), target and find_column(target, columns)
        if source is None or target is None or source == target:
            raise InputError("Name both the source and the target, as two different columns.")
        return source, target, True
    starts, stops = ([name for name in columns if re.fullmatch(end, name)] for end in _NEO4J_ENDS)
    if starts and stops:
        return starts[0], stops[0], True
    pairs = _named_pairs(columns)
    first, second = columns[:2]
    if front := [pair for pair in pairs if {*pair} == {first, second}]:
        return *front[0], True
    # Further back, `from_city` and `to_city` may only describe the ends.
    if len(pairs) == 1 and words(pairs[0][0]) <= _SOURCE_WORDS | _NODE_WORDS:
        return *pairs[0], True
    numbers_rows = (
        len(columns) > 2 and second != "column_2" and _ROW_NAMES.fullmatch(re.sub(r"\W", "", folded(first)))
    )
    dated = _TIME_WORDS & (words(first) | words(second))
    if pairs or numbers_rows or dated or words(first) & _TARGET_WORDS or words(second) & _SOURCE_WORDS:
        raise InputError(
            f"Cannot tell which columns are the ends of the edges: {', '.join(columns)}. "
            "Name the source and the target."
        )
    return first, second, False


def names_ends(cells: Sequence[str]) -> bool:
    """Whether two of these cells are names for a source and a target, and no addresses such as to@x.org."""
    names = [cell for cell in cells if "@" not in cell]
    return bool(_named_pairs(names)) or any(re.fullmatch(_NEO4J_ENDS[0], name) for name in names)


def _named_pairs(columns: Sequence[str]) -> list[tuple[str, str]]:
    """The likeliest of the pairs whose names differ only as "from" and "to" do."""
    sources, targets = _other_words(columns, _SOURCE_WORDS), _other_words(columns, _TARGET_WORDS)
    pairs = [(source, target) for source in sources for target in targets if source != target]
    alike = [(source, target) for source, target in pairs if sources[source] == targets[target]]
    return (
        [pair for pair in alike if tuple(map(folded, pair)) == ("source", "target")]
        or [pair for pair in alike if sources[pair[0]] <= _NODE_WORDS]
        or [pair for pair in pairs if sources[pair[0]] | targets[pair[1]] <= _NODE_WORDS]
        or [pair for pair in alike if not sources[pair[0]] & _TIME_WORDS]
    )


def _other_words(columns: Sequence[str], marks: set[str]) -> dict[str, set[str]]:
    """For each name that has one of the marking words, its other words."""
    return {name: words(name) - marks for name in columns if words(name) & marks}


def words(name: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return set(re.findall(r"[^\W_]+", _RUN_TOGETHER.sub(r"\1 \2", spaced)))
