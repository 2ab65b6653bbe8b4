"""Rows that come from subjects: estimates, tests and intervals with `groups`."""

import numpy as np
import pandas as pd
import pytest

import estimators as est
from estimators._core.data import Groups

QUICK = {"n_permutations": 99, "estimate": False, "n_jobs": 1}


def study(seed, n_subjects=40, sizes=(4, 16), width=2):
    """Labels, each subject's levels at its rows, and the rows' own noise."""
    rng = np.random.default_rng(seed)
    who = np.repeat(np.arange(n_subjects), rng.integers(*sizes, n_subjects))
    return (
        who,
        rng.normal(size=(width, n_subjects))[:, who],
        0.3 * rng.normal(size=(width, len(who))),
    )


def visits(who):
    return np.concatenate([np.linspace(-1, 1, size) for size in np.bincount(who)])


def test_means_and_contrasts_split_a_function_without_loss():
    rng = np.random.default_rng(0)
    labels, f = rng.integers(30, size=100), rng.normal(size=(2, 100))
    groups, frame = Groups(labels), pd.DataFrame(f.T).groupby(labels)
    centred, contrasts = f - frame.transform("mean").to_numpy().T, groups.contrasts(f)
    np.testing.assert_allclose(groups.means(f), frame.mean().T)
    np.testing.assert_allclose(contrasts @ contrasts.T, centred @ centred.T)
    np.testing.assert_allclose(groups.from_contrasts(contrasts[0]), centred[0], atol=1e-12)
    assert list(np.bincount(groups.codes[groups.draw(2, rng)])) == list(groups.sizes.clip(0, 2))


def test_estimates_do_not_take_a_subjects_own_rows_for_evidence():
    who, levels, noise = study(0, 60, width=3)
    x, y, z = levels + noise / 3
    assert est.mutual_information(x, y, estimator=est.KSG(learn=False)) > 0.3
    assert abs(est.mutual_information(x, y, groups=who)) < 0.06
    assert abs(est.total_correlation(np.c_[x, y, z], groups=who)) < 0.1
    assert abs(est.o_information(x, y, z, groups=who)) < 0.1
    assert est.partial_information(x, y, z, groups=who).total < 0.1
    entropy = est.entropy(x, groups=who)  # Its error is about 0.1 for so many subjects.
    assert entropy == pytest.approx(np.log(2 * np.pi * np.e) / 2, abs=0.25)


def test_information_and_its_interval_match_the_closed_form():
    who, levels, noise = study(1, 150)
    x, y = levels + noise
    found = est.confidence_interval(est.mutual_information, x, x + y, groups=who, n_splits=4)
    assert found.low < np.log(2) / 2 < found.high
    # A Gaussian pair's estimate from n independent rows has an error of rho / sqrt(n).
    assert found.standard_error > 0.7 / np.sqrt(len(who)) * 1.5


def test_groups_that_do_not_matter_cost_nothing():
    x, y = np.random.default_rng(0).normal(size=(2, 900))
    for n_groups in (3, 30, 900):
        value = est.mutual_information(x, x + y / 3, groups=np.arange(900) % n_groups)
        assert value == pytest.approx(np.log(10) / 2, abs=0.07)


def test_a_few_sites_join_the_condition():
    who, levels, noise = study(0, 5, (150, 200))
    x, y = levels + noise
    with pytest.warns(est.EstimationWarning, match="5 groups are too few"):
        value = est.mutual_information(x, y + noise[0], groups=who)
    assert value == pytest.approx(np.log(2) / 2, abs=0.07)


@pytest.mark.parametrize(
    "link",
    [lambda a, e: a, lambda a, e: a**2, lambda a, e: e / 2, lambda a, e: 3 * e**2],
    ids=["between", "curved between", "within", "curved within"],
)
def test_dependence_is_found_at_either_level(link):
    who, (a, b), (e, f) = study(2, 60)
    assert est.independence_test(a + e, b + f + link(a, e), groups=who, **QUICK).pvalue == 0.01


def test_a_link_is_found_among_trends_and_given_a_condition():
    who, (a, b, c, d), (e, f, z, _) = study(3, width=4)
    x, y = a + c * visits(who) + e, b + d * visits(who) + f
    assert est.independence_test(x, y + e / 2, groups=who, **QUICK).pvalue == 0.01
    x, y = a + e + c + z, b + f + c + z
    assert est.independence_test(x, y, groups=who, **QUICK).pvalue == 0.01
    assert est.independence_test(x, y, c + z, groups=who, **QUICK).pvalue > 0.05
    assert est.independence_test(x, y + e, c + z, groups=who, **QUICK).pvalue == 0.01


NULLS = {
    "levels": lambda who, levels, noise: levels[:2] + noise[:2],
    "scales": lambda who, levels, noise: noise[:2] * np.exp(levels[:2]),
    "slopes": lambda who, levels, noise: levels[:2] + levels[2:] * visits(who) + noise[:2],
    "sizes alone": lambda who, levels, noise: noise[:2] > 0.2,
}


