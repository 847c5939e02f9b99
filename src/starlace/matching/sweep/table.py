"""A hash table that adds up signed counts of 128 bits, under keys of 126."""

from typing import Any, NamedTuple

import numpy as np

from starlace.kernels.bits import wide_multiply_add, wrapping_multiply
from starlace.kernels.jit import step
from starlace.kernels.lanes import prefetch
from starlace.matching.records import record

KEY_BITS = 126
MAX_ENTRIES = 1 << 22
BATCH = 128

# A key is a list of classes, of so many bits each. Its first is lowest in `low`, and it ends at a 0.
ENTRY = record("low high count carried")
# `mask` is one less than the slots in use. `waiting` entries are in the batch. `read` counts those of the
# previous table that are done.
HEAD = record("size mask waiting read full")
_TAG = 0xFF << 23  # some bits of the hash, above the entry's number


class Table(NamedTuple):
    head: np.ndarray  # one record
    entries: np.ndarray  # in order of arrival, so that like ones lie together
    slots: np.ndarray
    batch: np.ndarray
    hashes: np.ndarray  # of the batch


def new_table(room: int) -> Table:
    """`room` is the most that are put between calls of `settle`. Memory costs nothing until it is touched."""
    batch = BATCH + room
    return Table(
        np.zeros(1, HEAD),
        np.empty(MAX_ENTRIES + batch, ENTRY),
        np.empty(4 * (MAX_ENTRIES + batch), np.int32),
        np.empty(batch, ENTRY),
        np.empty(batch, np.int64),
    )


@step
def prepend(key: tuple[int, int], item: int, bits: int) -> tuple[int, int]:
    return (key[0] << bits | item) & 0x7FFFFFFFFFFFFFFF, key[1] << bits | key[0] >> 63 - bits


@step
def split(key: tuple[int, int], bits: int) -> tuple[int, tuple[int, int]]:
    """The first item, and the others."""
    mask = ~(-1 << bits)
    return key[0] & mask, (key[0] >> bits | (key[1] & mask) << 63 - bits, key[1] >> bits)


@step
def put(table: Table, key: tuple[int, int], source: Any, factor: int, wanted: bool) -> None:
    """Add a multiple of an entry's count under a key, if it is `wanted`, which spares the caller a branch."""
    head = table.head[0]
    entry = table.batch[np.uint64(head.waiting)]
    entry.low, entry.high = key
    entry.count, entry.carried = wide_multiply_add((source.count, source.carried), factor, (0, 0))
    head.waiting += wanted


@step
def _hash(entry: Any) -> int:
    mixed = entry.low ^ wrapping_multiply(entry.high, 0x1C69B3F74AC4AE35)[0]
    mixed = wrapping_multiply(mixed ^ mixed >> 31, 0x3C79AC492BA7B653)[0]
    return wrapping_multiply(mixed ^ mixed >> 32, 0x1C69B3F74AC4AE35)[0]


@step(forceinline=False)
def settle(table: Table) -> None:
    """Move the batch into the table, in passes that let its cache misses overlap."""
    head, entries, slots, hashes = table.head[0], table.entries, table.slots, table.hashes
    waiting, head.waiting = np.uint64(head.waiting), 0
    head.full |= head.size > len(entries) - len(hashes)
    if head.full:
        return
    if 2 * (head.size + np.int64(waiting)) > head.mask:
        _grow(table, head.size + np.int64(waiting))
    mask, size = head.mask, head.size
    for i in range(waiting):
        hashes[i] = _hash(table.batch[i])
        prefetch(slots, hashes[i] >> 32 & mask)
    for i in range(waiting):
        prefetch(entries, (slots[np.uint64(hashes[i] >> 32 & mask)] & ~_TAG) - 1)
    for i in range(waiting):
        new, slot, tag = table.batch[i], hashes[i] >> 32 & mask, hashes[i] & _TAG
        while slots[np.uint64(slot)]:
            held = slots[np.uint64(slot)]
            old = entries[np.uint64((held & ~_TAG) - 1)]
            if held & _TAG == tag and old.low == new.low and old.high == new.high:
                old.count, old.carried = wide_multiply_add(
                    (new.count, new.carried), 1, (old.count, old.carried)
                )
                break
            slot = slot + 1 & mask
        else:
            entries[np.uint64(size)] = new
            size += 1
            slots[np.uint64(slot)] = tag | size
    head.size = size


@step
def _grow(table: Table, size: int) -> None:
    head, slots = table.head[0], table.slots
    mask = head.mask
    while mask < 6 * size and 2 * mask + 2 <= len(slots):
        mask = 2 * mask + 1
    head.mask = mask
    for slot in range(np.uint64(mask + 1)):
        slots[slot] = 0
    for i in range(head.size):
        prefetch(slots, _hash(table.entries[min(i + 16, head.size - 1)]) >> 32 & mask)
        code = _hash(table.entries[i])
        slot = code >> 32 & mask
        while slots[np.uint64(slot)]:
            slot = slot + 1 & mask
        slots[np.uint64(slot)] = code & _TAG | i + 1
