"""The estimator alone drives the descent: these start from a perturbed rotation, with no ICA."""

from dataclasses import dataclass, field

import jax
import numpy as np
import pytest
from scipy.linalg import expm

import estimators as est
from isa import datasets
from isa._data._whiten import inverse_root, whiten
from isa._mixing._layout import Layout
from isa._optimise._descent import Settings, descend
from isa._optimise._step import chart
from isa.metrics import amari_index


def errors(settings, n=600, seed=0):
    """The Amari index before and after a descent."""
    data = datasets.letters("AB", n, seed)
    white = whiten(data.X, None)
    mixing = white.matrix @ data.mixing
    turn = 0.08 * np.kron([[0, 1], [-1, 0]], [[1, 2], [2, -1]])
    start = expm(turn) @ mixing.T @ inverse_root(mixing @ mixing.T)
    end = descend(white.rows, Layout(start, (2, 2)), settings, lambda steps: None).layout.matrix
    return amari_index(start @ mixing, 2), amari_index(end @ mixing, 2)


@pytest.mark.parametrize(
    "contrast",
    [est.KNN(), est.KNN(alpha=0.5), est.KNN(alpha=1.5), est.REGO(), est.REGO("mst", alpha=0.6)],
    ids=repr,
)
def test_the_plain_graph_estimate_separates(contrast):
    before, after = errors(Settings(contrast, adaptive=False))
    assert before > 0.15
    assert after < 0.04


@pytest.mark.parametrize("graph", ["matching", "tsp"])
def test_heuristic_graphs_separate_small_problems(graph):
    before, after = errors(Settings(est.REGO(graph), adaptive=False, max_iter=30), n=1000)
    assert after < before / 2


@pytest.mark.parametrize("contrast", [est.KNN(alpha=0.7), est.REGO()], ids=repr)
def test_the_adapted_estimate_separates(contrast):
    assert errors(Settings(contrast))[1] < 0.03


@pytest.mark.parametrize("adaptive", [False, True])
def test_a_descent_on_the_device_ends_where_one_on_the_host_does(adaptive):
    host, device = (
        errors(Settings(est.KNN(), adaptive=adaptive, on_device=flag), n=200)[1]
        for flag in (False, True)
    )
    assert device == pytest.approx(host, abs=1e-3)
    assert device < 0.08


def test_nothing_recompiles_between_steps_or_fits():
    @dataclass(frozen=True)
    class Counting:
        traces: list = field(compare=False)
        search = est.KNN().search

        def evaluate(self, y, blocks, graph):
            self.traces.append(y.shape)
            return est.KNN().evaluate(y, blocks, graph)

    traces = []
    for seed in (0, 1):
        assert errors(Settings(Counting(traces)), seed=seed)[1] < 0.04
    assert len(traces) == 1


@pytest.mark.parametrize("relaxed", [False, True])
def test_a_step_keeps_the_determinant_and_a_rotation_stays_one(relaxed):
    y, scores = np.random.default_rng(0).laplace(size=(2, 100, 4))
    with jax.enable_x64(True):
        moved = np.array(
            chart(np.eye(4), y, scores, ((0, 1), (2,), (3,)), relaxed).matrix(y[:4] / 9)
        )
    assert np.linalg.det(moved) == pytest.approx(1)
    assert np.allclose(moved @ moved.T, np.eye(4)) != relaxed
