"""Sources with a past, and what befalls recordings. Limits are about twice the typical error."""

import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy.signal import butter, lfilter, sosfiltfilt

import estimators as est
from isa import ISA, BurstWarning, GaussianWarning, SeparationWarning, datasets
from isa._stages._prepare._prepare import prepare
from isa._time._correlation import Correlations
from isa._time._memory import follows_its_past
from isa.metrics import amari_index

N = 5000
T = np.arange(N)
rng = np.random.default_rng(0)
SOURCES = rng.laplace(size=(N, 4))
A = (
    np.linalg.qr(rng.normal(size=(4, 4)))[0]
    * [2, 1.5, 1, 0.5]
    @ np.linalg.qr(rng.normal(size=(4, 4)))[0]
)
X = SOURCES @ A.T


def error(model, data):
    return amari_index(model.components_ @ data.mixing, model.subspace_dims_, data.subspace_dims)


def rhythm(frequency, rng, n=N):
    return lfilter([1], [1, -1.9 * np.cos(2 * np.pi * frequency), 0.95**2], rng.normal(size=n))


def circling(frequency, rng):
    z = lfilter([1], [1, -0.9 * np.exp(2j * np.pi * frequency)], rng.normal(size=(N, 2)) @ [1, 1j])
    return np.c_[z.real, z.imag]


def swelling(dim, rng):
    knots = rng.normal(0, 0.7, 50)
    return np.exp(np.interp(T, np.linspace(0, N, 50), knots))[:, None] * rng.normal(size=(N, dim))


def rhythms(rng):
    return [rhythm(frequency, rng) for frequency in (0.04, 0.09, 0.17, 0.31)]


@pytest.mark.parametrize(
    "draw",
    [
        rhythms,
        lambda rng: [swelling(2, rng), swelling(1, rng), swelling(1, rng)],
        lambda rng: [circling(0.07, rng), rhythm(0.2, rng), rng.laplace(size=N)],
        lambda rng: [np.c_[np.sin(0.3 * T), np.cos(0.3 * T)], *rng.laplace(size=(2, N))],
        lambda rng: [datasets.letters("K", N, rng).sources, rhythm(0.1, rng), swelling(1, rng)],
    ],
    ids=["rhythms", "loudness", "wave", "hum", "one of each"],
)
def test_time_separates_and_groups_with_no_arguments(draw):
    data = datasets.mix(draw(np.random.default_rng(1)))
    model = ISA().fit(data.X)
    assert model.temporal_
    assert error(model, data) < 0.025
    assert model.verdict_.separated
    assert model.cut(1).subspace_dims_ == (4,)
    assert np.array_equal(model.hierarchy_.cut(len(data.subspace_dims)), model.labels_)


def test_gaussian_rhythms_need_their_order():
    data = datasets.mix(rhythms(np.random.default_rng(0)))
    with pytest.warns(SeparationWarning):
        model = ISA(1, temporal=False).fit(data.X)
    assert not model.temporal_
    assert error(model, data) > 0.1


class Cauchy(est.Objective):
    def value(self, state, y):
        xp = y.__array_namespace__()
        return xp.mean(xp.sum(2 * xp.log(1 + y**2), axis=1))


@pytest.mark.parametrize(
    "options",
    [{"estimator": "rego"}, {"estimator": "knn"}, {"estimator": Cauchy()}, {"orthogonal": True}],
    ids=["rego", "knn", "own", "orthogonal"],
)
def test_any_objective_works_on_the_innovations(options):
    rng = np.random.default_rng(0)
    poles = (0.95, 0.95, 0.95, -0.7)  # Only the shocks tell the first three apart.
    data = datasets.mix([lfilter([1], [1, -pole], rng.standard_t(3, N)) for pole in poles])
    assert error(ISA(1, **options).fit(data.X), data) < 0.04


def test_gaussian_sources_with_one_spectrum_form_one_subspace_or_warn():
    rng = np.random.default_rng(0)
    data = datasets.mix(
        [np.c_[rhythm(0.1, rng), rhythm(0.1, rng)], rhythm(0.2, rng), SOURCES[:, 0]]
    )
    assert error(ISA().fit(data.X), data) < 0.03
    with pytest.warns(GaussianWarning, match="cannot be separated from each other"):
        assert ISA(1).fit(data.X).verdict_.gaussian.sum() == 2


