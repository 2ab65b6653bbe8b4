"""Find the channels whose values pile up at an end of their range, as a saturated sensor's do."""

from typing import NamedTuple, Self

import numpy as np

from ..._data._rows import chunks

MOST_LEFT_OUT = 0.5  # of the rows; what is left of more is a box, in which no source is independent
_FEWEST_LEVELS = 16  # a column with fewer may be discrete by nature
_NEXT_LEVELS = 4
_PILE = 4  # times the count of any of the next levels; a smooth law thins out towards its ends


class Limits(NamedTuple):
    """The values at which each column is clipped, or infinity."""

    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, sample: np.ndarray) -> Self:
        # A row that recurs whole, as in silence or a dropout, is not one sensor's doing.
        mixture = np.random.default_rng(0).random(sample.shape[1])
        distinct = sample[np.unique(sample @ mixture, return_index=True)[1]]
        return cls(*np.array([_limits(column) for column in distinct.T]).T)

    def reached(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Mark the rows to leave out. Give the share clipped in each channel, and last in any."""
        clipped, counts = np.zeros(len(X), bool), np.zeros(X.shape[1])
        for part in chunks(*X.shape) if np.isfinite(self).any() else ():
            cells = (X[part] == self.low) | (X[part] == self.high)
            clipped[part], counts = cells.any(axis=1), counts + cells.sum(axis=0)
        return clipped & (clipped.mean() < MOST_LEFT_OUT), np.append(counts, clipped.sum()) / len(X)


def _limits(column: np.ndarray) -> tuple[float, float]:
    levels, counts = np.unique(column, return_counts=True)
    if len(levels) < _FEWEST_LEVELS:
        return -np.inf, np.inf
    low, high = (c[0] > _PILE * c[1 : 1 + _NEXT_LEVELS].max() for c in (counts, counts[::-1]))
    # Many quantities are often exactly zero, so that alone shows no clipping.
    low &= bool(levels[0]) or high
    return levels[0] if low else -np.inf, levels[-1] if high else np.inf
