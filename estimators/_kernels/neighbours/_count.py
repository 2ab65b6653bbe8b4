"""Count the points within a radius of each query."""

import numpy as np

from ..._core.threads import share_rows
from ..compile import kernel
from ..lanes import WIDTH, broadcast, count_bits, far_rows, less, load, lowest_bit
from ._line import spans
from ._plane import count_in_squares
from ._tree import STACK_DEPTH, Norm, Tree, build_tree, to_box, to_point


def count_within(
    points: np.ndarray,
    radii: np.ndarray,
    *,
    queries: np.ndarray | None = None,
    norm: Norm = "max",
    n_jobs: int | None = None,
) -> np.ndarray:
    """Count the finite `points` (n, d) strictly closer to each query than its radius, exactly.

    Without `queries` (m, d), the points are the queries, and each counts itself. Distances
    round as in `nearest`, so the k-th neighbour is never counted within its own distance.
    """
    m, d = (points if queries is None else queries).shape
    radii = np.array(np.broadcast_to(radii, m), np.float64)
    if m == 0 or len(points) == 0:
        return np.zeros(m, np.int64)
    if d > (2 if norm == "max" else 1):
        return _count_in_tree(points, queries, radii, norm == "euclidean", n_jobs)
    columns = list(np.array(points.T, np.float64, order="C"))
    at = columns if queries is None else list(np.array(queries.T, np.float64, order="C"))
    if d == 2:
        return count_in_squares(columns, at, radii, n_jobs)
    _, bounds = spans(columns[0], at[0], radii, n_jobs)
    return np.subtract(bounds[:, 1], bounds[:, 0], dtype=np.int64)


def _count_in_tree(
    points: np.ndarray,
    queries: np.ndarray | None,
    radii: np.ndarray,
    euclidean: bool,
    n_jobs: int | None,
) -> np.ndarray:
    tree = build_tree(points)
    packets = tree if queries is None else build_tree(queries)
    limits = far_rows(len(packets.leaves))
    limits[:] = (_squared_limits(radii) if euclidean else radii)[packets.rows]
    counts = np.zeros(limits.shape, np.int64)

    def work(first: int, last: int) -> None:
        _count(
            tree, packets, limits, euclidean, first, last, np.zeros((STACK_DEPTH, 2), int), counts
        )

    share_rows(work, len(limits), n_jobs, cost=WIDTH * points.shape[1])
    by_row = np.empty(len(radii), np.int64)
    by_row[packets.rows.ravel()[: len(radii)]] = counts.ravel()[: len(radii)]
    return by_row


def _squared_limits(radii: np.ndarray) -> np.ndarray:
    """The least numbers whose rounded roots reach the radii: within a step of their squares."""
    limits = np.maximum(radii, 0) ** 2
    lower = np.nextafter(limits, 0)
    limits = np.where(np.sqrt(lower) >= radii, lower, limits)
    return np.where(np.sqrt(limits) < radii, np.nextafter(limits, np.inf), limits)


@kernel
def _count(
    tree: Tree,
    packets: Tree,
    limits: np.ndarray,
    euclidean: bool,
    first: int,
    last: int,
    stack: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Walk down with the queries whose balls cut a box; those that hold it count it whole."""
    leaves, boxes, sizes, queries = tree.leaves, tree.boxes, tree.sizes, packets.leaves
    for packet in range(first, last):
        stack[0, 0], stack[0, 1], depth = 1, -1, 1
        limit = load(limits, packet)
        while depth:
            depth -= 1
            node, active = stack[depth, 0], stack[depth, 1]
            active &= less(to_box(queries, packet, boxes, node, False, euclidean), limit)
            if not active:
                continue
            holding = active & less(to_box(queries, packet, boxes, node, True, euclidean), limit)
            active ^= holding
            while holding:
                counts[packet, lowest_bit(holding)] += sizes[node]
                holding &= holding - 1
            if active and node < len(leaves):
                for child in range(2 * node, 2 * node + 2):
                    stack[depth, 0], stack[depth, 1] = child, active
                    depth += 1
                continue
            while active:
                lane, active = lowest_bit(active), active & (active - 1)
                found = to_point(leaves, node - len(leaves), queries, packet, lane, euclidean)
                counts[packet, lane] += count_bits(less(found, broadcast(limits[packet, lane])))
