"""Find outliers, and tell the bursts among them from the heavy tails of a source."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import binary_propagation
from scipy.stats import chi2

from ..._data._rows import SAMPLE_ROWS, Rows, stratified, times_in_pieces
from ..._data._spans import Spans
from ..._ica._fastica import fixed_point
from ._whiten import whiten

_BULK = 0.9
_BEYOND_BULK = 4.0  # times the distance within which the bulk lies: 6.6 sigma for a Gaussian scalar
_CORE_SHARES = (0.75, 0.75, 0.75, _BULK)  # of the rows, in each step towards the bulk's covariance
_FEWEST_BEATS = 8
_LOUD = 2  # times the bulk's standard deviation, in one direction
_MOST_DIRECTIONS = 3  # of a source that moves in space
_ROWS_PER_COLUMN = 4  # with fewer, every row is far from a covariance of the others


def find_outliers(X: np.ndarray, spans: Spans, every: bool) -> np.ndarray:
    """Mark the rows to leave out: `every` outlier, or only those that no source explains.

    An outlier's Mahalanobis distance is over 4 times its 90th percentile. A source's own spike,
    such as a blink, is that large in few independent components, and a burst in most of them.
    Outliers that repeat the row before them exactly are a dropout, which is a burst too.
    """
    outliers = np.zeros(len(X), bool)
    sample = np.asarray(X[spans.rows(stratified(len(spans), SAMPLE_ROWS))], float)
    if len(sample) < _ROWS_PER_COLUMN * (X.shape[1] + 1):
        return outliers
    bulk = _bulk(sample)
    z = bulk.at(np.arange(len(sample)))
    radii = np.linalg.norm(z, axis=1)
    limit = _BEYOND_BULK * max(np.quantile(radii, _BULK), chi2.ppf(_BULK, max(bulk.dim, 1)) ** 0.5)
    rows = replace(bulk, X=X)
    for times in times_in_pieces(spans, X.shape[1]):
        outliers[times] = np.linalg.norm(rows.at(times), axis=1) > limit
    if every or not outliers.any():
        return outliers
    # Outliers that are pulled in to the limit still show their directions, and cannot rule.
    unmixing = _components(z * (limit / np.maximum(radii, limit))[:, None])
    limits = _BEYOND_BULK * np.quantile(abs(z[radii <= limit] @ unmixing.T), _BULK, axis=0)
    bursts = np.zeros_like(outliers)
    for times in times_in_pieces(Spans.where(outliers), X.shape[1]):
        large = abs(rows.at(times) @ unmixing.T) > limits
        bursts[times] = large.sum(axis=1) > max(bulk.dim / 2, 1)
    if _recur_in_a_subspace(rows, Spans.where(binary_propagation(bursts, mask=outliers))):
        bursts[:] = False
    for times in times_in_pieces(Spans.where(outliers).with_past(1), X.shape[1]):
        bursts[times] |= (X[times] == X[times - 1]).all(axis=1) & (X.shape[1] > 1)
    return binary_propagation(bursts, mask=outliers)


def _recur_in_a_subspace(rows: Rows, events: Spans) -> bool:
    """Whether many events keep to the same few directions, as the beats of a heart do."""
    if len(events.starts) < _FEWEST_BEATS or len(events) < _ROWS_PER_COLUMN * rows.dim:
        return False
    z = rows.at(events.rows(stratified(len(events), SAMPLE_ROWS)))
    n_loud = np.sum(np.linalg.svd(z, compute_uv=False) > _LOUD * np.sqrt(len(z)))
    return bool(n_loud < rows.dim and n_loud <= _MOST_DIRECTIONS)


def _bulk(sample: np.ndarray) -> Rows:
    """Whiten by the closest rows, as the minimum covariance determinant method does."""
    deviations = sample - np.median(sample, axis=0)
    scales = np.quantile(abs(deviations), _BULK, axis=0)
    z = deviations / np.where(scales > 0, scales, np.inf)
    for share in _CORE_SHARES:
        radii = np.linalg.norm(z, axis=1)
        core = whiten(sample, Spans.where(radii <= np.quantile(radii, share))).rows
        z = core.at(np.arange(len(sample)))
    return core


def _components(z: np.ndarray) -> np.ndarray:
    white = whiten(z, Spans.of_lengths([len(z)]))
    return fixed_point(white.rows.sample(), np.eye(white.rows.dim)) @ white.matrix
