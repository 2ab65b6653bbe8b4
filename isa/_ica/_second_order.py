"""Separate by differences of spectrum and of loudness: diagonalise many covariances at once."""

import numpy as np

from .._time._spectra import SPECTRAL_FLOOR, band_covariances

_N_PIECES = 32
_MOST_STEPS = 100
_LEAST_CURVATURE = 0.05  # between sources that neither spectrum nor loudness tells apart


def diagonalise(z: np.ndarray) -> np.ndarray:
    """Return the demixing matrix of white rows that best decorrelates every band and every piece.

    It minimises Pham's criterion, the negative log-likelihood of Gaussian sources with a variance
    for each band of frequency and each piece of time, by Newton's steps on pairs of entries.
    """
    bands, widths = band_covariances(z)
    pieces = [piece for piece in np.array_split(z, _N_PIECES) if len(piece)]
    floor = SPECTRAL_FLOOR * np.eye(z.shape[1])
    covariances = np.array([*bands, *(piece.T @ piece / len(piece) + floor for piece in pieces)])
    weights = np.r_[widths, np.full(len(pieces), 1 / len(pieces))] / 2

    def criterion(matrix: np.ndarray) -> float:
        variances = np.sum(matrix @ covariances * matrix, axis=2)
        return weights @ np.log(variances).sum(axis=1) / 2 - np.linalg.slogdet(matrix)[1]

    # The axes of the low frequencies' share of the power are a rough solution already.
    matrix = np.linalg.eigh(np.tensordot(widths * np.cumsum(widths), bands, 1))[1].T
    value = criterion(matrix)
    for _ in range(_MOST_STEPS):
        step = _newton_step(matrix @ covariances @ matrix.T, weights) @ matrix
        trials = (matrix - step / 2**halvings for halvings in range(8))
        matrix = next((trial for trial in trials if criterion(trial) < value), matrix)
        matrix = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
        before, value = value, criterion(matrix)
        if before - value < 0.1 / len(z):  # a tenth of a unit of log-likelihood
            break
    return matrix


def _newton_step(covariances: np.ndarray, weights: np.ndarray) -> np.ndarray:
    variances = np.einsum("kii->ki", covariances)
    gradient = np.einsum("k,ki,kij->ij", weights, 1 / variances, covariances)
    h = (weights[:, None] / variances).T @ variances
    step = (h.T * gradient - gradient.T) / np.maximum(h * h.T - 1, _LEAST_CURVATURE)
    np.fill_diagonal(step, 0)
    return step
