"""Regress functions of a variable on those of some given columns, for a conditional smooth test."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import solve_triangular
from scipy.spatial.distance import cdist

from .._core.regression import Ridge
from ._expansions import column_expansion
from ._grouped import Level, Within

# A regression costs the square of its features, so each kind has a limit.
_MOST_ADDITIVE, _MOST_CENTRES = 300, 120
_MOST_KERNEL_COLUMNS = 30  # in more, so few centres resolve no interaction
_FEWEST_FUNCTIONS = 3  # of each column, however many are given
_ADDITIVE_WEIGHT = 0.1  # beside a kernel whose features vary by about as much
_LEAST_VARIANCE = 1e-4  # a function with less left is determined by the given columns


def functions_each(n_columns: int) -> int:
    """How many functions of each of so many columns a regression can take."""
    return max(_MOST_ADDITIVE // max(n_columns, 1), _FEWEST_FUNCTIONS)


def smooth_regression(
    functions: Sequence[np.ndarray],
    products: Sequence[np.ndarray],
    order: np.ndarray,
    level: Level | None = None,
) -> Ridge:
    """Linear in first functions, additive in the rest, and with a Matérn kernel for interactions.

    `order` is a random order of the rows, whose first few are the kernel's centres. With a `level`,
    the regression is among its units.
    """
    n = len(order)
    firsts = np.reshape([part[0] for part in functions], (-1, n)).T.astype(float)
    # Rougher functions are penalised more.
    features = [
        _ADDITIVE_WEIGHT * part.T / np.sqrt(np.arange(1, len(part) + 1))
        for part in [*(part[1:] for part in functions), *products]
    ]
    if 1 < len(functions) <= _MOST_KERNEL_COLUMNS:
        r = cdist(firsts, firsts[order[: min(n // 2, _MOST_CENTRES)]]) / np.sqrt(len(functions))
        features.append(np.exp(-r) * (1 + r + r**2 / 3))
    curved = np.hstack([np.zeros((n, 0)), *features])
    if level is not None:
        units = level(np.column_stack([np.ones(n), firsts, curved]).T)[1:].T
        units[:, units.var(axis=0) < _LEAST_VARIANCE**2] = 0  # Rounding is no regressor.
        firsts, curved = np.hsplit(units, [len(functions)])
    return Ridge(firsts, curved.__getitem__)


def left_at(level: Level, ridge: Ridge, functions: np.ndarray, continuous: bool) -> np.ndarray:
    """Return what a regression at one level leaves of a column's functions.

    Within groups, curved functions of a `continuous` column would give each group its own slope on
    the given columns. Those of its residuals do not.
    """
    units = level(functions)
    if isinstance(level, Within) and continuous and units[0].var() > _LEAST_VARIANCE:
        errors = level.at_rows(ridge.residuals(units[:1])[0])
        units[1:] = np.resize(level(column_expansion(errors, False).functions), units.shape)[1:]
    return ridge.residuals(units)


def orthonormal(functions: np.ndarray) -> np.ndarray:
    """Orthonormalise in order, leaving out the functions of which next to nothing is left."""
    gram = (functions @ functions.T).astype(float) / functions.shape[1]
    ridge = _LEAST_VARIANCE / 100 * max(1, gram.trace())  # above single precision's rounding
    factor = np.linalg.cholesky(gram + ridge * np.eye(len(gram)))
    inverse = solve_triangular(factor, np.eye(len(gram)), lower=True)
    kept = inverse[factor.diagonal() ** 2 - ridge > _LEAST_VARIANCE * max(1, gram.trace() / 10)]
    return kept.astype(functions.dtype) @ functions if len(kept) else 0 * functions[:1]
