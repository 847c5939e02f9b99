"""How the cells of two rows agree, and how surprising that would be in two strangers."""

from typing import NamedTuple

import numpy as np

from starlace.duplicates.found import CLOSE, DIFFERENT, EQUAL, GAP, LEVELS, OVERLAP, PART
from starlace.duplicates.records import Records
from starlace.duplicates.spelling import (
    borrowing,
    common_end,
    common_start,
    contains,
    one_edit,
    shortens,
    two_edits,
)
from starlace.kernels.jit import kernel, step
from starlace.kernels.pool import run_chunks

_RANDOM_PAIRS = 100_000
_RAREST = 1e-3  # the least that a cell's chance can be, against that of a value that one other row has
_LONG_CODE = 7
_NAME_WORDS = 6  # a cell with more is prose, where a few more words make another meaning
_CHUNK = 20_000


class Compared(NamedTuple):
    levels: np.ndarray  # [pair, column]
    surprise: np.ndarray  # minus the log of the chance that strangers would agree so
    of_names: np.ndarray  # the part of that which is due to the names


def chance_levels(records: Records, seed: int, threads: int | None) -> np.ndarray:
    """[column, level]: how often two random rows agree so, where both have a cell."""
    size, width = records.values.shape
    pairs = np.random.default_rng(seed).integers(size, size=(min(_RANDOM_PAIRS, size**2), 2))
    levels = compare(records, pairs[pairs[:, 0] != pairs[:, 1]], np.ones((width, LEVELS)), threads).levels
    counts = np.array([np.bincount(column, minlength=LEVELS) for column in levels.T], float)
    # As many near misses as there could be duplicates among these pairs prove nothing about strangers.
    counts[:, CLOSE] = np.maximum(counts[:, CLOSE] - 2 - 2 * len(levels) / size, 0)
    counts[:, DIFFERENT] += 1
    return counts / counts[:, :GAP].sum(axis=1, keepdims=True)


def compare(
    records: Records, pairs: np.ndarray, chances: np.ndarray, threads: int | None, label: str | None = None
) -> Compared:
    pairs = np.ascontiguousarray(pairs, np.int32)
    levels = np.empty((len(pairs), records.values.shape[1]), np.int8)
    found = Compared(levels, np.zeros(len(pairs)), np.zeros(len(pairs)))

    def work(start: int, stop: int) -> None:
        out = Compared(*(part[start:stop] for part in found))
        _compare(records, pairs[start:stop], chances, np.ones(levels.shape[1]), out)

    run_chunks(work, len(pairs), _CHUNK, threads, label)
    return found


@step(inline="always")
def spelt(records: Records, string: int) -> np.ndarray:
    return records.letters[records.letter_starts[string] : records.letter_starts[string + 1]]


@step(inline="always")
def words_in(records: Records, value: int) -> np.ndarray:
    return records.words[records.word_starts[value] : records.word_starts[value + 1]]


@borrowing
def weight_of(records: Records, word: int) -> float:
    return np.log(1 + len(records.values) / records.counts[word])


@borrowing
def _word_level(records: Records, first: int, second: int) -> int:
    """How two unequal words of a text agree. Numbers that differ are other numbers, not typos."""
    if records.numeric[first] or records.numeric[second]:
        return DIFFERENT
    short, long = spelt(records, first), spelt(records, second)
    if len(short) > len(long):
        short, long = long, short
    rare = min(records.counts[first], records.counts[second])
    common = max(records.counts[first], records.counts[second])
    if rare <= 3 or (4 * rare <= common and len(long) > 3):  # else both are real words
        rhymes = len(long) <= 4 and len(short) == len(long) == common_end(short, long) + 1  # Jim and Tim
        if len(long) >= 3 and not rhymes and one_edit(short, long):
            return CLOSE
        if len(long) >= 7 and two_edits(short, long):
            return CLOSE
    return PART if shortens(short, long) else DIFFERENT


@borrowing
def _code_level(one: np.ndarray, other: np.ndarray) -> int:
    """How two unequal codes agree. One may have a prefix, as a phone has for its country."""
    shorter = min(len(one), len(other))
    if shorter >= _LONG_CODE and len(one) != len(other) and common_end(one, other) >= shorter - 1:
        return CLOSE
    if shorter < 4 or not one_edit(one, other):
        return DIFFERENT
    in_series = len(one) == len(other) == common_start(one, other) + 1  # as two tickets bought together are
    return OVERLAP if in_series else CLOSE


@borrowing
def _cover(records: Records, own: np.ndarray, other: np.ndarray) -> tuple[int, float, float]:
    """The worst level at which `other` has these words, the share of their weight found, and its chance."""
    worst, found, total, chance, power = EQUAL, 0.0, 0.0, 1.0, 1.0
    for word in own:
        level, count = DIFFERENT, records.counts[word]
        for candidate in other:
            if candidate == word:
                level = EQUAL
        for candidate in other:
            if level <= CLOSE:
                break
            near = _word_level(records, word, candidate)
            if near < level:
                taken = False
                for rival in own:
                    taken |= rival == candidate
                if not taken:
                    level, count = near, records.counts[word] + records.counts[candidate]
        weight = weight_of(records, word)
        worst, total = max(worst, level), total + weight
        if level < DIFFERENT:
            found += weight
            chance *= min(1.0, max(count - 1.7, 0.3) / len(records.values)) ** power  # Good and Turing
            power = 0.7  # words go together, so each after the rarest tells less
    return worst, found / total, chance


