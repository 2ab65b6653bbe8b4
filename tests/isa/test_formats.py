"""Formats beyond plain text: those that we read, those that we name, and files cut short."""

import os
import re
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import soundfile
from pyarrow import parquet
from scipy import sparse
from scipy.io import savemat

import isa

VALUES = np.random.default_rng(0).integers(-9999, 9999, size=(20_000, 3)) / 2**15
TABLE = pd.DataFrame(VALUES[:50], columns=["a", "b", "c"])
ARFF = """% Iris, 150, 4
% 1, 2, 3
@relation 'some flowers'
@attribute 'petal length' numeric
@attribute class {setosa,virginica}
@data
1.5,setosa
% a remark
?,virginica
2.5,?
"""


def save_strict_workbook(path):
    TABLE.to_excel(path, index=False, engine="xlsxwriter")
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    usual = r"schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006"
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, re.sub(usual, r"purl.oclc.org/ooxml/\1", text))


def save_stream(path):
    with pa.ipc.new_stream(path, pa.table(TABLE).schema) as writer:
        writer.write(pa.table(TABLE))


def save_parts(path):
    path.mkdir()
    (path / "_SUCCESS").touch()
    for part in range(13):
        TABLE[4 * part : 4 * part + 4].to_parquet(path / f"part.{part}.parquet", index=False)


SAVERS = {
    "strict.xlsx": save_strict_workbook,
    "stream.arrow": save_stream,
    "folder": save_parts,
    "sparse.mat": lambda path: savemat(path, {"X": sparse.csc_array(TABLE), "y": np.arange(50)}),
    "sparse.npz": lambda path: sparse.save_npz(path, sparse.csr_array(TABLE)),
    **dict.fromkeys(
        ["csv.gz", "csv.bz2", "txt.xz", "csv.zip"], lambda path: TABLE.to_csv(path, index=False)
    ),
    "dta": lambda path: TABLE.to_stata(path, write_index=False),
    "feather": TABLE.to_feather,
    "npz": lambda path: np.savez(path, X=TABLE, rate=250, labels=np.arange(50)),
    "vectors.npz": lambda path: np.savez_compressed(path, **TABLE),
    "mat": lambda path: savemat(path, {"EEG": {"data": TABLE.to_numpy(), "srate": 250}}),
    "vectors.mat": lambda path: savemat(path, {name: TABLE[name].to_numpy() for name in TABLE}),
    **dict.fromkeys(["w64", "rf64", "caf"], lambda path: soundfile.write(path, TABLE, 8000)),
}


@pytest.mark.parametrize("suffix", SAVERS)
def test_a_format_is_read_as_it_was_saved(tmp_path, suffix):
    SAVERS[suffix](tmp_path / f"x.{suffix}")
    np.testing.assert_allclose(isa.read(tmp_path / f"x.{suffix}").table, TABLE, rtol=1e-12)


def test_arff_has_its_names_categories_and_gaps_and_not_its_comments(tmp_path):
    (tmp_path / "x.arff").write_text(ARFF)
    table = isa.read(tmp_path / "x.arff").table.astype(object).fillna("gap")
    assert table.to_dict("list") == {
        "petal length": [1.5, "gap", 2.5],
        "class": ["setosa", "virginica", "gap"],
    }
    assert isa.read(tmp_path / "x.arff", missing="setosa").table["class"].count() == 1


def test_arff_labels_stay_as_they_are_spelt(tmp_path):
    header = "@relation r\n@attribute c {'007','7'}\n@attribute s string\n@data\n"
    (tmp_path / "x.arff").write_text(header + "'007','007'\n'7','7'\n")
    assert isa.read(tmp_path / "x.arff").table.to_numpy().tolist() == [["007"] * 2, ["7"] * 2]


def test_stata_labels_are_categories_only_if_every_value_has_one(tmp_path):
    labels = {"sex": {1: "male", 2: "female"}, "age": {90: "90 or over"}, "q": {1: "a", 2: "a"}}
    table = pd.DataFrame({"sex": [1, 2, 1], "age": [30, 90, 41], "q": [1, 2, 2]})
    table.to_stata(tmp_path / "x.dta", write_index=False, value_labels=labels)
    read = isa.read(tmp_path / "x.dta").table.to_dict("list")
    assert read == {"sex": ["male", "female", "male"], "age": [30, 90, 41], "q": [1, 2, 2]}


