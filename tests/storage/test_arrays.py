import numpy as np
import pytest
from safetensors.numpy import load_file

from starlace.errors import DamagedFileError, InputError, NewerFormatError
from starlace.storage.arrays import read_arrays, write_arrays
from starlace.storage.atomic import replacing

ARRAYS = {
    "odd": np.arange(3, dtype=np.uint8),
    "fortran": np.asfortranarray(np.arange(6.0).reshape(2, 3)),
    "empty": np.zeros((0, 4), np.float32),
    "flags": np.array([True, False]),
}


@pytest.fixture
def path(tmp_path):
    write_arrays(tmp_path / "file", "index", 2, ARRAYS, {"name": "é"})
    return tmp_path / "file"


@pytest.mark.parametrize("mmap", [False, True])
def test_round_trip_is_aligned(path, mmap):
    stored = read_arrays(path, "index", 3, mmap=mmap)
    assert (stored.settings, stored.version) == ({"name": "é"}, 2)
    np.testing.assert_equal(stored.arrays, ARRAYS)
    assert all(array.ctypes.data % 64 == 0 for array in stored.arrays.values() if array.size)


def test_the_safetensors_library_reads_it(path):
    loaded = load_file(path)
    np.testing.assert_equal({name: loaded[name] for name in ARRAYS}, ARRAYS)


def test_every_changed_byte_and_every_cut_is_refused(path):
    whole = path.read_bytes()
    for at in range(len(whole)):
        for broken in whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]:
            path.write_bytes(broken)
            with pytest.raises(DamagedFileError):
                read_arrays(path, "index", 2)


def test_other_kinds_and_newer_versions_are_named(path):
    with pytest.raises(InputError, match="holds a Starlace index"):
        read_arrays(path, "detector", 2)
    with pytest.raises(NewerFormatError, match="Upgrade"):
        read_arrays(path, "index", 1)


def test_a_failed_write_leaves_the_old_file_and_no_litter(path):
    before = path.read_bytes()
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]
