"""What the user chooses to minimise drives the fit."""

from dataclasses import dataclass, field

import numpy as np
import optax
import pytest
from scipy.linalg import expm
from sklearn.exceptions import ConvergenceWarning

import estimators as est
from isa import ISA, datasets
from isa._data._batches import Batch
from isa._engine._mixing._demixing import Demixing
from isa._stages._repair import Repair
from isa._stages._score import Scorer
from isa.metrics import amari_index

DATA = datasets.letters("AB", 600)


def error(model, data=DATA):
    return amari_index(model.components_ @ data.mixing, model.subspace_dims_, data.subspace_dims)


@pytest.mark.parametrize(
    ("options", "objective"),
    [
        ({"estimator": "knn"}, est.KNN()),
        ({"estimator": "rego"}, est.REGO()),
        ({"estimator": "gmm"}, est.GMM()),
        ({"adaptive": False}, est.KNN()),
    ],
)
def test_a_name_minimises_just_what_it_names(options, objective):
    model = ISA(2, **options).fit(DATA.X)
    assert model.objective_ == objective
    assert model.shares_[type(objective).__name__].tolist() == [1, 1]
    assert error(model) < 0.03
    if objective != est.GMM():
        assert not np.allclose(model.components_, ISA(2, estimator="gmm").fit(DATA.X).components_)


def test_a_subclass_of_knn_keeps_its_own_methods_and_finds_the_sizes():
    @dataclass(frozen=True)
    class Watched(est.KNN):
        calls: list = field(default_factory=list, compare=False)

        def refresh(self, state, y):
            self.calls.append(y.shape)
            return super().refresh(state, y)

    model = ISA(estimator=Watched()).fit(DATA.X)
    assert error(model) < 0.025
    assert (600, 2) in model.objective_.calls


@dataclass(frozen=True)
class Perverse(est.Objective):
    def value(self, state, y):
        return -est.KNN().value(state, y)

    def refresh(self, state, y):
        return est.KNN().refresh(state, y)


def test_the_chosen_estimator_decides_whether_a_repair_is_better():
    def repaired(objective):
        repair = Repair(Scorer(Batch(DATA.sources), objective), (2, 2))
        return repair(Demixing(np.eye(4)[[0, 2, 1, 3]], (2, 2)), np.random.default_rng(0))

    assert amari_index(repaired(est.KNN()).matrix, 2) < 0.1
    assert repaired(Perverse()) is None


NEAR = np.linalg.inv(DATA.mixing @ expm(np.random.default_rng(0).normal(0, 0.1, (4, 4))))


@pytest.mark.parametrize("optimizer", ["lbfgs", "adam", "sgd", optax.sgd(20.0)])
def test_each_optimiser_descends_from_a_poor_start_which_keeps_its_order(optimizer):
    model = ISA(2, init=NEAR, optimizer=optimizer).fit(DATA.X)
    assert error(model) < 0.02 < 0.08 < amari_index(NEAR @ DATA.mixing, 2)
    assert np.diag(model.components_ @ DATA.mixing).min() > 0.9


@pytest.mark.filterwarnings("ignore::isa.SeparationWarning")
def test_an_optimiser_that_never_moves_leaves_the_start_and_does_not_converge():
    with pytest.warns(ConvergenceWarning):
        model = ISA(2, init=NEAR, optimizer=optax.set_to_zero(), max_iter=130).fit(DATA.X)
    change = model.components_ @ np.linalg.inv(NEAR)
    assert abs(change[:2, 2:]).max() + abs(change[2:, :2]).max() < 1e-9


def test_a_start_is_grouped_if_the_sizes_are_unknown():
    data = datasets.letters("AB", 2000)
    model = ISA(init=np.linalg.inv(data.mixing)[[0, 2, 1, 3]]).fit(data.X)
    assert model.subspace_dims_ == (2, 2)
    assert error(model, data) < 0.02


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"init": np.eye(3)}, r"shape \(4, 4\), got \(3, 3\)"),
        ({"init": np.ones((4, 4))}, "init is singular"),
        ({"init": np.full((4, 4), np.nan)}, "init contains NaN"),
        ({"optimizer": "newton"}, "'lbfgs', 'adam', 'sgd'"),
        ({"optimizer": optax.adam}, r"such as optax.adam\(0.02\)"),
    ],
)
def test_a_bad_start_or_optimiser_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        ISA(2, **options).fit(DATA.X)


def test_the_default_is_a_blend_whose_shares_follow_the_blocks():
    rng = np.random.default_rng(0)
    t = rng.uniform(0, 60, 2000)
    spiral = rng.normal(np.c_[t * np.cos(t), t * np.sin(t)], 0.02)
    blend = est.Blend(est.KNN(), est.GMM())
    assert ISA(2).fit(DATA.X).objective_ == blend
    assert blend.init(datasets.mix([spiral]).sources).share > 0.5
    assert blend.init(datasets.mix([rng.standard_t(6, (2000, 2))]).sources).share == 0


def test_a_gaussian_source_does_not_switch_rego_off():
    rng = np.random.default_rng(0)
    data = datasets.mix([rng.normal(size=600), *np.split(DATA.sources, 2, axis=1)])
    model = ISA((2, 1, 2), estimator="rego", adaptive=True).fit(data.X)
    assert error(model, data) < 0.04
    assert model.shares_["REGO"][1] == 0
    assert model.shares_["REGO"][[0, 2]].min() > 0.3
    assert np.allclose(model.shares_["REGO"] + model.shares_["GMM"], 1)
    assert len(model.cut(2).shares_["REGO"]) == 2


@pytest.mark.filterwarnings("ignore::isa.SeparationWarning")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"estimator": est.KNN(twin=True)}, "twin=True"),
        ({"estimator": est.REGO(calibration="null")}, "calibration='null'"),
        ({"estimator": est.KNN(k=9), "adaptive": True, "subspace_dims": 1}, "k=9"),
        ({"estimator": Perverse(), "max_iter": 1, "backend": "jax"}, "backend='jax'"),
        ({"rate": 100}, "rate=100"),
    ],
)
def test_an_option_that_the_fit_would_ignore_warns(options, named):
    with pytest.warns(est.IgnoredOptionWarning, match=named):
        ISA(**{"subspace_dims": 2} | options).fit(DATA.X)


def test_an_objective_also_estimates_information():
    x, noise = np.random.default_rng(0).normal(size=(2, 2000))
    found = est.mutual_information(x, 0.8 * x + 0.6 * noise, estimator=est.GMM())
    assert found == pytest.approx(-np.log(0.6), abs=0.05)
