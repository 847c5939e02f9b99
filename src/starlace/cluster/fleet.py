"""The shards of an open index, as Dask futures.

Each is the result of a task that loads its file. Dask sends a search to the worker that holds that result,
and runs the task again if the worker dies.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from distributed import Client, Future

from starlace.cluster.clients import results, task_name
from starlace.cluster.folder import Manifest, check_file
from starlace.cluster.routes import Routes
from starlace.cluster.shards import open_shard, search_shard
from starlace.errors import InputError

# The searches within shards get this share of the misses that a recall allows, and routing the rest.
# They often miss less than they may, so the cap keeps the result near the request, and the visits few.
_SHARD_SHARE = 0.4
_MOST_SHARD_MISSES = 0.02


def shard_recall(recall: float) -> float:
    return 1 - min(_SHARD_SHARE * (1 - recall), _MOST_SHARD_MISSES)


class Routing:
    def __init__(self, manifest: Manifest, routes: Routes) -> None:
        self._routes = routes
        self._regions = [shard.region for shard in manifest.shards]

    def visits(self, queries: np.ndarray, k: int, recall: float) -> dict[int, np.ndarray]:
        """For each shard that is visited, the numbers of the queries that visit it."""
        mask = self._routes.visits(queries, k, recall / shard_recall(recall))
        visitors = (np.flatnonzero(mask[:, region]) for region in self._regions)
        return {shard: rows for shard, rows in enumerate(visitors) if len(rows)}


class Fleet:
    def __init__(self, manifest: Manifest, client: Client, preload: bool) -> None:
        self.manifest, self.client, self.routing = manifest, client, Routing(manifest, manifest.routes)
        self.id_type = object if manifest.text_ids else np.int64
        for file in manifest.shards:
            check_file(manifest.folder, file)
        name, workers = task_name(open_shard), [*client.nthreads()]
        self._shards = [
            client.submit(
                open_shard,
                manifest.folder,
                file,
                manifest.text_ids,
                preload,
                key=(name, number),
                # Dealt out in turn, since Dask evens out the tasks' times and not the sizes of their results.
                **(
                    {"workers": [workers[number % len(workers)]], "allow_other_workers": True}
                    if workers
                    else {}
                ),
            )
            for number, file in enumerate(manifest.shards)
        ]
        if preload:
            results(client, self._shards, "Loading shards")  # what comes back is only their names

    @property
    def shards(self) -> list[Future]:
        if not self._shards:
            raise InputError("This index has been closed. Open it again.")
        return self._shards

    def search(self, asked: Mapping[int, Any], k: int, recall: float, **options: Any) -> list[Future]:
        """Start a search in each shard of `asked`, whose values are for `search_shard`, or futures."""
        name, options = task_name(search_shard), {"k": k, "recall": shard_recall(recall), **options}
        return [
            self.client.submit(search_shard, self.shards[shard], queries, key=(name, shard), **options)
            for shard, queries in asked.items()
        ]

    def release(self) -> None:
        self._shards = []
