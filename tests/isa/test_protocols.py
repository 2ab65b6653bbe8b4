"""One conformance suite for each protocol: mixing models, objectives and optimisers."""

from dataclasses import dataclass

import jax
import numpy as np
import pytest
from scipy.optimize import rosen, rosen_der

import estimators as est
from isa import datasets
from isa._data._batches import Batch
from isa._engine._lbfgs import LBFGS
from isa._engine._mixing._instantaneous import Instantaneous, Rotation
from isa._models._joint._sets import Sets, Solution


@pytest.fixture(autouse=True)
def double_precision():
    with jax.enable_x64(True):
        yield


def like(params, rng, size=1.0):
    return jax.tree.map(lambda leaf: rng.normal(0, size, leaf.shape), params)


def instantaneous_case(model):
    rng = np.random.default_rng(0)
    rows = rng.laplace(size=(400, 4))
    white = np.linalg.qr(rows - rows.mean(axis=0))[0] * 20
    blocks = ((0, 1), (2,), (3,))
    return model, model.normalise(np.eye(4) + rng.normal(0, 0.1, (4, 4)), blocks), white, blocks


def joint_case(n_parts):
    """Two data sets, with three and two components, of which the first two are linked."""
    rng = np.random.default_rng(0)
    parts = [1, 1j][:n_parts]
    sources = rng.laplace(size=(400, 3, n_parts)) @ parts
    noisy = sources[:, :2] + rng.laplace(0, 3, (400, 2, n_parts)) @ parts
    sets = Sets.of([z - z.mean(axis=0) for z in (sources, noisy)], rng)
    solution = Solution.scalar(
        [np.eye(d) + rng.normal(0, 0.1, (d, d, n_parts)) @ parts for d in (3, 2)]
    )
    blocks = sets.demixing(solution).blocks
    return sets.model(solution.labels), sets.params(solution), sets.rows.sample(), blocks


@pytest.fixture(params=[Instantaneous(), Rotation(), "joint", "complex"], ids=repr)
def mixing(request):
    """A model, with normalised parameters, white rows and blocks."""
    if isinstance(request.param, str):
        return joint_case(n_parts=2 if request.param == "complex" else 1)
    return instantaneous_case(request.param)


def chart_of(model, params, rows, blocks):
    sources = np.asarray(model.demix(params, rows)[0])
    return model.precondition(params, blocks, Batch(sources), np.tanh(sources))


def test_mixing_undoes_demixing(mixing):
    model, params, rows, _ = mixing
    assert np.allclose(model.mix(params, np.asarray(model.demix(params, rows)[0])), rows)


def test_the_log_determinant_is_the_change_in_the_volume_of_white_rows(mixing):
    model, params, rows, _ = mixing
    sources, log_det = model.demix(params, rows)
    volume = np.linalg.slogdet(np.cov(sources.T, bias=True))[1] / 2
    assert float(log_det) == pytest.approx(volume, abs=1e-9)


def test_normalised_blocks_are_white(mixing):
    model, params, rows, blocks = mixing
    covariance = np.cov(model.demix(params, rows)[0].T, bias=True)
    for block in blocks:
        assert np.allclose(covariance[np.ix_(block, block)], np.eye(len(block)))


def test_a_step_starts_at_the_origin_and_nearly_keeps_the_determinant(mixing):
    model, params, rows, _ = mixing
    chart, retract = chart_of(*mixing), jax.jit(model.retract)
    step = like(params, np.random.default_rng(1), 0.02)
    before, stayed, moved = (
        model.demix(p, rows)
        for p in (params, retract(chart, jax.tree.map(np.zeros_like, step)), retract(chart, step))
    )
    assert np.allclose(stayed[0], before[0])
    assert float(moved[1]) == pytest.approx(float(before[1]), abs=1e-3)
    leaks = np.linalg.lstsq(before[0], moved[0] - before[0])[0]
    assert float(model.step_size(chart, step)) == pytest.approx(abs(leaks).max(), rel=0.3)


def test_steps_span_as_many_directions_as_are_free(mixing):
    model, params, rows, blocks = mixing
    chart, rng = chart_of(*mixing), np.random.default_rng(2)
    move = jax.jit(lambda step: model.demix(model.retract(chart, step), rows[:20])[0].ravel())
    steps = [like(params, rng, 1e-7) for _ in range(2 * model.n_free(blocks))]
    changes = np.array([move(step) for step in steps]) - move(like(params, rng, 0))
    assert np.linalg.matrix_rank(changes, tol=1e-10) == model.n_free(blocks)