def test_one_of_several_matrices_must_be_chosen_and_nothing_is_unpickled(tmp_path):
    np.savez(tmp_path / "x.npz", X=VALUES, A=np.eye(3), notes=np.array([{}, {}]))
    with pytest.raises(ValueError, match=r"'X' \(20000, 3\), 'A' \(3, 3\). Choose one with --var"):
        isa.read(tmp_path / "x.npz")
    np.testing.assert_array_equal(isa.read(tmp_path / "x.npz", variable="A").table, np.eye(3))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("x.sav", b"$FL2@(#) SPSS", "SPSS"),
        ("x.json", b"[[1,2],\n[3,4],\n[5,6]]", "JSON"),
        ("x.json.gz", b"", "JSON"),
        ("record.hea", b"100 2 360\n1 2 3\n4 5 6\n", "WFDB"),
        ("100.dat", b"1 2\n3 4\n", "WFDB"),
        ("x.wav.gz", b"", "compressed WAV"),
        ("x.tar.gz", b"", "archive"),
        ("x.dat", b"\x89HDF\r\n", "HDF5"),
        ("x.csv", b"PK\x03\x04", "workbook"),
        ("x.txt", b'{"a":1,"b":2}\n{"a":3,"b":4}', "JSON"),
        ("x.csv", b"<!DOCTYPE html>", "HTML"),
        ("x.txt", ARFF.encode(), "ARFF"),
        ("x.mat", b"MATLAB 7.3".ljust(124) + b"\x00\x02IM", "version 7.3"),
    ],
)
def test_a_format_that_we_do_not_read_is_named(tmp_path, name, content, cause):
    (tmp_path / "100.hea").touch()
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        isa.read(tmp_path / name)


@pytest.mark.parametrize(
    "suffix", ["csv.gz", "csv.bz2", "csv.zip", "npz", "mat", "parquet", "arrow"]
)
def test_a_small_file_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr("isa._io._recording._SMALL_BYTES", 2**16)
    path, zeros = tmp_path / f"x.{suffix}", pd.DataFrame({"a": np.zeros(2**17), "b": 0.0})
    save = {
        "npz": lambda: np.savez_compressed(path, X=TABLE, big=zeros),
        "mat": lambda: savemat(path, {"X": VALUES[:50], "big": zeros.values}, do_compression=True),
        "parquet": lambda: zeros.to_parquet(path),
        "arrow": lambda: zeros.to_feather(path, compression="zstd"),
    }
    save.get(suffix, lambda: zeros.to_csv(path, index=False))()
    with pytest.raises(ValueError, match="unpacks to over"):
        isa.read(path, variable="big")
    if suffix in ("npz", "mat"):
        with pytest.raises(ValueError, match="--variable"):
            isa.read(path)
        np.testing.assert_array_equal(isa.read(path, variable="X").table, TABLE)


