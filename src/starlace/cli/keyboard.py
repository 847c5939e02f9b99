"""Answers from a terminal, one key at a time, or from a pipe, one line at a time."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_END_OF_INPUT = "\x04"


class Keyboard:
    def __init__(self) -> None:
        self.is_terminal = sys.stdin.isatty()

    def answer(self) -> str | None:
        """The next key or line, which is empty for Enter. None means that there are no more."""
        if not self.is_terminal:
            return self.line()
        key = _read_key()
        return None if key in ("", _END_OF_INPUT) else key.strip("\r\n")

    def line(self) -> str | None:
        line = sys.stdin.readline()
        return line.lstrip("\ufeff").strip() if line else None


if sys.platform == "win32":
    import msvcrt

    def _read_key() -> str:
        key = msvcrt.getwch()
        if key == "\x03":
            raise KeyboardInterrupt
        return key + msvcrt.getwch() if key in "\x00\xe0" else key

else:
    import termios
    import tty

    def _read_key() -> str:
        """One key. An arrow key or a paste comes as one longer text, so no part passes for an answer."""
        with _unbuffered(sys.stdin.fileno()) as terminal:
            return os.read(terminal, 4096).decode(errors="replace")

    @contextmanager
    def _unbuffered(terminal: int) -> Iterator[int]:
        saved = termios.tcgetattr(terminal)
        try:
            tty.setcbreak(terminal, termios.TCSANOW)
            yield terminal
        finally:
            termios.tcsetattr(terminal, termios.TCSANOW, saved)