@borrowing
def _cell_level(records: Records, first: int, second: int, worded: bool) -> tuple[int, float]:
    """How two values agree, and the chance of the words that they share."""
    one, other = spelt(records, records.squeezed[first]), spelt(records, records.squeezed[second])
    equal = records.squeezed[first] == records.squeezed[second]
    if not worded:
        return EQUAL if equal else _code_level(one, other), 1.0 if len(one) < _LONG_CODE else 0.1 / len(
            records.values
        )
    own, others = words_in(records, first), words_in(records, second)
    worst, share, chance = _cover(records, own, others)
    if equal:
        return EQUAL, chance
    if len(own) != len(others) and len(one) >= 6 and one_edit(one, other) and worst == DIFFERENT:
        at = common_start(one, other)
        if not (at < len(one) and 48 <= one[at] <= 57) and not (at < len(other) and 48 <= other[at] <= 57):
            return CLOSE, chance  # a typo that joined or split words, and changed no digit
    if share == 0:
        return DIFFERENT, 1.0
    other_worst, other_share, _ = _cover(records, others, own)
    if max(worst, other_worst) <= CLOSE:
        return CLOSE, chance
    if min(worst, other_worst) <= PART:
        return PART, chance if max(len(own), len(others)) <= _NAME_WORDS else max(
            chance, 1 / len(records.values)
        )
    return OVERLAP if max(share, other_share) >= 0.4 else DIFFERENT, chance


@borrowing
def _is_swapped(records: Records, own: np.ndarray, other: np.ndarray, levels: np.ndarray, column: int) -> int:
    """The other column with which this one changed places in one of two rows, or -1."""
    for second in range(len(own)):
        if second == column or not records.is_worded[second] or levels[second] < OVERLAP:
            continue
        for way in range(2):
            one, two = (own, other) if way else (other, own)
            if one[column] < 0 or one[column] != two[second]:
                continue
            if min(one[second], two[column]) < 0:
                return second
            if _cell_level(records, one[second], two[column], records.is_worded[second])[0] <= PART:
                return second
    return -1


@borrowing
def _unexplained(records: Records, row: np.ndarray, column: int) -> float:
    """The share of a cell that does not repeat the row's name, as an e-mail or a web address may."""
    fresh, total = 0.0, 0.0
    for word in words_in(records, row[column]):
        letters = spelt(records, word)
        left = len(letters)
        for name in range(len(row)):
            if records.is_name[name] and row[name] >= 0:
                for part in words_in(records, row[name]):
                    if len(spelt(records, part)) >= 3 and contains(letters, spelt(records, part)):
                        left -= len(spelt(records, part))
        total += weight_of(records, word)
        fresh += weight_of(records, word) * max(left, 0) / len(letters)
    return fresh / total


@kernel(_nrt=False)
def _compare(
    records: Records, pairs: np.ndarray, chances: np.ndarray, chance: np.ndarray, out: Compared
) -> None:
    size, width = records.values.shape
    for pair in range(len(pairs)):
        first, second, levels = pairs[pair, 0], pairs[pair, 1], out.levels[pair]
        own, other = records.values[first], records.values[second]
        for column in range(width):
            levels[column], chance[column] = GAP, 1.0
            if min(own[column], other[column]) < 0:
                continue
            level, of_words = _cell_level(records, own[column], other[column], records.is_worded[column])
            share = float(max(records.shares[first, column], records.shares[second, column]))
            if level <= CLOSE and share * size < 3:  # too rare to count, so its words must tell
                share = min(share, max(of_words, _RAREST * share))
            elif level == PART and share * size < 3:
                share = max(of_words, _RAREST * share)
            elif level > CLOSE:
                share = max(share, of_words if records.is_worded[column] else 10 * share) * (
                    level < DIFFERENT
                )
            levels[column], chance[column] = level, max(share, chances[column, level] * (level > EQUAL))
        for column in range(width):
            if records.is_worded[column] and levels[column] >= OVERLAP:
                partner = _is_swapped(records, own, other, levels, column)
                if partner >= 0:
                    for at in (column, partner):
                        if levels[at] != GAP or (at == column and levels[partner] == GAP):
                            shares = records.shares[first, at], records.shares[second, at]
                            levels[at], chance[at] = CLOSE, max(shares) if levels[at] != GAP else 10 / size
        named = False
        for column in range(width):
            named |= records.is_name[column] and levels[column] <= OVERLAP
        details = 0.0
        for column in range(width):
            if levels[column] == EQUAL:
                for finer in range(width):
                    if levels[finer] == EQUAL:
                        chance[column] = max(chance[column], records.implied[finer, column])
            surprise = -np.log(min(chance[column], 1.0))
            if records.is_name[column]:
                out.of_names[pair] += surprise
            elif named and records.is_worded[column] and levels[column] < DIFFERENT and own[column] >= 0:
                surprise *= _unexplained(records, own, column)
            if records.is_detail[column] and chances[column, EQUAL] > 0.02:
                details += surprise
            else:
                out.surprise[pair] += surprise
        out.surprise[pair] += min(details, np.log(size))  # common values go together in ways unknown
