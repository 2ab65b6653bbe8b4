"""A fitted mixture's negative log density at each row, and its gradient there, compiled."""

from functools import partial

import numpy as np

from ..kernels import kernel
from ._em import TILE, responsibilities
from ._fit import N_CELLS, monomials

_kernel = partial(kernel, fastmath={"contract", "nnan", "nsz"})


def density_and_slopes(points: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Take a scalar's table from `tabulate`, or a vector's `terms` with any padding."""
    if points.shape[1] == 1:
        values, slopes = _interpolate(np.ascontiguousarray(points[:, 0], float), table)
        return values, slopes[:, None]
    terms = table[np.isfinite(table[:, 0])]
    values, slopes = _evaluate(monomials(np.asarray(points, float)), terms, points.shape[1])
    return values, slopes.T


@_kernel
def _interpolate(points: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, slopes = np.empty(len(points)), np.empty(len(points))
    for i in range(len(points)):
        squash = 1 / (1 + abs(points[i]))
        at = N_CELLS / 2 * (1 + points[i] * squash)
        cell = min(max(int(at), 1), N_CELLS - 2)
        offset = at - cell - 0.5
        slope = (table[cell + 1] - table[cell - 1]) / 2
        curvature = table[cell + 1] + table[cell - 1] - 2 * table[cell]
        values[i] = table[cell] + offset * slope + (offset**2 + 0.25) * curvature / 2
        slopes[i] = (slope + offset * curvature) * N_CELLS / 2 * squash**2
    return values, slopes


@_kernel
def _evaluate(rows: np.ndarray, terms: np.ndarray, d: int) -> tuple[np.ndarray, np.ndarray]:
    """The gradient is that of the components' log densities, weighted by their responsibilities."""
    n_rows = rows.shape[1]
    values, slopes = np.empty(n_rows), np.zeros((d, n_rows))
    shares, top, total = np.empty((len(terms), TILE)), np.empty(TILE), np.empty(TILE)
    mean_terms = np.empty((len(rows), TILE))
    for start in range(0, n_rows, TILE):
        n = min(TILE, n_rows - start)
        responsibilities(rows, terms, start, n, shares, top, total)
        for i in range(n):
            values[start + i] = -top[i] - np.log(total[i])
        for j in range(1, len(rows)):
            mean = mean_terms[j]
            for i in range(n):
                mean[i] = 0.0
            for c in range(len(terms)):
                term, share = terms[c, j], shares[c]
                for i in range(n):
                    mean[i] += term * share[i]
        j = 1 + d
        for a in range(d):
            _subtract(slopes[a, start:], mean_terms[1 + a], rows[0, start:], total, n)
            for b in range(a + 1):
                _subtract(slopes[a, start:], mean_terms[j], rows[1 + b, start:], total, n)
                _subtract(slopes[b, start:], mean_terms[j], rows[1 + a, start:], total, n)
                j += 1
    return values, slopes


@_kernel
def _subtract(out: np.ndarray, a: np.ndarray, b: np.ndarray, divisor: np.ndarray, n: int) -> None:
    for i in range(n):
        out[i] -= a[i] * b[i] / divisor[i]
