"""The two-sample tests tell laws apart, and only laws that differ."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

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
@pytest.mark.filterwarnings("ignore::estimators.LowerBoundWarning")
def test_a_shift_is_found_and_its_divergence_reported(design, options):
    expected = est.divergence(**design(np.random.default_rng(0), 2), **options)
    assert run(design, 0, 2, **options) == est.PermutationResult(expected, 1 / 40, 39)


def test_a_difference_in_dependence_alone_is_found():
    a, b, c, d = np.random.default_rng(0).normal(size=(4, 300))
    parity = np.c_[c, np.abs(d) * np.sign(c)]
    assert est.two_sample_test(np.c_[a, b], parity, n_permutations=99).pvalue == 0.01


def test_categories_are_matched_by_name():
    x, y = list("ab" * 50), list("bc" * 50)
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
