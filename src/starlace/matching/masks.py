"""Sets of pattern nodes as bit masks, outside kernels."""

from collections.abc import Iterable, Iterator

MAX_NODES = 64


def mask_of(nodes: Iterable[int]) -> int:
    mask = 0
    for node in nodes:
        mask |= 1 << node
    return mask


def members(mask: int) -> Iterator[int]:
    while mask:
        yield (mask & -mask).bit_length() - 1
        mask &= mask - 1


def signed(mask: int) -> int:
    """The int64 that has the bits of a mask."""
    return mask - (mask >> 63 << 64)


def merged(masks: Iterable[int]) -> list[int]:
    """Join masks that overlap, until none do."""
    groups: list[int] = []
    for mask in masks:
        touching = sum(group for group in groups if group & mask)
        groups = [*(group for group in groups if not group & mask), mask | touching]
    return groups
