"""The estimators with no preparation, against exact values and against brute force."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import gamma
from sklearn.feature_selection import mutual_info_regression

import estimators as est

ROW = np.arange(1.0, 41)
Z = np.sin(ROW**2)
X = Z + np.sin(2 * ROW**2 + 1)
Y = Z + X / 2 + np.sin(3 * ROW**2 + 2)
KNN = est.KNN(k=3, prepare=False)
KSG = est.KSG(k=3, twin=False, prepare=False)


@pytest.mark.parametrize(
    ("function", "estimator", "given", "renyi", "shannon"),
    [
        (est.divergence, KNN, Z, np.log(0.75134812) / -0.3, 1.01687894),
        (est.mutual_information, KNN, Z, 0.51736736, 0.35132560),
        (est.mutual_information, KNN, None, 1.05573438, 1.02160988),
        (est.mutual_information, KSG, Z, 0.54978380, 0.58299940),
        (est.mutual_information, KSG, None, 0.98678894, 1.05835913),
    ],
)
def test_exact_values(function, estimator, given, renyi, shannon):
    found = [function(X, Y, given=given, alpha=a, estimator=estimator) for a in (0.7, 1, 1 + 1e-6)]
    assert found[:2] == pytest.approx([renyi, shannon], abs=3e-8)
    assert found[2] == pytest.approx(shannon, abs=1e-5)


@pytest.mark.parametrize(
    ("function", "given", "value"),
    [
        (est.mutual_information, None, 0.21594200),
        (est.divergence, Z, 0.48855716),
        (est.mutual_information, Z, 0.65844159),
    ],
)
def test_exact_euclidean_values(function, given, value):
    found = function(X, Y, given=given, measure="euclidean", estimator=KNN)
    assert found == pytest.approx(value, abs=1e-8)


def test_plain_kraskov_equals_scikit_learn():
    ours = est.mutual_information(X / X.std(), Y / Y.std(), estimator=KSG)
    assert ours == pytest.approx(mutual_info_regression(X[:, None], Y, random_state=0)[0])


def test_separate_samples_match_brute_force():
    rng = np.random.default_rng(0)
    p, q = rng.normal(size=(60, 3)), rng.normal(size=(45, 3))

    def ratio(columns):
        own = np.sort(cdist(p[:, columns], p[:, columns]))[:, 3]
        other = np.sort(cdist(p[:, columns], q[:, columns]))[:, 2]
        return 59 / 45 * (own / other) ** len(columns)

    b = gamma(3) ** 2 / (gamma(3.3) * gamma(2.7))
    expected = np.log(b**2 * np.mean((ratio([0, 1, 2]) / ratio([2])) ** 0.3)) / -0.3
    found = est.divergence(
        p[:, :2], q[:, :2], given=p[:, 2], given_y=q[:, 2], alpha=0.7, estimator=KNN
    )
    assert found == pytest.approx(expected)


def test_splitting_removes_the_bias_of_shared_neighbours():
    # With k=2 and four conditions the overlap bias is about 0.35; one estimate varies by 0.05.
    x, y, *z = np.random.default_rng(0).normal(size=(6, 2000))
    overlap, split = (
        est.mutual_information(
            x, y, given=np.transpose(z), alpha=0.5, estimator=est.KNN(2, split=s)
        )
        for s in (False, True)
    )
    assert overlap > 0.25
    assert abs(split) < 0.15
