"""Instantaneous mixing: each row is one real, square matrix times the sources."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np

from estimators._core.blocks import Blocks
from estimators._core.formulas import Array

from ..._data._batches import Batch
from ..._time._correlation import MEAN_CURVATURE
from ._demixing import Demixing, block_diagonal
from ._fisher import fisher_information
from ._protocol import padded

LEAST_CURVATURE = 0.02  # between nearly Gaussian blocks there is none, and steps would be endless
_TERMS = 6  # of the exponential, so that a step that is taken back ends where it began


class PairwiseRoot(NamedTuple):
    """The inverse root of a Hessian that, in the `basis`, couples entry (i, j) only to (j, i)."""

    basis: Array  # block-diagonal and orthogonal
    direct: Array  # zero inside the blocks, as is `crossed`
    crossed: Array

    def change(self, step: Array) -> Array:
        step = self.basis.T @ step @ self.basis
        return self.basis @ (self.direct * step + self.crossed * step.T) @ self.basis.T

    def size(self, change: Array) -> Array:
        return abs(change).max()

    def padded(self, width: int) -> Self:
        return type(self)(*(padded(matrix, width) for matrix in self))

    @property
    def variances(self) -> Array:
        """Those of the estimate's relative errors, in the `basis` and for one row."""
        return self.direct**2 + self.crossed**2


@dataclass(frozen=True)
class Instantaneous:
    """The `MixingModel` of any invertible matrix."""

    def normalise(self, matrix: np.ndarray, blocks: Blocks) -> np.ndarray:
        return Demixing(matrix, tuple(map(len, blocks))).normalised().matrix

    def precondition(
        self, matrix: Array, blocks: Blocks, sources: Batch, scores: Array
    ) -> PairwiseRoot:
        """Take the Hessian to be that at independence.

        In the eigenvectors of each block's scores, that couples entry (i, j) of a relative change
        only to (j, i), through the matrix ``[[h_ij, 1], [1, h_ji]]`` of Fisher informations. In a
        recording, the penalty on their sum adds its curvature to all four.
        """
        xp, parts = scores.__array_namespace__(), [scores[:, b[0] : b[-1] + 1] for b in blocks]
        basis = block_diagonal([xp.linalg.eigh((part.T @ part).astype(float))[1] for part in parts])
        labels = np.repeat(np.arange(len(blocks)), list(map(len, blocks)))
        turned = Batch(scores).mapped(basis.T).rows
        h = fisher_information(turned, sources.mapped(basis.T))
        penalty = 0 if sources.timing is None else MEAN_CURVATURE
        roots = self._inverse_root(h + penalty, 1 + penalty)
        return PairwiseRoot(basis, *(root * (labels[:, None] != labels) for root in roots))

    def retract(self, matrix: Array, change: Array) -> Array:
        moved = matrix
        for order in range(_TERMS, 0, -1):
            moved = matrix + change @ moved / order
        return moved

    def n_free(self, blocks: Blocks) -> int:
        return sum(map(len, blocks)) ** 2 - sum(len(block) ** 2 for block in blocks)

    def _inverse_root(self, h: Array, coupling: float) -> tuple[Array, Array]:
        """Return the first row of each pair's Hessian to the power -1/2, from its eigenvalues."""
        mean, half_gap = (h + h.T) / 2, (h - h.T) / 2
        radius = (half_gap**2 + coupling**2) ** 0.5
        stiff, soft = ((mean + r).clip(LEAST_CURVATURE) ** -0.5 for r in (radius, -radius))
        slope = (stiff - soft) / (2 * radius)
        return (stiff + soft) / 2 + half_gap * slope, coupling * slope


@dataclass(frozen=True)
class Rotation(Instantaneous):
    """An orthogonal matrix, which keeps the sources exactly uncorrelated. Its changes are skew."""

    def normalise(self, matrix: np.ndarray, blocks: Blocks) -> np.ndarray:
        return Demixing(matrix, tuple(map(len, blocks))).orthogonal().matrix

    def retract(self, matrix: Array, change: Array) -> Array:
        """Take Cayley's transform of ``tanh(change / 2)``, which is exactly orthogonal."""
        squared = change @ change / 4
        half = (change - squared @ (change - 2 / 5 * squared @ change) / 3) / 2
        return jnp.linalg.solve(jnp.eye(len(half), dtype=half.dtype) - half, matrix + half @ matrix)

    def n_free(self, blocks: Blocks) -> int:
        return super().n_free(blocks) // 2

    def _inverse_root(self, h: Array, coupling: float) -> tuple[Array, Array]:
        direct = (2 * (h + h.T - 2 * coupling).clip(2 * LEAST_CURVATURE)) ** -0.5
        return direct, -direct
