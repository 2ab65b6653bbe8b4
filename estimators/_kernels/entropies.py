"""Quick entropies of one sample, by which models and maps are compared."""

import numpy as np
from scipy.special import digamma

from .._core.formulas import log_ball
from .neighbours import nearest

RESOLUTION = 1e-6  # squared lengths below this, on data of unit variance, all count as equal


def neighbour_entropy(points: np.ndarray, k: int) -> float:
    """Kozachenko and Leonenko's entropy, blind to detail below the `RESOLUTION`."""
    n, d = points.shape
    # On a line, neighbours are about as close as the square of their distance in a plane.
    squared = nearest(points, k)[0][:, -1] ** 2 + RESOLUTION ** (2 if d == 1 else 1)
    return float(d / 2 * np.log(squared).mean() + log_ball(d) + digamma(n) - digamma(k))


def spacing_entropy(values: np.ndarray, lag: int) -> float:
    """Add up Vasicek's entropies of the columns, less a constant set by the shape and `lag`."""
    ordered = np.sort(values, axis=0)
    spacings = np.maximum(ordered[lag:] - ordered[:-lag], np.finfo(float).tiny)
    return float(np.log(spacings).mean(axis=0).sum())
