"""White data sets, and their matrices as the parameters of the joint mixing model."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import block_diag

from estimators._core.blocks import blocks_of
from estimators._core.whitening import inverse_root

from ..._data._batches import Batches
from ..._data._rows import SAMPLE_ROWS, Rows, stratified
from ..._data._spans import Spans
from ..._engine._mixing._demixing import Demixing
from ..._engine._mixing._joint import Joint, real_columns, real_matrix
from ..._stages._prepare._whiten import RANK_TOLERANCE

# Sets that share a signal exactly would have infinite information. So would a complex signal that
# keeps to a line. Noise of this size makes it finite.
_DITHER = 0.01


class Solution(NamedTuple):
    """A matrix for each white set. Row `i` of each is in the source ``labels[i]``."""

    matrices: list[np.ndarray]
    labels: np.ndarray  # rising

    @classmethod
    def scalar(cls, matrices: list[np.ndarray]) -> Self:
        return cls(matrices, np.arange(max(map(len, matrices))))

    def reordered(self, orders: np.ndarray) -> Self:
        """Reorder each set's rows. An order may be padded."""
        pairs = zip(self.matrices, orders, strict=True)
        return self._replace(matrices=[matrix[order[: len(matrix)]] for matrix, order in pairs])

    def grouped(self, groups: list[list[int]]) -> Self:
        """Make a source of each group of rows."""
        orders = np.tile(np.concatenate(groups), (len(self.matrices), 1))
        labels = np.repeat(np.arange(len(groups)), list(map(len, groups)))
        return self.reordered(orders)._replace(labels=labels)


def whitening_of(centred: np.ndarray) -> np.ndarray:
    """Return the principal axes of the standardised columns, real or complex, at unit variance."""
    scale = np.hypot.reduce(abs(centred), axis=0) / np.sqrt(len(centred))
    units = np.divide(1, scale, out=np.zeros_like(scale), where=np.ptp(centred, axis=0) != 0)
    _, singular_values, axes = np.linalg.svd(
        np.linalg.qr(centred * units, mode="r"), full_matrices=False
    )
    kept = singular_values > RANK_TOLERANCE * singular_values[0]
    return axes[kept].conj() * units * np.sqrt(len(centred)) / singular_values[kept, None]


@dataclass(frozen=True, eq=False)
class Sets:
    """Data sets that are each white, and their real columns made white together."""

    white: list[np.ndarray]  # (n_rows, n_components)
    rows: Rows

    @classmethod
    def of(cls, white: list[np.ndarray], rng: np.random.Generator) -> Self:
        columns = real_columns(np.hstack(white))
        if np.linalg.eigvalsh(columns.T @ columns / len(columns))[0] < _DITHER**2 / 100:
            columns = rng.normal(columns, _DITHER)
            columns -= columns.mean(axis=0)
            edges = np.cumsum([z.shape[1] for z in white[:-1]], dtype=int)
            white = np.split(columns.view(white[0].dtype), edges, axis=1)
        whitening = inverse_root(columns.T @ columns / len(columns))
        whole = Spans.of_lengths([len(columns)])
        return cls(white, Rows(columns, whole, np.zeros(len(whitening)), whitening[None]))

    @property
    def sizes(self) -> list[int]:
        return [z.shape[1] for z in self.white]

    @property
    def n_parts(self) -> int:
        return 2 if np.iscomplexobj(self.white[0]) else 1

    @property
    def batches(self) -> Batches:
        return Batches(self.rows, None)

    @cached_property
    def sample(self) -> list[np.ndarray]:
        return [z[stratified(len(z), SAMPLE_ROWS)] for z in self.white]

    def components(self, solution: Solution) -> list[np.ndarray]:
        """Demix the `sample`."""
        return [z @ matrix.T for z, matrix in zip(self.sample, solution.matrices, strict=True)]

    def dims(self, labels: np.ndarray) -> tuple[int, ...]:
        """Count each source's real columns."""
        return tuple((self.n_parts * np.bincount(self._sources(labels))).tolist())

    def model(self, labels: np.ndarray) -> Joint:
        sets = np.repeat(np.arange(len(self.white)), self.sizes)
        return Joint(tuple(sets[self._order(labels)].tolist()), self.n_parts)

    def matrix(self, solution: Solution) -> np.ndarray:
        """Return the solution as the matrix of its `model`."""
        matrices, labels = solution
        matrix = real_matrix(block_diag(*matrices)[self._order(labels)])
        matrix = matrix @ np.linalg.inv(self.rows.filters[0])
        return self.model(labels).normalise(matrix, blocks_of(self.dims(labels)))

    def solution(self, matrix: np.ndarray, labels: np.ndarray) -> Solution:
        """Undo `matrix`."""
        whole = matrix @ self.rows.filters[0]
        if self.n_parts == 2:
            whole = whole[::2, ::2] + 1j * whole[1::2, ::2]
        whole = whole[np.argsort(self._order(labels))]
        return Solution([whole[np.ix_(own, own)] for own in blocks_of(self.sizes)], labels)

    def demixing(self, solution: Solution) -> Demixing:
        """Return the solution as subspaces of the jointly white rows."""
        return Demixing(self.matrix(solution), self.dims(solution.labels)).normalised()

    def _sources(self, labels: np.ndarray) -> np.ndarray:
        return np.concatenate([labels[:size] for size in self.sizes])

    def _order(self, labels: np.ndarray) -> np.ndarray:
        """From the order of the sets to that of the blocks."""
        return np.argsort(self._sources(labels), kind="stable")
