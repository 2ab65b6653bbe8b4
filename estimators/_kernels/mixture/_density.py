"""A fitted mixture's negative log density at each row, and its gradient there, compiled."""

from functools import partial

import numpy as np

from ..compile import inlined, kernel
from ..lanes import (
    WIDTH,
    Lanes,
    broadcast,
    divide,
    full_rows,
    load,
    multiply,
    multiply_add,
    store,
    subtract,
)
from ._em import responsibilities
from ._fit import N_CELLS

_ONE = np.uint32(1)  # Unsigned indices need no check for a negative sign.
_kernel = partial(kernel, fastmath={"contract", "nnan", "nsz"})


def density_and_slopes(points: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Take a scalar's table from `tabulate`, or a vector's `terms` with any padding."""
    if points.shape[1] == 1:
        values, slopes = _interpolate(np.ascontiguousarray(points[:, 0], float), table)
        return values, slopes[:, None]
    terms, (n, d) = table[np.isfinite(table[:, 0])], points.shape
    n_tiles = -(-n // WIDTH)
    columns, found = np.zeros((d, n_tiles * WIDTH)), np.empty((1 + d, n_tiles, WIDTH))
    columns[:, :n] = points.T
    _evaluate(columns, terms, found, full_rows(0.0, 1, terms.shape[1]), full_rows(0.0, len(terms)))
    found = found.reshape(1 + d, -1)[:, :n]
    return found[0], found[1:].T


@_kernel
def _interpolate(points: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, slopes = np.empty(len(points)), np.empty(len(points))
    for i in range(len(points)):  # Apart from the table's reads, this much vectorises.
        squash = 1 / (1 + abs(points[i]))
        values[i], slopes[i] = N_CELLS / 2 * (1 + points[i] * squash), N_CELLS / 2 * squash**2
    for i in range(len(points)):
        cell = np.uint32(min(max(int(values[i]), 1), N_CELLS - 2))
        before, here, after = table[cell - _ONE], table[cell], table[cell + _ONE]
        offset, slope, curvature = (
            values[i] - cell - 0.5,
            (after - before) / 2,
            after + before - 2 * here,
        )
        values[i] = here + offset * slope + (offset**2 + 0.25) * curvature / 2
        slopes[i] *= slope + offset * curvature
    return values, slopes


@kernel
def _evaluate(
    columns: np.ndarray,
    terms: np.ndarray,
    found: np.ndarray,
    monomials: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Fill in the value, and each slope: the components', weighted by their responsibilities."""
    d, n_tiles = len(columns), found.shape[1]
    for tile in range(n_tiles):
        j = 1 + d
        for a in range(d):
            store(monomials, 1 + a, load(columns, a * n_tiles + tile))
            for b in range(a + 1):
                store(monomials, j, multiply(load(monomials, 1 + a), load(monomials, 1 + b)))
                j += 1
        log_density, total = responsibilities(monomials, 0, terms, shares)
        store(found, tile, subtract(broadcast(0.0), log_density))
        scale, j = divide(broadcast(-1.0), total), 1 + d
        for a in range(d):
            row_a = (1 + a) * n_tiles + tile
            store(found, row_a, _mean(terms, 1 + a, shares, scale))
            for b in range(a + 1):
                row_b, mean = (1 + b) * n_tiles + tile, _mean(terms, j, shares, scale)
                for row, other in ((row_a, b), (row_b, a)):
                    coordinate = load(monomials, 1 + other)
                    store(found, row, multiply_add(mean, coordinate, load(found, row)))
                j += 1


@inlined
def _mean(terms: np.ndarray, j: int, shares: np.ndarray, scale: Lanes) -> Lanes:
    mean = broadcast(0.0)
    for c in range(len(terms)):
        mean = multiply_add(broadcast(terms[c, j]), load(shares, c), mean)
    return multiply(mean, scale)
