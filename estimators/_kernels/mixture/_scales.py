"""Fit a Gaussian scale mixture: round, concentric components, which only the radii decide."""

import numpy as np

from ..compile import kernel
from ._em import LEAST_VARIANCE

_N_CELLS = 256  # of the log of the squared radius, in which no component is narrower than several
_SIZES = (2, 3, 5, 8)
_STEPS, _LEAST_GAIN = 100, 0.1  # in log-likelihood


def scale_mixture(squared: np.ndarray, dim: int) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the log-likelihood, and each component's number of rows and variance.

    `squared` holds the squared radii of rows in `dim` dimensions. Akaike's rule chooses the size.
    """
    logs = np.log(squared + LEAST_VARIANCE)
    cells = ((logs - logs.min()) * (_N_CELLS / (np.ptp(logs) + 1))).astype(int)
    counts, totals = np.bincount(cells).astype(float), np.bincount(cells, squared)
    counts, powers = counts[counts > 0], totals[counts > 0] / counts[counts > 0] / dim
    best = -np.inf, counts[:0], counts[:0]
    for size in _SIZES:
        levels = np.searchsorted(counts.cumsum(), (np.arange(size) + 0.5) / size * len(squared))
        found = _iterate(counts, powers, powers[levels] + LEAST_VARIANCE, dim)
        if found[0] - 2 * size <= best[0] - 2 * len(best[1]):
            break
        best = found
    return best


@kernel
def _iterate(
    counts: np.ndarray, powers: np.ndarray, variances: np.ndarray, dim: int
) -> tuple[float, np.ndarray, np.ndarray]:
    """Run EM on cells that hold `counts` rows, whose coordinates have these mean squares."""
    m, n, before = len(variances), counts.sum(), -1e300
    sizes, shares, constants = np.full(m, n / m), np.empty(m), np.empty(m)
    for _ in range(_STEPS):
        for c in range(m):
            constants[c] = np.log(sizes[c] / n) - dim / 2 * np.log(2 * np.pi * variances[c])
        likelihood, sums = 0.0, np.full((2, m), 1e-9)
        for cell in range(len(counts)):
            top, total = -1e300, 0.0
            for c in range(m):
                shares[c] = constants[c] - dim / 2 * powers[cell] / variances[c]
                top = max(top, shares[c])
            for c in range(m):
                shares[c] = np.exp(shares[c] - top)
                total += shares[c]
            likelihood += counts[cell] * (top + np.log(total))
            for c in range(m):
                sums[0, c] += counts[cell] * shares[c] / total
                sums[1, c] += counts[cell] * shares[c] / total * powers[cell]
        for c in range(m):
            sizes[c], variances[c] = sums[0, c], sums[1, c] / sums[0, c] + LEAST_VARIANCE
        if likelihood - before < _LEAST_GAIN:
            break
        before = likelihood
    return likelihood, sizes, variances
