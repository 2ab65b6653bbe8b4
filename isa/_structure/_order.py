"""Fix what the model leaves free: the order of the blocks, and the basis and signs inside them."""

from collections.abc import Sequence

import numpy as np

from .._mixing._layout import Layout
from .._start._sweep import sweep


def canonical(
    layout: Layout, z: np.ndarray, loadings: np.ndarray, dims: Sequence[int] | None
) -> Layout:
    """Return the same subspaces in a form that does not depend on how they were found.

    Blocks go from the least to the most Gaussian kurtosis, within the order of `dims` if that is
    given. Each component's largest entry in ``loadings @ inverse`` is positive.
    """
    parts = sorted(
        (_basis(z @ part.T) @ part for part in layout.normalised().parts),
        key=lambda part: -_unusual(z @ part.T),
    )
    if dims is not None:
        queues = {size: iter([part for part in parts if len(part) == size]) for size in dims}
        parts = [next(queues[size]) for size in dims]
    matrix = np.vstack(parts)
    patterns = loadings @ np.linalg.inv(matrix)
    largest = np.take_along_axis(patterns, np.abs(patterns).argmax(axis=0)[None], axis=0)
    return Layout(np.where(largest.T < 0, -matrix, matrix), tuple(map(len, parts)))


def _basis(y: np.ndarray) -> np.ndarray:
    """The block's most independent directions, sought from the axes of its fourth moments."""
    axes = np.linalg.eigh((y * np.sum(y**2, axis=1, keepdims=True)).T @ y)[1].T
    axes *= np.where(np.sum((y @ axes.T) ** 3, axis=0) < 0, -1, 1)[:, None]
    axes = sweep(y @ axes.T) @ axes
    return axes[np.argsort([-_unusual(y @ axis[:, None]) for axis in axes])]


def _unusual(y: np.ndarray) -> float:
    """How far Mardia's kurtosis is from the Gaussian value."""
    d = y.shape[1]
    return float(abs(np.log(np.mean(np.sum(y**2, axis=1) ** 2) / (d * (d + 2)))))
