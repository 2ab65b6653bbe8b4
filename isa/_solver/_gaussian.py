"""Compare a block with the Gaussian law, whatever estimator drives the descent."""

import numpy as np

from estimators._objectives._entropy import fine_entropy
from estimators._objectives._mixture import best, ladder

from ._pursuit import departures, noise_level


def entropy(points: np.ndarray) -> float:
    """Estimate a block's entropy in a way that compares fairly across sizes of block.

    It is a mixture's, with a penalty for its parameters, unless neighbours clearly see more.
    """
    n, d = points.shape
    pooled = best(ladder(points)).entropy
    return (
        pooled
        if d == 1
        else min(pooled, fine_entropy(points, min(3, n - 1)) + 0.1 + 2 * (d / n) ** 0.5)
    )


def looks_gaussian(points: np.ndarray, n_components: int, margin: float = 1) -> bool:
    """Whether the block is no more unusual than a search can make a projection of Gaussian data."""
    n, d = points.shape
    if departures(points).max() > 2 * noise_level(n, n_components):
        return False
    covariance = np.atleast_2d(np.cov(points.T, bias=True))
    gaussian = np.linalg.slogdet(2 * np.pi * np.e * covariance)[1] / 2
    return (
        n * (gaussian - entropy(points)) + (d + 1) * (d + 2) / 2
        < margin * (4 + n_components / 2) * d
    )
