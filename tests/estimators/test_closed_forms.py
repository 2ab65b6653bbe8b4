"""Every quantity and measure against closed forms.

Tolerances are about three standard deviations across seeds, plus the estimator's known bias.
"""

import numpy as np
import pytest
from scipy import integrate, stats

import estimators as est

N = 4000
MEASURES = [
    ({}, lambda renyi: renyi(1)),
    ({"alpha": 0.7}, lambda renyi: renyi(0.7)),
    ({"alpha": 1.3}, lambda renyi: renyi(1.3)),
    ({"measure": "tsallis", "alpha": 0.7}, lambda renyi: np.expm1(-0.3 * renyi(0.7)) / -0.3),
    ({"measure": "bhattacharyya"}, lambda renyi: renyi(0.5) / 2),
    ({"measure": "hellinger"}, lambda renyi: 1 - np.exp(-renyi(0.5) / 2)),
]
P, Q = stats.norm(), stats.norm(1, 1.3)


def information(alpha, r=0.8):
    tilt = 0 if alpha == 1 else np.log(1 - (1 - alpha) ** 2 * r**2) / (2 * (alpha - 1))
    return -np.log(1 - r**2) / 2 - tilt


def divergence(alpha):
    if alpha == 1:
        return P.expect(lambda v: P.logpdf(v) - Q.logpdf(v))
    power = integrate.quad(lambda v: P.pdf(v) ** alpha * Q.pdf(v) ** (1 - alpha), -12, 12)[0]
    return np.log(power) / (alpha - 1)


def information_cases():
    a, b, z = np.random.default_rng(0).normal(size=(3, N))
    y = 0.8 * a + 0.6 * b
    return [{"x": a, "y": y}, {"x": a + z, "y": y - z, "given": z}]


def divergence_cases():
    a, b, z, w = np.random.default_rng(1).normal(size=(4, N))
    y, w = 1 + 1.3 * b, 0.3 + 1.3 * w
    return [
        {"x": a, "y": y[:3000]},
        {"x": a + 2 * z, "y": y + 2 * z, "given": z},
        {"x": a + 2 * z, "y": (y + 2 * w)[:3000], "given": z, "given_y": w[:3000]},
    ]


@pytest.mark.parametrize(("options", "truth"), MEASURES)
@pytest.mark.parametrize(
    ("estimator", "tolerance"), [(None, 0.08), ("knn", 0.25), (est.KNN(split=True), 0.3)]
)
def test_information(options, truth, estimator, tolerance):
    for case in information_cases():
        found = est.mutual_information(**case, **options, estimator=estimator)
        assert found == pytest.approx(truth(information), rel=tolerance)


@pytest.mark.parametrize(("options", "truth"), MEASURES)
@pytest.mark.parametrize("estimator", [None, est.KNN(), est.KNN(split=True)])
def test_divergence(options, truth, estimator):
    for case in divergence_cases():
        found = est.divergence(**case, **options, estimator=estimator)
        assert found == pytest.approx(truth(divergence), rel=0.25 if estimator else 0.15)


def test_euclidean_information():
    truth = (1 + 1 / 0.6 - 4 / np.sqrt(4 - 0.64)) / (4 * np.pi)
    for case in information_cases():
        assert est.mutual_information(**case, measure="euclidean") == pytest.approx(truth, rel=0.2)


def test_euclidean_divergence():
    truth = integrate.quad(lambda v: (P.pdf(v) - Q.pdf(v)) ** 2, -12, 12)[0]
    for case in divergence_cases():
        assert est.divergence(**case, measure="euclidean") == pytest.approx(truth, rel=0.2)


def test_euclidean_measures_scale_with_the_units_of_the_variables_only():
    case = information_cases()[1]
    scaled = {"x": 1e4 * case["x"], "y": case["y"], "given": 1e-6 * case["given"]}
    plain = est.mutual_information(**case, measure="euclidean")
    assert 1e4 * est.mutual_information(**scaled, measure="euclidean") == pytest.approx(plain)


@pytest.mark.parametrize("alpha", [0.8, 1, 2])
@pytest.mark.parametrize("estimator", [None, est.KNN()])
def test_gaussian_entropy(alpha, estimator):
    mixing = np.array([[1e3, 0.01], [2e3, 0.03]])
    x = np.random.default_rng(2).normal(size=(N, 2)) @ mixing
    tilt = 1 if alpha == 1 else np.log(alpha) / (alpha - 1)
    truth = np.log(2 * np.pi * np.linalg.det(mixing)) + tilt
    assert est.entropy(x, alpha=alpha, estimator=estimator) == pytest.approx(truth, abs=0.08)


def test_tsallis_entropy_of_a_uniform():
    x = np.random.default_rng(3).uniform(0, 4, N)
    assert est.entropy(x, measure="tsallis", alpha=2) == pytest.approx(0.75, abs=0.01)


def test_default_entropy_does_not_spill_over_the_faces_of_a_cube():
    x = np.random.default_rng(4).random((2000, 6))
    assert abs(est.entropy(x)) < 0.15 < 0.5 < est.entropy(x, estimator="knn")


@pytest.mark.parametrize("estimator", [None, est.KNN()])
def test_several_variables(estimator):
    a, b, c, z = np.random.default_rng(5).normal(size=(4, N))
    found = [
        est.total_correlation(np.c_[a, a + b, a + c], estimator=estimator),
        est.mutual_information(a + z, a + b, a + c - z, given=z, estimator=estimator),
        est.mutual_information(a, np.c_[a + b, z], a + c, estimator=estimator),
    ]
    assert found == pytest.approx([np.log(2)] * 3, abs=0.1)


def test_one_column_has_no_total_correlation():
    assert est.total_correlation(np.arange(50.0)) == 0


def test_renyi_total_correlation_in_ten_dimensions():
    covariance = 0.5 + 0.5 * np.eye(10)
    x = np.random.default_rng(6).multivariate_normal(np.zeros(10), covariance, 2000)
    assert est.total_correlation(np.exp(x), alpha=0.7) == pytest.approx(1.253, abs=0.12)


def test_the_default_recovers_a_divergence_in_ten_dimensions():
    x, y = np.random.default_rng(7).normal(size=(2, 2000, 10))
    assert est.divergence(x + 0.6, y) == pytest.approx(1.8, abs=0.2)
    assert est.divergence(x + 0.6, y, estimator="knn") < 1.4


def test_a_divergence_of_scale_far_from_gaussian():
    x, y = np.random.default_rng(8).laplace(size=(2, 2000))
    assert est.divergence(3 * x, y) == pytest.approx(2 - np.log(3), abs=0.12)
