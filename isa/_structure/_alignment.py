"""Group the components of several data sets into sources, each of which takes one from a set."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

_MOST_ANCHORS = 6
_MOST_SWEEPS = 10


def best_order(affinity: np.ndarray) -> np.ndarray:
    """Give each source its component, from the ``affinity[component, source]`` of one data set."""
    return linear_sum_assignment(affinity.T, maximize=True)[1]


def align(affinity: np.ndarray, sizes: Sequence[int]) -> np.ndarray:
    """Order each data set's components, so that the affinity within the sources is highest.

    Parameters
    ----------
    affinity : ndarray, shape (n_sets, n_sets, d, d)
        ``[k, l, i, j]`` is between component `i` of set `k` and `j` of set `l`; zero if ``k == l``.
    sizes : sequence of int
        Each set's number of components. The rest, up to `d`, are padding and stay in place.

    Returns
    -------
    ndarray of int, shape (n_sets, d)
        The best peak that reordering one set at a time reaches, from the present orders and from
        those that best match each of a few sets.
    """
    n_sets, _, d, _ = affinity.shape
    present = np.tile(np.arange(d), (n_sets, 1))

    def affinity_to_others(orders: np.ndarray, k: int) -> np.ndarray:
        return np.take_along_axis(affinity[k], orders[:, None], axis=2).sum(axis=0)

    def matched(anchor: int) -> np.ndarray:
        orders = present.copy()
        for k, size in enumerate(sizes):
            if k != anchor:
                orders[k, :size] = best_order(affinity[k, anchor, :size, :size])
        return orders

    def climb(orders: np.ndarray) -> np.ndarray:
        for _ in range(_MOST_SWEEPS):
            before = orders.copy()
            for k, size in enumerate(sizes):
                orders[k, :size] = best_order(affinity_to_others(orders, k)[:size, :size])
            if np.array_equal(orders, before):
                break
        return orders

    def total(orders: np.ndarray) -> float:
        return sum(np.trace(affinity_to_others(orders, k)[orders[k]]) for k in range(n_sets))

    smallest = np.flatnonzero(np.equal(sizes, min(sizes)))
    anchors = [
        part[len(part) // 2] for part in np.array_split(smallest, _MOST_ANCHORS) if len(part)
    ]
    return max(map(climb, [present.copy(), *map(matched, anchors)]), key=total)
