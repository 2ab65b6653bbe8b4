"""The recent rows of a stream, and how a new fit to them keeps the order and signs of the old."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.optimize import linear_sum_assignment

from estimators._core.blocks import blocks_of

_FEWEST_ROWS = 10  # for each channel
_NEW_SHARE = 0.1  # of the rows, before a fit would differ by more than its own error


@dataclass(frozen=True, eq=False)
class Window:
    """The last rows that `ISA.partial_fit` was given, and when it is to fit them."""

    rows: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    size: int = 1
    n_before: int = 0  # the rows of a `fit`, whose matrix stays until the window has as many
    n_seen: int = 0
    fitted_at: int = 0  # `n_seen` at the last fit
    started_at: int = 0  # and at the last one from scratch
    settled: bool = False  # whether the sizes are fixed: by `fit`, or a full window's good verdict

    def pushed(self, rows: np.ndarray, size: int) -> Self:
        kept = np.concatenate([self.rows.reshape(-1, rows.shape[1]), rows[-size:]], dtype=float)
        return replace(self, rows=kept[-size:], size=size, n_seen=self.n_seen + len(rows))

    def fitted(self, from_scratch: bool, is_sound: bool = False) -> Self:
        if not from_scratch:
            return replace(self, fitted_at=self.n_seen)
        settled = self.settled or (is_sound and self.is_full)
        return replace(self, fitted_at=self.n_seen, started_at=self.n_seen, settled=settled)

    @property
    def is_full(self) -> bool:
        return len(self.rows) == self.size

    @property
    def n_missing(self) -> int:
        """How many more complete rows a fit needs."""
        n_complete = int(np.isfinite(self.rows).all(axis=1).sum())
        return max(min(_FEWEST_ROWS * self.rows.shape[1], self.size // 2) - n_complete, 0)

    @property
    def is_due(self) -> bool:
        """Whether there are enough rows, and enough of them are new."""
        is_new = self.n_seen - self.fitted_at >= _NEW_SHARE * len(self.rows)
        return is_new and len(self.rows) >= min(self.n_before, self.size) and not self.n_missing

    @property
    def flat(self) -> np.ndarray:
        """Mark the columns that do not vary."""
        return ~(np.fmax.reduce(self.rows) > np.fmin.reduce(self.rows))

    def needs_start(self, lost: bool) -> bool:
        """Start afresh as the rows double, and later once a window if the sources are `lost`."""
        if not self.settled and self.started_at < self.size:
            return self.n_seen >= min(2 * self.started_at, self.size)
        return (lost or not self.settled) and self.n_seen - self.started_at >= self.size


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
