"""Judge whether the rows were enough to place the subspaces, and to see what links them."""

import numpy as np

from ..._ica._pursuit import noise_level

_LARGEST_ERROR = 0.08  # an expected Amari index, at which one fit in several is over 0.1
_ROWS_PER_COMPONENT = 10  # with fewer, a fitted density overstates its own information
_ROWS_FOR_LINKS = 30  # for each component: with fewer, the tests miss links between scalars
_FAINTEST_PEAK = 0.15  # the height at which a pursuit should still see a hidden source


def too_few_rows(
    variances: np.ndarray, dims: tuple[int, ...], gaussian: np.ndarray, n_rows: int
) -> bool:
    """Decide from the variance of each two blocks' leaks, and from what chance could be hiding.

    `variances`, for one row, and `gaussian` are by component.
    """
    sizes, starts = np.array(dims), np.cumsum(dims) - dims
    leaks = np.add.reduceat(np.add.reduceat(variances, starts, axis=0), starts, axis=1)
    errors = np.sqrt(leaks / sizes[:, None] / n_rows)
    separable = ~np.outer(gaussian[starts], gaussian[starts]) & ~np.eye(len(dims), dtype=bool)
    needed = _ROWS_FOR_LINKS if np.sum(sizes == 1) > 1 else _ROWS_PER_COMPONENT
    return bool(
        (separable.any() and errors[separable].mean() > _LARGEST_ERROR)
        or n_rows < needed * sizes.sum()
        or (gaussian.sum() > 1 and noise_level(n_rows, gaussian.sum()) > _FAINTEST_PEAK)
    )
