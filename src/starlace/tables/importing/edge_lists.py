"""Tables of edges: lines divided by white space, and whether the first line is an edge or a header."""

import re
from collections.abc import Collection, Sequence
from itertools import takewhile

import polars as pl

from starlace.errors import InputError
from starlace.tables import limits
from starlace.tables.columns import quoted
from starlace.tables.importing.headers import looks_like_value
from starlace.tables.importing.networks import COMMENT
from starlace.tables.text import MISSING, distinct_names

_SAMPLE = 1000
_FEW = 10  # lines, among which a number may equal their count by chance
_NAME = re.compile(r"[#%~: ]*[^\W\d][\w ()-]*")
# What people call the ends of edges. A last digit or letter, as in node1 or gene_a, is set aside.
_END_WORDS = re.compile(
    "(id|node|vertex|name|source|src|from|origin|target|tgt|dst|dest|destination|to|start|end|head|tail|left|right"
    "|u|v|i|j|parent|child|user|friend|follower|followee|followed|following|person|member|group|item|product|movie"
    "|sender|receiver|recipient|payer|payee|buyer|seller|caller|callee|employee|manager|author|coauthor|paper"
    "|citing|cited|customer|supplier|merchant|account|client|server|host|page|link|gene|protein|actor|character"
    "|city|airport|station|subject|object|entity|winner|loser|ego|alter|package|dependency|neighbou?r|word)"
    "s?(id|name)?[12ab]?"
)


def split_spaced(origin: str, text: str) -> tuple[pl.DataFrame, list[str]]:
    """The cells of every line that is no comment, and the words of the last comment above them."""
    lines = pl.Series([text]).str.split("\n").explode()
    cells = lines.str.replace(rf"^{COMMENT}.*|\s#\s.*", "").str.extract_all(r'"[^"]*"|\S+')
    counts = cells.list.len()
    filled = (counts > 0).arg_true()
    width = counts[filled[0]]
    if len(odd := ((counts > 0) & (counts != width)).arg_true()):
        raise InputError(
            f"{origin}, line {odd[0] + 1:,}, splits into {counts[odd[0]]:,} cells, but line "
            f"{filled[0] + 1:,} into {width:,}: {quoted(lines[odd[0]])}. Write one edge a line, put quotes "
            "around names that hold spaces, and start other lines with #."
        )
    limits.check_shape(origin, len(filled), width)
    cells, names = cells.gather(filled), distinct_names([None] * width)
    above = [line for line in takewhile(lambda line: not line or re.match(COMMENT, line), lines) if line]
    return (
        pl.DataFrame({name: cells.list.get(place).str.strip_chars('"') for place, name in enumerate(names)}),
        above[-1].lstrip("#% \t").split() if above else [],
    )


def starts_with_counts(frame: pl.DataFrame) -> bool:
    """Whether the first line says how many nodes there are, and how many edges follow it."""
    if frame.width != 2 or frame.height <= _FEW or frame[0, 1] != str(frame.height - 1):
        return False
    numbers = frame.cast(pl.Int64, strict=False).to_numpy()
    return bool(numbers[1:].max() <= numbers[0, 0] != numbers[0, 1])


def are_end_names(cells: Sequence[str]) -> bool:
    """Whether two cells are words that name the ends of edges."""
    return all(_END_WORDS.fullmatch(re.sub(r"[\W_]", "", cell).lower()) for cell in cells)


def is_header(first: Sequence[str], below: pl.DataFrame, ids: Collection[str]) -> bool | None:
    """Whether the first row names the columns, or None if nothing shows it. The ends are the first two cells.

    `ids` are the nodes that are known.
    """
    ends = list(first[:2])
    if not all(map(_NAME.fullmatch, ends)) or any(end in ids for end in ends):
        return False
    sample = [column.drop_nulls().head(_SAMPLE) for column in below if not column.dtype.is_nested()]
    cells = [column.cast(pl.String).to_list() for column in sample]
    if cells[0] and all(cell in ids for cell in cells[0] + cells[1]):
        return True
    shapes = {re.sub(r"\d+", "0", cell) for column in cells[:2] for cell in column}
    if all(re.search(r"\d", end) and re.sub(r"\d+", "0", end) in shapes for end in ends):
        return False  # user1 above user7
    recurs = [below.to_series(place).is_in(ends).any() for place in (0, 1)]
    if are_end_names(ends) and not all(recurs):
        return True
    pairs = list(zip(first, cells, strict=False))
    if any(recurs) or any(looks_like_value(cell) or cell in column for cell, column in pairs):
        return False
    for cell, column in pairs:
        if column and cell.lower() not in MISSING and all(map(looks_like_value, column)):
            return True
    spellings = {_spelling(cell) for column in cells[:2] for cell in column}
    return True if spellings and spellings.isdisjoint(map(_spelling, ends)) else None


def refuse_matrix(frame: pl.DataFrame) -> None:
    """Refuse a table that has a row and a column for each node."""
    if frame.width < 4 or frame.width - frame.height not in (0, 1):
        return
    same_names = frame.width > frame.height and frame.to_series().to_list() == frame.columns[1:]
    if same_names or {*map(str, frame[:, 1:3].to_numpy().flat)} <= {"0", "1", "0.0", "1.0"}:
        raise InputError(
            "This table looks like an adjacency matrix, not a list of edges. Save it as Matrix Market, or "
            "use Graph.from_scipy. If it does list edges, name the source and the target."
        )


def _spelling(cell: str) -> tuple[bool, ...]:
    return bool(re.search(r"[\d@./:]", cell)), cell[:1].isupper(), cell.isupper()
