"""Whitened rows, read from the user's array a piece at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

SAMPLE_ROWS = 8192  # enough for every stage but the descent
_CHUNK_VALUES = 2**19
_BATCH_ROWS = 2**15
_RUN = 32  # neighbouring rows go to one batch, so that a file is read by whole pages


def chunks(n_rows: int, n_columns: int) -> Iterator[slice]:
    """Cover the rows with slices of a few megabytes."""
    size = max(_CHUNK_VALUES // n_columns, 4 * n_columns)
    return (slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size))


@dataclass(frozen=True)
class Rows:
    """The rows ``sum(filters[lag] @ (X[t - lag] - mean)) - offset``, computed on demand."""

    X: np.ndarray
    mean: np.ndarray
    filters: np.ndarray  # (n_lags + 1, n_components, n_features)
    offset: np.ndarray | float = 0.0
    kept: np.ndarray | None = None  # the values of t in use, if some rows are left out

    def __len__(self) -> int:
        return len(self.X) - len(self.filters) + 1 if self.kept is None else len(self.kept)

    @property
    def dim(self) -> int:
        return self.filters.shape[1]

    def times(self, positions: np.ndarray) -> np.ndarray:
        return positions + len(self.filters) - 1 if self.kept is None else self.kept[positions]

    def take(self, positions: np.ndarray) -> np.ndarray:
        times = self.times(positions)
        lagged = ((self.X[times - lag] - self.mean) @ f.T for lag, f in enumerate(self.filters))
        return sum(lagged, -np.asarray(self.offset))

    def pieces(self) -> Iterator[np.ndarray]:
        for part in chunks(len(self), self.X.shape[1]):
            yield self.take(np.arange(part.start, part.stop))

    def mapped(self, matrix: np.ndarray, centre: np.ndarray) -> Self:
        """Return the rows ``matrix @ (row - centre)``."""
        return replace(self, filters=matrix @ self.filters, offset=matrix @ (self.offset + centre))

    def sample(self, n: int) -> np.ndarray:
        """Take at most `n` rows in order, evenly spread but in step with no periodic signal."""
        return self.take(_spread(len(self), n))

    def pairs(self, n: int) -> tuple[np.ndarray, np.ndarray]:
        """Take such a sample, and the row before each of its rows."""
        earlier = _spread(len(self) - 1, n)
        return self.take(earlier + 1), self.take(earlier)

    @property
    def n_batches(self) -> int:
        return -(-len(self) // _BATCH_ROWS)

    def batch(self, number: int) -> np.ndarray:
        """One of `n_batches` equal, disjoint parts, each spread over the whole recording."""
        if self.n_batches == 1:
            return self.sample(len(self))
        runs = np.arange(len(self) // (_RUN * self.n_batches)) * self.n_batches + number
        return self.take((_RUN * runs[:, None] + np.arange(_RUN)).ravel())

    def is_recording(self) -> bool:
        """Whether the rows follow their own past, in value or in size, as real signals do."""
        now, before = (np.hstack([z, abs(z)]) for z in self.pairs(SAMPLE_ROWS))
        now, before = now - now.mean(axis=0), before - before.mean(axis=0)
        spreads = now.std(axis=0) * before.std(axis=0) + 1e-12
        return bool(
            np.mean(abs(np.mean(now * before, axis=0)) / spreads) > 0.03 + 2 / len(now) ** 0.5
        )


def _spread(length: int, n: int) -> np.ndarray:
    if length <= n:
        return np.arange(length)
    edges = np.arange(n + 1) * length // n
    return edges[:-1] + (np.random.default_rng(0).random(n) * np.diff(edges)).astype(int)
