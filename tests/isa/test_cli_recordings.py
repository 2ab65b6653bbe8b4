"""`isa demo`, `isa separate` and `isa apply`, and the files that they write."""

import json
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy.signal import lfilter

import isa
from isa._cli import main

MIXTURE = isa.datasets.letters("ABC", n_samples=3000, random_state=1)
NAMES = ["Fp1", "=1+1", "EEG 3", "c", "d", "e"]
TABLE = pd.DataFrame((MIXTURE.X + 3) / 1000, columns=NAMES)
PCM = np.round(MIXTURE.X / np.abs(MIXTURE.X).max() * 32767).astype(np.int16)


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """The results of separating a table with a time column."""
    folder = tmp_path_factory.mktemp("fitted")
    TABLE.set_axis(TABLE.index / 250).to_csv(folder / "in.csv", index_label="time")
    flags = ["--dims", "2,2,2", "--drop", "time", "--remove", "1", "--out", str(folder)]
    assert main(["separate", str(folder / "in.csv"), *flags]) == 0
    return folder


@pytest.fixture
def apply(fitted, tmp_path, monkeypatch, capsys):
    """Apply the fitted model, with results in ./out, and give the last line of any error."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        status = main(["apply", str(fitted / "model.npz"), *map(str, arguments), "--out", "out"])
        return capsys.readouterr().err.splitlines()[-1] if status else None

    return command


def values(path):
    """The signals in a file, without their time."""
    return isa.read(path).table.drop(columns="time", errors="ignore").to_numpy()


def test_the_manuals_first_run_works_from_the_demo_onwards(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs/reference/command-line.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    results = {}
    for line in page.split("```sh\n")[1].split("```")[0].splitlines():
        _, *arguments = line.split()
        assert main([*arguments, "--json"]) == 0
        results[arguments[0]] = json.loads(capsys.readouterr().out)
    assert results["demo"]["amari_index"] < 0.03
    assert Path("demo/demo.png").read_bytes().startswith(b"\x89PNG")
    assert results["separate"]["separated"]
    assert results["separate"]["optimizer"] == "lbfgs"
    assert "a Gaussian mixture" in results["separate"]["minimised"]
    assert np.linalg.matrix_rank(np.cov(values("clean/cleaned.csv").T), tol=1e-9) == 4
    assert results["estimate"]["value"] > 0.2
    assert [len(group) for group in results["groups"]["groups"]] == [2, 2, 2]


def test_the_written_sources_are_the_true_ones_up_to_a_basis_in_each_block(fitted):
    sources = pd.read_csv(fitted / "sources.csv", index_col="time").to_numpy()
    product = np.linalg.lstsq(MIXTURE.sources, sources, rcond=None)[0].T
    assert isa.metrics.amari_index(product, (2, 2, 2)) < 0.03


def test_the_subspaces_at_the_sensors_add_up_to_the_recording(fitted):
    parts = [values(fitted / f"subspace-{number}.csv") for number in range(3)]
    np.testing.assert_allclose(sum(parts), TABLE - TABLE.mean(), atol=1e-9)
    np.testing.assert_allclose(values(fitted / "cleaned.csv"), TABLE - parts[1], atol=1e-9)


def test_a_time_column_is_refused_before_anything_is_written(fitted, tmp_path, capsys):
    assert main(["separate", str(fitted / "in.csv"), "--out", str(tmp_path / "out")]) == 1
    assert "'time' is a time or an index. Pass --drop 1" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_transposed_channels_are_refused(tmp_path, capsys):
    np.save(tmp_path / "x.npy", MIXTURE.X.T)
    assert main(["separate", str(tmp_path / "x.npy"), "--out", str(tmp_path)]) == 1
    assert "--transpose" in capsys.readouterr().err


@pytest.mark.slow
def test_spectra_with_more_wavelengths_than_rows_are_separated_once_reduced(tmp_path):
    rng = np.random.default_rng(0)
    amounts = rng.exponential(size=(300, 3))
    peaks = np.exp(-(((np.arange(1500) - np.c_[[500, 700, 900]]) / 150) ** 2))
    np.save(tmp_path / "x.npy", amounts @ peaks + rng.normal(0, 0.001, (300, 1500)))
    flags = ["--n-components", "3", "--dims", "1", "--out", str(tmp_path / "fit")]
    assert main(["separate", str(tmp_path / "x.npy"), *flags]) == 0
    assert (
        main(["apply", str(tmp_path / "fit"), str(tmp_path / "x.npy"), "--out", str(tmp_path)]) == 0
    )
    match = np.corrcoef(amounts.T, values(tmp_path / "sources.npy").T)[:3, 3:]
    assert np.abs(match).max(axis=1).min() > 0.95


def test_channels_are_found_by_name_in_any_order(apply, fitted):
    TABLE[NAMES[::-1]].rename(columns=str.upper).assign(remark="fine").to_csv(
        "new.csv", index=False
    )
    assert apply("new.csv") is None
    np.testing.assert_allclose(values("out/sources.csv"), values(fitted / "sources.csv"), atol=1e-9)


def test_other_channels_are_refused(apply):
    TABLE.rename(columns={"Fp1": "Fp2"}).to_csv("renamed.csv", index=False)
    np.save("wider.npy", np.c_[MIXTURE.X, MIXTURE.X[::-1, 0]])
    assert "lacks the model's 'Fp1'" in apply("renamed.csv")
    assert "The model has 6 channels, but wider.npy gives 7" in apply("wider.npy")
    assert "no subspace 3" in apply("renamed.csv", "--remove", "3")
    assert apply("renamed.csv", "--columns", "1-6") is None


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "npy"])
def test_results_come_in_the_inputs_format_too(apply, fitted, suffix):
    save = {"xlsx": "to_excel", "parquet": "to_parquet"}
    head = TABLE[:200].rename(columns={"=1+1": "b"})
    if suffix == "npy":
        np.save("in.npy", head)
    else:
        getattr(head, save[suffix])(f"in.{suffix}", index=False)
    assert apply(f"in.{suffix}", "--columns", "1-6", "--remove", "none") is None
    for name in (f"out/sources.{suffix}", "out/sources.csv"):
        np.testing.assert_allclose(values(name), values(fitted / "sources.csv")[:200], atol=1e-9)
    np.testing.assert_allclose(values(f"out/cleaned.{suffix}"), head, rtol=1e-14)


@pytest.mark.parametrize("suffix", ["wav", "flac"])
def test_sound_keeps_its_rate_and_does_not_clip(apply, fitted, suffix):
    soundfile.write(f"in.{suffix}", PCM, 11025)
    assert apply(f"in.{suffix}", "--no-check", "--remove", "none") is None
    sources, rate = soundfile.read(f"out/sources.{suffix}")
    exact = isa.load(fitted / "model.npz").transform(pd.DataFrame(PCM / 2**15, columns=NAMES))
    assert rate == 11025
    assert np.abs(exact).max() > 1
    np.testing.assert_allclose(sources, exact * 0.99 / np.abs(exact).max(), atol=1e-4)
    np.testing.assert_array_equal(soundfile.read(f"out/cleaned.{suffix}", dtype="int16")[0], PCM)


@pytest.mark.parametrize("suffix", ["edf", "fif"])
def test_electrophysiology_keeps_its_other_channels_and_annotations(apply, fitted, suffix):
    mne = pytest.importorskip("mne")
    info = mne.create_info([*NAMES, "EOG"], 250, "eeg")
    raw = mne.io.RawArray(np.c_[TABLE, TABLE.c[::-1]].T, info, verbose="error")
    raw.set_annotations(mne.Annotations([1.0], [0.5], ["blink"]))
    (raw.save if suffix == "fif" else raw.export)(f"in_raw.{suffix}", verbose="error")
    assert apply(f"in_raw.{suffix}", "--remove", "0") is None
    cleaned = mne.io.read_raw(f"out/cleaned.{suffix}", verbose="error")
    expected = isa.load(fitted / "model.npz").remove(raw, [0])
    assert (cleaned.ch_names, list(cleaned.annotations.description)) == (raw.ch_names, ["blink"])
    np.testing.assert_allclose(cleaned.get_data(), expected.get_data(), atol=2e-6)
    assert isa.read(f"out/sources.{suffix}").rate == 250


def test_our_own_output_with_a_name_like_a_formula_is_read_again(apply, fitted):
    assert apply(fitted / "cleaned.csv", "--remove", "none") is None
    assert Path("out/cleaned.csv").read_text()[:30] == (fitted / "cleaned.csv").read_text()[:30]
    assert list(isa.read("out/cleaned.csv").table) == ["time", *NAMES]


def test_names_and_text_that_look_like_formulas_stay_text(apply):
    TABLE[:9].assign(remark=["@SUM(A1)", "{=1+1}", "-x"] * 3).to_csv("in.csv", index=False)
    assert apply("in.csv", "--remove", "0") is None
    cleaned = pd.read_csv("out/cleaned.csv")
    assert [cleaned.columns[1], *cleaned.remark[[0, 2]]] == ["'=1+1", "'@SUM(A1)", "-x"]
    assert apply("in.csv", "--remove", "0", "--format", "xlsx", "--overwrite") is None
    # A formula would be read back as its stored value, 0.
    sheet = isa.read("out/cleaned.xlsx").table
    assert [sheet.columns[1], *sheet.remark[:2]] == ["=1+1", "@SUM(A1)", "{=1+1}"]


def test_rows_with_a_gap_keep_their_places(apply, fitted):
    TABLE.assign(c=TABLE.c.mask(TABLE.index == 5)).to_csv("gap.csv", index=False)
    assert "gap.csv, row 7, column 'c': the value is missing" in apply("gap.csv")
    assert apply("gap.csv", "--drop-missing") is None
    expected = values(fitted / "sources.csv").copy()
    expected[5] = np.nan
    np.testing.assert_allclose(pd.read_csv("out/sources.csv"), expected, atol=1e-9)


def test_results_are_replaced_only_on_request_and_never_mixed(apply, fitted):
    assert apply(fitted / "in.csv", "--remove", "0") is None
    Path("out/mine.txt").write_text("kept")
    assert "--overwrite" in apply(fitted / "in.csv")
    assert "is an input" in apply("out/cleaned.csv", "--columns", "2-7", "--overwrite")
    assert apply(fitted / "in.csv", "--overwrite", "--project", "none") is None
    assert sorted(file.name for file in Path("out").glob("[!.]*")) == ["mine.txt", "sources.csv"]


def test_an_interruption_leaves_the_earlier_results_as_they_were(apply, fitted, monkeypatch):
    assert apply(fitted / "in.csv") is None
    before = {file: file.read_bytes() for file in Path("out").iterdir()}
    TABLE[:50].to_csv("short.csv", index=False)

    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(isa.ISA, "_mix", interrupt)
    assert "interrupted" in apply("short.csv", "--overwrite")
    assert {file: file.read_bytes() for file in Path("out").iterdir()} == before


def test_a_long_npy_file_goes_through_in_chunks(apply, fitted, monkeypatch):
    monkeypatch.setattr("isa._cli._channels._CHUNK_VALUES", 2**15)
    long = np.tile(TABLE, (200, 1))
    np.save("long.npy", long)
    tracemalloc.start()
    assert apply("long.npy", "--format", "npy", "--project", "none", "--remove", "none") is None
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < long.nbytes / 2
    np.testing.assert_array_equal(np.load("out/cleaned.npy"), long)
    last = np.load("out/sources.npy")[-3000:]
    np.testing.assert_allclose(last, values(fitted / "sources.csv"), atol=1e-9)


def test_runs_are_pooled_around_gaps_and_each_gets_its_own_files(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    sources = np.column_stack([lfilter([1], [1, p], rng.normal(size=4000)) for p in (-0.9, 0, 0.8)])
    mixing = rng.normal(size=(8, 3))
    table = pd.DataFrame(rng.normal(sources @ mixing.T, 0.05), columns=list("abcdefgh"))
    table.iloc[700, 2] = np.nan
    table[:1500].to_csv("one.csv", index=False)
    (table[1500:].iloc[:, ::-1] + 50).to_csv("two.csv", index=False)
    flags = "--runs --drop-missing --n-components auto --highpass 0.5 --rate 100 --remove 0"
    assert main(f"separate one.csv two.csv {flags} --project none --json --out out".split()) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["temporal"]
    assert "Kept 3 components, of 8." in result["notes"]
    model = isa.load("out/model.npz")
    assert isa.metrics.amari_index(model.components_ @ mixing, 1) < 0.05
    assert np.allclose(values("out/run-2-sources.csv"), model.transform(table[1500:] + 50))
    assert pd.read_csv("out/run-1-cleaned.csv").isna().any(axis=1).sum() == 1

    table.drop(columns="h").to_csv("three.csv", index=False)
    assert main(["separate", "one.csv", "three.csv", "--runs", "--drop-missing"]) == 1
    assert "do not both have 'h'" in capsys.readouterr().err
