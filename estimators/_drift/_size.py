"""The size of a change in whole rows: Jensen and Shannon's divergence, from quick classifiers."""

import numpy as np
from scipy.special import log_expit

from .._core.run import Run
from .._learned import RatioModels

_MOST_ROWS = 2000  # of each table: they give a size to about 0.01 nats
_NEIGHBOURS = 5


def size_of_change(values: np.ndarray, given: np.ndarray, n_old: int, run: Run) -> float:
    """What `values` add to `given` in telling equally many held-out old and new rows apart."""
    n = min(n_old, len(values) - n_old, _MOST_ROWS)
    rows, is_old = np.r_[:n, n_old : n_old + n], np.arange(2 * n) < n
    ratio = RatioModels(
        values[rows], given[rows], is_old, paired=False, k=_NEIGHBOURS, learn=False, run=run
    ).stacked()
    odds = (2 * is_old - 1) * np.array([ratio.prior, ratio.prior + ratio.log_ratio])
    before, after = log_expit(odds).mean(axis=1)
    return float(np.clip(after - before, 0, np.log(2)))
