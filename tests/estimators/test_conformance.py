"""Every estimator, ours or a user's, keeps the contract of `Estimator`.

The user's is the one in the manual. Tolerances are about three standard deviations across seeds.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import estimators as est

PAGE = (Path(__file__).parents[2] / "docs/how-to/own-estimator.md").read_text("utf-8")
MANUAL = {}
exec(re.search(r"```python\n(.*?)\n\n\nz, a, b", PAGE, re.S)[1], MANUAL)
Kernel = MANUAL["Kernel"]

X, E, Z = np.random.default_rng(0).normal(size=(3, 800))
Y = 0.6 * X + 0.8 * E
INFORMATION = -np.log(0.8)


class GaussianEntropy(est.Estimator):
    """It returns one number."""

    def log_density(self, x, run):
        return -stats.multivariate_normal(cov=np.cov(x.T)).entropy()


@dataclass(frozen=True)
class BlockEntropies(est.Objective):
    """A Gaussian's entropy, with a constant that depends on the block's size."""

    def value(self, state, y):
        return np.linalg.slogdet(y.T @ y / len(y))[1] / 2 + 7


def each(*estimators):
    return pytest.mark.parametrize("estimator", estimators, ids=lambda e: type(e).__name__)


BY_ROW = est.KSG(twin=False), est.KNN(k=10), Kernel()
ESTIMATORS = *BY_ROW, est.REGO(), GaussianEntropy()


@each(*ESTIMATORS)
def test_entropy_matches_the_closed_form_in_any_units(estimator):
    truth = np.log(2 * np.pi * np.e * 0.8)
    for scale in (1, 1e-4, 1e6):
        found = est.entropy(scale * np.c_[X, Y], estimator=estimator)
        assert found == pytest.approx(truth + 2 * np.log(scale), abs=0.12)


@each(*ESTIMATORS, BlockEntropies())
def test_information_matches_the_closed_form_in_every_function(estimator):
    found = est.mutual_information(X, Y, estimator=estimator)
    assert type(found) is float
    assert found == pytest.approx(INFORMATION, abs=0.08)
    assert est.total_correlation(np.c_[X, Y], estimator=estimator) == pytest.approx(found)
    matrix = est.pairwise_information(np.c_[X, Y, Z], estimator=estimator, n_jobs=1)
    assert matrix[0, 1] == pytest.approx(found)
    assert np.abs(matrix[2]).max() < 0.08


@each(*ESTIMATORS, BlockEntropies())
def test_the_seed_decides_the_result_and_the_data_are_left_alone(estimator):
    table = np.c_[X, Y].round(1)
    first = est.total_correlation(table, estimator=estimator)
    assert est.total_correlation(table, estimator=estimator, n_jobs=2) == first
    np.testing.assert_array_equal(table, np.c_[X, Y].round(1))
    with pytest.raises(ValueError, match="n_samples=1"):
        est.total_correlation(table[:1], estimator=estimator)


@each(*ESTIMATORS, BlockEntropies())
def test_it_drives_a_test_and_an_interval(estimator):
    x, y, z, options = X[:200], Y[:200], Z[:200], {"estimator": estimator, "n_jobs": 1}
    assert est.independence_test(x, y, n_permutations=19, **options).pvalue == 0.05
    assert est.independence_test(x, z, n_permutations=19, **options).pvalue > 0.05
    interval = est.confidence_interval(est.mutual_information, x, y, n_splits=8, **options)
    assert interval.low < INFORMATION < interval.high < 1


@each(*BY_ROW, GaussianEntropy(), BlockEntropies())
def test_a_test_allows_for_a_condition(estimator):
    def pvalue(a, b):
        x, y, z = (v[:200] for v in (Z + a, Z + b, Z))
        return est.independence_test(x, y, z, estimator=estimator, n_permutations=19).pvalue

    assert pvalue(X, Y) == 0.05 < pvalue(X, E)


@each(*BY_ROW, GaussianEntropy())
def test_conditional_information_matches_the_closed_form(estimator):
    found = est.mutual_information(X + Z / 2, Y + Z / 2, given=Z, estimator=estimator)
    assert found == pytest.approx(INFORMATION, abs=0.1)


@each(*BY_ROW)
def test_pointwise_values_reduce_to_the_estimate_at_any_order(estimator):
    values = est.pointwise.mutual_information(X, Y, alpha=0.7, estimator=estimator)
    found = est.mutual_information(X, Y, alpha=0.7, estimator=estimator)
    assert np.log(np.mean(np.exp(-0.3 * values))) / -0.3 == pytest.approx(found)
    assert found == pytest.approx(INFORMATION + np.log(1 - 0.3**2 * 0.36) / 0.6, abs=0.08)


@each(est.KNN(), Kernel())
def test_divergence_matches_the_closed_form_and_drives_a_test(estimator):
    assert est.divergence(X + 0.7, Z, estimator=estimator) == pytest.approx(0.245, abs=0.1)
    found = est.two_sample_test(X[:99] + 1, Z[:99], estimator=estimator, n_permutations=19)
    assert found.pvalue == 0.05


def test_the_default_information_is_poczos_and_schneiders_on_their_densities():
    plain = est.KNN(k=8, prepare=False)

    class Densities(est.Estimator):
        def log_density(self, x, run):
            return plain.log_density(x, run)

    ours, theirs = (
        est.mutual_information(X, Y, E**3 + Z, given=Z[::-1], alpha=0.6, estimator=estimator)
        for estimator in (plain, Densities())
    )
    assert theirs == pytest.approx(ours)


class WrongShape(est.Estimator):
    def log_density(self, x, run):
        return x


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: est.entropy(X, estimator=BlockEntropies()), r"BlockEntropies.*log_density\("),
        (lambda: est.divergence(X, Y, estimator=BlockEntropies()), r"method divergence\("),
        (lambda: est.mutual_information(X, Y, given=Z, estimator=BlockEntropies()), "information"),
        (lambda: est.two_sample_test(X, Y, estimator=GaussianEntropy()), r"method divergence\("),
        (lambda: est.mutual_information(X, Y, alpha=0.5, estimator=GaussianEntropy()), "alpha"),
        (lambda: est.pointwise.entropy(X, estimator=GaussianEntropy()), "no pointwise values"),
        (lambda: est.pointwise.entropy(X, estimator="rego"), "no pointwise values"),
        (lambda: est.entropy(X, estimator=WrongShape()), r"got shape \(800, 1\)"),
        (lambda: est.entropy(X, estimator=Kernel), "an instance"),
    ],
)
def test_what_is_missing_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    "options",
    [
        {"estimator": est.KNN(twin=True)},
        {"estimator": est.REGO("mst", k=5), "alpha": 0.7},
        {"estimator": est.KNN(alpha=0.7), "measure": "hellinger"},
        {"estimator": BlockEntropies(), "alpha": 0.7},
        {"estimator": "knn", "backend": "numba"},
        {"measure": "euclidean", "alpha": 1},
    ],
    ids=str,
)
def test_an_option_with_no_effect_warns(options):
    with pytest.warns(est.IgnoredOptionWarning):
        est.independence_test(X[:50], Y[:50], n_permutations=1, **options)


def test_an_objective_gives_information_in_nats():
    strong = 0.99 * X + np.sqrt(1 - 0.99**2) * E
    found = est.mutual_information(X, strong, estimator=est.GMM())
    assert found == pytest.approx(-np.log(1 - 0.99**2) / 2, abs=0.1)
