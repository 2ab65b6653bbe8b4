"""A stack of white data sets, and the second moments of their demixed components."""

from dataclasses import dataclass
from math import isqrt
from typing import Self

import numpy as np

from estimators._core.whitening import inverse_root

# White noise of this relative power is taken to be in every row. It outweighs the rounding of
# single precision, so that powers stay positive and covariances invertible.
_LOADING = 1e-6


@dataclass(frozen=True, eq=False)
class Stack:
    """Many complex data sets of one size, whose demixing matrices are stacked in the same way.

    Each row's outer product is kept as the sum of its real and imaginary parts. One is symmetric
    and the other skew, so nothing is lost, and every moment is one product of real matrices.
    """

    whitening: np.ndarray  # (n_sets, d, d), strongest direction first
    white: np.ndarray  # (n_sets, d, n_rows)
    products: np.ndarray  # (n_sets, d * d, n_rows)

    @classmethod
    def of(cls, sets: np.ndarray) -> Self:
        """Whiten centred data sets of shape (n_sets, d, n_rows)."""
        n_rows = sets.shape[2]
        covariances = np.einsum("kit,kjt->kij", sets, sets.conj(), dtype=complex) / n_rows
        axes = np.linalg.eigh(covariances)[1][:, :, ::-1]
        whitening = axes.conj().mT @ inverse_root(covariances)
        white = np.ascontiguousarray(whitening @ sets, np.complex64)
        return cls(whitening, white, outer_products(white))

    def identity(self) -> np.ndarray:
        n_sets, d, _ = self.white.shape
        return np.tile(np.eye(d, dtype=complex), (n_sets, 1, 1))

    def powers(self, rows: np.ndarray) -> np.ndarray:
        """Return the squared size of the components: shape (n_sets, n_components, n_rows)."""
        forms = rows.conj()[..., None] * rows[..., None, :] + _LOADING * np.eye(rows.shape[2])
        powers = packed(forms).astype(np.float32) @ self.products
        return np.maximum(powers, _LOADING, out=powers)

    def covariances(self, variances: np.ndarray) -> np.ndarray:
        """Weight the rows by each component's precision: shape (n_sets, n_components, d, d)."""
        _, d, n_rows = self.white.shape
        sums = unpacked((1 / variances) @ self.products.mT)
        return (sums + _LOADING * (traces(sums) + 1) * np.eye(d)) / n_rows

    def channel_powers(self, maps: np.ndarray) -> np.ndarray:
        """Return each channel's power after each of `maps` (n_sets, n, d, d), over all the sets."""
        return np.sum(abs(maps @ np.linalg.inv(self.whitening)[:, None]) ** 2, axis=(0, 3))

    def patterns(self, matrices: np.ndarray) -> np.ndarray:
        """Return the mixing matrices: each column is a component as the channels have it."""
        return np.linalg.inv(matrices @ self.whitening)


def outer_products(vectors: np.ndarray) -> np.ndarray:
    """Pack the outer products of `vectors` (n_sets, d, n_rows): shape (n_sets, d * d, n_rows)."""
    n_sets, d, n_rows = vectors.shape
    products = np.empty((n_sets, d, d, n_rows), vectors.real.dtype)
    for i in range(d):
        row = vectors[:, [i]] * vectors.conj()
        products[:, i] = row.real + row.imag
    return products.reshape(n_sets, d * d, n_rows)


def packed(hermitian: np.ndarray) -> np.ndarray:
    """Turn matrices into real vectors, whose dot products are the traces of their products."""
    return (hermitian.real + hermitian.imag).reshape(*hermitian.shape[:-2], -1)


def unpacked(vectors: np.ndarray) -> np.ndarray:
    d = isqrt(vectors.shape[-1])
    square = vectors.reshape(*vectors.shape[:-1], d, d).astype(float)
    return (square * (1 + 1j) + square.mT * (1 - 1j)) / 2


def traces(hermitian: np.ndarray) -> np.ndarray:
    return np.trace(hermitian.real, axis1=-2, axis2=-1)[..., None, None]
