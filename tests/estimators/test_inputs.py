"""What the functions accept, what they refuse, and what never changes their result."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import mutual_info_score

import estimators as est

X, E, Z = np.random.default_rng(0).normal(size=(3, 600))
Y = 0.5 * X + E


def test_containers_agree():
    frame = pd.DataFrame({"a": X, "b": Y, "c": Z})
    expected = est.mutual_information(X, Y, given=Z)
    assert type(expected) is float
    assert est.mutual_information(list(X), frame["b"], given=frame[["c"]]) == expected
    assert est.mutual_information("a", ["b"], given="c", data=frame) == expected
    assert est.mutual_information(X[:, None].tolist(), Y.astype(object), given=Z) == expected


@pytest.mark.parametrize("kind", [list, np.array, pd.Series, pd.Categorical])
def test_categories_match_the_plug_in_estimate(kind):
    labels = np.array(["low", "mid", "high"])[np.digitize(X, [-0.5, 0.5])]
    found = est.mutual_information(kind(labels.tolist()), Y > 0)
    assert found == pytest.approx(mutual_info_score(labels, Y > 0), abs=0.005)


def test_rows_may_mix_text_and_numbers():
    rows = [["yes" if z > 0 else "no", x] for z, x in zip(Z, X, strict=True)]
    assert est.mutual_information(rows, Y) == est.mutual_information(np.c_[Z > 0, X], Y)


@pytest.mark.parametrize(
    "gappy",
    [
        [None, *X[1:]],
        pd.Series([pd.NA, *X[1:]], dtype="Float64"),
        np.ma.masked_array(X, np.arange(len(X)) == 0),
    ],
)
def test_every_spelling_of_a_gap(gappy):
    assert est.entropy(gappy, missing="drop") == est.entropy(X[1:])


def test_dates_are_ordered_numbers():
    dates = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(X, unit="D"))
    assert est.mutual_information(dates, Y) == pytest.approx(est.mutual_information(X, Y))


def test_two_samples_share_their_categories_and_column_order():
    rng = np.random.default_rng(1)
    p = pd.DataFrame({"kind": rng.choice(["b", "c"], 2000), "size": rng.normal(size=2000)})
    q = pd.DataFrame({"size": rng.normal(size=2000), "kind": rng.choice(list("abcd"), 2000)})
    assert est.divergence(p, q) == pytest.approx(np.log(2), abs=0.1)


def test_the_seed_decides_the_result_and_threads_do_not():
    x, y = np.c_[X, Z].round(1), Y.round(1)
    before = x.copy()
    first = est.mutual_information(x, y)
    assert est.mutual_information(x, y, n_jobs=1) == first
    assert est.mutual_information(x, y, random_state=1) != first
    assert np.array_equal(x, before)


def test_an_estimator_can_carry_alpha():
    carried = est.entropy(X, estimator=est.KNN(alpha=0.7))
    assert carried == est.entropy(X, alpha=0.7, estimator=est.KNN())


def test_estimators_clone_and_set_their_parameters():
    original = est.REGO("mst", alpha=0.7)
    assert clone(original).set_params(k=4) == est.REGO("mst", k=4, alpha=0.7)
    assert original.k == 3
    with pytest.raises(ValueError, match="positive integer"):
        original.set_params(k=0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: est.mutual_information(X, Y, measure="shannon"), "renyi, tsallis, bhatt"),
        (lambda: est.entropy(X, measure="hellinger"), "Choose from renyi, tsallis;"),
        (lambda: est.entropy(X, alpha=0), "positive finite"),
        (lambda: est.entropy(X, alpha=0.6, estimator=est.KNN(alpha=0.7)), "differs"),
        (lambda: est.divergence(X, Y, measure="hellinger", alpha=0.7), "no alpha"),
        (lambda: est.divergence(X, Y, alpha=0.5, estimator=est.KNN(1)), "k >= 2"),
        (lambda: est.mutual_information(X, Y, alpha=4), "k >= 7"),
        (lambda: est.divergence(X, Y, measure="euclidean", estimator=est.KNN(2)), "k >= 3"),
        (lambda: est.divergence(X, Y, estimator="rego"), "Use KNN"),
        (lambda: est.mutual_information(X, Y, measure="euclidean", estimator="ksg"), "Use KNN"),
        (lambda: est.mutual_information(X, Y, E, given=Z, measure="euclidean"), "two variables"),
        (lambda: est.mutual_information(X, Y, given=Z, estimator="rego"), "KSG or KNN"),
        (lambda: est.entropy(np.c_[X, Y], estimator=est.REGO("mst")), "0 < alpha < 1"),
        (lambda: est.entropy(X, estimator="kde"), "ksg, knn, rego"),
        (lambda: est.REGO("delaunay"), "knn, mst, matching, tsp"),
        (lambda: est.entropy(X, missing="skip"), "'raise', 'drop'"),
        (lambda: est.entropy(X[:5]), "at least 6 samples"),
        (lambda: est.entropy([]), "at least 6 samples"),
        (lambda: est.divergence(X[:9], Y[:9], given=Z[:9], estimator=est.KNN(split=True)), "12"),
        (lambda: est.mutual_information(X, Y[1:]), "x has 600, y has 599"),
        (lambda: est.divergence(X, np.c_[Y, Z]), "same number of columns"),
        (lambda: est.divergence(X, ["a", "b"] * 9), "both hold numbers"),
        (lambda: est.divergence(X, Y, given_y=Z), "as given"),
        (lambda: est.entropy(X.reshape(6, 10, 10)), r"\(6, 10, 10\)"),
        (lambda: est.entropy(X + 1j), "complex"),
        (lambda: est.entropy("a"), "data="),
        (lambda: est.entropy("b", data={"a": X}), r"\['a'\]"),
    ],
)
def test_refusals_name_the_way_out(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_standalone_estimate_imports_nothing_heavy():
    script = (
        "import sys, numpy, estimators;"
        "estimators.mutual_information(*numpy.random.default_rng(0).random((2, 100)));"
        "print({'jax', 'sklearn', 'pandas', 'matplotlib', 'scipy.stats'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
