"""`ConvolutiveISA`, and its parts against independent answers."""

import numpy as np
import pytest
from scipy.signal import ShortTimeFFT, fftconvolve
from sklearn.base import clone

import isa
from isa import ConvolutiveISA, GaussianWarning, RankWarning, SeparationWarning
from isa._ica._projection import project
from isa._models._rooms import _excerpt
from isa._models._rooms._bands import group_frequencies, reordered
from isa._models._rooms._delays import has_delays
from isa._models._rooms._filters import Filters
from isa._models._rooms._stack import Stack
from isa._models._rooms._verdict import count_sources

RATE = 4000
ROOM = isa.datasets.room(seconds=6, rate=RATE)


def fit(X, *args, **options):
    return ConvolutiveISA(*args, rate=RATE, **options).fit(X)


def worst_match(heard, images):
    """The least, over the true sources, of the best correlation with a result."""
    n = heard.shape[1]
    return np.corrcoef(heard.T, images[:, :, 0])[:n, n:].max(axis=0).min()


def complex_normal(rng, *shape):
    return rng.normal(size=(*shape, 2)) @ [1, 1j]


@pytest.fixture(scope="module")
def model():
    return fit(ROOM.X)


def test_each_source_comes_out_as_every_microphone_hears_it(model):
    heard = model.transform(ROOM.X)
    assert heard[:, 0].var() >= heard[:, 1].var()
    assert model.verdict_.separated
    for number in range(2):
        image = model.project(ROOM.X, number)
        np.testing.assert_allclose(image[:, 0], heard[:, number], atol=1e-12)
        # The mixture itself would score 1.
        assert min(np.var(image - true) / true.var() for true in ROOM.images) < 0.2


def test_the_projections_of_any_recording_sum_to_it(model):
    X = np.random.default_rng(0).normal(3, 1, (777, 2))
    np.testing.assert_allclose(model.project(X, 0) + model.project(X, 1), X, atol=1e-10)
    np.testing.assert_allclose(model.remove(X, [0]), model.project(X, [1, 1]), atol=1e-10)
    assert np.array_equal(model.remove(X, []), X)
    with pytest.raises(ValueError, match="numbered 0 to 1"):
        model.project(X, 2)


def test_filtering_by_blocks_is_a_plain_convolution():
    rng = np.random.default_rng(0)
    X, filters = rng.normal(size=(20_000, 2)), rng.normal(size=(301, 3, 2))
    whole = fftconvolve(np.repeat(X[:, None], 3, axis=1), filters, "same", axes=0).sum(axis=2)
    np.testing.assert_allclose(Filters(filters)(X), whole, atol=1e-10)


def test_packed_moments_equal_plain_ones():
    rng = np.random.default_rng(0)
    stack, rows = Stack.of(complex_normal(rng, 4, 3, 50)), complex_normal(rng, 4, 2, 3)
    z, variances = stack.white, rng.uniform(1, 2, (4, 2, 50))
    np.testing.assert_allclose(stack.powers(rows), abs(rows @ z) ** 2, atol=1e-4)
    plain = np.einsum("kat,kbt,kit->kiab", z, z.conj(), 1 / variances) / 50
    np.testing.assert_allclose(stack.covariances(variances), plain, atol=1e-4)


def test_iterative_projection_finds_the_matrix_that_diagonalises_every_covariance():
    rng = np.random.default_rng(0)
    mixing, matrix = complex_normal(rng, 3, 3), np.eye(3, dtype=complex)
    covariances = mixing * (5 - 4 * np.eye(3))[:, None] @ mixing.conj().T
    for _ in range(30):
        matrix = project(matrix, covariances)
    np.testing.assert_allclose(abs(matrix @ mixing) * (1 - np.eye(3)), 0, atol=1e-8)


