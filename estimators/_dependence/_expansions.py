"""Orthonormal functions for the smooth test: of a cloud of points, or of a table's columns."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from .._core.data import indicators, midrank_scores, midranks
from ._smooth import Expansion, Truncation

# Fainter principal components would magnify the noise between a discrete source's levels.
_LEAST_VARIANCE = 1e-5
_FUNCTIONS_PER_DIMENSION = 12  # 8 to 20 stand above that variance on a line
_MOST_FUNCTIONS = 48  # a test's cost, and its degrees of freedom, grow as the square
_ROWS_PER_FUNCTION = 20  # with fewer, the means of products are far from normal
_BULK = 0.95  # the quantile of a column's deviations that is stretched to at least 1
_MOST_STRETCH = 100  # so that a sparse column's noise floor is not taken for its bulk
# Radians per standard deviation: from nearly linear across the data to about one cycle in each.
_LOWEST_FREQUENCY, _HIGHEST_ON_A_LINE, _HIGHEST_IN_SPACE = 0.6, 6.0, 4.5

_COLUMN_FUNCTIONS = 16  # the last cosine has eight cycles
SCORE_LIMIT = 3  # normal scores are clipped here, so that no one row decides a product's mean
# Linear and quadratic dependence are the commonest, and get most of the level. The lopsided
# truncations see one column as a noisy function of the other.
_FINER = [(4, 4), (8, 8), (16, 16), (1, 4), (4, 1), (1, 16), (16, 1), (2, 8), (8, 2)]
_COLUMN_TRUNCATIONS = (
    Truncation(1, 1, 0.4),
    Truncation(2, 2, 0.2),
    *(Truncation(*sizes, 0.4 / len(_FINER)) for sizes in _FINER),
)


def profile(points: np.ndarray, linear: bool, most: int = _MOST_FUNCTIONS) -> Expansion:
    """Expand standardised points in the principal components of random Fourier features.

    Without `linear`, the functions are uncorrelated with the coordinates, which makes them blind,
    to first order, to the small leaks that a rough separation leaves. Rows may be autocorrelated.
    """
    n, d = points.shape
    frequencies = _frequencies(d)
    frequencies = frequencies[:: max(len(frequencies) // most, 1)]  # Each gives two features.
    centred = rescaled(points - points.mean(axis=0)).T.astype(np.float32)
    phases = frequencies @ centred
    features = np.empty((2, *phases.shape), np.float32)
    np.cos(phases, out=features[0])
    np.sin(phases, out=features[1])
    features *= np.exp(-np.linalg.norm(frequencies, axis=1, keepdims=True) / 2)
    features = features.reshape(-1, n)
    features -= features.mean(axis=1, keepdims=True)
    if not linear:
        features -= (features @ centred.T) @ np.linalg.pinv(centred @ centred.T) @ centred
    variances, axes = np.linalg.eigh((features @ features.T).astype(float) / n)
    most = min(most, _FUNCTIONS_PER_DIMENSION * d, _MOST_FUNCTIONS, n // _ROWS_PER_FUNCTION)
    size = max(min(most, int(np.sum(variances > _LEAST_VARIANCE))), 1)
    variances, axes = variances[::-1][:size], axes[:, ::-1][:, :size]
    weights = (axes / np.sqrt(np.maximum(variances, _LEAST_VARIANCE))).T.astype(np.float32)
    # About as many as the polynomials of low degree, about half of the functions, and all of them.
    sizes = (d * (d + 3) // 2 + d * linear, 5 * d + 1, size)
    truncations = [Truncation(count, count, 1 / len(sizes)) for count in sizes]
    return Expansion(weights @ features, truncations).serial()


def rescaled(y: np.ndarray) -> np.ndarray:
    """Stretch the columns whose unit variance comes from a few outliers, to show their bulk."""
    bulk = np.quantile(np.abs(y - np.median(y, axis=0)), _BULK, axis=0)
    return y / np.clip(bulk, 1 / _MOST_STRETCH, 1)


@cache
def _frequencies(dim: int) -> np.ndarray:
    """Return wave vectors of rising length, in random directions. Each gives two features."""
    if dim == 1:
        lengths = np.linspace(_LOWEST_FREQUENCY, _HIGHEST_ON_A_LINE, 10)
    else:
        lengths = np.linspace(_LOWEST_FREQUENCY, _HIGHEST_IN_SPACE, min(16 * dim, 64))
    directions = np.random.default_rng(dim).standard_normal((len(lengths), dim))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return (lengths[:, None] * directions).astype(np.float32)


def column_expansion(column: np.ndarray, categorical: bool) -> Expansion:
    """Expand a column in its normal scores, their squares and cosines of its ranks.

    Categories get indicators. NaN is a gap, so each pair is judged on the rows that it shares.
    """
    present = ~np.isnan(column)
    known = column[present]
    n_functions = min(_COLUMN_FUNCTIONS, int(np.sqrt(len(known))))
    if categorical:
        features = indicators(known, n_functions)
    else:
        scores = midrank_scores(known).clip(-SCORE_LIMIT, SCORE_LIMIT)
        cosines = np.cos(np.pi * np.outer(midranks(known), np.arange(3, n_functions + 1)))
        features = np.column_stack([scores, scores**2, cosines])
    basis = _orthonormalise(features)
    functions = np.zeros((max(len(basis), 1), len(column)), np.float32)
    functions[: len(basis), present] = basis
    return Expansion(functions, _COLUMN_TRUNCATIONS)


def group_expansion(columns: Sequence[Expansion]) -> Expansion:
    """Stand for several columns by the principal components of their first functions."""
    if len(columns) == 1:
        return columns[0]
    firsts = np.array([column.functions[0] for column in columns])
    _, sizes, components = np.linalg.svd(firsts, full_matrices=False)
    components = components[sizes**2 > _LEAST_VARIANCE * sizes[0] ** 2][:_COLUMN_FUNCTIONS]
    present = firsts.any(axis=0)
    functions = components * present * float(present.sum()) ** 0.5
    effect = max(column.design_effect for column in columns)
    return Expansion(functions, _COLUMN_TRUNCATIONS, design_effect=effect)


def _orthonormalise(features: np.ndarray) -> np.ndarray:
    """Gram and Schmidt's process, which skips what a discrete column cannot tell apart."""
    basis = np.ones((1, len(features)))
    for feature in features.T:
        rest = feature - (basis @ feature / len(features)) @ basis
        if rest.var() > np.finfo(np.float32).eps:
            basis = np.vstack([basis, rest / rest.std()])
    return basis[1:]
