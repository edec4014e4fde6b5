"""A thread pool for kernels that release the GIL."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController
lazy import numba

_blas_limit_lock = Lock()


def get_thread_count() -> int:
    """Return numba's thread count: NUMBA_NUM_THREADS, or else the number of usable cores."""
    return int(vars(numba.config)["NUMBA_NUM_THREADS"])


@cache
def _get_pool(worker_count: int, process_id: int) -> ThreadPoolExecutor:
    """Return the pool for `process_id`. A forked child inherits no threads, so it needs its own."""
    return ThreadPoolExecutor(worker_count, thread_name_prefix="mirkinstat")


@cache
def _get_threadpool_controller() -> ThreadpoolController:
    """Return the cached controller of the native libraries' thread pools."""
    return ThreadpoolController()


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread, to avoid oversubscription. Nested calls do nothing."""
    if not _blas_limit_lock.acquire(blocking=False):
        yield
        return
    try:
        with _get_threadpool_controller().limit(limits=1, user_api="blas"):
            yield
    finally:
        _blas_limit_lock.release()


def map_in_threads[T, R](
    function: Callable[[T], R], items: Iterable[T], *, parallel: bool = True
) -> list[R]:
    """Apply `function` to `items` on all threads, and return the results in input order.

    The calling thread also processes items, so calls can nest, and KeyboardInterrupt is raised
    after the current item. Pass `parallel=False` for items so small that GIL contention dominates.
    """
    tasks = list(enumerate(items))
    if not parallel or len(tasks) < 2 or (max_threads := get_thread_count()) < 2:
        return [function(item) for _, item in tasks]
    pending = tasks[::-1]
    results: dict[int, R] = {}

    def process_queue() -> None:
        try:
            while True:
                try:
                    index, item = pending.pop()
                except IndexError:
                    return
                results[index] = function(item)
        finally:
            pending.clear()

    pool = _get_pool(max_threads - 1, os.getpid())
    with limit_blas_threads():
        futures = [pool.submit(process_queue) for _ in range(min(max_threads, len(tasks)) - 1)]
        process_queue()
        for future in futures:
            if not future.cancel():
                future.result()
    return [results[index] for index in range(len(tasks))]
