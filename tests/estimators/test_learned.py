"""Wide tables and labels: what learned maps find, the bounds that hold, and what a user is told.

Tolerances are about three standard deviations across seeds, beyond the bias that rows so few leave.
"""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import log_softmax
from sklearn.datasets import load_breast_cancer, load_digits

import estimators as est
from estimators._learned import _flow, _network, _training
from estimators._learned._folds import Folds


def correlated(rng, n, dim, r):
    x, noise = rng.normal(size=(2, n, dim))
    return x, r * x + np.sqrt(1 - r**2) * noise, -dim / 2 * np.log(1 - r**2)


def activations(latent, rng, width):
    return np.logaddexp(
        0, latent @ rng.normal(size=(latent.shape[1], width)) + rng.normal(size=width)
    )


def label_entropy(labels):
    return stats.entropy(np.unique(labels, return_counts=True)[1])


def test_curved_copies_of_a_dependence_count_once():
    rng = np.random.default_rng(0)
    x, y, truth = correlated(rng, 800, 2, 0.8)
    found = est.mutual_information(activations(x, rng, 30), activations(y, rng, 30))
    assert found == pytest.approx(truth, abs=0.15)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::estimators.EstimationWarning")
@pytest.mark.parametrize(("n", "width"), [(500, 150), (1000, 80)])
def test_the_gaussian_formula_is_not_trusted_on_noisy_curved_copies(n, width):
    rng = np.random.default_rng(1)
    *latent, truth = correlated(rng, n, 2, 0.8)
    x, y = (activations(v, rng, width) + rng.normal(0, 0.2, (n, width)) for v in latent)
    assert truth - 0.35 < est.mutual_information(x, y) < truth + 0.12


def test_references_do_not_count_hundreds_of_exact_curved_copies():
    rng = np.random.default_rng(12)
    *latent, truth = correlated(rng, 1200, 4, 0.8)
    x, y = (np.sin(v @ rng.normal(0, 0.6, (4, 120)) + rng.normal(size=120)) for v in latent)
    assert est.mutual_information(x, y, estimator=est.KSG(learn=False)) < truth + 0.1


def test_two_telling_columns_are_found_among_hundreds():
    rng = np.random.default_rng(2)
    label, x = rng.integers(2, size=450), rng.normal(size=(450, 200))
    x[:, [7, 70]] += 2 * label[:, None]
    posterior = stats.logistic.cdf((2 * label - 1) * (2 * x[:, [7, 70]].sum(axis=1) - 4))
    found = est.explain(est.mutual_information, x, label)
    assert found.value == pytest.approx(np.log(2 * posterior).mean(), abs=0.06)
    assert (found.method, found.learned) == ("network on screened columns", True)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::estimators.LowerBoundWarning")
def test_many_small_counts_are_read_as_numbers():
    rng = np.random.default_rng(11)
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)[:, None]
    rates = 0.3 + 1.2 * np.exp(2 * (np.cos(angles - rng.uniform(0, 2 * np.pi, 30)) - 1))
    direction = rng.integers(12, size=1500)
    counts = rng.poisson(rates[direction])
    posterior = log_softmax(counts @ np.log(rates.T) - rates.sum(axis=1), axis=1)
    truth = np.log(12) + posterior[np.arange(1500), direction].mean()
    assert est.mutual_information(counts, direction) == pytest.approx(truth, abs=0.13)


@pytest.mark.parametrize("alpha", [0.5, 1, 2])
def test_learning_finds_nothing_in_independent_wide_data(alpha):
    x, y = np.exp(np.random.default_rng(3).normal(size=(2, 200, 40)))
    assert abs(est.mutual_information(x, y[:, 0] > 1, alpha=alpha)) < 0.06


@pytest.mark.slow
def test_more_pixels_never_say_less_about_a_digit():
    pixels, digit = load_digits(return_X_y=True)
    order = np.argsort(-pixels.var(axis=0))
    with warnings.catch_warnings(action="ignore", category=est.LowerBoundWarning):
        few = est.mutual_information(pixels[:, order[:4]], digit)
    some, whole = (est.mutual_information(pixels[:, order[:d]], digit) for d in (24, 64))
    assert few < some < whole + 0.03
    assert 2.1 < whole < label_entropy(digit)


