"""The one rule for finding a column by name. Case, spaces, underscores, hyphens and dots do not count."""

import difflib
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable
from typing import TYPE_CHECKING

from starlace.errors import InputError

if TYPE_CHECKING:
    import polars as pl

Names = Iterable[str] | Callable[[list[str]], Iterable[str]]  # or a function that picks them from the header

STEP_WORDS = {"time", "timestamp", "ts", "step", "timestep", "tick", "epoch", "t", "dt", "date", "day"}
TIME_WORDS = STEP_WORDS | {"at", "when", "created", "utc", "unix", "zeit", "datum", "fecha"}
_MOST_SHOWN = 20


def find_column(name: str, columns: Collection[str]) -> str:
    """The column that `name` means. An exact match comes first; none, or several loose ones, is refused."""
    if (found := usual_column([name], columns)) is None:
        raise InputError(no_such_column(name, columns))
    return found


def usual_column(names: Iterable[str], columns: Collection[str]) -> str | None:
    """The column that the first of these names means, or None if none of them means one."""
    for name in names:
        if name in columns:
            return name
        wanted = folded(name)
        if alike := [column for column in columns if folded(column) == wanted]:
            return _only(name, alike)
    return None


def says_time(name: str) -> bool:
    return any(word in TIME_WORDS or word.endswith(("time", "stamp")) for word in words_of(name))


def respelled(frame: "pl.DataFrame", needed: Collection[str], optional: Iterable[str] = ()) -> "pl.DataFrame":
    """Give the columns that these names mean the spelling used here."""
    present, asked = set(frame.columns), dict.fromkeys([*needed, *optional])
    if present.issuperset(asked):
        return frame
    free: dict[str, list[str]] = {}
    for name in frame.columns:
        if name not in asked:
            free.setdefault(folded(name), []).append(name)
    renames = {}
    for name in asked:
        if name not in present and folded(name) in free:
            renames[_only(name, free.pop(folded(name)))] = name
        elif name not in present and name in needed:
            raise InputError(no_such_column(name, frame.columns, taken=asked))
    return frame.rename(renames)


def no_such_column(name: str, columns: Collection[str], taken: Collection[str] = ()) -> str:
    """The message for a name that means no column. It suggests a close one that is not `taken`."""
    spellings = {folded(column): column for column in list(columns)[:1000] if column not in taken}
    if close := difflib.get_close_matches(folded(name), spellings, 1):
        return f"There is no column {quoted(name)}. Did you mean {quoted(spellings[close[0]])}?"
    return f"There is no column {quoted(name)}. The columns are: {listing(list(columns)) or 'none'}."


def folded(name: str) -> str:
    """What two spellings of one name have in common."""
    text = unicodedata.normalize("NFKC", str(name)).casefold()
    return re.sub(r"[\s_.-]", "", text) or text


def words_of(name: str) -> list[str]:
    """The words of a name, in lower case: `shopID`, `Shop ID` and `shop_id2` all give shop and id."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    return re.findall(r"[^\W\d_]+", spaced.lower())


def chosen(names: Names, header: list[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names(header) if callable(names) else names)


def quoted(value: object) -> str:
    """A user's value for a message: short, and with control codes spelled out."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listing(names: list[str]) -> str:
    return ", ".join(map(quoted, names[:_MOST_SHOWN])) + (", ..." if len(names) > _MOST_SHOWN else "")


def _only(name: str, alike: list[str]) -> str:
    if len(alike) > 1:
        raise InputError(f"{quoted(name)} could be any of the columns {listing(alike)}. Spell it exactly.")
    return alike[0]