@pytest.mark.parametrize("name", ["x.parquet", "folder", "x.arrow", "x.arrows", "x.mat"])
def test_a_size_that_no_shape_shows_counts_too(tmp_path, monkeypatch, name):
    monkeypatch.setattr("isa._io._recording._SMALL_BYTES", 2**16)
    path, text = tmp_path / name, pa.table({"a": ["x" * 2**12] * 2**10})
    if name == "x.mat":
        savemat(path, {"EEG": {"data": np.zeros((2**17, 2))}}, do_compression=True)
    elif "arrow" in name:
        new = pa.ipc.new_stream if name == "x.arrows" else pa.ipc.new_file
        with new(path, text.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as file:
            file.write(text)
    else:
        (parquet.write_to_dataset if name == "folder" else parquet.write_table)(text, path)
    with pytest.raises(ValueError, match="unpacks to over"):
        isa.read(path)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_lists_of_answers_are_found_in_any_row_and_format(tmp_path, suffix):
    table = pd.DataFrame({"uses": ["3"] * 300 + ["1,2", "1,20"], "b": VALUES[:302, 0]})
    getattr(table, f"to_{suffix}")(path := tmp_path / f"x.{suffix}", index=False)
    assert isa.read(path).table["uses"].tolist() == table["uses"].tolist()


def test_sound_that_cannot_be_sought_in_is_read(tmp_path):
    soundfile.write(tmp_path / "x.wav", VALUES[:3200, 0], 8000, "GSM610")
    assert len(isa.read(tmp_path / "x.wav").table) == 3200


@pytest.mark.parametrize("suffix", ["mp3", "ogg"])
def test_half_of_a_lossy_file_is_read_with_a_warning(tmp_path, suffix):
    soundfile.write(path := tmp_path / f"x.{suffix}", VALUES[:, :2], 8000)
    whole = isa.read(path).table
    np.testing.assert_allclose(whole, soundfile.read(path)[0], atol=1e-6)
    os.truncate(path, path.stat().st_size * 3 // 4)
    with pytest.warns(UserWarning, match="is truncated"):
        assert 0 < len(isa.read(path).table) < len(whole)


def test_an_archive_of_several_files_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "x.zip", "w") as archive:
        for name in ("a.csv", "b.csv"):
            archive.writestr(name, "1,2\n3,4\n")
    with pytest.raises(ValueError, match="archive of 2 files"):
        isa.read(tmp_path / "x.zip")


def save_signals(path):
    if path.suffix == ".npy":
        np.save(path, VALUES)
    elif path.suffix == ".fif":
        mne = pytest.importorskip("mne")
        mne.io.RawArray(VALUES.T, mne.create_info(3, 1000), verbose="error").save(
            path, verbose="error"
        )
    elif path.suffix in (".edf", ".bdf"):
        edfio, name = pytest.importorskip("edfio"), path.suffix[1:].title()
        signals = [getattr(edfio, f"{name}Signal")(values, 1000) for values in VALUES.T]
        getattr(edfio, name)(signals).write(path)
    else:
        soundfile.write(path, VALUES, 8000)


@pytest.mark.parametrize(
    "suffix", ["wav", "w64", "rf64", "aiff", "flac", "npy", "edf", "bdf", "fif"]
)
def test_a_file_cut_in_half_is_read_with_a_warning_that_gives_its_lengths(tmp_path, suffix):
    path = tmp_path / f"x.{suffix}"
    save_signals(path)
    whole = isa.read(path).table
    os.truncate(path, path.stat().st_size // 2)
    with pytest.warns(UserWarning, match="is truncated") as caught:
        half = isa.read(path).table
    (message,) = (str(warning.message) for warning in caught)
    assert f"{len(half):,}" in message
    assert "20,000" in message or suffix == "fif"
    assert 7000 <= len(half) <= 10_000
    np.testing.assert_array_equal(half, whole[: len(half)])


def test_a_wav_file_that_was_streamed_is_not_truncated(tmp_path):
    save_signals(tmp_path / "x.wav")
    content = (tmp_path / "x.wav").read_bytes()
    size = content.index(b"data") + 4
    (tmp_path / "x.wav").write_bytes(content[:size] + b"\xff" * 4 + content[size + 4 :])
    assert len(isa.read(tmp_path / "x.wav").table) == len(VALUES)


def test_numbers_that_are_parsed_from_cells_keep_every_digit(tmp_path):
    values = 1e-4 * np.random.default_rng(0).normal(size=(2, 50))
    lines = [",".join(map(np.format_float_positional, row)) for row in values]
    (tmp_path / "x.csv").write_text("\n".join(lines))
    np.testing.assert_array_equal(isa.read(tmp_path / "x.csv", transpose=True).table, values.T)


@pytest.mark.parametrize("suffix", ["npy", "parquet"])
def test_a_code_for_a_gap_is_found_in_single_precision(tmp_path, suffix):
    table = TABLE.mask(TABLE > 0.2, -999.9).astype("float32")
    np.save(tmp_path / "x.npy", table)
    table.to_parquet(tmp_path / "x.parquet")
    read = isa.read(tmp_path / f"x.{suffix}", missing="-999.9").table
    np.testing.assert_array_equal(read.isna(), TABLE > 0.2)


def test_text_that_ends_inside_a_row_warns_and_a_last_gap_does_not(tmp_path):
    path, start = tmp_path / "x.csv", TABLE.to_csv(index=False)
    for ending in ("0.1,0.2,", "0.1,0.2\n", "0.1,0.2,0.3"):
        path.write_text(start + ending)
        assert len(isa.read(path).table) == 51
    path.write_text(start + "0.1,0.2")
    with pytest.warns(UserWarning, match="seems truncated: it ends inside row 52"):
        isa.read(path)


def test_empty_rows_among_the_data_get_a_note(tmp_path):
    TABLE.drop([3, 9]).reindex(range(52)).to_csv(tmp_path / "x.csv", index=False)
    assert isa.read(tmp_path / "x.csv").notes == ["Skipped empty rows: 2, from row 5."]


@pytest.mark.parametrize("suffix", ["csv.gz", "csv.zip", "dta", "npz", "mat"])
def test_the_stump_of_a_file_is_called_damaged(tmp_path, suffix):
    SAVERS[suffix](path := tmp_path / f"x.{suffix}")
    os.truncate(path, 20)
    with pytest.raises(ValueError, match="it is damaged, cut short"):
        isa.read(path)
