"""Ranges of consecutive rows: what is left of the runs between gaps and bursts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Spans:
    """Disjoint ranges of row numbers, in order. A filter never reaches from one into another."""

    starts: np.ndarray
    stops: np.ndarray

    @classmethod
    def of_lengths(cls, lengths: list[int]) -> Self:
        """Return the ranges of runs that are stacked end to end."""
        stops = np.cumsum(lengths)
        return cls(stops - lengths, stops)

    @classmethod
    def where(cls, mask: np.ndarray) -> Self:
        """Return the ranges in which `mask` is true."""
        edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
        return cls(edges[::2], edges[1::2])

    @property
    def lengths(self) -> np.ndarray:
        return self.stops - self.starts

    @cached_property
    def _ends(self) -> np.ndarray:
        return np.cumsum(self.lengths)

    def __len__(self) -> int:
        """The number of rows."""
        return int(self._ends[-1]) if len(self.starts) else 0

    def slices(self) -> list[slice]:
        return list(map(slice, self.starts.tolist(), self.stops.tolist()))

    def rows(self, positions: np.ndarray) -> np.ndarray:
        """Return the row numbers at these positions, which count only the rows in the spans."""
        span = np.searchsorted(self._ends, positions, side="right")
        return positions + (self.stops - self._ends)[span]

    def with_past(self, n_lags: int) -> Self:
        """Keep the rows that follow `n_lags` others of their span."""
        long_enough = self.lengths > n_lags
        return type(self)(self.starts[long_enough] + n_lags, self.stops[long_enough])

    def without(self, mask: np.ndarray) -> Self:
        """Leave out the rows at which `mask` is true."""
        pieces = [self.where(~mask[span]) for span in self.slices()]
        shifted = [(p.starts + at, p.stops + at) for p, at in zip(pieces, self.starts, strict=True)]
        return type(self)(*np.hstack(shifted))
