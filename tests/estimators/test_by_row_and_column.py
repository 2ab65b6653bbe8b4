"""Pointwise values, the pairwise matrix and the score function."""

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.feature_selection import SelectKBest

import estimators as est

X, E, Z = np.random.default_rng(0).normal(size=(3, 1000))
Y = 0.8 * X + 0.6 * E


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("entropy", [X]),
        ("mutual_information", [X, Y]),
        ("total_correlation", [np.c_[X, Y]]),
        ("divergence", [X + 1, E[:700]]),
    ],
)
def test_pointwise_values_average_to_the_estimate(name, arguments):
    whole, by_row = getattr(est, name), getattr(est.pointwise, name)
    assert by_row(*arguments).shape == X.shape
    assert by_row(*arguments).mean() == pytest.approx(whole(*arguments))
    s = 0.3 if name == "entropy" else -0.3
    renyi = np.log(np.mean(np.exp(s * by_row(*arguments, alpha=0.7)))) / s
    assert renyi == pytest.approx(whole(*arguments, alpha=0.7))


def test_pointwise_information_follows_the_true_ratio_and_marks_dropped_rows():
    truth = stats.norm.logpdf(Y, 0.8 * X, 0.6) - stats.norm.logpdf(Y)
    found = est.pointwise.mutual_information(
        np.r_[np.nan, X[1:]], Y, missing="drop", estimator=est.KSG(20)
    )
    assert np.isnan(found[0])
    assert np.corrcoef(found[1:], truth[1:])[0, 1] > 0.75


def test_the_matrix_keeps_names_and_drops_rows_pair_by_pair():
    frame = pd.DataFrame({"x": X, "y": Y, "sign": np.where(X > 0, "up", "down"), "z": Z})
    frame.loc[:99, "z"] = np.nan
    matrix = est.pairwise_information(frame, missing="drop")
    assert matrix.loc["y", "x"] == matrix.loc["x", "y"] == est.mutual_information(X, Y)
    assert matrix.loc["x", "sign"] == pytest.approx(np.log(2), abs=0.03)
    assert matrix["z"].abs().max() < 0.05
    with pytest.raises(ValueError, match="column 'z' of table"):
        est.pairwise_information(frame)


@pytest.mark.slow
def test_the_matrix_is_the_same_in_other_processes():
    table = np.c_[X, Y, Z].round(1)
    with joblib.parallel_config(backend="loky"):
        shared = est.pairwise_information(table, n_jobs=2)
    assert np.array_equal(shared, est.pairwise_information(table, n_jobs=1))


@pytest.mark.parametrize("target", [X**2 + E, np.where(np.abs(X + E / 4) > 1, "far", "near")])
def test_select_k_best_finds_a_nonlinear_feature(target):
    selector = SelectKBest(est.information_scores, k=1).fit(np.c_[Z, X, Z[::-1]], target)
    assert selector.get_support().tolist() == [False, True, False]
