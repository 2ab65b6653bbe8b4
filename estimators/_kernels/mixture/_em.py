"""Expectation-maximisation for a Gaussian mixture, compiled.

A fit runs it hundreds of times on small problems, where overheads would rule in NumPy.
Each log-density is linear in the monomials ``1, y_i, y_i y_j``, so both steps are products of a
few short rows with long ones. The long ones are cut into tiles, which stay in registers.
"""

import numpy as np

from ..compile import inlined, kernel
from ..lanes import (
    WIDTH,
    Lanes,
    add,
    broadcast,
    divide,
    frexp,
    full_rows,
    load,
    maximum,
    multiply,
    multiply_add,
    store,
    subtract,
)

LEAST_VARIANCE = 1e-6  # of a component; the data have unit variance


def tiled(rows: np.ndarray) -> np.ndarray:
    """Cut rows of shape (f, n) into tiles of shape (n_tiles, f, WIDTH), and pad with zeros."""
    f, (whole, rest) = len(rows), divmod(rows.shape[1], WIDTH)
    tiles = full_rows(0.0, whole + bool(rest), f)
    tiles[:whole] = rows[:, : whole * WIDTH].reshape(f, whole, WIDTH).transpose(1, 0, 2)
    tiles[whole:, :, :rest] = rows[:, whole * WIDTH :]
    return tiles


@inlined
def _exp(x: Lanes) -> Lanes:
    """Take ``exp(x / 32) ** 32`` for x up to 0, which is good to 1e-8."""
    x = multiply(maximum(x, broadcast(-32.0)), broadcast(1 / 32))
    power = broadcast(1 / 120)
    for coefficient in (1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
        power = multiply_add(power, x, broadcast(coefficient))
    for _ in range(5):
        power = multiply(power, power)
    return power


@inlined
def _log(x: Lanes) -> Lanes:
    """Sum the series of ``2 artanh((m - c) / (m + c))`` for the mantissa, to within 1e-12."""
    mantissa, power = frexp(x)
    ratio = divide(subtract(mantissa, broadcast(2**0.5)), add(mantissa, broadcast(2**0.5)))
    series = broadcast(0.0)
    for odd in range(13, 0, -2):
        series = multiply_add(series, multiply(ratio, ratio), broadcast(2 / odd))
    return multiply_add(series, ratio, multiply(add(power, broadcast(0.5)), broadcast(np.log(2))))


@inlined
def responsibilities(
    tiles: np.ndarray, tile: int, terms: np.ndarray, shares: np.ndarray
) -> tuple[Lanes, Lanes]:
    """Return a tile's log density, and the total by which to divide the `shares` that it fills."""
    m, f = terms.shape
    top, total = broadcast(-1e300), broadcast(0.0)
    for c in range(m):
        log_share = broadcast(terms[c, 0])
        for j in range(1, f):
            log_share = multiply_add(broadcast(terms[c, j]), load(tiles, tile * f + j), log_share)
        store(shares, c, log_share)
        top = maximum(top, log_share)
    for c in range(m):
        share = _exp(subtract(load(shares, c), top))
        store(shares, c, share)
        total = add(total, share)
    return add(top, _log(total)), total


@kernel
def _expect(
    tiles: np.ndarray, counts: np.ndarray, terms: np.ndarray, shares: np.ndarray, sums: np.ndarray
) -> float:
    """Return the log-likelihood, and fill each lane of each component's `sums` of the monomials."""
    m, f = terms.shape
    for row in range(m * f):
        store(sums, row, broadcast(0.0))
    likelihood = broadcast(0.0)
    for tile in range(len(tiles)):
        log_density, total = responsibilities(tiles, tile, terms, shares)
        likelihood = multiply_add(load(counts, tile), log_density, likelihood)
        scale = divide(load(counts, tile), total)
        for c in range(m):
            weight = multiply(load(shares, c), scale)
            for j in range(f):
                row = c * f + j
                store(sums, row, multiply_add(weight, load(tiles, tile * f + j), load(sums, row)))
    store(shares, 0, likelihood)
    return shares[0].sum()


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
        j, variance = 1 + d, 0.0
        for a in range(d):
            for b in range(a + 1):
                matrix[a, b] = matrix[b, a] = sums[c, j] / size - mean[a] * mean[b]
                j += 1
            variance += max(matrix[a, a], 0.0) / d
        # A component with few rows is blurred, or it would close in on them and fit noise.
        for a in range(d):
            matrix[a, a] += (
                LEAST_VARIANCE + variance * ((d + 1) / (size + 1)) ** 2 + (size + 0.5) ** -4
            )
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


def iterate(
    tiles: np.ndarray, counts: np.ndarray, sums: np.ndarray, d: int, steps: int, gain: float
) -> tuple[float, np.ndarray]:
    """Improve `sums` until a step gains less than `gain` in log-likelihood; return both.

    The monomials of the rows, and their `counts`, come `tiled`.
    """
    scratch = full_rows(0.0, len(sums)), full_rows(0.0, *sums.shape)
    return _iterate(tiles, counts, sums.copy(), d, steps, gain, *scratch)


@kernel
def _iterate(
    tiles: np.ndarray,
    counts: np.ndarray,
    sums: np.ndarray,
    d: int,
    steps: int,
    gain: float,
    shares: np.ndarray,
    by_lane: np.ndarray,
) -> tuple:
    before = -1e300
    for _ in range(steps):
        likelihood = _expect(tiles, counts, maximise(sums, d), shares, by_lane)
        for c, j in np.ndindex(sums.shape):
            sums[c, j] = 0.0
            for lane in range(WIDTH):
                sums[c, j] += by_lane[c, j, lane]
        if likelihood - before < gain:
            break
        before = likelihood
    return likelihood, sums
