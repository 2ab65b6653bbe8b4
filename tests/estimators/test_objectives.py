from dataclasses import dataclass

import jax
import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal, multivariate_t

import estimators as est
from estimators._kernels.graphs import edges
from estimators._kernels.mixture import best, fit_mixtures, monomials
from estimators._kernels.mixture._em import iterate, tiled
from estimators._kernels.mixture._fit import _split
from estimators._objectives._traced_mixture import em_step
from estimators._objectives._traced_tree import spanning_tree

BLOCKS = ((0, 1), (2, 3), (4,))


@pytest.fixture(scope="module")
def y():
    """A thin spiral, a smooth blob and a scalar."""
    rng = np.random.default_rng(0)
    t = rng.uniform(0, 80, 1500)
    spiral = rng.normal(np.c_[t * np.cos(t), t * np.sin(t)], 0.05)
    data = np.c_[spiral, rng.standard_t(6, (1500, 2)), rng.random(1500)]
    return (data - data.mean(axis=0)) / data.std(axis=0)


@pytest.mark.parametrize("graph", ["matching", "tsp"])
def test_heuristic_graphs_have_true_gradients(graph):
    if graph == "matching":
        pytest.importorskip("pymatching")
    est.check_contrast(est.REGO(graph, alpha=0.7))


@pytest.mark.parametrize("graph", [est.KNN(), est.REGO(alpha=0.7)], ids=repr)
@pytest.mark.parametrize("block", BLOCKS)
def test_a_refitted_blends_gradient_matches_finite_differences(y, graph, block):
    blend, y = graph.blended(), y[:, block]
    state = blend.init(y)
    for _ in range(3):
        state = blend.refit(state, y)
    state, step = blend.refresh(state, y), np.random.default_rng(1).normal(0, 1e-7, y.shape)
    ahead, behind = (blend.value_and_gradient(state, y + s)[0] for s in (step, -step))
    slope = np.sum(blend.value_and_gradient(state, y)[1] * step)
    assert slope == pytest.approx((ahead - behind) / 2, rel=1e-3)


@pytest.mark.parametrize(
    ("parts", "share", "error"),
    [((est.KNN(), est.KSG()), "gap", TypeError), ((est.KNN(), est.GMM()), 1.5, ValueError)],
)
def test_a_blend_refuses_what_it_cannot_weigh(parts, share, error):
    with pytest.raises(error, match=r"cannot be blended|from 0 to 1"):
        est.Blend(*parts, share=share)


def test_one_mixture_step_matches_scipy():
    rng = np.random.default_rng(0)
    groups = rng.normal([[[0, 0]], [[2, 1]]], [[[1, 2]], [[0.5, 1]]], (2, 3000, 2))
    points = np.vstack(groups)
    start = np.array([monomials(group).sum(axis=1) for group in groups])
    logs = [multivariate_normal(g.mean(0), np.cov(g.T, bias=True)).logpdf(points) for g in groups]
    logs = np.array(logs) - np.log(2)
    likelihood, sums = iterate(
        tiled(monomials(points)), tiled(np.ones((1, 6000))), start, 2, 1, 0.0
    )
    assert likelihood == pytest.approx(logsumexp(logs, axis=0).sum(), rel=1e-5)
    assert np.allclose(sums, np.exp(logs - logsumexp(logs, axis=0)) @ monomials(points).T, atol=0.1)


@pytest.mark.parametrize("dim", [1, 3])
def test_the_kernels_step_of_em_is_its_definition_in_jax(dim):
    rng = np.random.default_rng(dim)
    rows = monomials(rng.standard_t(5, (500, dim)))
    start = rng.dirichlet([0.2, 0.5, 0.02], 500).T @ rows.T
    likelihood, sums = iterate(tiled(rows), tiled(np.ones((1, 500))), start, dim, 1, 0.0)
    with jax.enable_x64(True):
        expected = jax.device_get(jax.jit(em_step, static_argnums=2)(start, rows, dim))
    np.testing.assert_allclose(sums, expected[0], atol=1e-2)
    assert likelihood == pytest.approx(expected[1], rel=1e-5)


