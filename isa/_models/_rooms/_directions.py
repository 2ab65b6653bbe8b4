"""Share the cells of a spectrogram among sources, by the direction from which each cell comes.

At each frequency the directions are a mixture of complex angular Gaussians, one for each source.
The mixture's weights change from frame to frame, and neighbouring frequencies have them in common.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations, islice
from typing import Self

import numpy as np
from scipy.fft import irfft
from scipy.linalg import eigh, qr
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from ._bands import group_frequencies, reordered
from ._stack import Stack, packed, traces, unpacked
from ._variances import smooth

_LOADING = 1e-4  # of a spatial covariance, so that single precision can invert sums of them
_LEAST_SHARE = np.float32(0.02)  # of a source in a cell's prior, so that it can always come back
_TINY = np.float32(1e-12)
_FAINT = np.float32(0.1)  # of a frequency's mean power: fainter cells are largely echoes
# Frequencies that share their weights: a formant, then half of one, then a harmonic or two.
_WIDTHS = 129, 65, 33
_STEPS = 5
_N_BANDS = 8  # of the start that is made band by band
_MOST_PAIRS = 3  # of microphones, each of which gives a start
_DELAY_STEPS = 4  # to a sample
_DIRECT = 0.25  # nats a cell: what it is worth that a grouping gives each source one clear delay


@dataclass(frozen=True, eq=False)
class Directions:
    """A fitted mixture."""

    stack: Stack
    covariances: np.ndarray  # (n_frequencies, n_sources, d, d), of the white channels
    shares: np.ndarray  # (n_frequencies, n_sources, n_frames): the posterior of each cell

    @classmethod
    def of(cls, stack: Stack, shares: np.ndarray, width: int = _WIDTHS[-1]) -> Self:
        """Run expectation-maximisation from a guess at the `shares`."""
        forms = cell_powers(stack.products)
        for _ in range(_STEPS):
            covariances = normalised(unpacked((shares / forms) @ stack.products.mT))
            forms = quadratic_forms(covariances, stack.products)
            shares = posterior(forms, smooth(shares, width), covariances.shape[-1])
        return cls(stack, covariances, shares)

    def patterns(self) -> np.ndarray:
        """Each source's main direction at the microphones: (n_frequencies, d, n_sources)."""
        return np.linalg.inv(self.stack.whitening) @ np.linalg.eigh(self.covariances)[1][..., -1].mT

    def merit(self, weights: np.ndarray) -> float:
        """The log-likelihood of a cell, plus a prior for direct sound. `weights` sum to 1."""
        d, patterns = self.covariances.shape[-1], self.patterns()
        forms = quadratic_forms(self.covariances, self.stack.products).astype(float)
        likelihood = np.log(np.sum(smooth(self.shares, _WIDTHS[0]) / forms**d, axis=1)).mean(axis=1)
        phases = np.sign(patterns[:, 1:] * patterns[:, :1].conj()) * weights[:, None, None]
        return float(weights @ likelihood + _DIRECT * _correlations(phases).max(axis=0).mean())


def cluster(spectra: np.ndarray, n_sources: int, report: Callable[[int], object]) -> Directions:
    """Fit the mixture from several starts, and keep the best."""
    stack, powers = Stack.of(spectra), np.sum(abs(spectra) ** 2, axis=1, keepdims=True) + _TINY
    # By power a hum would decide, and with equal weights an empty band.
    weights = powers.mean(axis=(1, 2)) ** 0.25

    def fitted(shares: np.ndarray) -> Directions:
        found = Directions.of(stack, shares, _WIDTHS[0])
        for width in _WIDTHS[1:]:
            orders = group_frequencies((found.shares + _LOADING) * powers, found.patterns())
            found = Directions.of(stack, reordered(found.shares, orders), width)
            report(_STEPS)
        return found

    fits = map(fitted, _starts(spectra, stack, weights, n_sources))
    return max(fits, key=lambda found: found.merit(weights / weights.sum()))


def cell_powers(products: np.ndarray) -> np.ndarray:
    """The mean power of the channels in each cell: shape (n_frequencies, 1, n_frames)."""
    return products[:, :: round(products.shape[1] ** 0.5) + 1].mean(axis=1, keepdims=True) + _TINY


