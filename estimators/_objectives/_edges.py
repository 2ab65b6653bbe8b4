"""Entropies from the lengths of a graph's edges, smooth in the rows, for NumPy and JAX."""

from .._core.formulas import Array, average
from .._kernels.entropies import RESOLUTION, nearest_in_place

_NEIGHBOURS_PER_K = 4  # a gradient needs more neighbours than a value does
_SOFTENING = 0.3  # of the mean squared length; without it the shortest edges rule the gradient


def find_neighbours(points: Array, k: int) -> Array:
    """Find each row's ``4 k`` nearest neighbours, on the device that holds the rows."""
    return nearest_in_place(points, min(_NEIGHBOURS_PER_K * k, len(points) - 1))[1]


def entropy_from_neighbours(points: Array, neighbours: Array, alpha: float) -> Array:
    """Estimate the entropy, up to a constant, from each row's `neighbours`, shape (n, k)."""
    xp = points.__array_namespace__()
    squared = sum((column[:, None] - column[neighbours]) ** 2 for column in points.T)
    return average(xp.mean(_log_volumes(squared, points.shape[1]), axis=1), 1 - alpha)


def entropy_from_edges(points: Array, pairs: Array, alpha: float) -> Array:
    """Estimate the entropy, up to a constant, from a graph's edges, shape (n_edges, 2)."""
    squared = sum((column[pairs[:, 0]] - column[pairs[:, 1]]) ** 2 for column in points.T)
    return average(_log_volumes(squared, points.shape[1]), 1 - alpha)


def _log_volumes(squared: Array, dim: int) -> Array:
    xp = squared.__array_namespace__()
    softened = squared + _SOFTENING * xp.mean(squared, axis=-1, keepdims=True)
    return dim / 2 * xp.log(softened + RESOLUTION)
