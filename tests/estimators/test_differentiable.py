"""The JAX forms against the NumPy ones, and their gradients against finite differences."""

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


@pytest.mark.parametrize("name", ["mutual_information", "divergence"])
def test_duplicates_keep_values_and_gradients_finite(name):
    step = jax.jit(jax.value_and_grad(lambda x: getattr(differentiable, name)(x, x, alpha=0.7)))
    for x in (X.round(), np.repeat(X[:6], 20, axis=0), np.zeros_like(X)):
        assert all(np.isfinite(part).all() for part in step(x))


def test_descent_on_batches_removes_a_dependence():
    def loss(a, x, noise):
        return differentiable.mutual_information(x, noise + (2 - a) * x)

    slope, path = jax.jit(jax.grad(loss)), [0.0]
    for batch in np.random.default_rng(1).normal(size=(160, 2, 300)):
        path.append(path[-1] - 0.2 * float(slope(path[-1], *batch)))
    a = np.mean(path[60:])  # Single steps scatter around the optimum.
    assert a == pytest.approx(2, abs=0.2)


def test_shapes_are_checked():
    with pytest.raises(ValueError, match=r"\(120, 2\), \(119, 2\)"):
        differentiable.mutual_information(X, Y[1:])
    with pytest.raises(ValueError, match="numbers of columns"):
        differentiable.divergence(X, Y, given_y=Z)


def test_a_label_of_any_type_has_information_and_a_useful_gradient():
    rng = np.random.default_rng(2)
    label, noise = rng.integers(2, size=400), rng.normal(size=400)
    step = jax.jit(
        jax.value_and_grad(lambda gap, y: differentiable.mutual_information(noise + gap * label, y))
    )
    assert abs(step(0.0, 1.0 * label)[0]) < 0.02
    value, slope = step(2.0, 1.0 * label)
    # By integration, for unit Gaussians 2 apart
    assert (value, slope) == pytest.approx((0.337, 0.225), abs=0.08)
    assert step(30.0, 1.0 * label)[0] == pytest.approx(np.log(2), abs=0.02)


@pytest.mark.slow
def test_labels_have_an_entropy_and_can_be_a_condition():
    rng = np.random.default_rng(3)
    label, (a, b) = rng.integers(2, size=600), rng.normal(size=(2, 600))
    swapped = differentiable.mutual_information(label > 0, a + 30.0 * label)
    assert swapped == pytest.approx(np.log(2), abs=0.02)
    assert differentiable.entropy(label) == pytest.approx(np.log(2), abs=0.05)
    assert differentiable.entropy(a + 4 * label, given=label) == pytest.approx(1.42, abs=0.1)
    assert abs(differentiable.mutual_information(a + 4 * label, b + 4 * label, given=label)) < 0.15


def test_an_independent_label_of_many_named_classes_has_no_information():
    rng = np.random.default_rng(0)
    names = rng.choice(list("abcdefghijklmnopqrstuvwxyz"), 400)
    assert abs(differentiable.mutual_information(rng.normal(size=(400, 2)), names)) < 0.1
