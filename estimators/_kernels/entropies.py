"""Quick entropies of one sample, by which models and maps are compared."""

import numpy as np
from scipy.special import digamma

from .._core.formulas import Array, log_ball
from .neighbours import nearest

RESOLUTION = 1e-6  # squared lengths below this, on data of unit variance, all count as equal


def nearest_in_place(points: Array, k: int) -> tuple[Array, Array]:
    """Search a NumPy array with the kernels, and a JAX array with JAX, on its device."""
    if isinstance(points, np.ndarray):
        return nearest(points, k)
    from .neighbours import _device

    return _device.nearest(points, k)


def neighbour_entropy(points: Array, k: int) -> Array:
    """Kozachenko and Leonenko's entropy, blind to detail below the `RESOLUTION`."""
    n, d = points.shape
    # On a line, neighbours are about as close as the square of their distance in a plane.
    squared = nearest_in_place(points, k)[0][:, -1] ** 2 + RESOLUTION ** (2 if d == 1 else 1)
    log_radius = points.__array_namespace__().log(squared).mean() / 2
    return d * log_radius + float(log_ball(d) + digamma(n) - digamma(k))


def least_gap(dim: int) -> float:
    """The nats by which neighbours must beat a density, to show that it misses detail.

    On smooth, sparse laws their entropy is too low by up to about 0.035 nats a dimension.
    """
    return 0.05 * max(dim, 2)


def spacing_entropy(values: np.ndarray, lag: int) -> float:
    """Add up Vasicek's entropies of the columns, less a constant set by the shape and `lag`."""
    ordered = np.sort(values, axis=0)
    spacings = np.maximum(ordered[lag:] - ordered[:-lag], np.finfo(float).tiny)
    return float(np.log(spacings).mean(axis=0).sum())
