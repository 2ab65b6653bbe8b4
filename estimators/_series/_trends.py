"""Find the trends and seasons of time series: fixed functions of time, which pass for transfer."""

from collections.abc import Iterator

import numpy as np
from scipy.fft import next_fast_len, rfft
from scipy.special import chdtri, eval_legendre

from .._core.whitening import residualise, unit_variance, whiten

_LEVEL = 1e-3  # the chance that a series with neither gets one
_LATER_LEVEL = 0.1  # once it has one, a needless term costs less than a missed one
_OWN_LAGS = 6  # which let slow or resonant noise explain itself, even through white noise
_MOST_TERMS = 24
_ROWS_A_TERM = 20
_OVERSAMPLING = 8  # of the frequencies, so that a peak's phase is off by at most π / 16
_FEWEST_CYCLES, _MOST_PHASES = 4, 60  # of a season whose every phase gets a mean of its own
# Beside a root near 1, as Dickey and Fuller (1981) showed, a trend gains this much more by chance.
# A fitted trend and noise both hide such a root, so a modest sum of coefficients counts as one.
_UNIT_ROOT_GAIN, _PERSISTENT = 20, 0.5
_LEAST_SCALE = 0.3  # of the mean scale, so that an error of its fit cannot blow a row up


def time_basis(series: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return the trends, steps and seasons that the series clearly hold, as white columns.

    They are added one at a time, by a likelihood ratio beside an autoregression of each column.
    """
    n, series = len(times), unit_variance(series)
    basis, frequencies = np.zeros((n, 0)), list[float]()
    for _ in range(min(_MOST_TERMS, n // _ROWS_A_TERM)):
        noise, left = _autoregression(series, basis)[0], residualise(series, basis)
        frequencies += [_strongest_frequency(v, times[n - len(v) :]) for v in (left, noise)]
        best, lead, level = None, 0.0, _LATER_LEVEL if basis.size else _LEVEL
        for terms, n_tried in _options(left, times, frequencies):
            wider = whiten(np.c_[basis, terms])
            added = wider.shape[1] - basis.shape[1]
            after, persistence = _autoregression(series, wider)
            gains = len(after) * np.log((noise.var(axis=0) + 1e-12) / (after.var(axis=0) + 1e-12))
            gains -= _UNIT_ROOT_GAIN * (persistence > _PERSISTENT)
            excess = gains.clip(0).sum() - chdtri(max(added, 1) * len(gains), level / n_tried)
            if excess > lead:
                best, lead = wider, excess
        if best is None:
            break
        basis = best
    return basis


def time_scales(series: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return the scale of each centred column at each time: 1, unless it clearly changes."""
    sizes = np.abs(series) / (np.abs(series).mean(axis=0) + 1e-300)
    if not (basis := time_basis(sizes, times)).size:
        return np.ones(series.shape)
    return np.maximum(sizes - residualise(sizes, basis), _LEAST_SCALE)


def _options(
    left: np.ndarray, times: np.ndarray, frequencies: list[float]
) -> Iterator[tuple[np.ndarray, int]]:
    """Yield sets of functions of time, each with the number of like ones that it is the best of."""
    n, span = len(times), np.ptp(times)
    position = (2 * (times - times[0]) / span - 1)[:, None]
    for degree in (1, 3, 6):
        yield eval_legendre(np.arange(degree) + 1, position), 1
    before = np.arange(1, n)
    cusum = np.sum(unit_variance(left).cumsum(axis=0)[:-1] ** 2, axis=1) / (before * (n - before))
    yield 1.0 * (np.arange(n) > cusum.argmax())[:, None], n
    for frequency in frequencies[-2:]:
        wave = np.c_[np.cos(frequency * times), np.sin(frequency * times)]
        # A season's amplitude may grow, and its frequency lies between those that were tried.
        yield np.c_[wave, position * wave], n // 2
    for period in {round(2 * np.pi / frequency) for frequency in frequencies}:
        if period <= min(n / _FEWEST_CYCLES, _MOST_PHASES):
            yield np.eye(period)[times % period], len(frequencies)


def _autoregression(series: np.ndarray, basis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's innovations, and the sum of its coefficients."""
    lags = min(_OWN_LAGS, len(series) // _ROWS_A_TERM)
    windows = np.lib.stride_tricks.sliding_window_view(series, lags + 1, axis=0)
    left = residualise(windows.reshape(len(windows), -1), basis[lags:]).reshape(windows.shape)
    own = (left - left.mean(axis=0)).transpose(1, 0, 2)
    past, now = own[..., :-1], own[..., -1:]
    slopes = np.linalg.pinv(past.mT @ past) @ (past.mT @ now)
    return (now - past @ slopes)[..., 0].T, slopes.sum(axis=(1, 2))


def _strongest_frequency(series: np.ndarray, times: np.ndarray) -> float:
    """Return the peak of the summed periodograms, in radians a step, of those with two cycles."""
    size = next_fast_len(_OVERSAMPLING * int(np.ptp(times) + 1), real=True)
    regular = np.zeros((size, series.shape[1]))
    regular[times - times[0]] = unit_variance(series)
    power = np.sum(np.abs(rfft(regular, axis=0)) ** 2, axis=1)
    lowest = 2 * _OVERSAMPLING
    return 2 * np.pi * (lowest + power[lowest:].argmax()) / size
