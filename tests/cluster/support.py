"""Ways to stop work at a point that is certain to be in the middle of it."""

import os
import pkgutil
import signal
import time
from contextlib import contextmanager, suppress

import pytest

from starlace import progress

WORKERS = 2


def settle(client):
    """Wait until every worker is there, and has finished the tasks that were cancelled."""
    client.wait_for_workers(WORKERS, timeout=600)
    while any(client.run(_busy).values()):
        time.sleep(0.01)


def _busy(dask_worker):
    return dask_worker.state.executing_count + len(dask_worker.state.ready)


@contextmanager
def a_worker_dies(client, inside, folder):
    """The first worker to make its second call of the method `inside` kills itself there."""
    mark = folder / "died"
    before = set(client.run(_arm, inside, mark).values())
    yield
    assert int(mark.read_text()) in before
    settle(client)
    assert len(set(client.run(os.getpid).values()) - before) == 1


def _arm(inside, mark):
    home, _, name = inside.rpartition(".")
    owner = pkgutil.resolve_name(home)
    method, calls = getattr(owner, name), []

    def deadly(*arguments, **options):
        calls.append(None)
        if len(calls) == 2:
            setattr(owner, name, method)
            with suppress(FileExistsError):
                with mark.open("x") as file:
                    file.write(str(os.getpid()))
                os.kill(os.getpid(), signal.SIGKILL)
        return method(*arguments, **options)

    setattr(owner, name, deadly)
    return os.getpid()


class Listener(progress.Reporter):
    """Keeps notices, and calls `action` when the task with this label has got `after` steps done."""

    def __init__(self, label=None, after=1, action=None):
        self.notices, self._label, self._left, self._action = [], label, after, action

    def notice(self, text):
        self.notices.append(text)

    @contextmanager
    def task(self, label, total):
        def advance(amount):
            if label == self._label:
                self._left -= 1
                if not self._left:
                    self._action()

        if label == self._label and not self._left:
            self._action()
        yield advance


@contextmanager
def interrupted(client, label, after):
    """Ctrl-C, as `Listener` times it. After no steps, it comes once the workers have started."""

    def interrupt():
        while not after and not all(client.run(_busy).values()):
            time.sleep(0.01)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), progress.reporting(Listener(label, after, interrupt)):
        yield
    settle(client)
