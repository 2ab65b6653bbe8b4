"""The estimator alone drives the descent: these start from a perturbed rotation, with no ICA."""

from dataclasses import dataclass, field, replace

import jax
import numpy as np
import optax
import pytest
from scipy.linalg import expm
from scipy.signal import lfilter

import estimators as est
from isa import ISA, datasets
from isa._data._batches import Batches
from isa._data._rows import Rows
from isa._data._spans import Spans
from isa._engine._descent import Method, descend
from isa._engine._loss import Loss
from isa._engine._mixing._instantaneous import Instantaneous
from isa.metrics import amari_index

BLOCKS = ((0, 1), (2, 3))
START = expm(0.08 * np.kron([[0, 1], [-1, 0]], [[1, 2], [2, -1]]))


def as_batches(sources):
    rows = Rows(sources, Spans.of_lengths([len(sources)]), np.zeros(4), np.eye(4)[None])
    return Batches(rows, n_lags=None)


def descent(objective, sources=None, on_device=False, **settings):
    sources = datasets.letters("AB", 600).sources if sources is None else sources
    method = Method(Instantaneous(), objective, on_device=on_device, **settings)
    return descend(as_batches(sources), START, BLOCKS, method)


@pytest.mark.parametrize(
    "objective",
    [
        est.KNN(),
        est.KNN(alpha=0.5),
        est.REGO(),
        est.REGO("mst", alpha=0.6),
        est.GMM(),
        est.REGO().blended(),
    ],
    ids=repr,
)
def test_each_objective_separates_by_itself(objective):
    assert amari_index(START, 2) > 0.15
    assert amari_index(descent(objective).matrix, 2) < 0.04


@pytest.mark.slow
@pytest.mark.parametrize(("graph", "left"), [("matching", 0.8), ("tsp", 0.5)])
def test_heuristic_graphs_improve_a_start(graph, left):
    if graph == "matching":
        pytest.importorskip("pymatching")
    found = descent(est.REGO(graph), datasets.letters("AB", 1000).sources, max_iter=30)
    assert amari_index(found.matrix, 2) < left * amari_index(START, 2)


def test_rego_itself_resists_outliers_that_mislead_a_likelihood():
    """The outliers are left in, and lie along a direction that mixes the blocks."""

    @dataclass(frozen=True)
    class Moments(est.Objective):
        def value(self, state, y):
            xp = y.__array_namespace__()
            return xp.log(xp.mean(xp.sum(y**2, axis=1) ** 2)) / 2

    sources = datasets.letters("AB", 600).sources
    sources[::100] = np.random.default_rng(0).normal(0, 30, (6, 1)) * [1, 0, 0.5, 0]
    assert amari_index(descent(est.REGO(), sources).matrix, 2) < 0.05
    assert amari_index(descent(Moments(), sources).matrix, 2) > 0.1


def test_a_descent_on_the_device_ends_where_one_on_the_host_does():
    objective, sources = (
        est.Blend(est.KNN(), est.GMM(), share=0.5),
        datasets.letters("AB", 200).sources,
    )
    host, device = (descent(objective, sources, on_device=flag).matrix for flag in (False, True))
    assert np.allclose(host, device, atol=1e-3)
    assert amari_index(device, 2) < 0.08


def test_the_loss_in_the_kernels_is_its_definition_in_jax():
    """The sources have a past, and correlations that are penalised."""
    sources = lfilter([1], [1, -0.7], np.random.default_rng(0).laplace(size=(700, 4)), axis=0)
    batch = replace(as_batches(sources / sources.std(axis=0)), n_lags=2)[0]
    loss = Loss(est.Blend(est.KNN(), est.GMM(), share=0.5), BLOCKS)
    matrix = np.eye(4) + 0.3 * np.eye(4, k=2)
    with jax.enable_x64(True):
        found = loss.evaluate(loss.fit(matrix, batch, 0), matrix, batch)
        definition = jax.jit(jax.value_and_grad(loss.value, argnums=1))
        value, gradient = definition(found.state, matrix, batch)
        assert found.state.correlations.penalty(matrix)[0] > 0.01
        assert found.value == pytest.approx(float(value), abs=1e-5)
        np.testing.assert_allclose(found.gradient, gradient, atol=1e-4)


def test_optaxs_own_line_search_descends_over_several_batches(monkeypatch):
    monkeypatch.setattr("isa._data._batches._BATCH_ROWS", 640)
    sources = np.random.default_rng(0).standard_t(4, (1280, 4))

    @dataclass(frozen=True)
    class Smooth(est.Objective):
        def value(self, state, y):
            return 2.5 * y.__array_namespace__().log(2 + y**2).sum(axis=1).mean()

    ours, theirs = (
        descent(Smooth(), sources / 2**0.5, **o) for o in ({}, {"optimizer": optax.lbfgs()})
    )
    assert theirs.converged
    assert amari_index(theirs.matrix @ np.linalg.inv(ours.matrix), 2) < 0.015


def test_other_rows_and_channels_compile_nothing(caplog):
    sources = datasets.letters("AB", 600).sources
    descent(est.GMM(), sources)
    with jax.log_compiles():
        descent(est.GMM(), sources[:-37])
        ISA(2, estimator="gmm").fit(datasets.letters("ABC", 500).X)
        assert "Compiling" not in caplog.text
        jax.jit(lambda x: x + 1)(1)
        assert "Compiling" in caplog.text


def test_equal_blocks_share_one_compilation_between_steps_and_fits():
    @dataclass(frozen=True)
    class Counting(est.Objective):
        traces: list = field(compare=False)

        def refresh(self, state, y):
            return est.KNN().refresh(state, y)

        def value(self, state, y):
            self.traces.append(y.shape)
            return est.KNN().value(state, y)

    traces = []
    for seed in (0, 1):
        found = descent(Counting(traces), datasets.letters("AB", 600, seed).sources)
        assert amari_index(found.matrix, 2) < 0.04
    assert traces == [(600, 2)]


def test_the_history_is_one_function_along_the_path():
    sources = datasets.letters("AB", 600).sources
    found = descent(est.GMM(), sources)
    history = found.history(as_batches(sources))
    assert len(history) == len(found.path) > 5
    for step in (0, 3, -1):
        matrix = Instantaneous().normalise(found.path.by_step()[step % len(history)], BLOCKS)
        with jax.enable_x64(True):
            y = sources @ matrix.T @ found.state.whitening.T
            pairs = zip(found.state.terms, BLOCKS, strict=True)
            value = sum(float(est.GMM().value(term.objective, y[:, b])) for term, b in pairs)
        volume = np.linalg.slogdet(found.state.whitening @ matrix)[1]
        assert history[step] == pytest.approx(value - volume, abs=1e-5)
    assert history[-1] < history[3] < history[0]


def test_running_out_of_steps_in_the_last_round_is_no_convergence(monkeypatch):
    monkeypatch.setattr("isa._data._batches._BATCH_ROWS", 640)
    sources = datasets.letters("AB", 6400).sources
    whole = descent(est.GMM(), sources)
    n_steps = len(whole.path) - 1  # those that were kept, and so no more than were taken
    assert whole.converged
    assert not descent(est.GMM(), sources, max_iter=n_steps - 1).converged
