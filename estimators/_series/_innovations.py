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
    source: np.ndarray, target: np.ndarray, condition: np.ndarray, history: int
) -> np.ndarray | None:
    """Return what a linear fit on `condition` leaves of the target, or None if it has memory.

    The first `history` columns of `condition` are the target's past. The slope on that is biased
    low, since a slow series' mean holds its innovations (Nickell, 1981). A source that resembles
    the past would get the rest of the slope (Stambaugh, 1999), so that much of it is subtracted.
    """
    if target.shape[1] > 1 or has_atoms(target[:, 0]):
        return None
    n, inputs = len(target), np.hstack([condition, source])
    design = unit_variance(inputs)
    precision = np.linalg.pinv(design.T @ design, hermitian=True)
    slopes = precision @ design.T @ target[:, 0]
    noise = target[:, 0] - target.mean() - design @ slopes
    white, of_source = unit_variance(noise[:, None]), design[:, -source.shape[1] :]
    inflation = 1 + 2 * autocorrelations(white, n // 4).T @ autocorrelations(of_source, n // 4)
    features = unit_variance(np.c_[white, np.abs(white)])
    if inflation.max() > _MOST_INFLATION or has_memory(features, _SUSPECTED_MEMORY):
        return None
    persistence = np.clip(slopes[:history].sum() / target.std(), 0, 1)
    reach = np.sum(persistence ** np.arange(n) * (1 - np.arange(n) / n))
    bias = -noise.var() * reach / target.std() * precision[:, :history].sum(axis=1)
    unbiased = target - of_source @ bias[-source.shape[1] :, None]
    return residualise(unbiased, design[:, : condition.shape[1]])
