"""The compiled searches agree with brute force, bit for bit."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree

from estimators._kernels.neighbours import count_within, nearest

DRAWS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape) ** 3,
    "grid": lambda rng, shape: rng.integers(0, 3, shape).astype(float),
    "rounded": lambda rng, shape: rng.normal(size=shape).round(1),
    "duplicates": lambda rng, shape: rng.normal(size=(3, shape[1]))[rng.integers(0, 3, shape[0])],
    "constant": lambda rng, shape: np.ones(shape),
    "far from zero": lambda rng, shape: 1e9 + 1e-5 * rng.normal(size=shape),
}
NORMS = ["euclidean", "max"]
seeded = settings(max_examples=300, derandomize=True, deadline=None, database=None)


@st.composite
def problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    sample = DRAWS[draw(st.sampled_from(list(DRAWS)))]
    n, d = draw(st.integers(2, 40) | st.integers(2, 400)), draw(st.sampled_from([1, 2, 3, 6, 20]))
    queries = sample(rng, (draw(st.integers(1, 50)), d)) if draw(st.booleans()) else None
    return rng, sample(rng, (n, d)), queries, draw(st.sampled_from(NORMS))


def all_distances(points, queries, norm):
    gaps = np.abs((points if queries is None else queries).T[:, :, None] - points.T[:, None])
    return gaps.max(0) if norm == "max" else np.sqrt(sum(gaps**2))


@seeded
@given(problems())
def test_nearest_matches_brute_force(problem):
    rng, points, queries, norm = problem
    n, k = len(points), int(len(points) ** rng.random())
    exclude = None if queries is None else rng.integers(-1, n, len(queries))
    distances, rows = nearest(points, k, queries=queries, exclude=exclude, norm=norm)
    table = all_distances(points, queries, norm)
    table[np.arange(n) == (np.arange(n) if exclude is None else exclude)[:, None]] = np.inf
    np.testing.assert_array_equal(distances, np.sort(table)[:, :k])
    np.testing.assert_array_equal(distances, np.take_along_axis(table, rows, 1))
    assert rows.dtype == np.int32
    assert np.diff(np.sort(rows)).all()


@seeded
@given(problems())
def test_counts_match_brute_force_at_and_beside_the_boundary(problem):
    rng, points, queries, norm = problem
    table = all_distances(points, queries, norm)
    radii = table[np.arange(len(table)), rng.integers(0, len(points), len(table))]
    radii = np.nextafter(radii, rng.choice([0, 1, 1, 2], len(radii)) * radii)
    radii[::7] = rng.choice([0, -1, 0.5, np.inf], len(radii[::7]))
    counts = count_within(points, radii, queries=queries, norm=norm)
    np.testing.assert_array_equal(counts, (table < radii[:, None]).sum(1))


@pytest.mark.parametrize("d", [1, 2, 3])
def test_threads_agree_with_scipy_and_with_one_thread(d):
    points = np.random.default_rng(d).normal(size=(25_000, d))
    distances, rows = nearest(points, 8, norm="max", n_jobs=3)
    np.testing.assert_array_equal(distances, KDTree(points).query(points, 9, p=np.inf)[0][:, 1:])
    np.testing.assert_array_equal(rows, nearest(points, 8, norm="max", n_jobs=1)[1])
    np.testing.assert_array_equal(count_within(points, distances[:, -1], n_jobs=3), 8)
    wide = count_within(points, np.full(len(points), 0.3), n_jobs=3)
    expected = KDTree(points).query_ball_point(points[:300], 0.3, p=np.inf, return_length=True)
    np.testing.assert_array_equal(wide[:300], expected)


def test_many_duplicates_do_not_make_the_search_quadratic():
    points = np.random.default_rng(0).integers(0, 2, (200_000, 3)).astype(float)
    assert not nearest(points, 3)[0].any()
    cell = points.astype(int) @ [4, 2, 1]
    np.testing.assert_array_equal(count_within(points, np.ones(len(cell))), np.bincount(cell)[cell])


@pytest.mark.parametrize("d", [1, 2, 3])
def test_layout_and_type_of_the_input_do_not_matter(d):
    points = np.random.default_rng(0).integers(0, 1000, (100, 2 * d))[::2, ::2]
    points.flags.writeable = False
    np.testing.assert_array_equal(nearest(points, 4)[0], nearest(points.astype(float), 4)[0])


@pytest.mark.parametrize("d", [1, 3])
def test_every_point_can_be_asked_for_but_no_more(d):
    points = np.arange(3.0 * d).reshape(3, d)
    assert nearest(points, 3, queries=points[:1])[1].tolist() == [[0, 1, 2]]
    assert nearest(points, 2, queries=points[:0])[1].shape == (0, 2)
    with pytest.raises(ValueError, match="needs 4 points, got 3"):
        nearest(points, 3)


def threaded_total(seed):
    return nearest(np.random.default_rng(seed).normal(size=(8000, 2)), 3, n_jobs=2)[0].sum()


def test_concurrent_callers_get_their_own_answers():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(threaded_total, range(8))) == list(map(threaded_total, range(8)))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_search_survives_a_fork():
    script = """
import os, numpy as np
from estimators._kernels.neighbours import nearest
points = np.random.default_rng(0).normal(size=(8000, 2))
before = nearest(points, 3, n_jobs=2)[1]
if os.fork() == 0:
    os._exit(int((nearest(points, 3, n_jobs=2)[1] != before).any()))
assert os.wait()[1] == 0
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


def test_kernels_run_when_no_cache_directory_is_writable():
    # With this as its only way to place a cache, Numba finds none.
    environment = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    script = """
import numpy as np
from estimators._kernels.neighbours import nearest
assert nearest(np.array([[0.0], [1.0], [3.0]]), 1)[0].ravel().tolist() == [1, 1, 2]
"""
    subprocess.run([sys.executable, "-c", script], check=True, env=environment, timeout=120)
