"""Keep the k nearest candidates of a vector of queries, by branch-free sorting networks."""

from typing import NamedTuple

import numpy as np

from ..compile import inlined
from ..lanes import WIDTH, broadcast, far_rows, load, maximum, store, where_less


class Shortlist(NamedTuple):
    """Each query has a lane. Rows are held as doubles so that they move with their distances."""

    best: np.ndarray  # (k, WIDTH) distances, farthest first
    best_rows: np.ndarray
    waiting: np.ndarray  # (batch + WIDTH, WIDTH) distances not merged yet, then infinity
    waiting_rows: np.ndarray
    n_waiting: np.ndarray  # (WIDTH,)


def new_shortlist(k: int) -> Shortlist:
    """Large batches merge more cheaply, but leave the search pruning with a stale radius."""
    room = min(k, 128) + WIDTH
    best_rows, waiting_rows = np.zeros((k, WIDTH)), np.zeros((room, WIDTH))
    return Shortlist(far_rows(k), best_rows, far_rows(room), waiting_rows, np.zeros(WIDTH, int))


@inlined
def merge_waiting(shortlist: Shortlist) -> None:
    """Let the waiting candidates displace the farthest of the best."""
    best, best_rows, waiting, waiting_rows, n_waiting = shortlist
    m = 0
    for lane in range(WIDTH):
        m = max(m, n_waiting[lane])
        n_waiting[lane] = 0
    if m == 0:
        return
    _sort(waiting, waiting_rows, m)
    # The lesser of an ascending and a descending list is their best half, in bitonic order.
    for j in range(min(m, len(best))):
        new, held = load(waiting, j), load(best, j)
        store(best, j, where_less(new, held, new, held))
        store(best_rows, j, where_less(new, held, load(waiting_rows, j), load(best_rows, j)))
    for j in range(m):
        store(waiting, j, broadcast(np.inf))
    _sort_bitonic_descending(best, best_rows)


@inlined
def _sort(values: np.ndarray, rows: np.ndarray, m: int) -> None:
    """Batcher's merge exchange on the first m entries (Knuth, algorithm 5.2.2 M)."""
    p = top = _widest_gap(m)
    while p:
        q, r, gap = top, p - p, p
        while gap:
            i = r
            while i + gap < m:
                _order(values, rows, i, i + gap)
                i += 1
                i += (i ^ r) & p
            gap, q, r = q - p, q >> 1, p
        p >>= 1


@inlined
def _sort_bitonic_descending(values: np.ndarray, rows: np.ndarray) -> None:
    gap = _widest_gap(len(values))
    while gap:
        i = gap
        while i < len(values):
            _order(values, rows, i, i - gap)
            i = (i + 1) | gap
        gap >>= 1


@inlined
def _widest_gap(m: int) -> int:
    """The largest power of two below m."""
    gap = 1
    while gap < m:
        gap *= 2
    return gap >> 1


@inlined
def _order(values: np.ndarray, rows: np.ndarray, low: int, high: int) -> None:
    a, b, row_a, row_b = load(values, low), load(values, high), load(rows, low), load(rows, high)
    store(values, low, where_less(b, a, b, a))
    store(values, high, maximum(b, a))
    store(rows, low, where_less(b, a, row_b, row_a))
    store(rows, high, where_less(b, a, row_a, row_b))
