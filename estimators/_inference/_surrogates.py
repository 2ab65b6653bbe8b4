"""Reorderings of the rows that break a dependence and keep the rest of the data's structure."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import chdtrc

from .._core.warnings import EstimationWarning, warn

Surrogates = Literal["permute", "block", "shift"]

_FEWEST_BLOCKS = 6
_MEMORIES_PER_BLOCK = 8


class AutocorrelationWarning(EstimationWarning):
    """Neighbouring rows resemble each other, so permuting them raises false alarms."""


@dataclass(frozen=True)
class Permutations:
    """Shuffle the rows within each stratum."""

    strata: np.ndarray

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        orders = np.empty((count, len(self.strata)), int)
        keys = self.strata + rng.random(orders.shape)
        orders[:, self.strata.argsort(kind="stable")] = keys.argsort()
        return orders


@dataclass(frozen=True)
class Blocks:
    """Shuffle runs of `length` consecutive rows."""

    n_rows: int
    length: int

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        n_blocks = self.n_rows // self.length
        block = np.arange(self.n_rows) * n_blocks // self.n_rows
        return rng.random((count, n_blocks))[:, block].argsort(kind="stable")


@dataclass(frozen=True)
class Shifts:
    """Rotate the rows. Small shifts are allowed, because leaving them out breaks the level."""

    n_rows: int

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return (np.arange(self.n_rows) + rng.integers(self.n_rows, size=(count, 1))) % self.n_rows


Scheme = Permutations | Blocks | Shifts


def choose_blocks(x: np.ndarray, y: np.ndarray, length: int | None) -> Blocks:
    """By default a block is several times the memory that the columns of `x` and `y` share."""
    n = len(x)
    if length is None:
        length = max(1, min(int(_MEMORIES_PER_BLOCK * shared_memory(x, y)), n // _FEWEST_BLOCKS))
    if not 1 <= length <= n // 2:
        raise ValueError(f"block_length={length} must be from 1 to {n // 2}, half of the rows.")
    return Blocks(n, length)


def shared_memory(x: np.ndarray, y: np.ndarray) -> float:
    """How many rows count as one in a correlation between centred columns (Bartlett's factor)."""
    shared = np.prod([autocorrelations(v, len(v) // 4).max(axis=1) for v in (x, y)], axis=0)
    return float(1 + 2 * shared[np.minimum.accumulate(shared) > 1 / len(x)].sum())


def warn_if_autocorrelated(x: np.ndarray, y: np.ndarray) -> None:
    """Permuting is valid if either variable has independent rows, so both must have memory."""
    if has_memory(x) and has_memory(y):
        warn(
            "Neighbouring rows resemble each other in both x and y, as in a time series or a "
            "sorted table, so the p-value may be far too small. Pass surrogates='block' or "
            "'shift' for a time series, or surrogates='permute' if the order means nothing.",
            AutocorrelationWarning,
        )


def has_memory(values: np.ndarray) -> bool:
    """Box and Pierce's test on each column, for autocorrelations large enough to matter."""
    n, d = values.shape
    n_lags = min(5, n // 4)
    squares = np.sum(autocorrelations(values, n_lags) ** 2, axis=0).max()
    return bool(squares > 0.02 and d * chdtrc(n_lags, n * squares) < 1e-3)


def autocorrelations(values: np.ndarray, n_lags: int) -> np.ndarray:
    """The autocorrelations of centred columns at lags 1 to `n_lags`."""
    power = np.abs(np.fft.rfft(values, 2 * len(values), axis=0)) ** 2
    covariances = np.fft.irfft(power, axis=0)
    return covariances[1 : n_lags + 1] / np.maximum(covariances[0], 1e-12)
