"""A balanced k-d tree with one vector of points in each leaf, and distances to its parts.

Euclidean distances stay squared inside the kernels.
"""

from typing import Literal, NamedTuple

import numpy as np

from ..compile import inlined, kernel
from ..lanes import (
    WIDTH,
    Lanes,
    absolute,
    add,
    broadcast,
    far_rows,
    load,
    maximum,
    multiply,
    subtract,
)

Norm = Literal["euclidean", "max"]

# Room for a walk down a tree of any size that int32 rows can index.
STACK_DEPTH = 64


class Tree(NamedTuple):
    """A complete binary tree: node 1 is the root, and node i has children 2i and 2i + 1.

    The last `n_leaves` nodes are the leaves. All are full but the last, which is padded with
    points at infinity.
    """

    leaves: np.ndarray  # (n_leaves, d, WIDTH) coordinates
    rows: np.ndarray  # (n_leaves, WIDTH) the row that each point came from
    boxes: np.ndarray  # (2 n_leaves, 2, d) lowest and highest coordinates under each node
    sizes: np.ndarray  # (2 n_leaves,) number of points under each node
    axes: np.ndarray  # (n_leaves,) the coordinate that each inner node splits


def build_tree(points: np.ndarray) -> Tree:
    """Split at medians, found from one sort of each column, so ties cannot unbalance the tree."""
    n, d = points.shape
    n_leaves = -(-n // WIDTH)
    tree = Tree(
        leaves=far_rows(n_leaves, d),
        rows=np.zeros((n_leaves, WIDTH), np.uint32),
        boxes=np.zeros((2 * n_leaves, 2, d)),
        sizes=np.full(2 * n_leaves, WIDTH),
        axes=np.zeros(n_leaves, np.uint32),
    )
    tree.sizes[-1] -= n_leaves * WIDTH - n
    columns = np.array(points.T, dtype=np.float64, order="C")
    orders = np.argsort(columns).astype(np.uint32)
    _grow(tree, columns, orders, np.zeros_like(tree.sizes), np.empty(n, np.uint8), orders[0].copy())
    return tree


@kernel
def _grow(
    tree: Tree,
    columns: np.ndarray,
    orders: np.ndarray,
    starts: np.ndarray,
    side: np.ndarray,
    spare: np.ndarray,
) -> None:
    """Fill the tree. Each node's rows are one slice of `orders`, sorted by every coordinate."""
    leaves, rows, boxes, sizes, axes = tree
    n_leaves, d = len(leaves), len(columns)
    for node in range(n_leaves - 1, 0, -1):
        sizes[node] = sizes[2 * node] + sizes[2 * node + 1]
    for node in range(1, 2 * n_leaves):
        start, stop = starts[node], starts[node] + sizes[node]
        axis, width = 0, -1.0
        for c in range(d):
            low, high = columns[c, orders[c, start]], columns[c, orders[c, stop - 1]]
            boxes[node, 0, c], boxes[node, 1, c] = low, high
            if high - low > width:
                axis, width = c, high - low
        if node < n_leaves:
            axes[node] = axis
            starts[2 * node], starts[2 * node + 1] = start, start + sizes[2 * node]
            _partition(orders, axis, start, stop, sizes[2 * node], side, spare)
            continue
        for lane in range(stop - start):
            row = rows[node - n_leaves, lane] = orders[0, start + lane]
            for c in range(d):
                leaves[node - n_leaves, c, lane] = columns[c, row]


@inlined
def _partition(
    orders: np.ndarray,
    axis: int,
    start: int,
    stop: int,
    n_left: int,
    side: np.ndarray,
    spare: np.ndarray,
) -> None:
    """Move the `n_left` rows lowest along `axis` to the front of every order, without branches."""
    order = orders[axis, start:stop]
    for j in range(len(order)):
        side[order[j]] = j >= n_left
    for c in range(len(orders)):
        if c == axis:
            continue
        order = orders[c, start:stop]
        left = right = np.uint64(0)
        for j in range(len(order)):
            row = order[left] = spare[right] = order[j]
            right += side[row]
            left += np.uint64(1) - side[row]
        order = order[n_left:]
        for j in range(len(order)):
            order[j] = spare[j]


@inlined
def push_children(
    tree: Tree, node: int, boxes: np.ndarray, box: int, stack: np.ndarray, depth: int
) -> int:
    """Stack a node's children with the one nearer to a box on top, and return the new depth."""
    c = tree.axes[node]
    centre = boxes[box, 0, c] + boxes[box, 1, c]
    right = centre > tree.boxes[2 * node, 1, c] + tree.boxes[2 * node + 1, 0, c]
    stack[depth], stack[depth + 1] = 2 * node + 1 - right, 2 * node + right
    return depth + 2


@inlined
def _accumulate(total: Lanes, gap: Lanes, euclidean: bool) -> Lanes:
    return add(total, multiply(gap, gap)) if euclidean else maximum(total, absolute(gap))


@inlined
def to_point(
    leaves: np.ndarray, leaf: int, others: np.ndarray, other: int, lane: int, euclidean: bool
) -> Lanes:
    """Distances from the points of one leaf to one point of another tree's leaf."""
    d, total = leaves.shape[1], broadcast(0.0)
    for c in range(d):
        gap = subtract(load(leaves, leaf * d + c), broadcast(others[other, c, lane]))
        total = _accumulate(total, gap, euclidean)
    return total


@inlined
def to_box(
    leaves: np.ndarray, leaf: int, boxes: np.ndarray, node: int, far: bool, euclidean: bool
) -> Lanes:
    """Distances from the points of one leaf to the nearest, or farthest, point of a box."""
    d, total = leaves.shape[1], broadcast(0.0)
    for c in range(d):
        x = load(leaves, leaf * d + c)
        below = subtract(broadcast(boxes[node, int(far), c]), x)
        above = subtract(x, broadcast(boxes[node, 1 - int(far), c]))
        total = _accumulate(total, maximum(maximum(below, above), broadcast(0.0)), euclidean)
    return total
