"""What a model does not use comes out of `isa apply` as it went in, in every format."""

import csv
import datetime
import json
import re
import zipfile
from decimal import Decimal
from functools import partialmethod
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
import soundfile
import xlsxwriter
from pyarrow import parquet
from scipy.io import savemat

import isa
from isa._cli import main

N = 40
CHANNELS = ["c0", "c1", "c2"]
START = datetime.datetime(2024, 3, 31, 0, 30, 15)
CODES = [1, 2, 3, 4, 5, 10, 20, 100]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Any demixing matrix will do, so the fit is cut short."""
    folder = tmp_path_factory.mktemp("model")
    samples = 1e-5 * np.random.default_rng(0).laplace(size=(300, 3)) @ np.tri(3)
    pd.DataFrame(samples, columns=CHANNELS).to_csv(folder / "in.csv", index=False)
    flags = ["--dims", "1", "--max-iter", "1", "--quiet", "--out", str(folder)]
    assert main(["separate", str(folder / "in.csv"), *flags]) == 0
    return folder / "model.npz"


@pytest.fixture
def apply(model, tmp_path, monkeypatch, capsys):
    """Remove subspace 0, with results in ./out, and give the result or the error."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        flags = ["--remove", "0", "--out", "out", "--overwrite", "--no-check", "--quiet", "--json"]
        status = main(["apply", str(model), *flags, *arguments])
        out, err = capsys.readouterr()
        return err.splitlines()[-1] if status else json.loads(out)

    return command


def removed(model, samples):
    return isa.load(model).remove(pd.DataFrame(samples, columns=CHANNELS), [0], check=False)


def random_table(rng, pools):
    """Shuffle the channels among some columns, each drawn from its pool of values."""
    samples = rng.laplace(size=(N, 3)).round(5)
    columns = dict(zip(CHANNELS, samples.T.tolist(), strict=True))
    for name in rng.choice(list(pools), len(pools) // 2, replace=False):
        columns[str(name)] = [pools[name][i] for i in rng.integers(len(pools[name]), size=N)]
    return samples, {str(name): columns[name] for name in rng.permutation(list(columns))}


def rows_of(path, **dialect):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, **dialect))


TEXT = {
    "zip": ["04731", "00501", "90210"],
    "long  id": ["1152921504606846976", "1152921504606846977", ""],
    "region": ["NA", "EU", "null", "N/A"],
    "area m²": ["m²  x", "½ cup", "o\u0308", "ﬁ", " lead", "trail ", "\N{MINUS SIGN}"],
    "version": ["1.10", "1.1", "2.0"],
    "share": ["12%", "$1", "(12)", "1e3", "+5", "-", "#DIV/0!"],
    "self": ["TRUE", "false", "True"],
    "Date ": ["2024-01-02", "01/02/2024", "12:00"],
    "remark": ['say "hi"', "a,b;c\td", "two\nlines", "two\r\nlines", "'t Hart", "'quoted'"],
    "phone": ["+44 20 7946 0958", "+1-555-0100", "--", "-5 below", "-ve", "+ve", "- see notes"],
    "exact": ["0.30000000000000004", "1.000000000000000000001", "inf", "-inf", "-0.0"],
}


