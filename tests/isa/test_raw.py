import warnings

import numpy as np
import pandas as pd
import pytest

import isa

mne = pytest.importorskip("mne")

MIXTURE = isa.datasets.letters("ABC", n_samples=3000, random_state=1)
EEG = list("abcdef")


@pytest.fixture(scope="module")
def raw():
    """Six good EEG channels, after a trigger and a bad channel."""
    info = mne.create_info(["trigger", "loose", *EEG], 100, ["stim"] + ["eeg"] * 7)
    info["bads"] = ["loose"]
    others = np.random.default_rng(0).integers(5, size=(2, 3000))
    return mne.io.RawArray(np.r_[others, 1e-5 * MIXTURE.X.T], info, verbose="error")


@pytest.fixture(scope="module")
def model(raw):
    return isa.ISA(subspace_dims=(2, 2, 2)).fit(raw.get_data(EEG).T)


def test_an_excluded_subspace_is_gone_and_all_else_stays(raw, model):
    before = raw.get_data()
    cleaned = model.remove(raw, [0])
    weights = np.linalg.lstsq(MIXTURE.sources, 1e5 * cleaned.get_data(EEG).T, rcond=None)[0]
    left = np.linalg.norm(weights.reshape(3, -1), axis=1)
    whole = np.linalg.norm(MIXTURE.mixing.T.reshape(3, -1), axis=1)
    np.testing.assert_allclose(np.sort(left / whole), [0, 1, 1], atol=0.1)
    np.testing.assert_array_equal(cleaned.get_data()[:2], before[:2])
    np.testing.assert_array_equal(raw.get_data(), before)


def test_excluding_nothing_changes_nothing_even_after_a_reduction(raw):
    table = pd.DataFrame(raw.get_data(EEG[::-1]).T, columns=EEG[::-1])
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        reduced = isa.ISA(subspace_dims=2, n_components=2).fit(table)
    np.testing.assert_array_equal(reduced.remove(raw, []).get_data(), raw.get_data())
    with pytest.raises(ValueError, match=r"lacks the model's channels \['a'\]"):
        reduced.remove(raw.copy().drop_channels("a"), [0])
    marked = raw.copy()
    marked.info["bads"].append("c")
    with pytest.warns(UserWarning, match=r"uses \['c'\], marked as bad"):
        reduced.remove(marked, [0])


def test_another_number_of_channels_is_refused(raw, model):
    with pytest.raises(ValueError, match="6 channels, but the recording has 5"):
        model.remove(raw.copy().drop_channels("a"), [0])


@pytest.fixture(scope="module")
def named(raw):
    """Fitted on the Raw itself, where ten seconds of another mixture are annotated as bad."""
    spoilt = raw.copy().set_annotations(mne.Annotations([5, 20], [10, 5], ["BAD_move", "tone"]))
    spoilt[2:, 500:1500] = 1e-5 * np.random.default_rng(1).laplace(3, size=(6, 1000))
    spoilt[2, 600] = np.nan
    return isa.ISA(subspace_dims=(2, 2, 2)).fit(spoilt), spoilt


@pytest.fixture
def epochs(raw):
    with mne.use_log_level("error"):
        yield mne.make_fixed_length_epochs(raw, 2)  # not yet loaded


def test_a_fit_takes_the_good_data_channels_and_skips_bad_annotations(named):
    model, spoilt = named
    assert model.feature_names_in_.tolist() == EEG
    assert isa.metrics.amari_index(model.components_ @ MIXTURE.mixing, 2) < 0.03
    kept = spoilt.get_data(EEG, reject_by_annotation="omit", verbose="error")
    np.testing.assert_allclose(model.mean_, kept.mean(axis=1), atol=1e-12)
    assert np.isnan(model.transform(spoilt)[:, 0]).sum() == 1
    with pytest.raises(ValueError, match="NaN in column 'a', first at row 600"):
        isa.ISA().fit(spoilt.copy().set_annotations(None))


