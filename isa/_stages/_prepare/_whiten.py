"""Find the rank of the data and make them white, whatever their units and offsets."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from estimators._core.whitening import triangular_factor

from ..._data._rows import Rows, times_in_pieces
from ..._data._spans import Spans
from ._noise import signal_axes

Reduction = int | float | Literal["auto"] | None  # components, a share of the variance, or a rule

# Data that once were single precision, or were printed to seven digits, carry this much rounding.
RANK_TOLERANCE = 1e-6
_ABOVE_ROUNDING = 1.5  # times the standard deviation of the rounding: more signal than noise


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


def whiten(
    X: np.ndarray,
    spans: Spans,
    reduction: Reduction = None,
    rounding: np.ndarray | float = 0.0,
    types: np.ndarray | None = None,
) -> Whitening:
    """Keep the leading principal components of the standardised columns, at unit variance.

    With "auto", keep the directions that stand above the sensors' noise. `rounding` is the standard
    deviation of each column's rounding errors. Columns of equal `types` share one scale in the
    principal components, as in MNE's ICA.
    """
    mean, factor = _moments(X, spans)
    scale = np.hypot.reduce(factor, axis=0, initial=0)
    scale[scale <= 4 * np.spacing(np.abs(mean))] = 0
    units = np.divide(1, scale, out=np.zeros_like(scale), where=scale > 0)
    _, singular_values, axes = np.linalg.svd(factor * units, full_matrices=False)
    precision = np.finfo(X.dtype if X.dtype.kind == "f" else float).eps
    floating = max(RANK_TOLERANCE, precision * np.max(np.abs(mean) * units)) * singular_values[0]
    noise = _ABOVE_ROUNDING * np.linalg.norm(axes * rounding * units, axis=1)
    real = singular_values > np.maximum(floating, noise)
    singular_values, axes = singular_values[real], axes[real]
    # Signs are arbitrary. A direction that no symmetry of the data is orthogonal to fixes them.
    axes *= np.where(axes @ np.sqrt(np.arange(2, X.shape[1] + 2)) < 0, -1, 1)[:, None]
    if types is not None and reduction != "auto":
        pooled = pooled_scale(scale, types)[:, None]
        inverse = scale[:, None] * axes.T * singular_values
        if reduction is not None:
            _, sizes, turn = np.linalg.svd(inverse / pooled, full_matrices=False)
            inverse = inverse @ turn[: _count(sizes, reduction)].T
        matrix = np.linalg.pinv(inverse / pooled) / pooled.T
        return Whitening(Rows(X, spans, mean, matrix[None]), len(singular_values), scale, inverse)
    if reduction == "auto":
        kept = signal_axes(singular_values, axes[:, scale > 0], scale[scale > 0], len(spans))
    else:
        kept = np.eye(len(singular_values))[: _count(singular_values, reduction)]
    rows = Rows(X, spans, mean, (kept @ (axes * units / singular_values[:, None]))[None])
    return Whitening(
        rows, len(singular_values), scale, scale[:, None] * axes.T * singular_values @ kept.T
    )


def pooled_scale(scale: np.ndarray, types: np.ndarray) -> np.ndarray:
    """Give each column the root mean square of the scales of its type."""
    pooled = np.array([np.sqrt(np.mean(scale[types == kind] ** 2)) for kind in types])
    return np.where(pooled > 0, pooled, 1)


def _moments(X: np.ndarray, spans: Spans) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean, and a triangular factor of the covariance."""

    def pieces() -> Iterator[np.ndarray]:
        return (np.asarray(X[times], float) for times in times_in_pieces(spans, X.shape[1]))

    first = np.array(X[spans.starts[0]], float)
    mean = first + sum((piece - first).sum(axis=0) for piece in pieces()) / len(spans)
    return mean, triangular_factor(piece - mean for piece in pieces()) / np.sqrt(len(spans))


def _count(singular_values: np.ndarray, reduction: int | float | None) -> int | None:
    if not isinstance(reduction, float):
        return reduction
    return (
        int(np.searchsorted(np.cumsum(singular_values**2), reduction * np.sum(singular_values**2)))
        + 1
    )
