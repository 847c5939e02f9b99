import fcntl
import os
import sys
from pathlib import Path

import pytest

from starlace.errors import InputError
from starlace.storage import atomic


def write(path, data=b"new"):
    with atomic.replacing(path) as file:
        file.write(data)


@pytest.mark.parametrize("url", ["s3://bucket/x", "GS://b/x", "file:///x", "simplecache::s3://b/x"])
def test_a_url_is_no_local_path(url):
    for path in (url, Path(url)):
        with pytest.raises(InputError, match="is a URL"):
            atomic.local_path(path)


@pytest.mark.parametrize("name", ["C:/data/x", "C:\\data\\x", "run-12:30.csv", "./s3:/x", "/data/s3://x"])
def test_other_names_with_a_colon_are_local(name):
    assert atomic.local_path(name) == Path(name)


def test_macos_flushes_the_drive_for_the_file_and_its_folder(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda descriptor, command: calls.append(command))
    write(tmp_path / "file")
    assert calls == [51, 51]


def test_windows_waits_for_a_reader_and_names_one_that_stays(tmp_path, monkeypatch):
    refusals = [1, 2]

    def replace(source, target):
        if refusals and refusals.pop():
            raise PermissionError(13, "Access is denied")
        os.replace(source, target)  # noqa: PTH105

    monkeypatch.setattr(atomic, "CAN_REPLACE_OPEN", False)
    monkeypatch.setattr(atomic, "_RETRIES", (0, 0, 0))
    monkeypatch.setattr(Path, "replace", replace)
    write(tmp_path / "file", b"first")
    refusals += [1] * 4
    with pytest.raises(PermissionError, match="Close what has it open"):
        write(tmp_path / "file")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"first"]
