"""The JAX losses: against the NumPy estimates, closed forms, invariances and finite differences."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import estimators as est
from estimators import differentiable

X, E, Z, W = np.random.default_rng(0).normal(size=(4, 120, 2))
Y = X + E
CALLS = [
    ("entropy", (), {"measure": "tsallis", "alpha": 0.7}),
    ("total_correlation", (), {}),
    ("mutual_information", (Y,), {"given": Z, "alpha": 0.7}),
    ("mutual_information", (Y,), {"given": Z, "measure": "euclidean"}),
    ("divergence", (Y,), {"given": Z, "measure": "hellinger"}),
    ("divergence", (Y[:90],), {"given": Z, "given_y": W[:90]}),
    ("divergence", (Y,), {"measure": "euclidean"}),
]


@pytest.mark.parametrize(("name", "others", "options"), CALLS)
def test_values_and_gradients(name, others, options):
    def reference(x):
        return getattr(est, name)(x, *others, **options, estimator=est.KNN(prepare=False))

    def loss(x):
        return getattr(differentiable, name)(x, *others, **options, k=5, whiten=False)

    value, gradient = jax.jit(jax.value_and_grad(loss))(X)
    assert value == pytest.approx(reference(X), rel=1e-3, abs=1e-5)
    slope = (reference(X + 1e-7 * W) - reference(X - 1e-7 * W)) / 2e-7
    assert np.sum(gradient * W) == pytest.approx(slope, rel=2e-3, abs=1e-5)


def test_whitening_matches_numpy_and_ignores_units():
    found = jax.jit(partial(differentiable.mutual_information, given=Z, k=5))(1e6 * X, 1e-6 * Y)
    assert found == pytest.approx(est.mutual_information(X, Y, given=Z, estimator="knn"), abs=1e-3)


def test_vmap_of_the_gradient_of_a_scale():
    # H(s X) = H(X) + 2 log s
    slopes = jax.jit(jax.vmap(jax.grad(lambda s: differentiable.entropy(s * X))))
    assert slopes(jnp.array([0.5, 4.0])) == pytest.approx([4, 0.5], rel=1e-3)


@pytest.mark.parametrize(("name", "alpha"), [("mutual_information", 0.7), ("divergence", 2)])
def test_duplicates_keep_values_and_gradients_finite(name, alpha):
    step = jax.jit(jax.value_and_grad(lambda x: getattr(differentiable, name)(x, x, alpha=alpha)))
    for x in (X.round(), np.repeat(X[:6], 20, axis=0), np.zeros_like(X)):
        assert all(np.isfinite(part).all() for part in step(x))


def test_shapes_are_checked():
    with pytest.raises(ValueError, match=r"\(120, 2\), \(119, 2\)"):
        differentiable.mutual_information(X, Y[1:])
    with pytest.raises(ValueError, match="numbers of columns"):
        differentiable.divergence(X, Y, given_y=Z)


@pytest.mark.parametrize("k", [None, 5])
def test_nothing_calls_the_host(k):
    def loss(x):
        information = differentiable.mutual_information(x, Y[:, 0] > 0, given=Z, k=k)
        return information + differentiable.divergence(x, Y, k=k) + differentiable.entropy(x, k=k)

    assert "callback" not in str(jax.make_jaxpr(loss)(X))


def test_information_on_batches_like_a_networks():
    """All the cases have one shape, and so one compilation. Their standard errors are 0.02."""
    rng = np.random.default_rng(1)
    x, noise = rng.normal(size=(2, 6, 256, 12))

    def mean(xs, ys):
        return np.mean(
            [differentiable.mutual_information(*pair) for pair in zip(xs, ys, strict=True)]
        )

    def padded(v):  # with copies, sums and constants
        return np.concatenate(
            [v[..., :2], v[..., :2] @ rng.normal(size=(2, 6)), 0 * v[..., :4] + 0.1], -1
        )

    assert abs(mean(x, noise)) < 0.03
    assert abs(mean(x.clip(0), noise.clip(0))) < 0.03
    assert mean(x, 0 * noise + 0.1) == pytest.approx(0, abs=1e-4)
    assert mean(padded(x), padded(x + noise)) == pytest.approx(np.log(2), abs=0.08)
    assert mean(padded(x), padded(x**2 + noise / 2)) > 0.5  # which no correlation shows
    assert np.isnan(differentiable.mutual_information(np.where(x[0] > 3, np.nan, x[0]), x[1]))


def test_dead_and_copied_columns_leave_an_entropy_alone():
    padded = np.c_[X, X @ [1, 2], np.full(120, 0.3)]
    truth = np.log(2 * np.pi * np.e)
    assert differentiable.entropy(padded) == pytest.approx(truth, abs=0.2)
    assert differentiable.entropy(padded, k=5) == pytest.approx(
        float(differentiable.entropy(X, k=5)), abs=1e-4
    )


@pytest.mark.parametrize("alpha", [0.5, pytest.param(2, marks=pytest.mark.slow)])
def test_descent_on_batches_fits_the_scale_of_a_law_that_is_not_gaussian(alpha):
    def loss(log_scale, a, b):
        return differentiable.divergence(jnp.exp(log_scale) * a, b / 2, alpha=alpha)

    slope, path = jax.jit(jax.grad(loss)), [0.0]
    for batch in np.random.default_rng(1).laplace(size=(150, 2, 120, 2)):
        path.append(path[-1] - 0.05 * np.tanh(float(slope(path[-1], *batch)) / alpha))
    assert np.exp(np.mean(path[60:])) == pytest.approx(0.5, rel=0.08)


def test_a_label_of_any_type_has_information_and_a_useful_gradient():
    rng = np.random.default_rng(2)
    label, noise = rng.integers(2, size=400), rng.normal(size=400)
    step = jax.jit(
        jax.value_and_grad(lambda gap, y: differentiable.mutual_information(noise + gap * y, y))
    )
    assert abs(step(0.0, 1.0 * label)[0]) < 0.02
    # By integration, for unit Gaussians 2 apart
    assert step(2.0, 1.0 * label) == pytest.approx((0.337, 0.225), abs=0.08)
    assert step(30.0, 1.0 * label)[0] == pytest.approx(np.log(2), abs=0.02)
    assert step(30.0, 1.0 * (np.arange(400) % 10))[0] == pytest.approx(np.log(10), abs=0.1)


@pytest.mark.slow
def test_labels_have_an_entropy_and_can_be_a_condition():
    rng = np.random.default_rng(3)
    label, (a, b) = rng.integers(2, size=600), rng.normal(size=(2, 600))
    names = rng.choice(list("abcdefghijklmnopqrstuvwxyz"), 600)
    assert abs(differentiable.mutual_information(a, names)) < 0.05
    assert differentiable.entropy(label) == pytest.approx(np.log(2), abs=0.1)
    assert differentiable.entropy(a + 4 * label, given=label) == pytest.approx(1.42, abs=0.1)
    for condition in (label, np.sin(2 * rng.normal(size=600))):
        shared = 4 * condition**2
        assert (
            abs(differentiable.mutual_information(a + shared, b + shared, given=condition)) < 0.03
        )


@pytest.mark.slow
def test_long_batches_and_conditional_divergences_match_closed_forms():
    a, b, c, d = np.random.default_rng(4).normal(size=(4, 1500))
    columns = np.c_[a, a + b, a + c]
    assert differentiable.total_correlation(columns) == pytest.approx(np.log(2), abs=0.06)
    for shift in (0, 1):  # The conditions differ too, which must not count.
        x, y = a**2 + c + shift, (b + 0.7) ** 2 + d
        found = differentiable.divergence(x, y, given=a, given_y=b + 0.7)
        assert found == pytest.approx(shift / 2, abs=0.02 + 0.1 * shift)
