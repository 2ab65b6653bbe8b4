"""Find the trends and seasons of time series: fixed functions of time, which pass for transfer."""

import numpy as np
from scipy.fft import next_fast_len, rfft
from scipy.special import chdtrc, eval_legendre

from .._core.whitening import residualise, unit_variance

_LEVEL = 1e-3  # the chance that a series with neither gets one
_OWN_LAGS = 2  # which let slow or resonant noise explain itself
_MOST_TERMS = 24  # trends and harmonics
_OVERSAMPLING = 8  # of the frequencies, so that a peak's phase is off by at most π / 16


def time_basis(series: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return the polynomials and sinusoids of `times` that the columns clearly hold, as columns.

    They are added one at a time, by a likelihood ratio beside an autoregression of each column.
    """
    n, series = len(times), unit_variance(series)
    position = 2 * (times - times[0]) / np.ptp(times) - 1
    basis, degree = np.zeros((n, 0)), 0
    for _ in range(min(_MOST_TERMS, n // 20)):
        noise = _innovations(series, basis)
        # Each option is its columns, the degree of the trend with it, and the number tried.
        options = [
            (eval_legendre(np.arange(degree, top) + 1, position[:, None]), top, 1)
            for top in (degree + 1, degree + 3)
        ]
        for left in (residualise(series, basis), noise):
            angles = _strongest_frequency(left, times[n - len(left) :]) * times
            options.append((np.c_[np.cos(angles), np.sin(angles)], degree, n // 2))
        gains = [_gain(noise, _innovations(series, np.c_[basis, new])) for new, *_ in options]
        pvalues = [
            tried * chdtrc(new.shape[1] * series.shape[1], gain)
            for (new, _, tried), gain in zip(options, gains, strict=True)
        ]
        best = np.lexsort([np.negative(gains), pvalues])[0]
        if pvalues[best] > _LEVEL:
            break
        new, top, _ = options[best]
        # A season's amplitude may grow, and its frequency lies between those that were tried.
        basis = np.c_[basis, new] if top > degree else np.c_[basis, new, position[:, None] * new]
        degree = top
    return basis


def _innovations(series: np.ndarray, basis: np.ndarray) -> np.ndarray:
    windows = np.lib.stride_tricks.sliding_window_view(series, _OWN_LAGS + 1, axis=0)
    own = windows.transpose(1, 0, 2)
    return np.hstack([residualise(w[:, -1:], np.c_[w[:, :-1], basis[_OWN_LAGS:]]) for w in own])


def _gain(before: np.ndarray, after: np.ndarray) -> float:
    """Twice the log likelihood ratio of two sets of residuals."""
    return len(after) * np.log((before.var(axis=0) + 1e-12) / (after.var(axis=0) + 1e-12)).sum()


def _strongest_frequency(series: np.ndarray, times: np.ndarray) -> float:
    """Return the peak of the summed periodograms, in radians a step, of those with two cycles."""
    size = next_fast_len(_OVERSAMPLING * int(np.ptp(times) + 1), real=True)
    regular = np.zeros((size, series.shape[1]))
    regular[times - times[0]] = unit_variance(series)
    power = np.sum(np.abs(rfft(regular, axis=0)) ** 2, axis=1)
    lowest = 2 * _OVERSAMPLING
    return 2 * np.pi * (lowest + power[lowest:].argmax()) / size
