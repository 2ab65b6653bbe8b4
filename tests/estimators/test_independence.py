"""The independence test holds its level, finds dependence, and refuses bad input."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

import estimators as est
from estimators._inference._permutation import PermutationTest, _tail_probability
from estimators._inference._surrogates import Blocks, Permutations, Shifts
from estimators._inference._windows import count_in_windows, find_window, quantise
from estimators._learned import Regression

QUICKLY = {"n_permutations": 99, "n_jobs": 1}


def normals(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def pvalue(*variables, **options):
    return est.independence_test(*variables, **QUICKLY | options).pvalue


def alarm(*variables, **options):
    return pvalue(*variables, stop_above=0.05, **options) <= 0.05


def autoregression(seed, n=600, memory=0.98):
    return signal.lfilter([1], [1, -memory], normals(2, n + 200, seed=seed))[:, 200:]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("effect", "condition"),
    [
        pytest.param(lambda z, e: z + 0.1 * e, lambda z: z, id="tight cause"),
        pytest.param(lambda z, e: np.sin(3 * z) + 0.1 * e, lambda z: z, id="curved cause"),
        pytest.param(lambda z, e: np.exp(z) * e, lambda z: z, id="shared scale"),
        pytest.param(lambda z, e: np.maximum(z + e / 2, 0), lambda z: z, id="half zeros"),
        pytest.param(lambda z, e: np.rint(np.rint(z) + e), np.rint, id="rating scales"),
        pytest.param(
            lambda z, e: np.rint(3 * z) % 3 + e,
            lambda z: [f"level {v}" for v in np.rint(3 * z).astype(int)],
            id="labels",
        ),
        pytest.param(
            lambda z, e: z + 0.3 * e, lambda z: np.c_[z - z[::-1], z[::-1]], id="two causes"
        ),
        pytest.param(lambda z, e: e, lambda z: None, id="no condition"),
    ],
)
def test_false_alarms_are_near_the_level(effect, condition, holds_its_level):
    def draw(seed):
        z, a, b = normals(3, 150, seed=seed)
        return effect(z, a), effect(z, b), condition(z)

    holds_its_level(lambda seed: alarm(*draw(seed)))


@pytest.mark.parametrize(
    "link",
    [
        pytest.param(lambda z, a, b: z + 0.3 * a + b, id="linear"),
        pytest.param(lambda z, a, b: z + 0.4 * a**2 + b, id="parabola"),
        pytest.param(lambda z, a, b: z + 2 * np.sin(10 * a) + b, id="oscillation"),
        pytest.param(lambda z, a, b: z + np.exp(a / 2) * b, id="scale"),
        pytest.param(lambda z, a, b: 0.4 * np.sign(z) * a + b, id="slope changes sign"),
        pytest.param(lambda z, a, b: np.array(list("ptq"))[np.digitize(a + b, [-1, 1])], id="text"),
        pytest.param(lambda z, a, b: np.c_[z + b, a + b, z > 0], id="mixed vector"),
    ],
)
def test_conditional_dependence_is_found(link):
    z, a, b = normals(3, 400)
    assert pvalue(a, link(z, a, b), z) == 0.01


def test_a_condition_can_create_dependence():
    a, b = normals(2, 200) > 0
    assert pvalue(a, b, a ^ b) == 0.01 < 0.05 < pvalue(a, b)


def test_the_check_of_a_level_rejects_a_true_rate_of_ten_percent(holds_its_level):
    uniform = np.random.default_rng(0).random(1000)
    holds_its_level(lambda seed: uniform[seed] <= 0.05)
    with pytest.raises(AssertionError):
        holds_its_level(lambda seed: uniform[seed] <= 0.1)


def test_null_pvalues_are_uniform():
    found = [pvalue(*normals(2, 40, seed=seed)) for seed in range(150)]
    assert stats.kstest(found, "uniform").pvalue > 0.01


@pytest.mark.parametrize(
    "options",
    [
        {"alpha": 0.7},
        {"measure": "tsallis", "alpha": 1.5},
        {"measure": "bhattacharyya"},
        {"measure": "hellinger"},
        {"measure": "euclidean"},
        {"estimator": est.KNN(k=10), "alpha": 0.8},
        {"estimator": est.KSG(twin=False)},
    ],
    ids=str,
)
def test_every_measure_reports_its_estimate_and_the_least_pvalue(options):
    z, a, b = normals(3, 300)
    x, y = z + a, z + 2 * a + b
    result = est.independence_test(x, y, given=z, n_permutations=19, **options)
    default = None if options.get("measure") == "euclidean" else est.KSG(learn=False)
    expected = est.mutual_information(x, y, given=z, **{"estimator": default} | options)
    assert result == est.PermutationResult(expected, 1 / 20, 19)


def test_autocorrelated_rows_warn_unless_surrogates_are_named():
    x, y = autoregression(0)
    with pytest.warns(est.AutocorrelationWarning, match="surrogates='block'"):
        assert pvalue(x, y) == pvalue(x, y, surrogates="permute") == 0.01
    assert pvalue(x, normals(len(x), seed=5)) > 0.05


@pytest.mark.parametrize("size", [2, 5])
def test_only_memory_within_the_classes_of_a_sorted_table_warns(size):
    rng, family = np.random.default_rng(0), np.repeat(np.arange(150), size)
    x, y = rng.normal(rng.normal(size=150)[family], 0.3, (2, len(family)))
    given = family.astype(str)
    assert pvalue(x, y, given=given) == pvalue(x, y, given=given, surrogates="permute")
    x, y = autoregression(0)
    with pytest.warns(est.AutocorrelationWarning):
        pvalue(x, y, given=(np.arange(len(x)) // (10 * size)).astype(str))


@pytest.mark.parametrize("surrogates", ["block", "shift"])
@pytest.mark.slow
def test_time_series_surrogates_hold_the_level(surrogates, holds_its_level):
    holds_its_level(lambda seed: alarm(*autoregression(seed, 300, 0.8), surrogates=surrogates))


@pytest.mark.parametrize("surrogates", ["block", "shift"])
def test_time_series_surrogates_keep_power_and_pass_what_permuting_fails(surrogates):
    assert pvalue(*autoregression(0), surrogates=surrogates) > 0.01
    x, y = autoregression(1)
    assert pvalue(x, x + y / 3, surrogates=surrogates) <= 0.03


def test_reorderings_keep_their_structure():
    rng = np.random.default_rng(0)
    strata = rng.integers(0, 7, 50)
    within, blocks, shifts = (
        s.draw(30, rng) for s in (Permutations(strata), Blocks(50, 10), Shifts(50))
    )
    for orders in (within, blocks, shifts):
        assert (np.sort(orders) == np.arange(50)).all()
        assert len(np.unique(orders, axis=0)) > 15
    assert (strata[within] == strata).all()
    assert (np.diff(blocks.reshape(30, 5, 10)) == 1).all()
    assert (np.diff(shifts) % 50 == 1).all()


def test_every_order_within_a_stratum_is_equally_likely():
    orders = Permutations(np.array([4, 1, 4, 1, 4])).draw(6000, np.random.default_rng(0))
    counts = np.unique(orders, axis=0, return_counts=True)[1]
    assert len(counts) == 12
    assert stats.chisquare(counts).pvalue > 0.01


@pytest.mark.parametrize("dim", [1, 2])
def test_shared_counts_match_counting_each_reordering_afresh(dim):
    rng = np.random.default_rng(0)
    x, y, z = rng.normal(size=(3, 60, dim))
    x = quantise(x)
    window = find_window(x, y, z, (0.3, 0.4, 0.5), rng.permutation(60), 1)
    orders = Permutations(np.zeros(60)).draw(11, rng)
    ((joint, given),) = count_in_windows(x, orders, [window])
    for b, order in enumerate(orders):
        for i, row in enumerate(window.centres):
            in_z = np.abs(z - z[row]).max(axis=1).argsort()[1:31]
            in_y = in_z[np.abs(y[in_z] - y[row]).max(axis=1).argsort()[:12]]
            in_x = np.abs(x[order] - x[order[row]]).max(axis=1) <= window.radii[order[row]]
            assert (joint[i, b], given[i, b]) == (in_x[in_y].sum(), in_x[in_z].sum())


def test_early_stopping_never_changes_the_decision():
    used = []
    for seed in range(12):
        a, b = normals(2, 100, seed=seed)
        full, early = (
            est.independence_test(a, b + a / 6, n_permutations=399, stop_above=level)
            for level in (None, 0.05)
        )
        assert early == full if full.pvalue <= 0.05 else early.pvalue > 0.05
        used.append(early.n_permutations)
    assert min(used) < 100 < max(used) == 399


def test_early_stopped_pvalues_are_valid_at_every_level():
    def first_row_after_shuffling(seed):
        rng = np.random.default_rng(seed)
        values, test = rng.random(500), PermutationTest(63, 0.1, "numba", False, rng, 1)
        return test.run(lambda orders: values[orders[:, 0]], Shifts(500), 500)[0]

    found = np.array([first_row_after_shuffling(seed) for seed in range(1000)])
    for level in (3 / 64, 0.2, 0.5):  # attainable, so the rates are exact to 3 standard errors
        assert np.mean(found <= level) == pytest.approx(level, abs=0.1 * level**0.5)


def test_units_threads_names_and_the_device_do_not_change_the_result():
    z, a, b = normals(3, 120)
    frame = pd.DataFrame({"x": z + a, "y": z**2 + a / 6 + b, "z": z})
    expected = pvalue(frame.x, frame.y, z, n_permutations=127)
    assert 0.02 < expected < 1
    assert pvalue(1e6 * frame.x + 5, 1e-6 * frame.y, 3 * z, n_permutations=127) == expected
    assert pvalue("x", ["y"], "z", data=frame, n_permutations=127, n_jobs=3) == expected
    assert pvalue(frame.x, frame.y, z, n_permutations=127, backend="jax") == expected


def test_one_outlier_neither_hides_nor_fakes_a_dependence():
    z, a, b = normals(3, 300)
    a[0] = b[0] = z[1] = 1e9
    assert pvalue(z + a, z + b, z) > 0.05
    assert pvalue(z + a, z + b + a / 2, z) == 0.01


def test_a_variable_that_cannot_vary_is_independent():
    z, a = normals(2, 100)
    assert pvalue(np.ones(100), a) == pvalue(2 * z, z + a, z) == 1
    assert pvalue(a, a + z, np.ones(100)) == 0.01


def test_a_dozen_rows_are_not_interpolated_away():
    z, a, b = normals(3, 12)
    assert pvalue(a, a + b / 10, z) <= 0.05


def test_a_condition_that_isolates_every_row_warns():
    a, b = normals(2, 400)
    with pytest.warns(est.EstimationWarning, match="Leave out identifiers"):
        assert pvalue(a, a + b, [f"row {i}" for i in range(400)]) == 1


def test_long_samples_are_tested_whole():
    a, b = normals(2, 30_000)
    assert pvalue(a, b + 0.03 * a, n_permutations=19) == 0.05


def test_progress_goes_to_stderr_on_request(capsys):
    pvalue(*normals(2, 50))
    assert capsys.readouterr() == ("", "")
    pvalue(*normals(2, 50), verbose=True)
    assert "Permuting" in capsys.readouterr().err


@pytest.mark.slow
def test_a_test_does_not_import_jax():
    script = """
