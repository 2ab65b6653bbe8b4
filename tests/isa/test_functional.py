"""The optimiser as pure functions, and as the engine of `ISA`."""

import re
from dataclasses import dataclass
from functools import partial

import jax
import numpy as np
import optax
import pytest
from scipy.linalg import expm, polar
from scipy.spatial import KDTree

import estimators as est
from isa import ISA, datasets, functional
from isa.metrics import amari_index

DIMS = (2, 2)
DATA = datasets.letters("AB", 400)
WHITE, WHITENING = functional.whiten(DATA.X)
ADAM = optax.adam(0.02)


def perturbed(seed):
    turn = np.random.default_rng(seed).normal(0, 0.1, (4, 4))
    return expm(turn - turn.T) @ polar(WHITENING @ DATA.mixing)[0].T


def error(rotation):
    return amari_index(np.asarray(rotation, float) @ WHITENING @ DATA.mixing, DIMS)


def test_whitening_drops_a_copied_column_and_gives_the_identity_as_covariance():
    X = np.c_[DATA.X, DATA.X[:, 0]] * [1, 1e6, 1, 1e-3, 1] + 100
    white, whitening = functional.whiten(X)
    assert np.allclose(white.T @ white / len(X), np.eye(4))
    assert np.allclose(white, (X - X.mean(axis=0)) @ whitening.T)


def test_the_start_is_a_rotation_with_its_blocks_in_the_order_of_the_sizes():
    sources = datasets.letters("AB", 1000).sources
    data = datasets.mix([np.random.default_rng(0).random(1000), *np.split(sources, 2, axis=1)])
    white, whitening = functional.whiten(data.X)
    start = functional.start(white, (2, 1, 2))
    assert np.allclose(start @ start.T, np.eye(5))
    assert amari_index(start @ whitening @ data.mixing, (2, 1, 2), data.subspace_dims) < 0.08


@pytest.mark.parametrize(
    ("objective", "optimizer"),
    [
        (est.KNN(alpha=0.7), ADAM),
        (est.REGO(alpha=0.7), "lbfgs"),
        pytest.param(est.REGO("mst", alpha=0.7), "sgd", marks=pytest.mark.slow),
        pytest.param(est.KNN().blended(), optax.lbfgs(), marks=pytest.mark.slow),
    ],
    ids=["knn", "rego", "mst", "blend"],
)
def test_a_fit_under_jit_and_vmap_separates_with_no_call_to_the_host(objective, optimizer):
    fit = partial(functional.fit, WHITE, DIMS, objective=objective, optimizer=optimizer)
    starts = np.array([perturbed(0), perturbed(1)])
    traced = jax.jit(jax.vmap(fit)).trace(starts)
    found = traced.lower().compile()(starts)
    assert "callback" not in str(traced.jaxpr)
    assert max(map(error, found.rotation)) < 0.06 < 0.08 < min(map(error, starts))
    assert np.allclose(found.rotation @ found.rotation.mT, np.eye(4), atol=1e-4)
    assert (found.history[:, -1] < found.history[:, 0]).all()


@pytest.mark.filterwarnings("ignore")  # Five steps neither converge nor separate.
def test_isa_takes_the_very_steps_that_the_pure_function_does():
    options = {"optimizer": ADAM, "orthogonal": True, "max_iter": 5}
    model = ISA(DIMS, estimator="knn", init=perturbed(0) @ WHITENING, **options).fit(DATA.X)
    with jax.enable_x64(True):
        step = partial(functional.step, dims=DIMS, objective=est.KNN(), optimizer=ADAM)
        state = functional.init(WHITE, DIMS, perturbed(0), objective=est.KNN(), optimizer=ADAM)
        step = jax.jit(step)
        for _ in range(5):
            state, _ = step(state, WHITE)
    rotation = np.asarray(state.rotation)
    assert abs(rotation - perturbed(0)).max() > 0.01
    assert np.allclose(model.components_ @ np.linalg.inv(WHITENING), rotation, atol=1e-4)


@dataclass(frozen=True)
class OnTheHost(est.Objective):
    def refresh(self, state, y):
        return KDTree(y).query(y, 15)[1][:, 1:].astype(np.int32)

    def value(self, state, y):
        return est.KNN().value(state, y)


def test_an_objective_on_the_host_works_outside_jit_and_is_named_inside():
    fit = partial(functional.fit, WHITE, DIMS, objective=OnTheHost(), optimizer="sgd", n_steps=25)
    assert error(fit(perturbed(0)).rotation) < 0.05
    with pytest.raises(TypeError, match=r"cannot trace OnTheHost"):
        jax.jit(fit)(perturbed(0))


def test_a_fit_lowered_for_cuda_neither_sorts_the_rows_nor_calls_the_host():
    fit = partial(functional.fit, dims=DIMS, objective=est.KNN(), optimizer=ADAM)
    traced = jax.jit(fit).trace(WHITE, start=perturbed(0))
    program = traced.lower(lowering_platforms=("cuda",)).as_text()
    # XLA has a fast kernel only for single precision and k up to 16.
    selections = re.findall(r"top_k.*k = (\d+).*?: \(?tensor<[\dx]+(f\d+)>", program)
    assert set(selections) == {("16", "f32"), ("4", "f32")}
    assert "stablehlo.sort" not in program
    assert "callback" not in program


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"dims": (2, 3)}, "sums to 5, but white has 4 columns"),
        ({"start": np.eye(3)}, r"shape \(4, 4\), got shape \(3, 3\)"),
        ({"white": WHITE.T}, "more rows than columns"),
        ({"white": 10 * WHITE}, "not white"),
        ({"objective": "knn"}, "cannot be minimised"),
        ({"n_steps": 0}, "n_steps"),
    ],
)
def test_a_bad_argument_is_named(changes, message):
    arguments = {"white": WHITE, "dims": DIMS, "start": np.eye(4), "objective": est.KNN()}
    with pytest.raises((ValueError, TypeError), match=message):
        functional.fit(**arguments | changes)


def test_the_start_refuses_rows_that_are_not_white():
    with pytest.raises(ValueError, match=r"functional\.whiten"):
        functional.start(10 * WHITE, DIMS)


def test_isa_takes_a_line_search_on_the_mixture_of_a_vector():
    model = ISA(DIMS, optimizer=optax.lbfgs(), init=perturbed(0) @ WHITENING).fit(DATA.X)
    assert amari_index(model.components_ @ DATA.mixing, DIMS) < 0.05


def test_an_optimiser_that_climbs_is_named():
    with pytest.raises(ValueError, match="must point downhill"):
        ISA(DIMS, optimizer=optax.scale_by_adam()).fit(DATA.X)
