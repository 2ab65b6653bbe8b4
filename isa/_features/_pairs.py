"""Test every two columns, or groups of columns, for dependence in a series of functions.

Each is expanded in orthonormal functions, smooth ones first. Under independence the products of
one's functions with the other's have mean zero, and their squared t statistics add up to a
chi-squared variable (Neyman's smooth test). Several truncations are tried and paid for.
"""

from functools import partial

import numpy as np
from scipy.special import chdtrc
from scipy.stats import rankdata

from estimators._core.tasks import run_tasks
from estimators._inference._columns import scores
from estimators._inference._smoother import indicators

N_FUNCTIONS = 16
# How many functions of each side a test takes, and its share of the level.
_TRUNCATIONS = {(1, 1): 0.4, (2, 2): 0.2} | dict.fromkeys(
    [(4, 4), (8, 8), (16, 16), (1, 4), (4, 1), (1, 16), (16, 1), (2, 8), (8, 2)], 0.4 / 9
)
_MOST_TASKS = 16


def expand_column(column: np.ndarray, categorical: bool) -> np.ndarray:
    """Return (N_FUNCTIONS, n) functions: normal scores, their squares, and cosines of the ranks.

    All are zero in the gaps, so each pair is judged on the rows that it has in common.
    """
    present = ~np.isnan(column)
    known = column[present]
    n_functions = min(N_FUNCTIONS, int(np.sqrt(len(known))))
    if categorical:
        raw = indicators(known, n_functions)
    else:
        score, grade = scores(known).clip(-3, 3), (rankdata(known) - 0.5) / len(known)
        cosines = np.cos(np.pi * np.outer(grade, np.arange(3, n_functions + 1)))
        raw = np.column_stack([score, score**2, cosines])
    functions = np.zeros((N_FUNCTIONS, len(column)), np.float32)
    basis = _orthonormalise(raw)
    functions[: len(basis), present] = basis
    return functions


def _orthonormalise(raw: np.ndarray) -> np.ndarray:
    """Gram and Schmidt's process, which skips what a discrete column cannot tell apart."""
    basis = np.ones((1, len(raw)))
    for function in raw.T:
        rest = function - (basis @ function / len(raw)) @ basis
        if rest.std() > 1e-4:
            basis = np.vstack([basis, rest / rest.std()])
    return basis[1:]


def expand_group(functions: np.ndarray) -> np.ndarray:
    """Stand for several columns by the principal components of their first functions."""
    if len(functions) == 1:
        return functions[0]
    _, sizes, components = np.linalg.svd(functions[:, 0], full_matrices=False)
    components = components[sizes > 1e-3 * sizes[0]][:N_FUNCTIONS]
    expansion = np.zeros_like(functions[0])
    expansion[: len(components)] = components * np.sqrt(functions[:, 0].any(axis=0).sum())
    return expansion


def pair_pvalues(functions: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """Return the symmetric p-values between the (p, N_FUNCTIONS, n) expansions."""
    shares = np.array_split(np.arange(len(functions)), min(_MOST_TASKS, len(functions)))
    test = partial(_test_against_later, functions, functions**2)
    upper = np.triu(np.vstack(list(run_tasks(test, shares, n_jobs=n_jobs))), 1)
    return upper + upper.T + np.eye(len(upper))


def _test_against_later(functions: np.ndarray, squares: np.ndarray, rows: np.ndarray) -> np.ndarray:
    first, (p, m, n) = rows[0], functions.shape

    def products(values: np.ndarray) -> np.ndarray:
        flat = values[rows].reshape(-1, n) @ values[first:].reshape(-1, n).T
        return flat.reshape(len(rows), m, p - first, m).transpose(0, 2, 1, 3)

    present = (squares[first:].sum(axis=1) > 0).astype(np.float32)
    n_shared = np.maximum(present[: len(rows)] @ present.T, 1)
    # The observed variance tames a few coinciding rare values, and the expected one their absence.
    terms = products(functions) ** 2 / np.maximum(products(squares), n_shared[..., None, None])
    sizes = functions[first:].any(axis=2).sum(axis=1)
    pvalues = np.ones((len(rows), p))
    for (a, b), share in _TRUNCATIONS.items():
        freedom = np.outer(np.minimum(sizes[: len(rows)], a), np.minimum(sizes, b))
        tail = chdtrc(np.maximum(freedom, 1), terms[..., :a, :b].sum(axis=(2, 3), dtype=float))
        pvalues[:, first:] = np.minimum(pvalues[:, first:], tail / share)
    return pvalues
