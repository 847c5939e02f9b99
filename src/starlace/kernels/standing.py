"""Calling a kernel again and again with the same large argument, which is then unpacked only once.

Numba spends about a tenth of a microsecond on each array that it is passed, and more on checking its type.
"""

from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic

_MEMORY_WORDS = 512
_entry_points: dict[Any, Any] = {}


class Standing:
    """Calls `kernel(given, memory, *arguments)`, in which `remembered(given, memory)` is `(settings, work)`.

    One thread may use it at a time. Types are looked at only in a kernel's first call, so they must not vary.
    """

    __slots__ = ("_entry", "_kernel", "_memory", "settings", "work")

    def __init__(self, kernel: Any, work: Any) -> None:
        self._kernel, self._memory = kernel, np.empty(_MEMORY_WORDS, np.int64)
        self._entry: Any = _entry_points.get(kernel)
        self.settings: Any = None  # holding these keeps alive the arrays that the memory points to
        self.work = work

    def call(self, settings: Any, *arguments: Any) -> Any:
        if settings is self.settings:
            return self._entry(None, self._memory, *arguments)
        given, self.settings = (settings, self.work), None
        if self._entry is None:
            signature = types.Optional(numba.typeof(given)), *map(numba.typeof, (self._memory, *arguments))
            self._entry = _entry_points[self._kernel] = self._kernel.compile(signature)
        result = self._entry(given, self._memory, *arguments)
        self.settings = settings
        return result


@intrinsic
def remembered(typing: Any, given: Any, memory: Any) -> Any:
    """`given`, which is also copied to `memory`, or where it is `None`, the last one that was."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        optional = context.make_helper(builder, given, values[0])
        if context.get_abi_sizeof(optional.data.type) > 8 * _MEMORY_WORDS:
            raise TypeError(f"{given} is too large to remember.")
        words = context.make_array(memory)(context, builder, values[1])
        place = builder.bitcast(words.data, optional.data.type.as_pointer())
        with builder.if_then(optional.valid):
            builder.store(optional.data, place)
        return builder.load(place)

    return given.type(given, memory), generate
