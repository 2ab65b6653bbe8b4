"""Send tasks to a Dask cluster, and give up when it has no workers left.

joblib's own backend keeps the work at home if the cluster has one thread, and waits for ever if
the last worker dies. Only its client and its timeout are used here.
"""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any

from distributed import Client, Future
from joblib import parallel_config

_TASKS_A_THREAD = 2  # one running and one on its way
_POLL_SECONDS = 0.5


def run_on_cluster(
    backend: Any, function: Callable[[Any], Any], tasks: Iterable[Any]
) -> Iterator[Any]:
    """Yield `function(task)` in order, from the cluster of a joblib backend."""
    client, patience = backend.client, backend.wait_for_workers_timeout
    # Dask looks inside arguments for tasks of its own, but not inside a partial.
    submit = partial(client.submit, pure=False, **backend.submit_kwargs)
    shared = submit(partial(_identity, function))  # sent once, however large its data
    futures = (submit(partial(_run_alone, task), shared) for task in tasks)
    pending: deque[Future] = deque()
    with backend.retrieval_context():  # If this is itself a worker, free its thread.
        while True:
            room = _TASKS_A_THREAD * max(1, _count_threads(client)) - len(pending)
            pending.extend(islice(futures, max(0, room)))
            if not pending:
                return
            yield _result(pending.popleft(), client, patience)


def _result(future: Future, client: Client, patience: float) -> Any:
    last_seen = time.monotonic()
    while not future.done():
        try:
            return future.result(timeout=_POLL_SECONDS)
        except TimeoutError:
            if _count_threads(client):
                last_seen = time.monotonic()
        if patience and time.monotonic() - last_seen > patience:
            raise TimeoutError(
                f"The Dask cluster has had no worker for {patience:g} seconds, so the work cannot "
                "finish. Start workers, and see their logs for why any stopped. "
                "joblib.parallel_config(wait_for_workers_timeout=...) waits longer."
            )
    return future.result()


def _count_threads(client: Client) -> int:
    return sum(client.nthreads().values())


def _identity(value: Any) -> Any:
    return value


def _run_alone(task: Any, function: Callable[[Any], Any]) -> Any:
    with parallel_config(n_jobs=1):  # The worker's other cores have tasks of their own.
        return function(task)
