"""Bits, scales from 0 to 1, and conditional entropy."""

import numpy as np
import pytest
from scipy import stats

import estimators as est

X, E, Z = np.random.default_rng(0).normal(size=(3, 1500))
Y = 0.8 * X + 0.6 * E


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("entropy", [X]),
        ("mutual_information", [X, Y]),
        ("total_correlation", [np.c_[X, Y]]),
        ("divergence", [X + 0.5, E]),
    ],
)
def test_bits_are_nats_over_log_two(name, arguments):
    for function in (getattr(est, name), getattr(est.pointwise, name)):
        bits = function(*arguments, unit="bits")
        assert bits == pytest.approx(function(*arguments) / np.log(2))


def test_information_as_a_correlation_is_that_of_the_gaussian_behind_it():
    assert est.mutual_information(np.exp(X), -(Y**3), unit="correlation") == pytest.approx(
        0.8, abs=0.03
    )
    assert 0 <= est.mutual_information(X, Z, unit="correlation") < 0.25


def test_a_share_runs_from_nothing_to_all_of_a_label():
    quarter = 10 * np.digitize(X, stats.norm.ppf([0.25, 0.5, 0.75]))
    shares = [est.mutual_information(v, quarter, unit="share") for v in (Z, np.abs(X), X)]
    assert shares == pytest.approx([0, 0.5, 1], abs=0.03)
    assert 0 <= min(shares) < max(shares) <= 1


@pytest.mark.parametrize("estimator", [None, "knn"])
@pytest.mark.parametrize("alpha", [1, 0.8])
def test_conditional_entropy_is_that_of_the_noise(estimator, alpha):
    truth = np.log(2 * np.pi * 0.36) / 2 + (0.5 if alpha == 1 else np.log(alpha) / (alpha - 1) / 2)
    found = est.entropy(Y, given=X, alpha=alpha, estimator=estimator)
    assert found == pytest.approx(truth, abs=0.08)


def test_conditional_entropy_of_labels_is_counted_and_never_negative():
    assert est.entropy(X > 0, given=X > 0) == pytest.approx(0, abs=1e-9)
    assert 0 <= est.entropy(X > 0, given=X) < 0.02
    noisy = (X > 0) ^ (stats.norm.ppf(0.9) < E)
    assert est.entropy(noisy, given=X > 0) == pytest.approx(stats.entropy([0.1, 0.9]), abs=0.04)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: est.entropy(X, unit="share"), "Choose from nats, bits"),
        (lambda: est.mutual_information(X, Y, unit="share"), "one of them discrete"),
        (lambda: est.mutual_information(X, Y, unit="correlation", alpha=2), "Shannon"),
        (lambda: est.divergence(X, Y, measure="hellinger", unit="bits"), "no logarithm"),
        (lambda: est.pointwise.mutual_information(X, Y, unit="correlation"), "Rows have no"),
        (lambda: est.entropy(X, given=Y, alpha=0.7, estimator="rego"), "conditional entropy"),
    ],
)
def test_what_has_no_meaning_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
