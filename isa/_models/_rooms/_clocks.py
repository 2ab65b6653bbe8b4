"""Bring recorders into step: find how far each channel lags behind another, and resample it."""

from dataclasses import dataclass, replace
from math import ceil, log
from typing import Self

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.ndimage import map_coordinates, uniform_filter1d

from ._spectra import spectrogram

MOST_OFFSET = 10.0  # seconds
MOST_DRIFT = 200e-6  # two clocks that are each within 100 ppm, as cheap crystals are
_IN_STEP = 0.01  # seconds: so short a lag is a path of 3 m, and the filters hold it with ease
_SPAN = 20.0  # seconds that are compared first. The drift then smears a lag by 4 ms at most.
_SMEAR = 0.002  # seconds
_CLEAR = 4  # times the power of the correlation at all but the highest hundredth of the lags
_BLOCK, _FRAME = 1.0, 0.128  # seconds
_MOST_BLOCKS = 20
_STEPS = 16  # to a sample
_MOST_SLIP = 0.0005  # seconds, by which one estimate may be out over its own span
_GROWTH = 8  # of the span, from one estimate of the drift to the next
_BETTER = 1.2  # times as good a match as the clocks that were assumed, before those are given up
_SPLINE, _SPLINE_REACH = 5, 32  # its order, and the rows over which its taps fall to 1e-12


@dataclass(frozen=True, eq=False)
class Clocks:
    """What the reference channel has in row ``t``, another has in row ``t + offset + drift t``."""

    offsets: np.ndarray
    drifts: np.ndarray

    @classmethod
    def shared(cls, n_channels: int) -> Self:
        return cls(np.zeros(n_channels), np.zeros(n_channels))

    @classmethod
    def of(cls, X: np.ndarray, rate: float, channels: list[int]) -> Self:
        """Compare `channels` with the first of them. Those of one recorder get one clock."""
        clocks, firsts = cls.shared(X.shape[1]), channels[:1]
        for m in channels[1:]:
            found = [_lag(X[:, first], X[:, m], rate) for first in firsts]
            if (0, 0) in found[1:]:
                first = firsts[found.index((0, 0), 1)]
                found[0] = clocks.offsets[first], clocks.drifts[first]
            elif found[0] not in (None, (0, 0)):
                firsts.append(m)
            clocks.offsets[m], clocks.drifts[m] = found[0] or (0, 0)
        return clocks

    @property
    def in_step(self) -> bool:
        return not (self.offsets.any() or self.drifts.any())

    def inverse(self) -> Self:
        return type(self)(-self.offsets / (1 + self.drifts), -self.drifts / (1 + self.drifts))

    def extent(self, start: int, stop: int) -> tuple[int, int]:
        """The rows that `read` needs to give these."""
        lags = self.offsets + np.outer([start, stop], self.drifts)
        margin = 0 if self.in_step else _SPLINE_REACH + 1
        return start + int(lags.min()) - margin, stop + int(lags.max()) + margin

    def read(
        self, X: np.ndarray, start: int, stop: int, rest: np.ndarray, origin: int = 0
    ) -> np.ndarray:
        """Return rows in step. `X` begins at row `origin`, and beyond its ends is at `rest`."""
        if stop <= start:
            return np.empty((0, X.shape[1]))
        columns = zip(X.T, self.offsets - origin, self.drifts, rest, strict=True)
        return np.column_stack([_resampled(x, start, stop, *clock) for x, *clock in columns])

    def overlap(self, n_samples: int) -> tuple[int, int]:
        """The reference's rows during which every recorder ran."""
        ends = (np.array([[0], [n_samples]]) - self.offsets) / (1 + self.drifts)
        return int(np.ceil(ends[0].max())), int(ends[1].min())

    def matched(self, X: np.ndarray, rate: float, reference: int, places: np.ndarray) -> Self:
        """Return the clocks of another take, in which the sources then have their known phases.

        `places`, of shape (n_frequencies, n_sources, n_channels), are those phases. Clocks stay as
        they are unless others match clearly better.
        """
        clocks = replace(self, offsets=self.offsets.copy(), drifts=self.drifts.copy())
        for offset, drift in {*zip(self.offsets, self.drifts, strict=True)} - {(0, 0)}:
            recorder = (self.offsets == offset) & (self.drifts == drift)
            pair = X[:, reference], X[:, m := recorder.argmax()]
            if found := _lag(*pair, rate):
                known, new = (
                    _match(*pair, rate, c[0], c[1], places[..., m])
                    for c in ((offset, drift), found)
                )
                if new.max() > _BETTER * known[0]:
                    shift = np.fft.fftfreq(len(new), _STEPS / len(new))[new.argmax()]
                    clocks.offsets[recorder], clocks.drifts[recorder] = found[0] + shift, found[1]
        return clocks


