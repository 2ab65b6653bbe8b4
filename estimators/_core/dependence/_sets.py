"""Find sets of components that depend on each other although no two of them do."""

from itertools import combinations
from math import comb

import numpy as np
from scipy.special import chdtri

_BUDGET = 2e10  # multiplications for one size of set
_MOST_ROWS = 2000
_LARGEST = 6


def hidden_sets(y: np.ndarray) -> list[tuple[int, ...]]:
    """Return disjoint sets of columns whose joint moments are too large for chance.

    Each column becomes a point on a circle, by its rank. Independent columns give every product of
    their sines and cosines a mean of zero; parities and modular sums do not. All the sets of one
    size come from one matrix product, and sizes grow while that stays affordable.
    """
    y = y[:: -(-len(y) // _MOST_ROWS)]
    angles = 2 * np.pi / len(y) * y.argsort(axis=0).argsort(axis=0).T
    circles = (2**0.5 * np.stack([np.cos(angles), np.sin(angles)], axis=1)).astype(np.float32)
    left, found = list(range(y.shape[1])), []
    for size in range(3, _LARGEST + 1):
        n_sets = comb(len(left), size)
        if not n_sets or 3 * n_sets * 2**size * len(y) > _BUDGET:
            break
        sets, statistics = _moments(circles[left], size)
        limit = chdtri(2**size, 1e-4 / n_sets) * _persistence(circles[left])
        names = np.array(left)[sets]
        for i in sorted(np.flatnonzero(statistics > limit), key=lambda i: -statistics[i]):
            if set(members := names[i].tolist()) <= set(left):
                found.append(tuple(members))
                left = [column for column in left if column not in members]
    return found


def _moments(circles: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return every set of `size` columns, and the chi-square sum of its mean products."""
    m, _, n = circles.shape
    tails = np.array(list(combinations(range(m), size // 2)))
    ends = _products(circles, tails)
    sets, statistics = [], []
    for last in range(size - size // 2 - 1, m - size // 2):
        heads = np.array([(*c, last) for c in combinations(range(last), size - size // 2 - 1)])
        first = int(np.searchsorted(tails[:, 0], last + 1))
        starts = _products(circles, heads)
        means = starts.reshape(-1, n) @ ends[first:].reshape(-1, n).T
        squares = (means**2).reshape(len(heads), starts.shape[1], -1, ends.shape[1])
        statistics.append(squares.sum(axis=(1, 3)).ravel() / n)
        i, j = np.indices((len(heads), len(tails) - first)).reshape(2, -1)
        sets.append(np.hstack([heads[i], tails[first + j]]))
    return np.vstack(sets), np.concatenate(statistics)


def _products(circles: np.ndarray, sets: np.ndarray) -> np.ndarray:
    """Multiply out each set's sines and cosines: shape (n_sets, 2 ** size, n)."""
    products = circles[sets[:, 0]]
    for columns in sets.T[1:]:
        products = products[:, :, None] * circles[columns][:, None]
        products = products.reshape(len(sets), -1, circles.shape[2])
    return products


def _persistence(circles: np.ndarray) -> float:
    """Bound how much slow variation in time inflates the variance of a mean of three factors."""
    n = circles.shape[2]
    power = np.abs(np.fft.rfft(circles, 2 * n)) ** 2
    correlations = np.fft.irfft(power)[..., 1:n] / n
    return float(1 + 2 * np.sum(np.abs(correlations) ** 3, axis=2).max())
