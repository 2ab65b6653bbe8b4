"""Separate more sources than microphones, by a Wiener filter for each cell of the spectrogram.

A source is Gaussian in each cell, with a spatial covariance of full rank for each frequency, times
a variance. The covariances are learnt. The variances are inferred anew in each frame.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import uniform_filter1d

from ._directions import Directions, cell_powers, cluster, normalised, posterior, quadratic_forms
from ._excerpt import Excerpt
from ._search import frame_length
from ._spectra import hop_for, overlap_add, spectrogram
from ._stack import Stack, outer_products, packed, unpacked
from ._variances import smooth

# Short frames are many, and easy to group. Longer ones hold more of the echoes.
_FIRST_FRAME, _FRAME = 0.128, 0.256  # seconds
_FRAMES_PER_SOURCE = 8  # not overlapping, below which its covariances are mostly noise
_OVERLAP = 4
_BAND, _PARTIAL = 65, 9  # frequencies, over which a source's share and its variance are smoothed
_FLOOR = 0.01  # of a cell's power, which every source is first taken to have
_SHARING_STEPS, _VARIANCE_STEPS = 2, 5
_LEARNING_STEPS = 3  # with many more, the covariances fit their own recording's noise
_CACHED_VALUES = 2**16  # of the matrices that are inverted at once


@dataclass(frozen=True, eq=False)
class Crowd:
    """The places of the sources, as the microphones hear them."""

    whitening: np.ndarray  # (n_frequencies, d, n_channels)
    colouring: np.ndarray  # (n_frequencies, n_channels, d): and back
    covariances: np.ndarray  # (n_frequencies, n_sources, d, d)
    directions: np.ndarray  # the same, of the cells that each source rules, in which others sound
    shares: np.ndarray  # (n_frequencies, n_sources, 1): how often each source rules a cell

    @classmethod
    def of(cls, x: np.ndarray, sources: np.ndarray, rate: float, length: int | None) -> Self:
        """Learn from the centred channels `x`, and a rough separation of them."""
        length = length or _frame(x, _FRAME * rate, sources.shape[1])
        stack = Stack.of(spectrogram(x, length, hop := hop_for(x, length)))
        found = Directions.of(stack, source_shares(sources, length, hop))
        covariances = found.covariances
        variances = (found.shares + _FLOOR) * cell_powers(stack.products)
        for _ in range(_LEARNING_STEPS):
            seen, expected = _moments(covariances, variances, stack.white)
            # The likelihood is highest where these agree. Half a step on each side is one step.
            a, b = (covariances @ unpacked(variances @ each.mT) for each in (seen, expected))
            step = (np.eye(x.shape[1]) + a @ np.linalg.inv(b)) / 2
            variances = _next_variances(covariances, variances, seen - expected)
            covariances = normalised(step @ covariances @ step.conj().mT)
        shares = found.shares.mean(axis=2, keepdims=True)
        return cls(
            stack.whitening, np.linalg.inv(stack.whitening), covariances, found.covariances, shares
        )

    @property
    def length(self) -> int:
        return 2 * (len(self.whitening) - 1)

    @property
    def hop(self) -> int:
        return self.length // _OVERLAP

    def restored(self, excerpt: Excerpt, order: np.ndarray) -> Self:
        """Return the model for the recording's own channels, with its sources in this order."""
        by_source = (each[:, order] for each in (self.covariances, self.directions, self.shares))
        maps = self.whitening @ excerpt.reduction, excerpt.expansion @ self.colouring
        return type(self)(*maps, *by_source)

    def factors(self) -> np.ndarray:
        """Square roots of the covariances: shape (n_frequencies, n_sources, n_channels, d)."""
        return self.colouring[:, None] @ np.linalg.cholesky(self.covariances)

    def heard(self, x: np.ndarray, weights: np.ndarray, microphones: np.ndarray) -> np.ndarray:
        """Give a column for each row of `weights`: that sum of the sources, at its microphone."""
        spectra = self.whitening @ spectrogram(x, self.length, self.hop)
        white = spectra.astype(np.result_type(x, np.complex64))
        products, shares = outer_products(white), self.shares.astype(x.dtype)
        forms = quadratic_forms(self.directions, products)
        for _ in range(_SHARING_STEPS):
            shares = posterior(forms, smooth(shares, _BAND), white.shape[1])
        variances = (shares + _FLOOR) * cell_powers(products)
        for _ in range(_VARIANCE_STEPS):
            seen, expected = _moments(self.covariances, variances, white)
            variances = _next_variances(self.covariances, variances, seen - expected)
        solved = _solve(self.covariances, variances, white)[0]
        rows = (self.colouring[:, None, microphones] @ self.covariances).astype(white.dtype)
        spectra = sum(
            weights[:, [n]] * variances[:, [n]] * (rows[:, n] @ solved)
            for n in range(weights.shape[1])
        )
        return overlap_add(np.asarray(spectra), self.hop, len(x))


