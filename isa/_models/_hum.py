"""Mains hum: the subspace of each of its lines, in that line's narrow band alone.

As in ZapLine (de Cheveigné, NeuroImage 207, 2020), a generalised eigenproblem finds the directions
in which a line stands out. Other directions, and other frequencies, are left as they are.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import eigh
from scipy.signal import oaconvolve

from .._core._names import Parts
from .._data._segments import Segments

HUM = re.compile(r"(?i) *(\d+(?:\.\d+)?) *hz(?:@(\d+(?:\.\d+)?))? *")
_FLANKS = np.array([-5, -4, -3, 3, 4, 5])  # hertz from a line, where its floor is measured
_STANDS_OUT = 2  # times the floor's power, which is 3 dB
_SECONDS = 0.5  # over which a line's amplitude and phase are followed
_MOST_HARMONICS = 20
_MOST_VALUES = 2**22


def split_hum(
    parts: Parts, rate: float | None
) -> tuple[list[int | str], list[tuple[float, float]]]:
    """Tell subspaces from parts such as "60Hz", which come back as a frequency and a rate."""
    subspaces, lines = [], []
    for part in np.array(parts, object).ravel():
        if not (match := HUM.fullmatch(str(part))):
            subspaces.append(part)
            continue
        if not (known := float(match[2] or rate or 0)):
            raise ValueError(
                f"{part!r} needs the sampling rate, which the data do not give. Add it, as in "
                f"'{match[1]}Hz@250'."
            )
        if not 2 * _FLANKS.max() <= float(match[1]) < known / 2:
            raise ValueError(
                f"{part!r} must be at least {2 * _FLANKS.max()} Hz, and below half of the sampling "
                f"rate of {known:g}."
            )
        lines.append((float(match[1]), known))
    return subspaces, list(dict.fromkeys(lines))


@dataclass(frozen=True, eq=False)
class Hum:
    """A map from an unbroken run to its hum."""

    rate: float
    lines: list[tuple[float, np.ndarray, np.ndarray]]  # a frequency, its filters and their patterns

    @staticmethod
    def sample(runs: Sequence[np.ndarray], rate: float) -> Segments:
        """Take the rows from which to learn a hum."""
        sample = Segments.of(runs, round(8 * rate), _MOST_VALUES // runs[0].shape[1])
        if not len(sample.rows) or sample.usual_length < rate * _SECONDS:
            raise ValueError(f"Telling hum from the rest needs unbroken runs of {_SECONDS} s.")
        return sample

    @classmethod
    def of(cls, sample: Segments, mains: float, rate: float) -> Self:
        units = np.where(np.ptp(sample.rows, axis=0) > 0, sample.rows.std(axis=0), 1)
        spectra, lines = sample.spectra(sample.rows / units, round(rate)), []
        for frequency in np.arange(mains, rate / 2, mains)[:_MOST_HARMONICS]:
            line, floor = (_covariance(cells) for cells in _line_and_floor(spectra, frequency))
            floor += 1e-9 * (np.trace(line + floor) or 1) * np.eye(len(floor))
            ratios, filters = eigh(line, floor)
            # With few frames, chance alone spreads the ratios: Marchenko and Pastur's edge.
            chance = (1 + np.sqrt(len(floor) / len(spectra))) ** 2
            if ratios[-1] > _STANDS_OUT * chance:
                filters = filters[:, ratios > _STANDS_OUT]
                lines.append((frequency, filters / units[:, None], (floor @ filters).T * units))
        return cls(rate, lines)

    @property
    def reach(self) -> int:
        """How many rows on each side of a row its hum depends on."""
        return 2 * round(_SECONDS * self.rate)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        hum = np.zeros(rows.shape)
        for frequency, filters, patterns in self.lines:
            signals = rows @ filters
            # A second pass takes what the first left, which flattens the band's top.
            first = self._line(signals, frequency)
            hum += (first + self._line(signals - first, frequency)) @ patterns
        return hum

    def _line(self, signals: np.ndarray, frequency: float) -> np.ndarray:
        """Fit a sinusoid and a constant around each row. That holds at ends and gaps too."""
        known = ~np.isnan(signals).any(axis=1)
        phase = 2 * np.pi * frequency / self.rate * np.arange(len(signals))
        basis = np.column_stack([np.cos(phase), np.sin(phase), np.ones(len(phase))])
        weighted = (basis * known[:, None])[:, :, None]
        window = np.hanning(self.reach // 2 | 1)[:, None, None]
        gram = oaconvolve(weighted * basis[:, None], window, "same", axes=0) + 1e-9 * np.eye(3)
        weights = np.linalg.solve(gram, (basis * [1, 1, 0])[:, :, None])[:, :, 0]
        fitted = np.zeros(signals.shape)
        for weight, function in zip(weights.T, weighted[:, :, 0].T, strict=True):
            products = function[:, None] * np.nan_to_num(signals)
            fitted += weight[:, None] * oaconvolve(products, window[:, 0], "same", axes=0)
        return fitted


def line_heights(sample: Segments, mains: float, rate: float) -> tuple[np.ndarray, float]:
    """Return the decibels by which each column's line stands above its floor, and what is notable.

    That is 3 dB, and three standard errors more.
    """
    cells = _line_and_floor(sample.spectra(sample.rows, round(rate)), mains)
    line, floor = (np.mean(abs(each) ** 2, axis=(0, 1)) + 1e-300 for each in cells)
    notable = _STANDS_OUT * np.exp(3 / np.sqrt(len(cells[0])))
    return 10 * np.log10(line / floor), 10 * np.log10(notable)


def _line_and_floor(spectra: np.ndarray, frequency: float) -> tuple[np.ndarray, np.ndarray]:
    """Pick from spectra whose bins are 1 Hz apart."""
    flanks = round(frequency) + _FLANKS
    line = min(round(frequency), spectra.shape[1] - 1)
    return spectra[:, [line]], spectra[:, flanks[flanks < spectra.shape[1]]]


def _covariance(cells: np.ndarray) -> np.ndarray:
    rows = cells.reshape(-1, cells.shape[-1])
    return (rows.T @ rows.conj()).real / len(rows)
