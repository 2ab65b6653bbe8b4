"""Search and count in one dimension, where a sort replaces the tree."""

import numpy as np

from ..._core.threads import share_rows
from ..compile import kernel
from ..lanes import WIDTH, broadcast, count_bits, far_rows, less, load, subtract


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
    (keys, firsts), bounds = _search_tree(values[order]), np.empty((len(queries), 2), np.int32)

    def work(start: int, stop: int) -> None:
        rows = visit[start:stop]
        _find_spans(keys, firsts, queries[rows], radii[rows], rows, bounds)

    share_rows(work, len(queries), n_jobs, cost=0.05)
    return order, bounds


def _search_tree(line: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the nodes, each the largest values under its children, and each level's first node.

    The root comes first, and the leaves are the sorted values. Every level ends in infinity.
    """
    levels: list[np.ndarray] = []
    while not levels or len(line) > 1:
        levels.insert(0, far_rows(-(-(len(line) + (not levels)) // WIDTH)))
        levels[0].reshape(-1)[: len(line)] = line
        line = levels[0][:, -1]
    return np.concatenate(levels), np.cumsum([0, *map(len, levels[:-1])])


@kernel
def _find_spans(
    keys: np.ndarray,
    firsts: np.ndarray,
    queries: np.ndarray,
    radii: np.ndarray,
    rows: np.ndarray,
    bounds: np.ndarray,
) -> None:
    """Compare rounded differences, which is how the neighbour search measures, with no branch."""
    for i in range(len(rows)):
        query, radius, start, stop = broadcast(queries[i]), broadcast(radii[i]), 0, 0
        for first in firsts:
            not_below = count_bits(less(subtract(query, load(keys, first + start)), radius))
            not_above = count_bits(less(subtract(load(keys, first + stop), query), radius))
            start, stop = WIDTH * (start + 1) - not_below, WIDTH * stop + not_above
        bounds[rows[i], 0], bounds[rows[i], 1] = start, max(start, stop)
