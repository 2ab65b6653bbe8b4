"""Hum leaves by its own subspace and its own bands, and all else stays."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.signal import butter, sosfiltfilt

import isa
from isa._cli import _channels, main

RATE, RNG = 250, np.random.default_rng(0)
TIME = np.arange(8000) / RATE
REST = RNG.laplace(size=(len(TIME), 6)) @ RNG.normal(size=(6, 6)) + 100
# A line that wanders in frequency and in size, and a harmonic with a pattern of its own.
PHASE = 2 * np.pi * (50 * TIME + 0.1 * np.sin(TIME))
HUM = sum(
    np.outer((5 + np.sin(TIME / 2)) * np.cos(harmonic * PHASE), RNG.normal(size=6))
    for harmonic in (1, 2)
)


@pytest.fixture(scope="module")
def model():
    with warnings.catch_warnings(action="ignore", category=isa.SeparationWarning):
        return isa.ISA(1, missing="drop", tol=5).fit(REST + HUM)


def test_a_wandering_hum_and_its_harmonic_go_and_little_else_does(model):
    lost = REST - model.remove(REST + HUM, "50Hz@250")
    assert np.mean(lost**2) < 0.01 * np.mean(HUM**2)
    assert np.mean(lost[:20] ** 2) < 0.05 * np.mean(HUM**2)
    slow = sosfiltfilt(butter(8, 40, fs=RATE, output="sos"), lost, axis=0)
    assert slow[RATE:-RATE].var() < 1e-5 * REST.var()
    # A notch would take that band from all six directions.
    band = sosfiltfilt(butter(4, (49, 51), "band", fs=RATE, output="sos"), [lost, REST], axis=1)
    assert band[0, RATE:-RATE].var() < 0.5 * band[1, RATE:-RATE].var()
    np.testing.assert_array_equal(model.remove(REST, "50Hz@250"), REST)


def test_hum_is_followed_around_gaps_and_through_epochs(model):
    gappy = REST + HUM
    gappy[1000:1100] = np.nan
    cleaned = model.remove(gappy, "50Hz@250")
    assert np.isnan(cleaned).any(axis=1).sum() == 100
    epochs = np.vstack(model.remove(list((REST + HUM).reshape(32, -1, 6)), "50Hz@250"))
    for each in (cleaned, epochs):
        assert np.nanmean((each - REST) ** 2) < 0.01 * np.mean(HUM**2)


def test_the_rate_comes_from_the_data_and_must_show_the_line(model):
    timed = pd.DataFrame(REST + HUM, pd.to_timedelta(TIME, "s"))
    np.testing.assert_allclose(model.remove(timed, "50hz"), model.remove(REST + HUM, "50Hz@250"))
    for part, words in (("50Hz", "needs the sampling rate"), ("50Hz@100", "below half")):
        with pytest.raises(ValueError, match=words):
            model.remove(REST, part)


def test_the_command_cleans_in_pieces_alike_and_says_what_is_left(
    model, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(_channels, "_CHUNK_VALUES", 6000)
    monkeypatch.setattr(_channels, "_CHUNK_REACHES", 1)
    isa.save(model, "model.npz")
    np.save("in.npy", REST + HUM)
    command = ["apply", "model.npz", "in.npy", "--rate", "250", "--only-cleaned", "--remove"]
    assert main([*command, "5"]) == 0
    assert "Remove 50Hz too" in capsys.readouterr().out
    assert main([*command, "5,50Hz", "--out", "out"]) == 0
    assert "Remove 50Hz" not in capsys.readouterr().out
    np.testing.assert_allclose(
        np.load("out/cleaned.npy"), model.remove(REST + HUM, [5, "50Hz@250"])
    )
    assert "now stands at" in Path("out/removal.html").read_text("utf-8")
