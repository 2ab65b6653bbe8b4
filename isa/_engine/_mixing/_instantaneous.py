"""Instantaneous mixing: each row is one real, square matrix times the sources."""

from dataclasses import dataclass
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from scipy.linalg import block_diag

from estimators._core.blocks import Blocks
from estimators._core.formulas import Array

from ..._data._batches import Batch
from ._demixing import Demixing
from ._fisher import fisher_information

LEAST_CURVATURE = 0.02  # between nearly Gaussian blocks there is none, and steps would be endless


class Chart(NamedTuple):
    """A step ``s`` gives the relative change ``basis (direct * s + crossed * s.T) basis.T``."""

    origin: Array
    basis: Array  # block-diagonal and orthogonal
    direct: Array  # zero inside the blocks, as is `crossed`
    crossed: Array

    def change(self, step: Array) -> Array:
        return self.basis @ (self.direct * step + self.crossed * step.T) @ self.basis.T

    @property
    def variances(self) -> Array:
        """Those of the estimate's relative errors, in the `basis` and for one row."""
        return self.direct**2 + self.crossed**2


@dataclass(frozen=True)
class Instantaneous:
    """Any invertible matrix of white rows. A `MixingModel` whose parameters are that matrix."""

    def demix(self, params: Array, rows: Array) -> tuple[Array, Array]:
        return rows @ params.T, jnp.linalg.slogdet(params)[1]

    def mix(self, params: Array, sources: Array) -> Array:
        return sources @ np.linalg.inv(params).T

    def normalise(self, params: Array, blocks: Blocks) -> Array:
        return Demixing(params, tuple(map(len, blocks))).normalised().matrix

    def precondition(self, params: Array, blocks: Blocks, sources: Batch, scores: Array) -> Chart:
        """Take the Hessian to be that at independence.

        In the eigenvectors of each block's scores, that couples entry (i, j) of a relative change
        only to (j, i), through the matrix ``[[h_ij, 1], [1, h_ji]]`` of Fisher informations.
        """
        basis = block_diag(*(np.linalg.eigh(scores[:, b].T @ scores[:, b])[1] for b in blocks))
        between = 1 - block_diag(*(np.ones((len(b), len(b))) for b in blocks))
        direct, crossed = self._inverse_root(
            fisher_information(scores @ basis, sources.mapped(basis.T))
        )
        return Chart(params, basis, between * direct, between * crossed)

    def retract(self, chart: Chart, step: Array) -> Array:
        """Take the matrix exponential, which keeps the determinant, to second order."""
        change = chart.change(step)
        return chart.origin + change @ (chart.origin + change @ chart.origin / 2)

    def step_size(self, chart: Chart, step: Array) -> Array:
        return jnp.abs(chart.change(step)).max()

    def n_free(self, blocks: Blocks) -> int:
        return sum(map(len, blocks)) ** 2 - sum(len(block) ** 2 for block in blocks)

    def _inverse_root(self, h: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the first row of each pair's Hessian to the power -1/2."""
        ones = np.ones_like(h)
        curvatures, axes = np.linalg.eigh(
            np.stack([h, ones, ones, h.T], -1).reshape(*h.shape, 2, 2)
        )
        roots = np.maximum(curvatures, LEAST_CURVATURE) ** -0.5
        direct, crossed = np.einsum("ijk,ijk,ijlk->lij", axes[:, :, 0], roots, axes)
        return direct, crossed


@dataclass(frozen=True)
class Rotation(Instantaneous):
    """An orthogonal matrix, which keeps the sources exactly uncorrelated. Its steps are skew."""

    def normalise(self, params: Array, blocks: Blocks) -> Array:
        return Demixing(params, tuple(map(len, blocks))).orthogonal().matrix

    def n_free(self, blocks: Blocks) -> int:
        return super().n_free(blocks) // 2

    def _inverse_root(self, h: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        direct = 1 / np.sqrt(2 * np.maximum(h + h.T - 2, 2 * LEAST_CURVATURE))
        return direct, -direct
