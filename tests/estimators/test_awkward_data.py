"""Units, outliers, ties, repeats, ceilings, constants and gaps, for information and divergence."""

import numpy as np
import pandas as pd
import pytest

import estimators as est

X, E = np.random.default_rng(0).normal(size=(2, 1000))
Y = 0.8 * X + 0.6 * E
INFORMATION, DIVERGENCE = 0.511, 0.5  # of X and Y; of X + 1 from E


@pytest.mark.parametrize("scale", [1e4, 1e-12, -1e150])
@pytest.mark.parametrize("estimator", [None, "knn"])
def test_units_never_matter(scale, estimator):
    found = est.mutual_information(scale * X, Y, estimator=estimator)
    assert found == pytest.approx(INFORMATION, abs=0.07)
    p, q = np.c_[X + 1, E[::-1]], np.c_[E, X[::-1]]
    found = est.divergence(p * [scale, 1], q * [scale, 1], estimator=estimator)
    assert found == pytest.approx(est.divergence(p, q, estimator=estimator), abs=0.03)


@pytest.mark.parametrize("estimator", [None, "knn"])
def test_one_wild_value_changes_little(estimator):
    outlier = np.r_[1e6, X[1:]]
    found = est.mutual_information(outlier, Y, estimator=estimator)
    assert found == pytest.approx(INFORMATION, abs=0.08)
    found = est.divergence(np.c_[outlier + 1, E[::-1]], np.c_[E, X[::-1]], estimator=estimator)
    assert found == pytest.approx(DIVERGENCE, abs=0.15)
    assert est.entropy(np.c_[outlier, E], estimator=estimator) == pytest.approx(2.84, abs=0.12)


@pytest.mark.parametrize("function", [est.mutual_information, est.divergence])
def test_estimates_of_zero_are_not_clipped(function):
    found = [function(*pair) for pair in np.random.default_rng(1).normal(size=(12, 2, 300))]
    assert -0.1 < min(found) < 0 < max(found) < 0.1


@pytest.mark.parametrize("estimator", [None, "knn", "rego"])
@pytest.mark.parametrize("decimals", [1, 2])
def test_entropy_of_rounded_data(estimator, decimals):
    assert est.entropy(X.round(decimals), estimator=estimator) == pytest.approx(1.42, abs=0.08)


def test_entropy_of_categories_is_the_discrete_one():
    letters = np.random.default_rng(2).choice(list("abc"), 3000, p=[0.5, 0.25, 0.25])
    assert est.entropy(letters) == pytest.approx(1.5 * np.log(2), abs=0.02)


def test_ties_with_no_density_are_refused():
    with pytest.raises(ValueError, match="Ties"):
        est.entropy(np.maximum(X, 0))
    with pytest.raises(ValueError, match="Ties"):
        est.divergence(X.round(), E.round(), estimator=est.KNN(prepare=False))
    with pytest.raises(ValueError, match="hyperplane"):
        est.entropy(np.c_[X, E, Y])


def test_rounded_data_keep_their_information_and_divergence():
    assert est.mutual_information(X.round(1), Y.round(1)) == pytest.approx(INFORMATION, abs=0.06)
    assert est.divergence((X + 1).round(1), E.round(1)) == pytest.approx(DIVERGENCE, abs=0.12)


@pytest.mark.parametrize("function", [est.mutual_information, est.divergence])
def test_repeated_rows_warn_and_can_be_dropped(function):
    x, e = np.repeat(X[:200], 5), np.repeat(E[:200], 5)
    with pytest.warns(est.EstimationWarning) as caught:
        function(x, e)
    assert caught[0].category is est.RepeatedRowsWarning
    assert caught[0].filename == __file__
    assert function(x, e, repeats="drop") == function(X[:200], E[:200])


def test_rows_in_both_samples_warn():
    with pytest.warns(est.RepeatedRowsWarning, match="both samples"):
        est.divergence(X, X)


def test_real_repeats_do_not_warn():
    assert est.mutual_information(np.maximum(X, 0), np.maximum(E, 0)) == pytest.approx(0, abs=0.04)
    rating = X.round()
    assert est.mutual_information(rating, rating) == pytest.approx(est.entropy(rating))


@pytest.mark.parametrize("y", [X, np.exp(X), X**2, np.sin(3 * X), np.c_[E, 2 * X]])
def test_an_exact_function_warns_of_the_ceiling(y):
    with pytest.warns(est.CeilingWarning):
        assert est.mutual_information(X, y) > 2


