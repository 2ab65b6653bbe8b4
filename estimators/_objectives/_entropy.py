"""Entropies of one block that are smooth in its rows, up to constants, for NumPy and JAX."""

import numpy as np
from scipy.special import digamma, gammaln

from .._core.neighbours import nearest
from ._protocol import Array

FLOOR = 1e-6  # squared lengths below this, on data of unit variance, all count as equal
_SOFTENING = 0.3


def renyi_mean(surprise: Array, alpha: float) -> Array:
    """Return the Rényi entropy, given minus the log density at each row."""
    xp = surprise.__array_namespace__()
    if alpha == 1:
        return xp.mean(surprise)
    powers = (1 - alpha) * surprise
    top = xp.max(powers)
    return (top + xp.log(xp.mean(xp.exp(powers - top)))) / (1 - alpha)


def width(k: int, n_rows: int) -> int:
    """Count the neighbours to average over: a gradient needs more of them than a value does."""
    return min(4 * k, n_rows - 1)


def neighbours(points: Array, k: int) -> Array:
    """Find each row's `k` neighbours, on the device that holds the rows."""
    if isinstance(points, np.ndarray):
        return nearest(points, k)[1]
    from .._core.neighbours import _device

    return _device.nearest(points, k)[1]


def neighbour_entropy(points: Array, ends: Array, alpha: float) -> Array:
    """Estimate the entropy from the distances between each row and the rows in `ends`, (n, k)."""
    xp = points.__array_namespace__()
    squared = sum((column[:, None] - column[ends]) ** 2 for column in points.T)
    return renyi_mean(xp.mean(_log_volumes(squared, points.shape[1]), axis=1), alpha)


def fine_entropy(points: np.ndarray, k: int) -> float:
    """Kozachenko and Leonenko's entropy, blind to detail below the resolution of the objective."""
    n, d = points.shape
    squared = nearest(points, k)[0][:, -1] ** 2 + FLOOR
    log_ball = d / 2 * np.log(np.pi * squared).mean() - gammaln(d / 2 + 1)
    return float(log_ball + digamma(n) - digamma(k))


def edge_entropy(points: Array, pairs: Array, alpha: float) -> Array:
    """Estimate the entropy from the lengths of a graph's edges, (n_edges, 2)."""
    squared = sum((column[pairs[:, 0]] - column[pairs[:, 1]]) ** 2 for column in points.T)
    return renyi_mean(_log_volumes(squared, points.shape[1]), alpha)


def _log_volumes(squared: Array, dim: int) -> Array:
    """Lengthen each edge by a share of the mean, or the shortest would rule the gradient."""
    xp = squared.__array_namespace__()
    return dim / 2 * xp.log(squared + _SOFTENING * xp.mean(squared, axis=-1, keepdims=True) + FLOOR)