def test_independent_rows_are_fitted_as_such_even_if_sorted():
    plain = ISA(temporal=False).fit(X)
    assert np.array_equal(ISA().fit(X).components_, plain.components_)
    model = ISA().fit(X[np.argsort(X[:, 2])])
    assert not model.temporal_
    assert amari_index(model.components_ @ plain.mixing_, 1) < 0.005
    assert amari_index(ISA(temporal=True).fit(X).components_ @ A, 1) < 0.025


def test_drift_is_named_and_highpass_mends_it_for_the_fit_alone():
    slow = sosfiltfilt(
        butter(2, 0.002, output="sos"),
        np.random.default_rng(1).normal(size=(N, 4)).cumsum(0),
        axis=0,
    )
    with pytest.warns(SeparationWarning, match="drift"):
        assert ISA().fit(X + slow).verdict_.drift
    model = ISA(highpass=1, rate=200).fit(X + slow)
    assert amari_index(model.components_ @ A, 1) < 0.03
    assert np.allclose(model.inverse_transform(model.transform(X + slow)), X + slow)
    assert np.allclose(model.mean_, np.mean(X + slow, axis=0))


def test_delays_are_named():
    rng = np.random.default_rng(0)
    voices = np.hstack([swelling(1, rng), swelling(1, rng)])
    heard = voices + 0.8 * np.c_[np.roll(voices[:, 1], 3), np.roll(voices[:, 0], 5)]
    for dims in ("auto", 1):
        with pytest.warns(SeparationWarning, match="delays"):
            ISA(dims).fit(heard)


def test_sizes_that_split_a_wave_are_named():
    rng = np.random.default_rng(0)
    shared = swelling(2, rng)
    with pytest.warns(SeparationWarning, match="sizes may be wrong"):
        verdict = ISA(1).fit(datasets.mix([shared, rhythm(0.1, rng), rhythm(0.3, rng)]).X).verdict_
    assert verdict.dependent.sum() == 2


@pytest.mark.parametrize("estimator", ["knn", "rego", est.GMM(alpha=0.8)], ids=str)
def test_a_burst_is_found_left_out_and_reported(estimator):
    spoilt = X.copy()
    spoilt[2000:2025] += 200 * np.random.default_rng(0).normal(size=(25, 4))
    with pytest.warns(BurstWarning, match="rows 2000 to 2024"):
        model = ISA(estimator=estimator).fit(spoilt)
    assert amari_index(model.components_ @ A, model.subspace_dims_) < 0.025
    assert model.verdict_.separated
    assert [2000, 2025] in model.verdict_.bursts.tolist()


def test_a_sources_own_spikes_are_no_bursts():
    blinks = SOURCES.copy()
    blinks[T % 500 < 10, 0] += 60
    model = ISA(1).fit(blinks @ A.T)
    assert not len(model.verdict_.bursts)
    assert amari_index(model.components_ @ A, 1) < 0.03


def test_the_beats_of_a_source_that_fills_most_channels_are_no_bursts():
    beats = SOURCES.copy()
    beats[T % 250 < 6, :3] *= 60
    assert ISA((3, 1)).fit(beats @ A.T).verdict_.bursts.size == 0


def test_a_slow_pulse_is_not_let_into_the_rhythms_to_cancel_noise():
    rng = np.random.default_rng(0)
    pulses = np.exp(-(((T % 600 - 300) / 12) ** 2))
    sources = np.column_stack([pulses, *(rhythm(f, rng) for f in (0.03, 0.05, 0.1))])
    noisy = rng.normal(sources / sources.std(axis=0) * [2, 1, 1, 1] @ A.T, 0.3)
    with warnings.catch_warnings(action="ignore"):  # The noise leaves some dependence.
        found = ISA(1).fit_transform(noisy)
    assert np.sort(abs(np.corrcoef(pulses, found.T)[0, 1:]))[-2] < 0.11


