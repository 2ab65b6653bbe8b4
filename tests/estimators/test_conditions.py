"""Divergences, information and tests under conditions that act on location, scale or shape.

Tolerances are about three standard deviations across seeds, beyond the bias that rows so few leave.
"""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import estimators as est

N = 1500
EUCLIDEAN = 2 * (stats.norm.pdf(0, 0, 2**0.5) - stats.norm.pdf(1, 0, 2**0.5))  # of a unit shift


def effect(z):
    return 3 * np.sin(2 * z[:, 0]) + z[:, 0] * z[:, -1]


def separate(laws, width, shift=0.4):
    """Draw from the two conditional `laws(z)`, and return the arguments and the true log ratios."""
    rng = np.random.default_rng(0)
    z, w = rng.normal(size=(N, width)), rng.normal(shift, 1, (N, width))
    x, y = laws(z)[0].rvs(random_state=rng), laws(w)[1].rvs(random_state=rng)
    p, q = laws(rng.normal(size=(50_000, width)))
    draws, density = p.rvs(random_state=rng), "logpdf" if hasattr(p.dist, "pdf") else "logpmf"
    ratios = getattr(p, density)(draws) - getattr(q, density)(draws)
    return {"x": x, "y": y, "given": z, "given_y": w}, ratios


def location(z):
    return stats.norm(effect(z) + 1), stats.norm(effect(z))


def scale(z):
    return stats.norm(np.exp(z[:, 0]), np.exp(z[:, 0])), stats.norm(0, np.exp(z[:, 0]))


def shape(z):
    return stats.gamma(1 + np.exp(z[:, 0] / 2), scale=1.7), stats.gamma(1 + np.exp(z[:, 0] / 2))


def changing_gap(z):
    return stats.norm(effect(z) + 1.3 * np.sin(2 * z[:, 0])), stats.norm(effect(z))


def binary(z):
    return stats.bernoulli(expit(effect(z) + 2)), stats.bernoulli(expit(effect(z)))


@pytest.mark.parametrize("alpha", [0.5, 1])
@pytest.mark.parametrize("laws", [location, scale, shape, changing_gap, binary])
def test_a_conditional_divergence_matches_its_laws(laws, alpha):
    arguments, ratios = separate(laws, 1)
    truth = ratios.mean() if alpha == 1 else -2 * np.log(np.exp(-ratios / 2).mean())
    assert est.divergence(**arguments, alpha=alpha) == pytest.approx(truth, abs=0.1 * alpha)


def test_a_curved_effect_of_many_columns_hides_no_divergence():
    def laws(z):
        centre = 5 * np.sin(z.sum(axis=1) * 0.7)
        return stats.norm(centre + 1), stats.norm(centre)

    assert est.divergence(**separate(laws, 6, 0.15)[0]) == pytest.approx(0.5, abs=0.12)


def test_a_shift_of_the_condition_alone_is_no_divergence():
    arguments, _ = separate(lambda z: [stats.norm(effect(z), 0.3)] * 2, 2, 0.7)
    assert abs(est.divergence(**arguments)) < 0.03


def test_a_condition_may_mix_numbers_with_many_categories():
    rng = np.random.default_rng(0)
    site, kind, z = (
        rng.integers(40, size=2 * N),
        rng.integers(4, size=2 * N),
        rng.normal(size=2 * N),
    )
    y = rng.normal(3 * rng.normal(size=40)[site] + np.array([2, -2, 1, -1])[kind] * z)
    given = pd.DataFrame({"site": pd.Categorical(site), "kind": pd.Categorical(kind), "z": z})
    quick = est.KNN(twin=True, learn=False)
    found = est.divergence(y[:N] + 1, y[N:], given=given[:N], given_y=given[N:], estimator=quick)
    assert found == pytest.approx(0.5, abs=0.1)


def test_two_modes_under_other_weights():
    rng = np.random.default_rng(0)
    x, y = (rng.normal(size=(N, 2)) + 8 * (rng.random((N, 1)) < share) for share in (0.5, 0.1))
    assert est.divergence(x, y) == pytest.approx(stats.entropy([0.5, 0.5], [0.1, 0.9]), abs=0.1)


def test_hellingers_distance_is_symmetric():
    rng = np.random.default_rng(0)
    z, x, y = rng.normal(size=300), rng.normal(size=300), rng.exponential(size=300)
    for p, q, given in ((x, y[:200], None), (x + z, y + z, z)):
        one, other = (
            est.divergence(*s, given=given, measure="hellinger") for s in ((p, q), (q, p))
        )
        assert one == pytest.approx(other, abs=0.003)


def test_euclidean_measures_see_through_a_condition():
    quick = {"measure": "euclidean", "estimator": est.KNN(k=10, twin=True, learn=False)}
    rng = np.random.default_rng(0)
    z, (a, b) = rng.normal(size=(N, 6)), rng.normal(size=(2, N))
    x, y = 3 * np.sin(2 * z[:, 0]) + np.array([a, b])
    assert est.divergence(x + 1, y, given=z, **quick) == pytest.approx(EUCLIDEAN, abs=0.035)
    assert abs(est.mutual_information(x, y, given=z, **quick)) < 0.008


def test_conditions_that_barely_overlap_are_said_to():
    arguments, _ = separate(location, 1, shift=4)
    with pytest.warns(est.OverlapWarning, match="not identified"):
        found = est.explain(est.divergence, **arguments)
    assert found.overlap < 0.75


def test_an_infinite_divergence_warns_only_at_the_orders_where_it_is():
    x, y = np.random.default_rng(0).random((2, N))
    with pytest.warns(est.CeilingWarning):
        est.divergence(x + 0.6, y)
    assert est.divergence(x + 0.6, y, measure="hellinger") == pytest.approx(0.6, abs=0.06)


def test_a_divergence_explains_itself():
    arguments, _ = separate(location, 1)
    found = est.explain(est.divergence, **arguments)
    assert found.value == est.divergence(**arguments)
    assert found.candidates["Gaussians"] == pytest.approx(0.5, abs=0.1)
    assert any(name in found.method for name in found.candidates)


@pytest.mark.slow
def test_an_effect_that_is_hard_to_learn_raises_few_alarms():
    def alarm(rng):
        z, noise = rng.normal(size=(400, 4)), rng.normal(size=(2, 400))
        x, y = 4 * np.abs(z).max(axis=1) + noise
        return est.independence_test(x, y, z, n_permutations=39, estimate=False).pvalue <= 0.05

    assert sum(alarm(np.random.default_rng(seed)) for seed in range(12)) <= 2


def test_conditions_that_do_not_overlap_give_no_number():
    z, z_y, a, b = np.random.default_rng(0).normal(size=(4, 1000))
    with pytest.warns(est.OverlapWarning, match="do not overlap"):
        assert np.isnan(est.divergence(a, b, given=z, given_y=z_y + 8))
