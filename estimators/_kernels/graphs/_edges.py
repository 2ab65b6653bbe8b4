"""Choose a graph by name and find its edges."""

from typing import Literal, get_args

import numpy as np

from ..neighbours import nearest
from ._matching import matching
from ._spanning import spanning_tree
from ._tour import tour

Graph = Literal["knn", "mst", "matching", "tsp"]
GRAPHS: tuple[Graph, ...] = get_args(Graph)


def edges(
    points: np.ndarray, graph: Graph, *, k: int, power: float, n_jobs: int | None = None
) -> np.ndarray:
    """Return the (n_edges, 2) int32 row pairs of the graph that minimises sum(length ** power).

    Over n points there are n * k edges to neighbours, n - 1 in the spanning tree, n // 2 in the
    matching and n in the tour. The first two are exact, and the last two heuristic.
    """
    points = np.ascontiguousarray(points, dtype=float)
    if graph == "knn":
        ends = nearest(points, k, n_jobs=n_jobs)[1]
        pairs = np.column_stack([np.arange(len(points)).repeat(k), ends.ravel()])
    elif graph == "mst":
        pairs = spanning_tree(points, n_jobs)
    elif graph == "matching":
        pairs = matching(points, power, n_jobs)
    else:
        pairs = tour(points, spanning_tree(points, n_jobs), power, n_jobs)
    return pairs.astype(np.int32)
