"""The parts of the model of time, against closed forms, brute force and finite differences."""

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from isa._data._batches import Batch, Batches
from isa._data._loudness import Windows
from isa._data._rows import Rows
from isa._data._spans import Spans
from isa._time._innovations import Predictor, innovations, innovations_vjp, residuals
from isa._time._memory import follows_its_past
from isa._time._predictor import choose_predictor, first_predictor


def as_rows(y, lengths=None):
    y = np.column_stack([y])
    spans = Spans.of_lengths(lengths or [len(y)])
    return Rows(y, spans, np.zeros(y.shape[1]), np.eye(y.shape[1])[None])


def in_time(y, n_lags=16, lengths=None):
    return Batches(as_rows(y, lengths), n_lags)[0]


@settings(max_examples=50, derandomize=True, deadline=None)
@given(
    st.lists(st.lists(st.booleans(), min_size=1, max_size=12), min_size=1, max_size=4),
    st.integers(0, 3),
)
def test_spans_keep_the_rows_with_an_unbroken_past_in_their_own_run(runs, n_lags):
    gaps = np.concatenate(runs)
    run = np.repeat(range(len(runs)), list(map(len, runs)))
    spans = Spans.of_lengths(list(map(len, runs))).without(gaps).with_past(n_lags)
    expected = [
        t
        for t in range(n_lags, len(gaps))
        if run[t - n_lags] == run[t] and not gaps[t - n_lags : t + 1].any()
    ]
    assert spans.rows(np.arange(len(spans))).tolist() == expected


def test_a_filter_never_reaches_across_an_edge():
    rng = np.random.default_rng(0)
    y, filters = rng.normal(size=(2600, 2)), rng.normal(size=(3, 2, 2))
    expected = [
        sum(run[2 - lag : len(run) - lag] @ matrix for lag, matrix in enumerate(filters))
        for run in np.split(y, [1500, 1503])
    ]
    assert np.allclose(residuals(filters, in_time(y, 2, [1500, 3, 1097])), np.vstack(expected))


def test_a_window_is_the_mean_of_the_other_rows_nearby_in_its_stretch():
    power = np.random.default_rng(0).exponential(size=93)
    means = Windows.of(np.repeat([0, 1], [48, 45])).means(power, np.array([20, 47, 90]))
    for found, (row, start, stop) in zip(
        means[0], [(20, 8, 32), (47, 32, 48), (90, 80, 93)], strict=True
    ):
        assert found == pytest.approx(np.delete(power[start:stop], row - start).mean())


@pytest.mark.parametrize("dim", [1, 3])
def test_the_gradient_through_the_innovations_matches_finite_differences(dim):
    rng = np.random.default_rng(dim)
    block = in_time(rng.normal(size=(1500, dim)), 3, [1100, 400])
    predictor = Predictor.of(rng.normal(size=(4, dim, dim)), rng.random(5))

    def rate(rows):
        found = innovations(predictor, Batch(rows, block.timing))
        return np.log(np.cosh(found.values)).sum(axis=1).mean() + found.log_volume

    found, step = innovations(predictor, block), rng.normal(0, 1e-6, block.rows.shape)
    gradient = innovations_vjp(block, predictor, found, np.tanh(found.values) / len(found.values))
    change = (rate(block.rows + step) - rate(block.rows - step)) / 2
    assert np.sum(gradient * step) == pytest.approx(change, rel=1e-5)


@pytest.mark.parametrize("order", [None, 0, 2])
def test_the_filters_on_the_device_are_those_on_the_host(order):
    rng = np.random.default_rng(0)
    host, predictor = in_time(rng.normal(size=(1500, 2)), 3, [1100, 400]), None
    if order is not None:
        predictor = Predictor.of(rng.normal(size=(order + 1, 2, 2)), rng.random(5))

    def evaluate(block):
        found = innovations(predictor, block)
        return (
            found.log_volume,
            found.values,
            innovations_vjp(block, predictor, found, found.values**3),
        )

    with jax.enable_x64(True):
        results = evaluate(jax.device_put(host))
    assert all(isinstance(result, jax.Array) for result in results[1:])
    for found, expected in zip(results, evaluate(host), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-8)


def test_an_autoregression_has_its_closed_form_entropy_rate():
    y = lfilter([0.6], [1, -0.8], np.random.default_rng(0).normal(size=8000))
    predictor = choose_predictor(in_time(y))
    assert (predictor.filters[:, 0, 0] / predictor.filters[0, 0, 0]) == pytest.approx(
        [1, -0.8], abs=0.03
    )
    assert innovations(predictor, in_time(y)).log_volume == pytest.approx(np.log(0.6), abs=0.02)


def test_a_changing_loudness_is_tracked():
    level = np.exp(np.sin(np.arange(8000) / 200))
    block = in_time(level * np.random.default_rng(0).normal(size=8000))
    found = innovations(choose_predictor(block), block)
    assert np.corrcoef(np.log(found.scale), np.log(level[16:]))[0, 1] > 0.98


def test_a_filter_that_would_blur_a_sharp_density_is_not_used():
    rng = np.random.default_rng(0)
    signs = np.cumprod(np.where(rng.random(4000) < 0.35, -1, 1))
    block = in_time(rng.normal(signs, 0.05))
    assert len(first_predictor(block).filters) > 1
    assert choose_predictor(block) is None


@pytest.mark.parametrize("seed", range(8))
def test_independent_rows_have_no_past_whatever_their_tails_or_sorting(seed):
    rng = np.random.default_rng(seed)
    y = rng.standard_t(rng.uniform(2, 30), (rng.integers(100, 5000), rng.integers(1, 9)))
    y /= y.std(axis=0)
    assert not follows_its_past(as_rows(y))
    y[:, -1] = y[:, -1].round(1)
    assert not follows_its_past(as_rows(y[np.argsort((-1) ** seed * y[:, -1])]))


def test_one_source_with_a_past_among_many_is_noticed():
    rng = np.random.default_rng(0)
    y, turn = rng.normal(size=(8000, 12)), np.linalg.qr(rng.normal(size=(12, 12)))[0]
    rhythm, swelling = y.copy(), y.copy()
    rhythm[:, 0] = lfilter([0.7], [1, 0, 0.7], y[:, 0])
    swelling[:, 0] *= np.exp(np.sin(np.arange(8000) / 100))
    assert follows_its_past(as_rows(rhythm @ turn))
    assert follows_its_past(as_rows(swelling / swelling.std(axis=0) @ turn))


@pytest.mark.parametrize("period", [32, 64, 128])
def test_no_period_biases_a_batch(period):
    batches = Batches(as_rows(np.sin(2 * np.pi * np.arange(120_000) / period)), None)
    assert len(batches) == 4
    assert max(abs(batches[i].rows.mean()) for i in range(4)) < 0.07  # fixed strides give 0.6


@pytest.mark.parametrize("n_lags", [None, 16])
def test_batches_are_disjoint_and_hold_nearly_every_row(n_lags):
    batches = Batches(as_rows(np.arange(100_000.0), [70_001, 29_999]), n_lags)
    rows = np.array([batches[i].present[:, 0] for i in range(len(batches))])
    assert len(np.unique(rows)) == rows.size > 99_700
