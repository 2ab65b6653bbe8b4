"""What the user chooses to minimise drives the fit, and contrasts for the release still do."""

from dataclasses import dataclass, field, replace

import jax
import numpy as np
import pytest
from scipy.spatial import KDTree

import estimators as est
from isa import ISA, datasets
from isa._data._batches import Batch
from isa._engine._loss import Criterion
from isa._engine._mixing._demixing import Demixing
from isa._stages._repair import Repair
from isa._stages._score import Scorer
from isa.metrics import amari_index

DATA = datasets.letters("AB", 600)


def error(model, data=DATA):
    return amari_index(model.components_ @ data.mixing, model.subspace_dims_, data.subspace_dims)


@dataclass(frozen=True)
class LocalSpread:
    """A plain contrast, with a graph."""

    def search(self, y, blocks):
        return tuple(KDTree(y[:, b]).query(y[:, b], 15)[1].astype(np.int32) for b in blocks)

    def evaluate(self, y, blocks, graph):
        xp = y.__array_namespace__()
        spreads = (
            xp.var(y[:, b][g], axis=1).sum(axis=1) for b, g in zip(blocks, graph, strict=True)
        )
        return sum(xp.mean(xp.log(spread + 1e-6)) for spread in spreads)


@dataclass(frozen=True)
class WithJointEntropy(LocalSpread):
    """It is free of scale, and fails unless it is shown all four columns in two blocks."""

    def evaluate(self, y, blocks, graph):
        assert blocks == ((0, 1), (2, 3))
        xp = y.__array_namespace__()
        return super().evaluate(y, blocks, graph) - xp.linalg.slogdet(y.T @ y)[1] / 2


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class AdaptingPytree(LocalSpread):
    weight: float = 0.0  # so nothing moves until it has adapted

    def adapt(self, y, blocks):
        return replace(self, weight=np.float64(1))

    def evaluate(self, y, blocks, graph):
        return self.weight * super().evaluate(y, blocks, graph)


@dataclass(frozen=True)
class Borrowing:
    robust = True
    search, evaluate, adapt = est.KNN().search, est.KNN().evaluate, est.KNN().adapt


@pytest.mark.parametrize(
    "contrast", [LocalSpread(), WithJointEntropy(), AdaptingPytree(), Borrowing()], ids=repr
)
def test_a_contrast_written_for_the_release_separates(contrast):
    model = ISA(2, estimator=contrast).fit(DATA.X)
    assert error(model) < 0.025
    assert model.history_[-1] < model.history_[0] - 1e-3


def test_a_subclass_of_knn_keeps_its_own_methods_and_finds_the_sizes():
    @dataclass(frozen=True)
    class Watched(est.KNN):
        calls: list = field(default_factory=list, compare=False)

        def search(self, y, blocks):
            self.calls.append(blocks)
            return super().search(y, blocks)

    model = ISA(estimator=Watched(), adaptive=False).fit(DATA.X)
    assert error(model) < 0.025
    assert ((0, 1), (2, 3)) in model.objective_.calls


@pytest.mark.parametrize("per_block", [True, False])
def test_the_chosen_estimator_decides_whether_a_repair_is_better(per_block):
    @dataclass(frozen=True)
    class Perverse(est.Objective):
        def value(self, state, y):
            return -est.KNN().value(state, y)

        def refresh(self, state, y):
            return est.KNN().refresh(state, y)

    class PerverseContrast(LocalSpread):
        def evaluate(self, y, blocks, graph):
            return -super().evaluate(y, blocks, graph)

    def repaired(estimator):
        repair = Repair(Scorer(Batch(DATA.sources), Criterion(estimator, per_block)), (2, 2))
        return repair(Demixing(np.eye(4)[[0, 2, 1, 3]], (2, 2)), np.random.default_rng(0))

    sound, perverse = (est.KNN(), Perverse()) if per_block else (LocalSpread(), PerverseContrast())
    assert amari_index(repaired(sound).matrix, 2) < 0.1
    assert repaired(perverse) is None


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
    model = ISA((2, 1, 2), estimator="rego").fit(data.X)
    assert error(model, data) < 0.04
    assert model.shares_["REGO"][1] == 0
    assert model.shares_["REGO"][[0, 2]].min() > 0.3
    assert np.allclose(model.shares_["REGO"] + model.shares_["GMM"], 1)
    assert len(model.cut(2).shares_["REGO"]) == 2


@pytest.mark.filterwarnings("ignore::isa.SeparationWarning")
@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"estimator": est.KNN(twin=True)}, "twin=True"),
        ({"estimator": est.REGO(calibration="null")}, "calibration='null'"),
        ({"estimator": est.KNN(k=9), "subspace_dims": 1}, "k=9"),
        ({"estimator": "gmm", "adaptive": False}, "adaptive=False"),
        ({"estimator": LocalSpread(), "backend": "jax"}, "backend='jax'"),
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
