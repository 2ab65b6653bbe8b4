"""Find the rows at which a mixing matrix changed, and the channel that did.

Sources may grow and fade, but under one matrix they stay as uncorrelated as they were. A change in
one channel adds a signal to them along that channel's column of the demixing matrix. It shows
at low frequencies too, where a muscle that wakes does not.
"""

from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import binary_opening
from scipy.special import chdtri

from ..._data._rows import SAMPLE_ROWS, Rows, stratified
from ..._structure._changes import Shift, find_changes
from ..._time._predictor import autoregression
from .._prepare._whiten import RANK_TOLERANCE

_SHORTEST_BLOCK, _LONGEST_BLOCK = 50, 1024  # rows
_SHORTEST_SHARE = 12  # a stretch has at least one row in so many
_RATIO = 10  # times chance: the components of a steady EEG reach 6, as they drift a little
_FALSE_ALARMS = 1e-7  # at one split, for few components, whose chance is itself uncertain
_LEAST_SHIFT = 0.2  # in correlation
_ORDER = 4  # of the filter, which need only follow the spectrum's broad slope
_AGREEING = 0.5  # of the whole shift must show in the low half of the spectrum
_FEW = 6  # components, whose covariances alone would not place a change
_CLEARER = 2  # times chance, by which the channel must explain more than any other


def find_slips(sources: Rows, labels: np.ndarray, temporal: bool) -> np.ndarray:
    """Return the row of each change and its channel, which is -1 if no one channel explains it."""
    d, columns = sources.dim, sources.filters[0]
    if d < 2:
        return np.zeros((0, 2), int)
    if len(dead := _dead_channels(sources)):
        return dead
    lengths = np.linalg.norm(columns, axis=0)
    directions, apart = columns / np.where(lengths > 0, lengths, 1), 1 - np.eye(d)
    least_ratio = max(_RATIO, chdtri(d - 1, _FALSE_ALARMS) / (d - 1))
    bands = _bands(sources) if temporal else [np.ones(1)]

    def covariances(start: int, stop: int) -> np.ndarray:
        """Of the middle of these rows, in each band."""
        spare = max(stop - start - _LONGEST_BLOCK, 0) // 2
        positions = np.arange(start + spare + 1 - len(bands[-1]), stop - spare).clip(0)
        y = sources.at(sources.spans.rows(positions))
        filtered = (sliding_window_view(y, len(taps), axis=0) @ taps[::-1] for taps in bands)
        return np.array([np.cov(each.T, bias=True) for each in filtered])

    def measure(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        along = (_correlations(covariances(start, stop)) * apart) @ directions
        return along.astype(np.float32), np.ones((1, 1, 1), np.float32)

    def is_real(shift: Shift) -> bool:
        is_clear = (shift.ratio(1)[0] > least_ratio) & (d * shift.size(1)[0] > _LEAST_SHIFT**2)
        shifts = shift.after - shift.before
        agrees = np.sum(shifts[-1] * shifts[0], axis=0) > _AGREEING * np.sum(shifts[0] ** 2, axis=0)
        return bool(np.any(is_clear & agrees))

    def of_stretch(start: int, stop: int) -> np.ndarray:
        edges = np.linspace(start, stop, SAMPLE_ROWS // _LONGEST_BLOCK + 1).astype(int)
        return np.mean([covariances(*block)[0] for block in pairwise(edges)], axis=0)

    found = list(find_changes(measure, len(sources), _SHORTEST_BLOCK, is_real))
    stretches = [of_stretch(*rows) for rows in pairwise([0, *found, len(sources)] if found else [])]
    slips = []
    for row, (before, after) in zip(found, pairwise(stretches), strict=True):
        channel = _channel(after - before, directions)
        # Within a subspace, the source itself may have changed.
        between = (_correlations(after) - _correlations(before)) * (labels[:, None] != labels)
        if channel >= 0 or not labels.any() or np.linalg.norm(between, 2) > _LEAST_SHIFT:
            slips.append((sources.spans.rows(np.array([row]))[0], channel))
    return np.array(slips, int).reshape(-1, 2)


def _dead_channels(sources: Rows) -> np.ndarray:
    """Return the rows at which a channel goes flat or wakes, with that channel.

    No correlation need show that, since one matrix can always decorrelate two stretches at once.
    """
    times = sources.spans.rows(stratified(len(sources), _LONGEST_BLOCK))
    sample = np.asarray(sources.X[times], float)
    still = abs(np.diff(sample, axis=0)) <= RANK_TOLERANCE * sample.std(axis=0)
    length = max(len(times) // _SHORTEST_SHARE, _SHORTEST_BLOCK)
    dead = binary_opening(still & ~still.all(axis=1, keepdims=True), np.ones((length, 1), bool))
    # A column of labels or of rare counts is still elsewhere too.
    dead &= np.sum(~dead & still, axis=0) < np.sum(~dead, axis=0) / 2
    places, channels = np.nonzero(np.diff(dead, axis=0))
    first = np.unique(places, return_index=True)[1]
    return np.column_stack([times[places + 1], channels])[first]


def _bands(sources: Rows) -> list[np.ndarray]:
    """Return the filter that flattens the sources' mean spectrum, and that for its low half.

    One filter for all leaves the mixing as it is, and gives a block more independent values.
    """
    starts = stratified(max(len(sources) - _ORDER, 1), _LONGEST_BLOCK)
    positions = (starts[:, None] + np.arange(_ORDER, -1, -1)).clip(max=len(sources) - 1)
    y = sources.at(sources.spans.rows(positions.ravel())).reshape(*positions.shape, -1)
    taps = autoregression(y.transpose(0, 2, 1).reshape(-1, _ORDER + 1, 1)).ravel()
    return [np.convolve(taps, half) for half in ([1, 0], [1, 1])]


def _correlations(covariance: np.ndarray) -> np.ndarray:
    """Divide by the mean of the two variances, so that a leak into a silent source stays small."""
    variances = np.einsum("...ii->...i", covariance)[..., None] + np.finfo(float).eps
    return 2 * covariance / (variances + variances.mT)


def _channel(difference: np.ndarray, directions: np.ndarray) -> int:
    """Find the channel without which the covariance is as it was.

    Sources grow and fade by themselves, so among many their variances count for less.
    """
    difference = difference * (1 - np.eye(len(difference)) * max(1 - _FEW / len(difference), 0))
    along = difference @ directions
    explained = 2 * np.sum(along**2, axis=0) - np.sum(directions * along, axis=0) ** 2
    left = np.sum(difference**2) - explained
    best, second = np.argsort(left)[:2]
    chance = 2 * left[best] / len(difference)  # what any one direction explains of the rest
    return (
        int(best) if len(difference) > 2 and left[second] > left[best] + _CLEARER * chance else -1
    )
