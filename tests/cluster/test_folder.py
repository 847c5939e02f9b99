import json
import shutil

import dask.array as da
import numpy as np
import pytest

from starlace import InputError, progress
from starlace.cluster import ShardedIndex
from starlace.cluster.building import default_shards
from starlace.cluster.clients import Capacity
from starlace.cluster.folder import MANIFEST
from starlace.errors import DamagedFileError, NewerFormatError
from tests.cluster.oracle import clumps
from tests.cluster.support import Listener, a_worker_dies, interrupted

ROWS, QUERIES = clumps(3000, 50)


def build(client, path, rows=ROWS, **options):
    return ShardedIndex.build(da.from_array(rows, (1000, -1)), path, client, **{"shards": 6, **options})


def contents(index):
    return [path.read_bytes() for path in [*index.shards, index.shards[0].with_name("routes.starlace")]]


def same(first, second):
    np.testing.assert_array_equal(first.search(QUERIES), second.search(QUERIES))
    np.testing.assert_array_equal(first.visits(QUERIES), second.visits(QUERIES))
    return [path.read_bytes() for path in first.shards] == [path.read_bytes() for path in second.shards]


def flip(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def test_a_worker_dies_in_a_build(client, tmp_path):
    with a_worker_dies(client, "starlace.neighbors.Index.save", tmp_path):
        index = build(client, tmp_path / "a")
    assert same(index, build(client, tmp_path / "b"))


@pytest.mark.parametrize("stage", ["Sorting rows into cells", "Building shards"])
def test_a_stopped_build_resumes(client, tmp_path, stage):
    with interrupted(client, stage, after=2):
        build(client, tmp_path / "a")
    with pytest.raises(InputError, match="has not finished"):
        ShardedIndex.open(tmp_path / "a", client)
    done = sorted(tmp_path.glob("a/*/shard-*.starlace" if stage == "Building shards" else "a/*/piece-*"))
    flip(done.pop())
    stamps, seen = [path.stat().st_mtime_ns for path in done], []
    listener = Listener("Building shards", 6, lambda: seen.extend(path.stat().st_mtime_ns for path in done))
    with progress.reporting(listener):
        index = build(client, tmp_path / "a")
    assert seen == stamps != []
    assert "Resuming" in listener.notices[0]
    assert same(index, build(client, tmp_path / "b"))
    assert {path.suffix for path in tmp_path.glob("a/*/*")} == {".starlace"}


@pytest.mark.parametrize(
    "change",
    [{"rows": np.r_[ROWS[:-1], ROWS[:1]]}, {"ids": np.arange(3000) + 1}, {"metric": "ip"}, {"shards": 5}],
)
def test_other_input_starts_again(client, tmp_path, change):
    with interrupted(client, "Building shards", after=3):
        build(client, tmp_path / "a")
    with progress.reporting(listener := Listener()):
        index = build(client, tmp_path / "a", **change)
    assert "Starting again" in listener.notices[0]
    assert same(index, build(client, tmp_path / "b", **change))
    assert len([*tmp_path.glob("a/build-*")]) == 1


def test_a_source_that_changes_during_the_build(client, tmp_path):
    np.save(source := tmp_path / "rows.npy", ROWS)
    listener = Listener("Reading rows", 1, lambda: np.save(source, ROWS[::-1]))
    with progress.reporting(listener), pytest.raises(InputError, match="changed during the build"):
        ShardedIndex.build(source, tmp_path / "a", client)


def test_a_rebuild_replaces_the_whole_or_nothing(client, tmp_path):
    old = build(client, tmp_path, preload=False)
    before = contents(old)
    (tmp_path / "notes.txt").write_text("mine")
    with interrupted(client, "Building shards", after=6):
        build(client, tmp_path, ROWS[:2000])
    assert contents(ShardedIndex.open(tmp_path, client)) == before
    build(client, tmp_path, ROWS[:2000])
    assert len(ShardedIndex.open(tmp_path, client)) == 2000
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert len([*tmp_path.glob("build-*")]) == 1
    with pytest.raises(DamagedFileError, match="open it again"):
        old.search(QUERIES)


def test_one_build_at_a_time(client, tmp_path):
    def second_build():
        with pytest.raises(InputError, match="Another build"):
            build(client, tmp_path, ROWS[:100])

    with progress.reporting(Listener("Building shards", 1, second_build)):
        assert len(build(client, tmp_path)) == len(ShardedIndex.open(tmp_path, client)) == 3000


@pytest.mark.parametrize("name", ["thesis.txt", MANIFEST, "build-1"])
def test_what_is_not_ours_is_left_alone(client, tmp_path, name):
    (tmp_path / name).write_text("mine")
    for target in (tmp_path, tmp_path / name):
        with pytest.raises(InputError, match="is not a sharded index"):
            build(client, target)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "mine")]


HARMS = {
    "missing": lambda path: path.unlink(),
    "altered": flip,
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-1]),
    "swapped": lambda path: shutil.copy(path.with_name("shard-00000.starlace"), path),
}


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("name", ["shard-00003.starlace", "routes.starlace"])
def test_a_harmed_file_is_named(client, built, tmp_path, harm, name):
    shutil.copytree(built[0], tmp_path, dirs_exist_ok=True)
    unloaded = ShardedIndex.open(tmp_path, client, preload=False)
    HARMS[harm](unloaded.shards[0].with_name(name))
    with pytest.raises(InputError, match=name):
        ShardedIndex.open(tmp_path, client)
    if name.startswith("shard"):
        with pytest.raises(DamagedFileError, match=name):
            unloaded.search(built[2])


def test_the_manifest_is_checked(client, built, tmp_path):
    with pytest.raises(InputError, match="no sharded index"):
        ShardedIndex.open(tmp_path, client)
    shutil.copytree(built[0], tmp_path, dirs_exist_ok=True)
    fields = json.loads((tmp_path / MANIFEST).read_text())
    (tmp_path / MANIFEST).write_text(json.dumps(fields | {"sharded_index_format": 3}))
    for attempt in (lambda: ShardedIndex.open(tmp_path, client), lambda: build(client, tmp_path)):
        with pytest.raises(NewerFormatError):
            attempt()
    for text in (
        "[]",
        json.dumps(fields | {"build": ".."}),
        json.dumps(fields | {"shards": fields["shards"][1:]}),
        "",
    ):
        (tmp_path / MANIFEST).write_text(text)
        with pytest.raises(DamagedFileError, match=MANIFEST):
            ShardedIndex.open(tmp_path, client)
    assert len(build(client, tmp_path)) == 3000


def test_default_shards_suit_the_memory():
    assert default_shards(1000, 128, Capacity(8, 1 << 32)) == 1
    assert default_shards(1_000_000, 128, Capacity(2, None)) == 16
    assert 10**8 * 512 / default_shards(10**8, 128, Capacity(2, 1 << 32)) < (1 << 32) / 12
