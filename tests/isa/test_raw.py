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
    cleaned = isa.clean_raw(raw, model, [0])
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
    np.testing.assert_array_equal(isa.clean_raw(raw, reduced, []).get_data(), raw.get_data())
    with pytest.raises(ValueError, match=r"lacks the model's channels \['a'\]"):
        isa.clean_raw(raw.copy().drop_channels("a"), reduced, [0])
    marked = raw.copy()
    marked.info["bads"].append("c")
    with pytest.warns(UserWarning, match=r"uses \['c'\], marked as bad"):
        isa.clean_raw(marked, reduced, [0])


def test_another_number_of_channels_is_refused(raw, model):
    with pytest.raises(ValueError, match="6 channels, but the recording has 5"):
        isa.clean_raw(raw.copy().drop_channels("a"), model, [0])
