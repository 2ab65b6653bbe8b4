"""Equal batches of rows, with their recent past if the sources have one."""

from dataclasses import dataclass, field
from typing import NamedTuple

import jax
import numpy as np

from estimators._core.blas import mapped_rows

from ._loudness import Windows
from ._rows import Rows, sample_rows

_BATCH_ROWS = 2**15  # a few megabytes, and enough to fit any one block's density
_PAGE_ROWS = 32  # independent rows are dealt in runs this long, so a file is read by whole pages
_STRETCHES = 32  # to a batch of rows in time: long enough for a slow loudness, and many enough


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Timing:
    """Where the rows of a batch lie in time. Some are there only as the past of others."""

    present: np.ndarray  # the rows that count, each just after its `n_lags` predecessors
    windows: Windows
    n_lags: int = field(metadata={"static": True})


class Batch(NamedTuple):
    """White rows, or sources, and their order in time unless they are independent draws."""

    rows: np.ndarray
    timing: Timing | None = None

    @property
    def present(self) -> np.ndarray:
        """The rows that count, without those that are only their past."""
        return self.rows if self.timing is None else self.rows[self.timing.present]

    def mapped(self, matrix: np.ndarray) -> "Batch":
        return Batch(mapped_rows(self.rows, matrix.astype(self.rows.dtype)), self.timing)

    def astype(self, dtype: type) -> "Batch":
        return Batch(self.rows.astype(dtype, copy=False), self.timing)

    def blurred(self) -> "Batch":
        """Add noise as large as the sampling error of a rotation.

        A leak below that is no fault, but would decide the entropy of a discrete source, whose rows
        also lie just where its density has no slope.
        """
        noisy = np.random.default_rng(0).normal(self.rows, len(self.present) ** -0.5)
        return Batch(noisy, self.timing)

    def columns(self, chosen: slice | list[int]) -> "Batch":
        return Batch(self.rows[:, chosen], self.timing)


@dataclass(frozen=True, eq=False)
class Batches:
    """Disjoint parts of the rows, each spread over the whole recording."""

    rows: Rows
    n_lags: int | None  # how far back a source's past reaches, or None for independent draws
    most_rows: int = _BATCH_ROWS

    @property
    def n_rows(self) -> int:
        return len(self.rows.spans.with_past(self.n_lags or 0))

    def __len__(self) -> int:
        return -(-self.n_rows // min(self.most_rows, _BATCH_ROWS))

    def __getitem__(self, number: int) -> Batch:
        times = self.rows.spans.with_past(self.n_lags or 0).rows(self._positions(number))
        if self.n_lags is None:
            return Batch(self.rows.at(times))
        jumps = np.diff(times, prepend=-1) != 1
        needed = np.union1d(times, times[jumps, None] - np.arange(self.n_lags + 1))
        # Batches differ in how much past they need. Padding gives them few shapes to compile.
        step = 2 * _STRETCHES * self.n_lags if len(self) > 1 else 1
        rows = np.pad(self.rows.at(needed), [(0, (len(times) - len(needed)) % step), (0, 0)])
        present, windows = np.searchsorted(needed, times), Windows.of(np.cumsum(jumps))
        return Batch(rows, Timing(present, windows, self.n_lags))

    def sample(self, n: int = 0) -> Batch:
        """Return a sample of independent rows, at least `n` if there are so many, or one batch."""
        if self.n_lags is not None:
            return self[0]
        rows = self.rows.sample(max(n, sample_rows(self.rows.dim)))
        rows -= rows.mean(axis=0)
        return Batch(rows)

    def _positions(self, number: int) -> np.ndarray:
        """Deal each `len(self)` neighbouring runs at random, so that no period can bias a batch."""
        n_batches, share = len(self), self.n_rows // len(self)
        if n_batches == 1:
            return np.arange(share)
        length = _PAGE_ROWS if self.n_lags is None else share // _STRETCHES
        turns = np.random.default_rng(0).integers(n_batches, size=share // length)
        runs = np.arange(len(turns)) * n_batches + (turns + number) % n_batches
        return (length * runs[:, None] + np.arange(length)).ravel()