def test_the_penalty_on_correlations_needs_only_the_covariance():
    rng = np.random.default_rng(0)
    rows, matrix = rng.normal(size=(200, 3)) @ rng.normal(size=(3, 3)), rng.normal(size=(3, 3))
    rows -= rows.mean(axis=0)
    correlations = Correlations.of(rows, rows @ matrix.T, ((0,), (1,), (2,)))

    def by_rows(matrix):
        return np.sum((abs(np.corrcoef(matrix @ rows.T)) - correlations.allowed).clip(0) ** 2)

    value, gradient = correlations.penalty(matrix)
    step = rng.normal(0, 1e-6, (3, 3))
    assert 0.01 < value == pytest.approx(by_rows(matrix))
    change = (by_rows(matrix + step) - by_rows(matrix - step)) / 2
    assert np.sum(gradient * step) == pytest.approx(change, rel=1e-5)


@pytest.mark.slow
def test_a_recording_is_fitted_alike_on_the_device():
    X = datasets.mix(rhythms(np.random.default_rng(0))).X[:2000]
    host, device = (ISA(1, backend=backend).fit(X).components_ for backend in ("numba", "jax"))
    assert amari_index(host @ np.linalg.inv(device), 1) < 1e-3


def test_a_dropout_to_zero_is_a_burst():
    with pytest.warns(BurstWarning, match="rows 2000 to 2099"):
        model = ISA(1).fit(np.where(T[:, None] // 100 == 20, 0, X + 100))
    assert amari_index(model.components_ @ A, 1) < 0.025


def test_a_highpass_uncovers_a_burst_beneath_drift():
    spoilt = X + 300 * np.cos(np.outer(T, [1, 2, 3, 4]) * np.pi / N)
    spoilt[2000:2025] += 40 * np.random.default_rng(0).normal(size=(25, 4))
    with pytest.warns(BurstWarning, match="bursts at rows (199|200)"):
        ISA(1, highpass=0.01).fit(spoilt)


def test_a_straight_trend_is_named_as_drift():
    data = datasets.mix(rhythms(np.random.default_rng(0)))
    with pytest.warns(SeparationWarning, match="drift"):
        ISA().fit(data.X + np.outer(T / N, [20, -10, 30, 15]) * data.X.std())


def test_a_marker_that_only_rises_does_not_make_a_recording_a_table():
    data = datasets.mix(rhythms(np.random.default_rng(0)))
    assert follows_its_past(prepare([np.c_[data.X, T > 2000]], None, None, False).white.rows)


def test_gaps_are_fitted_around_and_stay_gaps():
    rng = np.random.default_rng(0)
    data = datasets.mix(rhythms(rng))
    gappy = np.where(rng.random(data.X.shape) < 0.002, np.nan, data.X)
    with pytest.raises(ValueError, match="missing='drop'"):
        ISA().fit(gappy)
    model = ISA(missing="drop").fit(gappy)
    assert error(model, data) < 0.025
    sources, gaps = model.transform(gappy), np.isnan(gappy).any(axis=1)
    assert np.array_equal(np.isnan(sources).all(axis=1), gaps)
    assert np.allclose(model.inverse_transform(sources)[~gaps], gappy[~gaps])
    assert np.array_equal(model.remove(gappy, []), gappy, equal_nan=True)


def test_runs_are_pooled_whatever_their_offsets():
    data = datasets.mix(rhythms(np.random.default_rng(0)))
    runs = [pd.DataFrame(run, columns=list("abcd")) for run in np.split(data.X, [1200, 3500])]
    shifted = [run + 300 * i for i, run in enumerate(runs)]
    model = ISA().fit(shifted)
    assert error(model, data) < 0.025
    assert np.allclose(ISA().fit(runs).components_, model.components_, atol=1e-6)
    assert [len(sources) for sources in model.transform(runs)] == [1200, 2300, 1500]
    with pytest.raises(ValueError, match="feature names should match"):
        ISA().fit([runs[0], runs[1].rename(columns={"d": "e"})])


@pytest.mark.parametrize(
    ("options", "data", "message"),
    [
        ({"temporal": "yes"}, X, "temporal='yes' is unknown"),
        ({"missing": "fill"}, X, "missing='fill' is unknown"),
        ({"highpass": 1}, X, "below half of the sampling rate.*Pass the rate"),
        ({"highpass": -1}, X, "highpass must be a positive"),
        ({"n_components": 1.5}, X, "share of the variance"),
        ({"missing": "drop"}, np.c_[X, np.full(N, np.nan)], "rows are complete"),
        ({"missing": "drop"}, np.r_[X, [[np.inf] * 4]], "infinity"),
        ({"missing": "drop", "temporal": True}, np.where(T[:, None] % 2, X, np.nan), "unbroken"),
        ({}, [X, np.r_[X, [[np.nan] * 4]]], "Run 1 contains NaN"),
    ],
)
def test_bad_input_names_the_cause(options, data, message):
    with pytest.raises(ValueError, match=message):
        ISA(**options).fit(data)


@pytest.mark.slow
def test_a_long_recording_is_fitted_on_all_its_rows_without_being_loaded(tmp_path):
    n, rng = 1_500_000, np.random.default_rng(0)
    data = np.lib.format.open_memmap(tmp_path / "x.npy", "w+", float, (n, 4))
    sources = np.column_stack([rhythm(f, rng, n) for f in (0.04, 0.09, 0.17, 0.31)])
    data[:] = sources / sources.std(axis=0) @ A.T
    ISA(1).fit(data[:70_000])  # compiles
    tracemalloc.start()
    model = ISA(1).fit(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 32e6 < data.nbytes
    assert amari_index(model.components_ @ A, 1) < 0.0008  # one batch alone gives 0.002


@pytest.mark.slow
def test_each_heart_is_one_subspace_with_no_warning(shared_data):
    X = np.loadtxt(shared_data / "foetal_ecg/foetal_ecg.dat")[:, 1:]
    model = ISA().fit(X)
    sources = model.transform(X)

    def beating(period):
        """The components whose power repeats after about this many samples."""
        power = sources**2 - 1
        echoes = [np.mean(power[lag:] * power[:-lag], 0) for lag in range(period - 3, period + 4)]
        return np.flatnonzero(np.max(echoes, axis=0) > 0.25 * power.var(axis=0))

    foetus, mother = beating(112), beating(186)
    assert len(foetus) >= 2
    ((small,), (large,)) = set(model.labels_[foetus]), set(model.labels_[mother])
    assert small != large
    assert model.subspace_dims_[large] >= 3
    assert model.stability(X, n_resamples=3)[[small, large]].min() > 0.9


@pytest.mark.slow
def test_every_stereo_track_is_told_from_the_voices(shared_data):
    files = sorted(shared_data.glob("audio_stereo/*.wav"))
    files += sorted(shared_data.glob("audio_mono/speech*.wav"))[:2]
    data = datasets.mix([soundfile.read(file)[0] for file in files])
    assert error(ISA(data.subspace_dims).fit(data.X), data) < 0.01


def test_two_levels_in_noise_are_not_gaussian_although_their_residuals_look_so():
    rng = np.random.default_rng(0)
    levels = rng.normal((rng.random((4000, 3)) < 0.15).cumsum(axis=0) % 2, 0.3)
    data = datasets.mix(list(levels.T), rng)
    model = ISA().fit(data.X)
    assert model.temporal_
    assert model.subspace_dims_ == (1, 1, 1)
    assert amari_index(model.components_ @ data.mixing, 1) < 0.03


def test_clipped_rows_are_named_and_left_out():
    clipped = pd.DataFrame(X, columns=list("abcd"))
    clipped["b"] = clipped["b"].clip(*np.quantile(X[:, 1], [0.02, 0.98]))
    with pytest.warns(BurstWarning, match="4% of the rows are clipped, in channel 'b'"):
        model = ISA(1).fit(clipped)
    assert amari_index(model.components_ @ A, 1) < 0.025


def test_clipping_of_most_rows_is_the_verdict():
    with pytest.warns(SeparationWarning, match="clipped, in channel 0, 1, 2 and 1 more"):
        assert not ISA(1).fit(X.clip(*np.quantile(X, [0.2, 0.8], axis=0))).verdict_.separated
