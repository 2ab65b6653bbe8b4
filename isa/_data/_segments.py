"""A bounded sample of unbroken stretches from all over some runs, and its short-time spectra."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.fft import rfft

from ._rows import chunks
from ._spans import Spans


@dataclass(frozen=True, eq=False)
class Segments:
    """Rows without gaps, each run's less their mean, and the ranges in which they are unbroken."""

    rows: np.ndarray
    spans: Spans

    @classmethod
    def of(cls, runs: Sequence[np.ndarray], length: int, most_rows: int) -> Self:
        """Take segments of up to `length` rows, evenly spaced, and about `most_rows` in all."""
        places = [
            (number, start, min(start + length, span.stop))
            for number, run in enumerate(runs)
            for span in complete_spans(run).slices()
            for start in range(span.start, span.stop, length)
        ]
        table = np.array(places, int).reshape(-1, 3)
        table = table[:: max(round(np.sum(table[:, 2] - table[:, 1]) / most_rows), 1)]
        pieces = [np.zeros((0, runs[0].shape[1]))]
        for number in np.unique(table[:, 0]):
            _, starts, stops = table[table[:, 0] == number].T
            own = Spans(starts, stops)
            rows = runs[number][own.rows(np.arange(len(own)))] + np.float64(0)
            pieces.append(rows - rows.mean(axis=0))
        return cls(np.vstack(pieces), Spans.of_lengths(list(table[:, 2] - table[:, 1])))

    @property
    def usual_length(self) -> int:
        """The length of the segment in which the median row lies."""
        lengths = self.spans.lengths
        return int(np.quantile(lengths, 0.5, weights=lengths, method="inverted_cdf"))

    def spectra(self, values: np.ndarray, length: int) -> np.ndarray:
        """Transform frames of `values` that overlap by half: (n_frames, n_bins, n_columns).

        Frames are shortened to fit the segments, and padded to `length` again.
        """
        if length == 1:
            return values[:, None]
        used = min(length, self.usual_length)
        starts = [
            start
            for span in self.spans.slices()
            for start in range(span.start, span.stop - used + 1, max(used // 2, 1))
        ]
        frames = values[np.add.outer(starts, np.arange(used))]
        frames -= frames.mean(axis=1, keepdims=True)
        window = np.hanning(used + 2)[1:-1, None]
        return rfft(frames * (window / np.linalg.norm(window)), length, axis=1)


def complete_spans(run: np.ndarray) -> Spans:
    """The ranges of rows that have no gap."""
    if not len(run) or run.dtype.kind not in "fc" or not np.isnan(run.sum()):
        return Spans.of_lengths([len(run)])
    return Spans.where(np.hstack([~np.isnan(run[part]).any(axis=1) for part in chunks(*run.shape)]))
