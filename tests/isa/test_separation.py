"""Accuracy against known mixings. Limits are about twice the worst of five seeds."""

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import norm

from isa import ISA, GaussianWarning, SeparationWarning, datasets
from isa.metrics import amari_index

N = 2000


def error(model, data):
    return amari_index(model.components_ @ data.mixing, model.subspace_dims_, data.subspace_dims)


def students(rng):
    return datasets.mix(rng.standard_normal((3, N, 2)) / rng.chisquare(3, (3, N, 1)) ** 0.5, rng)


def checkerboards(rng):
    rows = rng.integers(4, size=(3, N))
    cells = np.stack([rows, 2 * rng.integers(2, size=(3, N)) + rows % 2], axis=-1)
    return datasets.mix(norm.ppf((cells + rng.random(cells.shape)) / 4), rng)


def easy_and_hidden(rng):
    letter, spirals = datasets.letters("K", N, rng), datasets.pinwheels((3, 4), N, rng)
    return datasets.mix([letter.sources, *np.split(spirals.sources, 2, axis=1)], rng)


def sign_parities(rng):
    blocks = rng.standard_normal((2, N, 3))
    blocks[..., 2] = np.abs(blocks[..., 2]) * np.sign(blocks[..., 0] * blocks[..., 1])
    return datasets.mix(blocks, rng)


def bit_parities(rng):
    bits = rng.integers(2, size=(2, N, 2))
    return datasets.mix(np.dstack([bits, bits.sum(axis=2) % 2]), rng)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("draw", "limit"),
    [
        (lambda rng: datasets.letters("ABC", N, rng), 0.012),
        (students, 0.05),
        (lambda rng: datasets.wireframes((3, 3), N, random_state=rng), 0.01),
        (lambda rng: datasets.modular_sums((3, 3), N, rng), 0.01),
        (bit_parities, 0.002),
        (lambda rng: datasets.pinwheels((3, 4, 3), N, rng), 0.01),
        (checkerboards, 0.015),
        (easy_and_hidden, 0.015),
        (sign_parities, 0.04),
    ],
)
def test_finds_the_sizes_and_separates_with_no_arguments(draw, limit):
    data = draw(np.random.default_rng(1))
    model = ISA().fit(data.X)
    assert error(model, data) < limit
    assert model.verdict_.separated


def test_relaxed_steps_beat_the_best_rotation_which_is_exactly_uncorrelated():
    data = datasets.letters()
    rotated, relaxed = (ISA(2, orthogonal=flag).fit(data.X) for flag in (True, False))
    assert np.allclose(np.cov(rotated.transform(data.X).T, bias=True), np.eye(6))
    assert np.allclose(rotated.rotation_ @ rotated.rotation_.T, np.eye(6))
    assert error(relaxed, data) < 0.5 * error(rotated, data)
    assert relaxed.history_[-1] < relaxed.history_[0]


@pytest.fixture(scope="module")
def uneven():
    rng = np.random.default_rng(0)
    letter = datasets.letters("R", N, rng).sources
    return datasets.mix([rng.random(N), letter, rng.normal(size=(N, 2)), rng.laplace(size=N)], rng)


def test_scalars_stay_single_and_the_gaussian_remainder_is_one_flagged_block(uneven):
    model = ISA().fit(uneven.X)
    assert error(model, uneven) < 0.04
    (flagged,) = np.flatnonzero(model.verdict_.gaussian)
    product = (model.components_ @ uneven.mixing)[model.labels_ == flagged]
    assert np.sum(product[:, 3:5] ** 2) > 0.99 * np.sum(product**2)
    assert "Gaussian" in str(model.verdict_)


@pytest.mark.parametrize(("width", "n_rows", "degrees"), [(6, 200_000, 24), (40, 60_000, 10)])
def test_nearly_gaussian_sources_are_found_when_all_the_rows_show_them(width, n_rows, degrees):
    rng = np.random.default_rng(0)
    data = datasets.mix(rng.standard_t(degrees, (width, n_rows, 1)), rng)
    model = ISA().fit(data.X)
    assert model.subspace_dims_ == (1,) * width
    assert error(model, data) < 0.03
    assert not model.verdict_.gaussian.any()


def test_gaussian_noise_stays_one_block_however_many_its_rows():
    rng, n = np.random.default_rng(0), 200_000
    model = ISA().fit(datasets.mix([rng.laplace(size=(n, 1)), rng.normal(size=(n, 3))], rng).X)
    assert np.array(model.subspace_dims_)[model.verdict_.gaussian].tolist() == [3]


def test_given_sizes_keep_their_order(uneven):
    model = ISA((1, 2, 1, 2)).fit(uneven.X)
    assert model.subspace_dims_ == (1, 2, 1, 2)
    assert model.labels_.tolist() == [0, 1, 1, 2, 3, 3]
    assert error(model, uneven) < 0.04


def test_the_number_of_subspaces_is_enough(uneven):
    assert error(ISA(n_subspaces=4).fit(uneven.X), uneven) < 0.04


def test_scalar_ica_finds_a_source_with_gaussian_kurtosis():
    rng = np.random.default_rng(0)
    levels = rng.choice([-(3**0.5), 0, 3**0.5], (2, N), p=[1 / 6, 2 / 3, 1 / 6])
    data = datasets.mix(rng.normal(levels, 0.3), rng)
    assert error(ISA(1).fit(data.X), data) < 0.03


def test_scattered_outliers_are_left_out_without_a_warning():
    data = datasets.letters()
    X = data.X.copy()
    X[::100] = np.random.default_rng(0).normal(0, 200, X[::100].shape)
    for estimator in ("rego", "knn"):
        model = ISA(2, estimator=estimator).fit(X)
        assert error(model, data) < 0.02
        assert "outliers: 20 of the rows" in str(model.verdict_)


@pytest.mark.filterwarnings("ignore::isa.SeparationWarning")
def test_innovations_separate_sources_that_their_dynamics_make_gaussian():
    shocks = np.split(datasets.letters().sources, 3, axis=1)
    data = datasets.mix([lfilter([1], [1, -0.95], block, axis=0) for block in shocks])
    model = ISA(lags=1).fit(data.X)
    assert error(model, data) < 0.02
    assert error(ISA(2, temporal=False).fit(data.X), data) > 0.1
    assert error(ISA().fit(data.X), data) < 0.02
    assert np.allclose(model.transform(data.X).std(axis=0), 1)
    assert np.allclose(model.inverse_transform(model.transform(data.X)), data.X)


def test_wrong_sizes_warn_of_the_dependence_left():
    with pytest.warns(SeparationWarning, match="Dependence is left"):
        verdict = ISA(3).fit(datasets.letters().X).verdict_
    assert not verdict.separated
    assert verdict.dependence[0, 1] > 0.05


def test_stability_tells_a_real_subspace_from_an_arbitrary_split_of_noise():
    rng = np.random.default_rng(0)
    data = datasets.mix([datasets.letters("A").sources, *rng.normal(size=(2, N, 2))])
    with pytest.warns(GaussianWarning, match="cannot be separated from each other"):
        model = ISA(2).fit(data.X)
    stability = model.stability(data.X, n_resamples=3)
    assert stability[~model.verdict_.gaussian].item() > 0.99
    assert stability[model.verdict_.gaussian].max() < 0.95
    with pytest.raises(ValueError, match="at least 16 rows, got 15"):
        model.stability(data.X[:15])