@pytest.mark.parametrize("dim", [1, 3, 8])
def test_separable_classes_reach_the_entropy_of_their_label_and_never_pass_it(dim):
    for rng in map(np.random.default_rng, range(2)):
        label = rng.integers(4, size=200)
        x = rng.normal(size=(200, dim)) + 30 * label[:, None]
        assert -0.05 < est.mutual_information(x, label) - label_entropy(label) <= 0


def test_a_sparse_table_of_categories_is_near_the_truth_and_warns_that_it_is_rising():
    rng = np.random.default_rng(4)
    a, other = rng.integers(300, size=(2, 3000))
    b = rng.permutation(300)[np.where(rng.random(3000) < 0.5, a, other)]
    truth = np.log(300) - stats.entropy(0.5 / 300 + 0.5 * np.eye(300)[0])
    with pytest.warns(est.LowerBoundWarning, match="rising with the rows"):
        assert est.mutual_information(a, b) == pytest.approx(truth, abs=0.2)
    assert abs(est.mutual_information(a, other)) < 0.03


def test_an_estimate_that_is_still_rising_says_so_and_explains_itself():
    rng = np.random.default_rng(5)
    x = rng.normal(size=(600, 4))
    y = np.sin(2 * x[:, 0] * x[:, 1]) + x[:, 2] * x[:, 3] + 0.05 * rng.normal(size=600)
    with pytest.warns(est.LowerBoundWarning, match="learn=True"):
        found = est.explain(est.mutual_information, x, y)
    assert found.is_lower_bound
    assert found.value == found.candidates[found.method] < 2.5  # the truth is about 3
    assert "lower bound" in str(found)
    assert found.estimator == repr(est.KSG())


def test_explaining_changes_no_estimate():
    x, y, _ = correlated(np.random.default_rng(6), 300, 1, 0.5)
    found = est.explain(est.mutual_information, x, y, unit="bits")
    assert found.value == est.mutual_information(x, y, unit="bits")
    assert not found.is_lower_bound
    assert est.explain(est.entropy, x, estimator="knn").candidates == {}


def test_a_wide_curved_condition_is_removed():
    rng = np.random.default_rng(7)
    z, (a, b) = rng.normal(size=(700, 12)), rng.normal(size=(2, 700))
    effect = 3 * np.tanh(z.sum(axis=1) / 2)
    assert abs(est.mutual_information(effect + a, effect + b, given=z)) < 0.05


def test_a_large_divergence_far_from_gaussian():
    p, q = np.random.default_rng(8).laplace(size=(2, 1500, 3))
    assert est.divergence(p + 2, q) == pytest.approx(3 * (1 + np.exp(-2)), abs=0.3)


@pytest.mark.parametrize("alpha", [0.5, 2])
@pytest.mark.filterwarnings("ignore::estimators.LowerBoundWarning")
def test_noisy_labels_keep_their_information_at_other_orders(alpha):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1500, 8))
    clean = (x[:, :4].sum(axis=1) > 0) + 2 * (x[:, 4:].sum(axis=1) > 0)
    label = np.where(rng.random(1500) < 0.2, rng.integers(4, size=1500), clean)
    truth = np.log(np.mean(np.array([3.4, 0.2, 0.2, 0.2]) ** alpha)) / (alpha - 1)
    assert est.mutual_information(x, label, alpha=alpha) == pytest.approx(truth, rel=0.2)


