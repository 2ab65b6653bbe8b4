"""Turn a matrix for each frequency into filters, and pass long recordings through those."""

from collections.abc import Callable

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.signal import fftconvolve

from ..._time._spectra import hann

_BLOCK_TAPS = 3  # a block's transform is this many filters long, so two thirds of it are new
_SHORTEST_BLOCK = 2**13


def impulse_responses(responses: np.ndarray) -> np.ndarray:
    """Return centred filters, taps first, for the responses at the frequencies of one frame.

    Multiplying short-time spectra and overlap-adding at every shift is a convolution with the
    periodic impulse response, tapered by the window's autocorrelation. So there is no aliasing,
    and responses that sum to the identity give filters that do.
    """
    periodic = irfft(responses, axis=0)
    window = hann(len(periodic)).astype(float)
    taper = fftconvolve(window, window[::-1]) / (window @ window)
    return (np.concatenate([periodic[1:], periodic]).T * taper).T


def convolve(
    X: np.ndarray, filters: np.ndarray, report: Callable[[int], object] = lambda n_rows: None
) -> np.ndarray:
    """Apply centred `filters` (n_taps, n_out, n_in) to `X` (n_samples, n_in), a block at a time.

    Beyond its ends `X` is taken to rest at its mean, so that an offset makes no click.
    """
    reach, mean = len(filters) // 2, X.mean(axis=0, dtype=float)
    size = next_fast_len(max(_BLOCK_TAPS * len(filters), _SHORTEST_BLOCK), real=True)
    offset = filters.sum(axis=0) @ mean
    responses, step = rfft(filters, size, axis=0), size - 2 * reach
    out = np.empty((len(X), filters.shape[1]), np.float32 if X.dtype == np.float32 else float)
    for start in range(0, len(X), step):
        first, stop = max(start - reach, 0), min(start + step, len(X))
        spectra = rfft(X[first : stop + reach] - mean, size, axis=0)
        block = irfft(np.einsum("foi,fi->fo", responses, spectra), size, axis=0)
        out[start:stop] = block[start - first + reach :][: stop - start] + offset
        report(stop - start)
    return out
