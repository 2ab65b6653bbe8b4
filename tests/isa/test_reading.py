import re
import sys

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import isa

CLEAN = pd.DataFrame(
    (np.random.default_rng(0).laplace(size=(300, 3)) * [1, 40, 3000]).round(2),
    columns=["größe", "left arm", "z"],
)


def text(sep=",", **options):
    return CLEAN.to_csv(index=False, sep=sep, lineterminator="\n", **options)


def with_line(content, position, line):
    lines = content.splitlines()
    lines.insert(position, line)
    return "\n".join(lines) + "\n"


def grouped(thousands, point, sep):
    spell = str.maketrans({",": thousands, ".": point})
    return CLEAN.map(lambda value: f"{value:,.2f}".translate(spell)).to_csv(index=False, sep=sep)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(content.encode(encoding))
        return tmp_path / name

    return save


SAME = {
    "clean": text(),
    "semicolons": text(";"),
    "decimal commas": text(";", decimal=","),
    "quoted decimal commas": text(",", decimal=","),
    "tabs": text("\t"),
    "bars": text("|"),
    "spaces": text(" "),
    "spaces and decimal commas": text(" ", decimal=","),
    "byte-order mark": "\ufeff" + text(),
    "windows line ends": text().replace("\n", "\r\n"),
    "old mac line ends": text().replace("\n", "\r"),
    "space after commas": text().replace(",", ", "),
    "trailing separators": text().replace("\n", ",\n"),
    "trailing separators in the data alone": text().replace("\n", ",\n").replace(",\n", "\n", 1),
    "title": "Run 7, left side\n\n" + text(),
    "padded title": "Run 7;;\n;;\n" + text(";"),
    "export details": "Rate,250\nOperator,Ann\n" + text(),
    "wordy title over spaces": "The seventh run of the day\n" + text(" "),
    "comment header": "# " + text(),
    "units": with_line(text(), 1, "mV,[kg],m/s"),
    "repeated units": with_line(text(), 1, "volts,volts,volts"),
    "group names": "arms,arms,legs\n" + text(),
    "empty rows": with_line(with_line(text(), 250, ""), 3, ",,"),
    "row of spaces": with_line(text(), 3, "   "),
    "totals": text() + "Total,1,2\n",
    "unlabelled totals": text() + ",".join(f"{total:.2f}" for total in CLEAN.sum()) + "\n",
    "footnote": text() + "\nMeasured in May\n",
    "separate accents": text().replace("ö", "o\u0308"),
    "typographic minus": text().replace("-", "\N{MINUS SIGN}"),
    "single quotes": with_line(text(), 1, "'mV','mV','mV'").replace(
        "größe,left arm,z", "'größe','left arm','z'"
    ),
    "single quotes and spaces": text(" ").replace('größe "left arm" z', "'größe' 'left arm' 'z'"),
    "accounting negatives": re.sub(r"-([\d.]+)", r"(\1)", text()),
    "trailing minus": re.sub(r"-([\d.]+)", r"\1-", text()),
    "accounting dollars": re.sub(r"-([\d.]+)", r"($\1)", text()),
    "thousands": grouped(",", ".", ","),
    "continental thousands": grouped(".", ",", ";"),
    "spaced thousands": grouped("\N{NO-BREAK SPACE}", ",", ";"),
}


@pytest.mark.parametrize("variant", SAME)
def test_a_table_as_people_save_it_reads_like_the_clean_one(saved, variant):
    table = isa.read(saved(SAME[variant])).table
    pd.testing.assert_frame_equal(table.reset_index(drop=True), CLEAN)


@pytest.mark.parametrize("sep", [",", ";", "\t", " "])
def test_the_first_row_of_a_headerless_file_is_data(saved, sep):
    table = isa.read(saved(text(sep, header=False))).table
    assert list(table) == ["column 1", "column 2", "column 3"]
    np.testing.assert_allclose(table, CLEAN)


def test_skipped_rows_are_reported_and_the_index_holds_the_files_row_numbers(saved):
    recording = isa.read(saved("A title\n\n" + with_line(text(), 1, "m,m,m") + "Total,1,2\n"))
    assert [note.split(",")[0] for note in recording.notes] == [
        f"Skipped row {row}" for row in (1, 4, 305)
    ]
    assert recording.table.index[[0, -1]].tolist() == [5, 304]