@pytest.mark.parametrize("block", [(2, 3), (4,)])
def test_a_mixture_fitted_in_jax_is_as_good_as_the_hosts(y, block):
    y, mixture = y[:, block], est.GMM()
    state = mixture.init(jax.numpy.asarray(y))
    expected = mixture.score(mixture.init(y), y)
    assert float(mixture.score(state, y)) == pytest.approx(expected, abs=0.04)
    assert float(mixture.value(state, y)) == pytest.approx(expected, abs=0.06)


def test_the_kernels_spanning_tree_is_its_definition_in_jax():
    points = np.random.default_rng(0).normal(size=(200, 3))
    trees = np.asarray(spanning_tree(points)), edges(points, "mst", k=1, power=1)
    assert set(map(frozenset, trees[0].tolist())) == set(map(frozenset, trees[1].tolist()))


@pytest.mark.parametrize("dim", [2, 3, 5])
def test_rounding_errors_do_not_steer_a_mixture_of_white_rows(dim):
    rng = np.random.default_rng(dim)
    points = rng.exponential(size=(600, dim))
    white = np.linalg.qr(points - points.mean(axis=0))[0] * np.sqrt(len(points))
    entropies = [
        best(fit_mixtures(white * rng.normal(1, 1e-15, white.shape))).entropy for _ in range(5)
    ]
    assert np.ptp(entropies) < 1e-8


@pytest.mark.parametrize("dim", [1, 2, 4])
def test_a_gaussian_gets_its_closed_form_entropy_from_a_few_parts(dim):
    mixture = best(fit_mixtures(np.random.default_rng(dim).standard_normal((4000, dim))))
    assert len(mixture.sums) <= 2
    assert mixture.entropy == pytest.approx(dim / 2 * np.log(2 * np.pi * np.e), abs=0.06)


@dataclass(frozen=True)
class Faulty(est.Objective):
    fault: str

    def refresh(self, state, y):
        return np.flatnonzero(y[:, 0] > 0) if self.fault == "shapes" else ()

    def value(self, state, y):
        xp = np if self.fault == "trace" else y.__array_namespace__()
        if self.fault == "zero":
            return xp.mean(xp.floor(y))
        if self.fault == "repeated rows":
            return xp.mean(xp.sqrt(xp.sum((y[1:] - y[:-1]) ** 2, axis=1)))
        return -xp.mean(xp.square(y) ** 2)


@pytest.mark.parametrize("fault", ["shapes", "trace", "zero", "repeated rows", "Mixed blocks"])
def test_the_checker_names_each_fault(fault):
    with pytest.raises(ValueError, match=fault):
        est.check_contrast(Faulty(fault))


def test_the_checker_refuses_an_estimator_without_the_methods():
    with pytest.raises(TypeError, match="your own subclass"):
        est.check_contrast(est.KSG())


def test_a_wide_blocks_mixture_has_the_entropy_and_gradient_of_a_student_law():
    rng, d, degrees = np.random.default_rng(0), 40, 8
    law = multivariate_t(shape=np.eye(d) * (degrees - 2) / degrees, df=degrees, seed=rng)
    y = law.rvs(4000)
    state = est.GMM().init(y)
    value, gradient = est.GMM().value_and_gradient(state, y)
    assert value == pytest.approx(-law.logpdf(y).mean(), abs=0.03)
    with jax.enable_x64(True):
        traced = jax.grad(lambda z: est.GMM().value(est.GMM().init(jax.numpy.array(y)), z))(y)
    np.testing.assert_allclose(gradient, traced, atol=1e-10)


def test_splitting_a_scalars_components_keeps_their_mean_and_variance():
    mixture = fit_mixtures(np.random.default_rng(0).laplace(size=(2000, 1)))[2]
    split = _split(mixture, len(mixture.sums) + 2, apart=0.7, unequal=0.2)
    assert len(np.unique(split, axis=0)) == len(mixture.sums) + 2
    np.testing.assert_allclose(split.sum(axis=0), mixture.sums.sum(axis=0), rtol=1e-6)
