"""The one JIT decorator.

`@kernel` is for functions that Python calls: they release the GIL and are cached on disk.
`@step` is for functions that only kernels call: they are cached as part of their caller.
"""

from collections.abc import Callable
from typing import Any, TypeVar, overload

import numba

from starlace.kernels.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough for LLVM to vectorise float sums. Full fastmath would also assume that nothing is NaN or infinite.
_REORDER = {"reassoc", "contract", "nsz", "arcp"}


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(*, reorder: bool = False, **options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, *, reorder: bool = False, **options: Any) -> Any:
    """Compile a top-level function on first call. `reorder` lets float arithmetic be regrouped."""

    def decorate(function: Any) -> Any:
        compiled = _compile(function, reorder, nogil=True, **options)
        compiled._cache = KernelCache(function)
        return compiled

    return decorate if function is None else decorate(function)


@overload
def step(function: Function, /) -> Function: ...
@overload
def step(*, reorder: bool = False, **options: Any) -> Callable[[Function], Function]: ...
def step(function: Any = None, /, *, reorder: bool = False, **options: Any) -> Any:
    """Compile a helper of kernels, which LLVM inlines. Python cannot call it, which saves compile time."""

    def decorate(function: Any) -> Any:
        return _compile(function, reorder, **{"forceinline": True, "no_cpython_wrapper": True, **options})

    return decorate if function is None else decorate(function)


def _compile(function: Any, reorder: bool, **options: Any) -> Any:
    fastmath = _REORDER if reorder else False
    return numba.njit(fastmath=fastmath, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
