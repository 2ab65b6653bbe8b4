"""The information between the columns of a table, or between each column and a target."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from .._core.data import read, warn_if_reordered
from .._core.seeds import Seed
from .._core.tasks import run_tasks
from ._quantities import mutual_information


def pairwise_information(
    table: Any, *, random_state: Seed = 0, n_jobs: int | None = None, **options: Any
) -> Any:
    """Estimate the information between every two columns of a table.

    `pairwise_test` gives the same with p-values, corrected for the number of pairs.

    Parameters
    ----------
    table : array, list or data frame of shape (n, d)
    random_state : int, Generator or None
    n_jobs : int, optional
        How many pairs to estimate at once, by default one a core. Pairs go through joblib, so
        ``joblib.parallel_config(backend="dask")`` sends them to a cluster, with the same result.
    **options
        `given`, `groups`, `measure`, `alpha`, `estimator`, `unit`, `missing` and `repeats`, as in
        `mutual_information`. Rows are dropped pair by pair.

    Returns
    -------
    array or pandas data frame of shape (d, d)
        Symmetric, with a zero diagonal, and labelled if `table` is a pandas data frame.

    Examples
    --------
    >>> a, b, c = np.random.default_rng(0).normal(size=(3, 2000))
    >>> abs(pairwise_information(np.c_[a, b, 0.8 * a + 0.6 * c])).round(1)
    array([[0. , 0. , 0.5],
           [0. , 0. , 0. ],
           [0.5, 0. , 0. ]])
    """
    warn_if_reordered({"table": table, "given": options.get("given")}, options.get("data"))
    columns = read(table, "table").split()
    matrix = np.zeros((len(columns), len(columns)))
    upper = np.triu_indices(len(columns), 1)
    estimate = partial(mutual_information, **options)
    matrix[upper] = estimate_each(estimate, list(combinations(columns, 2)), random_state, n_jobs)
    matrix += matrix.T
    if hasattr(table, "iloc") and hasattr(table, "columns"):
        import pandas as pd

        return pd.DataFrame(matrix, index=table.columns, columns=table.columns)
    return matrix


def information_scores(
    X: Any, y: Any, *, random_state: Seed = 0, n_jobs: int | None = None, **options: Any
) -> np.ndarray:
    """Estimate the information between each column of `X` and a target of any type.

    This is a score function for scikit-learn's `SelectKBest` and `SelectPercentile`. It takes the
    options of `pairwise_information`; `functools.partial` sets them.

    Examples
    --------
    >>> from sklearn.feature_selection import SelectKBest
    >>> X = np.random.default_rng(0).normal(size=(500, 4))
    >>> SelectKBest(information_scores, k=1).fit(X, abs(X[:, 2]) > 1).get_support()
    array([False, False,  True, False])
    """
    warn_if_reordered({"X": X, "y": y, "given": options.get("given")}, options.get("data"))
    target = read(y, "y")
    pairs = [(column, target) for column in read(X, "X").split()]
    estimate = partial(mutual_information, **options)
    return np.array(estimate_each(estimate, pairs, random_state, n_jobs))


def estimate_each(
    function: Callable[..., Any],
    arguments: Sequence[tuple[Any, ...]],
    random_state: Seed,
    n_jobs: int | None,
) -> list[Any]:
    """Call an estimate or a test on each tuple of arguments, side by side and with one seed."""
    if not isinstance(random_state, int | np.integer):
        random_state = int(np.random.default_rng(random_state).integers(2**32))
    seeded = partial(function, random_state=random_state, n_jobs=1)
    return list(run_tasks(partial(_call, seeded), arguments, n_jobs=n_jobs))


def _call(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    return function(*arguments)
