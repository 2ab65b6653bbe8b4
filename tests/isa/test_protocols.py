"""One conformance suite for each protocol: mixing models, objectives and optimisers."""

from dataclasses import dataclass

import jax
import numpy as np
import optax
import pytest
from scipy.linalg import expm
from scipy.optimize import rosen, rosen_der

import estimators as est
from isa import datasets
from isa._data._batches import Batch
from isa._engine._lbfgs import lbfgs
from isa._engine._mixing._demixing import block_whitening
from isa._engine._mixing._instantaneous import Instantaneous, Rotation
from isa._models._joint._sets import Sets, Solution


@pytest.fixture(autouse=True)
def double_precision():
    with jax.enable_x64(True):
        yield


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
    return sets.model(solution.labels), sets.matrix(solution), sets.rows.sample(), blocks


@pytest.fixture(params=[Instantaneous(), Rotation(), "joint", "complex"], ids=repr)
def mixing(request):
    """A model, with a normalised matrix, white rows and blocks."""
    if isinstance(request.param, str):
        return joint_case(n_parts=2 if request.param == "complex" else 1)
    return instantaneous_case(request.param)


def preconditioner_of(model, matrix, rows, blocks):
    sources = rows @ (block_whitening(matrix, blocks) @ matrix).T
    return model.precondition(matrix, blocks, Batch(sources), np.tanh(sources))


def test_whitened_blocks_are_white_and_normalising_twice_changes_nothing(mixing):
    model, matrix, rows, blocks = mixing
    covariance = np.cov(block_whitening(matrix, blocks) @ matrix @ rows.T, bias=True)
    for block in blocks:
        assert np.allclose(covariance[np.ix_(block, block)], np.eye(len(block)))
    assert np.allclose(model.normalise(matrix, blocks), matrix)


def test_a_step_starts_at_the_matrix_and_nearly_keeps_the_determinant(mixing):
    model, matrix, _, blocks = mixing
    preconditioner = preconditioner_of(*mixing)
    change = preconditioner.change(np.random.default_rng(1).normal(0, 0.02, matrix.shape))
    moved, whitening = np.asarray(model.retract(matrix, change)), block_whitening(matrix, blocks)
    assert np.allclose(model.retract(matrix, 0 * change), matrix)
    assert np.linalg.slogdet(moved)[1] == pytest.approx(np.linalg.slogdet(matrix)[1], abs=1e-3)
    leaks = whitening @ (moved - matrix) @ np.linalg.inv(whitening @ matrix)
    assert float(preconditioner.size(change)) == pytest.approx(abs(leaks).max(), rel=0.3)


def test_steps_span_as_many_directions_as_are_free_with_any_padding(mixing):
    model, matrix, _, blocks = mixing
    preconditioner, d = preconditioner_of(*mixing), len(matrix)
    steps = np.random.default_rng(2).normal(size=(2 * model.n_free(blocks), 16, 16))
    changes = np.array(jax.vmap(preconditioner.padded(16).change)(steps))
    assert np.linalg.matrix_rank(changes.reshape(len(steps), -1)) == model.n_free(blocks)
    assert np.allclose(changes[0], np.pad(preconditioner.change(steps[0, :d, :d]), (0, 16 - d)))


def test_a_rotation_stays_one_after_any_step():
    model, matrix, *_ = case = instantaneous_case(Rotation())
    change = preconditioner_of(*case).change(np.random.default_rng(0).normal(size=(4, 4)))
    moved = model.retract(matrix, change)
    assert np.allclose(moved @ moved.T, np.eye(4))


def test_the_preconditioner_is_the_inverse_root_of_each_pairs_hessian():
    direct, crossed = Instantaneous()._inverse_root(np.array([[1.0, 5], [2, 1]]), 1.5)
    root = np.array([[direct[0, 1], crossed[0, 1]], [crossed[1, 0], direct[1, 0]]])
    assert np.allclose(root @ [[5, 1.5], [1.5, 2]] @ root, np.eye(2))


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


def test_lbfgs_minimises_rosenbrocks_valley():
    update, x = jax.jit(lbfgs().update), np.zeros(3)
    state = lbfgs().init(x)
    for _ in range(150):
        step, state = update(rosen_der(x), state, x, value=rosen(x))
        x = np.asarray(optax.apply_updates(x, step))
    assert np.allclose(x, 1, atol=1e-4)


def test_lbfgs_goes_back_from_a_value_that_is_not_finite():
    update, x = jax.jit(lbfgs().update), np.zeros(2)
    step, state = update(np.ones(2), lbfgs().init(x), x, value=1.0)
    back, after = update(np.ones(2), state, step, value=np.nan)
    assert (after.value, after.accepted) == (1, False)
    assert 0 < np.linalg.norm(step + back) < np.linalg.norm(step)


@pytest.mark.parametrize("model", [Instantaneous(), Rotation()], ids=repr)
def test_a_long_step_is_the_matrix_exponential(model):
    turn = np.random.default_rng(0).uniform(-0.15, 0.15, (4, 4))
    np.testing.assert_allclose(
        model.retract(np.eye(4), turn - turn.T), expm(turn - turn.T), atol=1e-5
    )