AMBIGUOUS = {
    "thousand or one": ("a;b\n1,234;2\n5,678;1\n3,456;7\n", "--decimal", {"decimal": ","}, 1.234),
    "thousand": ("a;b\n1,234;2\n5,678;1\n3,456;7\n", "--decimal", {"decimal": "."}, 1234),
    "points for thousands": ("a;b\n1.234;2\n678;1\n3.456;7\n", "--decimal", {"decimal": ","}, 1234),
    "one column": ("a\n1,5\n2,25\n3,75\n", "--decimal", {"decimal": ","}, 1.5),
    "numbers as names": ("0,1\n0.5,2.5\n1.5,0.25\n", "--header", {"header": True}, 0.5),
    "names as numbers": ("0,1\n0.5,2.5\n1.5,0.25\n", "--no-header", {"header": False}, 0),
    "title or names": ("Trial\n1.5,2,3\n4,5,6\n7,8,9\n", "--skip-rows 1", {"skip_rows": 1}, 1.5),
    "two headers": ("Run 1,left\nx,y\n1.5,2\n3,4\n5,6\n", "--skip-rows 1", {"skip_rows": 1}, 1.5),
    "mostly numeric names": ("id,1,2\n7,2,3\n4,5,6\n", "--header", {"header": True}, 7),
    "wavelengths": (
        pd.DataFrame(np.sin(np.arange(48)).reshape(4, 12))
        .rename(columns=lambda i: 400.5 + 0.6 * i)
        .to_csv(index=False),
        "--header",
        {"header": True},
        0,
    ),
    "answers or numbers": ("a;b\n1,2;2\n3;1\n2,4;7\n", "--decimal", {"decimal": "."}, "1,2"),
    "one quoted column": ('a,b\n"7,5",2\n"3,25",1\n', "--decimal", {"decimal": ","}, 7.5),
    "a code or a value": ("a,b\n999,2\n1,1\n2,7\n", "--missing ''", {"missing": [""]}, 999),
    "missing code": ("a,b\n7,2\n?,3\n4,1\n", "--missing '?'", {"missing": ["?"]}, 7),
}


@pytest.mark.parametrize("case", AMBIGUOUS)
def test_an_ambiguous_file_names_the_flag_that_settles_it(saved, case):
    content, flag, options, first = AMBIGUOUS[case]
    with pytest.raises(ValueError, match=r"table\.csv") as refusal:
        isa.read(saved(content))
    assert flag in str(refusal.value)
    assert isa.read(saved(content), **options).table.iloc[0, 0] == first


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_asked_for_and_then_read(saved, encoding):
    path = saved(text(), encoding=encoding)
    with pytest.raises(ValueError, match="--encoding"):
        isa.read(path)
    assert list(isa.read(path, encoding=encoding).table) == list(CLEAN)


@pytest.mark.parametrize("row", [2, 40, 290])
@pytest.mark.parametrize("cell", ["about 3", "#DIV/0!", "1.2.3"])
def test_a_bad_cell_is_reported_with_its_file_row_and_column(saved, row, cell):
    content = "\n" + with_line(text(), row - 1, f"1,{cell},3")
    with pytest.raises(
        ValueError, match=rf"table\.csv, row {row + 1}, column 'left arm': '{cell}'"
    ):
        isa.read(saved(content))


@pytest.mark.parametrize("row", [2, 40, 290])
@pytest.mark.parametrize(("sep", "line"), [(",", "1,2,3,4"), (" ", "1 2 3 4"), (" ", "1 2")])
def test_a_row_whose_cells_have_shifted_is_reported(saved, row, sep, line):
    with pytest.raises(ValueError, match=f"row {row} has"):
        isa.read(saved(with_line(text(sep), row - 1, line)))


def test_missing_codes_match_numbers_however_they_are_spelt(saved):
    table = isa.read(saved("a,b\n-999.0,1\n2,NA\nNA,NA\n3,-999\n"), missing=["-999"]).table
    np.testing.assert_array_equal(table, [[np.nan, 1], [2, np.nan], [np.nan] * 2, [3, np.nan]])


@pytest.mark.parametrize("code", ["-9999", "-999.25", "99", "-9", "-32768", "9.96921e+36", "8888"])
@pytest.mark.parametrize("suffix", ["csv", "parquet", "npy"])
def test_a_code_for_a_gap_is_refused_until_it_is_named(tmp_path, code, suffix):
    table = pd.DataFrame(np.random.default_rng(0).uniform(0, 30, (50, 2)), columns=["a", "b"])
    table.iloc[[3, 8], 1] = float(code)
    table.to_csv(tmp_path / "x.csv", index=False)
    table.to_parquet(tmp_path / "x.parquet")
    np.save(tmp_path / "x.npy", table.astype("float32"))
    with pytest.raises(ValueError, match=rf"row [45], column .*--missing.'{re.escape(code)}'"):
        isa.read(tmp_path / f"x.{suffix}")
    assert isa.read(tmp_path / f"x.{suffix}", missing=code).table.count().tolist() == [50, 48]


