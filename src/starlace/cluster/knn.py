"""The kNN graph of all rows. Workers pass rows and answers among themselves, and write the edges."""

import shutil
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from distributed import Future

from starlace import progress
from starlace.cluster.clients import capacity, held
from starlace.cluster.fleet import Fleet, Routing
from starlace.cluster.shards import Answer, Shard, merge
from starlace.cluster.sources import Block
from starlace.errors import InputError
from starlace.neighbors.probes import without_self
from starlace.storage.atomic import partial_beside, replacing, sync_folder

_BATCH_VALUES = 1 << 23  # of a batch's vectors and answers


def write_graph(fleet: Fleet, k: int, recall: float, path: Path) -> None:
    """The folder gets its name only once it is whole."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} exists. Name a new or empty folder for the graph.")
    path = path.resolve()
    partial = partial_beside(path)
    partial.mkdir(parents=True)
    running: deque[Future] = deque()
    try:
        most = capacity(fleet.client).threads + 1  # batches at a time, which bounds the memory
        with progress.task("Linking similar rows", int(fleet.manifest.routes.sizes.sum())) as advance:
            for future in _start_batches(fleet, k, recall, partial, most):
                running.append(future)
                if len(running) >= most:
                    advance(running.popleft().result())
            while running:
                advance(running.popleft().result())
        if path.is_dir():
            path.rmdir()
        partial.rename(path)
        sync_folder(path.parent)
    finally:
        fleet.client.cancel(list(running))
        shutil.rmtree(partial, ignore_errors=True)


def _start_batches(fleet: Fleet, k: int, recall: float, folder: Path, ahead: int) -> Iterator[Future]:
    """Start each batch's searches, and yield the future of its file. The next few are routed meanwhile."""
    client = fleet.client
    routing = held(client, Routing(fleet.manifest, fleet.manifest.routes.for_rows()))
    step = max(_BATCH_VALUES // (fleet.manifest.routes.cells.centroids.shape[1] + 16 * k), 1)
    spans = [
        (shard, slice(start, start + step))
        for shard, file in zip(fleet.shards, fleet.manifest.shards, strict=True)
        for start in range(0, file.rows, step)
    ]
    for first in range(0, len(spans), ahead):
        batches = [client.submit(_rows, *span, pure=False) for span in spans[first : first + ahead]]
        routed = [client.submit(_route, routing, batch, k + 1, recall, pure=False) for batch in batches]
        for number, (batch, visits) in enumerate(zip(batches, routed, strict=True), first):
            asked = {
                shard: client.submit(_asked, batch, rows, pure=False)
                for shard, rows in visits.result().items()
            }
            answers = fleet.search(asked, k + 1, recall, threads=1)
            yield client.submit(
                _write_edges, batch, answers, k, folder / f"part-{number:06}.parquet", pure=False
            )


def _rows(shard: Shard, rows: slice) -> Block:
    ids = shard.index.ids[rows].copy()
    return Block(shard.index.vectors_of(ids), ids)


def _route(routing: Routing, batch: Block, k: int, recall: float) -> dict[int, np.ndarray]:
    return routing.visits(batch.vectors, k, recall)


def _asked(batch: Block, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return rows, batch.vectors[rows]


def _write_edges(batch: Block, answers: list[Answer], k: int, path: Path) -> int:
    import pyarrow as pa
    import pyarrow.parquet as pq

    targets, distances = without_self(*merge(answers, len(batch.ids), k + 1, batch.ids.dtype), batch.ids)
    kind = pa.string() if batch.ids.dtype == object else pa.int64()
    columns = {"source": pa.array(batch.ids.repeat(k), kind), "target": pa.array(targets.ravel(), kind)}
    with replacing(path) as file:
        pq.write_table(pa.table({**columns, "distance": distances.ravel()}), file)
    return len(batch.ids)
