"""The exact Euclidean minimum spanning tree: Borůvka's algorithm, or Prim's for few points."""

import numpy as np

from ..compile import inlined, kernel
from ..neighbours import Components, nearest

_FEW_POINTS = 800  # up to here, measuring every pair is quicker than building a k-d tree
_LONGEST_LIST = 6  # of a point's neighbours: longer ones cost more than the searches they save


def spanning_tree(points: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """Return the (n - 1, 2) row pairs of a shortest tree through the points."""
    if not np.isfinite(largest := np.abs(points).max()):
        raise ValueError("A spanning tree needs finite points, got NaN or infinity.")
    if points.shape[1] == 1:
        order = points[:, 0].argsort()
        return np.column_stack([order[:-1], order[1:]])
    # A power of two rounds nothing, and keeps squared distances from overflowing.
    points = np.ldexp(points, -np.frexp(largest)[1])
    rows, copies = _link_copies(points)
    pairs = _prim(points[rows]) if len(rows) <= _FEW_POINTS else _boruvka(points[rows], n_jobs)
    return np.vstack([copies, rows[pairs]])


def _link_copies(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows left to span, and edges to their copies, which would only slow a search."""
    # Sorting along an oblique direction brings equal rows together. A missed copy does no harm.
    order = (points @ np.exp(np.linspace(0, 1, points.shape[1]))).argsort()
    ordered = points[order]
    is_copy = (ordered[1:] == ordered[:-1]).all(axis=1)
    copies = np.column_stack([order[:-1][is_copy], order[1:][is_copy]])
    return order[np.append(True, ~is_copy)], copies


def _prim(points: np.ndarray) -> np.ndarray:
    n = len(points)
    rows, parents = np.arange(n), np.zeros(n, int)
    _grow(points.T.copy(), rows, parents, np.full(n, np.inf), np.empty(n))
    return np.column_stack([rows, parents])[:-1]


@kernel
def _grow(
    columns: np.ndarray,
    rows: np.ndarray,
    parents: np.ndarray,
    lengths: np.ndarray,
    squared: np.ndarray,
) -> None:
    """Grow a tree from the last point. Those still outside it stay in front, to be vectorised."""
    for newest in range(len(rows) - 1, 0, -1):
        for i in range(newest):
            squared[i] = 0
        for column in columns:
            origin = column[newest]
            for i in range(newest):
                squared[i] += (column[i] - origin) ** 2
        best, shortest, row = 0, np.inf, rows[newest]
        for i in range(newest):
            if squared[i] < lengths[i]:
                lengths[i], parents[i] = squared[i], row
            if lengths[i] < shortest:
                best, shortest = i, lengths[i]
        last = newest - 1
        lengths[best] = lengths[last]
        for array in (rows, parents):
            array[best], array[last] = array[last], array[best]
        for column in columns:
            column[best], column[last] = column[last], column[best]


def _boruvka(points: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """Give every component its shortest link to another, in rounds, until one is left.

    Lists of nearest neighbours settle most links. The k-d tree is searched only from the points
    whose list lies wholly inside their component, and is too short to rule out a better link.
    """
    n, components = len(points), Components(points)
    k = min(2 * points.shape[1], _LONGEST_LIST)
    distances, near = nearest(components.points, k, n_jobs=n_jobs)
    squared, labels = distances**2, np.arange(n)
    floors = squared[:, -1].copy()
    pairs, n_components = np.empty((n - 1, 2), int), n
    while n_components > 1:
        lengths, links = np.full(n_components, np.inf), np.full((n_components, 2), -1)
        # The others will reach the largest component, whose own search would cost the most.
        lengths[np.bincount(labels).argmax()] = 0
        _link_neighbours(near, squared, labels, lengths, links)
        components.shorten_links(labels, floors, lengths, links)
        parents = np.arange(n_components)
        n_components -= _merge(labels, links, parents, pairs[n - n_components :])
        labels = (np.cumsum(parents == np.arange(len(parents))) - 1)[parents][labels]
    return components.rows[pairs]


@kernel
def _link_neighbours(
    near: np.ndarray,
    squared: np.ndarray,
    labels: np.ndarray,
    lengths: np.ndarray,
    links: np.ndarray,
) -> None:
    """Give each component the shortest link out of it that the lists of neighbours hold."""
    for i in range(len(near)):
        label = labels[i]
        for j in range(near.shape[1]):
            if squared[i, j] >= lengths[label]:
                break
            if labels[near[i, j]] != label:
                lengths[label], links[label, 0], links[label, 1] = squared[i, j], i, near[i, j]


@kernel
def _merge(labels: np.ndarray, links: np.ndarray, parents: np.ndarray, pairs: np.ndarray) -> int:
    """Copy links to `pairs` and count them, and point each component at the root of its union.

    Links can close a cycle only if they are equally long, so it is no matter which is left out.
    """
    count = 0
    for label in range(len(links)):
        if links[label, 0] < 0:
            continue
        ours, theirs = _root(parents, label), _root(parents, labels[links[label, 1]])
        if ours != theirs:
            parents[ours] = theirs
            pairs[count, 0], pairs[count, 1] = links[label, 0], links[label, 1]
            count += 1
    for label in range(len(parents)):
        parents[label] = _root(parents, label)
    return count


@inlined
def _root(parents: np.ndarray, label: int) -> int:
    while parents[label] != label:
        parents[label] = parents[parents[label]]
        label = parents[label]
    return label
