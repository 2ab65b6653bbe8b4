"""The verdict on a mixing matrix that changes, and on sources that only seem to."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import butter, lfilter, sosfilt

from isa import ISA, SeparationWarning

N = 6000
A = np.random.default_rng(0).normal(size=(4, 4)) + 2 * np.eye(4)


def sources(poles):
    rng = np.random.default_rng(1)
    columns = [lfilter([1], [1, -pole], rng.laplace(size=N)) for pole in poles]
    return np.transpose(columns) / np.std(columns, axis=1)


@pytest.mark.parametrize("poles", [(0, 0, 0, 0), (0.95, 0.9, 0.8, 0.7)], ids=["draws", "in time"])
def test_a_slipped_channel_is_named_with_its_row(poles):
    X = pd.DataFrame(sources(poles) @ A.T, columns=list("abcd"))
    X.loc[3500:, "c"] = 0.6 * X["c"] + 0.5 * X["a"]
    with pytest.warns(SeparationWarning, match=r"changes at row \d+ \(in channel 'c'\)"):
        verdict = ISA(1).fit(X).verdict_
    assert verdict.changes == pytest.approx([3500], abs=150)


def test_a_source_that_grows_louder_is_no_change():
    s = sources((0.95, 0.9, 0.8, 0.7))
    s[3500:, 0] *= 4
    assert ISA(1).fit(s @ A.T).verdict_.changes == ()


@pytest.mark.filterwarnings("ignore::isa.SeparationWarning")  # It is one source too many.
def test_noise_that_sets_in_at_high_frequencies_is_no_change():
    X = sources((0.95, 0.9, 0.8, 0.7)) @ A.T
    noise = np.random.default_rng(2).normal(size=N - 3500)
    X[3500:, 2] += sosfilt(butter(8, 0.8, "high", output="sos"), noise)
    assert ISA(1).fit(X).verdict_.changes == ()


def test_a_channel_that_goes_flat_is_a_change():
    X = sources((0, 0, 0, 0)) @ A.T
    X[2000:4000, 3] = 0
    with pytest.warns(SeparationWarning, match="mixing changes"):
        verdict = ISA(1).fit(X).verdict_
    assert verdict.changes == pytest.approx([2000, 4000], abs=20)
    assert verdict.changed_channels == (3, 3)
