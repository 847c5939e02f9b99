"""Which Dask client to use, and how to wait for its tasks."""

import atexit
import logging
import threading
import uuid
import warnings
from collections.abc import Callable, Generator, Sequence
from functools import cache
from typing import Any, NamedTuple

import dask
from distributed import Client, Future, LocalCluster, as_completed, default_client
from distributed.comm import inproc

from starlace import progress
from starlace.errors import InputError
from starlace.kernels.pool import thread_count

_LOOPBACK = "127.0.0.1"
_LOCAL_CONFIG = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.worker.memory.pause": False,  # the caller's own memory counts too, and a pause would last
    "distributed.scheduler.worker-ttl": None,
}
_starting = threading.Lock()


class Capacity(NamedTuple):
    threads: int  # of all workers together
    thread_memory: int | None  # the least that one of them has, in bytes, if the workers have limits


def chosen_client(client: Client | None) -> Client:
    """The given client, or else Dask's current one, or else that of the local cluster."""
    if isinstance(client, Client):
        return client
    if client is not None:
        raise InputError(f"client must be a distributed.Client, such as Client(address); got {client!r}.")
    try:
        return default_client()
    except ValueError:
        with _starting:
            return _local_client()


@cache
def _local_client() -> Client:
    """One worker inside this process, with a thread for each core.

    The kernels release the GIL, so processes would be no faster. They would also need a `__main__` guard in
    the caller's script, and a port on which any user of the machine could run code.
    """
    inproc.global_manager._ip = (
        _LOOPBACK  # only a label, for which Dask would look up a route to the internet
    )
    with dask.config.set(_LOCAL_CONFIG):
        cluster = LocalCluster(
            n_workers=0,
            processes=False,
            threads_per_worker=thread_count(None),
            memory_limit="auto",
            silence_logs=logging.CRITICAL,
            dashboard_address=f"{_LOOPBACK}:0",  # Dask always opens an HTTP port; these serve nothing
            scheduler_kwargs={"dashboard": False},
        )
        cluster.new_spec["options"]["dashboard_address"] = f"{_LOOPBACK}:0"
        cluster.scale(1)
        client = Client(cluster, set_as_default=False)
        client.wait_for_workers(1)
    atexit.register(cluster.close)
    atexit.register(client.close)
    return client


def capacity(client: Client) -> Capacity:
    """What the workers can do at once. Waits until there is one."""
    while not (workers := client.scheduler_info(n_workers=-1)["workers"].values()):
        progress.notice("Waiting for a worker to join the scheduler.")
        client.wait_for_workers(1)
    shares = [worker["memory_limit"] // worker["nthreads"] for worker in workers if worker["memory_limit"]]
    return Capacity(sum(worker["nthreads"] for worker in workers), min(shares, default=None))


def task_name(function: Callable[..., Any]) -> str:
    """A new name for a group of tasks, whose keys are this and a number."""
    return f"{function.__name__.strip('_')}-{uuid.uuid4().hex}"


def held(client: Client, value: Any) -> Future:
    """Send a value once for many tasks. Unlike a scattered one, it outlives the workers that have it."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(_held, value, pure=False)


def _held(value: Any) -> Any:
    return value


def as_finished(client: Client, futures: Sequence[Future], label: str | None) -> Generator[tuple[int, Any]]:
    """Each future's place and result, as they come. An error or Ctrl-C cancels the others."""
    places = {future: place for place, future in enumerate(futures)}
    try:
        with progress.task(label, len(futures)) as advance:
            for future in as_completed(futures, loop=client.loop):
                yield places[future], future.result()
                del places[future]
                advance(1)
    finally:
        if places:
            client.cancel(list(places))


def results(client: Client, futures: Sequence[Future], label: str | None) -> list[Any]:
    found = dict(as_finished(client, futures, label))
    return [found[place] for place in range(len(futures))]