def rough_sources(
    x: np.ndarray, rate: float, n_sources: int, report: Callable[[int], object]
) -> np.ndarray:
    """Separate the first channel by masks."""
    length = _frame(x, _FIRST_FRAME * rate, n_sources)
    spectra = spectrogram(x, length, length // 2)
    return overlap_add(
        cluster(spectra, n_sources, report).shares * spectra[:, :1], length // 2, len(x)
    )


def _frame(x: np.ndarray, wanted: float, n_sources: int) -> int:
    return frame_length(min(wanted, len(x) / (_FRAMES_PER_SOURCE * n_sources)))


def source_shares(sources: np.ndarray, length: int, hop: int) -> np.ndarray:
    """Each source's share of each cell's power."""
    powers = abs(spectrogram(sources, length, hop)) ** 2 + np.finfo(np.float32).tiny
    return powers / powers.sum(axis=1, keepdims=True)


def _next_variances(
    covariances: np.ndarray, variances: np.ndarray, excess: np.ndarray
) -> np.ndarray:
    """Take each source's expected power in each cell, half way to that of its surroundings."""
    gradient = packed(covariances).astype(excess.dtype) @ excess
    powers = variances * np.maximum(1 + variances * gradient / covariances.shape[-1], _FLOOR)
    around = np.maximum(uniform_filter1d(powers, _PARTIAL, axis=0), powers / _PARTIAL)
    variances = np.sqrt(powers * around)
    return variances + _FLOOR**3 * variances.sum(axis=1, keepdims=True)


def _moments(
    covariances: np.ndarray, variances: np.ndarray, white: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return ``S^-1 z z^H S^-1`` and its expectation ``S^-1``, packed, for each cell's total S."""
    solved, precisions = _solve(covariances, variances, white)
    return outer_products(solved), precisions


def _solve(
    covariances: np.ndarray, variances: np.ndarray, white: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Gauss-Jordan elimination on many cells at once. LAPACK is ten times slower at this size."""
    n_frequencies, d, n_frames = white.shape
    flat = covariances.reshape(n_frequencies, -1, d * d).mT.astype(white.dtype)
    solved, precisions = (
        np.empty_like(white),
        np.empty((len(white), d * d, n_frames), variances.dtype),
    )
    step = max(_CACHED_VALUES // (d * d * n_frames), 1)
    for start in range(0, n_frequencies, step):
        part = slice(start, start + step)
        matrix = (flat[part] @ variances[part]).reshape(-1, d, d, n_frames)
        for k in range(d):
            column = matrix[:, :, k].copy()
            matrix[:, :, k] = np.eye(d)[k, :, None]
            row = matrix[:, k] * (1 / column[:, [k]].real)
            matrix -= column[:, :, None] * row[:, None]
            matrix[:, k] = row
        solved[part] = np.sum(matrix * white[part, None], axis=2)
        precisions[part] = (matrix.real + matrix.imag).reshape(-1, d * d, n_frames)
    return solved, precisions