@pytest.mark.slow
@pytest.mark.parametrize("null", NULLS)
def test_unrelated_measures_hold_the_level(null):
    studies = [study(seed, 30, (1, 25), width=4) for seed in range(60)]
    tests = (est.independence_test(*NULLS[null](*s), groups=s[0], **QUICK) for s in studies)
    assert sum(test.pvalue <= 0.05 for test in tests) <= 8  # 3 expected, and 9 once in 350


def test_pairs_of_rows_hold_the_level_given_a_sharp_condition():
    def pvalue(seed):
        who, (a, b, c), (e, f, g) = study(seed, 250, (2, 4), width=3)
        z = c + 3 * g
        x, y = z + np.sin(2 * z) + a + e, z**2 / 2 + np.sin(2 * z) + b + f
        return est.independence_test(x, y, z, groups=who, **QUICK).pvalue

    assert sum(pvalue(seed) <= 0.05 for seed in range(30)) <= 4


def test_two_samples_of_subjects_differ_only_if_their_laws_do():
    alarms = []
    for seed in range(20):
        (a, *first), (b, *second) = study(seed, 25, (15, 20)), study(100 + seed, 25, (1, 4))
        x, y = sum(first)[0], sum(second)[0]
        tests = [
            est.two_sample_test(x, y + d, groups=a, groups_y=b + 50, **QUICK) for d in (0, 1.5)
        ]
        alarms.append([test.pvalue <= 0.05 for test in tests])
    false, true = np.sum(alarms, axis=0)
    assert false <= 3
    assert true >= 18


def test_a_subject_in_both_samples_is_its_own_control():
    who, (a, _), (e, f) = study(0, 25)
    names, x, y = np.char.add("s", who.astype(str)), a + e, a + f + 0.2
    assert (
        est.two_sample_test(x, y[::-1], groups=names, groups_y=names[::-1], **QUICK).pvalue < 0.02
    )
    assert est.two_sample_test(x, y, groups=who, groups_y=who + 50, **QUICK).pvalue > 0.2
    assert est.compare_columns(np.c_[a + f, x], np.c_[x, y], groups=who).different == [1]


def test_a_divergence_of_subjects_matches_the_closed_form():
    (a, *first), (b, *second) = study(0, 300, (2, 5)), study(1, 300, (2, 5))
    x, y = sum(first)[0] + 1, sum(second)[0]
    truth = (x.mean() - y.mean()) ** 2 / 2 / 1.09
    assert est.divergence(x, y, groups=a, groups_y=b + 300) == pytest.approx(truth, abs=0.12)


def test_labels_may_be_named_nested_or_missing():
    who, levels, noise = study(0)
    table = pd.DataFrame((levels + noise).T, columns=["x", "y"])
    table = table.assign(site=np.where(who < 20, "a", "b"), number=who % 20, who=who)
    plain = est.mutual_information("x", "y", groups="who", data=table)
    assert est.mutual_information("x", "y", groups=["site", "number"], data=table) == plain
    table.loc[0, "who"] = np.nan
    with pytest.raises(ValueError, match=r"missing value .* groups, row 0"):
        est.independence_test("x", "y", groups="who", data=table)
    dropped = est.mutual_information("x", "y", groups="who", data=table, missing="drop")
    assert dropped == est.mutual_information("x", "y", groups="who", data=table[1:])


def test_other_subjects_are_no_drift():
    def table(seed, shift=0):
        who, levels, noise = study(seed, 60, (20, 30))
        return pd.DataFrame((levels + noise).T + np.array([shift, 0])).assign(who=who + 100 * seed)

    assert not est.compare_tables(table(0), table(1), groups="who").drifted
    assert est.compare_tables(table(0), table(1, 1.5), groups="who").different == [0]


X, ROWS = np.random.default_rng(0).normal(size=60), np.arange(60)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: est.mutual_information(X, X, groups=["a"] * 60), "single group"),
        (lambda: est.independence_test(X, X, groups=0 * ROWS), "single group"),
        (lambda: est.two_sample_test(X, X, groups=ROWS, groups_y=0 * ROWS), "single group"),
        (lambda: est.entropy(X, groups=ROWS[1:]), "groups has 59"),
        (lambda: est.divergence(X, X, groups_y=ROWS), "pass that of x's as groups"),
        (lambda: est.divergence(X, X[1:], groups=ROWS), "groups_y"),
        (lambda: est.confidence_interval(est.entropy, X, groups=ROWS % 3), "at least 4 groups"),
    ],
)
def test_bad_groups_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_too_few_groups_for_a_test_warn():
    with pytest.warns(est.EstimationWarning, match="only 3 groups"):
        est.independence_test(ROWS % 3, X + ROWS % 3, groups=ROWS % 3, **QUICK)
    with pytest.warns(est.EstimationWarning, match="only 4 groups"):
        est.two_sample_test(X, X + 9, groups=ROWS % 2, groups_y=2 + ROWS % 2, **QUICK)
