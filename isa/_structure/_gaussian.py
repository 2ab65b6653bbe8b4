"""Compare a block with the Gaussian law, whatever estimator drives the descent."""

import math
from collections.abc import Sequence

import numpy as np

from estimators._core.mixture import best, fit_mixtures
from estimators._objectives._entropy import fine_entropy

from .._start._pursuit import departures, noise_level


def entropy(points: np.ndarray) -> float:
    """Estimate a block's entropy in a way that compares fairly across sizes of block.

    It is a mixture's, unless neighbours clearly see more. The mixture pays for its parameters,
    except for one mean and covariance, which every grouping fits alike.
    """
    n, d = points.shape
    pooled = best(fit_mixtures(points)).entropy - (d + 1) * (d + 2) / (2 * n)
    if d == 1:
        return pooled
    margin = 0.1 + 2 * (d / n) ** 0.5  # the neighbours' bias and noise
    return min(pooled, fine_entropy(points, min(3, n - 1)) + margin)


def gaussian_groups(
    y: np.ndarray, groups: Sequence[Sequence[int]], margin: float = 1
) -> np.ndarray:
    """Tell which groups of columns are no more unusual than a search can make Gaussian data look.

    In simulations, the search gains about one in log-likelihood for each Gaussian dimension in
    which it can turn. Those are counted downwards, from all the columns.
    """
    sizes = np.array([len(group) for group in groups])
    gains = np.array([_gain(y[:, group], y.shape[1]) for group in groups]) / sizes
    gaussian = np.ones(len(groups), bool)
    for _ in groups:
        gaussian = gains < margin * (6 + 1.15 * sizes[gaussian].sum())
    return gaussian


def _gain(points: np.ndarray, n_components: int) -> float:
    """The log-likelihood gained over a Gaussian, unless that is plainly large."""
    if departures(points).max() > 2 * noise_level(len(points), n_components):
        return np.inf
    covariance = np.atleast_2d(np.cov(points.T, bias=True))
    log_volume = np.linalg.slogdet(math.tau * math.e * covariance)[1] / 2
    return float(len(points) * (log_volume - entropy(points)))
