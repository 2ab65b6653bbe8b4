"""Count the points in squares of the plane, at a cost that does not grow with the count.

In ranks, the points are a permutation and a square is a rectangle. A table of cumulative counts
on a coarse grid gives most of the rectangle, and short scans give the strips along its sides.
"""

import math

import numpy as np

from ..._core.threads import share_rows
from ..compile import inlined, kernel
from ._line import spans


def count_in_squares(
    columns: list[np.ndarray], queries: list[np.ndarray], radii: np.ndarray, n_jobs: int | None
) -> np.ndarray:
    """Count the points strictly within each radius in the maximum norm."""
    (by_x, x_spans), (by_y, y_spans) = (
        spans(values, at, radii, n_jobs) for values, at in zip(columns, queries, strict=True)
    )
    n = len(by_x)
    y_of_x, x_of_y = _inverse(by_y)[by_x], _inverse(by_x)[by_y]
    shift = max(5, math.isqrt(n).bit_length() - 1)
    side = (n >> shift) + 2
    cells = ((np.arange(n) >> shift) + 1) * side + (y_of_x >> shift) + 1
    table = np.bincount(cells, minlength=side * side).reshape(side, side)
    table = table.cumsum(0, np.int32).cumsum(1, np.int32)
    counts = np.empty(len(radii), np.int64)

    def work(start: int, stop: int) -> None:
        share = slice(start, stop)
        _count(y_of_x, x_of_y, table, shift, x_spans[share], y_spans[share], counts[share])

    share_rows(work, len(radii), n_jobs, cost=0.4)
    return counts


def _inverse(order: np.ndarray) -> np.ndarray:
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order), dtype=np.int32)
    return ranks


@kernel
def _count(
    y_of_x: np.ndarray,
    x_of_y: np.ndarray,
    table: np.ndarray,
    shift: int,
    x_spans: np.ndarray,
    y_spans: np.ndarray,
    counts: np.ndarray,
) -> None:
    for i in range(len(counts)):
        left, right, bottom, top = x_spans[i, 0], x_spans[i, 1], y_spans[i, 0], y_spans[i, 1]
        if right - left <= 4 << shift:
            counts[i] = _scan(y_of_x[left:right], bottom, top)
        elif top - bottom <= 4 << shift:
            counts[i] = _scan(x_of_y[bottom:top], left, right)
        else:
            a, b, c, d = (left >> shift) + 1, right >> shift, (bottom >> shift) + 1, top >> shift
            inner_left, inner_right = np.int32(a << shift), np.int32(b << shift)
            counts[i] = (
                (table[b, d] - table[a, d] - table[b, c] + table[a, c])
                + _scan(y_of_x[left:inner_left], bottom, top)
                + _scan(y_of_x[inner_right:right], bottom, top)
                + _scan(x_of_y[bottom : c << shift], inner_left, inner_right)
                + _scan(x_of_y[d << shift : top], inner_left, inner_right)
            )


@inlined
def _scan(ranks: np.ndarray, low: np.int32, high: np.int32) -> np.int32:
    """Count the ranks in [low, high), in 32 bits so that a vector holds twice as many."""
    count, width = np.int32(0), np.uint32(high - low)
    for j in range(len(ranks)):
        count = np.int32(count + (np.uint32(ranks[j] - low) < width))
    return count
