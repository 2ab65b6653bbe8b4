"""A local scale: each row's variance as a weighted sum of the mean powers in windows around it."""

from functools import partial
from typing import NamedTuple, Self

import numpy as np

from estimators._kernels.compile import kernel

CELL = 8  # rows that share their windows
_REACHES = np.array([1, 4, 16, 64])  # cells on either side, for windows of 24 to 1032 rows


class Windows(NamedTuple):
    """The windows of each cell. They end where time jumps, and leave out the row that they serve.

    `weights` has an entry for each reach, and a last one for the constant 1.
    """

    low: np.ndarray  # (n_reaches, n_cells): the first cell
    high: np.ndarray
    shares: np.ndarray  # one over the number of other rows

    @classmethod
    def of(cls, stretch: np.ndarray) -> Self:
        """Lay windows over rows that are numbered by their unbroken stretch of time."""
        ids, n = stretch[::CELL], len(stretch)
        cells, reaches = np.arange(len(ids)), _REACHES[:, None]
        low = np.maximum(cells - reaches, np.searchsorted(ids, ids, side="left"))
        high = np.minimum(cells + reaches + 1, np.searchsorted(ids, ids, side="right"))
        return cls(low, high, 1 / np.maximum(np.minimum(CELL * high, n) - CELL * low - 1, 1))

    def means(self, power: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return what the weights multiply at some rows: shape (n_reaches + 1, len(rows))."""
        units = np.eye(len(_REACHES) + 1)
        return np.array([self.variance(weights, power)[rows].clip(0) for weights in units])

    def variance(self, weights: np.ndarray, power: np.ndarray) -> np.ndarray:
        return smooth(power, weights, self, False)


@partial(kernel, fastmath={"contract", "nnan", "nsz"})
def smooth(
    values: np.ndarray, weights: np.ndarray, windows: Windows, transposed: bool
) -> np.ndarray:
    """Turn power into variance, or if `transposed`, a gradient in that into one in the power.

    Windows are symmetric, so the transpose only applies the shares before summing, not after.
    """
    low, high, shares = windows
    n_reaches, n_cells = low.shape
    cells, totals = np.zeros(n_cells), np.zeros(n_cells + 1)
    whole = len(values) // CELL  # Loops of a fixed length compile to far quicker code.
    for c in range(whole):
        total = 0.0
        for t in range(CELL):
            total += values[np.uint64(CELL * c + t)]
        cells[c] = total
    cells[-1] += values[CELL * whole :].sum()
    nearby, own = np.full(n_cells, 0.0 if transposed else weights[-1]), np.zeros(n_cells)
    for reach in range(n_reaches):
        if weights[reach] == 0:
            continue
        total = 0.0
        for c in range(n_cells):
            total += cells[c] * (shares[reach, c] if transposed else 1)
            totals[c + 1] = total
        for c in range(n_cells):
            window = totals[np.uint64(high[reach, c])] - totals[np.uint64(low[reach, c])]
            nearby[c] += weights[reach] * window * (1 if transposed else shares[reach, c])
            own[c] += weights[reach] * shares[reach, c]
    result = np.empty(len(values))
    for c in range(whole):
        level, share = nearby[c], own[c]
        for t in range(CELL):
            result[np.uint64(CELL * c + t)] = level - share * values[np.uint64(CELL * c + t)]
    for t in range(CELL * whole, len(values)):
        result[t] = nearby[-1] - own[-1] * values[t]
    return result
