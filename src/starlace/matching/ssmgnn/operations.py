"""The kernels of decision diagrams, which all work on one array of words: the store.

A row of a relation is a key, and each bit of a key is a variable. The lowest six bits take no nodes: a
terminal is a word that has a bit for each of their values. A diagram is the place of its root in the store,
times 64, plus the root's level. Terminals have level 0, and a node that tests bit p has level p - 5. A node's
word holds its high child and then its low one.

A store holds a header, nodes, a hash table that keeps the nodes unique, and a memo that may forget.
"""

from typing import Any

import numpy as np

from starlace.kernels.bits import lowest, without_lowest, wrapping_multiply
from starlace.kernels.jit import kernel, step
from starlace.matching.runs import lower_bound

WORD_BITS = 6
FALSE, TRUE = 0, 1 << 6  # the first two words of a store
# The header. The store is full when TOP reaches TABLE. The table and the memo each have SLOTS words.
TOP, TABLE, SLOTS, FIRST_NODE = range(2, 6)
_UNARY = 1 << 31  # in a key of the memo, this stands for the second operand; no diagram has that bit

_recursive = step(forceinline=False, _nrt=False)


@step
def _slot(store: np.ndarray, word: int) -> int:
    return wrapping_multiply(word ^ word >> 29, 0x3C79AC492BA7B653)[0] >> 36 & store[SLOTS] - 1


@step
def _find(store: np.ndarray, word: int) -> int:
    """The place in the table that has the word's node, or else is free for it."""
    slot, table = _slot(store, word), store[TABLE]
    while store[np.uint64(table + slot)] and store[np.uint64(store[np.uint64(table + slot)])] != word:
        slot = slot + 1 & store[SLOTS] - 1
    return table + slot


@step
def _stored(store: np.ndarray, word: int, level: int) -> int:
    place = np.uint64(_find(store, word))
    if not store[place] and store[TOP] < store[TABLE]:
        store[place], store[np.uint64(store[TOP])] = store[TOP], word
        store[TOP] += 1
    return store[place] << 6 | level


@step
def _terminal(store: np.ndarray, word: int) -> int:
    return FALSE if word == 0 else TRUE if word == -1 else _stored(store, word, 0)


@step
def _node(store: np.ndarray, level: int, low: int, high: int) -> int:
    return low if low == high else _stored(store, high << 32 | low, level)


@step
def _children(store: np.ndarray, diagram: int, level: int) -> tuple[int, int]:
    word = store[np.uint64(diagram >> 6)]
    return (word & 0xFFFFFFFF, word >> 32) if diagram & 63 == level else (diagram, diagram)


@step
def _memo(store: np.ndarray, key: int) -> np.uint64:
    """Where the key would be, with its result after it."""
    return np.uint64(store[TABLE] + store[SLOTS] + (_slot(store, key) & ~1))


@step
def _recall(store: np.ndarray, key: int) -> int:
    """The result, or -1. A full store gives any result at once, since the operation will be run again."""
    place = _memo(store, key)
    if is_full(store):
        return FALSE
    return store[place + np.uint64(1)] if store[place] == key else -1


@step
def _note(store: np.ndarray, key: int, result: int) -> int:
    place = _memo(store, key)
    store[place], store[place + np.uint64(1)] = key, result
    return result


@step
def is_full(store: np.ndarray) -> bool:
    return store[TOP] == store[TABLE]


@step
def _combined(store: np.ndarray, one: int, other: int, union: bool) -> int:
    """The easy cases of `_apply`, which spare most of its calls."""
    one, other = min(one, other), max(one, other)
    if one <= TRUE or one == other:
        return other if (one == TRUE) != union else one
    return -1


@_recursive
def _apply(store: np.ndarray, one: int, other: int, union: Any) -> int:
    easy = _combined(store, one, other, union)
    if easy >= 0:
        return easy
    level = max(one & 63, other & 63)
    if not level:
        left, right = store[np.uint64(one >> 6)], store[np.uint64(other >> 6)]
        return _terminal(store, left | right if union else left & right)
    key = one << 32 | other if (one < other) == union else other << 32 | one
    known = _recall(store, key)
    if known >= 0:
        return known
    (one_low, one_high), (other_low, other_high) = (
        _children(store, one, level),
        _children(store, other, level),
    )
    low = _combined(store, one_low, other_low, union)
    if low < 0:
        low = _apply(store, one_low, other_low, union)
    high = _combined(store, one_high, other_high, union)
    if high < 0:
        high = _apply(store, one_high, other_high, union)
    return _note(store, key, _node(store, level, low, high))


@kernel(_nrt=False)
def both(store: np.ndarray, one: int, other: int) -> int:
    return _apply(store, one, other, np.bool_(False))


@kernel(_nrt=False)
def either(store: np.ndarray, one: int, other: int) -> int:
    return _apply(store, one, other, np.bool_(True))


