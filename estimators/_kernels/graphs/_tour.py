"""A short closed tour, by local search from a walk around the spanning tree."""

import numpy as np

from ..compile import kernel
from ..neighbours import nearest

_CANDIDATES = 10
_LONGEST_SHIFT = 3
_SMALLEST_GAIN = 1e-12  # relative to the edges removed, so that rounding cannot cycle


def tour(points: np.ndarray, tree: np.ndarray, power: float, n_jobs: int | None) -> np.ndarray:
    """Return the edges of a tour that no 2-opt or Or-opt move among neighbours shortens."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import depth_first_order

    n = len(points)
    links = coo_array((np.ones(n - 1), tuple(tree.T.astype(np.int32))), shape=(n, n))
    order = depth_first_order(links, 0, directed=False)[0].astype(np.int64)
    near = np.ascontiguousarray(nearest(points, min(_CANDIDATES, n - 1), n_jobs=n_jobs)[1])
    _improve(points, float(power), near, order, order.argsort())
    return np.column_stack([order, np.roll(order, -1)])


@kernel
def _improve(
    points: np.ndarray, power: float, near: np.ndarray, order: np.ndarray, place: np.ndarray
) -> None:
    improved = True
    while improved:
        improved = False
        for a in range(len(order)):
            for c in near[a]:
                for step in (1, -1):
                    improved |= _join(points, power, order, place, a, np.int64(c), step)


@kernel
def _join(
    points: np.ndarray,
    power: float,
    order: np.ndarray,
    place: np.ndarray,
    a: int,
    c: int,
    step: int,
) -> bool:
    """Make `c` adjacent to `a` if that shortens the tour, read in the direction `step`."""
    n = len(order)
    before, b = order[(place[a] - step) % n], order[(place[a] + step) % n]
    d = order[(place[c] + step) % n]
    joined, opened = _cost(points, power, a, c), _cost(points, power, c, d)
    removed = _cost(points, power, a, b) + opened
    if joined + _cost(points, power, b, d) < removed * (1 - _SMALLEST_GAIN):
        _exchange(order, place, a, b, c, d)
        return True
    for length in range(_LONGEST_SHIFT):  # Shift the stretch a..last to between c and d.
        last = order[(place[a] + length * step) % n]
        after = order[(place[last] + step) % n]
        if c in (last, after, before) or before in (d, after):
            break
        removed = _cost(points, power, before, a) + _cost(points, power, last, after) + opened
        added = _cost(points, power, before, after) + joined + _cost(points, power, last, d)
        if added < removed * (1 - _SMALLEST_GAIN):
            _exchange(order, place, before, a, c, d)
            _exchange(order, place, before, c, after, last)
            _exchange(order, place, c, last, a, d)
            return True
    return False


@kernel
def _exchange(order: np.ndarray, place: np.ndarray, a: int, b: int, c: int, d: int) -> None:
    """Replace the edges ab and cd by ac and bd, reversing the shorter part of the tour."""
    n = len(order)
    if order[(place[a] + 1) % n] != b:
        a, b, c, d = d, c, b, a
    start, count = place[b], (place[c] - place[b]) % n + 1
    if 2 * count > n:
        start, count = place[d], n - count
    for offset in range(count // 2):
        i, j = (start + offset) % n, (start + count - 1 - offset) % n
        order[i], order[j] = order[j], order[i]
        place[order[i]], place[order[j]] = i, j


@kernel
def _cost(points: np.ndarray, power: float, i: int, j: int) -> float:
    squared = 0.0
    for axis in range(points.shape[1]):
        squared += (points[i, axis] - points[j, axis]) ** 2
    return squared ** (power / 2)
