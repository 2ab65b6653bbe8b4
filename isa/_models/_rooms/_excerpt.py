"""What a fit uses of a recording: its distinct channels, and a bounded part of its length."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._data._rows import SAMPLE_ROWS, stratified
from ..._stages._prepare._rounding import rounding_noise
from ..._stages._prepare._whiten import RANK_TOLERANCE
from ._clocks import InStep
from ._information import echo_shares

MOST_SECONDS = 60  # by which the filters have stopped improving
_MOST_PRODUCTS = 2**26  # of two channels' samples, which the fit holds: a few hundred megabytes
_STRETCH = 5  # seconds, several of the longest frames
_FADE = 0.05  # seconds at each end of a stretch: a cut would be a click that no source made
_PAUSE = 0.5  # seconds, longer than those between words
_SILENT = 0.02  # of the amplitude of loud passages
DROPOUT = 0.003  # a channel's level over the others', each beside its own loudest passage
_UNPLUGGED = 0.1  # the most of a channel of hiss that another can predict
_CLICK, _PEAKS = 4, 0.999  # a click is so many times louder than that quantile of the samples
_FLAT_TOPS = 3  # samples in a row at a channel's extreme


@dataclass(frozen=True, eq=False)
class Excerpt:
    """Centred channels of unit variance, none of which is a combination of the others."""

    x: np.ndarray  # (n_samples, n_kept)
    kept: list[int]  # their numbers in the recording
    reduction: np.ndarray  # (n_kept, n_channels): from the recording's channels to these
    expansion: np.ndarray  # (n_channels, n_kept): and back
    clipped: float  # the share of the samples at which some channel is clipped
    dropped: float  # and the share that was left out, as some channel had dropped out

    @classmethod
    def of(cls, X: np.ndarray | InStep, rate: float) -> Self:
        stretches = [np.asarray(X[part], float) for part in _stretches(X, rate)]
        whole, steps = np.vstack(stretches), np.arange(1, len(stretches[0]) + 1) / (_FADE * rate)
        fades = np.tile(np.minimum(steps, steps[::-1]).clip(max=1), len(stretches))
        sounding, dropout = _examine_blocks(whole, rate)
        heard = sounding & ~dropout
        raw = whole[heard]
        whole = _without_clicks(raw - raw.mean(axis=0)) * fades[heard, None]
        whole *= (np.ptp(raw, axis=0) > 0) & ~_unplugged(whole, rate)
        factor = np.linalg.qr(whole, mode="r") / np.sqrt(len(whole))
        kept = _distinct(factor, rounding_noise(raw[stratified(len(raw), SAMPLE_ROWS)]))
        scale = np.hypot.reduce(factor, axis=0)
        reduction = np.eye(len(scale))[kept] / scale[kept, None]
        expansion = np.linalg.lstsq(factor @ reduction.T, factor)[0].T
        x, dropped = (whole @ reduction.T).astype(np.float32), 1 - heard.sum() / sounding.sum()
        return cls(x, kept, reduction, expansion, _clipped(raw[:, kept]), float(dropped))

    def restored(self, projectors: np.ndarray) -> np.ndarray:
        """Turn maps between these channels into maps between the recording's."""
        return self.expansion @ projectors @ self.reduction


def _stretches(X: np.ndarray | InStep, rate: float) -> list[slice]:
    """Take the loudest stretch from each of several equal parts, unless the whole is short."""
    most = int(min(MOST_SECONDS * rate, _MOST_PRODUCTS / X.shape[1] ** 2))
    if len(X) <= most:
        return [slice(None)]
    length = max(min(int(_STRETCH * rate), most // 2), 1)
    starts = np.arange(0, len(X) - length + 1, length)
    levels = np.array([np.std(X[at : at + length], axis=0, dtype=float).sum() for at in starts])
    # Parts that are nearly silent would be wasted.
    order = np.flatnonzero(
        levels >= min(_SILENT * levels.max(), np.sort(levels)[-(most // length)])
    )
    chosen = (part[levels[part].argmax()] for part in np.array_split(order, most // length))
    return [slice(starts[i], starts[i] + length) for i in chosen]


def _examine_blocks(x: np.ndarray, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """Mark the rows outside long silences, and those in which one channel alone is silent.

    All sources share a silence, which would seem to link them. A dropout changes the mixing.
    """
    blocks = np.array_split(x, max(int(len(x) / (_PAUSE * rate)), 1))
    levels = np.array([block.std(axis=0) for block in blocks])
    sounding = levels.sum(axis=1) >= _SILENT * np.quantile(levels.sum(axis=1), 0.9)
    relative = levels[:, levels.any(axis=0)] / levels[:, levels.any(axis=0)].max(axis=0, initial=0)
    dropout = relative.min(axis=1, initial=1) < DROPOUT * relative.max(axis=1, initial=0)
    if np.sum(sounding & ~dropout) < np.sum(sounding) / 4:  # The channels merely take turns.
        dropout[:] = False
    lengths = list(map(len, blocks))
    return np.repeat(sounding, lengths), np.repeat(dropout, lengths)


def _without_clicks(x: np.ndarray) -> np.ndarray:
    """Turn down the rare rows so loud that the fit would spend a source on them."""
    limits = _CLICK * np.quantile(abs(x), _PEAKS, axis=0)
    excess = abs(x[:, limits > 0]) / limits[limits > 0]
    return x / excess.max(axis=1, keepdims=True, initial=1)


def _unplugged(x: np.ndarray, rate: float) -> np.ndarray:
    """Mark each channel that is far fainter than the loudest, and hears nothing that that does."""
    levels = x.std(axis=0)
    unplugged = (levels > 0) & (levels < _SILENT * levels.max())
    for i in np.flatnonzero(unplugged):
        pair = [levels.argmax(), i]
        unplugged[i] = echo_shares(x[:, pair] / levels[pair], rate)[1] < _UNPLUGGED
    return unplugged


def _distinct(factor: np.ndarray, noise: np.ndarray) -> list[int]:
    """Keep each channel of which the earlier ones leave more than its rounding errors."""
    kept: list[int] = []
    for i, column in enumerate(factor.T):
        slopes = np.linalg.lstsq(factor[:, kept], column)[0]
        rounding = np.hypot.reduce(np.r_[noise[i], slopes * noise[kept]])
        rest = np.hypot.reduce(column - factor[:, kept] @ slopes)
        if rest > max(RANK_TOLERANCE * np.hypot.reduce(column), 2 * rounding):
            kept.append(i)
    return kept


def _clipped(x: np.ndarray) -> float:
    """Count only flat tops, since some one sample always holds the extreme."""
    at_limit = ((x == x.max(axis=0)) | (x == x.min(axis=0))) & (np.ptp(x, axis=0) > 0)
    runs = np.lib.stride_tricks.sliding_window_view(at_limit, min(_FLAT_TOPS, len(x)), axis=0)
    return float(at_limit[:, runs.all(axis=2).any(axis=0)].any(axis=1).mean())
