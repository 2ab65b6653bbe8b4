"""Decide whether rows follow their own past, and how far back to look."""

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from .._data._batches import Batches
from .._data._rows import Rows
from .._data._spans import Spans

_MOST_LAGS = 16
_ROWS_PER_LAG = 20
_LEAST_USABLE = 0.7  # the share of the rows that must keep a whole past, between the gaps
_LOUDNESS_LAGS = (4, 64)  # a change of loudness is looked for over a short and a long reach
_CRITICAL = 5  # standard errors: under one false alarm in 50000 over all the lags
_CRITICAL_FOR_STEPS = 2 * _CRITICAL  # whose errors are understated, as their sizes follow the trend


def reach(spans: Spans) -> int:
    """Return how many lags these spans can spare: 0 if they are too short for any."""
    most = min(_MOST_LAGS, len(spans) // _ROWS_PER_LAG)
    usable = (
        n for n in range(most, 0, -1) if len(spans.with_past(n)) >= _LEAST_USABLE * len(spans)
    )
    return next(usable, 0)


def follows_its_past(rows: Rows) -> bool:
    """Test white rows for autocorrelation in their values or in their sizes.

    Rows that are sorted by a column are a trend plus independent draws, whose steps correlate only
    with the next. So they count as a table, unless their steps show more, as beside a clock.
    """
    if not reach(rows.spans):
        return False
    z = Batches(rows, 1)[0].present
    if is_sorted(rows):
        steps = np.diff(z, axis=0)
        scores = _lagged_scores(steps.clip(-3 * steps.std(), 3 * steps.std()))
        return bool(abs(scores[1:_MOST_LAGS]).max(initial=0) > _CRITICAL_FOR_STEPS)
    z = z.clip(-3, 3)  # so that no spike decides
    values, sizes = _lagged_scores(z), _lagged_scores(abs(z))
    pooled = [sizes[:n].sum() / np.sqrt(len(sizes[:n])) for n in _LOUDNESS_LAGS]
    return bool(max(*abs(values[:_MOST_LAGS]), *pooled) > _CRITICAL)


def _lagged_scores(z: np.ndarray) -> np.ndarray:
    """Return the traces of the covariances at lags 1, 2, ..., in standard errors."""
    z, n = z - z.mean(axis=0), len(z)
    length = next_fast_len(n + max(_LOUDNESS_LAGS), real=True)
    sums = irfft(np.sum(abs(rfft(z, length, axis=0)) ** 2, axis=1), length)
    standard_error = np.linalg.norm(z.T @ z / n) * np.sqrt(n)
    return sums[1 : 1 + min(max(_LOUDNESS_LAGS), n // 4)] / max(standard_error, 1e-12)


def is_sorted(rows: Rows) -> bool:
    """Whether a column that varies only rises, or only falls, over evenly spaced rows."""
    positions = np.unique(np.linspace(0, len(rows) - 1, 4096).astype(int))
    steps = np.diff(np.asarray(rows.X[rows.spans.rows(positions)], float), axis=0)
    return bool(((steps > 0).any(axis=0) != (steps < 0).any(axis=0)).any())
