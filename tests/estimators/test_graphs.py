"""The four graphs against brute force, and the estimates built on them against closed forms."""

import sys
from itertools import permutations

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from scipy.spatial.distance import cdist

import estimators as est
from estimators._kernels.graphs import GRAPHS, _spanning, edges

ORDERS = np.array(list(permutations(range(8))))


def length(points, graph, power=0.9):
    return np.sum(cdist(points, points)[tuple(edges(points, graph, k=3, power=power).T)] ** power)


@pytest.mark.parametrize("seed", range(5))
def test_small_graphs_against_brute_force(seed):
    points = np.random.default_rng(seed).random((8, 3))
    costs = cdist(points, points) ** 0.9
    assert length(points, "knn") == pytest.approx(np.sort(costs)[:, 1:4].sum())
    assert length(points, "mst") == pytest.approx(minimum_spanning_tree(costs).sum())
    best = costs[ORDERS[:, ::2], ORDERS[:, 1::2]].sum(axis=1).min()
    assert length(points, "matching") == pytest.approx(best)
    best = costs[ORDERS, np.roll(ORDERS, 1, axis=1)].sum(axis=1).min()
    assert length(points, "tsp") == pytest.approx(best, rel=0.03)


def cloud(shape, n, d, rng):
    points = rng.normal(size=(n, d))
    centres = rng.normal(size=(n // 25 + 2, d))
    return {
        "gaussian": points,
        "grid": (2 * points).round(),
        "copies": points[rng.integers(n // 20 + 1, size=n)],
        "far clusters": points + 1e4 * centres[rng.integers(len(centres), size=n)],
        "tied clusters": points.round() + (9 * centres).round()[rng.integers(len(centres), size=n)],
        "heavy tails": points * np.exp(5 * rng.normal(size=(n, 1))),
        "line": points[:, :1] * centres[0],
    }[shape]


@pytest.mark.parametrize(
    "shape", ["gaussian", "grid", "copies", "far clusters", "tied clusters", "heavy tails", "line"]
)
@pytest.mark.parametrize("d", [1, 2, 3, 7, 30])
def test_the_spanning_tree_has_the_lengths_of_scipys(shape, d, monkeypatch):
    # Small samples are quick to check, so let most of them take the way of large ones.
    monkeypatch.setattr(_spanning, "_FEW_POINTS", 12)
    rng = np.random.default_rng(d)
    for n in (2, 3, 12, 16, 17, *rng.integers(18, 400, size=3)):
        points = cloud(shape, n, d, rng)
        distances = cdist(points, points)
        pairs = tuple(edges(points, "mst", k=1, power=1).T)
        assert connected_components(coo_array((np.ones(n - 1), pairs), (n, n)), False)[0] == 1
        # SciPy takes a zero for no edge, and any increasing map of the lengths keeps the tree.
        ranks = np.unique(distances, return_inverse=True)[1].reshape(n, n) + 1
        expected = distances[minimum_spanning_tree(ranks).nonzero()]
        np.testing.assert_allclose(np.sort(distances[pairs]), np.sort(expected), rtol=1e-12)


@pytest.mark.parametrize("scale", [2.0**-600, 2.0**600])
def test_the_spanning_tree_does_not_depend_on_the_unit(scale):
    points = np.random.default_rng(0).normal(size=(900, 3))
    np.testing.assert_array_equal(*(edges(s * points, "mst", k=1, power=1) for s in (1, scale)))


@pytest.mark.parametrize("n", [2, 3, 4, 5, 9, 122, 301])
@pytest.mark.parametrize("decimals", [0, 8])
def test_matchings_and_tours_are_valid_on_far_clusters_and_ties(n, decimals):
    points = np.random.default_rng(n).normal(size=(n, 2)).round(decimals)
    points[: n // 2] += 100
    pairs = edges(points, "matching", k=1, power=0.6)
    assert len(np.unique(pairs)) == pairs.size == n // 2 * 2
    tour = edges(points, "tsp", k=1, power=0.6)
    assert np.all(np.bincount(tour.ravel()) == 2)
    assert connected_components(coo_array((np.ones(n), tuple(tour.T))), directed=False)[0] == 1


def test_a_missing_solver_is_named_with_the_way_out(monkeypatch):
    monkeypatch.setitem(sys.modules, "pymatching", None)
    with pytest.raises(ImportError, match="pip install pymatching"):
        edges(np.eye(4), "matching", k=1, power=1)


def test_a_long_tour_is_near_the_known_optimum():
    # The shortest tour of 1000 uniform points in the square is about 23.1 long.
    assert length(np.random.default_rng(0).random((1000, 2)), "tsp", power=1) < 1.1 * 23.1


@pytest.mark.parametrize("graph", GRAPHS)
def test_graph_entropy_of_a_gaussian(graph):
    x = np.random.default_rng(1).normal(size=(2000, 2)) * [1, 50]
    truth = np.log(100 * np.pi) + np.log(0.7) / -0.3
    found = est.entropy(x, alpha=0.7, estimator=est.REGO(graph))
    assert found == pytest.approx(truth, abs=0.1)


@pytest.mark.parametrize("graph", GRAPHS)
def test_rego_finds_the_total_correlation_and_ignores_an_outlier(graph):
    x = np.random.default_rng(2).multivariate_normal(np.zeros(3), 0.5 + 0.5 * np.eye(3), 1500)
    estimator = est.REGO(graph, alpha=0.7)
    clean = est.total_correlation(x, estimator=estimator)
    assert clean == pytest.approx(0.242, abs=0.1)
    x[0] = 1e6, -1e6, 1e6
    assert est.total_correlation(x, estimator=estimator) == pytest.approx(clean, abs=0.04)


def test_the_edge_correction_lies_between_the_other_calibrations():
    x = np.random.default_rng(3).multivariate_normal(np.zeros(10), 0.5 + 0.5 * np.eye(10), 1000)
    limit, edge, null = (
        est.total_correlation(x, alpha=0.7, estimator=est.REGO(calibration=name)) - 1.253
        for name in ("limit", "edge", "null")
    )
    assert limit < -0.5 < -0.2 < edge < 0.2 < 0.5 < null


@pytest.mark.parametrize("calibration", ["edge", "null"])
def test_calibrated_rego_is_zero_on_independent_ratings(calibration):
    x = np.random.default_rng(4).integers(5, size=(2000, 4))
    assert abs(est.total_correlation(x, estimator=est.REGO(calibration=calibration))) < 0.05


def test_rego_takes_vectors_at_alpha_one():
    a, b, c = np.random.default_rng(5).normal(size=(3, 3000))
    found = est.mutual_information(np.c_[a, a + c], 0.8 * a + 0.6 * b, estimator="rego")
    assert found == pytest.approx(0.511, abs=0.08)