@dataclass(frozen=True, eq=False)
class InStep:
    """The part of a recording during which every recorder ran. Slices of it are read on demand."""

    X: np.ndarray
    clocks: Clocks

    @property
    def start(self) -> int:
        return self.clocks.overlap(len(self.X))[0]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.X.shape[1]

    def __len__(self) -> int:
        return max(self.clocks.overlap(len(self.X))[1] - self.start, 0)

    def __getitem__(self, rows: slice) -> np.ndarray:
        start, stop, _ = rows.indices(len(self))
        return self.clocks.read(self.X, self.start + start, self.start + stop, self.X[0])


def _resampled(
    x: np.ndarray, start: int, stop: int, offset: float, drift: float, rest: float
) -> np.ndarray:
    if not drift and offset == int(offset):
        return _padded(x, start + int(offset), stop + int(offset), rest)
    rows = np.arange(start, stop) * (1 + drift) + offset
    first, last = int(rows[0]) - _SPLINE_REACH, int(rows[-1]) + _SPLINE_REACH
    near, rows = _padded(x, first, last, rest), rows - first
    sounds = (near[rows.astype(int)] != 0) | (near[rows.astype(int) + 1] != 0)  # Silence stays so.
    return map_coordinates(near, [rows], order=_SPLINE) * sounds


def _padded(x: np.ndarray, start: int, stop: int, rest: float) -> np.ndarray:
    padded, inside = np.full(stop - start, rest, float), x[max(start, 0) : max(stop, 0)]
    padded[max(-start, 0) :][: len(inside)] = inside
    return padded


def _lag(x: np.ndarray, y: np.ndarray, rate: float) -> tuple[float, float] | None:
    """Return the offset and the drift of `y`, or None if it seems to hear nothing that `x` does.

    The drift is found over a short span, and then corrected over longer and longer ones.
    """
    start, stop = _loudest(x, rate)
    if (lag := _offset(x, y, start, stop, rate)) is None:
        return None
    middle, half, drift = (start + stop) // 2, (stop - start) // 2, 0.0
    limit, span = MOST_DRIFT, (start, stop)
    for _ in range(2 + ceil(log(len(x) / (stop - start), _GROWTH))):
        drift += _residual_drift(x, y, span, rate, lag - drift * middle, drift, limit)
        limit, half = min(_MOST_SLIP * rate / (span[1] - span[0]), limit), _GROWTH * half
        span = max(middle - half, 0), min(middle + half, len(x))
    is_in_step = not drift and abs(lag) < _IN_STEP * rate
    return (0, 0) if is_in_step else (round(lag - drift * middle), drift)


def _loudest(x: np.ndarray, rate: float) -> tuple[int, int]:
    """The span that sounds most steadily. Its fainter half decides, so that no bang does."""
    length = min(round(_SPAN * rate), len(x))
    starts = range(0, len(x) - length + 1, length)
    start = max(starts, key=lambda at: np.median(abs(np.diff(x[at : at + length].astype(float)))))
    return start, start + length


