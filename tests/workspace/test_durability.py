"""Whatever stops a writer, the workspace opens in its old or new state, with every acknowledged label."""

import errno
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from starlace import InputError, Workspace
from tests.workspace.data import animals, chases, given, kind_of

resource = pytest.importorskip("resource", reason="needs POSIX signals and limits")

# Each number that this prints acknowledges one finished piece of work.
WRITER = """
import sys
from starlace import Workspace
from tests.workspace.data import animals

path, work, first, rounds = sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4])
workspace = Workspace.open(path)
print("ready", flush=True)
sys.stdin.readline()
for number in range(first, first + rounds):
    if work == "build":
        Workspace.create(path, animals(number + 1), id="name")
    elif work == "append":
        workspace.append(animals(1, first=number))
    else:
        workspace.teach(f"r{number % 150:03}", number)
    print(number, flush=True)
"""


@contextmanager
def writer(workspace, work, first, rounds=100_000):
    command = [sys.executable, "-c", WRITER, workspace.path, work, str(first), str(rounds)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], **pipes) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield process
        finally:
            process.kill()


def check_whole(path, labels):
    workspace = Workspace.open(path)
    frame = workspace.frame()
    assert given(workspace) == labels
    assert frame["predicted_label"].null_count() == frame["anomaly_score"].null_count() == 0
    assert workspace.similar(frame["name"][-1], 10_000).height == frame.height - 1
    assert workspace.anomalies(1).height == 1
    return frame.height


def killed_at_random(process, rng):
    """Kill a writer in the course of its work, and return the numbers that it acknowledged."""
    process.stdin.close()
    lines = [process.stdout.readline()]
    started = time.monotonic()
    lines.append(process.stdout.readline())
    time.sleep(rng.uniform(0, 2) * min(time.monotonic() - started, 0.5))
    process.kill()
    assert process.wait() == -signal.SIGKILL
    return [int(line) for line in [*lines, *process.stdout] if line.endswith("\n")]


@pytest.mark.parametrize("work", ["build", "append"])
def test_killing_a_build_or_an_append(plain, work):
    plain.teach("r000", "cat")
    rng, size = random.Random(0), 150
    for _ in range(3):
        with writer(plain, work, size) as process:
            done = killed_at_random(process, rng)[-1] + 1
        size = check_whole(plain.path, {"r000": "cat"})
        assert size in (done, done + 1)


def test_killing_the_labelling(plain):
    rng, acknowledged = random.Random(0), []
    for attempt in range(5):
        with writer(plain, "label", 100_000 * attempt) as process:
            acknowledged += killed_at_random(process, rng)
        stored = {int(label) for label in Workspace.open(plain.path).history()["label"]}
        assert stored >= set(acknowledged)
        assert len(stored) <= len(acknowledged) + attempt + 1


@pytest.mark.parametrize("work", ["first build", "build", "append"])
def test_a_stop_at_every_step_of_writing(linked, tmp_path, monkeypatch, work):
    """A copy of the folder taken at a system call is what a kill at that call would leave."""
    linked.teach("r000", "cat")
    path, images = (tmp_path / "new" if work == "first build" else linked.path), []

    def copying(call):
        def wrapped(*arguments, **options):
            if path.exists():
                images.append(shutil.copytree(path, tmp_path / f"image-{len(images)}"))
            return call(*arguments, **options)

        return wrapped

    with monkeypatch.context() as patch:
        for name in ("replace", "unlink", "rmdir"):
            patch.setattr(os, name, copying(getattr(os, name)))
        if work == "append":
            linked.append(animals(10, first=150), chases(160, 30))
        else:
            Workspace.create(path, animals(160), chases(160), "name")
    if work == "first build":
        for image in images[:4]:
            with pytest.raises(InputError, match=r"no workspace|has not finished"):
                Workspace.open(image)
            assert len(Workspace.create(image, animals())) == 150
    else:
        sizes = [check_whole(image, {"r000": "cat"}) for image in images]
        assert sizes == sorted(sizes) and set(sizes) == {150, 160}


@contextmanager
def room_for(size):
    """No file may grow past `size` bytes, as on a full disk."""
    soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft, hard))


@pytest.mark.parametrize("size", [0, 3_000, 9_000])
def test_a_full_disk_loses_nothing(linked, tmp_path, size):
    linked.teach("r000", "cat")
    (tmp_path / "export.csv").write_text("earlier")
    for action in (
        lambda: Workspace.create(linked.path, animals(160), id="name"),
        lambda: linked.append(animals(10, first=150), chases(160, 30)),
        lambda: linked.teach([f"r{row:03}" for row in range(150)], "x" * 99),
        lambda: linked.export(tmp_path / "export.csv"),
        lambda: linked.export(tmp_path / "export.parquet"),
    ):
        with pytest.raises(OSError), room_for(size):
            action()
    with room_for(size):
        assert check_whole(linked.path, {"r000": "cat"}) == 150
    assert (tmp_path / "export.csv").read_text() == "earlier"
    assert len(list(linked.path.glob("generation-*"))) == 1


def test_a_disk_that_fills_at_any_file_loses_nothing(linked, monkeypatch):
    linked.teach("r000", "cat")
    sync, sizes = os.fsync, []
    while 151 not in sizes:
        room = iter(range(len(sizes)))

        def filling(descriptor, room=room):
            if next(room, None) is None:
                raise OSError(errno.ENOSPC, "No space left on device")
            sync(descriptor)

        with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
            patch.setattr(os, "fsync", filling)
            linked.append(animals(1, first=150), chases(151, 5))
        sizes.append(check_whole(linked.path, {"r000": "cat"}))
    assert set(sizes[:-1]) == {150}


def test_writers_at_once_all_keep_their_work(plain):
    with (
        writer(plain, "append", 200, 6) as one,
        writer(plain, "append", 300, 6) as other,
        writer(plain, "label", 0, 60) as labeller,
    ):
        processes, mine = [one, other, labeller], {}
        for process in processes:
            process.stdin.close()
        for row in range(60, 120):
            id = f"r{row:03}"
            plain.teach(id, mine.setdefault(id, kind_of(id)))
            assert plain.similar(id).height == 10
        assert [process.wait() for process in processes] == [0, 0, 0]
    assert check_whole(plain.path, mine | {f"r{row:03}": str(row) for row in range(60)}) == 162
