"""Maps that leave the information unchanged and make it easier to estimate."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from ._ties import has_ties

_NULL_VARIANCE = 1e-14
_HEAVY_KURTOSIS = 15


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


def random_scores(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Hand out sorted normal draws by rank: they have the random spacings that volumes assume."""
    draws = np.sort(rng.standard_normal(values.shape), axis=0)
    return np.take_along_axis(draws, ranks(values, rng), axis=0)


def tame(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Standardise the columns, but give random scores to those with ties or wild values."""
    result = standardise(values)[0]
    for raw, column in zip(values.T, result.T, strict=True):
        if has_ties(raw) or np.mean(column.clip(-1e3, 1e3) ** 4) > _HEAVY_KURTOSIS:
            column[:] = random_scores(raw[:, None], rng)[:, 0]
    return result


def independent_columns(values: np.ndarray) -> np.ndarray:
    """Drop the columns that are constant, or linear in the columns before them."""
    values = values[:, [column.min() < column.max() for column in values.T]]
    if not 1 < values.shape[1] < len(values) - 1:
        return values
    design = np.column_stack([np.ones(len(values)), standardise(values)[0]])
    # Scaling rows keeps the rank, and stops one wild row from making the columns look alike.
    design /= np.abs(design).max(axis=1, keepdims=True)
    novelty = np.abs(np.linalg.qr(design).R.diagonal()) / np.linalg.norm(design, axis=0)
    return values[:, novelty[1:] > 1e-6]


def residualise(values: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Return the residuals of a least-squares fit on `given`, whose columns are of like scale."""
    if not given.shape[1]:
        return values
    basis = whiten(given)
    centred = values - values.mean(axis=0)
    return centred - basis @ (basis.T @ centred) / len(basis)


def whiten(values: np.ndarray) -> np.ndarray:
    """Whiten columns of about unit scale symmetrically, dropping directions with no variance."""
    centred = values - values.mean(axis=0)
    return np.dot(centred, _whitening(centred))


def whiten_space(values: np.ndarray) -> tuple[np.ndarray, float]:
    """Whiten columns in any units, and return the log of the factor by which volumes shrank.

    Wild rows do not steer the map.
    """
    standard, scales = standardise(values)
    limit = 4 * np.sqrt(values.shape[1])
    weights = limit / np.maximum(np.linalg.norm(standard, axis=1, keepdims=True), limit)
    standard -= np.sum(weights**2 * standard, axis=0) / np.sum(weights**2)
    mapping = _whitening(weights * standard)
    if mapping.shape[1] < values.shape[1]:
        raise np.linalg.LinAlgError(
            "The rows lie in a hyperplane, so they have no density. Leave out the columns that "
            "copy or linearly combine others, and bring more rows than columns."
        )
    return standard @ mapping, float(np.log(scales).sum() - np.linalg.slogdet(mapping)[1])


def standardise(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centre and scale each column so that wild values have no say, and return the scales."""
    centred = values - np.median(values, axis=0)
    scales = np.ones(values.shape[1])
    for j, sizes in enumerate(np.abs(centred.T)):
        if sizes.any():
            typical = np.median(sizes[sizes > 0])
            scales[j] = typical * np.sqrt(np.mean(np.minimum(sizes / typical, 6) ** 2))
    return centred / scales, scales


def _whitening(centred: np.ndarray) -> np.ndarray:
    variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    kept = variances > _NULL_VARIANCE * max(1, variances.max(initial=0))
    mapping = axes[:, kept] / np.sqrt(variances[kept])
    return mapping @ axes.T if kept.all() else mapping
