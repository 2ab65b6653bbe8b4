"""A demixing matrix whose rows are in block order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from estimators._objectives import Blocks

from .._data._whiten import inverse_root


def blocks_of(dims: Sequence[int]) -> Blocks:
    """Number the rows of each block."""
    return tuple(tuple(range(a, b)) for a, b in pairwise(accumulate(dims, initial=0)))


@dataclass(frozen=True, eq=False)
class Layout:
    """Rows that turn white data into subspaces, and the sizes of those."""

    matrix: np.ndarray
    dims: tuple[int, ...]

    @classmethod
    def of(cls, parts: Iterable[np.ndarray]) -> Self:
        """Stack the blocks' rows, largest first so that equal sizes compile to equal code."""
        ordered = sorted(parts, key=len, reverse=True)
        return cls(np.vstack(ordered), tuple(map(len, ordered)))

    @property
    def blocks(self) -> Blocks:
        return blocks_of(self.dims)

    @property
    def parts(self) -> list[np.ndarray]:
        return np.split(self.matrix, np.cumsum(self.dims)[:-1])

    def normalised(self) -> Self:
        """Make each block white within itself, by the smallest change."""
        parts = [inverse_root(part @ part.T) @ part for part in self.parts]
        return type(self)(np.vstack(parts), self.dims)

    def orthogonal(self) -> Self:
        """Make all the rows orthonormal, by the smallest change."""
        left, _, right = np.linalg.svd(self.normalised().matrix, full_matrices=False)
        return type(self)(left @ right, self.dims)
