"""Turn a matrix for each frequency into filters, and pass long recordings through those."""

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


class Filters:
    """Applies centred impulse responses, shape (n_taps, n_out, n_in), by overlap-save."""

    def __init__(self, taps: np.ndarray) -> None:
        self.reach = len(taps) // 2
        self.size = next_fast_len(max(_BLOCK_TAPS * len(taps), _SHORTEST_BLOCK), real=True)
        self.responses = rfft(taps, self.size, axis=0)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Filter `x` (n_samples, n_in), which is taken to be zero beyond its ends."""
        reach, size = self.reach, self.size
        out, step = np.empty((len(x), self.responses.shape[1]), x.dtype), size - 2 * reach
        for start in range(0, len(x), step):
            first, stop = max(start - reach, 0), min(start + step, len(x))
            spectra = rfft(x[first : stop + reach], size, axis=0)
            block = irfft(np.einsum("foi,fi->fo", self.responses, spectra), size, axis=0)
            out[start:stop] = block[start - first + reach :][: stop - start]
        return out
