"""The tasks of a build. One that finds its work done and whole does not repeat it, so a build can resume."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from starlace.cluster import pieces
from starlace.cluster.folder import FORMAT, ShardFile, check_file, head_of
from starlace.cluster.regions import Cells
from starlace.cluster.routes import NEAR, neighbours_of_probes
from starlace.cluster.sources import Part, blocks
from starlace.errors import DamagedFileError, InputError
from starlace.neighbors import Index
from starlace.storage.arrays import read_arrays, write_arrays

_PLAN = "plan.work"


class Survey(NamedTuple):
    """What a first reading tells of one block."""

    digest: str
    rows: int
    text_ids: bool
    sample: np.ndarray


class Sharding(NamedTuple):
    """What is settled from the sample, and kept for a build that resumes."""

    cells: Cells
    probes: np.ndarray  # (kinds, probes, dimensions)
    far: np.ndarray
    stride: float
    most_rows: int  # in a shard
    dtype: str  # that holds the rows of every block


class Piece(NamedTuple):
    path: Path
    head: str
    sizes: np.ndarray  # its rows in each region


class Slices(NamedTuple):
    """Where a shard's rows lie in each piece."""

    region: int
    starts: np.ndarray
    stops: np.ndarray


def write_plan(folder: Path, plan: Sharding) -> None:
    arrays = {**plan.cells._asdict(), "probes": plan.probes, "far": plan.far}
    settings = {"stride": plan.stride, "most_rows": plan.most_rows, "dtype": plan.dtype}
    write_arrays(folder / _PLAN, "plan", FORMAT, arrays, settings)


def read_plan(folder: Path) -> Sharding:
    arrays, settings, _ = read_arrays(folder / _PLAN, "plan", FORMAT)
    return Sharding(
        Cells(*(arrays[name] for name in Cells._fields)), arrays["probes"], arrays["far"], **settings
    )


def survey(part: Part, block_rows: int, metric: str, share: float, seed: int) -> list[Survey]:
    """Check a part's rows, and sample this share of them."""
    random, found = np.random.default_rng([seed, part.first]), []
    for block in blocks(part, block_rows, metric):
        rows = len(block.ids)
        chosen = np.flatnonzero(random.random(rows) < share) if share < 1 else np.arange(rows)
        found.append(Survey(pieces.digest(block), rows, block.ids.dtype == object, block.vectors[chosen]))
    return found


def deal(part: Part, block_rows: int, metric: str, folder: Path, digests: Sequence[str]) -> list[Piece]:
    """Write a piece for each block of a part."""
    if not folder.is_dir():
        raise InputError(f"A worker cannot see {folder.parent}. Build in a folder that all machines share.")
    paths = [folder / f"piece-{part.first}-{number}.work" for number in range(len(digests))]
    with suppress(FileNotFoundError, DamagedFileError):
        return [Piece(path, head_of(path), pieces.region_sizes(path, verify=True)) for path in paths]
    cells = read_plan(folder).cells
    for block, path, digest in zip(blocks(part, block_rows, metric), paths, digests, strict=True):
        if pieces.digest(block) != digest:
            raise InputError(
                f"The rows of {part.name} changed during the build. Keep them still, and build again."
            )
        pieces.write_piece(path, block, cells.regions_of(block.vectors, metric), cells.region_count)
    return [Piece(path, head_of(path), pieces.region_sizes(path, verify=False)) for path in paths]


def build_shard(
    path: Path, slices: Slices, paths: Sequence[Path], origin: str, options: dict[str, Any]
) -> tuple[ShardFile, np.ndarray]:
    """Index slices of the pieces, and give the distances from each probe to its nearest among them.

    A receipt, written last, holds that result. `origin` is a hash of the pieces that it was made from.
    """
    receipt = path.with_suffix(".work")
    with suppress(FileNotFoundError, DamagedFileError):
        arrays, settings, _ = read_arrays(receipt, "receipt", FORMAT)
        if settings["origin"] == origin:
            check_file(path.parent, file := ShardFile(*settings["file"]))
            Index.load(path, mmap=True)
            return file, arrays["distances"]
    plan = read_plan(path.parent)
    vectors, ids = pieces.gather(paths, slices.starts, slices.stops, plan.probes.shape[2], plan.dtype)
    distances = neighbours_of_probes(vectors, plan.probes, NEAR + 1, options["metric"], 1)[1]
    Index.build(vectors, ids=ids, threads=1, **options).save(path)
    file = ShardFile(path.name, slices.region, len(ids), path.stat().st_size, head_of(path))
    write_arrays(receipt, "receipt", FORMAT, {"distances": distances}, {"origin": origin, "file": file})
    return file, distances
