"""Intervals cover closed forms, and their errors match the estimates' real spread."""

import numpy as np
import pandas as pd
import pytest

import estimators as est

PLAIN = est.KSG(twin=False)


def correlated(seed, n=300):
    x, noise = np.random.default_rng(seed).normal(size=(2, n))
    return x, 0.8 * x + 0.6 * noise


def information(*variables, **options):
    defaults = {"estimator": PLAIN, "n_splits": 10, "n_jobs": 1}
    return est.confidence_interval(est.mutual_information, *variables, **defaults | options)


def test_intervals_cover_the_truth_and_know_the_spread():
    found = [information(*correlated(seed)) for seed in range(40)]
    assert sum(i.low < -np.log(0.6) < i.high for i in found) >= 35
    # The spread of 40 estimates is itself uncertain by 11%.
    spread = np.std([i.estimate for i in found], ddof=1)
    assert np.mean([i.standard_error for i in found]) == pytest.approx(spread, rel=0.3)


def test_the_error_of_a_mean_is_the_textbook_one():
    x = np.random.default_rng(0).normal(size=400)
    found = est.confidence_interval(lambda v, **_: v.values.mean(), x, n_splits=500, n_jobs=1)
    assert found.standard_error == pytest.approx(x.std() / 20, rel=0.1)


def test_an_estimate_that_is_still_rising_stretches_its_interval_upwards():
    x, noise = np.random.default_rng(0).random((2, 500))
    found = information(x, x + noise / 10)
    assert found.drift > found.standard_error
    assert found.estimate + 2 * found.standard_error < 0.05 + np.log(10) < found.high


def test_other_quantities_cover_their_closed_forms():
    rng = np.random.default_rng(1)
    z, a, b = rng.normal(size=(3, 400))
    for truth, quantity, variables, options in [
        (np.log(2 * np.pi * np.e) / 2, est.entropy, [a], {}),
        (0.5, est.divergence, [a + 1, b[:300]], {"estimator": "knn"}),
        (0.5, est.divergence, [z + a + 1, z + b], {"given": z, "estimator": "knn"}),
        (0, est.mutual_information, [z + a, z + b], {"given": z, "estimator": PLAIN}),
    ]:
        found = est.confidence_interval(quantity, *variables, level=0.99, n_splits=10, **options)
        assert found.low < truth < found.high < found.low + 1


def test_names_threads_and_level_act_as_expected():
    x, y = correlated(0)
    found = information(x, y)
    assert found.estimate == est.mutual_information(x, y, estimator=PLAIN)
    assert information("a", "b", data=pd.DataFrame({"a": x, "b": y}), n_jobs=3) == found
    assert found.low < information(x, y, level=0.5).low


def test_bad_calls_are_named():
    x, y = correlated(0)
    with pytest.raises(TypeError, match="Pass a quantity"):
        est.confidence_interval(x, y)
    with pytest.raises(ValueError, match="between 0 and 1"):
        information(x, y, level=95)
    with pytest.raises(ValueError, match="at least 30 rows"):
        information(x[:20], y[:20])
