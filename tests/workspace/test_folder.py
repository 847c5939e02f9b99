import gc
import json

import pytest

from starlace.errors import DamagedFileError, InputError, NewerFormatError
from starlace.workspace.store.folder import Folder


def write(folder, text):
    with folder.writing() as generation:
        (generation / "data").write_text(text)


def generations(folder):
    return sorted(path.name for path in folder.path.glob("generation-*"))


def test_a_reader_keeps_its_generation_through_rebuilds(tmp_path):
    folder = Folder(tmp_path / "new" / "workspace")
    write(folder, "first")
    reader = folder.pin()
    write(folder, "second")
    write(folder, "third")
    assert (reader.path / "data").read_text() == "first"
    assert (folder.pin().path / "data").read_text() == "third"
    assert generations(folder) == ["generation-1", "generation-3"]
    del reader
    gc.collect()
    write(folder, "fourth")
    assert generations(folder) == ["generation-4"]


def test_a_failed_write_leaves_the_old_generation_and_the_users_files(tmp_path):
    folder = Folder(tmp_path)
    write(folder, "first")
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(KeyError), folder.writing():
        raise KeyError
    assert (folder.pin().path / "data").read_text() == "first"
    assert generations(folder) == ["generation-1"]
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["notes.txt", ".hidden", "labels.sqlite", "starlace.json"])
def test_a_foreign_folder_or_file_is_left_alone(tmp_path, name):
    (tmp_path / name).write_text('{"generation": 1}')
    for target in (tmp_path, tmp_path / name):
        with pytest.raises(InputError, match=r"not a workspace|not Starlace's"):
            write(Folder(target), "data")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, '{"generation": 1}')]


def test_a_newer_format_is_neither_read_nor_built_over(tmp_path):
    (tmp_path / "starlace.json").write_text(json.dumps({"workspace_format": 2}))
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
    (folder.path / "generation-1" / "readers.lock").unlink()
    with pytest.raises(DamagedFileError, match="labels are kept"):
        folder.pin()
