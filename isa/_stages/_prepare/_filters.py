"""Filters that leave the mixing as it is: a high-pass, and a vector autoregression's residual."""

import numpy as np
from scipy.fft import dct, idct

from estimators._core.whitening import triangular_factor

from ..._data._rows import Rows
from ..._data._spans import Spans
from ._whiten import RANK_TOLERANCE

_ORDER = 4  # of the Butterworth filter whose gain, run forwards and backwards, is imitated


def highpassed(X: np.ndarray, spans: Spans, cutoff: float) -> np.ndarray:
    """Return a copy without what is slower than `cutoff` cycles a row, and with no shift of phase.

    The cosine transform reflects each span at its ends, so spans of any length can be filtered.
    """
    filtered = np.zeros(X.shape)
    for span in spans.slices():
        length = span.stop - span.start
        passed = (np.arange(length) / (2 * length * cutoff)) ** (2 * _ORDER)
        gain = passed / (1 + passed)
        for column in range(X.shape[1]):
            filtered[span, column] = idct(gain * dct(np.asarray(X[span, column], float)))
    return filtered


def autoregression_residuals(rows: Rows, lags: int) -> Rows:
    """Return what a least-squares vector autoregression of all the rows leaves, made white."""
    d = rows.dim
    # The stacked rows hold lags 1, 2, ... and then the present, so that QR regresses the last.
    stacked = np.stack(
        [np.kron(np.eye(lags + 1)[:, [lag - 1]], rows.filters[0]) for lag in range(lags + 1)]
    )
    window = Rows(rows.X, rows.spans.with_past(lags), rows.mean, stacked)
    centre = np.sum([piece.sum(axis=0) for piece in window.pieces()], axis=0) / len(window)
    factor = triangular_factor(piece - centre for piece in window.pieces()) / np.sqrt(len(window))
    weights = np.linalg.lstsq(factor[:, :-d], factor[:, -d:], rcond=RANK_TOLERANCE)[0]
    residual = np.hstack([-weights.T, np.eye(d)])
    _, singular_values, axes = np.linalg.svd(factor @ residual.T, full_matrices=False)
    if singular_values[-1] < RANK_TOLERANCE:
        raise ValueError(
            f"With lags={lags} some signal is predicted exactly, so it has no innovations to "
            "separate. Lower lags, or leave out columns such as time."
        )
    return window.mapped(axes.T / singular_values @ axes @ residual, centre)
