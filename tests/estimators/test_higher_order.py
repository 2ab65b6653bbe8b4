"""O-information, partial information, Jensen-Shannon and tests of pairs, against closed forms."""

import numpy as np
import pandas as pd
import pytest

import estimators as est

A, B, C, D, E = np.random.default_rng(0).normal(size=(5, 1500))
BIT = np.log(2)


def gaussian_o_information(covariance):
    precision = np.linalg.inv(covariance)
    diagonals = np.diag(covariance) / np.diag(precision)
    return np.log(diagonals).sum() / 2 - np.linalg.slogdet(covariance)[1]


@pytest.mark.parametrize(
    "weights",
    [
        [[2, 1, 0, 0], [2, 0, 1, 0], [2, 0, 0, 1]],
        [[1, 0, 0, 0], [0, 1, 0, 0], [2, 2, 1, 0]],
        [[1, 0, 0, 0], [1, 1, 0, 0], [0, 0, 1, 0], [0, 0, 1, 1]],
    ],
    ids=["echoes", "a sum", "two pairs"],
)
def test_o_information_of_warped_gaussians(weights):
    weights = np.array(weights)
    found = est.o_information(np.sinh(np.c_[A, B, C, D] @ weights.T / 2))
    assert found == pytest.approx(gaussian_o_information(weights @ weights.T), abs=0.07)


def test_o_information_of_categories_vectors_and_a_condition():
    parity = np.where(A * B > 0, "same", "other")
    assert est.o_information(A > 0, np.c_[B > 0, C > 0], parity, unit="bits") == pytest.approx(
        -1, abs=0.03
    )
    assert est.o_information(np.c_[A + B, A + C, A + D], given=A) == pytest.approx(0, abs=0.05)


def test_every_term_rests_on_the_same_rows():
    table = pd.DataFrame({"a": A > 0, "b": B > 0, "c": np.where(C > 1, np.nan, A * B > 0)})
    found = est.o_information(["a", "b", "c"], data=table, missing="drop")
    assert found == est.o_information(table.dropna())


@pytest.mark.parametrize(
    ("sources", "target", "truth"),
    [
        ((A > 0, B > 0), A * B > 0, [0, 0, 0, BIT]),
        ((A > 0, B > 0), B > 0, [0, 0, BIT, 0]),
        ((A > 0, A > 0), A > 0, [BIT, 0, 0, 0]),
        ((A, B), 2 * A + B + C, np.log([6 / 5, 5 / 2, 1, 2]) / 2),
    ],
    ids=["parity", "copy", "echo", "sum"],
)
def test_the_parts_of_gates_and_of_a_sum(sources, target, truth):
    parts = est.partial_information(*sources, target)
    assert [parts.redundant, *parts.unique, parts.synergistic] == pytest.approx(truth, abs=0.06)
    assert parts.total == pytest.approx(sum(truth), abs=0.06)


def test_what_has_no_meaning_is_refused():
    with pytest.raises(ValueError, match="at least 3"):
        est.o_information(A, B)
    with pytest.raises(ValueError, match="'hellinger' is not available"):
        est.partial_information(A, B, C, measure="hellinger")
    with pytest.raises(ValueError, match="'jensen-shannon' is not available"):
        est.mutual_information(A, B, measure="jensen-shannon")


def test_jensen_shannon_is_symmetric_and_weighs_unequal_samples_alike():
    rng = np.random.default_rng(1)
    x, y = rng.random(600), rng.random(2500) + 0.5
    found = est.divergence(x, y, measure="jensen-shannon", unit="bits")
    assert found == pytest.approx(0.5, abs=0.06)
    assert found == est.divergence(y, x, measure="jensen-shannon", unit="bits")


def test_jensen_shannon_given_a_condition():
    def found(x, y, **conditions):
        return est.divergence(x, y, measure="jensen-shannon", **conditions)

    assert found(A + B, A + C, given=A) == pytest.approx(0, abs=0.03)
    assert found(A + B + 2, A + C, given=A) == pytest.approx(0.337, abs=0.06)  # by integration
    assert found(A + B, D + 1 + C, given=A, given_y=D + 1) == pytest.approx(0, abs=0.03)


def test_pairs_get_holms_p_values():
    table = pd.DataFrame({"a": A, "b": B, "c": A**2 + C})[:300]
    found = est.pairwise_test(table, n_permutations=199)
    assert found.dependent == [("a", "c")]
    assert found.to_frame().loc[("a", "c"), "adjusted_pvalue"] == pytest.approx(3 / 200)
    with pytest.raises(ValueError, match="no one of 3 pairs"):
        est.pairwise_test(table, n_permutations=19)