def _offset(x: np.ndarray, y: np.ndarray, start: int, stop: int, rate: float) -> float | None:
    """Find where the power of the whitened cross-correlation (GCC-PHAT) is gathered."""
    most = min(round(MOST_OFFSET * rate), len(x) // 2)
    size, rest = next_fast_len(stop - start + 2 * most, real=True), y[start:stop].mean(dtype=float)
    own = rfft(x[start:stop] - x[start:stop].mean(dtype=float), size)
    cross = rfft(_padded(y, start - most, stop + most, rest) - rest, size) * own.conj()
    correlation = irfft(np.sign(cross), size)[: 2 * most + 1]
    powers = uniform_filter1d(correlation**2, max(round(_SMEAR * rate), 1))
    lags, near = np.arange(-most, most + 1), _IN_STEP * rate
    if powers.max() <= _CLEAR * np.quantile(powers, 0.99):
        return None
    if powers[abs(lags) < near].max() > powers.max() / 2:
        return 0
    peaks = (abs(lags - lags[powers.argmax()]) < near) & (powers > powers.max() / 2)
    return float(np.average(lags[peaks], weights=powers[peaks]))


def _residual_drift(
    x: np.ndarray,
    y: np.ndarray,
    span: tuple[int, int],
    rate: float,
    offset: float,
    drift: float,
    limit: float,
) -> float:
    """Find the further drift under which the phases of distant blocks agree best.

    Two blocks agree at the slip between them only if one source rules both. Squaring their
    agreement favours those pairs, so that talkers who take turns are not taken for a drift.
    """
    starts, phases = _block_phases(x, y, span, rate, offset, drift, round(_FRAME * rate / 2))
    if len(starts) < 2:
        return 0
    most = int(limit * np.ptp(starts) * _STEPS)
    drifts = np.arange(-most, most + 1) / (np.ptp(starts) * _STEPS)
    agreement = np.zeros(len(drifts))
    for i in range(len(starts) - 1):
        by_slip = _by_lag(phases[i + 1 :] * phases[i].conj())
        slips = np.rint(np.outer(starts[i + 1 :] - starts[i], drifts) * _STEPS).astype(int)
        agreement += np.take_along_axis(by_slip, slips % by_slip.shape[1], axis=1).sum(axis=0)
    is_real = drift or agreement.max() > _BETTER * agreement[most]
    return float(drifts[agreement.argmax()]) if is_real else 0


def _match(
    x: np.ndarray, y: np.ndarray, rate: float, offset: float, drift: float, places: np.ndarray
) -> np.ndarray:
    """Say how well each further lag of `y` gives the sources their known phases."""
    phases = _block_phases(x, y, (0, len(x)), rate, offset, drift, len(places) - 1)[1]
    return _by_lag(phases.sum(axis=0) * places.T.conj()).sum(axis=0)


def _block_phases(
    x: np.ndarray,
    y: np.ndarray,
    span: tuple[int, int],
    rate: float,
    offset: float,
    drift: float,
    hop: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return where some blocks start, and the mean phase of `y` against `x` at each frequency."""
    length = max(min(round(_BLOCK * rate), (span[1] - span[0]) // 4), 1)
    count = min((span[1] - span[0]) // length, _MOST_BLOCKS)
    starts, phases = np.linspace(span[0], span[1] - length, count).astype(int), []
    for start in starts:
        pair = np.c_[
            x[start : start + length], _resampled(y, start, start + length, offset, drift, 0)
        ]
        signs = np.sign(spectrogram(pair / (abs(pair).max() or 1), 2 * hop, hop))
        phases.append(np.mean(signs[:, 1] * signs[:, 0].conj(), axis=1))
    return starts, np.array(phases)


def _by_lag(phases: np.ndarray) -> np.ndarray:
    """The squared positive part of the correlation, at fine steps of lag."""
    return irfft(phases, 2 * _STEPS * (phases.shape[1] - 1)).clip(0) ** 2
