"""Edges, projectors, baselines and kinds of channel, in the library and on the command line."""

import numpy as np
import pytest

import isa
from isa._cli import main

mne = pytest.importorskip("mne")

RNG = np.random.default_rng(0)
SOURCES = np.column_stack([RNG.laplace(size=(3000, 2)), RNG.uniform(-1, 1, (3000, 2))])
MIXING = RNG.normal(size=(4, 4))


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with mne.use_log_level("error"):
        yield


def as_raw(rows, types="eeg", first_samp=0):
    info = mne.create_info(list("abcde")[: rows.shape[1]], 100, types)
    return mne.io.RawArray(1e-5 * rows.T, info, first_samp)


def error(model):
    return isa.metrics.amari_index(model.components_ @ MIXING, 1)


def cleaned_by_command(model, inst):
    name = "epo.fif" if isinstance(inst, mne.BaseEpochs) else "raw.fif"
    inst.save(f"in-{name}", fmt="double", overwrite=True)
    isa.save(model, "model.npz")
    flags = ["--remove", "0", "--only-cleaned", "--out", "out", "--overwrite"]
    assert main(["apply", "model.npz", f"in-{name}", *flags]) == 0
    if name == "epo.fif":
        return mne.read_epochs("out/cleaned-epo.fif").get_data()
    return mne.io.read_raw("out/cleaned.fif").get_data()


def test_concatenated_runs_are_fitted_as_a_list_of_them_is():
    offsets = 5 * RNG.normal(size=(3, 1, 4))
    runs = (SOURCES @ MIXING.T).reshape(3, -1, 4) + offsets
    joined = mne.concatenate_raws([as_raw(run, first_samp=77) for run in runs])
    model = isa.ISA(1).fit(joined)
    assert error(model) < 0.03
    np.testing.assert_allclose(model.components_, isa.ISA(1).fit(list(1e-5 * runs)).components_)


def test_a_pending_reference_is_followed():
    raw = as_raw(SOURCES @ RNG.normal(size=(4, 5)) + RNG.normal(size=(3000, 1)))
    unreferenced = raw.copy()
    model = isa.ISA(1).fit(raw.set_eeg_reference(projection=True))
    cleaned = model.remove(raw, 0).get_data()
    assert not raw.proj
    np.testing.assert_allclose(cleaned.sum(axis=0), 0, atol=1e-17)
    epochs = model.remove(mne.make_fixed_length_epochs(raw, 2), 0)
    np.testing.assert_allclose(np.hstack(epochs.get_data()), cleaned, atol=1e-17)
    np.testing.assert_allclose(cleaned_by_command(model, raw), cleaned, atol=1e-12)
    with pytest.raises(ValueError, match="average reference"):
        model.remove(unreferenced, 0)


def test_a_baseline_survives_a_removal():
    raw = as_raw(SOURCES @ MIXING.T + 30)
    model, events = isa.ISA(1).fit(raw), mne.make_fixed_length_events(raw, start=1)
    epochs, expected = (
        mne.Epochs(each, events, tmax=0.7, preload=True) for each in (raw, model.remove(raw, 0))
    )
    np.testing.assert_allclose(model.remove(epochs, 0).get_data(), expected.get_data(), atol=1e-17)
    np.testing.assert_allclose(cleaned_by_command(model, epochs), expected.get_data(), atol=1e-17)
    average = model.remove(epochs.average(), 0)
    np.testing.assert_allclose(average.data, expected.average().data, atol=1e-17)


def test_a_channel_that_goes_bad_after_the_fit_spoils_no_other():
    raw = as_raw(RNG.normal(SOURCES @ np.r_[MIXING, [[1, -1, 1, 1]]].T, 0.01))
    model, spoilt = isa.ISA(1, n_components=4).fit(raw), raw.copy()
    spoilt[4, :] = RNG.normal(0, 1e-3, 3000)
    with pytest.raises(ValueError, match="column 'e'"):
        model.remove(spoilt, 0)
    spoilt.info["bads"] = ["e"]
    with pytest.warns(UserWarning, match="marked as bad"):
        cleaned = model.remove(spoilt, 0).get_data()
    np.testing.assert_allclose(cleaned[:4], model.remove(raw, 0).get_data()[:4], atol=2e-6)
    np.testing.assert_array_equal(cleaned[4], spoilt.get_data()[4])
    np.testing.assert_allclose(cleaned_by_command(model, spoilt), cleaned, atol=1e-17)


@pytest.mark.parametrize("kind", ["eeg", "csd", "hbo"])
def test_any_data_channels_are_fitted_around_annotated_gaps(kind):
    rows = np.column_stack([SOURCES @ MIXING.T, RNG.normal(size=3000)])
    rows[500:600, 0] = np.nan
    raw = as_raw(rows, [kind] * 4 + ["misc"]).set_annotations(mne.Annotations(5, 1, "BAD_lost"))
    model = isa.ISA(1).fit(raw)
    assert error(model) < 0.03
    expected = model.remove(raw, 0).get_data()
    assert np.isnan(expected).any(axis=0).sum() == 100
    np.testing.assert_allclose(cleaned_by_command(model, raw), expected, atol=1e-17)
    assert main(["separate", "in-raw.fif", "--dims", "1", "--project", "none", "--out", "fit"]) == 0
    np.testing.assert_allclose(isa.load("fit/model.npz").components_, model.components_)


def test_a_joint_command_follows_edges_and_bad_annotations():
    rng = np.random.default_rng(1)
    for name in "ab":
        rows = (SOURCES + rng.laplace(0, 0.3, SOURCES.shape)) @ MIXING.T
        rows[200:800] = rng.uniform(-4, 4, (600, 4))
        raw = mne.concatenate_raws([as_raw(rows[:1500]), as_raw(rows[1500:] + 9 * MIXING[0])])
        raw.annotations.append(2, 6, "BAD_cable")
        raw.save(f"{name}_raw.fif")
    flags = ["--mixing", "joint", "--dims", "1", "--project", "none", "--out", "fit"]
    assert main(["separate", "a_raw.fif", "b_raw.fif", *flags]) == 0
    assert isa.metrics.amari_index(isa.load("fit/model.npz").components_[0] @ MIXING, 1) < 0.05


def test_a_long_bad_start_does_not_hide_the_rest_from_the_summary(monkeypatch):
    monkeypatch.setattr("isa._models._inspect._excerpt._MOST_VALUES", 4000)
    rows = np.c_[SOURCES[:, :3], np.sin(0.4 * np.pi * np.arange(3000))] @ MIXING.T
    (raw := as_raw(rows)).annotations.append(0, 15, "BAD_setting_up")
    rows[:1500] = np.nan
    for X in (raw, rows):
        table = isa.ISA(1, missing="drop").fit(X).summary(X, rate=100)
        assert (table["peak_hz"] == 20).any()


def test_a_gap_that_edf_cannot_hold_is_named_with_a_way_out(capsys):
    (raw := as_raw(SOURCES @ MIXING.T)).annotations.append(1, 1, "BAD_lost")
    raw[0, 100:200] = np.nan
    raw.save("in_raw.fif")
    assert main(["separate", "in_raw.fif", "--format", "edf"]) == 1
    assert "cannot hold the gaps" in capsys.readouterr().err
