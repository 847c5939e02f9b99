"""Runs GIL-free work in chunks on threads.

Chunks are fixed by the caller, so results do not depend on the thread count. Threads live for one call, so
nothing breaks across `fork`. The calling thread works too, and sees Ctrl-C between its chunks.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from numbers import Integral
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from starlace import progress
from starlace.errors import InputError

Result = TypeVar("Result")


def thread_count(threads: int | None) -> int:
    """The number of threads to use; `None` means every core that this process may run on."""
    if threads is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not isinstance(threads, Integral) or threads < 1:
        raise InputError(f"threads must be a whole number from 1 up, or None for all cores; got {threads!r}.")
    return int(threads)


def run_chunks(
    work: Callable[[int, int], Result],
    total: int,
    chunk: int,
    threads: int | None = None,
    label: str | None = None,
) -> list[Result]:
    """Call `work(start, stop)` over `range(total)` and return the results in order.

    A chunk should take well under a second. With a `label`, progress is reported under it.
    """
    starts = range(0, total, chunk)
    results: list[Any] = [None] * len(starts)
    waiting = enumerate(starts)
    turn = threading.Lock()
    failures: list[BaseException] = []

    def drain(advance: progress.Advance) -> None:
        try:
            while not failures:
                with turn:
                    slot, start = next(waiting, (-1, 0))
                if slot < 0:
                    return
                stop = min(start + chunk, total)
                results[slot] = work(start, stop)
                advance(stop - start)
        except BaseException as failure:
            failures.append(failure)

    with progress.task(label, total) as advance:
        extra = min(thread_count(threads), len(starts)) - 1
        workers = [threading.Thread(target=drain, args=(advance,), daemon=True) for _ in range(extra)]
        for worker in workers:
            worker.start()
        drain(advance)
        for worker in workers:
            worker.join()
    if failures:
        raise failures[0]
    return results


_blas_lock = threading.Lock()
_blas_limits: list[Any] = []
_blas_users = 0


@contextmanager
def single_blas() -> Iterator[None]:
    """Hold BLAS to one thread, so that its sums do not depend on the core count.

    The limit is process-wide, so it is lifted only when the last thread inside such a block leaves.
    """
    global _blas_users
    with _blas_lock:
        _blas_users += 1
        _blas_limits.append(_blas(len(sys.modules)).limit(limits=1))
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            while not _blas_users and _blas_limits:
                _blas_limits.pop().restore_original_limits()


@lru_cache(maxsize=1)
def _blas(imported_modules: int) -> ThreadpoolController:
    """Finding the BLAS libraries takes milliseconds, so look again only after an import."""
    return ThreadpoolController().select(user_api="blas")
