"""Makes Ctrl-C end the process within a second.

Python raises KeyboardInterrupt only between bytecodes, so a long call into LLVM, BLAS or Polars delays it,
and a callback from one can swallow it. A thread therefore hears the signal too, and ends the process if the
main thread has not. Whatever Starlace stores is safe against a stop at any point.
"""

import os
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from typing import NoReturn

STATUS = 130
_GRACE = 0.5  # seconds for the main thread to unwind
_SHOW_CURSOR = b"\x1b[?25h\n"


def watch() -> None:
    """Start the watching thread. Call this from the main thread."""
    hearing, telling = socket.socketpair()
    telling.setblocking(False)
    signal.set_wakeup_fd(telling.fileno(), warn_on_full_buffer=False)
    threading.Thread(target=_wait, args=(hearing, telling), daemon=True).start()


def leave() -> NoReturn:
    """End the process now, without waiting for threads that are still inside a library."""
    with suppress(OSError, ValueError):
        if sys.stderr.isatty():
            os.write(sys.stderr.fileno(), _SHOW_CURSOR)
    os._exit(STATUS)


def _wait(hearing: socket.socket, telling: socket.socket) -> None:
    with hearing, telling:
        while signal.SIGINT not in hearing.recv(64):
            pass
        time.sleep(_GRACE)
        leave()
