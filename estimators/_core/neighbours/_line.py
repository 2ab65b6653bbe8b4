"""Search and count in one dimension, where a sort replaces the tree."""

import numpy as np

from ..kernels import kernel, share_rows

_BLOCK = 64


def nearest_on_line(
    values: np.ndarray,
    queries: np.ndarray,
    exclude: np.ndarray,
    distances: np.ndarray,
    indices: np.ndarray,
    n_jobs: int | None,
) -> None:
    """Fill `distances` and `indices` by walking outwards from each query's place in the order."""
    order = np.argsort(values)
    visit = order if queries is values else np.argsort(queries)
    line = values[order]
    places = np.searchsorted(line, queries[visit])

    def work(start: int, stop: int) -> None:
        share = slice(start, stop)
        _walk_outwards(
            line, order, queries, exclude, visit[share], places[share], distances, indices
        )

    share_rows(work, len(queries), n_jobs, cost=distances.shape[1] / 40)


@kernel
def _walk_outwards(
    line: np.ndarray,
    order: np.ndarray,
    queries: np.ndarray,
    exclude: np.ndarray,
    visit: np.ndarray,
    places: np.ndarray,
    distances: np.ndarray,
    indices: np.ndarray,
) -> None:
    n, k = len(line), distances.shape[1]
    for i in range(len(visit)):
        row, left, right, found = visit[i], places[i] - 1, places[i], 0
        query, banned = queries[row], exclude[row]
        while found < k:
            below, above = query - line[max(left, 0)], line[min(right, n - 1)] - query
            go_left = (right == n) | ((left >= 0) & (below < above))
            neighbour = order[left if go_left else right]
            distances[row, found], indices[row, found] = below if go_left else above, neighbour
            found += neighbour != banned
            left -= go_left
            right += 1 - go_left


def spans(
    values: np.ndarray, queries: np.ndarray, radii: np.ndarray, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Sort the values, and find the slice of them that lies strictly within each radius.

    Returns the order that sorts them, and each query's start and stop in it, (m, 2).
    """
    order = np.argsort(values)
    # Successive queries that are close together probe the same cache lines.
    visit = order if queries is values else np.argsort(queries)
    line, bounds = values[order], np.empty((len(queries), 2), np.int32)

    def work(start: int, stop: int) -> None:
        rows = visit[start:stop]
        ends = np.zeros((len(rows), 2), np.uint32)
        _find_spans(line, queries[rows], radii[rows], rows, ends, bounds)

    share_rows(work, len(queries), n_jobs, cost=0.1)
    return order, bounds


@kernel
def _find_spans(
    line: np.ndarray,
    queries: np.ndarray,
    radii: np.ndarray,
    rows: np.ndarray,
    ends: np.ndarray,
    bounds: np.ndarray,
) -> None:
    """Bisect on rounded differences, which is how the neighbour search measures.

    A block of queries takes each step together, so that their memory reads overlap.
    """
    for first in range(0, len(rows), _BLOCK):
        block = range(np.uint64(first), np.uint64(min(first + _BLOCK, len(rows))))
        size = len(line)
        while size > 1:
            half = np.uint32(size >> 1)
            for i in block:
                start, stop = ends[i, 0], ends[i, 1]
                ends[i, 0] = start + half * np.uint32(queries[i] - line[start + half] >= radii[i])
                ends[i, 1] = stop + half * np.uint32(line[stop + half] - queries[i] < radii[i])
            size -= size >> 1
        for i in block:
            start = ends[i, 0] + (queries[i] - line[ends[i, 0]] >= radii[i])
            stop = ends[i, 1] + (line[ends[i, 1]] - queries[i] < radii[i])
            bounds[rows[i], 0], bounds[rows[i], 1] = start, max(start, stop)
