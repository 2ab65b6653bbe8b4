"""Linear maps that give data unit covariance."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .formulas import Array

# Shares of the largest variance. Rounding leaves about 1e-16 in a direction that has none.
_NULL_VARIANCE = 1e-14
_LEAST_VARIANCE = 1e-12
_WINSOR_LIMIT = 6  # median absolute deviations, which is 4 standard deviations of a normal law
_OUTLIER = 8  # standard deviations
_HUBER_LIMIT = 4  # times the root mean square length of a standardised row


def inverse_root(covariance: Array) -> Array:
    """Return the symmetric matrix that whitens each covariance. It is finite at any rank."""
    variances, axes = covariance.__array_namespace__().linalg.eigh(covariance)
    deviations = variances.clip(_LEAST_VARIANCE * variances[..., -1:]) ** 0.5
    return axes / deviations[..., None, :] @ axes.conj().mT


def triangular_factor(pieces: Iterable[np.ndarray]) -> np.ndarray:
    """Return R of the stacked pieces' QR, which keeps twice the digits that a covariance does."""
    factor: Any = None
    for piece in pieces:
        factor = np.linalg.qr(piece if factor is None else np.vstack([factor, piece]), mode="r")
    return factor


def whiten(values: np.ndarray) -> np.ndarray:
    """Whiten columns of about unit scale symmetrically, dropping directions with no variance."""
    centred = values - values.mean(axis=0)
    # Waking BLAS for one column would leave its threads spinning on the cores that a search needs.
    if centred.shape[1] == 1 and (variance := np.mean(centred**2)) > _NULL_VARIANCE:
        return centred * (1 / np.sqrt(variance))
    return np.dot(centred, _whitening(centred))


def whiten_space(values: np.ndarray) -> tuple[np.ndarray, float]:
    """Whiten columns in any units, and return the log of the factor by which volumes shrank.

    Huber's weights keep outliers from steering the map.
    """
    standard, scales = standardise(values)
    limit = _HUBER_LIMIT * np.sqrt(values.shape[1])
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
    """Centre each column at its median, divide by its winsorised spread, and return the spreads."""
    centred = values - np.median(values, axis=0)
    scales = np.ones(values.shape[1])
    for j, sizes in enumerate(np.abs(centred.T)):
        if sizes.any():
            typical = np.median(sizes[sizes > 0])
            scales[j] = typical * np.sqrt(np.mean(np.minimum(sizes / typical, _WINSOR_LIMIT) ** 2))
    return centred / scales, scales


def compress_outliers(values: np.ndarray) -> np.ndarray:
    """Standardise the columns, and draw their far values in without changing their order."""
    standard = standardise(values)[0]
    inliers = standard.clip(-_OUTLIER, _OUTLIER)
    return inliers + np.arcsinh(standard - inliers)


def unit_variance(values: np.ndarray) -> np.ndarray:
    """Centre the columns and give them unit variance, unless they are constant."""
    centred = values - values.mean(axis=0)
    return centred / np.maximum(centred.std(axis=0), 1e-12)


def residualise(values: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Return the residuals of a least-squares fit on `given`, whose columns are of like scale."""
    if not given.shape[1]:
        return values
    basis = whiten(given)
    centred = values - values.mean(axis=0)
    return centred - basis @ (basis.T @ centred) / len(basis)


def _whitening(centred: np.ndarray) -> np.ndarray:
    """Return the inverse root of the covariance or, below full rank, its scaled principal axes."""
    variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    kept = variances > _NULL_VARIANCE * max(1, variances.max(initial=0))
    mapping = axes[:, kept] / np.sqrt(variances[kept])
    return mapping @ axes.T if kept.all() else mapping
