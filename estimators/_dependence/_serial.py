"""Detect autocorrelation, and measure by how much it inflates the variance of a mean."""

from collections.abc import Iterable

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.special import chdtrc

_LAGS_TESTED = 5
_MEMORY_LEVEL = 1e-3  # so that independent rows hardly ever draw a warning
# A sum of squared autocorrelations below this inflates a variance by under 4%.
_NEGLIGIBLE_MEMORY = 0.02


def autocorrelations(values: np.ndarray, n_lags: int) -> np.ndarray:
    """The autocorrelations of centred columns at lags 1 to `n_lags`."""
    covariances = irfft(np.abs(rfft(values, 2 * len(values), axis=0)) ** 2, axis=0)
    return covariances[1 : n_lags + 1] / np.maximum(covariances[0], 1e-12)


def power_spectra(functions: np.ndarray) -> np.ndarray:
    """Return the periodogram of each row, scaled to a mean of 1."""
    power = np.abs(rfft(functions, next_fast_len(functions.shape[1], real=True))) ** 2
    return power / (power.mean(axis=1, keepdims=True) + 1e-20)


def has_memory(
    values: np.ndarray, level: float = _MEMORY_LEVEL, orders: Iterable[np.ndarray] = ()
) -> bool:
    """Box and Pierce's test on each column, for autocorrelations large enough to matter.

    What the rows keep of those in other `orders` does not count.
    """
    n, d = values.shape
    n_lags = min(_LAGS_TESTED, n // 4)
    found = autocorrelations(values, n_lags)
    if reordered := [autocorrelations(values[order], n_lags) for order in orders]:
        kept = np.mean(reordered, axis=0)
        found = (found - kept) / (1 - kept.clip(0))
    squares = np.sum(found**2, axis=0).max()
    return bool(squares > _NEGLIGIBLE_MEMORY and d * chdtrc(n_lags, n * squares) < level)


def shared_memory(x: np.ndarray, y: np.ndarray) -> float:
    """How many rows count as one in a correlation between centred columns (Bartlett's factor)."""
    shared = np.prod([autocorrelations(v, len(v) // 4).max(axis=1) for v in (x, y)], axis=0)
    return float(1 + 2 * shared[np.minimum.accumulate(shared) > 1 / len(x)].sum())


def product_memory(values: np.ndarray) -> float:
    """Bound Bartlett's factor for the product of any three or more independent columns."""
    cubes = np.abs(autocorrelations(values, len(values) - 1)) ** 3
    return float(1 + 2 * cubes.sum(axis=0).max())
