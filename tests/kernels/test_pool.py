import numpy as np
import pytest
from threadpoolctl import threadpool_info

from starlace.kernels.pool import run_chunks, single_blas


@pytest.mark.parametrize("threads", [1, 3, None])
def test_chunks_come_back_in_order(threads):
    assert run_chunks(lambda *span: span, 10, 4, threads) == [(0, 4), (4, 8), (8, 10)]
    assert run_chunks(lambda *span: span, 0, 4, threads) == []


def test_an_interrupt_stops_the_remaining_chunks():
    started = []

    def work(start, stop):
        started.append(start)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_chunks(work, 1000, 1, threads=2)
    assert len(started) <= 2


@pytest.mark.parametrize("threads", [0, -1, 1.5])
def test_bad_thread_counts_are_refused(threads):
    with pytest.raises(ValueError, match="threads"):
        run_chunks(max, 1, 1, threads)


def test_blas_is_restored_when_the_last_user_leaves():
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    np.eye(2) @ np.eye(2)
    before = counts()
    first, second = single_blas(), single_blas()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert counts() <= {1}
    second.__exit__(None, None, None)
    assert counts() == before
