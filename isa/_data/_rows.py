"""Linearly mapped rows, read from the user's array a piece at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from estimators._core.blas import mapped_rows

from ._spans import Spans

SAMPLE_ROWS = 8192  # enough to fit a density, or to test a pair
_ROWS_PER_COMPONENT = 64  # so that a sparse source stands well above what a search finds in noise
_MOST_VALUES = 2**24  # in a larger sample, which bounds the memory
WIDE = 32  # components, beyond which the stages keep to their cheaper searches
_CHUNK_VALUES = 2**19  # 4 MB


def sample_rows(dim: int) -> int:
    """How many rows serve every stage but the descent, for this many components."""
    return max(SAMPLE_ROWS, _ROWS_PER_COMPONENT * dim)


def most_rows(dim: int) -> int:
    """How many rows such a stage takes where those cannot decide."""
    return max(sample_rows(dim), _MOST_VALUES // dim)


def chunks(n_rows: int, n_columns: int) -> Iterator[slice]:
    """Cover the rows with slices of a few megabytes, each taller than it is wide."""
    size = max(_CHUNK_VALUES // n_columns, 4 * n_columns)
    return (slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size))


def stratified(length: int, n: int) -> np.ndarray:
    """Choose at most `n` positions in order, evenly spread but in step with no periodic signal."""
    if length <= n:
        return np.arange(length)
    edges = np.arange(n + 1) * length // n
    return edges[:-1] + (np.random.default_rng(0).random(n) * np.diff(edges)).astype(int)


def at_most(rows: np.ndarray, n: int) -> np.ndarray:
    """Take a stratified sample, or all the rows with no copy."""
    return rows if len(rows) <= n else rows[stratified(len(rows), n)]


@dataclass(frozen=True, eq=False)
class Rows:
    """``sum(filters[lag] @ (X[t - lag] - mean)) - offset`` for `t` in `spans`, made on demand."""

    X: np.ndarray
    spans: Spans
    mean: np.ndarray
    filters: np.ndarray  # (n_lags + 1, n_components, n_features)
    offset: np.ndarray | float = 0.0

    def __len__(self) -> int:
        return len(self.spans)

    @property
    def dim(self) -> int:
        return self.filters.shape[1]

    def at(self, times: np.ndarray) -> np.ndarray:
        """Return the rows with these numbers in `X`."""
        rows = np.empty((len(times), self.dim), order="F")
        for part in chunks(len(times), self.X.shape[1]):
            lagged = (self.X[times[part] - lag] - self.mean for lag in range(len(self.filters)))
            rows[part] = sum(map(mapped_rows, lagged, self.filters), -np.asarray(self.offset))
        return rows

    def pieces(self) -> Iterator[np.ndarray]:
        return map(self.at, times_in_pieces(self.spans, self.X.shape[1]))

    def sample(self, n: int = SAMPLE_ROWS) -> np.ndarray:
        """Take at most `n` rows from all over the spans."""
        return self.at(self.spans.rows(stratified(len(self), n)))

    def mapped(self, matrix: np.ndarray, centre: np.ndarray) -> Self:
        """Return the rows ``matrix @ (row - centre)``."""
        return replace(self, filters=matrix @ self.filters, offset=matrix @ (self.offset + centre))


def times_in_pieces(spans: Spans, n_columns: int) -> Iterator[np.ndarray]:
    """Yield the row numbers in the spans, a few megabytes' worth at a time."""
    return (spans.rows(np.arange(part.start, part.stop)) for part in chunks(len(spans), n_columns))
