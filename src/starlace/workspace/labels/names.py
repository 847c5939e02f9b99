"""The names of classes: what they are called now, which ones are nearly alike, and their keys."""

import re
import string
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from itertools import chain, product
from typing import NamedTuple

import polars as pl

from starlace.tables.columns import folded
from starlace.workspace.store.journal import Journal, Rename

_LETTERS = [letter for letter in string.ascii_lowercase if letter not in "nsuaq"]  # those are commands
_SINGLE = [*"1234567890", *_LETTERS]
_SECOND = ("1234567890" + string.ascii_lowercase, string.ascii_uppercase)  # the easier ones are used first
_DOUBLE = ["".join(pair) for second in _SECOND for pair in product(string.ascii_uppercase, second)]
_NEAR = 0.8  # difflib's ratio for one wrong letter in five


class Change(NamedTuple):
    """What was called `old` before this step is called `new`."""

    step: int
    old: str
    new: str
    merges: bool


def changes(renames: Iterable[Rename]) -> list[Change]:
    """The changes of name that hold, in order.

    Where a new name was taken back, the answers that others gave under it go with their class.
    """
    return sorted(
        Change(step, old, new, merges) if undone_at is None else Change(undone_at, new, old, True)
        for step, _, _, old, new, merges, undone_at in renames
        if undone_at is None or not merges
    )


def present_names(renames: list[Rename], revision: int) -> dict[str, str]:
    """What the classes that were renamed after a step are called now."""
    present: dict[str, str] = {}
    for change in reversed(changes(renames)):
        if change.step > revision:
            present[change.old] = present.get(change.new, change.new)
    return present


def renamed(labels: pl.Series, renames: list[Rename]) -> pl.Series:
    """The table's labels, which are older than every step, under their present names."""
    return labels.replace(present_names(renames, 0)) if renames else labels


def renamed_after(entries: pl.DataFrame, columns: list[str], renames: list[Rename]) -> pl.DataFrame:
    """Entries with the names in `columns` changed by the steps that came after them."""
    for step, old, new, _ in changes(renames):
        entries = entries.with_columns(
            pl.when(pl.col("step") < step, pl.col(name) == old).then(pl.lit(new)).otherwise(name).alias(name)
            for name in columns
        )
    return entries


def near_misses(name: str, known: Iterable[str]) -> list[str]:
    """The other names that this one may be a slip for, nearest first. Other numbers are never a slip."""
    wanted, spellings = folded(name), dict[str, list[str]]()
    for other in known:
        if other != name and _numbers(other) == _numbers(name):
            spellings.setdefault(folded(other), []).append(other)
    jumbled = (other for other in spellings if len(other) == len(wanted) and sorted(other) == sorted(wanted))
    close = dict.fromkeys(chain(get_close_matches(wanted, spellings, cutoff=_NEAR), jumbled))
    return [other for spelling in close for other in spellings[spelling]]


def _numbers(name: str) -> list[str]:
    return re.findall(r"-?\d+(?:\.\d+)?", name)


def class_keys(journal: Journal, names: list[str], renames: list[Rename], revision: int) -> dict[str, str]:
    """The key of each of `names`, which are as of step `revision`. Those that have none are given one."""
    while True:
        stored = journal.class_keys()
        keys = _keys_now(stored, renames)
        new = dict(_new_keys([name for name in names if name not in keys], {key for key, _, _ in stored}))
        try:
            if new:
                journal.add_class_keys((key, name, revision) for name, key in new.items())
                continue  # somebody else may have taken the same ones
        except OSError:  # the workspace is read-only
            keys |= new
        return {name: keys[name] for name in names if name in keys}


def _keys_now(stored: list[tuple[str, str, int]], renames: list[Rename]) -> dict[str, str]:
    """A renamed class keeps its key, and a merged one takes that of the class which it joins."""
    keys: dict[str, str] = {}
    events = [(step, 1, label, key, False) for key, label, step in stored]
    events += [(step, 0, old, new, merges) for step, old, new, merges in changes(renames)]
    for _, is_key, name, value, merges in sorted(events, key=lambda event: event[:2]):
        if is_key:
            keys.setdefault(name, value)
        elif (key := keys.pop(name, None)) and not (merges and value in keys):
            keys[value] = key
    return keys


def _new_keys(names: list[str], taken: set[str]) -> Iterator[tuple[str, str]]:
    """A class that is spelt as one key gets that key. A number never gets another number's."""
    free = dict.fromkeys(key for key in _SINGLE + _DOUBLE if key not in taken)
    for name in sorted(names, key=lambda name: name not in _SINGLE or name in taken):
        is_number = _numbers(name) == [name]
        fitting = (key for key in free if not (is_number and key.isdigit()))
        if key := name if name in _SINGLE and name in free else next(fitting, None):
            del free[key]
            yield name, key
