"""Find the rank of the data and make them white, whatever their units and offsets."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.stats import chi2

from ._rows import Rows, chunks

# Data that once were single precision, or were printed to seven digits, carry this much rounding.
_RANK_TOLERANCE = 1e-6
_WILD = 4.0  # times the distance within which nine rows in ten lie


@dataclass(frozen=True)
class Whitening:
    """White rows, and what they were made from."""

    rows: Rows
    rank: int
    scale: np.ndarray  # each column's standard deviation, 0 if it is constant
    inverse: np.ndarray  # (n_features, n_components): from white rows back to centred ones

    @property
    def matrix(self) -> np.ndarray:
        return self.rows.filters[0]


def whiten(X: np.ndarray, n_components: int | None, kept: np.ndarray | None = None) -> Whitening:
    """Keep the leading principal components of the standardised columns, at unit variance."""
    n = len(X) if kept is None else len(kept)

    def pieces() -> Iterable[np.ndarray]:
        parts = chunks(n, X.shape[1])
        return (np.asarray(X[part if kept is None else kept[part]], float) for part in parts)

    first = np.array(X[0 if kept is None else kept[0]], float)
    shift = sum((piece - first).sum(axis=0) for piece in pieces()) / n
    mean = first + shift  # exact for a constant column
    factor = _triangle(piece - mean for piece in pieces()) / np.sqrt(n)
    scale = np.hypot.reduce(factor, axis=0, initial=0)
    scale[scale <= 4 * np.spacing(np.abs(mean))] = 0
    units = np.divide(1, scale, out=np.zeros_like(scale), where=scale > 0)
    _, spreads, axes = np.linalg.svd(factor * units, full_matrices=False)
    precision = np.finfo(X.dtype if X.dtype.kind == "f" else float).eps
    noise = max(_RANK_TOLERANCE, precision * np.max(np.abs(mean) * units))
    rank = int(np.sum(spreads > noise * spreads[0]))
    size = min(rank, n_components or rank)
    spreads, axes = spreads[:size], axes[:size]
    axes *= np.sign(axes @ np.sqrt(np.arange(2, X.shape[1] + 2)))[:, None]
    rows = Rows(X, mean, (axes * units / spreads[:, None])[None], kept=kept)
    return Whitening(rows, rank, scale, scale[:, None] * axes.T * spreads)


def tame_rows(X: np.ndarray) -> np.ndarray | None:
    """Number the rows that are not wild, or return None if all are tame.

    Distances use the covariance of the closest three quarters of a sample, refined from the
    columns' medians and spreads as in the minimum covariance determinant method.
    """
    sample = np.asarray(X[:: -(-len(X) // 20_000)], float)
    centre = np.median(sample, axis=0)
    spread = np.quantile(np.abs(sample - centre), 0.9, axis=0)
    squared = np.sum(((sample - centre) / np.where(spread > 0, spread, np.inf)) ** 2, axis=1)
    for share in (0.75, 0.75, 0.75, 0.9):
        core = whiten(sample[squared <= np.quantile(squared, share)], None).rows
        squared = np.sum(replace(core, X=sample).sample(len(sample)) ** 2, axis=1)
    limit = _WILD**2 * max(np.quantile(squared, 0.9), chi2.ppf(0.9, max(core.dim, 1)))
    tame = np.concatenate([np.sum(z**2, axis=1) <= limit for z in replace(core, X=X).pieces()])
    return None if tame.all() else np.flatnonzero(tame)


def innovations(rows: Rows, lags: int) -> Rows:
    """Return what a least-squares vector autoregression cannot predict, made white."""
    d = rows.dim
    kept = rows.kept
    if kept is not None:  # A wild row also spoils the predictions made from it.
        kept = kept[lags:][kept[lags:] - kept[:-lags] == lags]
    # The stacked rows hold lags 1, 2, ... and then the present, so that QR regresses the last.
    stacked = np.stack(
        [np.kron(np.eye(lags + 1)[:, [lag - 1]], rows.filters[0]) for lag in range(lags + 1)]
    )
    window = Rows(rows.X, rows.mean, stacked, kept=kept)
    centre = np.sum([piece.sum(axis=0) for piece in window.pieces()], axis=0) / len(window)
    factor = _triangle(piece - centre for piece in window.pieces()) / np.sqrt(len(window))
    weights = np.linalg.lstsq(factor[:, :-d], factor[:, -d:], rcond=_RANK_TOLERANCE)[0]
    residual = np.hstack([-weights.T, np.eye(d)])
    _, spreads, axes = np.linalg.svd(factor @ residual.T, full_matrices=False)
    if spreads[-1] < _RANK_TOLERANCE:
        raise ValueError(
            f"With lags={lags} some signal is predicted exactly, so it has no innovations to "
            "separate. Lower lags, or leave out columns such as time."
        )
    return window.mapped(axes.T / spreads @ axes @ residual, centre)


def inverse_root(matrix: np.ndarray) -> np.ndarray:
    """Return the symmetric matrix that whitens this covariance."""
    values, vectors = np.linalg.eigh(matrix)
    return vectors / np.sqrt(np.maximum(values, 1e-12 * values[-1])) @ vectors.T


def _triangle(pieces: Iterable[np.ndarray]) -> np.ndarray:
    """Return R of the stacked pieces' QR, which keeps twice the digits that a covariance does."""
    factor: Any = None
    for piece in pieces:
        factor = np.linalg.qr(piece if factor is None else np.vstack([factor, piece]), mode="r")
    return factor
