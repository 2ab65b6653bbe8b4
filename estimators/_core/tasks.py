"""Run independent tasks where `joblib.parallel_config` says, with one answer everywhere."""

from collections.abc import Callable, Iterable, Iterator
from operator import length_hint
from typing import Any, TypeVar

from joblib import Parallel, delayed
from joblib.parallel import get_active_backend
from tqdm import tqdm

from .threads import resolve_jobs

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
        pool = Parallel(resolve_jobs(n_jobs), prefer="threads", return_as=return_as)
        results = pool(map(delayed(function), tasks))
    yield from tqdm(results, progress, total, disable=progress is None, leave=False)
