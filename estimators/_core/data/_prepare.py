"""Maps that leave the information unchanged and make it easier to estimate."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from ..whitening import residualise, standardise, unit_variance, whiten
from ._ties import has_ties

_HEAVY_KURTOSIS = 15  # above an exponential law's 9, and far below a log-normal's 114
_COLLINEAR = 1e-6  # the share of a column that is new, if it was stored in single precision


def prepare(
    blocks: Sequence[np.ndarray], given: np.ndarray, rng: np.random.Generator
) -> tuple[list[np.ndarray], np.ndarray]:
    """Take grid scores, remove the linear effect of `given`, and whiten each variable.

    `given` has no columns if there is no condition. A variable that is constant, or a copy of
    the condition, comes back with no columns.
    """
    *scores, z = (grid_scores(independent_columns(v), rng) for v in (*blocks, given))
    return [whiten(residualise(block, z)) for block in scores], whiten(z)


def ranks(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rank each column from 0, breaking ties at random and independently in each column."""
    result = np.empty(values.shape, dtype=np.int64)
    for column, ranked in zip(values.T, result.T, strict=True):
        if has_ties(column):
            shuffle = rng.permutation(len(column))
            order = shuffle[column[shuffle].argsort(kind="stable")]
        else:
            order = column.argsort()
        ranked[order] = np.arange(len(column))
    return result


def grid_scores(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Replace each column by the normal quantiles of its ranks."""
    return _normal_grid(len(values))[ranks(values, rng)]


@lru_cache(maxsize=1)
def _normal_grid(n: int) -> np.ndarray:
    return ndtri((np.arange(n) + 0.5) / n)


def midranks(column: np.ndarray) -> np.ndarray:
    """Rank a column between 0 and 1, giving tied values the mean of their ranks."""
    _, level, counts = np.unique(column, return_inverse=True, return_counts=True)
    return (counts.cumsum() - counts / 2)[level] / len(column)


def midrank_scores(column: np.ndarray) -> np.ndarray:
    """Standardise the normal quantiles of the mid-ranks, so that ties stay tied."""
    return unit_variance(ndtri(midranks(column)))


def random_scores(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Hand out sorted normal draws by rank: they have the random spacings that volumes assume."""
    draws = np.sort(rng.standard_normal(values.shape), axis=0)
    return np.take_along_axis(draws, ranks(values, rng), axis=0)


def standard_form(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Whiten a variable, after giving random scores to its columns with ties or heavy tails."""
    values = independent_columns(values)
    result = standardise(values)[0]
    for raw, column in zip(values.T, result.T, strict=True):
        if has_ties(raw) or np.mean(column.clip(-1e3, 1e3) ** 4) > _HEAVY_KURTOSIS:
            column[:] = random_scores(raw[:, None], rng)[:, 0]
    return whiten(result)


def independent_columns(values: np.ndarray) -> np.ndarray:
    """Drop the columns that are constant, or linear in the columns before them."""
    values = values[:, [column.min() < column.max() for column in values.T]]
    if not 1 < values.shape[1] < len(values) - 1:
        return values
    design = np.column_stack([np.ones(len(values)), standardise(values)[0]])
    # Scaling rows keeps the rank, and stops one outlier from making the columns look alike.
    design /= np.abs(design).max(axis=1, keepdims=True)
    novelty = np.abs(np.linalg.qr(design).R.diagonal()) / np.linalg.norm(design, axis=0)
    return values[:, novelty[1:] > _COLLINEAR]


def indicators(column: np.ndarray, most: int) -> np.ndarray:
    """Give each of the `most` commonest values a column of zeros and ones."""
    return 1.0 * (column[:, None] == commonest(column, most))


def commonest(column: np.ndarray, most: int) -> np.ndarray:
    levels, counts = np.unique(column, return_counts=True)
    return levels[np.argsort(-counts, kind="stable")[:most]]
