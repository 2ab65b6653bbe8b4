"""The lightest perfect matching among each point's nearest neighbours."""

import numpy as np

from ..neighbours import nearest

_CANDIDATES = 20


def matching(points: np.ndarray, power: float, n_jobs: int | None) -> np.ndarray:
    """Pair up the points. Of an odd number, the most isolated one stays single."""
    rows = np.arange(len(points))
    if len(rows) % 2:
        rows = np.delete(rows, nearest(points, 1, n_jobs=n_jobs)[0].argmax())
    points = points[rows]
    pairs = _candidates(points, n_jobs)
    costs = np.linalg.norm(points[pairs[:, 0]] - points[pairs[:, 1]], axis=1) ** power
    costs /= costs.max() or 1.0
    # The solver gives every point an odd degree. A surcharge on each edge makes that degree one.
    surcharge = 2.0
    while len(chosen := _odd_subgraph(pairs, costs + surcharge, len(rows))) > len(rows) // 2:
        surcharge *= 2
    return rows[chosen]


def _candidates(points: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """List the edges to near neighbours, and a pairing by rank so that a matching exists."""
    ends = nearest(points, min(_CANDIDATES, len(points) - 1), n_jobs=n_jobs)[1]
    near = np.column_stack([np.arange(len(points)).repeat(ends.shape[1]), ends.ravel()])
    pairs = np.sort(np.vstack([near, points[:, 0].argsort().reshape(-1, 2)]), axis=1)
    return np.column_stack(np.divmod(np.unique(pairs @ [len(points), 1]), len(points)))


def _odd_subgraph(pairs: np.ndarray, weights: np.ndarray, n_points: int) -> np.ndarray:
    try:
        from pymatching import Matching
    except ModuleNotFoundError as error:
        raise ImportError(
            "The graph 'matching' needs PyMatching, which has no wheel for some platforms, such "
            "as Linux on ARM. Build it with `pip install pymatching`, which needs CMake and a C++ "
            "compiler, or choose the graph 'knn', 'mst' or 'tsp'."
        ) from error
    from scipy.sparse import csc_matrix

    starts = np.arange(0, pairs.size + 1, 2)
    incidence = csc_matrix((np.ones(pairs.size, np.uint8), pairs.ravel(), starts))
    solver = Matching.from_check_matrix(incidence, weights=weights)
    return solver.decode_to_edges_array(np.ones(n_points, np.uint8))
