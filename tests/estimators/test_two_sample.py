"""The two-sample tests tell laws apart, and only laws that differ."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import estimators as est


def plain(rng, shift):
    return {"x": rng.normal(size=(80, 2)), "y": rng.normal(shift, 1, (120, 2))}


def paired(rng, shift):
    z, a, b = rng.normal(size=(3, 100))
    return {"x": 3 * z + a, "y": 3 * z + b + shift, "given": z}


def separate(rng, shift):
    """The samples differ greatly, but only through their conditions unless shifted."""
    z, w = rng.normal(0, 1, 120), rng.normal(1, 1, 100)
    return {"x": rng.normal(z**2), "y": rng.normal(w**2 + shift), "given": z, "given_y": w}


def run(design, seed, shift, **options):
    arguments = design(np.random.default_rng(seed), shift)
    return est.two_sample_test(**arguments, **{"n_permutations": 39, "n_jobs": 1} | options)


@pytest.mark.parametrize("design", [plain, paired, separate])
@pytest.mark.slow
def test_equal_laws_raise_few_alarms(design, holds_its_level):
    cheap = {"measure": "euclidean"}
    holds_its_level(lambda seed: run(design, seed, 0, **cheap).pvalue <= 0.05)


@pytest.mark.parametrize("design", [plain, paired, separate])
@pytest.mark.parametrize("options", [{}, {"measure": "hellinger", "estimator": est.KNN(k=10)}])
@pytest.mark.filterwarnings("ignore::estimators.EstimationWarning")
def test_a_shift_is_found_and_its_divergence_reported(design, options):
    expected = est.divergence(**design(np.random.default_rng(0), 2), **options)
    assert run(design, 0, 2, **options) == est.PermutationResult(expected, 1 / 40, 39)


def test_a_difference_in_dependence_alone_is_found():
    a, b, c, d = np.random.default_rng(0).normal(size=(4, 300))
    parity = np.c_[c, np.abs(d) * np.sign(c)]
    assert est.two_sample_test(np.c_[a, b], parity, n_permutations=99).pvalue == 0.01


def test_categories_are_matched_by_name():
    x, y = list("ab" * 50), list("bc" * 50)
    with pytest.warns(est.CeilingWarning):  # y has no "a", so the divergence is infinite
        assert est.two_sample_test(x, y, n_permutations=99).pvalue == 0.01
    assert est.two_sample_test(x, x[::-1], n_permutations=99).pvalue > 0.2


def test_a_lone_second_condition_is_refused():
    x, y = np.random.default_rng(0).normal(size=(2, 50))
    with pytest.raises(ValueError, match="given_y"):
        est.two_sample_test(x, y, given_y=x)


def test_the_columns_that_differ_are_named_whatever_their_order_and_type():
    rng = np.random.default_rng(0)
    a, b = (pd.DataFrame(rng.normal(size=(n, 4)), columns=list("pqrs")) for n in (200, 150))
    a["kind"], b["kind"] = rng.choice(["u", "v"], 200), rng.choice(["u", "v"], 150, p=[0.2, 0.8])
    b["q"] *= 2
    found = est.compare_columns(a, b[b.columns[::-1]], n_permutations=199)
    assert found.different == ["q", "kind"]
    assert found.to_frame().loc["q", "adjusted_pvalue"] == pytest.approx(5 / 200)


def test_gaps_are_a_difference_and_cost_the_other_columns_no_rows():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 200, 3))
    y[:, 1] += 0.5
    y[rng.random(200) < 0.8, 0] = np.nan
    found = est.compare_columns(x, y)
    assert found.different == [0, 1]
    assert found.statistic[1] == est.divergence(x[:, 1], y[:, 1])
    with pytest.raises(ValueError, match="missing"):
        est.compare_columns(x, y, missing="raise")


@pytest.mark.slow
def test_a_mixed_condition_costs_little_power_beside_a_logistic_regression():
    def likelihood(design, y):
        slopes = np.zeros(design.shape[1])
        for _ in range(8):
            p = expit(design @ slopes)
            slopes += np.linalg.solve(design.T * p * (1 - p) @ design, design.T @ (y - p))
        return stats.bernoulli.logpmf(y, expit(design @ slopes)).sum()

    def alarms(rng):
        second, kind = np.arange(800) >= 400, rng.integers(6, size=800)
        z = rng.normal(0.3 * second[:, None], 1, (800, 2))
        y = rng.random(800) < expit(z @ [0.7, -0.4] + np.sin(2 * kind) + 0.5 * second)
        given = pd.DataFrame(z).assign(kind=pd.Categorical(kind))
        ours = est.two_sample_test(
            y[:400], y[400:], given[:400], given_y=given[400:], n_permutations=199, estimate=False
        )
        design = np.c_[z, np.eye(6)[kind]]
        gain = likelihood(np.c_[design, second], y) - likelihood(design, y)
        return ours.pvalue <= 0.05, stats.chi2.sf(2 * gain, 1) <= 0.05

    ours, logistic = np.mean([alarms(np.random.default_rng(seed)) for seed in range(60)], axis=0)
    assert ours >= 0.9 * logistic > 0.6


def test_corrections_for_the_number_of_columns_match_their_definitions():
    x, y = np.random.default_rng(1).normal(size=(2, 60, 6))
    holm, fdr = (
        est.compare_columns(x + np.linspace(0, 0.8, 6), y, correction=name, n_permutations=127)
        for name in ("holm", "fdr")
    )
    p = holm.pvalue
    assert fdr.adjusted_pvalue == pytest.approx(stats.false_discovery_control(p))
    steps = [min(1, max(q * np.sum(p >= q) for q in p[p <= own])) for own in p]
    assert holm.adjusted_pvalue == pytest.approx(steps)
    with pytest.raises(ValueError, match="at least 119"):
        est.compare_columns(x, y, n_permutations=99)
