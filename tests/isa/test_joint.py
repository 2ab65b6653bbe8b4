"""`JointISA` on sources whose links are known."""

from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest

from isa import GaussianWarning, JointISA, RankWarning, SeparationWarning, metrics
from isa._structure._alignment import align
from isa.metrics import amari_index

N = 1000


def circles(rng, n_sources=2):
    """Two data sets whose sources are linked, but not correlated."""
    angles = rng.uniform(0, 2 * np.pi, (N, n_sources))
    return [rng.normal(f(angles), 0.05) for f in (np.cos, np.sin)]


def complex_normal(rng, *shape):
    return rng.normal(size=(*shape, 2)) @ [1, 1j]


def mixed(sources, rng, extra=0):
    draw = (
        complex_normal
        if np.iscomplexobj(sources[0])
        else lambda rng, *shape: rng.normal(size=shape)
    )
    mixings = [draw(rng, s.shape[1] + extra, s.shape[1]) for s in sources]
    return [s / s.std(axis=0) @ a.T + 5 for s, a in zip(sources, mixings, strict=True)], mixings


def error(model, mixings, dims=1):
    """This is small only if the sets' orders agree too."""
    return metrics.amari_index(
        sum(abs(w @ a) for w, a in zip(model.components_, mixings, strict=True)), dims
    )


@pytest.fixture(scope="module")
def case():
    rng = np.random.default_rng(0)
    sets, mixings = mixed(circles(rng), rng)
    sets[0] = pd.DataFrame(sets[0], columns=["a", "b"])
    return JointISA().fit(sets), sets, mixings


def test_uncorrelated_links_are_found(case):
    model, _, mixings = case
    assert error(model, mixings) < 0.02
    assert model.verdict_.separated
    assert model.links_[:, 0, 1].min() > 0.3


def test_components_have_unit_variance_and_mix_back(case):
    model, sets, _ = case
    components = model.transform(sets)
    np.testing.assert_allclose(np.std(components, axis=1), 1)
    np.testing.assert_allclose(model.inverse_transform(components), sets)
    np.testing.assert_allclose(np.add(model.project(sets, 0), model.remove(sets, 0)), sets)
    np.testing.assert_allclose(np.ptp(model.remove(sets, [0, 1]), axis=1), 0, atol=1e-10)
    with pytest.raises(ValueError, match=r"columns \['a', 'b'\]"):
        model.transform([sets[0][["b", "a"]], sets[1]])
    with pytest.raises(ValueError, match="Expected 2 data sets, got 1"):
        model.transform(sets[1])


def test_gaussian_sources_need_correlations_that_differ():
    rng = np.random.default_rng(1)
    first, noise = rng.normal(size=(2, N, 2))
    sets, mixings = mixed([first, first + noise * [1.5, 0.2]], rng)
    model = JointISA().fit(sets)
    assert error(model, mixings) < 0.05
    correlations = np.mean(np.prod(model.transform(sets), axis=0), axis=0)
    np.testing.assert_allclose(correlations, 1 / np.hypot(1, [0.2, 1.5]), atol=0.06)
    with pytest.warns(GaussianWarning):
        JointISA().fit(mixed([first, first + noise], rng)[0])


def test_sets_that_share_their_sources_exactly_and_have_spare_columns():
    rng = np.random.default_rng(2)
    sets, mixings = mixed([rng.random((N, 2))] * 2, rng, extra=1)
    with pytest.warns(RankWarning, match="have rank 2"):
        assert error(JointISA().fit(sets), mixings) < 0.05


def test_alignment_reaches_the_best_of_all_orders():
    rng = np.random.default_rng(0)
    for _ in range(10):
        truth = rng.permuted(np.tile(np.arange(3), (3, 1)), axis=1)
        affinity = (truth[:, None, :, None] == truth[:, None]) + rng.random((3, 3, 3, 3))
        affinity = (affinity + affinity.transpose(1, 0, 3, 2)) * (1 - np.eye(3))[..., None, None]

        def total(orders, affinity=affinity):
            pairs = product(enumerate(orders), repeat=2)
            return sum(affinity[k, m, a, b].sum() for (k, a), (m, b) in pairs)

        best = max(map(total, product([(0, 1, 2)], *[list(permutations(range(3)))] * 2)))
        assert total(align(affinity, [3, 3, 3])) == pytest.approx(best)


