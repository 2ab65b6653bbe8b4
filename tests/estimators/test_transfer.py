"""Transfer entropy against closed forms and embeddings made by hand, and its test's level."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import estimators as est

X, E, Z = np.random.default_rng(0).normal(size=(3, 1500))
Y = lfilter([1], [1, -0.6], np.roll(X, 2) + E)  # the innovations have a correlation of 0.707
PLAIN = {"estimator": est.KSG(twin=False)}
QUICKLY = {"n_permutations": 99, "n_jobs": 1, "estimate": False}


def slow_series(seed, memory=0.98, n=400):
    noise = np.random.default_rng(seed).normal(size=(2, n + 300))
    return lfilter([1], [1, -memory], noise)[:, 300:]


@pytest.mark.parametrize("alpha", [1, 0.6])
def test_transfer_matches_the_closed_form_in_one_direction_only(alpha):
    truth = np.log(2) / 2 - (alpha != 1 and np.log(1 - (1 - alpha) ** 2 / 2) / (2 * (alpha - 1)))
    assert est.transfer_entropy(X, Y, lag=2, alpha=alpha) == pytest.approx(truth, abs=0.06)
    assert abs(est.transfer_entropy(Y, X, lag=2, alpha=alpha)) < 0.04


def test_histories_delays_and_conditions_are_the_rows_that_they_name():
    found = est.transfer_entropy(
        X, Y, 2, 2, Z, source_history=2, delay=3, given_lags=[0, 4], **PLAIN
    )
    t = np.arange(5, len(X))
    past = np.c_[Y[t - 1], Y[t - 4], Z[t], Z[t - 4]]
    assert found == est.mutual_information(np.c_[X[t - 2], X[t - 5]], Y[t], given=past, **PLAIN)
    assert est.transfer_entropy(X, Y, lag=0, history=0) == est.mutual_information(X, Y)


def test_a_mediator_explains_a_transfer_away():
    middle = np.roll(X, 1) + Z / 2
    end = np.roll(middle, 1) + E
    assert est.transfer_entropy(X, end, lag=2) > 0.2
    assert abs(est.transfer_entropy(X, end, lag=2, given=middle)) < 0.04


def test_a_copied_symbol_transfers_one_bit():
    source = np.where(X > 0, "on", "off")
    assert est.transfer_entropy(source, np.roll(source, 1), unit="bits") == pytest.approx(
        1, abs=0.01
    )


def test_no_lag_reaches_across_a_trial_or_a_gap():
    trial, source = np.arange(len(X)) % 3, X.copy()  # the trials' rows are interleaved
    source[100] = np.nan
    target = np.roll(X, 3) + E
    local = est.pointwise.transfer_entropy(source, target, trials=trial, missing="drop")
    assert np.flatnonzero(np.isnan(local)).tolist() == [0, 1, 2, 100, 103]
    total = est.transfer_entropy(source, target, trials=trial, missing="drop")
    assert np.nanmean(local) == pytest.approx(total)
    assert total == pytest.approx(np.log(2) / 2, abs=0.06)


def test_the_profile_peaks_at_the_delay_and_is_labelled():
    table = pd.DataFrame({"rain": X, "flow": Y})
    profile = est.transfer_profile("rain", "flow", range(1, 5), data=table, **PLAIN)
    assert profile.idxmax() == 2
    assert profile[3] == est.transfer_entropy(X, Y, lag=3, **PLAIN)
    assert isinstance(est.transfer_profile(X, Y, [2], **PLAIN), np.ndarray)


def test_the_test_finds_a_transfer_from_a_white_source_and_from_a_slow_one():
    found = est.transfer_test(X[:300], Y[:300], lag=2, n_permutations=99)
    assert found.pvalue == 0.01
    assert found.statistic == est.transfer_entropy(X[:300], Y[:300], lag=2)
    x, y = slow_series(0)
    assert est.transfer_test(x, y + lfilter([0, 0.15], [1, -0.98], x), **QUICKLY).pvalue <= 0.03


@pytest.mark.slow
def test_the_test_holds_its_level_on_slow_series(holds_its_level):
    options = QUICKLY | {"n_permutations": 19}
    holds_its_level(lambda s: est.transfer_test(*slow_series(s, n=200), **options).pvalue <= 0.05)


STEPS = np.arange(480)
SHARED_COURSES = {
    "trend": STEPS / 120,
    "step": 2.0 * (STEPS > 200),
    "season": np.sin(STEPS / 2.1),
    "sawtooth": STEPS % 24 / 8 + STEPS / 200,
}


@pytest.mark.parametrize("course", SHARED_COURSES.values(), ids=SHARED_COURSES)
def test_a_shared_trend_or_season_is_no_transfer_and_hides_none(course):
    x, y = course + 0.6 * X[:480], course + 0.6 * E[:480]
    assert est.transfer_test(x, y, surrogates="permute", **QUICKLY).pvalue == 0.01
    assert est.transfer_test(x, y, **QUICKLY).pvalue > 0.05
    assert est.transfer_test(x, y + 0.2 * np.roll(X[:480], 1), **QUICKLY).pvalue == 0.01


@pytest.mark.slow
def test_seasonal_counts_and_a_reversed_link_raise_few_alarms():
    def pvalues(seed):
        counts = np.random.default_rng(seed).poisson(
            np.exp(STEPS / 300 + np.sin(STEPS / 5)), (2, 480)
        )
        x, y = slow_series(seed)
        cases = counts, (x + lfilter([0, 0.1], [1, -0.98], y), y)
        return [est.transfer_test(*series, **QUICKLY).pvalue for series in cases]

    # More than 12 alarms in 100 have a chance of 0.2% at a true rate of 5%.
    assert np.sum(np.array([pvalues(seed) for seed in range(100)]) <= 0.05, axis=0).max() <= 12


def test_swapping_trials_does_not_take_a_shared_response_for_transfer():
    trial, response = np.arange(600) // 30, np.tile(np.random.default_rng(1).normal(size=30), 20)
    x, y = response + X[:600], np.roll(response, 1) + E[:600]
    assert est.transfer_test(x, y, trials=trial, surrogates="permute", **QUICKLY).pvalue == 0.01
    options = QUICKLY | {"trials": trial, "surrogates": "trials"}
    assert est.transfer_test(x, y, **options).pvalue > 0.05
    assert est.transfer_test(x, y + np.roll(X[:600], 1), **options).pvalue == 0.01


@pytest.mark.slow
def test_swapping_trials_holds_its_level_when_the_past_predicts_the_response(holds_its_level):
    response = np.tile(2 * np.sin(np.arange(20) / 2), 10)
    options = QUICKLY | {"trials": np.arange(200) // 20, "surrogates": "trials"}

    def alarm(seed):
        x, y = np.random.default_rng(seed).normal(response, size=(2, 200))
        return est.transfer_test(x, y, **options | {"n_permutations": 19}).pvalue <= 0.05

    holds_its_level(alarm)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: est.transfer_entropy(X, Y, lag=-1), "lag must be an integer of at least 0"),
        (lambda: est.transfer_entropy(X, Y, lag=1495), "Only 5 rows"),
        (lambda: est.transfer_entropy(X, Y[1:]), "source has 1500, target has 1499"),
        (lambda: est.transfer_entropy(X, Y, given_lags=2), "pass that as given"),
        (lambda: est.transfer_entropy(X, Y, given=Z, given_lags=[]), "given_lags"),
        (lambda: est.transfer_entropy(np.r_[X[1:], np.nan], Y), "source, row 1499"),
        (lambda: est.transfer_profile(X, Y, 5), "must list the lags"),
        (lambda: est.transfer_test(X, Y, surrogates="trials"), "at least 4 trials"),
        (lambda: est.confidence_interval(est.transfer_entropy, X, Y), "time series"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("order", [np.arange(200)[::-1], np.random.default_rng(0).permutation(200)])
def test_an_index_of_times_orders_the_rows(order):
    x, noise = np.random.default_rng(0).normal(size=(2, 200))
    table = pd.DataFrame({"x": x, "y": np.roll(x, 1) + noise}, pd.date_range("2024", periods=200))
    expected, mixed = est.transfer_entropy(x, table.y.to_numpy()), table.iloc[order]
    assert est.transfer_entropy(mixed.x, mixed.y) == expected
    assert est.transfer_entropy("x", "y", data=mixed) == expected


@pytest.mark.parametrize("name", ["history", "source_history", "lag"])
def test_a_past_far_longer_than_the_series_is_refused_at_once(name):
    with pytest.raises(ValueError, match="Only 0 rows have the 1000000000 earlier rows"):
        est.transfer_entropy(*np.eye(2, 50), **{name: 10**9})
