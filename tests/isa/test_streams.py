"""`ISA.partial_fit`, on mixtures that turn, jump and fail."""

import warnings

import numpy as np
import pytest
from scipy.linalg import expm
from sklearn.exceptions import NotFittedError

import isa
from isa import ISA, SeparationWarning, datasets
from isa.metrics import amari_index

A = np.array([[1, 0.6, -0.3], [0.4, 1, 0.2], [-0.5, 0.3, 1]])
SPIN = np.array([[0, 1, -1], [-1, 0, 1], [1, -1, 0]])


def sources(n, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, (n, 3))


def places(model, mixing):
    product = model.components_ @ mixing
    best = abs(product).argmax(axis=1)
    return (*best, *np.sign(product[range(3), best]))


@pytest.mark.parametrize("size", [37, 400])
def test_a_turning_mixture_is_followed_in_one_order(size):
    model, seen = ISA(1, window=800), set()
    for start in range(0, 4000, size):
        mixing = A @ expm(start * 1e-4 * SPIN)
        model.partial_fit(sources(size, start) @ mixing.T)
        seen |= {places(model, mixing)} if start > 300 else set()
    assert len(seen) == 1
    assert amari_index(model.components_ @ mixing, 1) < 0.06
    assert amari_index(np.linalg.inv(A) @ mixing, 1) > 0.3
    assert len(model._window.rows) == 800


def test_unknown_sizes_are_found_as_the_window_fills():
    data, model = datasets.letters("AB", 2400), ISA(window=1500)
    for block in np.split(data.X, 8):
        model.partial_fit(block)
    assert model.subspace_dims_ == (2, 2)
    assert amari_index(model.components_ @ data.mixing, 2) < 0.03


def test_the_sources_are_found_again_after_a_jump():
    model, jumped = ISA(1, window=600).fit(sources(600) @ A.T), A @ expm(0.5 * SPIN)
    model.partial_fit(sources(600, 1) @ A.T)
    with warnings.catch_warnings(action="ignore"):  # Half of the window is of each mixture.
        model.partial_fit(sources(300, 2) @ jumped.T)
    assert not model.verdict_.separated
    model.partial_fit(sources(600, 3) @ jumped.T)
    assert model.verdict_.separated
    assert amari_index(model.components_ @ jumped, 1) < 0.03


def test_a_saved_model_goes_on_as_if_it_had_not_been(tmp_path):
    first, second, third = np.split(sources(1200) @ A.T, 3)
    model = ISA(1, window=600).partial_fit(first).partial_fit(second)
    isa.save(model, tmp_path / "model.npz")
    loaded = isa.load(tmp_path / "model.npz").partial_fit(third)
    assert np.array_equal(loaded.components_, model.partial_fit(third).components_)


def test_a_fit_stays_until_the_window_has_as_many_rows():
    model = ISA(1).fit(sources(500) @ A.T)
    before, order = model.components_, places(model, A)
    assert model.partial_fit(sources(400, 1) @ A.T).components_ is before
    assert model.partial_fit(sources(400, 2) @ A.T).components_ is not before
    assert places(model, A) == order


def test_single_rows_are_kept_until_they_are_enough():
    model, X = ISA(1), sources(30) @ A.T
    for row in X[:-1]:
        model.partial_fit(row[None])
    with pytest.raises(NotFittedError, match="1 more rows"):
        model.transform(X)
    assert model.partial_fit(X[-1:]).transform(X).shape == (30, 3)


def test_a_bad_block_leaves_the_model_as_it_was():
    X = sources(1500) @ A.T
    model, untouched = (ISA(1, window=500).partial_fit(X[:500]) for _ in range(2))
    with pytest.raises(ValueError, match="2 features"):
        model.partial_fit(X[:100, :2])
    with pytest.raises(ValueError, match="missing"):
        model.partial_fit(np.where(X > 1, np.nan, X))
    found = [each.partial_fit(X[500:800]).components_ for each in (model, untouched)]
    assert np.array_equal(*found)
    with pytest.warns(SeparationWarning, match="stays as it was"):
        model.partial_fit(X * [1, 1, 0])
    assert model.components_ is found[0]
    assert amari_index(model.partial_fit(X[:500]).components_ @ A, 1) < 0.03


def test_silence_and_hiss_are_waited_out_in_one_order():
    model, hiss = ISA(1, window=500), np.random.default_rng(0).normal(0, 1e-3, (1000, 3))
    with pytest.warns(SeparationWarning, match=r"\[0, 1, 2\] are constant"):
        model.partial_fit(np.zeros((100, 3)))
    order = places(model.partial_fit(sources(500) @ A.T), A)
    with warnings.catch_warnings(record=True, action="always") as caught:
        for block in np.split(hiss, 5):
            model.partial_fit(block)
    assert "Gaussian noise" in str(caught[-1].message)
    assert places(model.partial_fit(sources(500, 1) @ A.T), A) == order


@pytest.mark.filterwarnings("ignore::isa.SeparationWarning")  # Two channels hold three sources.
def test_a_channel_that_wakes_adds_its_source():
    model, X = ISA(1, window=500), sources(2400) @ A.T
    X[:700, 2] = 0
    for block in np.split(X, 12):
        model.partial_fit(block)
    assert amari_index(model.components_ @ A, 1) < 0.03


def test_an_interrupted_fit_leaves_the_last_one_whole(monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    X = sources(300) @ A.T
    found = (model := ISA(1)).fit_transform(X)
    monkeypatch.setattr("isa._models._isa._model.separate", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X[:, :2])
    assert np.array_equal(model.transform(X), found)
