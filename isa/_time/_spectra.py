"""Short-time spectra, and the spectra of components compared band by band."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft

from estimators._dependence import shared_memory

from .._data._rows import SAMPLE_ROWS

# Spectra are given this floor, as a share of the variance. A band that a filter has emptied holds
# only the sensors' noise, which would otherwise count as much as any other band.
SPECTRAL_FLOOR = 0.01
_LONGEST_FRAME = 256
_FEWEST_FRAMES = 16  # that do not overlap
_N_BANDS = 24
_ROWS_PER_COLUMN = 20  # so that distant rows still give a covariance


def hann(length: int) -> np.ndarray:
    return np.hanning(length + 2)[1:-1].astype(np.float32)


def short_time_spectra(y: np.ndarray, length: int = 0, hop: int = 0) -> np.ndarray:
    """Transform Hann frames: shape (n_frames, n_frequencies, n_columns).

    By default they are short and overlap by half. The squared magnitudes have the mean of ``y**2``.
    """
    length = length or min(max(len(y) // _FEWEST_FRAMES, 4), _LONGEST_FRAME, len(y))
    window = hann(length)
    frames = sliding_window_view(np.array(y.T, np.float32, order="C"), length, axis=1)
    tapered = frames[:, :: hop or max(length // 2, 1)] * (window / np.linalg.norm(window))
    return rfft(tapered).transpose(1, 2, 0)


def band_covariances(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the covariance in each band of frequency, and the bands' widths, which sum to 1.

    The bands are narrowest at low frequencies, where oversampled signals have all their power.
    """
    spectra = short_time_spectra(y)
    n_frequencies, d = spectra.shape[1:]
    edges = np.unique(np.ceil(np.linspace(0, 1, _N_BANDS + 1) ** 2 * n_frequencies).astype(int))
    bands = [band.reshape(-1, d) for band in np.split(spectra, edges[1:-1], axis=1)]
    covariances = np.array([(band.conj().T @ band).real / len(band) for band in bands], float)
    return covariances + SPECTRAL_FLOOR * (y.T @ y) / len(y), np.diff(edges) / n_frequencies


def distant_rows(y: np.ndarray) -> np.ndarray:
    """Take rows of centred columns that lie far enough apart in time to count as independent."""
    step = int(np.ceil(shared_memory(y, y)))
    return y[
        :: max(min(step, len(y) // (_ROWS_PER_COLUMN * y.shape[1])), -(-len(y) // SAMPLE_ROWS))
    ]


def same_spectrum(y: np.ndarray) -> np.ndarray:
    """Tell which two columns have spectra too alike to separate them by. The last is white noise.

    Between Gaussian sources with spectra ``a`` and ``b``, a row holds a Fisher information of
    ``mean(a / b) * mean(b / a) - 1``. Chance alone gives about ``4 n_bands / n``, and a start that
    sought differences of spectrum several times that.
    """
    covariances, widths = band_covariances(y)
    powers = np.column_stack([np.einsum("bii->bi", covariances), np.ones(len(widths))])
    ratios = (widths[:, None] * powers).T @ (1 / powers)
    return ratios * ratios.T - 1 < 16 * len(widths) / len(y)