@pytest.mark.parametrize("size", [2, 5])
def test_families_of_a_few_rows_explain_and_are_explained(size):
    rng = np.random.default_rng(0)
    family = pd.Categorical(np.repeat(np.arange(1500 // size), size))
    a, b = rng.normal(rng.normal(size=1500 // size)[family.codes], 0.3, (2, 1500))
    assert est.mutual_information(family, a) == pytest.approx(np.log(1.09 / 0.09) / 2, abs=0.12)
    assert abs(est.mutual_information(a, b, given=family)) < 0.03
    assert est.mutual_information(a, a + b, given=family) == pytest.approx(np.log(2) / 2, abs=0.07)


def test_small_families_beside_a_number_leave_no_information():
    rng = np.random.default_rng(0)
    family, z = np.repeat(np.arange(250), 4), rng.normal(size=1000)
    a, b = rng.normal(rng.normal(size=250)[family] + 2 * np.sin(2 * z), 0.3, (2, 1000))
    quick = est.KSG(learn=False)
    assert abs(est.mutual_information(a, b, given=np.c_[family, z], estimator=quick)) < 0.05


def test_a_divergence_on_a_curved_sheet_is_not_multiplied_by_its_columns():
    rng = np.random.default_rng(9)
    latent = rng.normal(size=(1600, 2)) + np.repeat([1, 0], 800)[:, None]
    assert est.divergence(*np.split(activations(latent, rng, 20), 2)) == pytest.approx(1, abs=0.25)


def test_scores_against_a_label_hardly_depend_on_the_seed():
    table, label = load_breast_cancer(return_X_y=True)
    scores = [est.information_scores(table, label, random_state=s, n_jobs=1) for s in range(3)]
    assert np.ptp(scores, axis=0).max() < 0.02


def test_a_padded_flow_has_the_jacobian_that_it_claims():
    rng, dim, width = np.random.default_rng(10), 3, 8
    layers = [_flow._start(dim, width, rng) for _ in range(2)]
    parameters = [np.array(p)[:, 0] for p in zip(*layers, strict=True)]
    parameters = [p + 0.2 * rng.normal(size=p.shape) for p in parameters]
    masks = [1.0 * mask for mask in _flow._masks(dim, width)]
    points = masks[0] * rng.normal(size=width) + 1e-6 * np.eye(dim + 1, width, -1)
    mapped, growth = _flow._flow(parameters, points, *masks)
    jacobian = (mapped[1:, :dim] - mapped[0, :dim]) / 1e-6
    assert growth[0, 0] == pytest.approx(np.linalg.slogdet(jacobian)[1], abs=1e-4)
    assert not mapped[:, dim:].any()


def test_other_numbers_of_rows_and_columns_compile_nothing_new():
    rng = np.random.default_rng(0)

    def compilations_after(n, width):
        x = rng.normal(size=(n, width))
        _network.network_predictions(x, x[:, :2], Folds.of(n, rng), rng)
        return _training._compiled(_network._gaussian_loss)[1]._cache_size()

    assert compilations_after(70, 3) == compilations_after(333, 11)


def test_folds_hold_out_every_row_once_and_a_group_together():
    rng = np.random.default_rng(0)
    groups = rng.integers(23, size=200)
    folds = Folds.of(200, rng, groups)
    assert np.array_equal(folds.gather(folds.held_out), np.arange(200))
    for held_out, training in zip(folds.held_out, folds.training, strict=True):
        assert not set(groups[held_out]) & set(groups[training])


def test_learn_is_checked():
    with pytest.raises(ValueError, match="True, False or 'auto'"):
        est.KSG(learn="yes")


@pytest.mark.parametrize("sizes", [(900, 100), (100, 900)], ids=str)
def test_unequal_sizes_are_not_taken_for_a_divergence(sizes):
    rng = np.random.default_rng(0)
    p, q = (rng.exponential(size=(n, 15)) for n in sizes)
    assert abs(est.divergence(p, q, estimator=est.KNN(twin=True, learn=False))) < 0.3


def test_the_same_ties_in_single_and_double_precision_are_one_law():
    p, q = np.random.default_rng(0).integers(1, 6, (2, 500)) / 10
    assert abs(est.divergence(p, q.astype(np.float32))) < 0.05


def test_a_label_with_many_classes_in_no_order_explains_and_is_explained():
    rng = np.random.default_rng(0)
    means, label = 3 * rng.normal(size=80), rng.integers(80, size=2400)
    x, y = rng.normal(means[label], size=(2, 2400))
    truth = np.mean(
        stats.norm.logpdf(x, means[label]) - np.log(stats.norm.pdf(x[:, None], means).mean(axis=1))
    )
    assert est.mutual_information(x, label) == pytest.approx(truth, abs=0.08)
    assert abs(est.mutual_information(x, y, given=label)) < 0.05


def test_a_scale_that_the_condition_sets_is_no_information():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(600, 1))
    x, y = np.exp(z) * rng.normal(size=(2, 600, 6))
    assert abs(est.mutual_information(x, y, given=z, estimator=est.KSG(learn=False))) < 0.1


def test_columns_whose_names_only_partly_agree_warn():
    p, q = np.random.default_rng(0).normal(size=(2, 2, 50))
    with pytest.warns(est.EstimationWarning, match="paired by position"):
        est.divergence(
            pd.DataFrame({"age": p[0], "Mass": p[1]}), pd.DataFrame({"mass": q[0], "age": q[1]})
        )
