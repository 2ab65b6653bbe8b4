"""Separate a recording's short-time spectra at one length of frame."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.fft import irfft

from ..._ica._projection import complement, project
from ..._time._spectra import hann, short_time_spectra
from ._bands import group_frequencies, reordered
from ._stack import Stack
from ._variances import VarianceModel, smooth

_ENOUGH_FRAMES = 256  # with fewer, overlapping them more still improves the covariances
_MOST_OVERLAPPED = 2**22  # values; more overlap doubles the memory, which would then pass 1 GB
_RESUMED_FLOOR = np.float32(0.01)  # of a source's power: what another length of frame leaks anyway


def spectrogram(x: np.ndarray, length: int, hop: int) -> np.ndarray:
    """Transform frames that cover all of `x`: shape (n_frequencies, n_channels, n_frames)."""
    padded = np.pad(x, [(length // 2, length // 2), (0, 0)])
    return np.ascontiguousarray(short_time_spectra(padded, length, hop).transpose(1, 2, 0))


def overlap_add(spectra: np.ndarray, hop: int, n_samples: int) -> np.ndarray:
    """Invert `spectrogram`, in the sense of least squares."""
    window = hann(length := 2 * (len(spectra) - 1)).astype(float)
    frames = irfft(spectra.T) * (window * np.linalg.norm(window))
    sums = np.zeros((spectra.shape[1], max(len(frames) * hop, n_samples) + length))
    weights = np.zeros(sums.shape[1])
    for start, frame in zip(range(0, len(frames) * hop, hop), frames, strict=True):
        sums[:, start : start + length] += frame
        weights[start : start + length] += window**2
    inside = slice(length // 2, length // 2 + n_samples)
    return (sums[:, inside] / weights[inside]).T


def hop_for(x: np.ndarray, length: int) -> int:
    """Choose the step between the frames of a fit."""
    few_frames = len(x) < _ENOUGH_FRAMES * length // 2
    return length // 4 if few_frames and x.size <= _MOST_OVERLAPPED else length // 2


@dataclass(frozen=True, eq=False)
class Spectra:
    """The frequencies as data sets. The first `n_sources` rows of each matrix give the sources."""

    stack: Stack
    length: int
    hop: int
    n_sources: int
    report: Callable[[int], object]

    @classmethod
    def of(
        cls, x: np.ndarray, length: int, n_sources: int, report: Callable[[int], object]
    ) -> Self:
        hop = hop_for(x, length)
        return cls(Stack.of(spectrogram(x, length, hop)), length, hop, n_sources, report)

    def powers(self, matrices: np.ndarray) -> np.ndarray:
        return self.stack.powers(matrices[:, : self.n_sources])

    def descend(self, matrices: np.ndarray, model: VarianceModel, n_steps: int) -> np.ndarray:
        """Fit the model to the sources and the matrices to the model, in turn."""
        for _ in range(n_steps):
            matrices = project(matrices, self.stack.covariances(model(self.powers(matrices))))
            self.report(1)
        return matrices

    def resume(self, sources: np.ndarray) -> np.ndarray:
        """Start from the matrices that best give `sources`, which other frames have separated."""
        spectra = spectrogram(sources, self.length, self.hop)
        rows = (spectra @ self.stack.white.conj().mT).astype(complex)
        rows /= np.linalg.norm(rows, axis=2, keepdims=True)
        powers = abs(spectra) ** 2
        variances = smooth(powers / powers.mean(axis=2, keepdims=True), 3) + _RESUMED_FLOOR
        matrices = np.concatenate([rows, complement(rows)], axis=1)
        return project(matrices, self.stack.covariances(variances))

    def regroup(self, matrices: np.ndarray) -> np.ndarray:
        """Give each frequency's components to the sources that they belong to."""
        patterns = self.stack.patterns(matrices)[:, :, : self.n_sources]
        orders = group_frequencies(self.powers(matrices) * self._gains(matrices), patterns)
        return np.concatenate([reordered(matrices, orders), matrices[:, self.n_sources :]], axis=1)

    def projectors(self, matrices: np.ndarray, model: VarianceModel) -> np.ndarray:
        """Return what takes the channels to each source's image: (n_frequencies, n_sources, d, d).

        Among filters that sum to the identity, those which leave each source quietest where its
        model says so are Wiener's, with the inverse of its weighted covariance for its spatial
        covariance. They use spare microphones, and stay bounded where a matrix is nearly singular.
        They also leak, since no pause is quite silent: squaring their shares makes up for that.
        """
        variances = model(self.powers(matrices)) * self._gains(matrices)
        variances /= variances.mean(axis=(1, 2), keepdims=True)
        spatial = np.linalg.inv(self.stack.covariances(variances))
        spatial = spatial @ np.linalg.inv(spatial.sum(axis=1, keepdims=True)) @ spatial
        shares = np.linalg.inv(spatial.sum(axis=1, keepdims=True)) @ spatial
        whitening = self.stack.whitening[:, None]
        return np.linalg.inv(whitening) @ shares @ whitening

    def _gains(self, matrices: np.ndarray) -> np.ndarray:
        """Each source's power at the channels, as a share of all the power at that frequency."""
        gains = np.sum(abs(self.stack.patterns(matrices)[:, :, : self.n_sources]) ** 2, axis=1)
        return (gains / gains.sum(axis=1, keepdims=True))[..., None].astype(np.float32)