X = np.random.default_rng(0).random((50, 3))


@pytest.mark.parametrize(
    ("sets", "options", "words"),
    [
        ([X, X[1:]], {}, "same rows"),
        ([X, 0 * X + 0.1], {}, "data set 1 is constant"),
        ([X, np.where(X > 0.99, np.nan, X)], {}, "Data set 1 contains NaN"),
        ([X.T, X.T], {}, "transpose"),
        (X[:, 0], {}, "must have shape"),
        ([X, X], {"n_components": [2]}, "one for each"),
        ([X, X], {"n_components": 4}, "rank, 3"),
        ([X, X[:, :2]], {"subspace_dims": (2, 1)}, "n_components=2"),
        ([X, X], {"estimator": "ksg"}, "unknown"),
    ],
)
def test_bad_input_is_refused_with_its_cause(sets, options, words):
    with pytest.raises(ValueError, match=words):
        JointISA(**options).fit(sets)


@pytest.mark.slow
def test_a_smaller_set_lacks_the_last_source():
    rng = np.random.default_rng(3)
    cosines, sines = circles(rng, 3)
    sets, _ = mixed([cosines[:, 1:], sines], rng)
    small, large = JointISA().fit_transform(sets)
    assert np.std(small**2 + large[:, :2] ** 2) < 0.3
    assert abs(np.corrcoef(large[:, 2], sines[:, 0])[0, 1]) > 0.99


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["circular", "on a line", "non-circular Gaussian"])
def test_one_complex_set_gives_complex_ica(kind):
    rng = np.random.default_rng(4)
    noise = complex_normal(rng, 2 * N, 3)
    sources = {
        "circular": np.c_[np.sign(noise[:, :2]), noise[:, 2] ** 2],
        "on a line": rng.choice([-1, 1], (2 * N, 3)) + 0.05 * noise,
        "non-circular Gaussian": noise.real + 1j * noise.imag * [0.1, 0.4, 1],
    }[kind]
    (x,), mixings = mixed([sources], rng)
    model = JointISA().fit(x)
    assert error(model, mixings) < 0.04
    np.testing.assert_allclose(model.inverse_transform(model.transform(x)), x)


@pytest.mark.slow
@pytest.mark.parametrize("dims", ["auto", (2, 1)])
def test_a_complex_subspace_is_found(dims):
    rng = np.random.default_rng(5)
    sphere, ring = complex_normal(rng, 2 * N, 2), np.sign(complex_normal(rng, 2 * N, 1))
    sources = np.c_[sphere / np.linalg.norm(sphere, axis=1, keepdims=True), ring]
    sets, mixings = mixed([sources + 0.05 * complex_normal(rng, 2 * N, 3)], rng)
    model = JointISA(dims).fit(sets)
    assert model.subspace_dims_ == (2, 1)
    assert abs(model.components_[0] @ mixings[0])[[0, 1, 2, 2], [2, 2, 0, 1]].max() < 0.03


def test_a_burst_in_one_set_is_left_out():
    rng = np.random.default_rng(1)
    sets, mixings = mixed(circles(rng), rng)
    sets[1][500] += [300, -800]
    model = JointISA().fit(sets)
    assert model.verdict_.bursts.tolist() == [[500, 501]]
    assert error(model, mixings) < 0.02


def test_sets_that_nothing_links_warn():
    with pytest.warns(SeparationWarning, match="Nothing links"):
        JointISA().fit(list(np.random.default_rng(0).uniform(size=(2, N, 2))))


def test_clipped_rows_are_named_and_left_out():
    rng = np.random.default_rng(0)
    shared, A = rng.laplace(size=(2000, 2)), np.array([[1, 0.6], [-0.4, 1]])
    first, second = ((shared + 0.5 * rng.laplace(size=shared.shape)) @ A.T for _ in range(2))
    second[:, 0] = second[:, 0].clip(max=np.quantile(second[:, 0], 0.97))
    with pytest.warns(UserWarning, match="3% of the rows are clipped, in channel '0 of set 1'"):
        model = JointISA().fit([first, second])
    assert amari_index(model.components_[1] @ A, 1) < 0.06
