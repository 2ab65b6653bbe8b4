"""Find the rows at which a mixing matrix changed, and the channel that did.

Sources may grow and fade, but under one matrix they stay as uncorrelated as they were. A change in
one channel adds a signal to them along that channel's column of the demixing matrix.
"""

from itertools import pairwise

import numpy as np
from scipy.special import chdtri

from ..._data._rows import SAMPLE_ROWS, Rows, stratified
from ..._structure._changes import Shift, find_changes

_SHORTEST_BLOCK, _LONGEST_BLOCK = 50, 1024  # rows
_RATIO = 10  # times chance: the components of a steady EEG reach 6, as they drift a little
_FALSE_ALARMS = 1e-7  # at one split, for few components, whose chance is itself uncertain
_LEAST_SHIFT = 0.2  # in correlation
_CLEARER = 2  # times as much must be left unexplained by any other channel


def find_slips(sources: Rows, labels: np.ndarray) -> np.ndarray:
    """Return the row of each change and its channel, which is -1 if no one channel explains it."""
    d, columns = sources.dim, sources.filters[0]
    if d < 2:
        return np.zeros((0, 2), int)
    lengths = np.linalg.norm(columns, axis=0)
    directions, apart = columns / np.where(lengths > 0, lengths, 1), 1 - np.eye(d)
    least_ratio = max(_RATIO, chdtri(d - 1, _FALSE_ALARMS) / (d - 1))

    def covariance(positions: np.ndarray) -> np.ndarray:
        y = sources.at(sources.spans.rows(positions))
        y -= y.mean(axis=0)
        return y.T @ y / len(y)

    def measure(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        spare = max(stop - start - _LONGEST_BLOCK, 0) // 2
        correlations = _correlations(covariance(np.arange(start + spare, stop - spare)))
        return (correlations * apart) @ directions, np.ones((1, 1))

    def is_real(shift: Shift) -> bool:
        return bool(np.any((shift.ratio(0) > least_ratio) & (d * shift.size(0) > _LEAST_SHIFT**2)))

    found = list(find_changes(measure, len(sources), _SHORTEST_BLOCK, is_real))
    stretches = pairwise([0, *found, len(sources)] if found else [])
    covariances = [
        covariance(start + stratified(stop - start, SAMPLE_ROWS)) for start, stop in stretches
    ]
    slips = []
    for row, (before, after) in zip(found, pairwise(covariances), strict=True):
        channel = _channel(after - before, directions)
        # Within a subspace, the source itself may have changed.
        between = (_correlations(after) - _correlations(before)) * (labels[:, None] != labels)
        if channel >= 0 or np.linalg.norm(between, 2) > _LEAST_SHIFT:
            slips.append((sources.spans.rows(np.array([row]))[0], channel))
    return np.array(slips, int).reshape(-1, 2)


def _correlations(covariance: np.ndarray) -> np.ndarray:
    """Divide by the mean of the two variances, so that a leak into a silent source stays small."""
    variances = np.diag(covariance) + np.finfo(float).eps
    return 2 * covariance / (variances[:, None] + variances)


def _channel(difference: np.ndarray, directions: np.ndarray) -> int:
    """Find the channel without which the covariance is as it was."""
    along = difference @ directions
    explained = 2 * np.sum(along**2, axis=0) - np.sum(directions * along, axis=0) ** 2
    left = np.sum(difference**2) - explained
    best, second = np.argsort(left)[:2]
    return int(best) if len(difference) > 2 and left[second] > _CLEARER * left[best] else -1
