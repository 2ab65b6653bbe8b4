"""Time the neighbour search and the range count beside SciPy's, on one thread each.

Usage: python benchmarks/neighbours.py [--spanning]. Times include building the tree. With
--spanning, time the spanning tree beside quitefastmst's instead. That package is AGPL, so the
project does not install it: use `OMP_NUM_THREADS=1 uv run --with quitefastmst`.
"""

import argparse
import time
from functools import partial

import numpy as np
from scipy.spatial import KDTree
from tables import table

from estimators._kernels.graphs import edges
from estimators._kernels.neighbours import count_within, nearest

POWERS = {"euclidean": 2, "max": np.inf}
SEARCHES = [
    (100_000, 1, 5, "euclidean"),
    *((50_000, d, 5, norm) for d in (2, 3, 4, 6) for norm in POWERS),
    (10_000, 2, 40, "euclidean"),
    (10_000, 5, 20, "euclidean"),
    (3_000, 30, 5, "euclidean"),
]
SPANNING_TREES = [
    (100, 2),
    (500, 2),
    (1_000, 2),
    (2_000, 3),
    (100_000, 2),
    (50_000, 4),
    (10_000, 8),
    (4_000, 30),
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


def milliseconds(time):
    return f"{1000 * time:.{2 if time < 0.01 else 0}f}"


def row(task, ours, theirs):
    ours, theirs = seconds(ours), seconds(theirs)
    return task, milliseconds(ours), milliseconds(theirs), f"{theirs / ours:.2f}"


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


def spanning_rows():
    from quitefastmst import mst_euclid

    rng = np.random.default_rng(0)
    for n, d in SPANNING_TREES:
        points = rng.normal(size=(n, d))
        clusters = points + 30 * rng.normal(size=(20, d))[rng.integers(20, size=n)]
        shapes = {"Gaussian": points, "20 clusters": clusters, "rounded": points.round()}
        for name, shape in shapes.items():
            ours = partial(edges, shape, "mst", k=1, power=1, n_jobs=1)
            yield row(f"{n} x {d}, {name}", ours, partial(mst_euclid, shape))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spanning", action="store_true")
    if parser.parse_args().spanning:
        table(["Points", "Ours, ms", "quitefastmst, ms", "Speed-up"], spanning_rows())
    else:
        table(["Task, on Gaussian points", "Ours, ms", "SciPy, ms", "Speed-up"], rows())
