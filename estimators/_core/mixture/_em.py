"""Expectation-maximisation for a Gaussian mixture, compiled.

A fit runs it hundreds of times on small problems, where overheads would rule in NumPy.
Each log-density is linear in the monomials ``1, y_i, y_i y_j``, so both steps are products of a
few short rows with long ones, which the compiler vectorises.
"""

from functools import partial

import numpy as np

from ..neighbours import kernel

TILE = 256
_FLOOR = 1e-6  # the least variance of a component; the data have unit variance


@partial(kernel, fastmath=True)
def _weighted_sum(a: np.ndarray, b: np.ndarray, c: np.ndarray, n: int) -> float:
    total = 0.0
    for i in range(n):
        total += a[i] * b[i] * c[i]
    return total


# Loops that store must not be reordered: the order would depend on addresses, and so vary by run.
@partial(kernel, fastmath={"contract", "nnan", "nsz"})
def responsibilities(
    monomials: np.ndarray,
    terms: np.ndarray,
    start: int,
    n: int,
    shares: np.ndarray,
    top: np.ndarray,
    total: np.ndarray,
) -> None:
    """Fill in `n` rows' densities, `shares` by component and `total`, in units of ``exp(top)``."""
    for i in range(n):
        top[i], total[i] = -1e300, 0.0
    for c in range(len(terms)):
        share = shares[c]
        for i in range(n):
            share[i] = terms[c, 0]
        for j in range(1, len(monomials)):
            term, row = terms[c, j], monomials[j, start:]
            for i in range(n):
                share[i] += term * row[i]
        for i in range(n):
            top[i] = max(top[i], share[i])
    for c in range(len(terms)):
        share = shares[c]
        for i in range(n):
            # exp(x) = exp(x / 32) ** 32, in a form that vectorises; good to 1e-8 of the total.
            x = max(share[i] - top[i], -32.0) / 32
            e = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120)))))
            share[i] = e**32
            total[i] += share[i]


@partial(kernel, fastmath={"contract", "nnan", "nsz"})
def expect(monomials: np.ndarray, counts: np.ndarray, terms: np.ndarray) -> tuple:
    """Return the log-likelihood, and each component's sums of the monomials.

    `monomials` is (n_monomials, n), `counts` (n,) and `terms` (n_components, n_monomials).
    """
    m, f = terms.shape
    sums = np.zeros((m, f))
    shares = np.empty((m, TILE))
    top, total = np.empty(TILE), np.empty(TILE)
    likelihood = 0.0
    for start in range(0, len(counts), TILE):
        n = min(TILE, len(counts) - start)
        responsibilities(monomials, terms, start, n, shares, top, total)
        for i in range(n):
            likelihood += counts[start + i] * (top[i] + np.log(total[i]))
            total[i] = counts[start + i] / total[i]
        for c in range(m):
            for j in range(f):
                sums[c, j] += _weighted_sum(shares[c], total, monomials[j, start:], n)
    return likelihood, sums


@kernel
def maximise(sums: np.ndarray, d: int) -> np.ndarray:
    """Return the terms of each component's weighted log-density, given its sums."""
    m, f = sums.shape
    terms = np.zeros((m, f))
    mean, matrix = np.empty(d), np.empty((d, d))
    n = 0.0
    for c in range(m):
        n += sums[c, 0] + 1e-9
    for c in range(m):
        size = sums[c, 0] + 1e-9
        for a in range(d):
            mean[a] = sums[c, 1 + a] / size
        j, spread = 1 + d, 0.0
        for a in range(d):
            for b in range(a + 1):
                matrix[a, b] = matrix[b, a] = sums[c, j] / size - mean[a] * mean[b]
                j += 1
            spread += max(matrix[a, a], 0.0) / d
        # A component with few rows is blurred, or it would close in on them and fit noise.
        for a in range(d):
            matrix[a, a] += _FLOOR + spread * ((d + 1) / (size + 1)) ** 2 + (size + 0.5) ** -4
        log_det = 0.0
        for a in range(d):  # Gauss-Jordan inversion in place
            pivot = matrix[a, a]
            log_det += np.log(pivot)
            matrix[a, a] = 1.0
            for b in range(d):
                matrix[a, b] /= pivot
            for row in range(d):
                if row != a:
                    factor, matrix[row, a] = matrix[row, a], 0.0
                    for b in range(d):
                        matrix[row, b] -= factor * matrix[a, b]
        terms[c, 0] = np.log(size / n) - (log_det + d * np.log(2 * np.pi)) / 2
        j = 1 + d
        for a in range(d):
            for b in range(d):
                terms[c, 1 + a] += matrix[a, b] * mean[b]
            terms[c, 0] -= terms[c, 1 + a] * mean[a] / 2
            for b in range(a + 1):
                terms[c, j] = -matrix[a, b] / (2 if a == b else 1)
                j += 1
    return terms


@kernel
def iterate(
    monomials: np.ndarray, counts: np.ndarray, sums: np.ndarray, d: int, steps: int, gain: float
) -> tuple:
    """Improve `sums` until a step gains less than `gain` in log-likelihood; return both."""
    before = -1e300
    for _ in range(steps):
        likelihood, sums = expect(monomials, counts, maximise(sums, d))
        if likelihood - before < gain:
            break
        before = likelihood
    return likelihood, sums
