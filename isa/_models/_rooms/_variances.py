"""Models of a source's spectrogram: its variance in each cell, from the powers that it shows.

Powers and variances have shape (n_frequencies, n_sources, n_frames). A model ties a source's
frequencies together, which is what makes its whole spectrum one subspace.
"""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import uniform_filter1d

VarianceModel = Callable[[np.ndarray], np.ndarray]

_FLOOR = np.float32(1e-6)  # of powers whose mean is 1
_N_SPECTRA = 10  # in a low-rank model: with more, one source's model can describe a whole mixture
_FIRST_UPDATES = 8
_OWN_SHARE = np.float32(0.2)  # 2 / (2 + the degrees of freedom), which are 8


def spherical(powers: np.ndarray) -> np.ndarray:
    """One loudness for all frequencies. It is crude, but keeps distant frequencies together."""
    return powers.mean(axis=0, keepdims=True)


def smooth(powers: np.ndarray, width: int) -> np.ndarray:
    """The mean over `width` neighbouring frequencies, which suits speech."""
    return np.maximum(uniform_filter1d(powers, width, axis=0), _FLOOR)


class LowRank:
    """A few spectra with changing loudness, which suits notes. Each call improves the fit.

    This is non-negative matrix factorisation under the Itakura-Saito divergence.
    """

    def __init__(self, powers: np.ndarray, rng: np.random.Generator) -> None:
        n_frequencies, n_sources, n_frames = powers.shape
        self.spectra = rng.random((n_sources, n_frequencies, _N_SPECTRA), np.float32) + 0.1
        self.gains = rng.random((n_sources, _N_SPECTRA, n_frames), np.float32) + 0.1
        self.gains *= powers.mean(axis=0)[:, None]
        for _ in range(_FIRST_UPDATES):
            self(powers)

    def __call__(self, powers: np.ndarray) -> np.ndarray:
        for spectra, gains, own in zip(
            self.spectra, self.gains, powers.transpose(1, 0, 2), strict=True
        ):
            precisions = 1 / (spectra @ gains + _FLOOR)
            spectra *= (own * precisions**2) @ gains.T / (precisions @ gains.T)
            spectra += _FLOOR**2
            precisions = 1 / (spectra @ gains + _FLOOR)
            gains *= spectra.T @ (own * precisions**2) / (spectra.T @ precisions)
            gains += _FLOOR**2
        return (self.spectra @ self.gains + _FLOOR).transpose(1, 0, 2)


def corrected(model: VarianceModel, width: int) -> VarianceModel:
    """Multiply a model by the smoothed ratio of the powers to it, so that it fits speech too."""

    def variances(powers: np.ndarray) -> np.ndarray:
        rough = model(powers)
        return rough * smooth(powers / rough, width)

    return variances


def heavy_tailed(model: VarianceModel) -> VarianceModel:
    """Make each cell Student's t, so that no cell which the model underrates can rule the fit."""
    return lambda powers: (1 - _OWN_SHARE) * model(powers) + _OWN_SHARE * powers
