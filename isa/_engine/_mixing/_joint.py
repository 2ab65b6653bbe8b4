"""Joint mixing: each of several data sets, real or complex, has a matrix of its own."""

from dataclasses import dataclass
from itertools import combinations, product
from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from scipy.linalg import block_diag

from estimators._core.blocks import Blocks
from estimators._core.formulas import Array

from ..._data._batches import Batch
from ._demixing import block_whitening
from ._instantaneous import LEAST_CURVATURE, Instantaneous
from ._protocol import padded

# What multiplying by 1, and by i, does to a number's real and imaginary parts.
UNITS = np.array([[[1.0, 0], [0, 1]], [[0, -1], [1, 0]]])


class LeakRoots(NamedTuple):
    """The leaks between each two sources, and the inverse root of their Hessian."""

    whitening: Array  # block-diagonal: it undoes the correlation between a source's components
    colouring: Array  # its inverse
    into: Array  # (n_pairs, n_leaks): the component that takes a leak in; padded with 0
    out_of: Array  # the same, for the component that leaks
    roots: Array  # (n_pairs, n_leaks, n_parts, n_leaks, n_parts); padded with 0

    def change(self, step: Array) -> Array:
        n_parts = self.roots.shape[-1]
        n = len(step) // n_parts
        entries = step.reshape(n, n_parts, n, n_parts)[self.into, :, self.out_of, 0]
        leaks = jnp.einsum("spgqh,sqh->spg", self.roots, entries)
        table = jnp.zeros((n, n, n_parts)).at[self.into, self.out_of].add(leaks)
        return jnp.einsum("uvg,gab->uavb", table, _units(n_parts)).reshape(n * n_parts, -1)

    def size(self, change: Array) -> Array:
        return abs(self.whitening @ change @ self.colouring).max()

    def padded(self, width: int) -> Self:
        whitening, colouring = padded(self.whitening, width), padded(self.colouring, width)
        return self._replace(whitening=whitening, colouring=colouring)


@dataclass(frozen=True)
class Joint:
    """A `MixingModel` in which a component can leak only into others of its own data set.

    Its matrix acts on the jointly white columns of all the sets. Each row draws on one set, and a
    complex component has two rows.
    """

    sets: tuple[int, ...]  # each component's data set, in block order
    n_parts: int = 1  # a component's real columns: 2 if it is complex

    def normalise(self, matrix: np.ndarray, blocks: Blocks) -> np.ndarray:
        lengths = np.linalg.norm(matrix.reshape(len(self.sets), -1), axis=1)
        return matrix / lengths.repeat(self.n_parts)[:, None]

    def precondition(
        self, matrix: Array, blocks: Blocks, sources: Batch, scores: Array
    ) -> LeakRoots:
        """Take the Hessian to be that at independence, which couples no two pairs of sources."""
        leaks, hessians = self._leaks(blocks), self.hessians(matrix, blocks, scores)
        shape = (len(leaks), max(map(len, leaks)))
        ends, roots = np.zeros((*shape, 2), int), np.zeros(shape[:1] + (shape[1], self.n_parts) * 2)
        for number, (pairs, hessian) in enumerate(zip(leaks, hessians, strict=True)):
            curvatures, axes = np.linalg.eigh(hessian)
            root = axes / np.sqrt(np.maximum(curvatures, LEAST_CURVATURE)) @ axes.T
            ends[number, : (n := len(pairs))] = pairs
            roots[number, :n, :, :n] = root.reshape((n, self.n_parts) * 2)
        whitening = block_whitening(matrix, blocks)
        return LeakRoots(whitening, np.linalg.inv(whitening), ends[..., 0], ends[..., 1], roots)

    def retract(self, matrix: Array, change: Array) -> Array:
        return Instantaneous().retract(matrix, change)

    def n_free(self, blocks: Blocks) -> int:
        return self.n_parts * sum(map(len, self._leaks(blocks)))

    def hessians(self, matrix: np.ndarray, blocks: Blocks, scores: np.ndarray) -> list[np.ndarray]:
        """Return, for each two sources, one row's Fisher information about their mutual leaks."""
        whitening, units = block_whitening(matrix, blocks), _units(self.n_parts)
        fisher = block_diag(*(_score_covariance(scores[:, block]) for block in blocks))
        shape = (len(self.sets), self.n_parts) * 2
        fisher = (whitening.T @ fisher @ whitening).reshape(shape)
        covariance = np.linalg.inv(whitening.T @ whitening).reshape(shape)
        hessians = []
        for pairs in self._leaks(blocks):
            into, out_of = pairs.T
            f, c = fisher[into][:, :, into], covariance[out_of][:, :, out_of]
            direct = np.einsum("gab,paqc,hcd,pbqd->pgqh", units, f, units, c)
            opposite = (into[:, None] == out_of) & (out_of[:, None] == into)
            crossed = np.einsum("pq,gab,hba->pgqh", opposite, units, units)
            hessians.append((direct + crossed).reshape(len(pairs) * self.n_parts, -1))
        return hessians

    def _leaks(self, blocks: Blocks) -> list[np.ndarray]:
        """For each two sources, list the ordered pairs of their components that share a set."""
        members = [[c // self.n_parts for c in block[:: self.n_parts]] for block in blocks]
        leaks = []
        for first, second in combinations(members, 2):
            pairs = np.array(
                [p for p in product(first, second) if self.sets[p[0]] == self.sets[p[1]]]
            )
            leaks.append(np.vstack([pairs, pairs[:, ::-1]]))
        return leaks


def _units(n_parts: int) -> np.ndarray:
    return UNITS[:n_parts, :n_parts, :n_parts]


def _score_covariance(scores: np.ndarray) -> np.ndarray:
    """That of a true density's scores on white rows is at least the identity, a Gaussian's."""
    variances, axes = np.linalg.eigh(scores.T @ scores / len(scores))
    return axes * np.maximum(variances, 1) @ axes.T


def real_columns(y: np.ndarray) -> np.ndarray:
    """Give each complex column as its real part and then its imaginary part."""
    return np.ascontiguousarray(y).view(float)


def real_matrix(matrix: np.ndarray) -> np.ndarray:
    """Return the matrix that acts on `real_columns` as this one acts on columns."""
    if np.isrealobj(matrix):
        return matrix
    return np.kron(matrix.real, UNITS[0]) + np.kron(matrix.imag, UNITS[1])
