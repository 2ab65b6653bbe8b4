"""Find the closest pair between each component of a labelled k-d tree and the other points.

Points are numbered by their place in the tree, `leaf * WIDTH + lane`. Distances are squared.
"""

import numpy as np

from ..compile import inlined, kernel
from ..lanes import WIDTH, broadcast, far_rows, less, load, lowest_bit, store
from ._tree import STACK_DEPTH, Tree, build_tree, push_children, to_box, to_point

_MIXED = -1


class Components:
    """A k-d tree over points that are being joined into components."""

    def __init__(self, points: np.ndarray) -> None:
        self._tree = build_tree(points)
        self.rows = self._tree.rows.ravel()[: len(points)]  # where each point came from
        self.points = points[self.rows]

    def shorten_links(
        self, labels: np.ndarray, floors: np.ndarray, lengths: np.ndarray, links: np.ndarray
    ) -> None:
        """Replace each component's link (inside, outside) and length by the shortest there is.

        `labels` numbers each point's component. A link shorter than the one given cannot start at
        point i unless it is at least `floors[i]` long; the search raises those bounds.
        """
        scratch = np.empty_like(self._tree.sizes), np.zeros(STACK_DEPTH, int), far_rows()
        _search(self._tree, labels, floors, lengths, links, *scratch)


@kernel
def _search(
    tree: Tree,
    labels: np.ndarray,
    floors: np.ndarray,
    lengths: np.ndarray,
    links: np.ndarray,
    owners: np.ndarray,
    stack: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Walk the tree once for each component in each leaf, from the points that could do better."""
    _find_owners(tree, labels, owners)
    n_leaves = len(tree.leaves)
    for packet in range(n_leaves):
        first, size = packet * WIDTH, tree.sizes[n_leaves + packet]
        waiting = 0
        for lane in range(size):
            waiting |= int(floors[first + lane] < lengths[labels[first + lane]]) << lane
        while waiting:
            label, lanes = labels[first + np.int64(lowest_bit(waiting))], 0
            for lane in range(size):
                lanes |= int(labels[first + lane] == label) << lane
            _walk(tree, packet, lanes & waiting, labels, lengths, links, owners, stack, scratch)
            waiting &= ~lanes
        for i in range(first, first + size):
            floors[i] = max(floors[i], lengths[labels[i]])


@inlined
def _find_owners(tree: Tree, labels: np.ndarray, owners: np.ndarray) -> None:
    """Mark each node with the component that holds all its points, if one does."""
    n_leaves = len(tree.leaves)
    for leaf in range(n_leaves):
        owner = labels[leaf * WIDTH]
        for lane in range(tree.sizes[n_leaves + leaf]):
            owner = owner if labels[leaf * WIDTH + lane] == owner else _MIXED
        owners[n_leaves + leaf] = owner
    for node in range(n_leaves - 1, 0, -1):
        owners[node] = owners[2 * node] if owners[2 * node] == owners[2 * node + 1] else _MIXED


@inlined
def _walk(
    tree: Tree,
    packet: int,
    lanes: int,
    labels: np.ndarray,
    lengths: np.ndarray,
    links: np.ndarray,
    owners: np.ndarray,
    stack: np.ndarray,
    found: np.ndarray,
) -> None:
    """Search from the points of one leaf in the bit mask `lanes`, which share a component."""
    leaves, n_leaves = tree.leaves, len(tree.leaves)
    label = labels[packet * WIDTH + np.int64(lowest_bit(lanes))]
    stack[0], depth = 1, 1
    while depth:
        depth -= 1
        node = stack[depth]
        if owners[node] == label:
            continue
        gaps = to_box(leaves, packet, tree.boxes, node, False, True)
        active = lanes & less(gaps, broadcast(lengths[label]))
        if active and node < n_leaves:
            depth = push_children(tree, node, tree.boxes, n_leaves + packet, stack, depth)
            continue
        leaf = node - n_leaves
        while active:
            lane, active = np.int64(lowest_bit(active)), active & (active - 1)
            store(found, 0, to_point(leaves, leaf, leaves, packet, lane, True))
            closer = less(load(found, 0), broadcast(lengths[label]))
            while closer:
                j, closer = np.int64(lowest_bit(closer)), closer & (closer - 1)
                if labels[leaf * WIDTH + j] != label and found[j] < lengths[label]:
                    lengths[label] = found[j]
                    links[label, 0], links[label, 1] = packet * WIDTH + lane, leaf * WIDTH + j
