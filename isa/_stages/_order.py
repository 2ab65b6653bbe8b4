"""Fix what the model leaves free: the order of the blocks, and the basis and signs inside them."""

from collections.abc import Sequence

import numpy as np

from estimators._core.blas import mapped_rows
from estimators._core.threads import share_items

from .._engine._mixing._demixing import Demixing
from .._ica._sweep import sweep

MANY_SUBSPACES = 32  # nobody looks at more, so the first must be those that matter most


def canonical(
    demixing: Demixing, z: np.ndarray, loadings: np.ndarray, dims: Sequence[int] | None, turn: bool
) -> Demixing:
    """Return the same subspaces in a form that does not depend on how they were found.

    Blocks go from the least to the most Gaussian kurtosis or, if they are many, from the largest
    share of the variance down. That is within the order of `dims`, if it is given. With `turn`,
    each is first turned to its most independent directions. Each component's largest entry in
    ``loadings @ inverse`` is positive.
    """
    demixing = demixing.normalised()
    y = mapped_rows(z, demixing.matrix)
    shares = np.sum((loadings @ np.linalg.inv(demixing.matrix)) ** 2, axis=0)

    def in_order(block: tuple[int, ...]) -> tuple[float, np.ndarray]:
        own = y[:, block]
        axes = _independent_axes(own) if turn and len(block) > 1 else np.eye(len(block))
        order = np.argsort([-_excess(own @ axis[:, None]) for axis in axes])
        rank = shares[list(block)].sum() if len(demixing.dims) > MANY_SUBSPACES else _excess(own)
        return -rank, axes[order] @ demixing.matrix[list(block)]

    ranked = share_items(in_order, demixing.blocks, len(z))
    parts = [part for _, part in sorted(ranked, key=lambda each: each[0])]
    sizes = tuple(map(len, parts))
    ordered = Demixing(np.vstack(parts), sizes).ordered(dims or sizes)
    matrix = ordered.matrix
    patterns = loadings @ np.linalg.inv(matrix)
    largest = np.take_along_axis(patterns, np.abs(patterns).argmax(axis=0)[None], axis=0)
    return Demixing(np.where(largest.T < 0, -matrix, matrix), ordered.dims)


def _independent_axes(y: np.ndarray) -> np.ndarray:
    """Sweep from the axes of the block's fourth moments."""
    axes = np.linalg.eigh((y * np.sum(y**2, axis=1, keepdims=True)).T @ y)[1].T
    axes *= np.where(np.sum((y @ axes.T) ** 3, axis=0) < 0, -1, 1)[:, None]
    return sweep(y @ axes.T) @ axes


def _excess(y: np.ndarray) -> float:
    """How far Mardia's kurtosis is from the Gaussian value."""
    d = y.shape[1]
    return float(abs(np.log(np.mean(np.sum(y**2, axis=1) ** 2) / (d * (d + 2)))))
