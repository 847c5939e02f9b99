"""An open workspace whose folder is deleted or replaced, and paths that are no folder at all."""

import shutil

import numpy as np
import pytest

from starlace import Index, InputError, Workspace
from starlace.cluster import ShardedIndex
from starlace.tables import write_table
from tests.workspace.data import animals, chases


def test_a_workspace_that_is_deleted_and_built_again_is_a_new_one(tmp_path):
    path = tmp_path / "w"
    old = Workspace.create(path, animals(120), chases(120, 30), id="name")
    old.teach("r000", "cat")
    before = old.version
    shutil.rmtree(path)
    with pytest.raises(InputError, match="no workspace"):
        old.frame()
    new = Workspace.create(path, animals(130).reverse(), chases(130, 60), id="name")
    new.teach("r001", "dog")
    new.teach("r002", "cat")
    assert old.version == new.version and old.version[0] > before[0]
    assert old.links().equals(new.links()) and old.frame().equals(new.frame())
    assert old.undo() == ["r002"]  # its own first step went with the old labels


def test_a_backup_that_is_put_back_is_read_afresh(plain, tmp_path):
    backup = shutil.copytree(plain.path, tmp_path / "backup")
    plain.teach("r000", "cat")
    assert plain.labels().height == 1
    shutil.rmtree(plain.path)
    backup.rename(plain.path)
    assert plain.labels().is_empty()


def test_no_writer_turns_a_url_into_a_folder(plain, tmp_path, monkeypatch):
    (here := tmp_path / "here").mkdir()
    monkeypatch.chdir(here)
    vectors = np.eye(4, dtype=np.float32)
    for write in (
        lambda url: Workspace.create(url, animals(20)),
        lambda url: write_table(animals(20), url),
        plain.export,
        Index.build(vectors).save,
        lambda url: ShardedIndex.open(url, None),
    ):
        with pytest.raises(InputError, match="is a URL"):
            write("s3://bucket/out.csv")
    assert not list(here.iterdir())
