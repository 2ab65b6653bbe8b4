"""Reorderings of the rows that break a dependence and keep the rest of the data's structure."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from .._core.warnings import EstimationWarning, warn
from .._dependence import has_memory, shared_memory
from .._kernels.compile import kernel

Surrogates = Literal["auto", "permute", "block", "shift"]

_TOLERABLE_MEMORY = 1.1  # a variance inflated by this turns a level of 5% into 6%
_SUSPECTED_MEMORY = 0.1  # a lax level: needless blocks cost little, and missed ones much
_N_ORDERS = 16  # whose mean autocorrelation has a quarter of the data's standard error
_FEWEST_BLOCKS = 6  # they have 720 orders, about as many as a test draws
_MEMORIES_PER_BLOCK = 8  # so that the cuts break only a small share of the autocorrelation


class AutocorrelationWarning(EstimationWarning):
    """Neighbouring rows resemble each other, so permuting them raises false alarms."""


@dataclass(frozen=True)
class Permutations:
    """Shuffle the rows within each stratum."""

    strata: np.ndarray

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        rows = self.strata.argsort(kind="stable")
        starts = np.searchsorted(self.strata[rows], self.strata[rows])
        return _shuffle_runs(rows, starts, rng.random((count, len(rows))))


@kernel
def _shuffle_runs(rows: np.ndarray, starts: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
    """Fisher and Yates's shuffle, in which place i swaps with one from `starts[i]` to itself."""
    orders = np.empty(uniforms.shape, np.int64)
    for b in range(len(uniforms)):
        for i in range(len(rows)):
            other = rows[starts[i] + int(uniforms[b, i] * (i + 1 - starts[i]))]
            orders[b, rows[i]] = orders[b, other]
            orders[b, other] = rows[i]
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


def blocks_or_shifts(x: np.ndarray, y: np.ndarray) -> Blocks | Shifts:
    """Blocks reach smaller p-values. But too short ones cut the memory, and raise false alarms."""
    too_long = _MEMORIES_PER_BLOCK * shared_memory(x, y) > len(x) / _FEWEST_BLOCKS
    return Shifts(len(x)) if too_long else choose_blocks(x, y, None)


def need_blocks(x: np.ndarray, y: np.ndarray) -> bool:
    """Whether the two variables share enough memory to raise a permutation's false alarms."""
    return shared_memory(x, y) > _TOLERABLE_MEMORY and all(
        has_memory(side, level=_SUSPECTED_MEMORY) for side in (x, y)
    )


def warn_if_autocorrelated(x: np.ndarray, y: np.ndarray, scheme: Permutations) -> None:
    """Permuting is valid if either variable has independent rows, so both must have memory.

    What the permutations keep does no harm, as in a table that is sorted by its small classes.
    """
    if not (has_memory(x) and has_memory(y)):
        return
    orders = scheme.draw(_N_ORDERS, np.random.default_rng(0))
    if has_memory(x, orders=orders) and has_memory(y, orders=orders):
        warn(
            "Neighbouring rows resemble each other in both x and y, as in a time series or a "
            "sorted table, so the p-value may be far too small. Pass surrogates='block' or "
            "'shift' for a time series, or surrogates='permute' if the order means nothing.",
            AutocorrelationWarning,
        )
