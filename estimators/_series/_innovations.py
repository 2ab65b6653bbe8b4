"""Decide whether a target's innovations may be permuted, and prepare it for that.

Shifting a slow source gives few distinct surrogates. If what the past leaves of the target is
white, permuting that is as valid, and has the power of Granger's test.
"""

import numpy as np

from .._core.data import has_atoms
from .._core.whitening import residualise, unit_variance
from .._dependence import autocorrelations, has_memory

_SUSPECTED_MEMORY = 0.01  # a level
_MOST_INFLATION = 1.5  # of the variance of a covariance; less is within the noise for slow series


def white_innovations(
    source: np.ndarray, target: np.ndarray, condition: np.ndarray, basis: np.ndarray
) -> np.ndarray | None:
    """Return what a linear fit on `condition` leaves of the target, or None if it has memory.

    The series have lost their means, and any trends in `basis`. Those held later innovations, so
    the slopes on slow series are biased (Nickell, 1981; Stambaugh, 1999). That much of the source
    is subtracted too.
    """
    if target.shape[1] > 1 or has_atoms(target[:, 0]):
        return None
    n, width = len(target), condition.shape[1]
    design, target = unit_variance(np.hstack([condition, source])), unit_variance(target)
    noise, of_source = residualise(target, design), design[:, width:]
    white = unit_variance(noise)
    inflation = 1 + 2 * autocorrelations(white, n // 4).T @ autocorrelations(of_source, n // 4)
    features = unit_variance(np.c_[white, np.abs(white)])
    if inflation.max() > _MOST_INFLATION or has_memory(features, _SUSPECTED_MEMORY):
        return None
    echo = _echo(design, width, noise, np.c_[np.ones(n), basis])
    bias = -noise.var() * np.linalg.pinv(design.T @ design, hermitian=True) @ echo
    return residualise(target - of_source @ bias[width:, None], design[:, :width])


def _echo(design: np.ndarray, width: int, noise: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Sum each column's response to an innovation, over the later rows that `basis` ties to it.

    The responses are those of a vector autoregression under the null: the source, the columns from
    `width` on, drives only itself.
    """
    slopes = np.linalg.lstsq(np.c_[noise, design][:-1], design[1:])[0]
    response, transition = slopes[0], slopes[1:]
    transition[width:, :width] = 0
    transition /= max(1, np.abs(np.linalg.eigvals(transition)).max())
    total = np.zeros(len(response))
    for tie in autocorrelations(basis, len(basis) - 1).sum(axis=1):
        total, response = total + tie * response, response @ transition
        if np.abs(response).max() < 1e-6:
            break
    return total
