"""Builds a sharded index. The caller sees only a sample; rows go from worker to worker through files.

1. Survey: read the source, to check it, hash it and sample it.
2. Sharding: fit cells to the sample, and group them into regions.
3. Deal: read the source again, and write each block sorted by region.
4. Index each shard, and search it exactly for the probes, from which routes are calibrated.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from dask import delayed
from distributed import Client, Future

from starlace import progress
from starlace.cluster import pieces, steps
from starlace.cluster.clients import Capacity, as_finished, capacity, held, results, task_name
from starlace.cluster.folder import FORMAT, Manifest, ShardFile, building, check_target, publish
from starlace.cluster.regions import fit_cells, sample_size
from starlace.cluster.routes import (
    NEAR,
    PROBES,
    Routes,
    far_gaps,
    gaps_of_neighbours,
    split_sample,
    with_blends,
)
from starlace.cluster.shards import Answer, merge
from starlace.cluster.sources import Source, read_source
from starlace.cluster.steps import Piece, Sharding, Slices, Survey
from starlace.errors import DamagedFileError, InputError
from starlace.neighbors import Index
from starlace.neighbors.options import whole_number

MAX_SHARDS = 10_000
_LARGEST_SHARD = 1 << 31  # bytes
_THREAD_SHARE = 12  # a thread's memory over a shard's size: a build takes several times that, and shards vary
_ROW_EXTRA = 300  # bytes for a row's code, edges and id
_USUAL_SHARDS = 16
_LEAST_ROWS = 20_000  # smaller shards would cost more in tasks than they save
_OVERFLOW = 1.5  # a region with this many times the mean rows of a shard is split


def build(
    source: Any,
    path: Path,
    client: Client,
    ids: Any,
    column: str | None,
    shards: int | None,
    options: dict[str, Any],
) -> Manifest:
    """`options` are for `Index.build`, and include `metric` and `seed`."""
    Index.build(np.zeros((0, 1), np.float32), **options)  # refuses bad options before any work
    shards = None if shards is None else whole_number("shards", shards, 1, MAX_SHARDS)
    check_target(path)
    with client.as_current():
        parts = read_source(source, ids, column)
    metric, seed = options["metric"], int(options["seed"])
    count = min(shards or default_shards(parts.rows, parts.dimensions, capacity(client)), parts.rows)
    surveys = _survey(client, parts, metric, sample_size(count, parts.dimensions) + PROBES, seed)
    surveyed = [*chain.from_iterable(surveys)]
    if len({block.text_ids for block in surveyed}) > 1:
        raise InputError("Ids must be all text or all 64-bit integers, and the source has both.")
    fingerprint = _hash(FORMAT, shards, sorted(options.items()), [block.digest for block in surveyed])
    with building(path, fingerprint) as folder:
        plan = _plan(folder, surveyed, count, metric, seed)
        dealt = _deal(client, parts, metric, folder, surveys)
        paths = held(client, [piece.path for piece in dealt])
        if ids is not None:
            _check_ids(client, dealt, paths, count)
        files, near = _index(client, folder, plan, dealt, paths, options)
        sizes = np.sum([piece.sizes for piece in dealt], axis=0)
        routes = Routes(plan.cells, metric, sizes, near, plan.far, plan.stride)
        publish(manifest := Manifest(folder, surveyed[0].text_ids, files, routes))
    return manifest


def default_shards(rows: int, dimensions: int, workers: Capacity) -> int:
    """Enough that each can be built in one thread's memory and, given the rows, that no thread is idle."""
    largest = min((workers.thread_memory or math.inf) / _THREAD_SHARE, _LARGEST_SHARD)
    needed = math.ceil(rows * (4 * dimensions + _ROW_EXTRA) / largest)
    return min(max(needed, min(max(_USUAL_SHARDS, workers.threads), rows // _LEAST_ROWS)), MAX_SHARDS)


def _survey(client: Client, source: Source, metric: str, wanted: int, seed: int) -> list[list[Survey]]:
    share = wanted / source.rows
    tasks = [delayed(steps.survey)(part, source.block_rows, metric, share, seed) for part in source.parts]
    return results(client, client.compute(tasks), "Reading rows")


def _plan(folder: Path, surveyed: Sequence[Survey], count: int, metric: str, seed: int) -> Sharding:
    with suppress(FileNotFoundError, DamagedFileError):
        return steps.read_plan(folder)
    for stale in folder.iterdir():  # it was made for other cells
        stale.unlink(missing_ok=True)
    with progress.task("Fitting cells"):
        sample, rows = np.concatenate([block.sample for block in surveyed]), sum(b.rows for b in surveyed)
        held_out, sample = split_sample(np.random.default_rng(seed).permutation(sample))
        cells = fit_cells(sample, count, metric, seed)
        probes = with_blends(held_out, sample, cells, metric, seed)
        far = far_gaps(cells, probes, sample, metric)
    plan = Sharding(
        cells, probes, far, rows / len(sample), math.ceil(_OVERFLOW * rows / count), sample.dtype.name
    )
    steps.write_plan(folder, plan)
    return plan


def _deal(
    client: Client, source: Source, metric: str, folder: Path, surveys: list[list[Survey]]
) -> list[Piece]:
    tasks = [
        delayed(steps.deal)(part, source.block_rows, metric, folder, [block.digest for block in blocks])
        for part, blocks in zip(source.parts, surveys, strict=True)
    ]
    return [*chain.from_iterable(results(client, client.compute(tasks), "Sorting rows into cells"))]


def _check_ids(client: Client, dealt: Sequence[Piece], paths: Future, shares: int) -> None:
    firsts = np.cumsum([0, *(piece.sizes.sum() for piece in dealt[:-1])])
    futures = [client.submit(pieces.check_ids, paths, firsts, share, shares) for share in range(shares)]
    results(client, futures, "Checking ids")


def _index(
    client: Client,
    folder: Path,
    plan: Sharding,
    dealt: Sequence[Piece],
    paths: Future,
    options: dict[str, Any],
) -> tuple[list[ShardFile], np.ndarray]:
    """Build the shards, and return them with `Routes.near`."""
    origin, name = _hash([piece.head for piece in dealt]), task_name(steps.build_shard)
    futures = []
    for number, slices in enumerate(_shard_slices(dealt, plan.most_rows)):
        path = folder / f"shard-{number:05}.starlace"
        futures.append(
            client.submit(steps.build_shard, path, slices, paths, origin, options, key=(name, number))
        )
    files, probes = [], np.arange(math.prod(plan.probes.shape[:2]))

    def answers() -> Iterator[Answer]:
        for _, (file, distances) in as_finished(client, futures, "Building shards"):
            files.append(file)
            yield Answer(probes, np.full(distances.shape, file.region), distances)

    regions, distances = merge(answers(), len(probes), NEAR, np.int64)
    return sorted(files), gaps_of_neighbours(plan.cells, plan.probes, options["metric"], regions, distances)


def _shard_slices(dealt: Sequence[Piece], most_rows: int) -> Iterator[Slices]:
    """Each shard's rows. A region with more than `most_rows` is cut into equal shards."""
    sizes = np.array([piece.sizes for piece in dealt])
    for region, (starts, counts) in enumerate(zip((sizes.cumsum(axis=1) - sizes).T, sizes.T, strict=True)):
        before, rows = counts.cumsum() - counts, counts.sum()
        cuts = np.linspace(0, rows, math.ceil(rows / most_rows) + 1, dtype=np.int64)
        for bounds in pairwise(starts + np.clip(cut - before, 0, counts) for cut in cuts):
            yield Slices(region, *bounds)


def _hash(*values: Any) -> str:
    return xxhash.xxh3_64_hexdigest(repr(values).encode())
