"""Measure the dependence left between separated sounds, whatever model and frames gave them."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations

import numpy as np
from scipy.ndimage import uniform_filter

from ._spectra import spectrogram
from ._variances import smooth

_FRAME = 0.256  # seconds: about a syllable or a note
_FEWEST_FRAMES = 16
_BAND = 33  # frequencies, which then span a harmonic of speech, so that a swapped one shows
_WIDE, _SOLO = 129, 0.8  # frequencies that span a formant, and the share of them that rules it
_FLOOR = np.float32(1e-3)  # of a cell's power: a fainter leak is not worth a choice
_ECHO_LAGS = range(-2, 5)  # in steps of a quarter of `_FRAME`
_RIDGE = 1e-3
_PATCH = (3, 5)  # frequencies and frames: about one partial of one note


def information_left(sources: np.ndarray, rate: float, widths: Sequence[int] = (_BAND,)) -> float:
    """Return the sum of the sources' entropies less their joint entropy, plus a constant.

    Each cell of time and frequency is taken for Gaussian, with the power that its band shows.
    The sources' mean power stands for the joint entropy, which no demixing changes. So this is the
    log of each source's share of a cell, in nats: 0 if all rise and fall together, else negative.
    It is averaged over bands of these `widths`.
    """
    spectra, powers = cells(sources, _FRAME * rate)
    bands = (smooth(abs(spectra) ** 2, width) for width in widths)
    logs = np.mean([np.log(b / b.mean(axis=1, keepdims=True) + _FLOOR) for b in bands], axis=0)
    return float(np.average(logs.mean(axis=2).sum(axis=1), weights=amplitudes(powers)))


def shared_loudness(sources: np.ndarray, rate: float) -> np.ndarray:
    """Correlate each two sources' amplitudes within bands: shape (n_sources, n_sources)."""
    spectra, powers = cells(sources, _FRAME * rate)
    levels = np.sqrt(smooth(abs(spectra) ** 2, _BAND))
    levels -= levels.mean(axis=2, keepdims=True)
    levels /= np.linalg.norm(levels, axis=2, keepdims=True) + _FLOOR
    return np.average(levels @ levels.mT, axis=0, weights=amplitudes(powers))


def solo_shares(sources: np.ndarray, rate: float) -> np.ndarray:
    """Return the share of each source's amplitude that comes while it rules a wide band."""
    spectra, powers = cells(sources, _FRAME * rate / 2)
    bands = smooth(
        abs(spectra) ** 2 * (powers / powers.sum(axis=1, keepdims=True))[..., None], _WIDE
    )
    solos = np.average(bands > _SOLO * bands.sum(axis=1, keepdims=True), 2, np.sqrt(bands))
    return np.average(solos, axis=0, weights=amplitudes(powers))


def echo_shares(sources: np.ndarray, rate: float) -> np.ndarray:
    """Return the share of each source's power that filters of the earlier columns predict.

    That is the adjusted R-squared of a regression, at each frequency, on their nearby frames.
    """
    spectra, powers = cells(sources, _FRAME * rate / 2)
    n_sources, n_frames = spectra.shape[1:]
    moments = np.array([_lagged_moments(one_frequency) for one_frequency in spectra], complex)
    shares = np.zeros(n_sources)
    for i in range(1, n_sources):
        size = i * len(_ECHO_LAGS)
        own = moments[:, :size, size + _ECHO_LAGS.index(0)]
        slopes = np.linalg.solve(moments[:, :size, :size] + _RIDGE * np.eye(size), own[..., None])
        explained = np.average(np.vecdot(own, slopes[..., 0]).real, weights=powers[:, i])
        if size < n_frames / 2:
            shares[i] = 1 - (1 - explained) * n_frames / (n_frames - size)
    return shares


def _lagged_moments(spectra: np.ndarray) -> np.ndarray:
    lagged = np.stack([np.roll(spectra, lag, axis=1) for lag in _ECHO_LAGS], axis=1)
    lagged = lagged.reshape(-1, spectra.shape[1])
    return lagged @ lagged.conj().T / spectra.shape[1]


def local_coherence(sources: np.ndarray, rate: float) -> np.ndarray:
    """Average each two sources' coherence in small patches of cells: (n_sources, n_sources).

    A sound that is split between two outputs is coherent there, even if no one filter fits it.
    Chance is subtracted, and a patch weighs as the fainter source's amplitude in it.
    """
    spectra, powers = cells(sources, _FRAME * rate)
    patches = partial(uniform_filter, size=_PATCH)
    local = [patches(abs(each) ** 2) + _FLOOR**2 for each in spectra.transpose(1, 0, 2)]
    coherence = np.zeros((len(local), len(local)))
    for i, j in combinations(range(len(local)), 2):
        products = spectra[:, i] * spectra[:, j].conj()
        excess = abs(patches(products)) ** 2 - patches(abs(products) ** 2) / np.prod(_PATCH)
        weights = np.sqrt(np.minimum(local[i] * powers[:, [i]], local[j] * powers[:, [j]]))
        coherence[i, j] = np.average(excess / (local[i] * local[j]), weights=weights)
    return coherence + coherence.T


def cells(x: np.ndarray, length: float) -> tuple[np.ndarray, np.ndarray]:
    """Return spectra with unit power at each frequency, and each column's powers there."""
    hop = max(int(min(length, len(x) / _FEWEST_FRAMES) / 2), 2)
    spectra = spectrogram(x, 2 * hop, hop)
    powers = np.mean(abs(spectra) ** 2, axis=2)
    powers += np.finfo(np.float32).eps ** 2 * powers.mean()
    return spectra / np.sqrt(powers[..., None]), powers


def amplitudes(powers: np.ndarray) -> np.ndarray:
    """Weigh the frequencies. By power a hum would decide, and with equal weights an empty band."""
    return np.sqrt(powers.sum(axis=1))
