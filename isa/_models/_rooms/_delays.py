"""Tell whether sound reaches the channels with delays, or all at once."""

import numpy as np

from estimators._core.whitening import inverse_root

from ._clocks import Clocks
from ._excerpt import Excerpt
from ._information import amplitudes, cells

_FRAME = 0.128  # seconds
_N_STRETCHES = 24  # so many that each talker has a turn in both sets, and yet longer than a note
_LEAST_ASYMMETRY = 0.002  # below which the delays are too slight to spoil a matrix
_STANDARD_ERRORS = 6  # which are understated, as neighbouring frequencies share their errors
_FAINT = 0.01  # of a cell's mean power, below which its direction is mostly noise


def has_delays(X: np.ndarray, rate: float) -> bool:
    """Whether the channels' phases differ in a way that no single real matrix can cause.

    Under such a matrix, the spectra of the channels have the same law as their conjugates. So the
    imaginary parts of their products have mean zero, alone or times any real part. The means over
    the odd and the even stretches of the recording are multiplied, so that chance adds nothing.
    """
    excerpt = Excerpt.of(X, rate)
    if excerpt.x.shape[1] < 2:
        return False
    if not Clocks.of(X, rate, excerpt.kept).in_step:
        return True
    spectra, powers = cells(excerpt.x, _FRAME * rate)
    stretches = np.array_split(_directions(spectra), _N_STRETCHES, axis=2)
    first, second = (_odd_moments(np.dstack(stretches[start::2])) for start in (0, 1))
    weights = amplitudes(powers) / amplitudes(powers).sum()
    asymmetry = weights @ np.sum(first * second, axis=1)
    error = np.linalg.norm(weights[:, None] * (first - second) ** 2 / 2)
    return bool(asymmetry > max(_LEAST_ASYMMETRY, _STANDARD_ERRORS * error))


def _directions(spectra: np.ndarray) -> np.ndarray:
    """Whiten by a real matrix, which brings out the small phases of close microphones."""
    _, d, n_frames = spectra.shape
    covariances = (spectra @ spectra.conj().mT).real.astype(float) / n_frames
    whitening = inverse_root(covariances + np.finfo(np.float32).eps * np.eye(d))
    white = whitening.astype(np.float32) @ spectra
    return white / np.sqrt(np.mean(abs(white) ** 2, axis=1, keepdims=True) + _FAINT)


def _odd_moments(directions: np.ndarray) -> np.ndarray:
    n_frequencies, d, n_frames = directions.shape
    i, j = np.triu_indices(d)
    products = directions[:, i] * directions[:, j].conj()
    moments = products.imag[:, i < j] @ products.real.mT / (n_frames * d)
    return moments.reshape(n_frequencies, -1)
