"""Scores of a separation against a known mixing."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

__all__ = ["amari_index"]


def amari_index(
    product: ArrayLike,
    found_dims: Sequence[int] | int,
    true_dims: Sequence[int] | int | None = None,
) -> float:
    """Score how far ``W @ A`` is from a block permutation: 0 is perfect and 1 the worst.

    Under 0.05 the sources are plain to see. The order of the blocks, and the basis and scale inside
    a found block, do not matter. The true sources should be white inside each block.

    Parameters
    ----------
    product : array-like, shape (n_components, n_sources)
        The demixing matrix times the mixing matrix.
    found_dims : sequence of int, or int
        The sizes of the blocks of rows. An int means equal sizes.
    true_dims : sequence of int, or int, optional
        The sizes of the blocks of columns, if they are not `found_dims`. Sizes that differ by
        more than their order score 1.

    Notes
    -----
    With ``g`` the Frobenius norms of the ``m`` by ``m`` blocks, after each block of rows is made
    orthonormal, this is the sum of ``g / max(g) - 1`` over every row and every column, divided by
    ``2 m (m - 1)``.

    Examples
    --------
    >>> amari_index([[0, 0, 2], [1, 1, 0], [1, -1, 0]], (1, 2), (2, 1)) < 1e-12
    True
    """
    matrix = np.asarray(product, float)
    if matrix.ndim != 2 or not np.isfinite(matrix).all():
        raise ValueError(f"product must be a finite matrix, got shape {matrix.shape}.")
    found = _sizes(found_dims, matrix.shape[0])
    true = _sizes(found if true_dims is None else true_dims, matrix.shape[1])
    if (sum(found), sum(true)) != matrix.shape or min(found + true, default=0) < 1:
        raise ValueError(f"The sizes {found} by {true} do not tile a matrix of {matrix.shape}.")
    if sorted(found) != sorted(true):
        return 1.0
    if len(found) == 1:
        return 0.0
    bases = [np.linalg.svd(rows, False)[2] for rows in np.split(matrix, np.cumsum(found)[:-1])]
    energy = [np.sum(basis**2, axis=0) for basis in bases]
    norms = np.sqrt(np.add.reduceat(energy, np.cumsum([0, *true[:-1]]), axis=1))
    if not norms.max(axis=0).all():
        return 1.0
    spill = sum(np.sum(g / g.max(axis=0)) - len(g) for g in (norms, norms.T))
    return float(spill / (2 * len(found) * (len(found) - 1)))


def _sizes(dims: Sequence[int] | int, total: int) -> list[int]:
    sizes = np.asarray(dims)
    if sizes.dtype.kind not in "iu" or sizes.ndim > 1:
        raise ValueError(f"Sizes must be an integer or a sequence of integers, got {dims!r}.")
    return sizes.tolist() if sizes.ndim else [int(sizes)] * (total // max(int(sizes), 1))
