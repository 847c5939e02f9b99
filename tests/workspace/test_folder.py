import gc
import json
import time

import pytest

from starlace.errors import DamagedFileError, InputError, NewerFormatError
from starlace.workspace.store.folder import Folder


def write(folder, text):
    with folder.writing() as generation:
        (generation / "data").write_text(text)


def generations(folder):
    return [(path / "data").read_text() for path in folder.versions()]


def test_a_reader_keeps_its_generation_through_rebuilds(tmp_path):
    folder = Folder(tmp_path / "new" / "workspace")
    write(folder, "first")
    reader = folder.pin()
    write(folder, "second")
    write(folder, "third")
    assert (reader.path / "data").read_text() == "first"
    assert (folder.pin().path / "data").read_text() == "third"
    assert generations(folder) == ["first", "third"]
    del reader
    gc.collect()
    write(folder, "fourth")
    assert generations(folder) == ["fourth"]


def test_numbers_grow_though_the_clock_is_set_back(tmp_path, monkeypatch):
    folder = Folder(tmp_path)
    write(folder, "first")
    first = folder.current()
    monkeypatch.setattr(time, "time_ns", lambda: 0)
    write(folder, "second")
    assert folder.current() == first + 1


def test_a_failed_write_leaves_the_old_generation_and_the_users_files(tmp_path):
    folder = Folder(tmp_path)
    write(folder, "first")
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(KeyError), folder.writing():
        raise KeyError
    assert (folder.pin().path / "data").read_text() == "first"
    assert generations(folder) == ["first"]
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["notes.txt", ".hidden", "labels.sqlite", "starlace.json"])
def test_a_foreign_folder_or_file_is_left_alone(tmp_path, name):
    (tmp_path / name).write_text('{"generation": 1}')
    for target in (tmp_path, tmp_path / name):
        with pytest.raises(InputError, match=r"not a workspace|not Starlace's"):
            write(Folder(target), "data")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, '{"generation": 1}')]


def test_a_newer_format_is_neither_read_nor_built_over(tmp_path):
    (tmp_path / "starlace.json").write_text(json.dumps({"workspace_format": 99}))
    for action in (Folder(tmp_path).pin, lambda: write(Folder(tmp_path), "data")):
        with pytest.raises(NewerFormatError, match="Upgrade"):
            action()
    assert len(list(tmp_path.iterdir())) == 1


def test_what_is_missing_is_named(tmp_path):
    folder = Folder(tmp_path / "workspace")
    with pytest.raises(InputError, match="no workspace at"):
        folder.pin()
    with folder.writing(), pytest.raises(InputError, match="has not finished"):
        folder.pin()
    (folder.versions()[0] / "readers.lock").unlink()
    with pytest.raises(DamagedFileError, match="labels are kept"):
        folder.pin()