@pytest.mark.parametrize("seed", range(12))
def test_text_cells_and_their_headings_keep_their_spelling(apply, model, seed):
    rng = np.random.default_rng(seed)
    samples, columns = random_table(rng, TEXT)
    with Path("in.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, delimiter=",;\t"[seed % 3], quoting=seed % 2)
        writer.writerows([list(columns), *zip(*columns.values(), strict=True)])
    assert apply("in.csv")["warnings"] == []
    header, *rows = rows_of("out/cleaned.csv")
    cleaned = dict(zip(header, map(list, zip(*rows, strict=True)), strict=True))
    assert header == list(columns)
    signals = np.array([cleaned.pop(name) for name in CHANNELS], float).T
    np.testing.assert_allclose(signals, removed(model, samples), atol=1e-12)
    assert cleaned == {name: columns[name] for name in cleaned}


ARROW = {
    "id": (pa.int64(), [2**60, 2**60 + 1, None]),
    "unsigned": (pa.uint64(), [2**64 - 1, 0]),
    "small": (pa.int8(), [-1, 7, None]),
    "single": (pa.float32(), [0.1, float("inf"), None]),
    "price": (pa.decimal128(30, 2), [Decimal("1.10"), Decimal(10**25), None]),
    "zoned": (pa.timestamp("ns", "Europe/Paris"), [1711845015 * 10**9 + 1, None]),
    "day": (pa.date32(), [START.date(), None]),
    "clock": (pa.time64("us"), [START.time()]),
    "lap": (pa.duration("ms"), [1500, None]),
    "flag": (pa.bool_(), [True, False, None]),
    " text²": (pa.string(), ["04731", "NA", "", "=1+1", None]),
    "level": (pa.dictionary(pa.int32(), pa.string(), ordered=True), ["low", "high", None]),
    "bytes": (pa.binary(), [b"\xff\x00", b""]),
    "list": (pa.list_(pa.int64()), [[1, 2], [], None]),
    "record": (pa.struct([("a", pa.int64())]), [{"a": 1}, None]),
    "nothing": (pa.null(), [None]),
}


@pytest.mark.parametrize("seed", range(8))
def test_parquet_columns_keep_their_values_and_types(apply, model, seed):
    rng = np.random.default_rng(seed)
    samples, columns = random_table(rng, {name: pool for name, (_, pool) in ARROW.items()})
    arrays = {name: pa.array(cells, ARROW.get(name, [None])[0]) for name, cells in columns.items()}
    parquet.write_table(pa.table(arrays, metadata={"site": "north"}), "in.parquet")
    assert apply("in.parquet")["warnings"] == []
    before, after = parquet.read_table("in.parquet"), parquet.read_table("out/cleaned.parquet")
    assert after.schema.equals(before.schema, check_metadata=True)
    assert after.drop_columns(CHANNELS).equals(before.drop_columns(CHANNELS))
    np.testing.assert_allclose(after.select(CHANNELS).to_pandas(), removed(model, samples))
    for other in ("csv", "xlsx"):
        assert f"cleaned.{other}" in apply("in.parquet", "--format", other)["files"]


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(5, 5 + N, name="trial"),
        pd.RangeIndex(5, 5 + N),
        pd.Index(np.arange(N)[::-1] ** 2),
        pd.date_range(START, periods=N, freq="h", tz="Europe/Paris", name="when"),
        pd.MultiIndex.from_product([["a", "b"], range(N // 2)], names=["who", None]),
        pd.MultiIndex.from_arrays([["a", "b"] * (N // 2), pd.RangeIndex(N)], names=["who", "k"]),
    ],
    ids=["named range", "range", "unnamed", "zoned", "two levels", "range as a level"],
)
def test_a_parquet_index_and_an_empty_row_reach_the_results(apply, index):
    table = pd.DataFrame(np.random.default_rng(0).integers(9, size=(N, 4)), index, [*CHANNELS, "n"])
    table = table.astype("Int64")
    table.iloc[[3, -1]] = pd.NA
    table.to_parquet("in.parquet")
    apply("in.parquet", "--drop-missing")
    expected = pd.read_parquet("in.parquet")
    pd.testing.assert_series_equal(
        pd.read_parquet("out/cleaned.parquet").n, expected.n, check_index_type=False
    )
    pd.testing.assert_index_equal(
        pd.read_parquet("out/sources.parquet").index, expected.index, exact=False
    )


SHEET = {
    "zip": [(4731, "00000"), (90210, "00000")],
    "code": [("04731", "@"), ("TRUE", "General"), ("#N/A", "General"), (" m² ", "General")],
    "formula": [("=1+1", "General"), ("{=1+1}", "General"), ("https://example.org", "General")],
    "mixed": [(1, "General"), ("a", "General"), (2.5, "0.00%"), (True, "General"), (None, None)],
    "when": [(START, "yyyy-mm-dd hh:mm"), (START.date(), "d mmm yy")],
    "clock": [(START.time(), "h:mm:ss"), (datetime.timedelta(hours=30), "[h]:mm")],
    "error": [(ZeroDivisionError, "General"), (1.5, "General")],
    "flag": [(True, "General"), (False, "General")],
}


@pytest.mark.parametrize("seed", range(6))
def test_a_sheets_cells_keep_their_values_types_and_number_formats(apply, model, seed):
    samples, columns = random_table(np.random.default_rng(seed), SHEET)
    with xlsxwriter.Workbook("in.xlsx") as book:
        sheet = book.add_worksheet()
        for j, (name, cells) in enumerate(columns.items()):
            sheet.write(0, j, name)
            for i, cell in enumerate(cells, 1):
                value, shown = (cell, "General") if name in CHANNELS else cell
                style = book.add_format({"num_format": shown})
                if value is ZeroDivisionError:
                    sheet.write_formula(i, j, "=1/0", style, "#DIV/0!")
                elif value is not None:
                    write = sheet.write_string if isinstance(value, str) else sheet.write
                    write(i, j, value, style)

    def cells_of(path):
        sheet = openpyxl.load_workbook(path, data_only=True).active
        return {
            top.value: [(cell.value, cell.data_type, cell.number_format) for cell in cells]
            for top, *cells in sheet.columns
        }

    assert apply("in.xlsx")["warnings"] == []
    before, after = cells_of("in.xlsx"), cells_of("out/cleaned.xlsx")
    assert list(after) == list(before)
    signals = [[value for value, *_ in after.pop(name)] for name in CHANNELS]
    np.testing.assert_allclose(np.transpose(signals), removed(model, samples), atol=1e-12)
    assert after == {name: before[name] for name in after}


@pytest.mark.parametrize(("suffix", "transposed"), [("xlsx", False), ("xlsm", True)])
def test_a_cleaned_workbook_is_the_same_one_with_the_models_cells_changed(
    apply, model, suffix, transposed
):
    samples = np.random.default_rng(0).laplace(size=(N, 3))
    with xlsxwriter.Workbook(f"in.{suffix}") as book:
        book.add_worksheet("Read me").write("A1", "No numbers here")
        sheet = book.add_worksheet("R&D")
        sheet.write("A1", "A title")
        sheet.insert_textbox("K2", "A remark")
        write = sheet.write_column if transposed else sheet.write_row
        for i, row in enumerate([[*CHANNELS, "twice"], *samples]):
            write(*((2, 1 + i) if transposed else (2 + i, 1)), row)
            if i:
                sheet.write_formula(*((5, 1 + i) if transposed else (2 + i, 4)), "=2*3", None, 6)
    flags = ["--transpose", "--skip-rows", "1"] * transposed
    assert apply(f"in.{suffix}", *flags)["warnings"] == []
    with zipfile.ZipFile(f"in.{suffix}") as old, zipfile.ZipFile(f"out/cleaned.{suffix}") as new:
        changed = [name for name in old.namelist() if old.read(name) != new.read(name)]
    assert changed == ["xl/worksheets/sheet2.xml"]
    title, _, *rows = openpyxl.load_workbook(f"out/cleaned.{suffix}")["R&D"].values
    table = np.array(rows, object)[:, 1:]
    table = (table.T if transposed else table)[1:]
    np.testing.assert_allclose(table[:, :3].astype(float), removed(model, samples), atol=1e-12)
    assert (title[0], set(table[:, 3])) == ("A title", {"=2*3"})


@pytest.mark.parametrize("other", ["xlsx", "parquet"])
def test_text_becomes_numbers_in_a_typed_format_only_if_they_say_the_same(apply, other):
    stay = {"zip": ["04731", "1"], "version": ["1.10", "2.0"], "id": [str(2**60), "1"]}
    change = {"n": ["7", "-2"], "fixed": ["0.010", "0.120"], "exact": [repr(0.1 + 0.2), "2.0"]}
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(N, 3)), columns=CHANNELS)
    table.assign(**{k: v * (N // 2) for k, v in (stay | change).items()}).to_csv("in.csv")
    apply("in.csv", "--format", other)
    if other == "xlsx":
        header, *rows = openpyxl.load_workbook("out/cleaned.xlsx").active.values
        cleaned = dict(zip(header, map(list, zip(*rows[:2], strict=True)), strict=True))
    else:
        cleaned = parquet.read_table("out/cleaned.parquet").slice(0, 2).to_pydict()
    assert {name: cleaned[name] for name in stay} == stay
    assert [cleaned[name] for name in change] == [[7, -2], [0.01, 0.12], [0.1 + 0.2, 2]]


def test_numbers_beside_decimal_commas_change_only_their_mark(apply):
    lines = [f"{i},5;{i % 3},25;{i % 7};1,10;a,b" for i in range(N)]
    Path("in.csv").write_text("\n".join(["c0;c1;c2;size;pair", *lines]))
    apply("in.csv")
    assert rows_of("out/cleaned.csv")[1][3:] == ["1.10", "a,b"]


def test_a_formula_in_csv_is_guarded_with_a_warning_and_read_back_as_it_was(apply):
    remarks = ["=1+1", "'=1+1", "@me", "-2+f(1)", " +cmd|' /C calc'!A0"]
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(N, 3)), columns=CHANNELS)
    table.assign(remark=remarks * (N // 5)).to_parquet("in.parquet")
    assert "apostrophe" in apply("in.parquet", "--format", "csv")["warnings"][0]
    Path("out/cleaned.csv").rename("ours.csv")
    assert [row[3] for row in rows_of("ours.csv")[1:6]] == [f"'{text}" for text in remarks]
    apply("ours.csv", "--format", "parquet")
    assert pd.read_parquet("out/cleaned.parquet").remark[:5].tolist() == remarks


def test_time_and_row_names_reach_the_sources_and_other_columns_do_not(apply):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(N, 4)), columns=[*CHANNELS, "other"])
    labels = {"t": [f"{i / 50:.3f}" for i in range(N)], "who": [f"p{i}" for i in range(N)]}
    table.assign(**labels, side=["left", "right"] * (N // 2)).to_csv("in.csv")
    apply("in.csv")
    header, *rows = rows_of("out/sources.csv")
    assert header == ["source 0", "source 1", "source 2", "", "t", "who"]
    assert rows[5][3:] == ["5", "0.100", "p5"]


def test_commands_take_only_the_sources_from_a_file_of_sources(apply, capsys):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(N, 3)), rng.permutation(N), CHANNELS)
    table.rename_axis("subject").assign(t=np.arange(N) / 50).to_csv("in.csv")
    apply("in.csv")
    assert rows_of("out/sources.csv")[0][3:] == ["subject", "t"]
    assert main(["estimate", "total-correlation", "out/sources.csv", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["x"] == ["source 0", "source 1", "source 2"]


@pytest.mark.parametrize("direction", [1, -1])
def test_nameless_uneven_times_are_no_channel_in_either_direction(apply, direction):
    rng = np.random.default_rng(0)
    times = 1.7e9 + direction * rng.exponential(size=N).cumsum()
    np.savetxt("in.csv", np.c_[times, rng.normal(size=(N, 2))], delimiter=",")
    assert "'column 1' is a time or an index" in apply("in.csv")


def test_columns_are_carried_from_joined_and_transposed_files(apply):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(N, 3)), columns=CHANNELS)
    table[["c0"]].assign(zip="04731").to_csv("left.csv", index=False)
    table[["c1", "c2"]].assign(n=2**60 + 1).to_parquet("right.parquet")
    apply("left.csv", "right.parquet")
    header, first, *_ = rows_of("out/cleaned.csv")
    assert (header, first[1::3]) == (["c0", "zip", "c1", "c2", "n"], ["04731", str(2**60 + 1)])
    table.assign(zip="04731").T.to_csv("rows.csv", header=False)
    apply("rows.csv", "--transpose")
    assert rows_of("out/cleaned.csv")[-1][3] == "04731"


def test_unused_columns_of_arrays_and_sound_are_exact_or_refused(apply):
    rng = np.random.default_rng(0)
    pcm = (rng.choice([-1, 1], size=(500, 4)) * rng.integers(30000, 2**15, (500, 4))).astype("i2")
    soundfile.write("in.wav", pcm, 8000)
    assert "turned down" in str(apply("in.wav", "--columns", "1-3")["warnings"])
    np.testing.assert_array_equal(
        soundfile.read("out/cleaned.wav", dtype="int16")[0].T[3], pcm.T[3]
    )
    np.save("in.npy", np.c_[pcm[:, :3], np.full(500, -999)])
    apply("in.npy", "--columns", "1-3", "--missing", "-999")
    assert (np.load("out/cleaned.npy")[:, 3] == -999).all()
    np.save("in.npy", np.c_[pcm[:, :3], np.full(500, 2**60 + 1)])
    assert "cleaned.npy: it holds only floats" in apply("in.npy", "--columns", "1-3")


def random_edf(rng, suffix, record=1.0, per_record=100):
    """Three channels, and others whose rates, units and ranges differ from theirs."""
    edfio = pytest.importorskip("edfio")
    make, signal = (edfio.Edf, edfio.EdfSignal) if suffix == "edf" else (edfio.Bdf, edfio.BdfSignal)

    def channel(label, count, unit, values=None, **ranges):
        values = rng.laplace(size=10 * count) * 10 if values is None else values
        return signal(values, count / record, label=label, physical_dimension=unit, **ranges)

    limits = {"physical_range": (-200, 200)}
    signals = [channel(name, per_record, "uV", **limits) for name in CHANNELS]
    signals[1] = channel("c1", per_record, "mV", signals[1].data / 1000)
    codes = {"physical_range": (0, 255), "digital_range": (0, 255)}
    signals += [
        channel("Status", per_record, "", np.resize(CODES, 10 * per_record), **codes),
        channel("ECG I", per_record * rng.integers(1, 3), "mV", digital_range=(-2048, 2047)),
        channel("EOG left", per_record, "uV"),
        channel("Resp", 10, ""),
        channel("Rectal", 1, "degC"),
    ]
    return make(
        [signals[i] for i in rng.permutation(len(signals))],
        patient=edfio.Patient(code="P7"),
        recording=edfio.Recording(startdate=START.date()),
        starttime=START.time(),
        data_record_duration=record,
        annotations=[edfio.EdfAnnotation(1.25, 0.5, "blink")],
    )


@pytest.mark.parametrize("seed", range(8))
def test_edf_signals_keep_their_digital_samples_rates_and_units(apply, model, seed):
    edfio = pytest.importorskip("edfio")
    suffix, record = ["edf", "bdf"][seed % 2], [1.0, 0.3][seed // 2 % 2]  # 100 and 333.33 Hz
    before = random_edf(np.random.default_rng(seed), suffix, record)
    before.write(f"in.{suffix}")
    read = getattr(edfio, f"read_{suffix}")
    assert apply(f"in.{suffix}", "--format", suffix)["warnings"] == []
    after, sources = read(f"out/cleaned.{suffix}"), read(f"out/sources.{suffix}")
    for old, new in zip(before.signals, after.signals, strict=True):
        assert (new.label, new.physical_dimension) == (old.label, old.physical_dimension)
        assert new.sampling_frequency == pytest.approx(old.sampling_frequency)
        if old.label not in CHANNELS:
            assert (new.physical_range, new.digital_range) == (
                old.physical_range,
                old.digital_range,
            )
            np.testing.assert_array_equal(new.digital, old.digital)

    def volts(edf):
        return np.transpose([edf.get_signal(name).data for name in CHANNELS]) * [1e-6, 1e-3, 1e-6]

    # A digital step is 400 uV / 2^16.
    np.testing.assert_allclose(volts(after), removed(model, volts(before)), atol=6e-9)
    assert sorted(sources.labels) == list(sources.labels) == [f"source {i}" for i in range(3)]
    for edf in (after, sources, read(f"out/subspace-1.{suffix}")):
        assert (edf.annotations, edf.patient.code) == (before.annotations, "P7")
        assert (edf.startdate, edf.starttime) == (START.date(), START.time())
    apply(f"in.{suffix}", "--remove", "none")
    assert Path(f"out/cleaned.{suffix}").read_bytes() == Path(f"in.{suffix}").read_bytes()


def test_slow_codes_are_held_and_units_kept_in_another_format(apply):
    edfio, mne = pytest.importorskip("edfio"), pytest.importorskip("mne")
    before, codes = random_edf(np.random.default_rng(0), "bdf"), np.zeros(200)
    codes[[30, 120]] = 5, 9
    whole = {"physical_range": (0, 255), "digital_range": (0, 255)}
    before.append_signals([edfio.BdfSignal(codes, 20, label=n, **whole) for n in ("Event", "DC1")])
    before.write("in.bdf")
    apply("in.bdf")
    raw = mne.io.read_raw("out/cleaned.fif", verbose="error")
    held = codes.repeat(raw.n_times // len(codes))
    np.testing.assert_array_equal(raw.get_data(["Event", "DC1"]), [held, held])
    apply("in.bdf", "--format", "edf")
    after = edfio.read_edf("out/cleaned.edf")
    for old, new in zip(before.signals, after.signals, strict=True):
        assert new.physical_dimension == old.physical_dimension
    for label in ("EOG left", "ECG I"):
        old, new = before.get_signal(label).data, after.get_signal(label).data
        np.testing.assert_allclose(new[:: len(new) // len(old)], old, atol=0.01)


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
@pytest.mark.parametrize("suffix", ["edf", "bdf"])
def test_the_events_of_a_paused_recording_stay_on_their_samples(apply, suffix, encoding):
    edfio, mne = pytest.importorskip("edfio"), pytest.importorskip("mne")
    edf = random_edf(np.random.default_rng(0), suffix)
    edf.add_annotations(
        [edfio.EdfAnnotation(8.5, 1, "Auge zu"), edfio.EdfAnnotation(0, 0, "x" * 40)]
    )
    content = edf.to_bytes().replace(b"DF+C", b"DF+D")
    content = content.replace(b"Auge zu", "Löwe".encode(encoding).ljust(7))

    def a_minute_later(record):
        return re.sub(rb"\+([6-9])", rb"+6\1", record[0])[: len(record[0])]

    content = re.sub(rb"\+[6-9]\x14\x14\0(\+[^\0]+)?\0{3}", a_minute_later, content)
    Path(f"in.{suffix}").write_bytes(content)
    apply(f"in.{suffix}", "--format", "fif")
    marks = mne.io.read_raw("out/cleaned.fif", verbose="error").annotations
    found = [(m["onset"], m["duration"], m["description"].strip()) for m in marks]
    assert found[1:] == [(1.25, 0.5, "blink"), (6, 0, "EDGE boundary"), (8.5, 1, "Löwe")]


def separate_and_remove(path, capsys):
    """Fit, remove a subspace, and give the channels that were used, and the events after."""
    mne = pytest.importorskip("mne")
    fit, clean = path.parent / "fit", path.parent / "clean"
    flags = ["--dims", "1", "--max-iter", "1", "--project", "none", "--quiet", "--json"]
    assert main(["separate", str(path), *flags, "--out", str(fit)]) == 0
    channels = json.loads(capsys.readouterr().out)["channels"]
    assert main(["apply", str(fit), str(path), "--remove", "0", "--out", str(clean)]) == 0
    before, after = (
        mne.io.read_raw(file, preload=True, verbose="error")
        for file in (path, clean / "cleaned.edf")
    )
    events = [mne.find_events(raw, shortest_event=1, verbose="error") for raw in (before, after)]
    np.testing.assert_array_equal(*events)
    assert not np.allclose(before.get_data(channels), after.get_data(channels), atol=1e-7)
    return channels, set(events[1][:, 2])


def test_a_recording_is_separated_by_its_eeg_and_cleaned_with_its_events_intact(tmp_path, capsys):
    random_edf(np.random.default_rng(1), "edf").write(tmp_path / "in.edf")
    channels, codes = separate_and_remove(tmp_path / "in.edf", capsys)
    assert (sorted(channels), codes) == (CHANNELS, set(CODES[1:]))


@pytest.mark.slow
def test_a_real_eeg_is_cleaned_with_its_events_intact(shared_data, tmp_path, capsys):
    edfio = pytest.importorskip("edfio")
    folder = shared_data / "eeg_eeglab"
    samples = np.fromfile(folder / "eeglab_data.fdt", "<f4").reshape(-1, 32)[: 238 * 128]
    names = (folder / "channels.txt").read_text().split()
    signals = [
        edfio.EdfSignal(values.astype(float), 128, label=name, physical_dimension="uV")
        for name, values in zip(names, samples.T, strict=True)
    ]
    status = np.zeros(len(samples))
    status[100::384] = np.resize(CODES, len(status[100::384]))
    whole = {"physical_range": (-32768, 32767)}
    edfio.Edf([*signals, edfio.EdfSignal(status, 128, label="Status", **whole)]).write(
        tmp_path / "eeg.edf"
    )
    channels, codes = separate_and_remove(tmp_path / "eeg.edf", capsys)
    assert (set(names) - set(channels), codes) == ({"EOG1", "EOG2"}, set(CODES))


def saved_raw(dated=True, rate=100, n_samples=500, name="EOG", kind="eog", scale=1e-5):
    mne = pytest.importorskip("mne")
    info = mne.create_info([*CHANNELS, name, "STI 014"], rate, [*["eeg"] * 3, kind, "stim"])
    samples = np.random.default_rng(0).laplace(size=(4, n_samples)) * 1e-5
    samples[3] *= scale / 1e-5
    raw = mne.io.RawArray([*samples, np.resize(CODES, n_samples)], info, 250, verbose="error")
    raw.set_meas_date(START.replace(tzinfo=datetime.UTC) if dated else None)
    raw.set_annotations(mne.Annotations([0.5], [0.25], ["blink"], ch_names=[["c0"]]))
    raw.save("in_raw.fif", verbose="error")
    return mne.io.read_raw("in_raw.fif", verbose="error")


@pytest.mark.parametrize("dated", [True, False])
def test_fif_keeps_its_other_channels_and_its_times_reach_the_sources(apply, dated):
    mne = pytest.importorskip("mne")
    before = saved_raw(dated)
    apply("in_raw.fif")
    after, sources = (
        mne.io.read_raw(f"out/{n}.fif", verbose="error") for n in ("cleaned", "sources")
    )
    np.testing.assert_array_equal(after.get_data()[3:], before.get_data()[3:])
    assert after.get_channel_types() == before.get_channel_types()
    for raw in (after, sources):
        assert (raw.first_samp, raw.info["meas_date"]) == (250, before.info["meas_date"])
        np.testing.assert_array_equal(raw.annotations.onset, before.annotations.onset)


@pytest.mark.parametrize(("rate", "padded"), [(100, False), (1000 / 3, True)])
def test_another_format_becomes_edf_with_its_codes_and_times(apply, model, rate, padded):
    mne = pytest.importorskip("mne")
    before = saved_raw(rate=rate)
    assert bool(apply("in_raw.fif", "--format", "edf")["warnings"]) == padded
    after = mne.io.read_raw("out/cleaned.edf", verbose="error")
    samples = after.get_data()[:, :500]
    np.testing.assert_allclose(samples[:3].T, removed(model, before.get_data()[:3].T), atol=3e-9)
    np.testing.assert_array_equal(samples[4], np.resize(CODES, 500))
    assert after.info["sfreq"] == pytest.approx(rate)
    assert after.annotations.onset[0] == pytest.approx(0.5, abs=1e-5)


def test_bad_channels_survive_edf_and_shielded_data_are_read(apply):
    raw = saved_raw(name="chin", kind="emg").load_data(verbose="error")
    raw.info["bads"] = ["chin"]
    with raw.info._unlock():
        raw.info["maxshield"] = True
    raw.save("in_raw.fif", overwrite=True, verbose="error")
    result = apply("in_raw.fif", "--format", "edf")
    assert "['chin'] are marked as bad" in str(result["warnings"])
    assert isa.read("out/cleaned.edf")._raw.info["bads"] == ["chin"]


def test_split_fif_files_are_one_run_each_and_are_written_whole(tmp_path, monkeypatch):
    mne = pytest.importorskip("mne")
    monkeypatch.chdir(tmp_path)
    save = partialmethod(mne.io.BaseRaw.save, split_size=2**20 + 2**15)  # 1 MiB is held back.
    monkeypatch.setattr(mne.io.BaseRaw, "save", save)
    for name in ("a", "b"):
        samples = np.random.default_rng(ord(name)).laplace(size=(3, 3000))
        raw = mne.io.RawArray(samples, mne.create_info(CHANNELS, 100, "eeg"), verbose="error")
        raw.save(f"{name}_raw.fif", verbose="error")
    assert len(files := sorted(map(str, Path().glob("*.fif")))) > 2
    flags = ["--runs", "--dims", "1", "--max-iter", "1", "--project", "none", "--out", "out"]
    assert main(["separate", *files, *flags]) == 0
    assert list(Path("out").glob("run-2-sources-*.fif"))
    assert not list(Path("out").glob("run-3-*"))
    assert isa.read("out/run-2-sources.fif").table.shape == (3000, 3)


@pytest.mark.parametrize("rest", [0, np.nan])
def test_a_column_of_event_codes_is_carried_and_not_separated(apply, rest):
    table = pd.DataFrame(np.random.default_rng(0).laplace(size=(N, 3)))
    table.insert(1, "marker", rest)
    table.loc[[5, 20], "marker"] = 1, 2
    table.to_csv("in.csv", index=False, header=False)
    result = apply("in.csv")
    assert "codes of events" in str(result["notes"])
    np.testing.assert_array_equal(pd.read_csv("out/cleaned.csv").iloc[:, 1], table.marker)


@pytest.mark.parametrize(
    ("recording", "suffix", "cause"),
    [
        ({"name": "MEG 0111", "kind": "mag", "scale": 1e-13}, "edf", "would come out flat"),
        ({"name": "a very long label indeed"}, "edf", "up to 16 ASCII characters"),
        ({"rate": 600.614990234375}, "edf", "cannot state a rate"),
        ({}, "flac", "would clip"),
    ],
)
def test_what_a_format_cannot_hold_is_refused_before_the_fit(
    tmp_path, monkeypatch, capsys, recording, suffix, cause
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(isa.ISA, "fit", lambda *_: pytest.fail("The fit began."))
    saved_raw(**recording)
    flags = ["--columns", "1-3", "--remove", "0", "--format", suffix]
    assert main(["separate", "in_raw.fif", *flags]) == 1
    assert cause in capsys.readouterr().err
    assert [file.name for file in tmp_path.iterdir()] == ["in_raw.fif"]


def test_arff_cells_keep_their_spelling(apply):
    cells = {
        r"""04731, 'it\'s, 5%', 1152921504606846977, 2024-01-02""": [
            "04731",
            "it's, 5%",
            "1152921504606846977",
            "2024-01-02",
        ],
        """'é ö',"{a}",1.10,? % a remark""": ["é ö", "{a}", "1.10", ""],
    }
    types = dict.fromkeys(CHANNELS, "real")
    types |= {"'my code'": "{04731,'é ö'}", "s": "string", "n": "numeric", "d": "date yyyy-MM-dd"}
    header = [
        "@RELATION r",
        *(f"@ATTRIBUTE {name} {kind}" for name, kind in types.items()),
        "@DATA",
    ]
    rows = [f"{i},{i % 3},{i % 7},{text}" for i, text in enumerate([*cells] * N)]
    Path("in.arff").write_text("\n".join(header + rows), encoding="utf-8")
    apply("in.arff")
    cleaned = [row[3:] for row in rows_of("out/cleaned.csv")]
    assert cleaned == [["my code", "s", "n", "d"], *[*cells.values()] * N]


@pytest.mark.parametrize("suffix", ["npz", "mat"])
def test_vectors_of_text_are_carried_beside_vectors_of_numbers(apply, suffix):
    channels = dict(zip(CHANNELS, np.random.default_rng(0).normal(size=(3, N)), strict=True))
    codes = ["04731", "NA"] * (N // 2)
    np.savez("in.npz", zip=codes, **channels, rate=250)
    savemat("in.mat", {"zip": np.array(codes, object), **channels, "rate": 250})
    apply(f"in.{suffix}")
    assert [row[0] for row in rows_of("out/cleaned.csv")] == ["zip", *codes]


def test_a_lossy_files_unused_channel_is_exact_though_it_passes_full_scale(apply):
    noise = np.random.default_rng(0).uniform(-1, 1, (2000, 4))
    soundfile.write("in.ogg", noise * [0.1, 0.1, 0.1, 1], 8000)
    decoded = soundfile.read("in.ogg")[0][:, 3]
    assert np.abs(decoded).max() > 1
    apply("in.ogg", "--columns", "1-3")
    np.testing.assert_array_equal(soundfile.read("out/cleaned.wav")[0][:, 3], decoded)


def test_a_named_index_comes_first_in_csv_and_a_nameless_one_stays_out_of_npy(apply):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(N, 3)), [f"p{i}" for i in range(N)], CHANNELS)
    table.to_parquet("in.parquet")
    apply("in.parquet", "--format", "npy")
    assert np.load("out/cleaned.npy").shape == (N, 3)
    table.rename_axis("who").to_parquet("in.parquet")
    apply("in.parquet", "--format", "csv")
    assert rows_of("out/cleaned.csv")[0] == ["who", *CHANNELS]
    apply("in.parquet")
    assert parquet.read_schema("out/cleaned.parquet").names == [*CHANNELS, "who"]


def test_numbers_in_any_plain_spelling_go_to_npy_and_codes_do_not(apply):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(N, 3)), columns=CHANNELS)
    table.assign(v=["+1.5", ".5", "1.50", "NA"] * (N // 4)).to_csv("in.csv", index=False)
    apply("in.csv", "--format", "npy")
    np.testing.assert_array_equal(np.load("out/cleaned.npy")[:4, 3], [1.5, 0.5, 1.5, np.nan])
    table.assign(v="04731").to_csv("in.csv", index=False)
    assert "'v' has '04731'" in apply("in.csv", "--format", "npy")


def test_a_rate_is_rounded_for_sound_with_a_warning(apply):
    mne = pytest.importorskip("mne")
    samples = 1e-5 * np.random.default_rng(0).normal(size=(3, N))
    raw = mne.io.RawArray(samples, mne.create_info(CHANNELS, 333.33, "eeg"), verbose="error")
    raw.save("in_raw.fif", verbose="error")
    assert "333.33 Hz becomes 333" in str(apply("in_raw.fif", "--format", "wav")["warnings"])
    assert soundfile.info("out/sources.wav").samplerate == 333
