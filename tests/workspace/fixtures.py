"""Workspaces that are built once, and copied for each test."""

import shutil

import pytest

from starlace import Workspace
from tests.workspace.data import animals, chases


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    Workspace.create(folder / "plain", animals(), id="name")
    Workspace.create(folder / "linked", animals(), chases(), id="name")
    return folder


@pytest.fixture
def plain(built, tmp_path):
    return Workspace.open(shutil.copytree(built / "plain", tmp_path / "plain"))


@pytest.fixture
def linked(built, tmp_path):
    return Workspace.open(shutil.copytree(built / "linked", tmp_path / "linked"))