import sys, numpy, estimators
estimators.independence_test(*numpy.random.default_rng(0).normal(size=(2, 50)))
assert "jax" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_permutations": 0}, "n_permutations must be an integer"),
        ({"stop_above": 5}, "between 0 and 1"),
        ({"surrogates": "phase"}, "Choose from"),
        ({"block_length": 5}, "needs surrogates='block'"),
        ({"surrogates": "block", "block_length": 40}, "from 1 to 25"),
        ({"backend": "gpu"}, "Choose from"),
        ({"given": np.zeros(49)}, "same number of rows"),
        ({"given": np.r_[np.nan, np.zeros(49)]}, "missing='drop'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        est.independence_test(*normals(2, 50), **options)


def test_the_statistic_under_a_condition_of_labels_is_the_estimate():
    rng = np.random.default_rng(0)
    label = rng.integers(12, size=600)
    x, y = 3 * rng.normal(size=12)[label] + normals(2, 600)
    statistic = est.independence_test(x, y, label, n_permutations=1).statistic
    assert statistic == est.mutual_information(x, y, given=label)
    assert abs(statistic) < 0.04


def test_an_extrapolated_pvalue_passes_the_floor_and_changes_no_other():
    a, b = normals(2, 200)
    strong = est.independence_test(a, a + b, extrapolate=True, estimate=False)
    assert strong.pvalue < 1e-5
    assert strong.n_permutations < 200
    assert np.isnan(strong.statistic)
    assert pvalue(a, b, extrapolate=True) == pvalue(a, b)


@pytest.mark.parametrize(
    "law", [stats.norm(), stats.gumbel_r(), stats.expon()], ids=lambda law: law.dist.name
)
def test_extrapolated_pvalues_are_not_too_small(law):
    nulls = law.rvs((2000, 64), random_state=0)
    observed = law.isf(np.random.default_rng(1).uniform(0, 0.01, 2000))  # the most extreme 1%
    found = np.array(list(map(_tail_probability, observed, nulls)))
    assert 0.01 * np.mean(found <= 1e-4) < 2e-4


def test_a_long_regression_in_pieces_equals_the_one_held_whole(monkeypatch):
    rng = np.random.default_rng(0)
    z = np.c_[rng.normal(size=(2500, 2)), rng.integers(4, size=2500)]
    target = np.sin(z[:, 0] * z[:, 1]) + z[:, 2] ** 2 + rng.normal(size=2500)

    def fit():
        return Regression(z, np.random.default_rng(0), np.array([False, False, True])).fit(target)

    whole = fit()
    monkeypatch.setattr("estimators._core.regression._HELD", 1000)
    np.testing.assert_allclose(fit().trend, whole.trend, atol=1e-5)
    assert whole.error < 1.2
