import dask
import pytest
from distributed import Client, LocalCluster

from starlace.cluster import ShardedIndex
from tests.cluster.oracle import clumps
from tests.cluster.support import WORKERS, settle

# On a busy machine, Dask's own time limits would give up on a worker that is only slow to start.
PATIENT = {
    "distributed.deploy.lost-worker-timeout": "1 hour",
    "distributed.scheduler.worker-ttl": None,
    "distributed.worker.profile.enabled": False,
}


@pytest.fixture(scope="session")
def _processes():
    """Workers take seconds to start, so all tests share these. A nanny replaces one that is killed."""
    with (
        dask.config.set(PATIENT),
        LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def client(_processes):
    settle(_processes)
    return _processes


@pytest.fixture(scope="session")
def built(_processes, tmp_path_factory):
    """The folder of an index in 8 shards, with its rows and some queries."""
    rows, queries = clumps(12_000, 1000)
    path = tmp_path_factory.mktemp("built")
    ShardedIndex.build(rows, path, _processes, shards=8, preload=False)
    return path, rows, queries
