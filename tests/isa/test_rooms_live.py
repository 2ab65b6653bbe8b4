"""Rooms that are crowded, that change, that are recorded out of step, and that are streamed."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.signal import resample

import isa
from isa import ConvolutiveISA, SeparationWarning
from isa._models._rooms._clocks import Clocks
from isa._models._rooms._crowd import _solve
from isa._models._rooms._delays import has_delays
from isa._models._rooms._spectra import overlap_add, spectrogram
from isa._models._rooms._stack import unpacked

RATE = 4000
PAIR = isa.datasets.room(seconds=8, rate=RATE)
CROWD = isa.datasets.room(3, 2, seconds=8, rate=RATE)
N = len(PAIR.X)


def fit(X, n_sources=2):
    return ConvolutiveISA(n_sources, rate=RATE, frame_length=1024).fit(X)


def out_of_step(X, offset, extra=0):
    """The last channel, from a recorder that started early and takes `extra` rows more."""
    other = resample(X[..., -1], X.shape[-2] + extra, axis=-1)
    other = np.pad(other, [(0, 0)] * (X.ndim - 2) + [(max(offset, 0), X.shape[-2])])
    return np.concatenate(
        [X[..., :-1], other[..., max(-offset, 0) :, None][..., : X.shape[-2], :]], -1
    )


def errors(found, truth):
    """For each true source, the least relative error of a result. The mixture would have 1."""
    return np.array([min(np.var(each - true) for each in found) / true.var() for true in truth])


LATE = out_of_step(PAIR.images, 3000, extra=3)  # 94 ppm
CASES = {"pair": (PAIR.X, 2), "crowd": (CROWD.X, 3), "late": (LATE.sum(axis=0), 2)}


@pytest.fixture(scope="module")
def models():
    return {name: fit(*case) for name, case in CASES.items()}


def test_three_sources_come_out_of_two_microphones(models):
    model = models["crowd"]
    images = [model.project(CROWD.X, number) for number in range(3)]
    assert errors(images, CROWD.images).max() < 0.35  # The mixture has 2, and a third of it 0.67.
    heard = model.transform(CROWD.X)
    np.testing.assert_allclose(heard.T, np.array(images)[:, :, 0], atol=1e-9)
    assert np.all(np.diff(heard.var(axis=0)) < 0.1 * heard.var())
    assert model.verdict_.separated
    assert not hasattr(model, "filters_")


def test_a_crowd_is_separated_alike_at_any_level_and_silence_stays_silent(models):
    model, X = models["crowd"], CROWD.X[:6000]
    mean = CROWD.X.mean(axis=0)
    loud, quiet = (model.transform(mean + gain * (X - mean)) - mean[0] / 3 for gain in (1e3, 1e-3))
    np.testing.assert_allclose(quiet * 1e3, loud / 1e3, atol=1e-3)
    np.testing.assert_allclose(model.transform(0 * X + mean), mean[0] / 3, atol=1e-12)


@pytest.mark.slow
def test_a_crowd_is_counted():
    assert ConvolutiveISA(rate=RATE).fit(CROWD.X).n_sources_ == 3


@pytest.mark.parametrize("name", CASES)
def test_the_sources_of_any_recording_sum_to_it_and_survive_saving(models, name, tmp_path):
    model, X = models[name], np.random.default_rng(0).normal(3, 1, (5000, 2))
    parts = [model.project(X, number, check=False) for number in range(model.n_sources_)]
    np.testing.assert_allclose(sum(parts), X, atol=1e-9)
    np.testing.assert_allclose(model.transform(X).sum(axis=1), X[:, 0], atol=1e-9)
    isa.save(model, tmp_path / "model.npz")
    again = isa.load(tmp_path / "model.npz")
    assert np.array_equal(again.project(X, 0, check=False), parts[0])
    assert again.verdict_ == model.verdict_


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("method", ["transform", "project", "remove"])
def test_blocks_of_any_size_give_what_the_whole_does(models, name, method):
    model, X = models[name], CASES[name][0][:16_000]
    options = {} if method == "transform" else {method: 0}
    stream, blocks, waiting = model.stream(**options), [], 0
    for start, stop in pairwise(
        [0, 0, 1, *np.sort(np.random.default_rng(0).choice(len(X), 12)), len(X)]
    ):
        block = X[start:stop].copy()
        blocks.append(stream.push(block))
        block[:] = np.nan  # as a sound card reuses its buffer
        waiting += len(block) - len(blocks[-1])
        assert waiting <= stream.latency
        assert len(stream._rows) < 2 * stream.latency + 1024
    whole = getattr(model, method)(X, *options.values())
    np.testing.assert_allclose(np.vstack([*blocks, stream.close()]), whole, atol=1e-8)


def test_a_bad_block_leaves_the_stream_usable(models):
    model, X = models["pair"], PAIR.X[:4000]
    stream = model.stream()
    first = stream.push(X[:2500])
    with pytest.raises(ValueError, match="3 features"):
        stream.push(np.zeros((10, 3)))
    with pytest.raises(ValueError, match="block contains NaN in column 1"):
        stream.push([[0, np.nan]])
    rest = stream.push(X[2500:]), stream.close()
    np.testing.assert_allclose(np.vstack([first, *rest]), model.transform(X), atol=1e-12)
    with pytest.raises(ValueError, match="closed"):
        stream.push(X)
    assert model.stream().close().shape == (0, 2)


def test_the_filters_are_what_transform_applies(models):
    model, X = models["pair"], np.tile(PAIR.X.mean(axis=0), (2047, 1))
    silence = model.transform(X)
    X[1023, 0] += 1
    np.testing.assert_allclose(model.transform(X) - silence, model.filters_[:, :, 0], atol=1e-12)


def test_recorders_out_of_step_are_separated_each_on_its_own_clock(models):
    model, X = models["late"], LATE.sum(axis=0)
    assert model.offsets_ == pytest.approx([0, 3000], abs=4)
    assert model.drifts_ == pytest.approx([0, 3 / N], abs=5e-6)
    both = slice(3000, -3000)
    assert errors([model.project(X, n)[both] for n in range(2)], LATE[:, both]).max() < 0.2
    assert model.verdict_.separated
    assert has_delays(X, RATE)
    assert not models["pair"].offsets_.any()


@pytest.mark.parametrize(("offset", "start"), [(-1234, 0), (3000, 12_000)])
def test_another_take_or_a_part_is_aligned_anew(models, offset, start):
    images = out_of_step(PAIR.images, offset, extra=3)[:, start:]
    heard, both = models["late"].transform(images.sum(axis=0)), slice(3000, -3000)
    assert errors(heard[both].T, images[:, both, 0]).max() < 0.2


def test_a_stream_of_a_take_with_another_offset_warns_unless_aligned(models):
    model, X = models["late"], out_of_step(PAIR.X, -1234, extra=3)
    (stream := model.stream()).push(X)
    with pytest.warns(SeparationWarning, match="aligned_to"):
        stream.close()
    stream = model.aligned_to(X).stream()
    np.testing.assert_allclose(np.r_[stream.push(X), stream.close()], model.transform(X), atol=1e-8)


def test_the_channels_of_one_recorder_share_a_clock():
    X = isa.datasets.room(2, 4, seconds=8, rate=RATE).X
    X[:, 2:] = np.c_[out_of_step(X[:, [2]], -5000, -2), out_of_step(X[:, [3]], -5000, -2)]
    clocks = Clocks.of(X, RATE, [0, 1, 2, 3])
    assert clocks.offsets == pytest.approx([0, 0, -5000, -5000], abs=4)
    assert clocks.drifts.tolist() == [0, 0, clocks.drifts[2], clocks.drifts[2]]


def test_the_drift_of_a_long_recording_is_found_to_a_fraction_of_a_sample():
    rng, n = np.random.default_rng(0), 2**20
    X = out_of_step(rng.normal(size=(n, 1)) + rng.normal(size=(n, 2)), 7000, extra=90)
    assert Clocks.of(X, RATE, [0, 1]).drifts[1] * n == pytest.approx(90, abs=0.2)


def test_neither_turns_nor_unrelated_sounds_are_taken_for_clocks():
    turns = np.where(np.arange(N)[:, None] < N / 2, *PAIR.images)
    assert Clocks.of(turns, RATE, [0, 1]).in_step
    assert Clocks.of(PAIR.images[:, :, 0].T, RATE, [0, 1]).in_step


def test_sources_that_change_places_are_noticed():
    X = np.r_[
        PAIR.X[:20_000],
        isa.datasets.room(3, 2, 8, RATE, 1).images[:2, 20_000:].sum(axis=0)[:, ::-1],
    ]
    with pytest.warns(SeparationWarning, match=r"moved at [45]\.\d s"):
        assert fit(X).verdict_.changes == pytest.approx([20_000], abs=RATE / 2)


def test_one_source_that_moves_is_not_hidden_by_two_that_stay():
    images = isa.datasets.room(3, 2, 8, RATE, 1).images.copy()
    images[2, 20_000:] = images[2, 20_000:, ::-1]
    with pytest.warns(SeparationWarning, match="moved at"):
        changes = fit(images.sum(axis=0), 3).verdict_.changes
    assert changes == pytest.approx([20_000], abs=RATE / 2)


def test_sources_that_take_turns_have_not_moved():
    turns = np.where(np.arange(N)[:, None] < N / 2, *PAIR.images)
    assert fit(np.random.default_rng(0).normal(turns, 1e-4)).verdict_.changes == ()


@pytest.mark.parametrize(("length", "hop"), [(64, 16), (64, 32), (50, 12)])
def test_overlap_add_inverts_the_spectrogram(length, hop):
    x = np.random.default_rng(0).normal(size=(1003, 2))
    np.testing.assert_allclose(overlap_add(spectrogram(x, length, hop), hop, len(x)), x, atol=1e-4)


@pytest.mark.parametrize("d", [2, 3, 5])
def test_elimination_agrees_with_lapack(d):
    rng = np.random.default_rng(d)
    roots, z = (rng.normal(size=(*shape, 2)) @ [1, 1j] for shape in ((4, 6, d, d), (4, d, 7)))
    covariances, variances = roots @ roots.conj().mT, rng.exponential(size=(4, 6, 7))
    inverses = np.linalg.inv(np.einsum("fnij,fnt->ftij", covariances, variances))
    solved, precisions = _solve(covariances, variances, z)
    np.testing.assert_allclose(unpacked(precisions.mT), inverses, atol=1e-12)
    np.testing.assert_allclose(solved, np.einsum("ftij,fjt->fit", inverses, z), atol=1e-12)
