"""How long work tells its caller what it is doing. Without a reporter, only warnings are heard."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

Advance = Callable[[int], None]


class Reporter:
    """Receives tasks and notices, from any thread. This base class drops all but warnings."""

    def task(self, label: str, total: int | None) -> AbstractContextManager[Advance]:
        """Span one piece of work, giving a function to call with each amount done."""
        return nullcontext(lambda amount: None)

    def notice(self, text: str) -> None:
        """Take one line for the user."""

    def warn(self, text: str) -> None:
        """Take one line that the user must not miss, such as input that was left out."""
        warnings.warn(text, stacklevel=4)

    def compiling(self, name: str) -> None:
        """Hear that the named kernel was not in the cache and is being compiled."""


_reporter = Reporter()


@contextmanager
def reporting(reporter: Reporter) -> Iterator[None]:
    """Send the whole process's progress to `reporter` inside the block."""
    global _reporter
    previous, _reporter = _reporter, reporter
    try:
        yield
    finally:
        _reporter = previous


def current() -> Reporter:
    return _reporter


def task(label: str | None, total: int | None = None) -> AbstractContextManager[Advance]:
    """Report a piece of work: `with task("Linking rows", n) as advance`. Without a label, report nothing."""
    return Reporter().task("", total) if label is None else _reporter.task(label, total)


def notice(text: str) -> None:
    _reporter.notice(text)


def warn(text: str) -> None:
    _reporter.warn(text)


def compiling(name: str) -> None:
    _reporter.compiling(name)
