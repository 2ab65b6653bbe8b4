"""A demixing matrix whose rows are in block order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import jax.scipy.linalg
import numpy as np
import scipy.linalg

from estimators._core.blocks import Blocks, blocks_of
from estimators._core.formulas import Array
from estimators._core.whitening import inverse_root


@dataclass(frozen=True, eq=False)
class Demixing:
    """Rows that turn white data into subspaces, and the sizes of those."""

    matrix: np.ndarray
    dims: tuple[int, ...]

    @classmethod
    def of(cls, parts: Iterable[np.ndarray]) -> Self:
        """Stack the blocks' rows, largest first so that equal sizes give equal `blocks`."""
        ordered = sorted(parts, key=len, reverse=True)
        return cls(np.vstack(ordered), tuple(map(len, ordered)))

    @classmethod
    def grouped(cls, matrix: np.ndarray, groups: Iterable[Sequence[int]]) -> Self:
        """Make a block of each group of the matrix's rows."""
        return cls.of(matrix[list(group)] for group in groups).normalised()

    @property
    def blocks(self) -> Blocks:
        return blocks_of(self.dims)

    @property
    def labels(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.dims)), self.dims)

    @property
    def parts(self) -> list[np.ndarray]:
        return np.split(self.matrix, np.cumsum(self.dims)[:-1])

    def ordered(self, dims: Sequence[int]) -> Self:
        """Put the blocks in the order of these sizes. Those of equal size keep theirs."""
        queues = {size: iter([part for part in self.parts if len(part) == size]) for size in dims}
        return type(self)(np.vstack([next(queues[size]) for size in dims]), tuple(dims))

    def normalised(self) -> Self:
        """Make each block white within itself, by the smallest change."""
        matrix, sizes = np.array(self.matrix, float), np.repeat(self.dims, self.dims)
        for size in set(self.dims):
            parts = matrix[sizes == size].reshape(-1, size, matrix.shape[1])
            matrix[sizes == size] = np.concatenate(inverse_root(parts @ parts.mT) @ parts)
        return type(self)(matrix, self.dims)

    def orthogonal(self) -> Self:
        """Make all the rows orthonormal, by the smallest change."""
        left, _, right = np.linalg.svd(self.normalised().matrix, full_matrices=False)
        return type(self)(left @ right, self.dims)


def block_whitening(matrix: Array, blocks: Blocks) -> Array:
    """Return the block-diagonal matrix that makes each block of ``matrix @ white row`` white."""
    parts = (matrix[block[0] : block[-1] + 1] for block in blocks)
    return block_diagonal([inverse_root(part @ part.T) for part in parts])


def block_diagonal(parts: Sequence[Array]) -> Array:
    library = scipy.linalg if isinstance(parts[0], np.ndarray) else jax.scipy.linalg
    return library.block_diag(*parts)
