"""The default information on dependence that defeats plain counts, and on none at all."""

import numpy as np
import pytest
from scipy import stats

import estimators as est

N = 1500
PLAIN = est.KSG(twin=False)


def gaussian(rng, dim, r):
    x, noise = rng.normal(size=(2, N, dim))
    return x, r * x + np.sqrt(1 - r**2) * noise, -dim / 2 * np.log(1 - r**2)


def wide(rng):
    x, y, truth = gaussian(rng, 8, 0.7)
    return np.exp(x), y**3, truth


def nearly_exact(rng):
    return gaussian(rng, 1, 0.999999)


def student(rng):
    points = rng.normal(size=(N, 8)) / np.abs(rng.normal(size=(N, 1)))
    part, whole = (stats.multivariate_t(shape=np.eye(d), df=1).entropy() for d in (4, 8))
    return np.arcsinh(points[:, :4]), points[:, 4:], 2 * part - whole


def bent(rng):
    x, y, truth = gaussian(rng, 2, 0.9)
    x[:, 1] += 3 * np.sin(2 * x[:, 0])
    y[:, 0] += 2 * y[:, 1] ** 2
    return x, y, truth


def channel(rng):
    x, noise = rng.random((2, N, 3))
    return x, x + 0.3 * noise, 3 * (0.15 - np.log(0.3))


def sines(rng):
    x, noise = rng.uniform(-1, 1, (2, N, 2))
    clean = np.sin(np.pi * np.linspace(-1, 1, 2000))
    y = np.sin(3 * np.pi * x) + 0.3 * noise
    density = np.mean(np.abs(y[..., None] - clean) < 0.3, axis=-1) / 0.6
    return x, y, -2 * np.mean(np.log(0.6 * density))


def classes(rng):
    label = rng.integers(3, size=N)
    y = 2.5 * np.eye(8)[label] + rng.normal(size=(N, 8))
    posterior = np.exp(2.5 * y[:, :3]) / np.exp(2.5 * y[:, :3]).sum(axis=1, keepdims=True)
    return label, y, np.mean(np.log(3 * posterior[np.arange(N), label]))


@pytest.mark.parametrize(
    "task",
    [
        nearly_exact,
        classes,
        *(
            pytest.param(task, marks=pytest.mark.slow)
            for task in (wide, student, bent, channel, sines)
        ),
    ],
)
@pytest.mark.filterwarnings("ignore::estimators.CeilingWarning")
@pytest.mark.filterwarnings("ignore::estimators.LowerBoundWarning")
def test_corrections_remove_most_of_the_error(task):
    x, y, truth = task(np.random.default_rng(0))
    error = est.mutual_information(x, y) - truth
    assert -0.25 < error < 0.15  # What is measured on held-out rows errs low.
    assert abs(error) < 0.4 * (truth - est.mutual_information(x, y, estimator=PLAIN))


@pytest.mark.slow
def test_corrections_hold_at_other_orders():
    x, y, _ = channel(np.random.default_rng(1))
    truth = 3 * (-np.log(0.3) + np.log(0.7 + 0.6 / 2.5) / -0.5)
    assert est.mutual_information(x, y, alpha=0.5) == pytest.approx(truth, abs=0.25)


@pytest.mark.parametrize("task", [student, bent, classes])
def test_structure_inside_independent_variables_is_not_information(task):
    rng = np.random.default_rng(2)
    assert abs(est.mutual_information(task(rng)[0], task(rng)[1])) < 0.04


@pytest.mark.slow
def test_small_independent_samples_average_to_zero():
    draws = np.exp(np.random.default_rng(3).normal(size=(20, 2, 100, 5)))
    assert abs(np.mean([est.mutual_information(x, y) for x, y in draws])) < 0.03


def test_a_target_on_a_thin_curve_is_not_overestimated():
    rng = np.random.default_rng(4)
    x, y, truth = gaussian(rng, 1, 0.8)
    curve = np.hstack([y, np.sin(2 * y), np.cos(2 * y), y**2]) + rng.normal(0, 0.02, (N, 4))
    assert est.mutual_information(x, curve) == pytest.approx(truth, abs=0.08)


@pytest.mark.parametrize("effect", [lambda z: np.sum(z**2, 1), lambda z: np.sin(z.sum(1) / 2) * 5])
def test_a_nonlinear_common_cause_is_removed(effect):
    rng = np.random.default_rng(5)
    (a, b), z = rng.normal(size=(2, N)), rng.normal(size=(N, 6))
    assert abs(est.mutual_information(effect(z) + a, effect(z) + b, given=z)) < 0.03
