"""Share the work of serial kernels between threads."""

import os
import sys
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, TypeVar

import joblib

Result = TypeVar("Result")

# Starting threads costs about as much as this many queries of a tree.
_SMALLEST_SHARE = 2000


def share_rows(
    work: Callable[[int, int], object], n_rows: int, n_jobs: int | None, *, cost: float = 1.0
) -> None:
    """Call `work(start, stop)` on ranges that cover the rows, each row costing `cost` queries.

    The pool lasts for one call, so a forked child inherits no dead threads.
    """
    n_shares = min(int(n_rows * cost / _SMALLEST_SHARE), n_rows)
    n_threads = 1 if n_shares < 2 else min(n_shares, thread_count(n_jobs))
    if n_threads == 1:
        work(0, n_rows)
        return
    n_shares = min(n_shares, 4 * n_threads)
    bounds = [n_rows * share // n_shares for share in range(n_shares + 1)]
    shares = deque(pairwise(bounds))

    def take_shares() -> None:
        while True:
            try:
                rows = shares.popleft()
            except IndexError:
                return
            work(*rows)

    # The caller works too, since a new thread can wait milliseconds for a core.
    with ThreadPoolExecutor(n_threads - 1) as pool:
        helpers = [pool.submit(take_shares) for _ in range(n_threads - 1)]
        try:
            take_shares()
        finally:
            shares.clear()
        for helper in helpers:
            helper.result()


def share_items(
    function: Callable[[Any], Result], items: Sequence[Any], cost: float
) -> list[Result]:
    """Apply a function to each item, on threads if the `cost` of one repays them."""
    results: list[Any] = [None] * len(items)

    def work(start: int, stop: int) -> None:
        results[start:stop] = map(function, items[start:stop])

    share_rows(work, len(items), None, cost=cost)
    return results


def thread_count(n_jobs: int | None) -> int:
    """Count the threads that `n_jobs` stands for on this machine."""
    n_jobs = resolve_jobs(n_jobs)
    return n_jobs if n_jobs > 0 else max(1, joblib.cpu_count() + 1 + n_jobs)


def resolve_jobs(n_jobs: int | None) -> int:
    """Let None follow `joblib.parallel_config`, or else mean every core, or a worker's share."""
    if n_jobs is not None:
        return n_jobs
    backend, configured = joblib.parallel.get_active_backend()
    if configured in (None, -1) and _in_dask_task():
        return 1
    # joblib tells each of its worker processes its share in this variable.
    share = os.environ.get("NUMBA_NUM_THREADS") or (1 if backend.nesting_level else -1)
    return configured or int(share)


def _in_dask_task() -> bool:
    """A Dask worker runs one task on each of its cores."""
    try:
        return bool(sys.modules["distributed"].get_worker())
    except (KeyError, ValueError):
        return False
