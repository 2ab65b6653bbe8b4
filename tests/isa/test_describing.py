"""Names, frames, loadings and displays, and what an EEG's subspaces are taken for."""

import json
import shlex
from copy import deepcopy
from html import unescape
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.signal import butter, lfilter, sosfilt, welch

import isa
from isa._cli import main

FIXTURES = Path(__file__).parent / "fixtures"
MIXTURE = isa.datasets.letters("ABC", n_samples=3000, random_state=1)
TABLE = pd.DataFrame(MIXTURE.X * [1, 10, 100, 1, 1, 1], range(7, 3007), ["<b>", *"bcdef"])


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def model():
    return isa.ISA((2, 2, 2)).fit(TABLE)


@pytest.fixture
def run(capsys):
    def run(command):
        capsys.readouterr()
        assert main([*shlex.split(command), "--json", "--quiet"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_one_component_is_removed_by_any_of_its_names(model):
    expected = model.transform(TABLE) * [1, 1, 1, 0, 1, 1]
    for name in ("1.1", "source 1.1", "isa3"):
        left = pd.DataFrame(model.remove(TABLE, name), columns=TABLE.columns)
        np.testing.assert_allclose(model.transform(left), expected, atol=1e-9)
    np.testing.assert_allclose(model.project(TABLE, ["1.0", "1.1"]), model.project(TABLE, 1))
    for wrong in (1.1, "1.2", True, -1):
        with pytest.raises(ValueError, match=r"0 to 2.*such as '0\.1'"):
            model.remove(TABLE, [wrong])


def test_frames_come_back_only_as_set_output_asks(model):
    plain = model.remove(TABLE, 0)
    assert isinstance(plain, np.ndarray)
    framing = deepcopy(model).set_output(transform="pandas")
    expected = pd.DataFrame(plain, TABLE.index, TABLE.columns)
    pd.testing.assert_frame_equal(framing.remove(TABLE, 0), expected)
    assert framing.transform([TABLE, TABLE[:5]]).shape == (3005, 6)
    polar = framing.set_output(transform="polars").remove(pl.from_pandas(TABLE), 0)
    assert polar.equals(pl.from_pandas(expected))


def test_loadings_are_correlations_and_shares_add_up(model):
    correlations = np.corrcoef(TABLE.T, model.transform(TABLE).T)[:6, 6:]
    np.testing.assert_allclose(model.loadings_, correlations, atol=0.05)  # of chance, in 3000 rows
    assert list(model.loadings_)[:3] == ["source 0.0", "source 0.1", "source 1.0"]
    assert model.summary()["share"].sum() == pytest.approx(0.985, abs=0.015 + 1e-9)
    ax = isa.plot.loadings(model)
    rows = [label.get_text() for label in ax.get_yticklabels()]
    np.testing.assert_array_equal(ax.images[0].get_array(), model.loadings_.loc[rows])
    old = isa.load(FIXTURES / "model-v1.npz")
    np.testing.assert_allclose((old.loadings_**2).sum(axis=1), 1)


def test_a_notebook_shows_words_and_tables_with_names_as_text(model):
    html = model._repr_mimebundle_()["text/html"]
    assert html == model._repr_html_()
    assert "look independent" in html
    assert "&lt;b&gt;" in html
    assert "<b>" not in html
    assert "look independent" not in isa.ISA()._repr_html_()
    assert "look independent" in repr(model.verdict_)
    merges = model.hierarchy_.to_frame()
    assert {*merges.loc[[5, 4, 3], "joins"], *merges.loc[[5, 4, 3], "with"]} == {
        *model.component_names_
    }
    assert "0.0, 0.1" in repr(model.hierarchy_)


def test_the_report_on_a_table_shows_loadings_and_no_time(model):
    isa.write_report(model, "table.html", TABLE.sort_values("b"))
    html = Path("table.html").read_text("utf-8")
    assert "<h2>Loadings" in html
    assert "Time courses" not in html
    with pytest.raises(ValueError, match="Pass them as X"):
        isa.write_report(model, "table.html")


@pytest.mark.parametrize(
    ("name", "times", "rate"),
    [
        ("time", np.round(np.arange(300) / 128, 3), 128),
        ("t_ms", 4 * np.arange(300), 250),
        ("stamp", pd.date_range("2020", periods=300, freq="20ms"), 50),
        ("time", np.arange(300), None),
    ],
)
def test_a_time_column_gives_the_rate(model, run, name, times, rate):
    isa.save(model, "model.npz")
    TABLE[:300].assign(**{name: times}).to_csv("timed.csv", index=False)
    result = run("apply model.npz timed.csv --remove 0.1 --project 1")
    said = [float(note.split()[4]) for note in result["notes"] if "samples a second" in note]
    assert said == ([pytest.approx(rate, rel=1e-3)] if rate else [])
    assert ("removal.html" in result["files"]) == bool(rate)
    assert list(pd.read_csv("isa-apply/subspace-1.csv"))[-1] == name


def identity_model(model, columns):
    """A stand-in for a perfect fit, whose scalar sources are the table's own columns."""
    perfect = model.cut(6)
    perfect.components_ = perfect.mixing_ = np.eye(6)
    perfect.mean_, perfect.scale_ = np.zeros(6), np.ones(6)
    perfect._profile = None
    perfect.feature_names_in_ = np.array(columns, object)
    return perfect


@pytest.mark.parametrize("rate", [160, 500])
def test_artefacts_are_told_from_their_lookalikes(model, rate):
    rng, t = np.random.default_rng(rate), np.arange(40 * rate) / rate

    def pulses(times, width, signs=1):
        return np.sum(signs * np.maximum(1 - np.abs(t[:, None] - times) / width, 0), axis=1)

    sometimes, beats = rng.uniform(0, 40, 12), np.cumsum(rng.normal(0.6, 0.03, 70))
    alpha = lfilter([1], [1, -1.98 * np.cos(20 * np.pi / rate), 0.98], rng.normal(size=len(t)))
    cases = {
        "blinks": ("Fp1", 30 * pulses(sometimes, 0.2), "O1", 30 * pulses(sometimes, 0.2)),
        "heartbeat": (
            "a",
            30 * pulses(beats, 0.02),
            "b",
            30 * pulses(rng.uniform(0, 40, 70), 0.02),
        ),
        "mains hum": ("c", 4 * np.sin(2 * np.pi * 60.1 * t), "Fp2", alpha),
    }
    columns = {case[i]: case[i + 1] for case in cases.values() for i in (0, 2)}
    table = pd.DataFrame(columns) + rng.normal(size=(len(t), 6))
    found = identity_model(model, list(table)).summary(table.set_axis(pd.to_timedelta(t, "s")))
    assert found["looks_like"].tolist() == ["blinks", "", "heartbeat", "", "mains hum", ""]
    assert float(found["evidence"][2].split()[-3]) == pytest.approx(100, abs=3)
    assert found["peak_hz"][5] == pytest.approx(10, abs=1)
    whole = identity_model(model, list(table)).cut(1).summary(table, rate=rate)
    assert whole["parts"][0] == [f"60Hz@{rate}"]  # The subspace holds much else, and stays whole.
    assert whole["looks_like"][0] == "mains hum and heartbeat and blinks"


@pytest.mark.slow
def test_a_file_of_epochs_is_cleaned_by_the_command_that_the_report_gives(run):
    mne = pytest.importorskip("mne")
    options = {"tmin": -0.5, "tmax": 1.4, "baseline": None, "preload": True}
    epochs, brain = (
        mne.Epochs(isa.datasets.eeg(artefacts=dirty, random_state=3), **options)
        for dirty in (True, False)
    )
    epochs.save("in-epo.fif", fmt="double")
    result = run("separate in-epo.fif --project none --out fit")
    assert {found["kind"] for found in result["suggestions"]} == {
        "blinks",
        "heartbeat",
        "mains hum",
    }
    html = Path("fit/report.html").read_text("utf-8")
    assert html.count("<h3>Subspace") == len(result["subspace_dims"])
    assert mne.read_epochs("fit/sources-epo.fif").get_data().shape[:2] == (len(epochs), 12)

    assert run(html.split("<code>isa ")[1].split("<")[0])["files"] == [
        "cleaned-epo.fif",
        "removal.html",
    ]
    cleaned = mne.read_epochs("isa-apply/cleaned-epo.fif")
    np.testing.assert_array_equal(cleaned.events, epochs.events)
    np.testing.assert_array_equal(cleaned.get_data("eog"), epochs.get_data("eog"))
    before, after = (
        np.var(e.get_data("eeg") - brain.get_data("eeg"), -1) for e in (epochs, cleaned)
    )
    assert after.sum() < 0.01 * before.sum()

    model = isa.load("fit/model.npz")
    blinks = next(found["subspace"] for found in result["suggestions"] if found["kind"] == "blinks")
    ica = isa.adapters.mne.to_ica(model, epochs.info)
    assert model.labels_[ica.find_bads_eog(epochs)[0]].tolist() == [blinks]
    image = isa.plot.scalp_map(model, epochs.info, blinks).child_axes[0].images[0].get_array()
    back, front = np.array_split(np.nan_to_num(image), 2)
    assert front.sum() > 5 * abs(back.sum())


def test_blinks_need_no_names_and_muscle_is_told_from_a_rhythm(model):
    rng, t = np.random.default_rng(0), np.arange(12_000) / 200

    def noise(low, high):
        passed = sosfilt(
            butter(4, (low, high), "band", fs=200, output="sos"), rng.normal(size=len(t))
        )
        return passed / passed.std()

    gate = np.repeat(rng.random(60) < 0.15, 200)
    blinks = np.maximum(1 - abs(t[:, None] - rng.uniform(0, 60, 12)) / 0.2, 0).sum(axis=1)
    columns = [30 * blinks, 9 * gate * noise(40, 47), 9 * gate * noise(18, 24), 3 * noise(30, 90)]
    X = np.column_stack([*columns, noise(8, 12), 0 * t]) + rng.normal(0, 0.5, (len(t), 6))
    table = pd.DataFrame(X, columns=list("abcdef"))
    found = identity_model(model, list(table)).summary(table, rate=200)
    assert found["looks_like"].tolist() == ["blinks", "muscle", "", "muscle", "", ""]


def test_a_second_heart_is_kept_and_a_lone_one_may_be(model):
    rng, t = np.random.default_rng(0), np.arange(6000) / 200
    hearts = [20 * np.exp(-((((t % period) - 0.2) / 0.012) ** 2)) for period in (0.8, 0.45)]
    table = pd.DataFrame(rng.normal(size=(len(t), 6)), columns=list("abcdef"))
    perfect = identity_model(model, list(table))
    perfect.scale_[1] = 2
    both = table.assign(a=table["a"] + hearts[0], b=table["b"] + hearts[1])
    assert perfect.summary(both, rate=200)["parts"].sum() == [0]
    isa.write_report(perfect, "report.html", both, rate=200)
    assert "model.project(X, [1])" in Path("report.html").read_text("utf-8")


@pytest.mark.slow
def test_the_advice_on_a_pregnancy_keeps_the_whole_foetus(run, shared_data):
    result = run(f"separate {shared_data}/foetal_ecg/foetal_ecg.dat --drop 1 --project none")
    by_pulse = {int(found["evidence"].split()[-3]): found for found in result["suggestions"]}
    mother, foetus = by_pulse[min(by_pulse)], by_pulse[max(by_pulse)]
    assert (min(by_pulse), max(by_pulse)) == (pytest.approx(81, abs=4), pytest.approx(134, abs=4))
    assert (mother["parts"], foetus["parts"]) == ([mother["subspace"]], [])
    assert foetus["subspace"] in foetus["keep"]


@pytest.mark.slow
def test_the_advice_on_a_bare_eeg_takes_out_blinks_and_hum_and_keeps_rhythms(run, shared_data):
    pytest.importorskip("mne")
    source = shared_data / "eeg_eeglab" / "eeglab_data.fdt"
    flags = f"--n-channels 32 --rate 128 --positions {source.with_name('eeglab_chan32.locs')}"
    result = run(f"separate {source} {flags} --highpass 1 --project none --out 'my fit'")
    assert "clearest in FPz" in result["suggestions"][0]["evidence"]
    html = unescape(Path("my fit/report.html").read_text("utf-8"))
    assert "60 Hz" in run(html.split("<code>isa ")[1].split("<")[0] + " --format npy")["left"][0]
    before, after = np.fromfile(source, "<f4").reshape(-1, 32), np.load("isa-apply/cleaned.npy")
    (f, old), (_, new) = (welch(x, 128, nperseg=512, axis=0) for x in (before, after))
    line, floor, alpha = abs(f - 60) < 1, abs(abs(f - 60) - 3) < 1, abs(f - 10) < 2
    assert np.median(new[line].max(axis=0) / np.median(new[floor], axis=0)) < 10**0.4
    assert np.median(new[alpha].sum(axis=0) / old[alpha].sum(axis=0)) > 0.9
