"""Time the neighbour search and the range count beside SciPy's, on one thread each.

Usage: python benchmarks/neighbours.py. Times include building the tree.
"""

import time
from functools import partial

import numpy as np
from scipy.spatial import KDTree
from tables import table

from estimators._core.neighbours import count_within, nearest

POWERS = {"euclidean": 2, "max": np.inf}
SEARCHES = [
    (100_000, 1, 5, "euclidean"),
    *((50_000, d, 5, norm) for d in (2, 3, 4, 6) for norm in POWERS),
    (10_000, 2, 40, "euclidean"),
    (10_000, 5, 20, "euclidean"),
    (3_000, 30, 5, "euclidean"),
]


def seconds(work):
    """The least processor time of three runs, which leaves out compilation."""
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def scipy_nearest(points, k, norm):
    return KDTree(points).query(points, k + 1, p=POWERS[norm])


def scipy_count(points, radii):
    return KDTree(points).query_ball_point(points, radii, p=np.inf, return_length=True)


def row(task, ours, theirs):
    ours, theirs = seconds(ours), seconds(theirs)
    return task, f"{1000 * ours:.0f}", f"{1000 * theirs:.0f}", f"{theirs / ours:.1f}"


def rows():
    rng = np.random.default_rng(0)
    for n, d, k, norm in SEARCHES:
        points = rng.normal(size=(n, d))
        yield row(
            f"{k} nearest, {n} x {d}, {norm}",
            partial(nearest, points, k, norm=norm, n_jobs=1),
            partial(scipy_nearest, points, k, norm),
        )
    for d in (1, 2, 4):
        # The radii that Kraskov's estimator would count within, from one more dimension.
        joint = rng.normal(size=(50_000, d + 1))
        points, radii = joint[:, :d], nearest(joint, 5, norm="max")[0][:, -1]
        yield row(
            f"count in a margin, 50000 x {d}, max",
            partial(count_within, points, radii, n_jobs=1),
            partial(scipy_count, points, radii),
        )


if __name__ == "__main__":
    table(["Task, on Gaussian points", "Ours, ms", "SciPy, ms", "Speed-up"], rows())
