"""How many components there are: above rounding, above noise, or by a share of the variance."""

import numpy as np
import pytest

from isa import ISA, datasets
from isa._stages._prepare._prepare import prepare
from isa.metrics import amari_index


def whitened(X, reduction=None):
    return prepare([X], reduction, cutoff=None, robust=False).white


def noisy(rng, n_sources, n_channels, n=3000, spread=1.0):
    sources = rng.laplace(0, 0.5**0.5, (n, n_sources))
    noise = rng.lognormal(-1, spread, n_channels) * rng.normal(size=(n, n_channels))
    return sources, sources @ rng.normal(size=(n_sources, n_channels)) + noise


def unexplained(sources, estimates):
    centred = sources - sources.mean(axis=0)
    return np.var(centred - estimates @ np.linalg.lstsq(estimates, centred)[0])


@pytest.mark.parametrize(("n_sources", "n_channels"), [(2, 8), (4, 12), (6, 24), (10, 40)])
@pytest.mark.parametrize("referenced", [False, True])
def test_the_sources_above_uneven_noise_are_counted_and_weighted_at_best(
    n_sources, n_channels, referenced
):
    sources, X = noisy(np.random.default_rng(n_channels), n_sources, n_channels)
    X -= referenced * X.mean(axis=1, keepdims=True)
    kept = whitened(X, "auto").rows.sample()
    assert kept.shape[1] == n_sources
    assert np.allclose(kept.T @ kept / len(X), np.eye(n_sources))
    assert unexplained(sources, kept) < unexplained(sources, X - X.mean(axis=0)) + 0.002


def test_two_spare_channels_are_enough_where_the_noise_is_even():
    assert whitened(noisy(np.random.default_rng(0), 6, 8, spread=0)[1], "auto").rows.dim == 6


@pytest.mark.parametrize("n_channels", [2, 3, 5, 8, 13])
def test_a_mixture_with_no_noise_keeps_every_source(n_channels):
    for rng in map(np.random.default_rng, range(4)):
        X = rng.laplace(size=(3000, n_channels)) @ rng.normal(size=(n_channels, n_channels))
        assert whitened(X, "auto").rows.dim == n_channels


@pytest.mark.parametrize("n_components", [3, "auto"])
def test_a_table_with_more_channels_than_rows_works_once_reduced(n_components):
    rng = np.random.default_rng(0)
    sources, mixing = rng.exponential(size=(300, 3)), rng.normal(size=(700, 3))
    X = rng.normal(sources @ mixing.T, rng.uniform(0.05, 0.5, 700))
    model = ISA(1, n_components=n_components).fit(X)
    assert amari_index(model.components_ @ mixing, 1) < 0.05
    with pytest.raises(ValueError, match="reduce them with n_components"):
        ISA(1).fit(X)


@pytest.mark.parametrize("share", [0.5, 0.9, 0.99])
def test_a_share_of_the_variance_keeps_as_many_as_scikit_learn_does(share):
    from sklearn.decomposition import PCA

    X = noisy(np.random.default_rng(0), 5, 12)[1]
    assert whitened(X, share).rows.dim == PCA(share).fit(X / X.std(axis=0)).n_components_


def sixteen_bits(X):
    low, step = X.min(axis=0), np.ptp(X, axis=0) / 65535
    return low + step * np.rint((X - low) / step)


@pytest.mark.parametrize(
    "rounded",
    [
        lambda X: X.round(2),
        lambda X: (100 * X).round().astype(int),
        sixteen_bits,
        lambda X: sixteen_bits(X).astype(np.float32) * 1e-6,
        np.vectorize(lambda value: float(f"{value:.4g}")),
    ],
    ids=["decimals", "integers", "16 bits", "single precision", "significant digits"],
)
def test_rounding_noise_is_no_component(rounded):
    rng = np.random.default_rng(0)
    X = rng.laplace(size=(3000, 6)) @ rng.normal(size=(6, 6))
    assert whitened(rounded(X)).rank == 6
    X[:, 0] = (X[:, 1] + 2 * X[:, 2]) / 3  # interpolated
    assert whitened(rounded(X - X.mean(axis=1, keepdims=True))).rank == 4


def test_columns_that_are_discrete_by_nature_are_exact():
    rare = np.random.default_rng(0).random((3000, 4)) < 0.05
    assert whitened(rare @ np.triu(np.ones((4, 4)))).rank == 4


@pytest.mark.slow
def test_spare_channels_form_one_remainder():
    rng = np.random.default_rng(0)
    X = datasets.letters("ABC", 5000, rng).sources @ rng.normal(size=(6, 24))
    model = ISA().fit(rng.normal(X, 0.2))
    assert sorted(model.subspace_dims_) == [2, 2, 2, 18]
    assert model.verdict_.gaussian.sum() == 1