@_recursive
def _exists(store: np.ndarray, diagram: int, bottom: int, top: int) -> int:
    level = diagram & 63
    if diagram == FALSE or level < bottom:
        return diagram
    if bottom <= 0 and level <= top:
        return TRUE
    key = diagram << 32 | _UNARY | top << 8 | bottom & 255
    known = _recall(store, key)
    if known >= 0:
        return known
    low, high = _children(store, diagram, level)
    low = _exists(store, low, bottom, top) if low else low
    high = _exists(store, high, bottom, top) if high else high
    if level > top:
        return _note(store, key, _node(store, level, low, high))
    return _note(store, key, _apply(store, low, high, level <= top)) if low and high else low | high


@kernel(_nrt=False)
def exists(store: np.ndarray, diagram: int, start: int, bits: int) -> int:
    """Drop a block of `bits` variables, from bit `start` up."""
    return _exists(store, diagram, start - WORD_BITS + 1, start + bits - WORD_BITS)


@_recursive
def _spread(store: np.ndarray, word: int, width: Any, level: int) -> int:
    """Nodes for the lowest `width` bits of a terminal."""
    word &= ~(-2 << width - 1)
    if word == 0 or width == 1:
        return TRUE * word
    low = _spread(store, word, width >> 1, level - 1)
    return _node(store, level, low, _spread(store, word >> (width >> 1), width >> 1, level - 1))


@_recursive
def _raise(store: np.ndarray, diagram: int, bits: int) -> int:
    if diagram <= TRUE:
        return diagram
    level, key = diagram & 63, diagram << 32 | _UNARY
    known = _recall(store, key)
    if known >= 0:
        return known
    if not level:
        return _note(store, key, _spread(store, store[diagram >> 6], np.int64(64), bits))
    low, high = _children(store, diagram, level)
    low, high = _raise(store, low, bits), _raise(store, high, bits)
    return _note(store, key, _node(store, level + bits * (level <= bits - WORD_BITS), low, high))


@kernel(_nrt=False)
def raise_block(store: np.ndarray, diagram: int, bits: int) -> int:
    """Rename the lowest block of variables as the next, which the diagram must not use."""
    return _raise(store, diagram, bits)


@_recursive
def _build(store: np.ndarray, keys: np.ndarray, start: Any, stop: int, bit: int, last: int) -> int:
    if start == stop or bit < last:
        return TRUE * (start < stop)
    if bit < WORD_BITS:
        word = 0
        for key in keys[start:stop]:
            word |= 1 << (key & 63)
        return _terminal(store, word)
    middle = lower_bound(keys, start, stop, (keys[start] >> bit | 1) << bit)
    low = _build(store, keys, start, middle, bit - 1, last)
    return _node(store, bit - WORD_BITS + 1, low, _build(store, keys, middle, stop, bit - 1, last))


@kernel(_nrt=False)
def build(store: np.ndarray, keys: np.ndarray, first: int, last: int) -> int:
    """The set of some sorted keys, whose bits from `first` down to `last` count."""
    return _build(store, keys, np.int64(0), len(keys), first, last)


@kernel(_nrt=False)
def cofactor(store: np.ndarray, diagram: int, start: int, code: int) -> int:
    """Give the top variables, from bit `start` up, the values of a code."""
    while diagram & 63 > start - WORD_BITS:
        bit = (diagram & 63) + WORD_BITS - 1
        diagram = _children(store, diagram, diagram & 63)[code >> bit - start & 1]
    return diagram


@_recursive
def _list(
    store: np.ndarray, diagram: int, bit: int, last: int, key: Any, keys: np.ndarray, count: Any
) -> int:
    if diagram == FALSE:
        return count
    if bit < last or bit < WORD_BITS:
        word = 1 if bit < last else store[diagram >> 6]
        while word:
            if count < len(keys):
                keys[count] = (key | lowest(word)) >> last
            word, count = without_lowest(word), count + 1
        return count
    low, high = _children(store, diagram, bit - WORD_BITS + 1)
    count = _list(store, low, bit - 1, last, key, keys, count)
    return _list(store, high, bit - 1, last, key | 1 << bit, keys, count)


@kernel(_nrt=False)
def list_keys(store: np.ndarray, diagram: int, first: int, last: int, keys: np.ndarray) -> int:
    """Undo `build`, but shift the keys down by `last`. Writes as many as fit, and gives their number."""
    return _list(store, diagram, first, last, np.int64(0), keys, np.int64(0))


@kernel(_nrt=False)
def index_nodes(store: np.ndarray, start: int) -> None:
    """Forget the memo, and fill the table with the nodes from `start` on."""
    for place in range(np.uint64(store[TABLE]), np.uint64(store[TABLE] + 2 * store[SLOTS])):
        store[place] = 0
    for node in range(start, store[TOP]):
        store[_find(store, store[node])] = node