def test_an_exact_sum_warns_of_the_ceiling():
    with pytest.warns(est.CeilingWarning):
        est.mutual_information(np.c_[X, E], Y)
    with pytest.warns(est.CeilingWarning):
        assert est.mutual_information(X, X, measure="hellinger", estimator="knn") == 1


def test_samples_that_do_not_overlap_warn_of_the_ceiling():
    with pytest.warns(est.CeilingWarning, match="overlap"):
        est.divergence(X + 20, E)


@pytest.mark.parametrize("estimator", [None, "knn", est.KSG(twin=False)])
def test_constant_and_copied_columns_add_nothing(estimator):
    ones = np.ones(len(X))
    assert est.mutual_information(ones, Y, estimator=estimator) == 0
    assert est.mutual_information(X, Y, given=X, estimator=estimator) == 0
    padded = est.mutual_information(np.c_[X, ones, 3 * X], Y, given=ones, estimator=estimator)
    assert padded == pytest.approx(est.mutual_information(X, Y, estimator=estimator))


def test_constant_columns_add_no_divergence():
    ones = np.ones(len(X))
    assert est.divergence(ones, ones) == 0
    padded = est.divergence(np.c_[X + 1, ones], np.c_[E, ones])
    assert padded == pytest.approx(est.divergence(X + 1, E))


def test_missing_values_are_named_or_dropped():
    frame = pd.DataFrame({"height": X, "weight": np.r_[E[:7], np.nan, E[8:]]})
    complete = frame.drop(index=7)
    for function, other in ((est.mutual_information, Y), (est.divergence, np.c_[Y, X[::-1]])):
        with pytest.raises(ValueError, match=r"column 'weight' of x, row 7.*missing='drop'"):
            function(frame, other)
    assert est.entropy(frame, missing="drop") == est.entropy(complete)
    assert est.divergence(frame["weight"], X, missing="drop") == est.divergence(
        complete["weight"], X
    )
    with pytest.raises(ValueError, match="infinite"):
        est.entropy(np.r_[X, np.inf], missing="drop")


@pytest.mark.parametrize("n", [40, 100])
def test_a_wild_row_in_both_variables_is_not_dependence(n):
    x, y = np.random.default_rng(3).normal(size=(2, n, 3))
    x[0] = y[0] = 1e12
    assert est.mutual_information(x, y) < 0.2


def test_more_columns_than_rows_warns():
    with pytest.warns(est.EstimationWarning, match="10 rows.*200 columns"):
        est.mutual_information(X.reshape(10, 100), E.reshape(10, 100))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_values_that_differ_by_rounding_error_are_ties(dtype):
    for rng in map(np.random.default_rng, range(3)):
        steps, noise = np.diff(rng.normal(0, 0.3, 201).cumsum().round(1).astype(dtype)), E[:200]
        found = est.mutual_information(steps, noise)
        assert found == pytest.approx(est.mutual_information(np.rint(10 * steps), noise), abs=0.01)
        assert abs(found) < 0.08


def test_tight_clusters_are_not_taken_for_rounding_error():
    clustered = 1e9 * (np.arange(len(X)) % 2) + 1e-3 * X
    assert est.mutual_information(np.r_[clustered[1], clustered[1:]], Y) > 0.3


def test_a_rounded_column_with_stray_values_is_not_repeated_rows():
    column = np.random.default_rng(4).normal(10, 1, 4000).round(1)
    column[:60] = column[:180].reshape(60, 3).mean(axis=1) + 0.001 * np.pi
    assert est.entropy(column) == pytest.approx(1.42, abs=0.06)
    assert abs(est.mutual_information(np.log(column), np.arange(4000) % 2)) < 0.02


def test_the_warning_of_repeated_rows_names_a_continuous_column():
    table = pd.DataFrame({"side": X[:100] > 0, "weight": E[:100]})
    with pytest.warns(est.RepeatedRowsWarning, match="column 'weight' of x looks continuous"):
        est.total_correlation(pd.concat([table, table]), estimator=est.KSG(twin=False))


def test_different_constants_warn_of_the_ceiling():
    with pytest.warns(est.CeilingWarning):
        est.divergence(np.zeros(100), np.ones(100))


def test_a_total_beside_its_parts_warns_of_the_ceiling():
    a, b = np.random.default_rng(0).normal(size=(2, 800))
    with pytest.warns(est.CeilingWarning):
        assert est.mutual_information(a, b, a + b) > 1.5