@pytest.mark.parametrize(
    "values", [[94, 95, 96, 97, 98, 99], [98, 99, 100, 101], [-9, -3, 0, 4], [5, 600, 999]]
)
def test_nines_among_values_like_them_are_values(saved, values):
    assert isa.read(saved("a\n" + "\n".join(map(str, values * 3)))).table.a.tolist() == values * 3


@pytest.mark.parametrize(("sep", "decimal"), [(",", "."), (";", ","), ("\t", ".")])
@pytest.mark.parametrize("answers", [["1,2", "1,20", "3"], ["1,2,5", "2,4", "1"]])
def test_lists_of_answers_stay_apart_and_set_no_decimal_mark(saved, sep, decimal, answers):
    table = pd.DataFrame({"uses": answers, "weight": [70.5, 81.25, 64.125]})
    read = isa.read(saved(table.to_csv(sep=sep, decimal=decimal, index=False))).table
    assert read.to_dict("list") == table.to_dict("list")


def test_a_stray_cell_far_from_the_table_costs_no_memory(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx", engine="xlsxwriter") as book:
        CLEAN.to_excel(book, index=False)
        book.sheets["Sheet1"].write("XFD1048576", 1)  # The rectangle would take 500 GB.
    recording = isa.read(tmp_path / "book.xlsx")
    pd.testing.assert_frame_equal(recording.table.reset_index(drop=True), CLEAN)
    assert "row 1048576" in recording.notes[0]


def test_text_stays_text_and_repeated_names_are_told_apart(saved):
    table = isa.read(saved("a,a,,kind\n1,2,3,None\n4,5,6, red \n7,8,9,red\n")).table
    assert list(table) == ["a 1", "a 2", "column 3", "kind"]
    assert table["kind"].tolist() == ["None", "red", "red"]


@pytest.mark.parametrize(
    ("others", "is_category"),
    [(["EU", "EU"], True), (["EU", "APAC"], True), (["male", "female"], False)],
)
def test_na_among_codes_like_it_is_a_category_unless_it_is_named(saved, others, is_category):
    path = saved("x,kind\n1,{}\n2,NA\n3,{}\n".format(*others))
    recording = isa.read(path)
    assert recording.table.kind.notna().all() == is_category
    assert ("--missing NA" in str(recording.notes)) == is_category
    assert isa.read(path, missing="NA").table.kind.isna().tolist() == [False, True, False]


@pytest.mark.parametrize("gap", ["", "NA"])
def test_whole_numbers_that_a_float_cannot_hold_stay_apart_beside_a_gap(saved, gap):
    table = isa.read(saved(f"x,id\n1,{2**60}\n2,{gap}\n3,{2**60 + 1}\n")).table
    assert table.id.dropna().tolist() == [2**60, 2**60 + 1]


@pytest.mark.parametrize(("sep", "name"), [(" ", '"{}"'), ("\t", "gene{}"), (",", "{}")])
def test_row_names_as_r_writes_them_get_a_column(saved, sep, name):
    table = CLEAN.set_axis([name.format(row + 1) for row in CLEAN.index]).set_axis([*"abc"], axis=1)
    content = table.to_csv(sep=sep, index_label=False, quoting=3)
    np.testing.assert_array_equal(isa.read(saved(content)).table[[*"abc"]], CLEAN)


def test_a_header_that_only_lacks_a_name_is_not_taken_for_r_s(saved):
    with pytest.raises(ValueError, match="missing name"):
        isa.read(saved(text().replace(",z\n", "\n")))


def test_an_error_in_a_workbook_is_a_bad_cell_and_not_a_gap(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx", engine="xlsxwriter") as book:
        CLEAN.to_excel(book, index=False)
        book.sheets["Sheet1"].write_formula(13, 1, "=1/0", None, "#DIV/0!")
    with pytest.raises(ValueError, match="row 14, column 'left arm': '#DIV/0!' is not a number"):
        isa.read(tmp_path / "book.xlsx")
    assert isa.read(tmp_path / "book.xlsx", missing="#DIV/0!").table.isna().sum().sum() == 1


def test_channels_in_rows_are_read_on_request_and_refused_past_the_limit(saved, tmp_path):
    path = saved(CLEAN.T.to_csv(header=False))
    table = isa.read(path, transpose=True).table
    pd.testing.assert_frame_equal(table.reset_index(drop=True), CLEAN)
    np.save(tmp_path / "wide.npy", np.zeros((3, 20_000)))
    np.savetxt(tmp_path / "wide.txt", np.zeros((3, 2000)))
    for name in ("wide.npy", "wide.txt"):
        with pytest.raises(ValueError, match=r"20?,000 columns.*--transpose"):
            isa.read(tmp_path / name)


def test_a_workbook_with_a_title_and_two_sheets(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path, engine="xlsxwriter") as book:
        CLEAN.to_excel(book, sheet_name="data", index=False, startrow=2, startcol=1)
        book.sheets["data"].write(0, 0, "A title")
        CLEAN.head().to_excel(book, sheet_name="other")
        book.book.add_worksheet("Read me").write(0, 0, "No numbers here")
    with pytest.raises(ValueError, match=r"\['data', 'other'\]. Choose one with --sheet"):
        isa.read(path)
    table = isa.read(path, sheet="data", decimal=",").table
    assert table.index[0] == 4
    pd.testing.assert_frame_equal(table.reset_index(drop=True), CLEAN)


def test_parquet_keeps_a_named_index_as_a_column(tmp_path):
    CLEAN.set_index("z").to_parquet(tmp_path / "table.parquet")
    table = isa.read(tmp_path / "table.parquet").table
    np.testing.assert_array_equal(table[CLEAN.columns], CLEAN)


def test_an_npy_file_is_mapped_and_not_copied(tmp_path):
    np.save(tmp_path / "x.npy", np.zeros((5, 2)))
    table = isa.read(tmp_path / "x.npy").table
    writable = np.load(tmp_path / "x.npy", mmap_mode="r+")
    writable[3, 1] = 7
    assert table.to_numpy()[3, 1] == 7


def test_mono_files_join_as_channels_if_they_match(tmp_path):
    samples = np.random.default_rng(0).integers(-9999, 9999, size=(500, 2)) / 2**15
    soundfile.write(tmp_path / "left.wav", samples[:, 0], 8000)
    soundfile.write(tmp_path / "right.flac", samples[:, 1], 8000)
    soundfile.write(tmp_path / "fast.wav", samples[:, 1], 16000)
    recording = isa.read(tmp_path / "left.wav", tmp_path / "right.flac")
    assert (list(recording.table), recording.rate) == (["left", "right"], 8000)
    np.testing.assert_array_equal(recording.table, samples)
    with pytest.raises(ValueError, match=r"8000 Hz.*16000 Hz"):
        isa.read(tmp_path / "left.wav", tmp_path / "fast.wav")


@pytest.mark.parametrize(
    "suffix",
    [
        "csv",
        "xlsx",
        "parquet",
        "npy",
        "wav",
        "flac",
        "edf",
        "fif",
        "npz",
        "mat",
        "dta",
        "arff",
        "csv.gz",
        "zip",
    ],
)
@pytest.mark.parametrize("content", [b"", bytes(range(256))], ids=["empty", "junk"])
def test_a_damaged_file_is_named(tmp_path, suffix, content):
    (tmp_path / f"bad.{suffix}").write_bytes(content)
    with pytest.raises(ValueError, match=rf"bad\.{suffix}: "):
        isa.read(tmp_path / f"bad.{suffix}")


def test_a_format_that_needs_mne_says_how_to_get_it(saved, monkeypatch):
    monkeypatch.setitem(sys.modules, "mne", None)
    with pytest.raises(ImportError, match=r"\[mne\]"):
        isa.read(saved("", "eeg.edf"))


def test_a_users_decimal_comma_copy_of_the_wine_table_equals_the_original(shared_data):
    folder = shared_data / "wine_quality"
    copy = isa.read(folder / "winequality-red.decimal-comma.csv").table.drop(columns="Id")
    np.testing.assert_allclose(copy, pd.read_csv(folder / "winequality-red.csv", sep=";"))


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    values=arrays(
        float, array_shapes(min_dims=2, max_dims=2, min_side=2), elements=st.floats(-1e9, 1e9)
    ),
    dialect=st.sampled_from([(",", "."), (";", "."), (";", ","), ("\t", ","), (" ", ".")]),
    header=st.booleans(),
)
def test_any_table_of_numbers_is_read_right_or_refused_with_a_flag(
    tmp_path_factory, values, dialect, header
):
    path = tmp_path_factory.mktemp("any") / "table.txt"
    table = pd.DataFrame(values).add_prefix("c")
    table.to_csv(path, sep=dialect[0], decimal=dialect[1], header=header, index=False)
    try:
        read, message = isa.read(path).table, ""
    except ValueError as error:
        read, message = isa.read(path, decimal=dialect[1]).table, str(error)
    assert not message or "--decimal" in message
    np.testing.assert_allclose(read, values, rtol=1e-12, atol=1e-300)
