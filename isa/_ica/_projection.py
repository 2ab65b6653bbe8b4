"""Iterative projection: Ono's auxiliary-function update of a demixing matrix, row by row."""

import numpy as np


def project(matrices: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    """Lower ``sum_i w_i V_i w_i^H - 2 log |det W|`` by minimising it over each row in turn.

    Parameters
    ----------
    matrices : ndarray, shape (..., d, d)
        Demixing matrices ``W`` of white data, real or complex.
    covariances : ndarray, shape (..., n_sources, d, d)
        The ``V_i``. Any further rows are stationary Gaussian noise, whose best rows are those that
        are uncorrelated with the sources.

    Returns
    -------
    ndarray, shape (..., d, d)
        With rows of unit length, since a source's scale is free.
    """
    matrices = matrices.copy()
    n_sources, d = covariances.shape[-3:-1]
    sources, noise = matrices[..., :n_sources, :], matrices[..., n_sources:, :]
    for i in range(n_sources):
        row = np.linalg.solve(matrices @ covariances[..., i, :, :], np.eye(d)[i]).conj()
        sources[..., i, :] = row / np.linalg.norm(row, axis=-1, keepdims=True)
        if n_sources < d:
            noise[...] = complement(sources)
    return matrices


def complement(rows: np.ndarray) -> np.ndarray:
    """Return orthonormal rows that are orthogonal to the given ones, and complete a basis."""
    return np.linalg.qr(rows.mT, mode="complete")[0].mT[..., rows.shape[-2] :, :]
