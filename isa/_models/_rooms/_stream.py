"""Separate a room's sound block by block, as it arrives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.ndimage import binary_opening

from ._clocks import Clocks

_SILENCE = 64  # zeros in a row, which a running recorder's noise does not give
_PIECE_REACHES = 16  # of rows are separated at once, so that the margins add little work


@dataclass(frozen=True, eq=False)
class Route:
    """The way from a recording's rows to some sums of sources, each at one microphone.

    Each output is a share of its microphone, plus a difference that `separate` gives. Those sum to
    zero over the sources. So the sources add up to the recording, whatever is rounded or resampled.
    """

    separate: Callable[[np.ndarray], np.ndarray]  # of rows in step
    reach: int  # how many rows it needs on each side
    step: int  # it commutes with shifts by multiples of this
    clocks: Clocks
    live: np.ndarray  # which channels sounded during the fit
    microphones: np.ndarray
    shares: np.ndarray

    @property
    def _back(self) -> Clocks:
        at = self.microphones
        return Clocks(self.clocks.offsets[at], self.clocks.drifts[at]).inverse()

    def extent(self, start: int, stop: int) -> tuple[int, int]:
        """The rows of the recording on which these rows of the outputs depend."""
        return self.clocks.extent(*self._in_step(start, stop))

    def outputs(
        self, X: np.ndarray, start: int, stop: int, rest: np.ndarray, origin: int
    ) -> np.ndarray:
        """Return these rows. `X` begins at row `origin`, and is at `rest` beyond its ends."""
        first, last = self._in_step(start, stop)
        rows = self.clocks.read(X, first, last, rest, origin)
        # What only one recorder heard would come out of the filters far too loud.
        begin, end = self.clocks.overlap(origin + len(X))
        rows[: max(begin - first, 0)] = rows[max(end - first, 0) :] = rest
        if not self.clocks.in_step:  # The shorter of two files is padded with zeros.
            is_off = binary_opening(rows == 0, np.ones((_SILENCE, 1), bool))
            rows[is_off[:, self.live].any(axis=1)] = rest
        differences = self.separate(rows)
        own = X[start - origin : stop - origin, self.microphones] * self.shares
        return own + self._back.read(differences, start, stop, 0 * self.shares, first)

    def _in_step(self, start: int, stop: int) -> tuple[int, int]:
        first, last = self._back.extent(start, stop)
        reach = self.reach + (0 if self.clocks.in_step else _SILENCE)
        return (first - reach) // self.step * self.step, last + reach


class RoomStream:
    """Separates blocks of any size, as `ConvolutiveISA.stream` describes.

    Attributes
    ----------
    latency : int
        The most rows that have been pushed and not yet returned. It is constant, unless one
        recorder's clock is faster than another's.
    """

    def __init__(
        self, route: Route, read: Callable[[Any], np.ndarray], rest: np.ndarray | None
    ) -> None:
        self._route, self._read, self._rest = route, read, rest
        self._rows = np.empty((0, len(route.clocks.offsets)), np.float32)
        self._origin = self._done = 0  # the first of those rows, and the first not yet returned
        self._closed = False
        self._watch(None, 0)

    @property
    def latency(self) -> int:
        stop = self._done + self._route.step
        return self._route.extent(self._done, stop)[1] - self._done

    def push(self, block: Any) -> np.ndarray:
        """Take the next rows, shape (n_rows, n_microphones), and return those that are ready.

        A block of the wrong width, or with a gap, raises ``ValueError`` and changes nothing.
        """
        if self._closed:
            raise ValueError("The stream is closed. Call stream() for a new one.")
        if not len(block):
            return self._give(self._done)
        self._show(rows := self._read(block))
        return self._push(rows)

    def close(self) -> np.ndarray:
        """Return the remaining rows."""
        self._closed = True
        self._show(self._rows[:0])
        return self._give(self._origin + len(self._rows))

    def _watch(self, verify: Callable[[np.ndarray], None] | None, n_rows: int) -> None:
        """Have `verify` called once, with the first `n_rows` or with all if they are fewer."""
        self._verify, self._n_wanted, self._first = verify, n_rows, list[np.ndarray]()

    def _show(self, rows: np.ndarray) -> None:
        if verify := self._verify:
            self._first.append(rows[: self._n_wanted].copy())
            self._n_wanted -= len(rows)
            if self._n_wanted <= 0 or self._closed:
                first = np.vstack(self._first)
                self._watch(None, 0)
                verify(first)

    def _push(self, rows: np.ndarray) -> np.ndarray:
        self._take(rows)
        step, end = self._route.step, self._origin + len(self._rows)
        ahead = max(self.latency - step, self._route.extent(end, end)[1] - end)
        return self._give(self._done + max(end - ahead - self._done, 0) // step * step)

    def _whole(self, rows: np.ndarray) -> np.ndarray:
        self._take(rows)
        return self.close()

    def _take(self, rows: np.ndarray) -> None:
        if self._rest is None:
            self._rest = rows.mean(axis=0, dtype=float)
        self._rows = np.concatenate([self._rows, rows]) if len(self._rows) else rows

    def _give(self, stop: int) -> np.ndarray:
        route, done = self._route, self._done
        kind = np.float32 if self._rows.dtype == np.float32 else float
        out, piece = np.empty((stop - done, len(route.shares)), kind), _PIECE_REACHES * route.reach
        for start in range(done, stop, piece):
            assert self._rest is not None
            rows = start, min(start + piece, stop)
            out[start - done :][:piece] = route.outputs(self._rows, *rows, self._rest, self._origin)
        kept = max(route.extent(stop, stop)[0], self._origin) if not self._closed else stop
        self._rows = self._rows[kept - self._origin :].copy()  # The caller may reuse its block.
        self._origin, self._done = kept, stop
        return out
