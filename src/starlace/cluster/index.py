"""The public face of search over shards."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from distributed import Client

from starlace import progress
from starlace.cluster import building, knn
from starlace.cluster.clients import chosen_client, held
from starlace.cluster.fleet import Fleet, Routing
from starlace.cluster.folder import read_manifest
from starlace.cluster.routes import NEAR, gaps_of_neighbours
from starlace.cluster.shards import merge
from starlace.neighbors.inputs import Intake
from starlace.neighbors.options import checked_recall, whole_number
from starlace.neighbors.probes import sample_of_queries
from starlace.neighbors.rows import read_ids
from starlace.storage.atomic import StrPath, local_path

_BATCH_VALUES = 1 << 22  # of the queries that are sent at once, with their answers


class ShardedIndex:
    """An index in many files, which the workers of a Dask cluster hold. Make one with `build` or `open`.

    The shards stay on the workers until `close`, or for as long as this object lives.
    """

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._manifest = fleet.manifest

    @classmethod
    def build(
        cls,
        source: Any,
        path: StrPath,
        client: Client | None = None,
        *,
        metric: str = "l2",
        ids: Any = None,
        column: str | None = None,
        shards: int | None = None,
        seed: int = 0,
        preload: bool = True,
        **options: Any,
    ) -> Self:
        """Split the vectors into parts, called shards, and index each on a worker.

        An index that is already there stays until the new one is whole. A build that was stopped resumes.

        Args:
            source: A Dask array, or Parquet or .npy files.
            path: The folder to build in, which every worker has at the same path.
            client: The Dask client. By default the current one, or else one on this machine.
            metric: "l2", "cosine" or "ip" (the inner product).
            ids: The name of a Parquet column, or an array with an id for each row. By default, the row
                numbers.
            column: The Parquet column of vectors, if there are several.
            shards: How many to aim for. By default, enough to suit the workers' memory.
            seed: Equal seeds give equal results.
            preload: Whether the workers load every shard now. Otherwise each waits for its first query.
            **options: `candidates`, `degree`, `navigating` and `angle`, as in `Index.build`.
        """
        client, options = chosen_client(client), {"metric": metric, "seed": seed, **options}
        manifest = building.build(source, _absolute(path), client, ids, column, shards, options)
        return cls(Fleet(manifest, client, preload))

    @classmethod
    def open(cls, path: StrPath, client: Client | None = None, *, preload: bool = True) -> Self:
        """Open an index that `build` made. Each shard is checked as a worker loads it.

        Args:
            path: Its folder.
            client: The Dask client. By default the current one, or else one on this machine.
            preload: Whether the workers load every shard now. Otherwise each waits for its first query.
        """
        manifest = read_manifest(_absolute(path))
        return cls(Fleet(manifest, chosen_client(client), preload))

    def search(
        self,
        queries: Any,
        k: int = 10,
        recall: float = 0.95,
        only: Any = None,
        threads: int | None = None,
        *,
        pool: int | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The ids and distances of each query's nearest rows, as `Index.search` gives them.

        Args:
            queries: One vector, or an array with one in each row.
            k: How many rows to find.
            recall: The share of the true nearest to find, on average. It chooses the shards to visit, and the
                effort in each.
            only: The ids that may be returned. Every shard is then visited.
            threads: How many threads each task uses. By default, tasks of one thread fill the workers.
            pool: Sets the effort in each shard by hand, as in `Index.search`.
        """
        fleet, k, recall = self._fleet, min(whole_number("k", k), len(self)), checked_recall(recall)
        options = {
            "threads": 1 if threads is None else whole_number("threads", threads),
            "pool": None if pool is None else whole_number("pool", pool),
            "only": None if only is None else held(fleet.client, read_ids(only)),
        }
        vectors, single = self._read(queries)
        ids, distances = np.zeros((len(vectors), k), fleet.id_type), np.zeros((len(vectors), k), np.float32)
        step = max(_BATCH_VALUES // (self.dimensions + 4 * k), 1)
        with progress.task("Searching" if len(vectors) > step else None, len(vectors)) as advance:
            for start in range(0, len(vectors), step):
                batch, places = vectors[start : start + step], slice(start, start + step)
                visits = fleet.routing.visits(batch, k, recall if only is None else 1)
                asked = {shard: (rows, batch[rows]) for shard, rows in visits.items()}
                answers = fleet.client.gather(fleet.search(asked, k, recall, **options))
                ids[places], distances[places] = merge(answers, len(batch), k, fleet.id_type)
                advance(len(batch))
        if only is not None:
            found = np.isfinite(distances).all(axis=0)
            ids, distances = ids[:, found], distances[:, found]
        return (ids[0], distances[0]) if single else (ids, distances)

    def calibrate(self, queries: Any) -> None:
        """Search exactly for a sample of real queries, and visit only as many shards as such queries need.

        It changes this open index, and not its files or the effort within shards.

        Args:
            queries: At least 100 typical queries, of which up to 1,000 are used.
        """
        fleet, routes, sample = self._fleet, self._manifest.routes, sample_of_queries(self._read(queries)[0])
        asked = dict.fromkeys(range(len(self.shards)), held(fleet.client, (np.arange(len(sample)), sample)))
        answers = fleet.client.gather(fleet.search(asked, NEAR, 1, threads=1))
        by_region = (
            answer._replace(ids=np.full(answer.ids.shape, shard.region))
            for answer, shard in zip(answers, self._manifest.shards, strict=True)
        )
        found = merge(by_region, len(sample), NEAR, np.int64)
        near = gaps_of_neighbours(routes.cells, sample[None], self.metric, *found)
        fleet.routing = Routing(self._manifest, replace(routes, near=near))

    def visits(self, queries: Any, k: int = 10, recall: float = 0.95) -> np.ndarray:
        """How many shards `search` visits for each query.

        Args:
            queries: One vector, or an array with one in each row.
            k: How many rows to find.
            recall: The share of the true nearest to find, on average. 1 searches exactly.
        """
        vectors, single = self._read(queries)
        counts = np.zeros(len(vectors), np.int64)
        for rows in self._fleet.routing.visits(
            vectors, whole_number("k", k), checked_recall(recall)
        ).values():
            counts[rows] += 1
        return counts[0] if single else counts

    def knn_graph(self, k: int, path: StrPath, recall: float = 0.95) -> None:
        """Write each row's `k` nearest other rows to a new folder of Parquet files.

        The columns are `source`, `target` and `distance`. A row's edges lie together, nearest first.

        Args:
            k: How many neighbours each row gets.
            path: The folder to make.
            recall: The share of the true nearest to find, on average. 1 searches exactly.
        """
        k = min(whole_number("k", k), len(self) - 1)
        knn.write_graph(self._fleet, k, checked_recall(recall), _absolute(path))

    def close(self) -> None:
        """Let the workers drop the shards. The client stays open."""
        self._fleet.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @property
    def metric(self) -> str:
        """How distance is measured: "l2", "cosine" or "ip"."""
        return self._manifest.routes.metric

    @property
    def dimensions(self) -> int:
        """How many numbers each vector has."""
        return self._manifest.routes.cells.centroids.shape[1]

    @property
    def shards(self) -> list[Path]:
        """The shards' files, each of which `Index.load` reads."""
        return [self._manifest.folder / shard.name for shard in self._manifest.shards]

    def __len__(self) -> int:
        return int(self._manifest.routes.sizes.sum())

    def __repr__(self) -> str:
        return (
            f"<ShardedIndex of {len(self):,} × {self.dimensions}, {self.metric}, shards={len(self.shards)}>"
        )

    def _read(self, queries: Any) -> tuple[np.ndarray, bool]:
        """Checked queries in their own precision, which data far from the origin needs."""
        checked, single = Intake(self.metric, self.dimensions, None, None).read(queries, "queries", None)
        given = np.asarray(queries).reshape(checked.shape)
        return given.astype(np.float64) if given.dtype == object else given, single


def _absolute(path: StrPath) -> Path:
    return local_path(path).expanduser().absolute()