def test_a_rotation_stays_one_up_to_the_fourth_order_of_a_step():
    model, params, *_ = case = instantaneous_case(Rotation())
    moved = model.retract(chart_of(*case), like(params, np.random.default_rng(0), 0.02))
    assert np.allclose(moved @ moved.T, np.eye(4), atol=abs(moved - params).max() ** 4)


@dataclass(frozen=True)
class Ring(est.Objective):
    """A user's objective, with nothing but a value."""

    def value(self, state, y):
        xp = y.__array_namespace__()
        return xp.log(xp.var(xp.sum(y**2, axis=1)))


BUILT_IN = [
    est.GMM(),
    est.GMM(alpha=0.5),
    est.KNN(),
    est.KNN(k=2, alpha=2),
    est.REGO(alpha=1),
    est.REGO("mst", alpha=0.7),
    est.Blend(est.KNN(), est.GMM(), share=0.5),
    est.REGO().blended(),
]


@pytest.mark.parametrize("objective", [*BUILT_IN, Ring()], ids=repr)
def test_an_objective_has_a_true_gradient_and_prefers_separate_sources(objective):
    est.check_contrast(objective)


@pytest.mark.parametrize("objective", BUILT_IN, ids=repr)
@pytest.mark.parametrize("dim", [1, 2])
def test_a_score_is_an_entropy_in_nats(objective, dim):
    rng = np.random.default_rng(dim)
    cube, normal = rng.uniform(-(3**0.5), 3**0.5, (3000, dim)), rng.normal(size=(3000, dim))
    for y, truth in ((cube, np.log(12) / 2), (normal, np.log(2 * np.pi * np.e) / 2)):
        score = objective.score(objective.init(y), y)
        assert score / dim == pytest.approx(truth, abs=0.07)  # the two truths are 0.18 apart


@pytest.mark.parametrize("objective", [est.GMM(), est.GMM(alpha=0.5), BUILT_IN[-2]], ids=repr)
@pytest.mark.parametrize("dim", [1, 3])
def test_a_gradient_in_closed_form_is_the_one_that_jax_finds(objective, dim):
    y = np.random.default_rng(dim).standard_t(3, (700, dim)) / 2
    state = objective.refresh(objective.init(y[:600]), y)
    value, gradient = objective.value_and_gradient(state, y)
    expected = est.Objective.value_and_gradient(objective, state, y)
    assert value == pytest.approx(float(expected[0]), abs=1e-5)
    assert np.allclose(len(y) * gradient, len(y) * expected[1], atol=1e-3)


@pytest.mark.parametrize("objective", BUILT_IN, ids=repr)
def test_a_state_keeps_its_shapes_through_refits_ties_and_outliers(objective):
    y = datasets.letters("S", 500).sources
    state, shapes = objective.init(y), []
    for rows in (y, y.round(1), np.vstack([y[1:], [40, -90]])):
        state = objective.refresh(objective.refit(state, rows), rows)
        shapes.append([np.shape(leaf) for leaf in jax.tree.leaves(state)])
        assert np.isfinite(objective.value(state, rows))
    assert shapes[0] == shapes[1] == shapes[2]


@pytest.mark.parametrize("optimiser", [LBFGS()], ids=repr)
def test_an_optimiser_minimises_rosenbrocks_valley_over_a_pytree(optimiser):
    def size(move):
        return np.abs(move["a"]).max()

    state, values = optimiser.init({"a": np.zeros(2), "b": np.zeros(1)}), []
    while state.promise > 1e-14:
        x = np.r_[state.trial["a"], state.trial["b"]]
        gradient = dict(zip("ab", np.split(rosen_der(x), [2]), strict=True))
        state = optimiser.step(state, rosen(x), gradient, size)
        values.append(float(state.value))
        assert len(values) < 500
    assert np.allclose(np.r_[state.point["a"], state.point["b"]], 1, atol=1e-4)
    assert values[0] == rosen(np.zeros(3))


@pytest.mark.parametrize("optimiser", [LBFGS()], ids=repr)
def test_an_optimiser_never_accepts_a_value_that_is_not_finite(optimiser):
    state = optimiser.step(optimiser.init(np.zeros(2)), 1.0, np.ones(2), np.linalg.norm)
    after = optimiser.step(state, np.nan, np.ones(2), np.linalg.norm)
    assert (after.value, after.n_accepted) == (1, 1)
    assert 0 < np.linalg.norm(after.trial) < np.linalg.norm(state.trial)
