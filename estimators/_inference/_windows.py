"""Count shared neighbours for many reorderings of x at once, from one search.

Reordering x leaves each row's neighbours in y and in the condition where they were. They are
found once, and each reordering only asks how many of them fall in the row's window in x.
"""

from typing import NamedTuple

import numpy as np

from .._core.formulas import average
from .._kernels.compile import inlined, kernel
from .._kernels.neighbours import nearest

# Beyond these sizes, further rows sharpen the counts too little to be worth their cost.
_MOST_CENTRES = 1000
_MOST_ROWS = 5000
_LANDMARKS = 40  # in a window of x, of a sample of rows from which its width is judged
_STEPS, _FARTHEST = 2048, 7.9  # to a standard deviation, such that every gap fits in 16 bits


class Window(NamedTuple):
    """The neighbourhoods of one scale."""

    radii: np.ndarray  # (n,) half the width of the window around each row's x
    centres: np.ndarray  # (m,) the rows whose neighbourhoods are counted
    joint: np.ndarray  # (m, k) their neighbours in y and the condition
    given: np.ndarray  # (m, K) their neighbours in the condition; K is 0 if all rows are


def quantise(scores: np.ndarray) -> np.ndarray:
    """Round normal scores to 16 bits, of which a processor compares many at once."""
    return np.rint(_STEPS * scores.clip(-_FARTHEST, _FARTHEST)).astype(np.int16)


def find_window(
    x: np.ndarray,
    y: np.ndarray,
    z: np.ndarray,
    shares: tuple[float, float, float],
    order: np.ndarray,
    n_jobs: int | None,
) -> Window:
    """Find neighbourhoods that hold these shares of the rows: in `x`, in `y` and in `z`.

    `x` is quantised. `order` is a random order of the rows, of which the first are used.
    """
    x_share, y_share, z_share = shares
    rows, centres = order[:_MOST_ROWS], order[:_MOST_CENTRES]

    def around_centres(values: np.ndarray, share: float) -> np.ndarray:
        k, own = _count(share, len(rows) - 1), np.arange(len(centres))
        found = nearest(
            values[rows], k, queries=values[centres], exclude=own, norm="max", n_jobs=n_jobs
        )
        return rows.astype(np.int32)[found[1]]

    if z_share == 1:
        joint = around_centres(y, y_share)
        given = joint[:, :0]
    else:
        given = around_centres(z, z_share)
        gaps = np.max([np.abs(column[given] - column[centres, None]) for column in y.T], axis=0)
        joint = np.take_along_axis(given, gaps.argsort()[:, : _count(y_share, given.shape[1])], 1)
    landmarks = order[: int(_LANDMARKS / x_share)]
    k = _count(x_share, len(landmarks))
    radii = np.empty(len(x), np.int16)
    for part in (slice(at, at + _MOST_ROWS) for at in range(0, len(x), _MOST_ROWS)):
        found = nearest(1.0 * x[landmarks], k, queries=1.0 * x[part], norm="max", n_jobs=n_jobs)
        radii[part] = found[0][:, -1]
    return Window(radii, centres, joint.copy(), given.copy())


def _count(share: float, n: int) -> int:
    return min(n, max(2, round(share * n)))


def window_information(joint: np.ndarray, given: np.ndarray, order: float) -> np.ndarray:
    """Reduce (m, B) counts to the shared-radius information of each reordering, less a constant.

    The density ratio at a row is n_xyz n_z / (n_xz n_yz), where n_z and n_yz are fixed, and the
    counts include the row itself.
    """
    logs = np.log1p(np.arange(max(joint.max(), given.max()) + 1))
    if not order:  # A mean of logs needs no array of them.
        return (_sum_of(logs, joint) - _sum_of(logs, given)) / len(joint)
    return average((logs[joint] - logs[given]).T, order)


@kernel
def _sum_of(table: np.ndarray, counts: np.ndarray) -> np.ndarray:
    totals = np.zeros(counts.shape[1])
    for i in range(counts.shape[0]):
        for b in range(counts.shape[1]):
            totals[b] += table[counts[i, b]]
    return totals


def count_in_windows(
    x: np.ndarray, orders: np.ndarray, windows: list[Window]
) -> list[list[np.ndarray]]:
    """For each window, count the joint and the given neighbours under each of the `orders`."""
    shuffled = np.ascontiguousarray(x[orders.T].transpose(0, 2, 1))
    results = []
    for radii, centres, *lists in windows:
        reach = np.ascontiguousarray(radii[orders[:, centres].T])
        results.append([np.zeros(reach.shape, np.int16) for _ in lists])
        for neighbours, counts in zip(lists, results[-1], strict=True):
            _count_close(shuffled, reach, centres, neighbours, reach[0].copy(), counts)
    return results


@kernel
def _count_close(
    x: np.ndarray,
    reach: np.ndarray,
    centres: np.ndarray,
    neighbours: np.ndarray,
    gaps: np.ndarray,
    counts: np.ndarray,
) -> None:
    """The reorderings are the last axis of `x` (n, d, B), so the inner loops are vectorised."""
    _, d, n_orders = x.shape
    for i in range(len(centres)):
        row = centres[i]
        # A scalar's neighbours are taken four at a time, to spare loads and stores of the counts.
        n_grouped = neighbours.shape[1] // 4 * 4 if d == 1 else 0
        for j in range(0, n_grouped, 4):
            first, second = neighbours[i, j], neighbours[i, j + 1]
            third, fourth = neighbours[i, j + 2], neighbours[i, j + 3]
            for b in range(n_orders):
                own, radius = x[row, 0, b], reach[i, b]
                counts[i, b] += (
                    np.int16(_gap(own, x[first, 0, b]) <= radius)
                    + np.int16(_gap(own, x[second, 0, b]) <= radius)
                    + np.int16(_gap(own, x[third, 0, b]) <= radius)
                    + np.int16(_gap(own, x[fourth, 0, b]) <= radius)
                )
        for j in range(n_grouped, neighbours.shape[1]):
            other = neighbours[i, j]
            for b in range(n_orders):
                gaps[b] = _gap(x[row, 0, b], x[other, 0, b])
            for c in range(1, d):
                for b in range(n_orders):
                    gaps[b] = max(gaps[b], _gap(x[row, c, b], x[other, c, b]))
            for b in range(n_orders):
                counts[i, b] += np.int16(gaps[b] <= reach[i, b])


@inlined
def _gap(a: np.int16, b: np.int16) -> np.int16:
    """Numba would widen the difference to 64 bits."""
    return np.int16(max(a, b) - min(a, b))
