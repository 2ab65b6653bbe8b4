"""Run independent tasks where `joblib.parallel_config` says, with one answer everywhere."""

from collections.abc import Callable, Iterable, Iterator
from operator import length_hint
from typing import Any, TypeVar

from joblib import Parallel, delayed, parallel_config
from joblib.parallel import get_active_backend
from tqdm import tqdm

from .threads import resolve_jobs, thread_count

Result = TypeVar("Result")


def run_tasks(
    function: Callable[[Any], Result],
    tasks: Iterable[Any],
    *,
    n_jobs: int | None,
    progress: str | None = None,
    total: int | None = None,
) -> Iterator[Result]:
    """Yield `function(task)` in order, with a bar on stderr if `progress` names the work.

    Tasks are drawn as they are needed. Each must carry its own seed.
    """
    total = total or length_hint(tasks)
    backend = get_active_backend()[0]
    if type(backend).__name__ == "DaskDistributedBackend":
        from .cluster import run_on_cluster

        results = run_on_cluster(backend, function, tasks)
    else:
        return_as = "generator" if backend.supports_return_generator else "list"
        share = max(1, thread_count(n_jobs) // total) if total else 1
        pool = Parallel(resolve_jobs(n_jobs), prefer="threads", return_as=return_as)
        results = pool(delayed(_with_threads)(share, function, task) for task in tasks)
    yield from tqdm(results, progress, total, disable=progress is None, leave=False)


def _with_threads(n_threads: int, function: Callable[[Any], Result], task: Any) -> Result:
    with parallel_config(n_jobs=n_threads):
        return function(task)
