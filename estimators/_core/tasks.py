"""Run independent tasks through joblib, so that threads and a Dask cluster give one answer."""

from collections.abc import Callable, Iterable, Iterator
from operator import length_hint
from typing import Any, TypeVar

from joblib import Parallel, delayed
from tqdm import tqdm

from .neighbours import resolve_jobs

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
    pool = Parallel(resolve_jobs(n_jobs), prefer="threads", return_as="generator")
    results = pool(map(delayed(function), tasks))
    total = total or length_hint(tasks)
    yield from tqdm(results, progress, total, disable=progress is None, leave=False)