def test_each_of_mnes_types_comes_back_as_itself(named, raw, epochs):
    model = named[0]
    cleaned = model.remove(raw.copy().reorder_channels(raw.ch_names[::-1]), [0])
    expected = cleaned.get_data(raw.ch_names).reshape(8, 15, 200).swapaxes(0, 1)
    np.testing.assert_allclose(model.remove(epochs, 0).get_data(), expected, atol=1e-15)
    evoked = model.remove([epochs.average()], 0)[0]
    np.testing.assert_allclose(evoked.get_data(EEG), expected[:, 2:].mean(axis=0), atol=1e-15)
    part = model.project(raw, 0).get_data(EEG)
    np.testing.assert_allclose(part + cleaned.get_data(EEG), raw.get_data(EEG), atol=1e-15)
    np.testing.assert_allclose(model.transform(epochs), model.transform(raw).reshape(15, 200, 6))
    assert not epochs.preload
    with pytest.warns(UserWarning, match=r"uses \['c'\], marked as bad"):
        model.transform(mne.EvokedArray(evoked.data, _with_bad(evoked.info, "c")))


def _with_bad(info, name):
    info = info.copy()
    info["bads"].append(name)
    return info


def test_what_cannot_be_fitted_says_how_to_pass_it(epochs, raw):
    for X, options, message in [
        (epochs.get_data(), {}, r"\[epoch.T for epoch in X\]"),
        (epochs.average(), {}, "Fit on its Epochs"),
        (raw.copy().pick("stim"), {}, "no data channels"),
        ([raw, raw.copy().resample(50)], {}, "one sampling rate"),
        (MIXTURE.X, {"picks": "eeg"}, "Slice X"),
    ]:
        with pytest.raises(ValueError, match=message):
            isa.ISA().fit(X, **options)


def assert_mne_agrees(model, recordings, path):
    parts = [0, model.component_names_[-1]]
    isa.adapters.mne.to_ica(model, recordings[0].info, parts).save(path, overwrite=True)
    ica = mne.preprocessing.read_ica(path)
    n = len(model.components_)
    for inst in recordings:
        ours = model.remove(inst, parts).get_data()
        units = np.abs(ours).max(axis=-1, keepdims=True) + 1e-20
        np.testing.assert_allclose(
            ica.apply(inst.copy()).get_data() / units, ours / units, atol=1e-8
        )
        sources = ica.get_sources(inst).get_data().swapaxes(-1, -2)
        np.testing.assert_allclose(sources[..., :n], model.transform(inst), atol=1e-7)
    return ica


def test_mnes_own_ica_does_what_the_model_does(named, raw, epochs, tmp_path):
    turned = raw.copy().reorder_channels(raw.ch_names[::-1])
    ica = assert_mne_agrees(named[0], [turned], tmp_path / "a-ica.fif")
    maps = ica.get_components()[::-1] * ica.pre_whitener_[0]
    np.testing.assert_allclose(maps, named[0].mixing_, atol=1e-15)
    assert_mne_agrees(named[0], [epochs.load_data(), epochs.average()], tmp_path / "a-ica.fif")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::isa.SeparationWarning", "ignore::isa.RankWarning")
@pytest.mark.parametrize(
    ("n_components", "as_frame", "referenced"),
    [
        (4, False, False),
        (4, False, True),
        (None, True, True),
        (4, True, False),
        ("auto", False, False),
    ],
)
def test_mne_agrees_after_any_reduction(n_components, as_frame, referenced, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(
        rng.laplace(size=(2000, 4)) @ rng.normal(size=(4, 12)), rng.uniform(0.05, 0.3, 12)
    )
    info = mne.create_info(12, 100, ["eeg"] * 8 + ["mag"] * 4)
    raw = mne.io.RawArray((X + 2).T * np.repeat([1e-5, 1e-13], [8, 4])[:, None], info)
    if referenced:
        raw.set_eeg_reference(projection=True).apply_proj()
    data = pd.DataFrame(raw.get_data().T, columns=raw.ch_names) if as_frame else raw
    model = isa.ISA(1, n_components=n_components, tol=5).fit(data)
    ica = assert_mne_agrees(model, [raw], tmp_path / "a-ica.fif")
    has_more = n_components == "auto" or (as_frame and n_components == 4)
    assert (ica.n_components_ > len(model.components_)) == has_more