@pytest.mark.parametrize("cue", ["loudness", "direction"])
def test_either_cue_alone_regroups_shuffled_frequencies(cue):
    rng, n = np.random.default_rng(0), 257
    powers, patterns = rng.exponential(size=(n, 3, 80)), complex_normal(rng, n, 3, 3)
    shuffle = rng.permuted(np.tile(np.arange(3), (n, 1)), axis=1)
    if cue == "loudness":
        powers *= rng.lognormal(0, 1.5, (3, 80))
    else:
        patterns = np.exp(
            -1j * np.linspace(0, np.pi, n)[:, None, None] * np.outer(range(3), [-4, 1, 6])
        )
        shuffle[::2] = np.arange(3)
    orders = group_frequencies(reordered(powers, shuffle), reordered(patterns.mT, shuffle).mT)
    found = reordered(shuffle, orders)
    assert np.mean(found == found[n // 2]) > 0.9


def test_delays_are_told_from_one_matrix():
    dry = ROOM.images[:, :, 0].T
    assert has_delays(ROOM.X, RATE)
    assert has_delays(dry + np.roll(dry[:, ::-1], 1, axis=0), RATE)
    for rng in map(np.random.default_rng, range(5)):
        assert not has_delays(rng.normal(dry @ rng.normal(size=(2, 3)), 1e-3), RATE)


@pytest.mark.slow
def test_a_spare_microphone_is_not_taken_for_a_source():
    room = isa.datasets.room(2, 3, seconds=6, rate=RATE)
    model = fit(room.X)
    assert model.n_sources_ == 2
    assert worst_match(model.transform(room.X), room.images) > 0.9


def test_too_few_sources_warn():
    with pytest.warns(SeparationWarning, match="more sources than the 2 microphones"):
        assert fit(isa.datasets.room(4, 2, seconds=6, rate=RATE).X, 2).verdict_.crowded


def test_dead_and_duplicated_channels_change_nothing_else(model):
    X = np.c_[np.zeros(len(ROOM.X)), ROOM.X, -2 * ROOM.X[:, 0]]
    with pytest.warns(RankWarning, match="Channel 0, 3 is dead"):
        padded = fit(X)
    assert padded.reference_ == 1
    assert worst_match(padded.transform(X), model.transform(ROOM.X).T[..., None]) > 0.99
    np.testing.assert_allclose(padded.project(X, [0, 1]), X, atol=1e-10)


def test_a_long_quiet_recording_is_fitted_on_its_loud_stretches(monkeypatch):
    monkeypatch.setattr(_excerpt, "MOST_SECONDS", 10)
    X = np.vstack([np.zeros((30 * RATE, 2)), ROOM.X, np.zeros((20 * RATE, 2))]) * 1e-12
    model = fit(X.astype(np.float32), frame_length=1000)
    assert model.frame_length_ == 1000
    assert model.verdict_.seconds <= 6.5
    assert worst_match(model.transform(ROOM.X), ROOM.images) > 0.9


@pytest.mark.parametrize(
    ("X", "category", "words"),
    [
        (ROOM.X[:8000].clip(-0.1, 0.1), SeparationWarning, "clipped"),
        (ROOM.X[:200], SeparationWarning, "too short"),
        (np.random.default_rng(0).normal(size=(8000, 2)), GaussianWarning, "steady"),
    ],
)
def test_a_doubtful_recording_gives_a_finite_result_and_names_the_cause(X, category, words):
    with pytest.warns(category, match=words):
        model = fit(X, 2)
    assert np.isfinite(model.transform(X)).all()
    assert not model.verdict_.separated


@pytest.mark.parametrize(
    ("X", "options", "words"),
    [
        (0 * ROOM.X, {}, "silent"),
        (ROOM.X[:, [0, 0]], {}, "Channel 1 is dead, or a copy"),
        (ROOM.X[:, :1], {}, "2 to 8 microphones"),
        (ROOM.X[:50].T, {}, "Rows are samples"),
        (ROOM.X[:50], {}, "too short"),
        (np.r_[ROOM.X, [[0, np.nan]]], {}, "NaN in column 1"),
        (ROOM.X, {"n_sources": 13}, "at most 12"),
        (ROOM.X, {"rate": 1}, "samples a second"),
        (ROOM.X, {"frame_length": 1001}, "even"),
        (ROOM.X, {"rate": 0}, "rate must be"),
    ],
)
def test_what_cannot_be_separated_is_refused(X, options, words):
    with pytest.raises(ValueError, match=words):
        ConvolutiveISA(**options).fit(X)


def test_a_seed_fixes_the_result(model):
    assert np.array_equal(clone(model).fit(ROOM.X).filters_, model.filters_)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # The peers use old NumPy calls.
def test_real_music_in_a_peers_room_is_separated_better_than_by_that_peer(shared_data):
    import pyroomacoustics as pra
    import soundfile
    from fast_bss_eval import sdr

    room = pra.ShoeBox([5, 6, 3], fs=16_000, materials=pra.Material(0.35), max_order=20)
    room.add_microphone_array(np.transpose([[2.4, 2, 1.3], [2.5, 2, 1.3]]))
    clips = "music_brahms", "music_fishin"
    for clip, place in zip(clips, ([1.5, 3, 1.5], [3.6, 2.7, 1.5]), strict=True):
        sound = soundfile.read(shared_data / f"audio_mono/{clip}.wav")[0]
        room.add_source(place, signal=sound / sound.std())
    images = room.simulate(return_premix=True)[:, :, :160_000]
    X = images.sum(axis=0).T
    frames = ShortTimeFFT(np.hanning(4096), 1024, 16_000)
    theirs = frames.istft(pra.bss.auxiva(frames.stft(X.T).T, n_iter=40).T, k1=len(X))
    ours = ConvolutiveISA(2).fit_transform(X).T
    assert sdr(images[:, 0], ours).mean() > max(sdr(images[:, 0], theirs).mean() + 2, 8)


def test_delays_show_when_the_sources_take_turns():
    first_half = np.arange(len(ROOM.X))[:, None] < len(ROOM.X) / 2
    assert has_delays(np.where(first_half, *ROOM.images), RATE)


def test_a_first_channel_of_hiss_is_not_the_reference():
    hiss = np.random.default_rng(0).integers(-1, 2, len(ROOM.X)) / 2**15
    X = np.c_[hiss, ROOM.X]
    with pytest.warns(RankWarning, match="Channel 0 is dead"):
        model = fit(X, 2)
    assert model.verdict_.separated
    assert worst_match(model.transform(X), ROOM.images) > 0.9


def test_a_click_and_a_dropout_leave_the_filters_intact():
    X = ROOM.X.copy()
    X[5000, 0], X[-2 * RATE :, 1] = 300 * X.std(), 0
    with pytest.warns(RankWarning, match="drops out for 33%"):
        model = fit(X, 2)
    assert worst_match(model.transform(ROOM.X), ROOM.images) > 0.9


def test_sources_with_a_microphone_each_are_both_counted():
    images = ROOM.images * np.array([[1, 0.02], [0.02, 1]])[:, None]
    model = fit(images.sum(axis=0))
    assert model.n_sources_ == 2
    assert model.verdict_.separated


def test_a_sound_split_by_a_changing_filter_is_counted_once():
    voice, other = ROOM.images[:, :, 0]
    swaying = voice * np.cos(2 * np.pi * np.arange(len(voice)) / (3 * RATE))
    assert count_sources(np.c_[voice, other], RATE) == 2
    assert count_sources(np.c_[voice, swaying], RATE) == 1
