"""The recent rows of a stream, and how a new fit to them keeps the order and signs of the old."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import linear_sum_assignment

from estimators._core.blocks import blocks_of

_FEWEST_ROWS = 10  # for each channel
_NEW_SHARE = 0.1  # of the rows, before a fit would differ by more than its own error


@dataclass(frozen=True, eq=False)
class Window:
    """The last rows that `ISA.partial_fit` was given."""

    rows: np.ndarray
    n_since_fit: int = 0
    n_since_start: int = 0  # since the last fit from scratch

    def pushed(self, rows: np.ndarray, size: int) -> Self:
        kept, n = np.concatenate([self.rows, rows], dtype=float)[-size:].copy(), len(rows)
        return type(self)(kept, self.n_since_fit + n, self.n_since_start + n)

    def fitted(self, from_scratch: bool) -> Self:
        return replace(self, n_since_fit=0, n_since_start=0 if from_scratch else self.n_since_start)

    def is_due(self, size: int) -> bool:
        """Whether enough rows are complete, and enough of them are new."""
        n_complete = np.sum(~np.isnan(self.rows).any(axis=1))
        enough = n_complete >= min(_FEWEST_ROWS * self.rows.shape[1], size)
        return bool(enough and self.n_since_fit >= _NEW_SHARE * len(self.rows))


def matched(
    new: np.ndarray, dims: tuple[int, ...], old_mixing: np.ndarray, old_dims: tuple[int, ...]
) -> np.ndarray:
    """Give the blocks of a demixing matrix the places and bases of the old ones of their sizes."""
    overlaps, blocks, old_blocks = new @ old_mixing, blocks_of(dims), blocks_of(old_dims)
    gains = [
        [np.sum(overlaps[np.ix_(a, b)] ** 2) if len(a) == len(b) else -np.inf for a in blocks]
        for b in old_blocks
    ]
    parts = []
    for old, chosen in zip(old_blocks, linear_sum_assignment(gains, maximize=True)[1], strict=True):
        left, _, right = np.linalg.svd(overlaps[np.ix_(blocks[chosen], old)])
        parts.append((left @ right).T @ new[list(blocks[chosen])])  # Procrustes' rotation
    return np.vstack(parts)
