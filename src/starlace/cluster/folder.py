"""The folder of a sharded index. docs/internals/cluster.md describes its format.

Each build fills a subfolder of its own, and then names it in the manifest in one atomic step. So a reader
sees the whole of the old index or the whole of the new one.
"""

import json
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xxhash

from starlace import progress
from starlace.cluster.regions import Cells
from starlace.cluster.routes import Routes
from starlace.errors import DamagedFileError, InputError, NewerFormatError
from starlace.storage.arrays import read_arrays, write_arrays
from starlace.storage.folders import FolderFormat, VersionedFolder, remove_version

FORMAT = 2
MANIFEST = "starlace-shards.json"
_ROUTES = "routes.starlace"
_BUILD = re.compile(r"build-[0-9a-f]{16}-[0-9a-f]{8}")  # the fingerprint of the input, and a random part
_FOLDER = FolderFormat("sharded index", FORMAT, MANIFEST, "starlace-shards.lock", _BUILD)
_HEAD = 64  # bytes at the start of an array file, which hold its checksum


class ShardFile(NamedTuple):
    name: str
    region: int
    rows: int
    size: int
    head: str  # a hash of its first bytes, which tells it from any other index file


class Manifest(NamedTuple):
    folder: Path  # the build's subfolder
    text_ids: bool
    shards: list[ShardFile]
    routes: Routes


def head_of(path: Path) -> str:
    with path.open("rb") as file:
        return xxhash.xxh3_64_hexdigest(file.read(_HEAD))


def check_file(folder: Path, file: ShardFile) -> None:
    """See that a shard is there, and is the one that the manifest lists. Loading it checks the rest."""
    path = folder / file.name
    try:
        same = path.stat().st_size == file.size and head_of(path) == file.head
    except FileNotFoundError:
        raise DamagedFileError(
            f"The shard {path} is missing. Restore it, and see that every worker has it at this path. "
            "If the index has been built again, open it again."
        ) from None
    if not same:
        raise DamagedFileError(
            f"The shard {path} is damaged or replaced. Restore it or build the index again."
        )


def read_manifest(path: Path) -> Manifest:
    fields = _fields(path)
    folder = path / fields["build"]
    try:
        arrays, settings, version = read_arrays(folder / _ROUTES, "routes", FORMAT)
    except FileNotFoundError:
        raise DamagedFileError(
            f"{folder / _ROUTES} is missing. Restore it or build the index again."
        ) from None
    if settings["manifest"] != _digest(fields):
        raise _damaged(path)
    shards = [ShardFile(**shard) for shard in fields["shards"]]
    cells = Cells(*(arrays[name] for name in Cells._fields))
    near, far = (arrays[name][None] if version == 1 else arrays[name] for name in ("near", "far"))
    routes = Routes(cells, fields["metric"], arrays["sizes"], near, far, settings["stride"])
    return Manifest(folder, fields["ids"] == "text", shards, routes)


def publish(manifest: Manifest) -> None:
    """Make a finished build the current one, and remove the others."""
    store, routes = VersionedFolder(manifest.folder.parent, _FOLDER), manifest.routes
    fields = {
        _FOLDER.field: FORMAT,
        "build": manifest.folder.name,
        "metric": routes.metric,
        "dimensions": routes.cells.centroids.shape[1],
        "ids": "text" if manifest.text_ids else "integer",
        "shards": [shard._asdict() for shard in manifest.shards],
    }
    arrays: dict[str, np.ndarray] = routes.cells._asdict()
    arrays |= {"sizes": routes.sizes, "near": routes.near, "far": routes.far}
    settings = {"stride": routes.stride, "manifest": _digest(fields)}
    write_arrays(manifest.folder / _ROUTES, "routes", FORMAT, arrays, settings)
    store.publish(fields)
    kept = {_ROUTES, *(shard.name for shard in manifest.shards)}
    for leftover in manifest.folder.iterdir():
        if leftover.name not in kept:
            leftover.unlink(missing_ok=True)
    store.sweep(manifest.folder)


def check_target(path: Path) -> None:
    """Refuse to build anywhere but in a sharded index, an unfinished one, an empty folder or a new one."""
    if not (_current(path) or _builds(path)):
        VersionedFolder(path, _FOLDER).check_unused()


@contextmanager
def building(path: Path, fingerprint: str) -> Iterator[Path]:
    """As the only writer, give the subfolder of an unfinished build of the same input, or else a new one."""
    check_target(path)
    with VersionedFolder(path, _FOLDER).sole_writer(wait=False):
        current, folder = _current(path), path / f"build-{fingerprint}-{uuid.uuid4().hex[:8]}"
        for build in _builds(path):
            if build.name == current or (current is None and (build / _ROUTES).exists()):
                continue  # finished, though its manifest may be damaged
            if build.name.startswith(f"build-{fingerprint}"):
                progress.notice(f"Resuming the unfinished build in {path}.")
                folder = build
            else:
                progress.notice(f"The unfinished build in {path} had other rows or options. Starting again.")
                remove_version(build)
        folder.mkdir(exist_ok=True)
        yield folder


def _builds(path: Path) -> list[Path]:
    return VersionedFolder(path, _FOLDER).versions()


def _current(path: Path) -> str | None:
    if (path / MANIFEST).is_file():
        with suppress(DamagedFileError):
            return _fields(path)["build"]
    return None


def _fields(path: Path) -> dict[str, Any]:
    try:
        fields = VersionedFolder(path, _FOLDER).read_pointer()
        known = _BUILD.fullmatch(fields["build"])
    except NewerFormatError:
        raise
    except (FileNotFoundError, NotADirectoryError):
        if _builds(path):
            raise InputError(f"The build of {path} has not finished. Run it again, and it resumes.") from None
        raise InputError(f"There is no sharded index at {path}.") from None
    except (ValueError, KeyError, TypeError):
        raise _damaged(path) from None
    if not known:
        raise _damaged(path)
    return fields


def _digest(fields: dict[str, Any]) -> str:
    return xxhash.xxh3_64_hexdigest(json.dumps(fields, sort_keys=True).encode())


def _damaged(path: Path) -> DamagedFileError:
    return DamagedFileError(f"{path / MANIFEST} is damaged. Restore it or build the index again.")