def normalised(covariances: np.ndarray) -> np.ndarray:
    """Give covariances a mean eigenvalue of about 1."""
    d = covariances.shape[-1]
    return d * covariances / (traces(covariances) + _TINY) + _LOADING * np.eye(d)


def quadratic_forms(covariances: np.ndarray, products: np.ndarray) -> np.ndarray:
    """Return ``z^H R^-1 z`` for each source and cell, with ``R`` scaled to a determinant of 1."""
    scales = np.linalg.det(covariances).real ** (1 / covariances.shape[-1])
    precisions = packed(np.linalg.inv(covariances)) * scales[..., None]
    return np.maximum(precisions.astype(products.dtype) @ products, _TINY)


def posterior(forms: np.ndarray, prior: np.ndarray, d: int) -> np.ndarray:
    shares = (forms.min(axis=1, keepdims=True) / forms) ** d * (prior + _LEAST_SHARE)
    return shares / shares.sum(axis=1, keepdims=True)


def _starts(
    spectra: np.ndarray, stack: Stack, weights: np.ndarray, n_sources: int
) -> Iterator[np.ndarray]:
    """Guess the shares: from delays, which suits music too, and from frames that sound alike."""
    for i, j in islice(combinations(range(spectra.shape[1]), 2), _MOST_PAIRS):
        yield _nearest_delays(np.sign(spectra[:, i] * spectra[:, j].conj()), weights, n_sources)
    powers = cell_powers(stack.products)
    loudness, directions = powers / (powers + _FAINT), stack.products / powers
    directions -= np.average(directions, 2, np.broadcast_to(loudness, directions.shape))[..., None]
    directions *= loudness * np.sqrt(weights)[:, None, None]
    for n_bands in (1, _N_BANDS):
        edges = np.unique((np.linspace(0, 1, n_bands + 1) ** 1.5 * len(spectra)).astype(int))
        bands = [_activities(band, n_sources) for band in np.split(directions, edges[1:-1])]
        yield np.repeat(bands, np.diff(edges), axis=0)


def _nearest_delays(phases: np.ndarray, weights: np.ndarray, n_sources: int) -> np.ndarray:
    """Give each cell to the nearest of the commonest delays between two microphones (GCC-PHAT)."""
    votes = _correlations(phases.mean(axis=1) * weights)
    peaks = np.where(votes == maximum_filter1d(votes, _DELAY_STEPS + 1, mode="wrap"), votes, 0)
    delays = np.argsort(-peaks)[:n_sources] / len(votes)
    steering = np.exp(2j * np.pi * np.outer(range(len(phases)), delays)).astype(np.complex64)
    fits = (phases[:, None] * steering[..., None]).real
    return (fits == fits.max(axis=1, keepdims=True)) + _LEAST_SHARE


def _correlations(phases: np.ndarray) -> np.ndarray:
    """Sum the cosines by which `phases` miss each delay. Frequencies and delays come first."""
    n_lags = 2 * _DELAY_STEPS * (len(phases) - 1)
    return irfft(phases, n_lags, axis=0) * n_lags / 2


def _activities(directions: np.ndarray, n_sources: int) -> np.ndarray:
    """Say how much of each frame is each source's, whatever the microphones and their places.

    A frame's mean direction is a weighted mean of the sources'. So the frames fill a simplex, whose
    corners are those in which one source sounds alone. Pivoted QR finds corners.
    """
    frames = directions.reshape(-1, n := directions.shape[2])
    likeness = np.triu(frames.T @ frames, 3)  # Neighbours share their sound, not only its source.
    axes = eigh(likeness, lower=False, subset_by_index=(n - n_sources + 1, n - 1))[1]
    points = np.vstack([uniform_filter1d(axes, 3, axis=0).T, np.full(n, n**-0.5)])
    corners = points[:, qr(points, mode="r", pivoting=True)[1][:n_sources]]
    shares = np.linalg.lstsq(corners, points)[0].clip(0) ** 2 + _LEAST_SHARE
    return (shares / shares.sum(axis=0)).astype(np.float32)
