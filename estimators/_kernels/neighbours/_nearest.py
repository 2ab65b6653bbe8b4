"""Find each query's k nearest points.

Queries walk the tree together, a leaf's worth of close ones at a time, so one vector instruction
tests a box for all of them. Where dimension defeats pruning, the same walk is a vectorised
brute-force scan, of which the boxes are a small part.
"""

import numpy as np

from ..._core.threads import share_rows
from ..compile import inlined, kernel
from ..lanes import WIDTH, broadcast, far_rows, less, load, lowest_bit, store
from ._line import nearest_on_line
from ._shortlist import Shortlist, merge_waiting, new_shortlist
from ._tree import STACK_DEPTH, Norm, Tree, build_tree, push_children, to_box, to_point


def nearest(
    points: np.ndarray,
    k: int,
    *,
    queries: np.ndarray | None = None,
    exclude: np.ndarray | None = None,
    norm: Norm = "euclidean",
    n_jobs: int | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Find the k nearest of the finite `points` (n, d) to each of the `queries` (m, d), exactly.

    `exclude` (m,) is the row of `points` that each query may not use, or -1. Without `queries`,
    each point queries the others. Ties are broken arbitrarily, but never by `n_jobs`.

    Returns the distances (m, k), ascending, and the int32 rows (m, k) that they lead to.
    """
    if exclude is None:
        exclude = np.arange(len(points)) if queries is None else np.full(len(queries), -1)
    exclude = np.array(exclude, np.int64)
    needed = k + int(exclude.max(initial=-1) >= 0)
    if k < 1 or len(points) < needed:
        raise ValueError(f"k={k} must be positive and needs {needed} points, got {len(points)}.")
    distances, indices = np.empty((len(exclude), k)), np.empty((len(exclude), k), np.int32)
    if points.shape[1] == 1:
        values = np.array(points[:, 0], np.float64)
        at = values if queries is None else np.array(queries[:, 0], np.float64)
        nearest_on_line(values, at, exclude, distances, indices, n_jobs)
    elif len(exclude):
        tree = build_tree(points)
        packets = tree if queries is None else build_tree(queries)

        def work(first: int, last: int) -> None:
            scratch = new_shortlist(k), np.zeros(STACK_DEPTH, int), far_rows()
            task = tree, packets, exclude, norm == "euclidean", first, last
            _search(*task, *scratch, distances, indices)

        cost = WIDTH * (1 + k / 8) * points.shape[1] / 2
        share_rows(work, len(packets.leaves), n_jobs, cost=cost)
    return distances, indices


@kernel
def _search(
    tree: Tree,
    packets: Tree,
    exclude: np.ndarray,
    euclidean: bool,
    first: int,
    last: int,
    shortlist: Shortlist,
    stack: np.ndarray,
    found: np.ndarray,
    distances: np.ndarray,
    indices: np.ndarray,
) -> None:
    """Answer the queries in leaves `first` to `last` of `packets`."""
    best, best_rows, k = shortlist.best, shortlist.best_rows, distances.shape[1]
    for packet in range(first, last):
        for j in range(k):
            store(best, j, broadcast(np.inf))
        _walk(tree, packets, packet, exclude, euclidean, shortlist, stack, found)
        for lane in range(packets.sizes[len(packets.leaves) + packet]):
            row = packets.rows[packet, lane]
            for j in range(k):
                distance = best[k - 1 - j, lane]
                distances[row, j] = np.sqrt(distance) if euclidean else distance
                indices[row, j] = best_rows[k - 1 - j, lane]


@inlined
def _walk(
    tree: Tree,
    packets: Tree,
    packet: int,
    exclude: np.ndarray,
    euclidean: bool,
    shortlist: Shortlist,
    stack: np.ndarray,
    found: np.ndarray,
) -> None:
    """Visit, nearer child first, every box that is closer to some query than its k-th best."""
    best, _, waiting, waiting_rows, n_waiting = shortlist
    n_leaves, own_box = len(tree.leaves), len(packets.leaves) + packet
    stack[0], depth = 1, 1
    while depth:
        depth -= 1
        node = stack[depth]
        gaps = to_box(packets.leaves, packet, tree.boxes, node, False, euclidean)
        active = less(gaps, load(best, 0))
        if active and node < n_leaves:
            depth = push_children(tree, node, packets.boxes, own_box, stack, depth)
            continue
        leaf, longest = node - n_leaves, 0
        while active:
            lane, active = lowest_bit(active), active & (active - 1)
            store(found, 0, to_point(tree.leaves, leaf, packets.leaves, packet, lane, euclidean))
            closer = less(load(found, 0), broadcast(best[0, lane]))
            n, banned = n_waiting[lane], exclude[packets.rows[packet, lane]]
            while closer:
                j, closer = lowest_bit(closer), closer & (closer - 1)
                waiting[n, lane] = np.inf if tree.rows[leaf, j] == banned else found[j]
                waiting_rows[n, lane] = tree.rows[leaf, j]
                n += 1
            n_waiting[lane], longest = n, max(longest, n)
        if longest + WIDTH >= len(waiting):
            merge_waiting(shortlist)
    merge_waiting(shortlist)
