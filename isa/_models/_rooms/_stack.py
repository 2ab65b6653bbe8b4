"""A stack of white data sets, and the second moments of their demixed components."""

from dataclasses import dataclass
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
        n_sets, d, n_rows = sets.shape
        covariances = np.einsum("kit,kjt->kij", sets, sets.conj(), dtype=complex) / n_rows
        axes = np.linalg.eigh(covariances)[1][:, :, ::-1]
        whitening = axes.conj().mT @ inverse_root(covariances)
        white = np.ascontiguousarray(whitening @ sets, np.complex64)
        products = np.empty((n_sets, d, d, n_rows), np.float32)
        for i in range(d):
            products[:, i] = _packed(white[:, [i]] * white.conj())
        return cls(whitening, white, products.reshape(n_sets, d * d, n_rows))

    def identity(self) -> np.ndarray:
        n_sets, d, _ = self.white.shape
        return np.tile(np.eye(d, dtype=complex), (n_sets, 1, 1))

    def powers(self, rows: np.ndarray) -> np.ndarray:
        """Return the squared size of the components: shape (n_sets, n_components, n_rows)."""
        forms = rows.conj()[..., None] * rows[..., None, :] + _LOADING * np.eye(rows.shape[2])
        powers = _packed(forms).reshape(*rows.shape[:2], -1).astype(np.float32) @ self.products
        return np.maximum(powers, _LOADING, out=powers)

    def covariances(self, variances: np.ndarray) -> np.ndarray:
        """Weight the rows by each component's precision: shape (n_sets, n_components, d, d)."""
        n_sets, d, n_rows = self.white.shape
        packed = ((1 / variances) @ self.products.mT).reshape(n_sets, -1, d, d).astype(float)
        traces = np.trace(packed, axis1=2, axis2=3)[..., None, None]
        hermitian = (packed * (1 + 1j) + packed.mT * (1 - 1j)) / 2
        return (hermitian + _LOADING * (traces + 1) * np.eye(d)) / n_rows

    def channel_powers(self, maps: np.ndarray) -> np.ndarray:
        """Return each channel's power after each of `maps` (n_sets, n, d, d), over all the sets."""
        return np.sum(abs(maps @ np.linalg.inv(self.whitening)[:, None]) ** 2, axis=(0, 3))

    def patterns(self, matrices: np.ndarray) -> np.ndarray:
        """Return the mixing matrices: each column is a component as the channels have it."""
        return np.linalg.inv(matrices @ self.whitening)


def _packed(hermitian: np.ndarray) -> np.ndarray:
    return hermitian.real + hermitian.imag
